"""Measure, on simulated panels, the coverage of the 95% intervals, the power of planned studies, and the stopping rule.

    python -m benchmarks.interval_coverage [RUN_COUNT] [DATA_DIRECTORY]

The true value is the population mean of the observed scores. The last tables are those of `benchmarks.stopping_rule`.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import optimize, special

from benchmarks import stopping_rule
from benchmarks.helpers.rating_simulation import (
    CARELESS_PROBABILITY,
    DROPOUT_PROBABILITY,
    ResponseFunction,
    assign_test_trials,
    build_study,
    draw_completed_fractions,
    draw_latent_noise,
    draw_random_scores,
    to_binary,
    to_cmos,
    to_error_rate,
    to_mos,
    to_preference,
    to_slider,
)
from sikia.backends.paired_statistics import apply_holm_correction, estimate_mean, is_significant
from sikia.listening.analysis.bradley_terry import fit_bradley_terry
from sikia.listening.analysis.confidence_intervals import fit_cluster_robust_means
from sikia.listening.analysis.power_analysis import plan_sample_sizes
from sikia.listening.analysis.variance_components import (
    MOS_SCALE,
    TYPICAL_VARIANCES,
    VarianceComponents,
    get_typical_variances,
)
from sikia.listening.studies.scales import (
    RatingScale,
    ScoreType,
    build_binary_scale,
    build_error_rate_scale,
    build_preference_scale,
)

DEFAULT_RUN_COUNT = 1000
POPULATION_SIZE = 100_000
# The "careless" design also has drop-outs.
ALL_DESIGNS = ("complete", "latin", "drop-out", "careless")
# Listener count, sentence count and the name of the variance components.
PANELS = ((10, 30, "vcc2020"), (30, 30, "vcc2018"), (30, 90, "crowdmos"))
# Difference to detect, system count and the name of the variance components.
POWER_SCENARIOS = ((0.3, 2, "vcc2020"), (0.4, 2, "average"), (0.5, 4, "vcc2018"), (0.6, 3, "crowdmos"))
# The rows of each plan that are simulated.
PLAN_ROW_INDICES = [0, 2, -2]

CMOS_SCALE = RatingScale("", "", ScoreType.SCORE, -3, 3, step=1)
SLIDER_SCALE = RatingScale("", "", ScoreType.SCORE, 0, 100, step=1)
BINARY_SCALE = build_binary_scale("", "")
PREFERENCE_SCALE = build_preference_scale("", "")
ERROR_RATE_SCALE = build_error_rate_scale("", "")

rng = np.random.default_rng(2027)


@dataclass(frozen=True)
class SimulatedProtocol:
    scale: RatingScale
    latent_means: tuple[float, float]
    """Of the two simulated systems."""
    respond: ResponseFunction
    designs: tuple[str, ...] = ("drop-out", "careless")
    is_comparison: bool = False
    """Whether each mean is already a difference between systems."""


PROTOCOLS = {
    "MOS": SimulatedProtocol(MOS_SCALE, (3.8, 3.2), to_mos, ALL_DESIGNS),
    "yes or no": SimulatedProtocol(BINARY_SCALE, (0.6, 0.0), to_binary, ALL_DESIGNS),
    "similarity": SimulatedProtocol(MOS_SCALE, (2.9, 2.3), to_mos),
    "preference": SimulatedProtocol(PREFERENCE_SCALE, (0.5, 0.0), to_preference, is_comparison=True),
    "CMOS": SimulatedProtocol(CMOS_SCALE, (0.8, -0.2), to_cmos, is_comparison=True),
    "MUSHRA": SimulatedProtocol(SLIDER_SCALE, (4.5, 3.2), to_slider, ("complete",)),
    "sliders": SimulatedProtocol(SLIDER_SCALE, (5.5, 2.5), to_slider, ("complete",)),
    "ABX": SimulatedProtocol(BINARY_SCALE, (1.2, 0.0), to_binary),
    "XAB": SimulatedProtocol(PREFERENCE_SCALE, (0.9, -0.2), to_preference, is_comparison=True),
    # With these means, most sentences have no word marked as wrong.
    "words": SimulatedProtocol(ERROR_RATE_SCALE, (-0.2, -0.7), lambda latent: to_error_rate(latent, 10)),
    "transcription": SimulatedProtocol(ERROR_RATE_SCALE, (0.8, 0.3), lambda latent: to_error_rate(latent, 8)),
}


def build_design(design: str, listener_count: int, sentence_count: int, system_count: int) -> np.ndarray:
    """Return listener, utterance and system indices, with shape (3, ratings)."""
    if design == "complete":
        return np.indices((listener_count, sentence_count, system_count)).reshape(3, -1)
    listeners, utterances = np.indices((listener_count, sentence_count)).reshape(2, -1)
    completed_fractions = draw_completed_fractions(listener_count, 0 if design == "latin" else DROPOUT_PROBABILITY, rng)
    is_rated = rng.random(len(listeners)) < completed_fractions[listeners]
    return np.array([listeners, utterances, (listeners + utterances) % system_count])[:, is_rated]


def build_assigned_design(listener_count: int, sentence_count: int, system_count: int, trial_count: int) -> np.ndarray:
    """Return indices like `build_design`, from the trial assignment of a real study."""
    study = build_study([str(index) for index in range(system_count)], sentence_count, trials=trial_count, practice=0)
    trials = assign_test_trials(study, listener_count)
    return np.array([(index, int(trial.utterance), int(trial.systems[0])) for index, trial in trials]).T


def simulate_ratings(
    cells: np.ndarray, latent_means: np.ndarray, variances: VarianceComponents, respond: ResponseFunction
) -> pd.DataFrame:
    """Draw a score for each column of `cells`. Rows are sorted by system, so that a fit keeps the system indices."""
    listeners, utterances, systems = cells
    latent = latent_means[systems] + draw_latent_noise(cells, variances, rng)
    columns = {"listener": listeners, "utterance": utterances, "system": systems, "score": respond(latent)}
    order = np.argsort(systems, kind="stable")
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def add_careless_listeners(frame: pd.DataFrame, scale: RatingScale) -> pd.DataFrame:
    """Replace some listeners' scores with uniform draws from the points of `scale`."""
    is_careless = (rng.random(frame["listener"].max() + 1) < CARELESS_PROBABILITY)[frame["listener"]]
    return frame.assign(score=np.where(is_careless, draw_random_scores(scale, len(frame), rng), frame["score"]))


