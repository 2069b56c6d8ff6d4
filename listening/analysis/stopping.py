"""Advice on whether a sequential study needs more listeners.

A hypothesis is *futile* when its predictive probability of crossing the boundary by the end of the plan is small
(Spiegelhalter, Freedman and Blackburn, 1986). The rule is non-binding: the boundary does not rely on it, so ignoring
the advice cannot raise the type I error rate.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import special

from sikia.backends.paired_statistics import SIGNIFICANCE_LEVEL
from sikia.listening.analysis.hypothesis_tests import Look
from sikia.listening.analysis.sequential_boundary import SequentialBoundary, to_z_statistic

MAX_FUTILE_PROBABILITY = 0.05
# Before this fraction of the plan, the variance components are too uncertain to declare futility.
MIN_FUTILITY_FRACTION = 1 / 3
# Sampling error can put the estimated fraction above 1, which would predict that no listener adds information.
MAX_SENTENCE_VARIANCE_FRACTION = 0.9
# Below this fraction, more listeners would still narrow an interval substantially.
MIN_LIMITING_VARIANCE_FRACTION = 0.5


class StoppingStatus(StrEnum):
    """The values are published as `status` in `sikia summarise --json`."""

    CONTINUE = "continue"
    ENOUGH = "enough"
    """Every hypothesis is significant or futile, or the plan is complete."""
    LIMITED_BY_SENTENCES = "limited by sentences"
    """Nothing is significant, and the observed effects would not be with any number of listeners."""


@dataclass(frozen=True)
class StoppingAdvice:
    """The field names are published in `sikia summarise --json`."""

    status: StoppingStatus
    listener_count: int
    """The ratings so far, in units of one listener's complete test."""
    planned_listener_count: int
    additional_listener_count: int = 0
    """For `CONTINUE`: how many more listeners a conclusion needs, if the estimates stay as they are."""


@dataclass(frozen=True)
class FamilyProgress:
    """The state of one family of hypotheses."""

    latest_look: Look | None
    is_significant: np.ndarray
    """Shape (hypotheses,)."""


def advise_stopping(
    families: Sequence[FamilyProgress], boundary: SequentialBoundary, listener_count: int, family_count: int
) -> StoppingAdvice:
    """Advise continuing while the plan is incomplete and any hypothesis is neither significant nor futile.

    Args:
        family_count: The number of families that share the significance level.
    """
    remaining_count = max(0, boundary.planned_count - listener_count)
    required_counts = [] if families else [boundary.planned_count]
    is_limited_by_sentences = bool(families)
    for family in families:
        family_counts, is_family_limited = _forecast_family(family, boundary, SIGNIFICANCE_LEVEL / family_count)
        required_counts += family_counts
        is_limited_by_sentences &= is_family_limited and not family.is_significant.any()

    if required_counts and remaining_count:
        additional_count = min(max(1, max(required_counts) - listener_count), remaining_count)
        return StoppingAdvice(StoppingStatus.CONTINUE, listener_count, boundary.planned_count, additional_count)
    status = StoppingStatus.LIMITED_BY_SENTENCES if is_limited_by_sentences else StoppingStatus.ENOUGH
    return StoppingAdvice(status, listener_count, boundary.planned_count)


def is_futile(
    z_statistics: np.ndarray, sentence_fractions: np.ndarray, progress: np.ndarray | float, critical_value: float
) -> np.ndarray:
    """Return whether each statistic is unlikely to exceed `critical_value` at the end of the plan, under a flat prior.

    Args:
        sentence_fractions: The fraction of each current variance that more listeners do not reduce.
        progress: The listener count divided by the planned count.
    """
    final_variance_ratios = sentence_fractions + (1 - sentence_fractions) * np.minimum(progress, 1)
    shortfalls = critical_value * np.sqrt(final_variance_ratios) - z_statistics
    max_shortfalls = -special.ndtri(MAX_FUTILE_PROBABILITY) * np.sqrt(np.maximum(1 - final_variance_ratios, 0))
    return np.asarray((progress >= MIN_FUTILITY_FRACTION) & (shortfalls >= max_shortfalls))


def _forecast_family(family: FamilyProgress, boundary: SequentialBoundary, level: float) -> tuple[list[int], bool]:
    """Forecast the hypotheses that are not significant.

    At `m` listeners, the variance is expected to be `f + (1 - f) * n / m` times its value at `n` listeners, where `f`
    is the sentences' fraction of the variance.

    Returns:
        The listener count that each non-futile hypothesis needs, and whether the sentences dominate the variance
        so that all would stay short of significance with unlimited listeners.
    """
    is_open = ~family.is_significant
    if not is_open.any():
        return [], False
    look = family.latest_look
    if look is None or np.isnan(look.contrasts.p_values[is_open]).any():
        return [boundary.planned_count], False

    z_statistics = to_z_statistic(look.contrasts.p_values[is_open])
    fractions = np.clip(look.contrasts.sentence_variance_fractions[is_open], 0, MAX_SENTENCE_VARIANCE_FRACTION)
    critical_value = float(boundary.compute_critical_values(level / np.count_nonzero(is_open)))
    significant_variance_ratios = (z_statistics / critical_value) ** 2
    is_limited = (significant_variance_ratios <= fractions).all() and fractions.mean() >= MIN_LIMITING_VARIANCE_FRACTION
    with np.errstate(divide="ignore"):
        required_counts = look.listener_count * (1 - fractions) / np.maximum(significant_variance_ratios - fractions, 0)
    progress = look.listener_count / boundary.planned_count
    required_counts = required_counts[~is_futile(z_statistics, fractions, progress, critical_value)]
    return [math.ceil(min(count, boundary.planned_count)) for count in required_counts], bool(is_limited)
