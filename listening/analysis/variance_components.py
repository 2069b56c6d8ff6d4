"""Variance components of ratings, for power analysis: typical values, or estimates from a pilot."""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import special

from sikia.backends.errors import InputError
from sikia.listening.analysis.ratings import Ratings, label_comparisons
from sikia.listening.studies.scales import (
    RatingScale,
    ScoreType,
    build_binary_scale,
    build_preference_scale,
    set_threshold,
)

PLANNABLE_TESTS = ("mos", "cmos", "preference", "yes-no")
MIN_PILOT_RATING_COUNT = 40
MOS_SCALE = RatingScale("mos", "MOS", ScoreType.SCORE, 1, 5, step=1)
CMOS_SCALE = RatingScale("cmos", "CMOS", ScoreType.SCORE, -3, 3, step=1, is_paired=True)


@dataclass(frozen=True)
class VarianceComponents:
    """The variances of the random effects in a crossed listener, utterance and system model of the scores."""

    listener: float
    utterance: float
    listener_by_system: float
    utterance_by_system: float
    residual: float
    """Includes the listener-by-utterance interaction."""
    scale: RatingScale = MOS_SCALE
    """On a paired scale, each component is half of its variance in a comparison."""

    @property
    def total(self) -> float:
        return self.listener + self.utterance + self.listener_by_system + self.utterance_by_system + self.residual


# Estimated from three public MOS tests on a scale of 1 to 5. "average" is their mean.
TYPICAL_VARIANCES = {
    "average": VarianceComponents(0.256, 0.066, 0.087, 0.123, 0.484),
    "vcc2020": VarianceComponents(0.192, 0.024, 0.065, 0.083, 0.409),
    "vcc2018": VarianceComponents(0.462, 0.085, 0.135, 0.099, 0.603),
    "crowdmos": VarianceComponents(0.115, 0.088, 0.061, 0.186, 0.441),
}


def get_typical_variances(name: str, test: str = "mos", threshold: float | None = None) -> VarianceComponents:
    """Return `TYPICAL_VARIANCES[name]`, converted to the scale of `test`.

    No public paired or yes/no test was available, so the conversions assume that listeners answer according to the
    MOS that they would give to each clip.

    Args:
        threshold: For "yes-no", the proportion of yes answers that each system is tested against.
    """
    if name not in TYPICAL_VARIANCES:
        raise InputError(f"The typical variances must be one of {', '.join(TYPICAL_VARIANCES)}, got {name!r}.")
    if test not in PLANNABLE_TESTS:
        raise InputError(f"test must be one of {', '.join(PLANNABLE_TESTS)}, got {test!r}.")
    if threshold is not None and test != "yes-no":
        raise InputError(f"threshold requires the test yes-no, got {test!r}.")
    mos = TYPICAL_VARIANCES[name]
    # The listener and utterance main effects are the same for both clips of a comparison, so they cancel.
    cmos = replace(mos, listener=0, utterance=0, scale=CMOS_SCALE)
    match test:
        case "cmos":
            return cmos
        case "preference":
            # A difference of preferences is twice a proportion, so its variance is 4 times, and half of that 2 times.
            return _dichotomise(cmos, 0.5, build_preference_scale(test, test), multiplier=2)
        case "yes-no":
            (scale,) = set_threshold([build_binary_scale(test, test)], threshold)
            # Of the proportions at or above the threshold, the one nearest to 0.5 has the largest variance.
            return _dichotomise(mos, max(threshold or 0, 0.5), scale)
        case _:
            return mos


