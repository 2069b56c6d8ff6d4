from itertools import combinations, product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import sikia
from sikia.backends.errors import InputError
from sikia.listening.analysis.exports import export_report_files
from sikia.listening.analysis.importers.loader import load_ratings
from sikia.listening.analysis.power_analysis import compute_detectable_difference, plan_sample_sizes
from sikia.listening.analysis.rater_reliability import compute_krippendorff_alpha, fit_listener_model
from sikia.listening.analysis.report_data import build_ratings_report
from sikia.listening.analysis.variance_components import (
    PLANNABLE_TESTS,
    estimate_pilot_variances,
    get_typical_variances,
)

COLUMNS = ["listener", "system", "utterance", "score"]
RATING_FRAMES = st.lists(
    st.tuples(st.integers(0, 5), st.sampled_from("ABC"), st.integers(0, 5), st.integers(1, 5)), min_size=1, max_size=60
).map(lambda rows: pd.DataFrame(rows, columns=COLUMNS))


def simulate_ratings(
    system_means, listener_count=20, sentence_count=20, seed=0, standard_deviations=(0.4, 0.3, 0.5), quantise=True
):
    """Simulate a complete panel. `standard_deviations` are those of the listener, sentence and residual effects."""
    rng = np.random.default_rng(seed)
    listener_sd, sentence_sd, residual_sd = standard_deviations
    listener_effects = rng.normal(0, listener_sd, listener_count)
    sentence_effects = rng.normal(0, sentence_sd, sentence_count)
    rows = []
    for listener, system, sentence in product(range(listener_count), system_means, range(sentence_count)):
        expected_score = system_means[system] + listener_effects[listener] + sentence_effects[sentence]
        rows.append((listener, system, sentence, expected_score + rng.normal(0, residual_sd)))
    frame = pd.DataFrame(rows, columns=COLUMNS)
    return frame.assign(score=frame["score"].round().clip(1, 5)) if quantise else frame


def build_findings(frame, margin=None):
    return build_ratings_report("", load_ratings(frame), private=False, margin=margin).sections[0].findings


@pytest.fixture(scope="module")
def listener_only_panel():
    """Scores of shape (2 systems, 200 listeners), and ratings that repeat them on two sentences."""
    scores = np.random.default_rng(0).normal(3, 0.4, (2, 200))
    cells = product(enumerate("AB"), range(200), range(2))
    rows = [(listener, system, sentence, scores[index, listener]) for (index, system), listener, sentence in cells]
    return scores, pd.DataFrame(rows, columns=COLUMNS)


@pytest.fixture(scope="module")
def twelve_system_report():
    systems = ["bell\x07 $a$ <b>", *(f"s{index}" for index in range(11))]
    frame = simulate_ratings(dict(zip(systems, np.linspace(4, 2, 12), strict=True)), 8, 8)
    return build_ratings_report("", load_ratings(frame), private=False)


@pytest.fixture(scope="module")
def twelve_system_files(twelve_system_report):
    return {filename: content for filename, (_, content) in export_report_files(twelve_system_report).items()}


def test_standard_error_matches_crossed_anova_on_complete_panel():
    frame = simulate_ratings({"A": 3})
    scores = frame.pivot(index="listener", columns="utterance", values="score").to_numpy()
    residuals = scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()
    residual_mean_square = (residuals**2).sum() / 19**2
    variance = scores.mean(1).var(ddof=1) / 20 + scores.mean(0).var(ddof=1) / 20 - residual_mean_square / 400
    assert sikia.summarise(frame).systems["se"][0] == pytest.approx(variance**0.5)


def test_interval_matches_worked_example_in_docs():
    scores = [[1, 2, 3], [2, 4, 3], [3, 4, 5]]
    rows = [(listener, "A", sentence, scores[listener][sentence]) for listener, sentence in product(range(3), range(3))]
    row = sikia.summarise(pd.DataFrame(rows, columns=COLUMNS)).systems.iloc[0]
    assert row[["se", "df", "low", "high"]].tolist() == pytest.approx([0.745, 3.46, 1.52, 4.48], abs=0.005)


@given(RATING_FRAMES)
def test_interval_contains_mean_within_scale_or_is_missing(frame):
    for row in sikia.summarise(frame).systems.itertuples():
        system_rows = frame[frame["system"] == row.system]
        assert (row.n, row.mean) == (len(system_rows), pytest.approx(system_rows["score"].mean()))
        if min(system_rows["listener"].nunique(), system_rows["utterance"].nunique()) < 2:
            assert np.isnan(row.low)
        else:
            assert 1 <= row.low <= row.mean + 1e-9
            assert row.mean - 1e-9 <= row.high <= 5
            assert row.low < row.high


