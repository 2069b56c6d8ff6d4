"""Paired significance tests and the multiple-comparison correction, for objective metrics and listening tests alike.

`scipy.stats` is imported on first use because the import takes about 0.5 s.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

SIGNIFICANCE_LEVEL = 0.05
CONFIDENCE_LEVEL = 1 - SIGNIFICANCE_LEVEL
# With fewer pairs, even differences that all have the same sign occur by chance with probability above 0.05.
MIN_PAIRED_SAMPLE_SIZE = 6
# Values that agree to this many decimals differ only by floating-point error, and count as equal.
TIE_DECIMALS = 9


@dataclass(frozen=True)
class MeanEstimate:
    """A mean of `n` values and its 95% t confidence bounds, which are None when `n` is 1."""

    n: int
    mean: float
    low: float | None = None
    high: float | None = None


def estimate_mean(values: Sequence[float], bounds: tuple[float, float] = (-math.inf, math.inf)) -> MeanEstimate:
    """Return the mean of `values` with a t confidence interval, clipped to the quantity's valid range `bounds`."""
    from scipy import stats

    mean = float(np.mean(values))
    if len(values) == 1:
        return MeanEstimate(1, mean)
    if _is_constant(values):
        return MeanEstimate(len(values), mean, mean, mean)
    interval = stats.ttest_1samp(values, 0).confidence_interval(CONFIDENCE_LEVEL)
    # Clipping must not move a bound past the mean: a predicted MOS can lie outside its nominal range.
    low = max(float(interval.low), min(bounds[0], mean))
    high = min(float(interval.high), max(bounds[1], mean))
    return MeanEstimate(len(values), mean, low, high)


def compute_paired_t_p_value(differences: Sequence[float]) -> float:
    """Return the two-sided p-value of a paired t test on `differences`, or NaN for fewer than two."""
    from scipy import stats

    if len(differences) < 2:
        return math.nan
    if _is_constant(differences):
        # The t statistic is undefined at zero variance.
        return 1.0 if round(differences[0], TIE_DECIMALS) == 0 else 0.0
    return float(stats.ttest_1samp(differences, 0).pvalue)


def compute_wilcoxon_p_values(differences: np.ndarray) -> np.ndarray:
    """Run a two-sided Wilcoxon signed-rank test on each row of `differences`.

    Uses the normal approximation with tie and continuity corrections. Zero differences are dropped.

    Args:
        differences: Shape (tests, pairs), with NaN for a missing pair.

    Returns:
        Shape (tests,). NaN for a row with fewer than `MIN_PAIRED_SAMPLE_SIZE` pairs, and 1 for a row of zeros.
    """
    has_enough_pairs = np.count_nonzero(~np.isnan(differences), axis=1) >= MIN_PAIRED_SAMPLE_SIZE
    # SciPy drops zeros in one vectorised pass, whereas nan_policy="omit" would loop over the rows.
    differences = np.nan_to_num(differences).round(TIE_DECIMALS)
    is_testable = has_enough_pairs & differences.any(axis=1)
    p_values = np.where(has_enough_pairs, 1.0, np.nan)
    if is_testable.any():
        from scipy import stats

        result = stats.wilcoxon(differences[is_testable], axis=1, method="asymptotic", correction=True)
        p_values[is_testable] = result.pvalue
    return p_values


def apply_holm_correction(p_values: np.ndarray) -> np.ndarray:
    """Adjust `p_values` by Holm's (1979) step-down method. NaN entries stay NaN and do not count as tests."""
    test_count = np.count_nonzero(~np.isnan(p_values))
    ascending_indices = np.argsort(p_values)[:test_count]
    scaled = p_values[ascending_indices] * np.arange(test_count, 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[ascending_indices] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def is_significant(p_value: float | None) -> bool:
    """Return whether `p_value` is below `SIGNIFICANCE_LEVEL`. None and NaN are not significant."""
    return p_value is not None and p_value < SIGNIFICANCE_LEVEL


def mark_adjacent_pairs(pairs: Iterable[tuple[str, str]], ordered_systems: Iterable[str]) -> list[bool]:
    """Return, for each `(a, b)` in `pairs`, whether `b` directly follows `a` in `ordered_systems`."""
    adjacent_pairs = set(pairwise(ordered_systems))
    return [pair in adjacent_pairs for pair in pairs]


def _is_constant(values: Sequence[float]) -> bool:
    return max(values) - min(values) < 10.0**-TIE_DECIMALS
