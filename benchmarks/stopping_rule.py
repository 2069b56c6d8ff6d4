"""Measure the sequential analysis: its type I error rate under continuous watching, its power, and its listeners.

    python -m benchmarks.stopping_rule [RUN_COUNT] [DATA_DIRECTORY]

A simulated study has default settings, two systems, 30 sentences, and the real trial assignment and plan. With equal
systems the organiser looks after every listener, ignores the advice, and continues past the plan. The control is the
fixed-sample test at the same looks. With a true difference the organiser stops when advised. DATA_DIRECTORY adds a
replay of real panels.
"""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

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
from sikia.backends.paired_statistics import SIGNIFICANCE_LEVEL, apply_holm_correction
from sikia.listening.analysis.confidence_intervals import ClusterRobustFit
from sikia.listening.analysis.hypothesis_tests import (
    Contrasts,
    Look,
    adjust_sequential_p_values,
    compute_sequential_p_values,
)
from sikia.listening.analysis.looks import fit_looks
from sikia.listening.analysis.power_analysis import plan_sample_sizes
from sikia.listening.analysis.ratings import TIME_COLUMN, Ratings, SequentialPlan
from sikia.listening.analysis.responses import get_sequential_plan
from sikia.listening.analysis.sequential_boundary import SequentialBoundary
from sikia.listening.analysis.stopping import FamilyProgress, StoppingStatus, advise_stopping
from sikia.listening.analysis.summary import summarise_ratings
from sikia.listening.analysis.variance_components import MOS_SCALE, TYPICAL_VARIANCES, get_typical_variances
from sikia.listening.studies.creation import add_default_plan
from sikia.listening.studies.protocols import LOW_ANCHOR, MID_ANCHOR

DEFAULT_RUN_COUNT = 1000
# Power and listener counts need less precision than a 5% error rate.
EFFECT_RUN_FRACTION = 0.4
SENTENCE_COUNT = 30
# With equal systems, the study continues to this multiple of its plan.
OVERRUN_FACTOR = 1.5
# Latent differences that give observed MOS differences of 0.4 and 0.6 after rounding and clipping.
LATENT_DIFFERENCES = {0.4: 0.42, 0.6: 0.63}
# A pair of real systems stands for a difference if the whole panel's is within this distance.
REPLAY_TOLERANCE = 0.05
# The latent means of MUSHRA's other stimuli, relative to the systems'.
FIXED_OFFSETS = {"reference": 2.5, MID_ANCHOR: -1.5, LOW_ANCHOR: -2.8}


@dataclass(frozen=True)
class Scenario:
    settings: dict[str, object]
    respond: ResponseFunction
    latent_mean: float = 0
    systems: tuple[str, ...] = ("A", "B")
    is_realistic: bool = True
    """Whether the panel has drop-outs and careless listeners."""
    run_factor: int = field(default=1, kw_only=True)


SCENARIOS = {
    "MOS, complete panel, plan of 40": Scenario({"planned_listeners": 40}, to_mos, 3, is_realistic=False, run_factor=3),
    "MOS, complete panel": Scenario({}, to_mos, 3, is_realistic=False, run_factor=3),
    "MOS": Scenario({}, to_mos, 3),
    "yes or no": Scenario({"questions": ["accent"]}, to_binary, 0.3),
    "yes or no, threshold": Scenario({"questions": ["accent"], "threshold": 0.5}, to_binary, 0, ("A",)),
    "similarity": Scenario({"test": "similarity"}, to_mos, 2.6, ("A", "B", "reference")),
    "preference": Scenario({"test": "preference"}, to_preference),
    "CMOS": Scenario({"test": "cmos"}, to_cmos),
    "MUSHRA": Scenario({"test": "mushra"}, to_slider, 3.8, ("A", "B", "reference")),
    "sliders": Scenario({"test": "sliders"}, to_slider, 3.8),
    "ABX": Scenario({"test": "abx"}, to_binary),
    "XAB": Scenario({"test": "xab"}, to_preference, 0, ("A", "B", "reference")),
    "words": Scenario({"test": "words"}, partial(to_error_rate, word_count=10), -0.4),
    "transcription": Scenario({"test": "transcription"}, partial(to_error_rate, word_count=8), 0.6),
}


@dataclass(frozen=True)
class Outcome:
    is_significant: bool
    """Whether the sequential analysis showed a result for the systems under test, at any look."""
    is_fixed_test_significant: bool
    listener_count: int


