"""The planner, and the plan that a new study gets."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sikia.backends.errors import InputError
from sikia.listening.analysis.importers.loader import load_ratings
from sikia.listening.analysis.marked_words import count_marked_words
from sikia.listening.analysis.power_analysis import (
    compute_detectable_difference,
    plan_sample_sizes,
    propose_planned_listeners,
)
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.analysis.variance_components import estimate_pilot_variances, get_typical_variances
from sikia.listening.studies.management import revise_study
from sikia.listening.studies.model import StimulusManifest, Study, UtteranceInfo
from sikia.listening.studies.protocols import PROTOCOLS
from sikia.listening.studies.settings import parse_study_settings
from tests.helpers.factories import create_tone_study, simulate_listener


def build_study(sentence_count, systems=("A", "B"), **settings):
    utterance = UtteranceInfo(text="", category="", duration_s=1, flac_size_bytes=1)
    utterances = {str(index): utterance for index in range(sentence_count)}
    manifest = StimulusManifest(systems=systems, utterances=utterances, sample_rate=1, loudness_lufs=0, warnings=[])
    return Study(0, "", "draft", parse_study_settings(settings), manifest)


@pytest.fixture
def two_question_pilot():
    listeners, utterances = np.indices((8, 10)).reshape(2, -1)
    frame = pd.DataFrame({"listener": listeners, "utterance": utterances, "system": (listeners + utterances) % 2})
    noisy_scores = np.random.default_rng(0).integers(1, 6, len(frame))
    return pd.concat([frame.assign(question="constant", score=3), frame.assign(question="noisy", score=noisy_scores)])


@pytest.mark.parametrize("test", ["mos", "cmos", "preference"])
def test_plan_assumes_trial_count_of_default_study(test):
    plans = plan_sample_sizes(0.6, variances=get_typical_variances("average", test))
    expected_counts = [build_study(sentence_count, test=test).test_trial_count for sentence_count in plans["sentences"]]
    assert plans["trials"].tolist() == expected_counts


def test_sequential_plan_expects_fewer_listeners_than_fixed_sample():
    plan = plan_sample_sizes(0.4).set_index("sentences").loc[40]
    assert plan["expected_listeners"] < plan["listeners"] < plan["planned_listeners"]


def test_detectable_difference_never_exceeds_scale():
    with pytest.raises(InputError, match="cannot detect any difference"):
        compute_detectable_difference(2, 2)


def test_yes_no_variances_match_bivariate_normal():
    latent = get_typical_variances("average")
    variances = get_typical_variances("average", "yes-no", threshold=0.8)
    correlation = latent.listener / latent.total
    both_yes = stats.multivariate_normal.cdf([stats.norm.ppf(0.8)] * 2, cov=[[1, correlation], [correlation, 1]])
    assert (variances.listener, variances.total) == pytest.approx((both_yes - 0.8**2, 0.8 * 0.2), abs=1e-4)


def test_plan_command_plans_one_system_against_threshold(cli):
    arguments = ("plan", "--test", "yes-no", "--threshold", 0.7, "--systems", 1, "--json", "--difference")
    small_margin, large_margin = (json.loads(cli(*arguments, margin).stdout)[-1] for margin in (0.1, 0.2))
    assert small_margin["listeners"] > 2 * large_margin["listeners"]


def test_pilot_with_several_questions_requires_one(two_question_pilot):
    with pytest.raises(InputError, match=r"\(constant, noisy\)"):
        estimate_pilot_variances(load_ratings(two_question_pilot))


def test_plan_command_uses_named_question_and_columns(cli, two_question_pilot, tmp_path):
    two_question_pilot.rename(columns={"listener": "mtu"}).to_csv(tmp_path / "pilot.csv", index=False)
    arguments = ("plan", "--pilot", tmp_path / "pilot.csv", "--listener", "mtu", "--listeners", 20, "--sentences", 30)
    (row,) = json.loads(cli(*arguments, "--question", "noisy", "--json").stdout)
    assert row["difference"] > 0.2


def test_default_plan_equals_planner_row():
    expected_count = plan_sample_sizes(0.4).set_index("sentences")["planned_listeners"][40]
    assert propose_planned_listeners(build_study(40)) == expected_count


@pytest.mark.parametrize("test", PROTOCOLS)
@pytest.mark.parametrize("sentence_count", [1, 30])
def test_default_plan_is_a_practical_size(test, sentence_count):
    assert 8 <= propose_planned_listeners(build_study(sentence_count, ("A", "B", "reference"), test=test)) <= 150


def test_default_plan_does_not_exceed_listener_limit():
    assert propose_planned_listeners(build_study(30, most_listeners=12)) == 12


def test_new_study_is_sequential_and_first_rating_freezes_plan(database, tmp_path):
    study, code = create_tone_study(database, tmp_path)
    assert study.settings.planned_listeners >= 8
    study = revise_study(database, study.name, {"planned_listeners": 25})
    simulate_listener(database, study, code)
    assert load_study_responses(database, study.name).get_ratings().plan.boundary.planned_count == 25
    with pytest.raises(InputError, match="planned_listeners can no longer change"):
        revise_study(database, study.name, {"planned_listeners": 6})


def test_zero_planned_listeners_selects_fixed_sample(database, tmp_path):
    study, _ = create_tone_study(database, tmp_path, planned_listeners=0)
    assert load_study_responses(database, study.name).get_ratings().plan is None


def test_count_marked_words_ranks_by_marks_and_counts_occurrences():
    texts = {"1": "Ng'ombe wanakula nyasi.", "2": "Nyasi ni ndefu"}
    rows = pd.DataFrame(
        [("A", "1", "nyasi."), ("A", "2", "Nyasi"), ("A", "1", "Ng'ombe"), ("B", "1", "")],
        columns=["system", "utterance", "text"],
    )
    assert count_marked_words(rows, texts).values.tolist() == [["A", "nyasi", 2, 3], ["A", "ng'ombe", 1, 2]]
