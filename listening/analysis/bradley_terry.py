"""Rank systems from paired preferences with the Bradley-Terry model."""

import numpy as np
import pandas as pd
from scipy.special import expit

from sikia.listening.analysis.confidence_intervals import fit_cluster_robust_means
from sikia.listening.studies.scales import RatingScale, ScoreType

# A prior of half a tie between every two systems keeps the strength of an undefeated system finite.
PRIOR_TIE_COUNT = 0.5
NEWTON_ITERATION_COUNT = 30
_STRENGTH_SCALE = RatingScale("strength", "", ScoreType.SCORE, -np.inf, np.inf, step=0)


def fit_bradley_terry(rows: pd.DataFrame) -> pd.DataFrame:
    """Estimate each system's strength in log-odds, centred on zero, by Newton's method.

    To first order, a strength is the mean of its influence function over the ratings, so it gets the same
    cluster-robust confidence interval as any other mean.

    Args:
        rows: The columns listener, utterance, system, against and score. A score is 1 if `system` is preferred, 0 if
            `against` is, and 0.5 for no preference.

    Returns:
        The columns system, strength, low and high, by descending strength.
    """
    indices, system_names = pd.factorize(np.r_[rows["system"].to_numpy(object), rows["against"].to_numpy(object)])
    first_indices, second_indices = indices.reshape(2, -1)
    scores = rows["score"].to_numpy(float)
    wins = np.full((len(system_names), len(system_names)), PRIOR_TIE_COUNT / 2)
    np.add.at(wins, (first_indices, second_indices), scores)
    np.add.at(wins, (second_indices, first_indices), 1 - scores)
    comparison_counts = wins + wins.T

    strengths = np.zeros(len(system_names))
    for _ in range(NEWTON_ITERATION_COUNT):
        win_probabilities = expit(strengths[:, None] - strengths)
        weights = comparison_counts * win_probabilities * (1 - win_probabilities)
        # The Fisher information is singular, since only differences matter. The pseudo-inverse keeps the mean at zero.
        inverse_information = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10)
        gradient = (wins - comparison_counts * win_probabilities).sum(axis=1)
        strengths += inverse_information @ gradient

    residuals = scores - win_probabilities[first_indices, second_indices]
    estimates = []
    for index, system in enumerate(system_names):
        sensitivity = inverse_information[index, first_indices] - inverse_information[index, second_indices]
        influence = len(scores) * residuals * sensitivity
        pseudo_values = strengths[index] + influence - influence.mean()
        pseudo_rows = rows[["listener", "utterance"]].assign(system=system, score=pseudo_values)
        estimates.append(fit_cluster_robust_means(pseudo_rows, _STRENGTH_SCALE).estimate_means().to_frame())
    ranking = pd.concat(estimates)[["system", "mean", "low", "high"]].rename(columns={"mean": "strength"})
    return ranking.sort_values("strength", ascending=False, ignore_index=True)