def compute_true_means(
    latent_means: np.ndarray, variances: VarianceComponents, respond: ResponseFunction
) -> np.ndarray:
    """Return each system's expected observed score, by quadrature over the total latent noise."""
    quantiles = special.ndtri((np.arange(POPULATION_SIZE) + 0.5) / POPULATION_SIZE)
    noise = quantiles * variances.total**0.5
    return np.array([respond(latent_mean + noise).mean() for latent_mean in latent_means])


def check_intervals(frame: pd.DataFrame, scale: RatingScale, true_means: np.ndarray) -> list[float]:
    """Return the coverage in one panel: of the two means, of their difference, and of a naive t interval."""
    fit = fit_cluster_robust_means(frame, scale)
    means = fit.estimate_means()
    difference = fit.estimate_differences(np.array([0]), np.array([1]))
    naive = estimate_mean(frame.loc[frame["system"] == 0, "score"].tolist())
    return [
        ((means.low <= true_means) & (true_means <= means.high)).mean(),
        difference.low[0] <= true_means[0] - true_means[1] <= difference.high[0],
        naive.low < true_means[0] < naive.high,
    ]


def measure_coverage(run_count: int) -> Iterator[dict[str, object]]:
    """Yield the percentage of intervals that contain the true value, for each protocol, design and panel."""
    for name, protocol in PROTOCOLS.items():
        latent_means = np.array(protocol.latent_means)
        for design, (listener_count, sentence_count, variances_name) in product(protocol.designs, PANELS):
            variances = TYPICAL_VARIANCES[variances_name]
            true_means = compute_true_means(latent_means, variances, protocol.respond)
            if design == "careless":
                true_means = (1 - CARELESS_PROBABILITY) * true_means + CARELESS_PROBABILITY * protocol.scale.midpoint
            outcomes = []
            for _ in range(run_count):
                cells = build_design(design, listener_count, sentence_count, 2)
                frame = simulate_ratings(cells, latent_means, variances, protocol.respond)
                if design == "careless":
                    frame = add_careless_listeners(frame, protocol.scale)
                outcomes.append(check_intervals(frame, protocol.scale, true_means))
            mean_coverage, difference_coverage, naive_coverage = 100 * np.mean(outcomes, axis=0)
            yield {
                "protocol": name,
                "design": design,
                "panel": f"{listener_count}x{sentence_count}",
                "mean": mean_coverage,
                "difference": np.nan if protocol.is_comparison else difference_coverage,
                "naive": naive_coverage,
            }