@given(RATING_FRAMES)
def test_interval_mirrors_with_scale_regardless_of_row_order(frame):
    original = sikia.summarise(frame).systems.set_index("system").sort_index()
    mirrored = sikia.summarise(frame[::-1].assign(score=6 - frame["score"])).systems.set_index("system").sort_index()
    np.testing.assert_allclose(original["low"], 6 - mirrored["high"], atol=1e-8)


def test_standard_errors_match_statsmodels_two_way_clustering():
    """The small-sample corrections differ, so the two agree only on a large panel."""
    from statsmodels.regression.linear_model import OLS

    frame = simulate_ratings({"A": 3.4, "B": 3}, 80, 80).sample(frac=0.4, random_state=0)
    has_interaction = (frame["system"] == "A") & ((frame["utterance"] % 3 == 0) | (frame["listener"] % 4 == 0))
    frame["score"] = (frame["score"] + has_interaction).clip(1, 5)
    design = np.column_stack([np.ones(len(frame)), frame["system"] == "A"])
    clusters = frame[["listener", "utterance"]].to_numpy()
    fit = OLS(frame["score"].to_numpy(), design).fit(cov_type="cluster", cov_kwds={"groups": clusters})

    summary = sikia.summarise(frame)
    pair = summary.pairs.iloc[0]
    assert (summary.systems["mean"][1], pair["difference"]) == pytest.approx(tuple(fit.params))
    assert summary.systems["se"][1] == pytest.approx(fit.bse[0], rel=0.02)
    assert (pair["high"] - pair["low"]) / 2 == pytest.approx(1.98 * fit.bse[1], rel=0.02)


def test_binary_scale_has_wilson_interval_when_all_responses_are_yes():
    row = sikia.summarise(simulate_ratings({"A": 3}, 10, 10).assign(score="Yes")).systems.iloc[0]
    assert (row["mean"], row["high"]) == (1, pytest.approx(1))
    assert row["low"] == pytest.approx(100 / (100 + stats.t.ppf(0.975, row["df"]) ** 2))


def test_findings_describe_each_pair_of_three_systems():
    findings = build_findings(simulate_ratings({"A": 4, "B": 3.02, "C": 3}, seed=1))
    assert sorted(finding.claim for finding in findings[:2]) == ["A is preferred to B.", "A is preferred to C."]
    assert findings[2].claim in ("B and C cannot be told apart.", "C and B cannot be told apart.")
    assert all("signed-rank test on listeners' means agrees" in finding.evidence for finding in findings)


def test_findings_report_wilcoxon_disagreement_when_few_sentences_differ():
    frame = simulate_ratings({"A": 2.8, "B": 2.8}, 30, 6)
    frame["score"] = (frame["score"] + 2 * ((frame["system"] == "A") & (frame["utterance"] < 2))).clip(1, 5)
    (finding,) = build_findings(frame)
    assert finding.claim == "A and B cannot be told apart."
    assert "disagrees" in finding.evidence


def test_equivalence_test_matches_statsmodels_tost(listener_only_panel):
    from statsmodels.stats.weightstats import ttost_paired

    scores, frame = listener_only_panel
    pair = sikia.summarise(frame, margin=0.12).pairs.iloc[0]
    bound = pair["equivalent_within"]
    assert pair["p_equivalence_holm"] == pytest.approx(ttost_paired(*scores, -0.12, 0.12)[0], rel=0.01)
    assert ttost_paired(*scores, -bound, bound)[0] == pytest.approx(0.05, rel=0.01)


@pytest.mark.parametrize(("factor", "expected"), [(1.01, "They are equivalent"), (0.99, "not shown to be equivalent")])
def test_findings_claim_equivalence_only_above_equivalence_bound(listener_only_panel, factor, expected):
    _, frame = listener_only_panel
    bound = sikia.summarise(frame).pairs["equivalent_within"][0]
    assert expected in build_findings(frame, margin=bound * factor)[0].claim


def test_report_of_many_systems_has_overview_and_adjacent_pairs(twelve_system_report):
    (section,) = twelve_system_report.sections
    assert (len(section.findings), len(section.pairs)) == (3, 11)


def test_nonsignificant_groups_match_exhaustive_search(twelve_system_report):
    (section,) = twelve_system_report.sections
    systems = section.summary.systems["system"]
    p_values = section.summary.pairs.set_index(["a", "b"])["p_holm"]

    def is_nonsignificant(ranks):
        return all(p_values[systems[a], systems[b]] >= 0.05 for a, b in combinations(ranks, 2))

    groups = [range(a, b + 1) for a, b in combinations(range(12), 2) if is_nonsignificant(range(a, b + 1))]
    maximal_groups = [group for group in groups if not any(set(group) < set(superset) for superset in groups)]
    assert section.nonsignificant_groups == maximal_groups != []


