"""The methods section describes the analysis that produced the report's tables, and no other."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from sikia.db.records import StudyState
from sikia.listening.analysis.hypothesis_tests import adjust_sequential_p_values
from sikia.listening.analysis.importers.loader import load_ratings
from sikia.listening.analysis.methods.bibliography import BIBLIOGRAPHY, list_cited_references
from sikia.listening.analysis.methods.paragraphs import describe_imported_ratings
from sikia.listening.analysis.methods.sequential import describe_sampling_plan
from sikia.listening.analysis.sequential_boundary import SequentialBoundary, to_z_statistic
from sikia.listening.analysis.summary import summarise_questions

UTTERANCE_COUNT = 12


def simulate_ratings(means=(3.2, 3), listener_count=10, plan=None, threshold=None, has_times=True, **columns):
    """Return a complete panel on a five-point scale. Each of `columns` is a constant, or a function of the frame."""
    keys = product(range(listener_count), range(UTTERANCE_COUNT), range(len(means)))
    frame = pd.DataFrame(keys, columns=["listener", "utterance", "system"])
    scores = np.random.default_rng(0).normal(np.array(means)[frame["system"]], 0.8).round().clip(1, 5)
    frame = frame.assign(system=frame["system"].map("ABCD".__getitem__), score=scores).assign(**columns)
    if has_times:
        frame["answered_at"] = pd.to_datetime(frame.index, unit="s").strftime("%Y-%m-%dT%H:%M:%SZ")
    return load_ratings(frame).apply_plan(plan, threshold)


def to_yes_no(frame):
    return np.where(frame["score"] >= 3, "yes", "no")


def alternate_questions(frame):
    return np.where(frame["utterance"] % 2, "naturalness", "rhythm")


def describe_ratings(ratings, margin=None):
    return describe_imported_ratings(ratings, summarise_questions(ratings, margin), margin)


@pytest.mark.parametrize(
    ("arguments", "is_mentioned"),
    [({"listener_count": 6}, True), ({"listener_count": 5}, False), ({"means": [3]}, False), ({"plan": 20}, False)],
)
def test_signed_rank_test_is_mentioned_only_when_report_shows_one(arguments, is_mentioned):
    text = describe_ratings(simulate_ratings(**arguments))
    assert ("signed-rank" in text, "Wilcoxon" in text) == (is_mentioned, is_mentioned)


def test_signed_rank_test_is_counted_when_some_pairs_lack_it():
    ratings = simulate_ratings([3, 3, 3])
    frame = ratings.frame
    is_dropped = (frame["system"] == "C") & frame["listener"].isin(list("01234"))
    assert "1 of the 3 pairs also had a signed-rank test" in describe_ratings(
        replace(ratings, frame=frame[~is_dropped])
    )


def test_single_listener_has_no_method_or_citation():
    text = describe_ratings(simulate_ratings(listener_count=1), margin=0.5)
    assert "There is too little data for any interval or test." in text
    assert list_cited_references(text) == []


@pytest.mark.parametrize(("means", "is_corrected"), [([3], False), ([3, 3], False), ([3, 3, 3], True)])
def test_holm_correction_is_mentioned_only_for_several_pairs(means, is_corrected):
    assert ("Holm" in describe_ratings(simulate_ratings(means))) == is_corrected


@pytest.mark.parametrize(
    ("plan", "expected_text", "expected_ratio"),
    [(None, "no correction between them", 1), (20, "share a family-wise significance level of 5% equally", 2)],
)
def test_correction_across_questions_matches_p_values(plan, expected_text, expected_ratio):
    ratings = simulate_ratings([3.5, 3], plan=plan, question=alternate_questions)
    single_question = replace(ratings, frame=ratings.select_rows(ratings.scales[0]), scales=ratings.scales[:1])
    joint_p, single_p = (summarise_questions(each)[0].pairs["p_adjusted"][0] for each in (ratings, single_question))
    assert joint_p == pytest.approx(expected_ratio * single_p)
    assert re.search(f"2 families, by question, .*{expected_text}", describe_ratings(ratings))


def test_paired_test_is_described_as_score_test_with_ranking():
    ratings = simulate_ratings([3, 3], against="Z", score=lambda frame: (frame["score"] >= 3).astype(int))
    text = describe_ratings(ratings)
    assert "Each of the 2 pairs had a two-sided score test of its mean against the scale's midpoint." in text
    assert "Bradley-Terry" in text
    assert " t test" not in text


@pytest.mark.parametrize("threshold", [None, 0.625])
def test_threshold_test_is_mentioned_only_with_threshold(threshold):
    text = describe_ratings(simulate_ratings(threshold=threshold, score=to_yes_no))
    assert ("score test against a threshold of 62.5%" in text) == bool(threshold)
    assert ("2 families, by kind of test" in text) == bool(threshold)


@pytest.mark.parametrize(
    ("plan", "margin", "expected_method"),
    [(None, None, None), (None, 0.5, "two one-sided tests"), (20, 0.5, "whether a pair's adjusted interval lies")],
)
def test_equivalence_method_matches_analysis(plan, margin, expected_method):
    text = describe_ratings(simulate_ratings(plan=plan), margin)
    assert (
        (f"Equivalence within ±0.5 was judged by {expected_method}" in text) == ("Equivalence" in text) == bool(margin)
    )


def test_fixed_sample_analysis_cites_no_sequential_method():
    text = describe_ratings(simulate_ratings())
    assert "The analysis is fixed-sample" in text
    assert not re.search("Pocock|futil|group-sequential", text)


@pytest.mark.parametrize(
    ("arguments", "family_count", "hypothesis_count"),
    [
        ({}, 1, 1),
        ({"means": [3, 3, 3, 3]}, 1, 6),
        ({"means": [3, 3, 3], "question": alternate_questions}, 2, 3),
        ({"threshold": 0.5, "score": to_yes_no}, 2, 2),
    ],
)
def test_stated_nominal_level_is_where_decision_changes(arguments, family_count, hypothesis_count):
    text = describe_ratings(simulate_ratings(plan=20, **arguments))
    stated_level = float(re.search(r"nominal two-sided level of (0\.\d+)", text)[1])
    # The stated level has two significant digits, so rounding moves it by at most 5%.
    for factor, is_significant in [(0.94, True), (1.06, False)]:
        nominal_p_values = np.array([factor * stated_level, *[0.5] * (hypothesis_count - 1)])
        p_values = SequentialBoundary(20).compute_p_values(to_z_statistic(nominal_p_values))
        assert (adjust_sequential_p_values(p_values, family_count)[0] < 0.05) == is_significant


def test_stated_overrun_formula_matches_boundary():
    text = describe_ratings(simulate_ratings(plan=20))
    penalty = float(re.search(r"Unlike in Pocock's design.*?√\(1 \+ (\S+) ln\(n/N\)\)", text)[1])
    assert SequentialBoundary(20).get_overrun_factor(50) == pytest.approx(np.sqrt(1 + penalty * np.log(50 / 20)))


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ({"listener_count": 5}, "Nothing was tested, because the first look is at 6 listeners."),
        ({"listener_count": 6}, "There was one look, at 6 listeners."),
        ({"listener_count": 10}, "There were 5 looks, the first at 6 listeners and the last at 10."),
        ({"has_times": False}, "only the current look was tested"),
        ({"means": [3]}, "there is no hypothesis to test"),
    ],
)
def test_looks_are_described(arguments, expected_text):
    assert expected_text in describe_ratings(simulate_ratings(plan=20, **arguments))


def test_no_test_is_claimed_before_first_look():
    assert not re.search("two-sided|Equivalence|Pocock", describe_ratings(simulate_ratings([4, 2], 5, plan=20), 0.5))


@pytest.mark.parametrize(
    ("means", "plan", "state", "expected_text"),
    [
        (
            [4, 2],
            20,
            StudyState.CLOSED,
            "stopped early, at 10 of the 20 planned listeners, and the stopping rule was met",
        ),
        (
            [3, 3],
            40,
            StudyState.PUBLISHED,
            "stopped early, at 10 of the 40 planned listeners, and the stopping rule was not",
        ),
        (
            [4, 2],
            20,
            StudyState.OPEN,
            "amount to 10 of the 20 planned listeners, and the stopping rule was met: "
            "1 significant and 0 futile, of 1 test. The study was still open",
        ),
        ([4, 2, 2], 11, StudyState.CLOSED, "was met: 2 significant and 1 futile, of 3 tests."),
        ([4, 2], 10, StudyState.CLOSED, "Data collection reached the plan."),
        ([4, 2], 8, StudyState.CLOSED, "Data collection ran past the plan, to 10 listeners."),
    ],
)
def test_progress_is_compared_with_plan(means, plan, state, expected_text):
    ratings = simulate_ratings(means, plan=plan)
    assert expected_text in " ".join(describe_sampling_plan(ratings, summarise_questions(ratings), state))


@pytest.mark.parametrize("state", [None, StudyState.CLOSED])
def test_plan_is_claimed_as_predefined_only_for_study(state):
    ratings = simulate_ratings(plan=20)
    first_sentence, *_ = describe_sampling_plan(ratings, summarise_questions(ratings), state)
    assert ("fixed before the first rating" in first_sentence) == bool(state)


def test_sequential_analysis_states_its_limitations():
    text = describe_ratings(simulate_ratings(plan=20), margin=0.5)
    assert (
        "The means' own intervals and the equivalence tests in pairs.csv are not adjusted for repeated looks." in text
    )
    assert "a difference estimated at an early stop tends to be too large" in text
    assert "The futility rule is non-binding" in text


@pytest.mark.parametrize("plan", [None, 20])
def test_every_citation_has_bibliography_entry(plan):
    text = describe_ratings(simulate_ratings([3, 3, 3], plan=plan), margin=0.5)
    citations = set(re.findall(r"(?:\(|; )([A-Z][^();]*, \d{4})", text))
    assert len(citations) >= 8
    assert citations <= set(BIBLIOGRAPHY)
    assert len(list_cited_references(text)) == len(citations)