class PanelSimulator:
    """Draws the ratings of one scenario, in order of arrival. The systems under test have the indices 0 and 1."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        study = build_study(scenario.systems, SENTENCE_COUNT, **scenario.settings)
        self.study = replace(study, settings=add_default_plan(study.settings, study.manifest))
        self.plan = get_sequential_plan(self.study)
        self.scenario = scenario
        self.rng = rng
        protocol = study.settings.protocol
        self.is_comparison = len(study.conditions[0]) > 1 and not protocol.has_sliders
        self.systems = ["A"] if self.is_comparison else list(dict.fromkeys(sum(study.conditions, ())))
        # Drop-outs complete less, so more people are needed to reach the overrun.
        person_count = round(1.2 * OVERRUN_FACTOR * self.plan.boundary.planned_count)
        self.cells = np.array(
            [
                (listener_index, int(trial.utterance), self.systems.index(system))
                for listener_index, trial in assign_test_trials(self.study, person_count)
                for system in (self.systems if self.is_comparison else trial.systems)
            ]
        ).T

    def draw_ratings(self, latent_difference: float) -> Ratings:
        listeners, utterances, systems = self.cells
        variances = TYPICAL_VARIANCES["average"]
        if self.is_comparison:
            noise = 2**0.5 * draw_latent_noise(self.cells, get_typical_variances("average", "cmos"), self.rng)
        else:
            noise = draw_latent_noise(self.cells, variances, self.rng)
        offsets = {"A": latent_difference / 2, "B": -latent_difference / 2, **FIXED_OFFSETS}
        means = [offsets[system] for system in self.systems] if len(self.systems) > 1 else [latent_difference]
        latent = self.scenario.latent_mean + np.array(means)[systems] + noise

        person_count = listeners[-1] + 1
        probability_factor = self.scenario.is_realistic
        completed_fractions = draw_completed_fractions(person_count, probability_factor * DROPOUT_PROBABILITY, self.rng)
        ratings_per_listener = self.plan.ratings_per_listener
        trial_indices = (
            np.arange(len(listeners)) % ratings_per_listener * self.study.test_trial_count // ratings_per_listener
        )
        is_rated = trial_indices < (completed_fractions * self.study.test_trial_count)[listeners]
        is_careless = (self.rng.random(person_count) < probability_factor * CARELESS_PROBABILITY)[listeners]

        frames = []
        for question_index, scale in enumerate(self.study.rating_scales):
            # A second scale, the CER beside the WER, measures the same response with a little independent noise.
            scores = self.scenario.respond(latent + question_index * self.rng.normal(0, 0.3, len(latent)))
            scores = np.where(is_careless, draw_random_scores(scale, len(scores), self.rng), scores)
            columns = {"listener": listeners, "utterance": utterances, "system": systems, "score": scores}
            frames.append(pd.DataFrame(columns)[is_rated].assign(question=scale.id))
        frame = pd.concat(frames)
        return Ratings(frame.assign(against=-1, **{TIME_COLUMN: frame.index}), self.study.rating_scales, plan=self.plan)


@cache
def list_pair_indices(system_count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.triu_indices(system_count, 1)


def build_contrasts(fit: ClusterRobustFit) -> tuple[Contrasts, np.ndarray]:
    """Return the one family of a simulated question, and a mask of its hypotheses about the systems under test."""
    scale = fit.scale
    if len(fit.systems) == 1:
        return fit.contrast_means(np.array([0]), scale.threshold or scale.midpoint), np.array([True])
    a, b = list_pair_indices(len(fit.systems))
    return fit.contrast_differences(a, b), np.maximum(fit.systems[a], fit.systems[b]) == 1


def watch_study(ratings: Ratings, follows_advice: bool) -> Outcome:
    """Analyse `ratings` at every look. This gives the decisions of `summarise_ratings` in linear time."""
    boundary = ratings.plan.boundary
    family_count = len(ratings.scales)
    looks_by_scale = [fit_looks(ratings.select_rows(scale), scale, ratings.plan) for scale in ratings.scales]
    min_p_values = [np.nan] * family_count
    is_significant = is_fixed_test_significant = False
    for scale_looks in zip(*looks_by_scale, strict=True):
        families = []
        for index, (listener_count, fit) in enumerate(scale_looks):
            contrasts, is_under_test = build_contrasts(fit)
            look = Look(listener_count, contrasts)
            p_values = compute_sequential_p_values([look], boundary, len(is_under_test))
            min_p_values[index] = np.fmin(min_p_values[index], p_values)
            rejections = adjust_sequential_p_values(min_p_values[index], family_count) < SIGNIFICANCE_LEVEL
            families.append(FamilyProgress(look, rejections))
            is_significant |= rejections[is_under_test].any()
            fixed_rejections = apply_holm_correction(contrasts.p_values) < SIGNIFICANCE_LEVEL
            is_fixed_test_significant |= fixed_rejections[is_under_test].any()
        if follows_advice:
            if advise_stopping(families, boundary, listener_count, family_count).status is not StoppingStatus.CONTINUE:
                break
        elif listener_count >= OVERRUN_FACTOR * boundary.planned_count:
            break
    return Outcome(is_significant, is_fixed_test_significant, listener_count)


def check_against_summary(ratings: Ratings) -> None:
    """Assert that `summarise_ratings` advises stopping at the look where `watch_study` stops, and not before."""
    outcome = watch_study(ratings, follows_advice=True)
    for listener_count in ratings.plan.boundary.list_looks(outcome.listener_count)[-2:]:
        frame = ratings.frame.groupby("question").head(listener_count * ratings.plan.ratings_per_listener)
        status = summarise_ratings(replace(ratings, frame=frame)).stopping.status
        assert (status is StoppingStatus.CONTINUE) == (listener_count < outcome.listener_count)


def measure_rates(draw_ratings: Callable[[float], Ratings], run_count: int) -> dict[str, float]:
    """Return one row of the table. `draw_ratings` takes a key of `LATENT_DIFFERENCES`, or 0 for equal systems."""
    check_against_summary(draw_ratings(0.4))
    outcomes = [watch_study(draw_ratings(0), follows_advice=False) for _ in range(run_count)]
    row = {
        "false, fixed %": 100 * np.mean([outcome.is_fixed_test_significant for outcome in outcomes]),
        "false %": 100 * np.mean([outcome.is_significant for outcome in outcomes]),
    }
    for difference in LATENT_DIFFERENCES:
        effect_run_count = max(1, round(EFFECT_RUN_FRACTION * run_count))
        outcomes = [watch_study(draw_ratings(difference), follows_advice=True) for _ in range(effect_run_count)]
        row[f"power {difference} %"] = 100 * np.mean([outcome.is_significant for outcome in outcomes])
        row[f"listeners {difference}"] = np.mean([outcome.listener_count for outcome in outcomes])
    return row


def measure_scenario(name: str, run_count: int) -> dict[str, object]:
    scenario = SCENARIOS[name]
    simulator = PanelSimulator(scenario, np.random.default_rng([2027, list(SCENARIOS).index(name)]))
    rates = measure_rates(
        lambda difference: simulator.draw_ratings(LATENT_DIFFERENCES.get(difference, 0)),
        scenario.run_factor * run_count,
    )
    return {"test": name, "plan": simulator.plan.boundary.planned_count, **rates}


def measure_replay(path: Path, run_count: int) -> dict[str, object]:
    """Replay pairs of systems from a real panel, with its listeners in random order and one rating each per system.

    Equal systems are made by exchanging the two labels at random within each listener.
    """
    rng = np.random.default_rng(2027)
    panel = pd.read_csv(path)
    means = panel.groupby("system")["score"].mean()
    panel = panel.drop_duplicates(["listener", "system"])
    panel = panel.assign(listener=pd.factorize(panel["listener"])[0], question=MOS_SCALE.id)
    rows_by_system = dict(list(panel.groupby("system")))
    listener_count = panel["listener"].nunique()
    plans = plan_sample_sizes(0.4, max_trial_count=2, variances=TYPICAL_VARIANCES["vcc2020"]).set_index("sentences")
    plan = SequentialPlan(SequentialBoundary(min(int(plans["planned_listeners"][100]), listener_count)), 2)
    gaps = {(a, b): abs(means[a] - means[b]) for a, b in combinations(means.index, 2)}

    def draw_ratings(difference: float) -> Ratings:
        pairs = [pair for pair, gap in gaps.items() if abs(gap - difference) < REPLAY_TOLERANCE]
        frame = pd.concat([rows_by_system[system] for system in pairs[rng.integers(len(pairs))]])
        listeners = frame["listener"].to_numpy()
        is_swapped = rng.integers(2 if difference == 0 else 1, size=listener_count)
        frame["system"] = pd.factorize(frame["system"])[0] ^ is_swapped[listeners]
        frame[TIME_COLUMN] = rng.permutation(listener_count)[listeners]
        return Ratings(frame.sort_values(TIME_COLUMN, kind="stable"), [MOS_SCALE], plan=plan)

    return {"test": path.stem, "plan": plan.boundary.planned_count, **measure_rates(draw_ratings, run_count)}


def measure_all(run_count: int, data_directory: Path | None) -> Iterator[dict[str, object]]:
    panel_paths = sorted((data_directory / "ratings").glob("*.csv")) if data_directory else []
    with ProcessPoolExecutor() as executor:
        futures = [executor.submit(measure_scenario, name, run_count) for name in SCENARIOS]
        futures += [executor.submit(measure_replay, path, run_count) for path in panel_paths]
        yield from (future.result() for future in futures)


def main() -> None:
    run_count = int(sys.argv[1]) if sys.argv[1:] else DEFAULT_RUN_COUNT
    data_directory = Path(sys.argv[2]) if sys.argv[2:] else None
    print(pd.DataFrame(measure_all(run_count, data_directory)).to_string(index=False, float_format="%.1f"))


if __name__ == "__main__":
    main()
