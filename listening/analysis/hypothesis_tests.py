"""Decide a family of hypotheses with Holm's correction, at a fixed sample size or sequentially.

Holm's procedure on sequential p-values controls the family-wise error rate (Maurer and Bretz, 2013). The adjusted
confidence bounds invert the test at each hypothesis's own step of that procedure, so they exclude the null value
exactly when the hypothesis is rejected.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sikia.backends.paired_statistics import SIGNIFICANCE_LEVEL, apply_holm_correction
from sikia.listening.analysis.sequential_boundary import SequentialBoundary, to_p_value, to_z_statistic


@dataclass(frozen=True)
class Contrasts:
    """A family of estimates that are each tested against `null_value`. Arrays have shape (hypotheses,)."""

    estimates: np.ndarray
    null_value: float
    p_values: np.ndarray
    """Two-sided and unadjusted. NaN if there is too little data."""
    sentence_variance_fractions: np.ndarray
    """The estimated fraction of each variance that is due to the sample of sentences, and that no listener reduces."""
    compute_bounds: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    """Maps two-sided significance levels to the confidence bounds that invert the test."""


@dataclass(frozen=True)
class Look:
    """The contrasts on the ratings of the first `listener_count` listeners."""

    listener_count: int
    contrasts: Contrasts


@dataclass(frozen=True)
class Decisions:
    """Arrays of shape (hypotheses,). The field names are columns of `RatingSummary`'s tables."""

    significant: np.ndarray
    adjusted_low: np.ndarray
    adjusted_high: np.ndarray
    p_adjusted: np.ndarray


def decide_fixed_sample(contrasts: Contrasts) -> Decisions:
    """Decide `contrasts` for a sample whose size did not depend on the results."""
    p_adjusted = apply_holm_correction(contrasts.p_values)
    low, high = contrasts.compute_bounds(_get_holm_levels(p_adjusted, contrasts.p_values, SIGNIFICANCE_LEVEL))
    return Decisions(_excludes_null(low, high, contrasts), low, high, p_adjusted)


def decide_sequentially(
    current: Contrasts, looks: Sequence[Look], boundary: SequentialBoundary, family_count: int
) -> Decisions:
    """Decide the hypotheses of `current` from every look so far. A boundary crossing at any look is final.

    The bounds are the intersection of the repeated confidence intervals (Jennison and Turnbull, 1989), extended if
    necessary to contain the current estimate.

    Args:
        family_count: The number of families in the study, which share the significance level equally.
    """
    p_values = compute_sequential_p_values(looks, boundary, len(current.estimates))
    p_adjusted = adjust_sequential_p_values(p_values, family_count)
    levels = _get_holm_levels(p_adjusted, np.nan_to_num(p_values, nan=1), SIGNIFICANCE_LEVEL / family_count)
    critical_values = boundary.compute_critical_values(levels)
    low = high = np.full(len(p_values), np.nan)
    for look in looks:
        nominal_levels = to_p_value(critical_values * boundary.get_overrun_factor(look.listener_count))
        look_low, look_high = look.contrasts.compute_bounds(nominal_levels)
        low, high = np.fmax(low, look_low), np.fmin(high, look_high)
    low, high = np.minimum(low, current.estimates), np.maximum(high, current.estimates)
    is_significant = _excludes_null(low, high, current)
    # An estimate that has changed sign since its crossing is no longer significant.
    p_adjusted = np.where(is_significant, p_adjusted, np.maximum(p_adjusted, SIGNIFICANCE_LEVEL))
    return Decisions(is_significant, low, high, p_adjusted)


def compute_sequential_p_values(
    looks: Sequence[Look], boundary: SequentialBoundary, hypothesis_count: int
) -> np.ndarray:
    """Return the smallest level at which each hypothesis has crossed the boundary, or NaN if no look has tested it."""
    max_statistics = np.full(hypothesis_count, np.nan)
    for look in looks:
        statistics = to_z_statistic(look.contrasts.p_values) / boundary.get_overrun_factor(look.listener_count)
        max_statistics = np.fmax(max_statistics, statistics)
    return boundary.compute_p_values(max_statistics)


def adjust_sequential_p_values(p_values: np.ndarray, family_count: int) -> np.ndarray:
    """Correct by Holm's method within the family, and by Bonferroni's across families.

    A hypothesis without a p-value still counts, because a later look will test it.
    """
    is_untested = np.isnan(p_values)
    p_holm = apply_holm_correction(np.where(is_untested, 1, p_values))
    return np.where(is_untested, np.nan, np.minimum(family_count * p_holm, 1))


def _get_holm_levels(p_adjusted: np.ndarray, p_values: np.ndarray, family_level: float) -> np.ndarray:
    """Return the level of each rejected hypothesis's step, and for the others that of the step where Holm stopped."""
    rejected_count = np.count_nonzero(p_adjusted < SIGNIFICANCE_LEVEL)
    steps = np.minimum(np.argsort(np.argsort(p_values)), rejected_count)
    levels: np.ndarray = family_level / np.maximum(np.count_nonzero(~np.isnan(p_values)) - steps, 1)
    return levels


def _excludes_null(low: np.ndarray, high: np.ndarray, contrasts: Contrasts) -> np.ndarray:
    excludes_null: np.ndarray = (low > contrasts.null_value) | (high < contrasts.null_value)
    return excludes_null
