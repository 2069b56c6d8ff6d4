"""Power analysis: the listeners and sentences needed to detect a difference with Sikia's design and tests."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from sikia.backends.errors import InputError
from sikia.backends.paired_statistics import SIGNIFICANCE_LEVEL
from sikia.listening.analysis.confidence_intervals import combine_cluster_variances
from sikia.listening.analysis.sequential_boundary import SequentialBoundary, to_p_value
from sikia.listening.analysis.stopping import is_futile
from sikia.listening.analysis.variance_components import TYPICAL_VARIANCES, VarianceComponents, get_typical_variances
from sikia.listening.studies.model import Study, count_default_practice_trials
from sikia.listening.studies.protocols import PROTOCOLS
from sikia.listening.studies.settings import MAX_PLANNED_LISTENER_COUNT

PLANNED_SENTENCE_COUNTS = (10, 20, 30, 40, 60, 100, 200, 400)
MIN_LISTENER_COUNT = 8
# The largest listener or sentence count that `compute_detectable_difference` accepts.
MAX_SAMPLE_SIZE = 100_000
DEFAULT_POWER = 0.8
# The MOS difference that a study's default plan can detect. Other scales get the same standardised effect.
DEFAULT_DIFFERENCE = 0.4
# A default plan ends where the sentences account for this fraction of the variance, since listeners then add little.
MAX_SENTENCE_VARIANCE_FRACTION = 2 / 3
SIMULATED_PATH_COUNT = 4000
SIMULATED_LOOK_COUNT = 40


@dataclass(frozen=True)
class _Design:
    """A study without its listener count. Every variance computed here is that of one tested contrast."""

    variances: VarianceComponents
    sentence_count: int
    trial_count: int
    conditions_per_trial: float
    """The fraction of the systems, or of the pairs in a paired test, that one trial rates."""
    hypothesis_count: int
    """Holm's first, strictest step divides the significance level by this."""

    def compute_variance(self, listener_counts: np.ndarray) -> np.ndarray:
        """Return the true variance of the estimate, with the shape of `listener_counts`."""
        variances = self._contrast_variances
        rating_counts = listener_counts * self.trial_count * self.conditions_per_trial
        # With fewer ratings than sentences, two systems are rated on different sentences, whose effects do not cancel.
        unshared_utterances = variances.utterance * np.maximum(0, 1 / rating_counts - 1 / self.sentence_count)
        variance: np.ndarray = 2 * (
            variances.listener_by_system / listener_counts
            + variances.utterance_by_system / np.minimum(self.sentence_count, rating_counts)
            + unshared_utterances
            + variances.residual / rating_counts
        )
        return variance

    def compute_critical_difference(self, listener_counts: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the smallest difference significant at `level`, and an observed difference's deviation about it."""
        variances = self._contrast_variances
        true_variance = self.compute_variance(listener_counts)
        rating_counts = listener_counts * self.trial_count * self.conditions_per_trial
        # The expected value of the analysis's estimate. Clustering by one factor treats the other's effects as noise.
        noise_by_listener = variances.residual + variances.utterance + variances.utterance_by_system
        noise_by_utterance = variances.residual + variances.listener + variances.listener_by_system
        rated_sentence_counts = np.minimum(self.sentence_count, rating_counts)
        estimated_variance, df = combine_cluster_variances(
            two_way=true_variance,
            by_listener=2 * (variances.listener_by_system / listener_counts + noise_by_listener / rating_counts),
            by_utterance=2
            * (variances.utterance_by_system / rated_sentence_counts + noise_by_utterance / rating_counts),
            listener_df=listener_counts - 1,
            utterance_df=np.array(self.sentence_count - 1),
        )
        critical_difference = -special.stdtrit(df, level / 2) * np.sqrt(estimated_variance)
        # The critical difference is itself an estimate, and its sampling variance adds to that of the difference.
        return critical_difference, np.sqrt(true_variance + critical_difference**2 / (2 * df))

    def compute_power(self, difference: float, listener_counts: np.ndarray, level: float) -> np.ndarray:
        critical_difference, standard_deviation = self.compute_critical_difference(listener_counts, level)
        power: np.ndarray = special.ndtr((difference - critical_difference) / standard_deviation)
        return power

    @property
    def fixed_sample_level(self) -> float:
        return SIGNIFICANCE_LEVEL / self.hypothesis_count

    def simulate_sequential_study(self, difference: float, planned_count: int) -> tuple[float, float]:
        """Return the power and mean listener count under the stopping advice, from seeded normal sample paths."""
        boundary = SequentialBoundary(planned_count)
        critical_value = float(boundary.compute_critical_values(self.fixed_sample_level))
        looks = np.unique(np.linspace(boundary.first_look, planned_count, SIMULATED_LOOK_COUNT).round())
        variances = self.compute_variance(looks)
        critical_differences, deviations = self.compute_critical_difference(looks, float(to_p_value(critical_value)))

        # Going back from the last look, each earlier estimate adds independent noise. Shape (paths, looks).
        noise = _draw_standard_normals()[:, -len(looks) :]
        increments = noise * np.sqrt(np.maximum(variances - np.append(variances[1:], 0), 0))
        errors = increments[:, ::-1].cumsum(axis=1)[:, ::-1]
        # The error of the estimated variance is modelled as extra noise in the estimate.
        z_statistics = critical_value * (difference + errors * deviations / np.sqrt(variances)) / critical_differences

        sentence_fractions = self.compute_variance(np.array(math.inf)) / variances
        has_crossed = z_statistics > critical_value
        stops = has_crossed | is_futile(z_statistics, sentence_fractions, looks / planned_count, critical_value)
        stop_indices = stops.argmax(axis=1)  # Every path has crossed or is futile at the last look.
        return float(has_crossed[np.arange(len(stops)), stop_indices].mean()), float(looks[stop_indices].mean())

    def find_planned_count(self, difference: float, target_power: float, listener_counts: np.ndarray) -> int | None:
        """Return the first of `listener_counts` that gives a sequential study `target_power`, or None."""
        index = bisect_left(
            listener_counts, target_power, key=lambda count: self.simulate_sequential_study(difference, int(count))[0]
        )
        return int(listener_counts[index]) if index < len(listener_counts) else None

    @property
    def _contrast_variances(self) -> VarianceComponents:
        """The components in the form of a difference, whose variance counts each interaction twice."""
        variances = self.variances
        if variances.scale.threshold is None:
            return variances
        # A single mean has half of the terms of a difference, and its main effects do not cancel.
        return replace(
            variances,
            listener=0,
            utterance=0,
            listener_by_system=(variances.listener + variances.listener_by_system) / 2,
            utterance_by_system=(variances.utterance + variances.utterance_by_system) / 2,
            residual=variances.residual / 2,
        )


def plan_sample_sizes(
    difference: float,
    system_count: int = 2,
    target_power: float = DEFAULT_POWER,
    max_trial_count: int | None = None,
    variances: VarianceComponents = TYPICAL_VARIANCES["average"],
) -> pd.DataFrame:
    """Find, for each of `PLANNED_SENTENCE_COUNTS`, the fewest listeners that detect `difference` with `target_power`.

    Args:
        difference: Between two systems, or above the threshold if `variances.scale` has one.
        max_trial_count: Test trials per listener. None means the default of a study.

    Returns:
        The columns sentences, listeners, trials (per listener) and power, for a fixed-sample study. For a sequential
        study with the same power: planned_listeners, and expected_listeners, the mean at which it stops if
        `difference` is true. Both are NA if no plan reaches `target_power`.

    Raises:
        InputError: An argument is out of range, or no design reaches `target_power`.
    """
    _validate_design(system_count, target_power, max_trial_count, variances)
    max_difference = _get_max_difference(variances)
    if not 0 < difference <= max_difference:
        raise InputError(f"difference must be above 0 and at most {max_difference:g}, got {difference:g}.")
    condition_count = _count_conditions(system_count, variances)
    listener_counts = _list_listener_counts(condition_count)
    sentence_counts = dict.fromkeys(_round_up_to_multiple(count, condition_count) for count in PLANNED_SENTENCE_COUNTS)
    rows = []
    for sentence_count in sentence_counts:
        design = _build_default_design(system_count, sentence_count, max_trial_count, variances)
        powers = design.compute_power(difference, listener_counts, design.fixed_sample_level)
        if (is_sufficient := powers >= target_power).any():
            index = is_sufficient.argmax()
            planned_count = design.find_planned_count(difference, target_power, listener_counts[index:])
            expected_count = planned_count and round(design.simulate_sequential_study(difference, planned_count)[1])
            fixed_sample = (sentence_count, listener_counts[index], design.trial_count, powers[index])
            rows.append((*fixed_sample, planned_count, expected_count))
    if not rows:
        raise InputError(f"No study of up to {MAX_PLANNED_LISTENER_COUNT} listeners can detect {difference:g}.")
    sequential_types = {"planned_listeners": "Int64", "expected_listeners": "Int64"}
    table = pd.DataFrame(rows, columns=["sentences", "listeners", "trials", "power", *sequential_types])
    return table.astype(sequential_types)


def compute_detectable_difference(
    listener_count: int,
    sentence_count: int,
    system_count: int = 2,
    target_power: float = DEFAULT_POWER,
    max_trial_count: int | None = None,
    variances: VarianceComponents = TYPICAL_VARIANCES["average"],
) -> pd.DataFrame:
    """Return one row: sentences, listeners, trials, power, and the minimum detectable `difference` at a fixed sample.

    Raises:
        InputError: An argument is out of range, or the study cannot detect even the largest difference on its scale.
    """
    _validate_design(system_count, target_power, max_trial_count, variances)
    if not 2 <= listener_count <= MAX_SAMPLE_SIZE:
        raise InputError(f"listeners must be in [2, {MAX_SAMPLE_SIZE}], got {listener_count}.")
    min_sentence_count = max(2, _count_conditions(system_count, variances))
    if not min_sentence_count <= sentence_count <= MAX_SAMPLE_SIZE:
        raise InputError(f"sentences must be in [{min_sentence_count}, {MAX_SAMPLE_SIZE}], got {sentence_count}.")
    design = _build_default_design(system_count, sentence_count, max_trial_count, variances)
    critical_difference, standard_deviation = design.compute_critical_difference(
        np.array(listener_count), design.fixed_sample_level
    )
    difference = float(critical_difference + special.ndtri(target_power) * standard_deviation)
    if difference > (max_difference := _get_max_difference(variances)):
        raise InputError(
            f"{listener_count} listeners and {sentence_count} sentences cannot detect any difference with power "
            f"{target_power:g}, not even the largest on this scale, {max_difference:g}. Add listeners or sentences."
        )
    row = {
        "sentences": sentence_count,
        "listeners": listener_count,
        "trials": design.trial_count,
        "power": target_power,
        "difference": difference,
    }
    return pd.DataFrame([row])


def propose_planned_listeners(study: Study) -> int:
    """Return the default plan of `study`: enough listeners to detect `DEFAULT_DIFFERENCE`, if its sentences allow."""
    protocol = study.settings.protocol
    system_count = len({system for condition in study.conditions for system in condition})
    is_comparison = len(study.conditions[0]) > 1 and not protocol.has_sliders
    variances = get_typical_variances("average", "cmos" if is_comparison else "mos")
    condition_count = 1 if protocol.has_sliders else _count_conditions(system_count, variances)
    design = _Design(
        variances,
        sentence_count=max(2, len(study.manifest.utterances)),
        trial_count=study.test_trial_count,
        conditions_per_trial=1 / condition_count,
        hypothesis_count=max(1, math.comb(system_count, 2)) * len(study.rating_scales),
    )
    listener_counts = _list_listener_counts(condition_count)
    sentence_fractions = design.compute_variance(np.array(math.inf)) / design.compute_variance(listener_counts)
    useful_counts = listener_counts[: max(1, np.count_nonzero(sentence_fractions <= MAX_SENTENCE_VARIANCE_FRACTION))]
    planned_count = design.find_planned_count(DEFAULT_DIFFERENCE, DEFAULT_POWER, useful_counts) or useful_counts[-1]
    return max(2, min(int(planned_count), study.settings.max_listeners or MAX_PLANNED_LISTENER_COUNT))


def _build_default_design(
    system_count: int, sentence_count: int, max_trial_count: int | None, variances: VarianceComponents
) -> _Design:
    """Describe the study that default settings give, in which each practice trial uses up a sentence."""
    protocol = PROTOCOLS["cmos" if variances.scale.is_paired else "mos"]
    available_count = sentence_count - count_default_practice_trials(sentence_count)
    hypothesis_count = math.comb(system_count, 2)
    if variances.scale.threshold is not None:
        # The pairs, if there are any, take half of the significance level.
        hypothesis_count = system_count * (2 if hypothesis_count else 1)
    return _Design(
        variances,
        sentence_count,
        trial_count=min(available_count, max_trial_count or protocol.default_trial_count),
        conditions_per_trial=1 / _count_conditions(system_count, variances),
        hypothesis_count=hypothesis_count,
    )


@cache
def _draw_standard_normals() -> np.ndarray:
    """Return the noise that every simulation shares, so that power is a smooth function of the plan."""
    noise = np.random.default_rng(0).standard_normal((SIMULATED_PATH_COUNT // 2, SIMULATED_LOOK_COUNT))
    return np.concatenate([noise, -noise])


def _count_conditions(system_count: int, variances: VarianceComponents) -> int:
    """Return the number of systems, or the number of pairs in a paired test."""
    return math.comb(system_count, 2) if variances.scale.is_paired else system_count


def _list_listener_counts(condition_count: int) -> np.ndarray:
    """Return the multiples of `condition_count`, which form complete Latin squares."""
    step = min(condition_count, MAX_PLANNED_LISTENER_COUNT)
    return np.arange(_round_up_to_multiple(MIN_LISTENER_COUNT, step), MAX_PLANNED_LISTENER_COUNT + 1, step)


def _get_max_difference(variances: VarianceComponents) -> float:
    scale = variances.scale
    if scale.threshold is not None:
        return scale.max_score - scale.threshold
    return scale.difference_factor * scale.span / 2 if scale.is_paired else scale.span


def _validate_design(
    system_count: int, target_power: float, max_trial_count: int | None, variances: VarianceComponents
) -> None:
    if not 0.5 <= target_power < 1:
        raise InputError(f"power must be in [0.5, 1), got {target_power:g}.")
    min_system_count = 2 if variances.scale.threshold is None else 1
    if system_count < min_system_count:
        raise InputError(f"systems must be at least {min_system_count}, got {system_count}.")
    condition_count = _count_conditions(system_count, variances)
    trial_count = _build_default_design(system_count, MAX_SAMPLE_SIZE, max_trial_count, variances).trial_count
    if trial_count < condition_count or max_trial_count == 0:
        condition = "pair of systems" if variances.scale.is_paired else "system"
        raise InputError(
            f"trials must be at least {condition_count}, so that a listener hears every {condition}, "
            f"got {trial_count if max_trial_count is None else max_trial_count}."
        )


def _round_up_to_multiple(value: int, divisor: int) -> int:
    return math.ceil(value / divisor) * divisor