def measure_bradley_terry_coverage(run_count: int) -> float:
    """Return the coverage, in percent, for three systems whose preferences fit a Bradley-Terry model exactly."""
    strengths = np.array([0.5, 0.0, -0.5])
    variances = TYPICAL_VARIANCES["average"]
    pairs = np.array(list(combinations(range(3), 2)))

    def compute_preference_error(latent_mean: float, target_preference: float) -> float:
        return compute_true_means(np.array([latent_mean]), variances, to_preference)[0] - target_preference

    preferences = special.expit(strengths[pairs[:, 0]] - strengths[pairs[:, 1]])
    latent_means = np.array([optimize.brentq(compute_preference_error, -3, 3, (value,)) for value in preferences])
    coverages = []
    for _ in range(run_count):
        frame = simulate_ratings(build_design("drop-out", 18, 30, 3), latent_means, variances, to_preference)
        ranking = fit_bradley_terry(frame.assign(system=pairs[frame["system"], 0], against=pairs[frame["system"], 1]))
        true_strengths = strengths[ranking["system"].to_numpy(int)]
        coverages.append(((ranking["low"] <= true_strengths) & (true_strengths <= ranking["high"])).mean())
    return 100 * float(np.mean(coverages))


def measure_mos_power(run_count: int) -> Iterator[dict[str, object]]:
    """Yield planned and simulated power. Scores are not rounded: the variances are those of observed scores."""
    for difference, system_count, variances_name in POWER_SCENARIOS:
        variances = TYPICAL_VARIANCES[variances_name]
        latent_means = np.full(system_count, 3.0)
        latent_means[:2] += [difference / 2, -difference / 2]
        plans = plan_sample_sizes(difference, system_count, variances=variances)
        for plan in plans.iloc[PLAN_ROW_INDICES].itertuples():
            cells = build_assigned_design(plan.listeners, plan.sentences, system_count, plan.trials)
            detection_count = 0
            for _ in range(run_count):
                fit = fit_cluster_robust_means(simulate_ratings(cells, latent_means, variances, np.asarray), MOS_SCALE)
                p_values = fit.estimate_differences(*np.triu_indices(system_count, 1)).p
                detection_count += is_significant(apply_holm_correction(p_values)[0])
            yield {
                "difference": difference,
                "systems": system_count,
                "listeners": plan.listeners,
                "sentences": plan.sentences,
                "planned": 100 * plan.power,
                "simulated": 100 * detection_count / run_count,
            }


def measure_paired_power(run_count: int) -> Iterator[dict[str, object]]:
    """Yield planned and simulated power. A CMOS is a difference of two latent scores, and a preference is its sign."""
    cmos_variances = get_typical_variances("average", "cmos")
    components = [
        2 * cmos_variances.listener_by_system,
        2 * cmos_variances.utterance_by_system,
        2 * cmos_variances.residual,
    ]
    comparison_variances = VarianceComponents(0, 0, *components)
    preference_latent_mean = special.ndtri(0.5 + 0.3 / 2) * sum(components) ** 0.5
    scenarios = (
        ("cmos", 0.4, 0.4, replace(CMOS_SCALE, is_paired=True), np.asarray),
        ("preference", 0.3, preference_latent_mean, PREFERENCE_SCALE, to_binary),
    )
    for test, difference, latent_mean, scale, respond in scenarios:
        plans = plan_sample_sizes(difference, variances=get_typical_variances("average", test))
        for plan in plans.iloc[PLAN_ROW_INDICES].itertuples():
            cells = build_assigned_design(plan.listeners, plan.sentences, 1, plan.trials)
            detection_count = 0
            for _ in range(run_count):
                frame = simulate_ratings(cells, np.array([latent_mean]), comparison_variances, respond)
                contrasts = fit_cluster_robust_means(frame, scale).contrast_means(np.array([0]), scale.midpoint)
                detection_count += is_significant(contrasts.p_values[0])
            yield {
                "test": test,
                "listeners": plan.listeners,
                "sentences": plan.sentences,
                "planned": 100 * plan.power,
                "simulated": 100 * detection_count / run_count,
            }


def main() -> None:
    run_count = int(sys.argv[1]) if sys.argv[1:] else DEFAULT_RUN_COUNT
    for measure in (measure_coverage, measure_mos_power, measure_paired_power):
        print(pd.DataFrame(measure(run_count)).to_string(index=False, float_format="%.1f", na_rep="-"), flush=True)
    print(f"Bradley-Terry strengths, 18x30 with drop-outs: {measure_bradley_terry_coverage(run_count):.1f}")
    stopping_rule.main()


if __name__ == "__main__":
    main()
