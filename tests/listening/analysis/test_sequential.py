"""The sequential analysis: its boundary, its decisions and its stopping advice."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import sikia
from sikia.backends.errors import InputError
from sikia.listening.analysis.findings import describe_stopping
from sikia.listening.analysis.importers.loader import load_ratings
from sikia.listening.analysis.report import render_results_html
from sikia.listening.analysis.report_data import build_ratings_report
from sikia.listening.analysis.sequential_boundary import SequentialBoundary
from sikia.listening.analysis.stopping import StoppingStatus

SENTENCE_COUNT = 30


def simulate_latin_square(means, listener_count, seed=0, sentence_sd=0.3, has_times=False):
    """Return MOS ratings in order of arrival. `sentence_sd` is that of the sentence-by-system interaction."""
    rng = np.random.default_rng(seed)
    listeners, utterances = np.indices((listener_count, SENTENCE_COUNT)).reshape(2, -1)
    systems = (listeners + utterances) % len(means)
    latent_scores = (
        np.array(means)[systems]
        + rng.normal(0, sentence_sd, (SENTENCE_COUNT, len(means)))[utterances, systems]
        + rng.normal(0, 0.3, (listener_count, len(means)))[listeners, systems]
        + rng.normal(0, 0.7, len(systems))
    )
    frame = pd.DataFrame(
        {
            "listener": listeners,
            "system": np.array(list("ABCD"))[systems],
            "utterance": utterances,
            "score": latent_scores.round().clip(1, 5),
        }
    )
    if has_times:
        frame["answered_at"] = pd.to_datetime(frame.index, unit="s").strftime("%Y-%m-%dT%H:%M:%SZ")
    return frame


def build_yes_no_ratings(yes_probability, listener_count=20):
    frame = simulate_latin_square([3], listener_count)
    return frame.assign(score=np.where(np.random.default_rng(0).random(len(frame)) < yes_probability, "yes", "no"))


def test_boundary_probability_matches_multivariate_normal():
    boundary = SequentialBoundary(8)
    looks = np.arange(boundary.first_look, 25)
    correlations = np.sqrt(np.minimum.outer(looks, looks) / np.maximum.outer(looks, looks))
    limits = 2.3 * np.array([boundary.get_overrun_factor(look) for look in looks])
    inside = stats.multivariate_normal.cdf(limits, cov=correlations, lower_limit=-limits, abseps=1e-4, rng=0)
    assert boundary.compute_p_values(np.array([2.3]))[0] == pytest.approx(1 - inside, rel=0.03)


@pytest.mark.parametrize("planned_count", [2, 12, 40, 200])
def test_boundary_holds_level_for_random_walks_far_past_plan(planned_count):
    boundary = SequentialBoundary(planned_count)
    counts = np.arange(1, 4 * planned_count + 50)
    walks = np.random.default_rng(0).standard_normal((8000, len(counts)), np.float32).cumsum(axis=1)
    z_statistics = np.abs(walks / np.sqrt(counts))[:, boundary.first_look - 1 :]
    factors = np.array([boundary.get_overrun_factor(count) for count in counts[boundary.first_look - 1 :]])
    assert (z_statistics > boundary.compute_critical_values(0.05) * factors).any(axis=1).mean() == pytest.approx(
        0.05, abs=0.008
    )
    # Control: the fixed-sample critical value fails.
    assert (z_statistics > special.ndtri(0.975)).any(axis=1).mean() > 0.15


@given(st.integers(2, 2000), st.integers(0, 3000))
def test_looks_do_not_depend_on_current_count(planned_count, listener_count):
    boundary = SequentialBoundary(planned_count)
    all_looks = boundary.list_looks(3000)
    assert planned_count in all_looks
    assert boundary.list_looks(listener_count) == [look for look in all_looks if look <= listener_count]


@pytest.mark.parametrize("planned_count", [0, 1, 2.5, 5000])
def test_summarise_rejects_invalid_plan(planned_count):
    with pytest.raises(InputError, match="planned_listeners must be an integer"):
        sikia.summarise(simulate_latin_square([3, 3], 4), planned_listeners=planned_count)


@settings(max_examples=25)
@given(
    st.lists(st.floats(2.5, 3.5), min_size=2, max_size=4),
    st.integers(2, 16),
    st.sampled_from([None, 8, 30]),
    st.booleans(),
    st.booleans(),
)
def test_significant_agrees_with_adjusted_bounds_and_conclusion(means, listener_count, plan, has_times, is_paired):
    frame = simulate_latin_square(means, listener_count, has_times=has_times)
    if is_paired:
        frame = frame.assign(score=frame["score"] - 3, against="Z")
    pairs = sikia.summarise(frame, planned_listeners=plan).pairs
    significant = pairs["significant"].tolist()
    assert significant == ((pairs["adjusted_low"] > 0) | (pairs["adjusted_high"] < 0)).tolist()
    assert significant == pairs["conclusion"].str.contains("is preferred").tolist()
    assert significant == (pairs["p_adjusted"] < 0.05).tolist()
    if plan is None:
        assert significant == (pairs["p_holm"] < 0.05).tolist()


def test_plan_leaves_fixed_sample_columns_unchanged():
    frame = simulate_latin_square([3.4, 3, 2.9], 12)
    columns = ["difference", "low", "high", "p", "p_holm", "p_signed_rank_holm", "equivalent_within"]
    sequential_pairs = sikia.summarise(frame, planned_listeners=30).pairs
    pd.testing.assert_frame_equal(sequential_pairs[columns], sikia.summarise(frame).pairs[columns])


def test_plan_requires_stronger_evidence_than_fixed_sample():
    frames = (simulate_latin_square([3.3, 3], 12, seed) for seed in range(50))
    frame = next(frame for frame in frames if 0.02 < sikia.summarise(frame).pairs["p"][0] < 0.05)
    assert sikia.summarise(frame).pairs["significant"][0]
    summary = sikia.summarise(frame, planned_listeners=40)
    assert not summary.pairs["significant"][0]
    assert summary.stopping.status is StoppingStatus.CONTINUE
    assert 1 <= summary.stopping.additional_listener_count <= 28


def test_nothing_is_tested_before_first_look():
    summary = sikia.summarise(simulate_latin_square([4.5, 1.5], 5), planned_listeners=20)
    assert (summary.pairs["significant"][0], summary.stopping.status) == (False, StoppingStatus.CONTINUE)


def test_crossing_is_final_when_ratings_have_times():
    frame = simulate_latin_square([3.5, 2.5], 18, has_times=True)
    # The later listeners disagree, which leaves the overall difference positive but not significant.
    is_later = frame["listener"] >= 10
    frame.loc[is_later, "score"] = 6 - frame.loc[is_later, "score"]
    assert sikia.summarise(frame, planned_listeners=20).pairs["significant"][0]
    assert not sikia.summarise(frame.drop(columns="answered_at"), planned_listeners=20).pairs["significant"][0]


def test_partial_listener_is_not_a_look():
    frame = simulate_latin_square([3.2, 3], 11, has_times=True)
    complete, partial = (sikia.summarise(frame.head(count), planned_listeners=30) for count in (300, 315))
    assert partial.pairs["p_adjusted"][0] == complete.pairs["p_adjusted"][0]


@pytest.mark.parametrize("has_times", [False, True])
def test_row_order_does_not_change_decision(has_times):
    frame = simulate_latin_square([3.4, 3], 14, has_times=has_times)
    ordered, shuffled = (
        sikia.summarise(rows, planned_listeners=30) for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(shuffled.pairs, ordered.pairs)


def test_large_difference_is_found_far_past_plan():
    assert sikia.summarise(simulate_latin_square([3.6, 2.6], 100), planned_listeners=8).pairs["significant"][0]


def test_questions_share_significance_level():
    frame = simulate_latin_square([3.4, 3], 12)
    single = sikia.summarise(frame, planned_listeners=30).pairs["p_adjusted"][0]
    two_questions = pd.concat([frame.assign(question="naturalness"), frame.assign(question="rhythm")])
    assert sikia.summarise(two_questions, planned_listeners=30).pairs["p_adjusted"].tolist() == pytest.approx(
        [2 * single] * 2
    )


def test_advice_is_enough_after_crossing():
    summary = sikia.summarise(simulate_latin_square([3.6, 2.6], 10), planned_listeners=30)
    assert summary.stopping.status is StoppingStatus.ENOUGH
    assert describe_stopping(summary).claim == "Enough listeners: A is preferred to B."


def test_advice_names_sentences_when_they_dominate_variance():
    summary = sikia.summarise(simulate_latin_square([3, 3], 20, sentence_sd=1), planned_listeners=40)
    assert summary.stopping.status is StoppingStatus.LIMITED_BY_SENTENCES


def test_advice_does_not_name_sentences_when_they_do_not_vary():
    summary = sikia.summarise(simulate_latin_square([3, 3], 20, sentence_sd=0), planned_listeners=20)
    assert describe_stopping(summary).claim == "Enough listeners: no difference is shown."


def test_advice_continues_while_one_pair_is_undecided():
    summary = sikia.summarise(simulate_latin_square([4.2, 2.6, 2.4], 9), planned_listeners=60)
    assert summary.pairs["significant"].tolist() == [True, True, False]
    assert summary.stopping.status is StoppingStatus.CONTINUE


def test_report_without_plan_says_fixed_sample():
    report = build_ratings_report("", load_ratings(simulate_latin_square([3.6, 2.6], 10)), private=False)
    assert "This is a fixed-sample analysis." in render_results_html(report)


def test_sequential_report_omits_signed_rank_test():
    ratings = load_ratings(simulate_latin_square([3.2, 3], 10)).apply_plan(30)
    assert "igned-rank" not in render_results_html(build_ratings_report("", ratings, private=False))


def test_summarise_command_applies_plan(cli, tmp_path):
    simulate_latin_square([3.6, 2.6], 10).to_csv(tmp_path / "ratings.csv", index=False)
    summary = json.loads(cli("summarise", tmp_path / "ratings.csv", "--planned-listeners", 30, "--json").stdout)
    assert (summary["analysis"], summary["pairs"][0]["significant"]) == ("sequential", True)
    assert summary["stopping"] == {
        "status": "enough",
        "listener_count": 10,
        "planned_listener_count": 30,
        "additional_listener_count": 0,
    }


@pytest.mark.parametrize("plan", [None, 20])
@pytest.mark.parametrize(
    ("yes_probability", "expected_claim"),
    [(0.95, "A is above the"), (0.8, "A is not shown to be above or below the"), (0.5, "A is below the")],
)
def test_yes_no_question_is_tested_against_threshold(yes_probability, expected_claim, plan):
    ratings = load_ratings(build_yes_no_ratings(yes_probability)).apply_plan(plan, threshold=0.8)
    (section,) = build_ratings_report("", ratings, private=False).sections
    assert section.findings[0].claim == f"{expected_claim} threshold of 80%."
    (row,) = section.summary.systems.itertuples()
    assert row.significant == (not row.adjusted_low <= 0.8 <= row.adjusted_high)


def test_advice_states_threshold_result():
    summary = sikia.summarise(build_yes_no_ratings(0.95), planned_listeners=30, threshold=0.8)
    assert describe_stopping(summary).claim == "Enough listeners: A is above the threshold of 80%."


@pytest.mark.parametrize(("factor", "expected_predicate"), [(1.01, "are"), (0.99, "are not shown to be")])
def test_sequential_equivalence_follows_adjusted_bounds(factor, expected_predicate):
    ratings = load_ratings(simulate_latin_square([3, 3], 12)).apply_plan(30)
    (pair,) = build_ratings_report("", ratings, private=False).summary.pairs.itertuples()
    margin = factor * max(-pair.adjusted_low, pair.adjusted_high)
    (section,) = build_ratings_report("", ratings, private=False, margin=margin).sections
    assert f"They {expected_predicate} equivalent" in section.findings[0].claim


def test_recorded_plan_cannot_be_changed():
    with pytest.raises(InputError, match="must be 30"):
        load_ratings(simulate_latin_square([3, 3], 4)).apply_plan(30).apply_plan(10)


def test_threshold_requires_yes_no_question():
    with pytest.raises(InputError, match="threshold requires a yes/no question"):
        sikia.summarise(simulate_latin_square([3, 3], 4), threshold=0.8)
