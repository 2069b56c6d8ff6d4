"""Wilcoxon signed-rank tests on per-listener means, reported beside each conclusion as a conventional check.

The test treats the utterances as fixed, so it often finds a difference that would not generalise to other utterances.
Systems are indexed in order of first appearance in the ratings.
"""

import numpy as np
import pandas as pd

from sikia.backends.paired_statistics import compute_wilcoxon_p_values

# Above this many listeners times pairs, the tests would take minutes, and every p-value is NaN instead.
MAX_MATRIX_ENTRY_COUNT = 20_000_000


def compute_pairwise_wilcoxon_p_values(rows: pd.DataFrame, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return a p-value for each pair of system indices in `a` and `b`, from the listeners who rated both systems."""
    if rows["listener"].nunique() * max(len(a), rows["system"].nunique()) > MAX_MATRIX_ENTRY_COUNT:
        return np.full(len(a), np.nan)
    listener_means = _compute_listener_means(rows)
    return compute_wilcoxon_p_values(listener_means[a] - listener_means[b])


def compute_midpoint_wilcoxon_p_values(rows: pd.DataFrame, midpoint: float) -> np.ndarray:
    """Return a p-value for each comparison of a paired test, against the scale's `midpoint`."""
    comparison_count = rows["system"].nunique()
    if rows["listener"].nunique() * comparison_count > MAX_MATRIX_ENTRY_COUNT:
        return np.full(comparison_count, np.nan)
    return compute_wilcoxon_p_values(_compute_listener_means(rows) - midpoint)


def _compute_listener_means(rows: pd.DataFrame) -> np.ndarray:
    """Return mean scores of shape (systems, listeners), with NaN where a listener did not rate a system."""
    system_indices = pd.factorize(rows["system"])[0]
    listener_indices = pd.factorize(rows["listener"])[0]
    shape = (system_indices.max() + 1, listener_indices.max() + 1)
    flat_indices = system_indices * shape[1] + listener_indices
    counts = np.bincount(flat_indices, minlength=shape[0] * shape[1])
    means: np.ndarray = np.bincount(flat_indices, rows["score"], len(counts)) / np.where(counts, counts, np.nan)
    return means.reshape(shape)