def _dichotomise(
    latent: VarianceComponents, proportion: float, scale: RatingScale, multiplier: float = 1
) -> VarianceComponents:
    """Return the components of an answer that is yes, with probability `proportion`, above a cut-off on `latent`."""

    def compute_covariance(shared_variance: float) -> float:
        """Return the covariance of two answers whose latent scores share `shared_variance`, by Owen's T function."""
        correlation = min(1, shared_variance / latent.total)
        tail = special.owens_t(special.ndtri(proportion), math.sqrt((1 - correlation) / (1 + correlation)))
        return multiplier * float(proportion * (1 - proportion) - 2 * tail)

    listener = compute_covariance(latent.listener)
    utterance = compute_covariance(latent.utterance)
    listener_total = compute_covariance(latent.listener + latent.listener_by_system)
    utterance_total = compute_covariance(latent.utterance + latent.utterance_by_system)
    residual = compute_covariance(latent.total) - listener_total - utterance_total
    return VarianceComponents(
        listener, utterance, listener_total - listener, utterance_total - utterance, residual, scale
    )


def estimate_pilot_variances(pilot: Ratings, question: str | None = None) -> VarianceComponents:
    """Estimate the variance components of one question of `pilot`, by the method of moments.

    The semivariance of two ratings is the sum of the variances of the effects that they do not share.

    Args:
        question: The question's id. Required if `pilot` has several.

    Raises:
        InputError: The question is ambiguous, or the pilot has too few ratings, listeners, sentences or systems.
    """
    matching_scales = [scale for scale in pilot.scales if not question or scale.id == question]
    if len(matching_scales) != 1:
        question_ids = ", ".join(scale.id for scale in pilot.scales)
        raise InputError(f"question must name one of the pilot's questions ({question_ids}), got {question or 'none'}.")
    (scale,) = matching_scales
    rows = label_comparisons(pilot.select_rows(scale), scale)
    factors = ("listener", "utterance", "system")
    required_factors = factors[:2] if scale.is_paired or scale.threshold else factors
    level_counts = {factor: rows[factor].nunique() for factor in required_factors}
    if min(level_counts.values()) < 2 or len(rows) < MIN_PILOT_RATING_COUNT:
        counts = ", ".join(f"{count} {factor}(s)" for factor, count in level_counts.items())
        raise InputError(
            f"A pilot needs at least {MIN_PILOT_RATING_COUNT} ratings, from two or more listeners, sentences and "
            f"systems. Got {len(rows)} rating(s), {counts}."
        )
    residuals = rows["score"] - rows.groupby("system")["score"].transform("mean")

    # For each subset of the factors: the number of rating pairs that share it, and the semivariance of those pairs.
    pair_counts = {}
    semivariances = {}
    for shared_factors in (frozenset(subset) for size in range(4) for subset in combinations(factors, size)):
        groups = residuals.groupby([rows[factor] for factor in shared_factors] or np.zeros(len(rows)))
        group_pair_counts = groups.size() * (groups.size() - 1.0)
        pair_counts[shared_factors] = group_pair_counts.sum()
        if pair_counts[shared_factors]:
            semivariances[shared_factors] = (group_pair_counts * groups.var()).sum() / pair_counts[shared_factors]

    # Weighted least squares with one equation per subset. The unknowns are the effects' variances and the residual.
    effects = [{"listener"}, {"utterance"}, {"listener", "system"}, {"utterance", "system"}, {"system"}]
    design_rows = []
    targets = []
    for shared_factors, semivariance in semivariances.items():
        pair_count = pair_counts[shared_factors]
        weight = np.sqrt(min(pair_count, len(rows)))
        unshared_fractions = [1 - pair_counts[shared_factors | effect] / pair_count for effect in effects]
        design_rows.append(weight * np.array([*unshared_fractions, 1]))
        targets.append(weight * semivariance)
    solution = np.maximum(np.linalg.lstsq(np.array(design_rows), np.array(targets))[0], 0).tolist()
    listener, utterance, listener_by_system, utterance_by_system, _, residual = solution
    if not scale.is_paired:
        return VarianceComponents(listener, utterance, listener_by_system, utterance_by_system, residual, scale)
    multiplier = scale.difference_factor**2 / 2
    return VarianceComponents(
        listener=0,
        utterance=0,
        listener_by_system=multiplier * (listener + listener_by_system),
        utterance_by_system=multiplier * (utterance + utterance_by_system),
        residual=multiplier * residual,
        scale=scale,
    )
