"""Rater reliability: each listener's bias and inconsistency, and inter-rater agreement."""

import numpy as np
import pandas as pd

MIN_RATINGS_PER_LISTENER = 4
MAX_ITERATION_COUNT = 1000
CONVERGENCE_TOLERANCE = 1e-8
# Keeps the weight of a perfectly consistent listener finite.
VARIANCE_EPSILON = 1e-8


def fit_listener_model(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Fit the subject model of ITU-T P.910, Annex E, by alternating projection.

    Each system is one stimulus, because a single clip has too few ratings. With only one system, the stimuli are its
    utterances. Listeners with fewer than `MIN_RATINGS_PER_LISTENER` ratings are omitted.

    Returns:
        A table with the columns listener, n, bias and inconsistency; and each stimulus's score corrected for both.
    """
    rows = rows[rows.groupby("listener")["score"].transform("size") >= MIN_RATINGS_PER_LISTENER]
    if rows.empty:
        return pd.DataFrame(columns=["listener", "n", "bias", "inconsistency"]), pd.Series(dtype=float)
    listener_indices, listener_names = pd.factorize(rows["listener"])
    stimulus_indices, stimulus_names = pd.factorize(rows["system" if rows["system"].nunique() > 1 else "utterance"])
    scores = rows["score"].to_numpy(float)
    rating_counts = np.bincount(listener_indices)

    quality = np.bincount(stimulus_indices, scores) / np.bincount(stimulus_indices)
    for _ in range(MAX_ITERATION_COUNT):
        residuals = scores - quality[stimulus_indices]
        bias = np.bincount(listener_indices, residuals) / rating_counts
        variance = np.bincount(listener_indices, (residuals - bias[listener_indices]) ** 2) / rating_counts
        weights = 1 / (variance[listener_indices] + VARIANCE_EPSILON)
        unbiased_scores = scores - bias[listener_indices]
        previous_quality = quality
        quality = np.bincount(stimulus_indices, weights * unbiased_scores) / np.bincount(stimulus_indices, weights)
        if np.linalg.norm(quality - previous_quality) < CONVERGENCE_TOLERANCE:
            break

    listeners = pd.DataFrame(
        {
            "listener": np.asarray(listener_names, object),
            "n": rating_counts,
            "bias": bias - bias.mean(),
            "inconsistency": np.sqrt(variance),
        }
    )
    return listeners, pd.Series(quality + bias.mean(), np.asarray(stimulus_names, object))


def compute_krippendorff_alpha(rows: pd.DataFrame) -> float | None:
    """Return Krippendorff's alpha for interval data over the clips that at least two listeners rated.

    Returns None if there is no such clip, or the scores have no variance.
    """
    clip_levels = ["system", "utterance"]
    scores = rows.groupby([*clip_levels, "listener"])["score"].mean()
    scores = scores[scores.groupby(level=clip_levels).transform("size") > 1]
    if scores.empty or not scores.var():
        return None
    return float(1 - scores.groupby(level=clip_levels).transform("var").mean() / scores.var())