def test_pairs_csv_has_every_pair(twelve_system_files):
    assert twelve_system_files["pairs.csv"].count(b"\n") == 1 + 66


def test_plots_accept_markup_and_control_characters_in_names(twelve_system_files):
    assert twelve_system_files["plot.pdf"].startswith(b"%PDF")
    assert "bell $a$ <b>" in "".join(ElementTree.fromstring(twelve_system_files["plot.svg"]).itertext())


def test_report_lists_cited_references(twelve_system_files):
    assert b"Journal of Business" in twelve_system_files["report.html"]


def test_bradley_terry_strengths_match_maximum_likelihood():
    rng = np.random.default_rng(0)
    true_strengths = {"A": 1, "B": 0, "C": -1}
    rows = [
        (listener, a, sentence, float(rng.random() < special.expit(true_strengths[a] - true_strengths[b])), b)
        for listener, (a, b), sentence in product(range(30), ["AB", "AC", "BC"], range(10))
    ]

    def compute_negative_log_likelihood(parameters):
        strengths = {"A": parameters[0], "B": parameters[1], "C": -sum(parameters)}
        logits = [(2 * score - 1) * (strengths[a] - strengths[b]) for _, a, _, score, b in rows]
        return -special.log_expit(logits).sum()

    expected = optimize.minimize(compute_negative_log_likelihood, [0, 0]).x
    ranking = sikia.summarise(pd.DataFrame(rows, columns=[*COLUMNS, "against"])).ranking
    assert ranking["system"].tolist() == ["A", "B", "C"]
    np.testing.assert_allclose(ranking["strength"][:2], expected, atol=0.01)


def test_listener_model_recovers_bias_and_inconsistency():
    frame = simulate_ratings({"A": 2.5, "B": 3.5}, standard_deviations=(0, 0, 0.3), quantise=False)
    frame.loc[frame["listener"] == 0, "score"] -= 1
    frame.loc[frame["listener"] == 1, "score"] += np.random.default_rng(1).normal(0, 1, 40)
    listeners = fit_listener_model(frame)[0].set_index("listener")
    assert listeners["bias"][0] == pytest.approx(-0.95, abs=0.12)
    assert listeners["inconsistency"].idxmax() == 1


def test_krippendorff_alpha_matches_published_example():
    scores_by_coder = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rows = [
        (coder, "A", unit, int(score))
        for coder, scores in enumerate(scores_by_coder)
        for unit, score in enumerate(scores)
        if score != "."
    ]
    assert compute_krippendorff_alpha(pd.DataFrame(rows, columns=COLUMNS)) == pytest.approx(0.849, abs=0.001)


def test_pilot_variances_recover_simulated_variances():
    frame = simulate_ratings({"A": 3, "B": 4}, 200, 100, quantise=False)
    variances = estimate_pilot_variances(load_ratings(frame, scale=(-9, 9)))
    assert [variances.listener, variances.utterance, variances.residual] == pytest.approx([0.16, 0.09, 0.25], abs=0.03)
    assert variances.listener_by_system + variances.utterance_by_system < 0.01


def test_paired_pilot_variances_are_half_those_of_comparisons():
    frame = simulate_ratings({"A": 0.5}, 200, 100, quantise=False).assign(against="B")
    variances = estimate_pilot_variances(load_ratings(frame, scale=(-9, 9)))
    components = [variances.listener_by_system, variances.utterance_by_system, variances.residual]
    assert variances.scale.is_paired
    assert components == pytest.approx([0.08, 0.045, 0.125], abs=0.015)


def test_plan_needs_more_listeners_for_smaller_difference_or_more_systems():
    def count_listeners(difference, system_count):
        return plan_sample_sizes(difference, system_count).set_index("sentences")["listeners"][100]

    assert count_listeners(0.5, 2) < count_listeners(0.3, 2) < count_listeners(0.3, 4)


@pytest.mark.parametrize("test", PLANNABLE_TESTS)
def test_detectable_difference_inverts_plan(test):
    variances = get_typical_variances("average", test)
    design = plan_sample_sizes(0.4, 3, variances=variances).iloc[2]
    result = compute_detectable_difference(
        int(design["listeners"]), int(design["sentences"]), 3, design["power"], None, variances
    )
    assert result["difference"][0] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"difference": 0}, "difference must be above 0 and at most 4, got 0"),
        ({"difference": 0.3, "target_power": 0.3}, r"power must be in \[0.5, 1\), got 0.3"),
        ({"difference": 0.3, "system_count": 1}, "systems must be at least 2, got 1"),
        ({"difference": 0.3, "system_count": 5, "max_trial_count": 4}, "trials must be at least 5"),
    ],
)
def test_plan_rejects_out_of_range_argument(arguments, expected_message):
    with pytest.raises(InputError, match=expected_message):
        plan_sample_sizes(**arguments)
