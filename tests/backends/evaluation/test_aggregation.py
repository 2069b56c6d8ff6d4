import numpy as np
import pytest
from scipy import stats

from sikia.backends.asr.error_rates import ErrorRates
from sikia.backends.evaluation.aggregation import compare_systems, summarise_systems
from sikia.backends.evaluation.types import ClipMetrics
from sikia.backends.sentence_lists import Sentence

# Three systems whose pairs have clearly different p-values, none of which the correction raises to 1.
CERS = np.random.default_rng(0).random((3, 12)) + np.array([[0], [0.3], [0.7]])


def build_clips(cers_by_system):
    return [
        ClipMetrics(
            system,
            Sentence(str(index), ""),
            flags=(),
            error_rates=ErrorRates(word_error_rate=None, character_error_rate=cer, phone_error_rate=0),
        )
        for system, cers in cers_by_system.items()
        for index, cer in enumerate(cers)
    ]


def compare_cers(cers_by_system):
    return {(pair.a, pair.b): pair for pair in compare_systems(build_clips(cers_by_system)) if pair.metric_key == "cer"}


def test_compare_systems_matches_scipy_paired_t_test():
    pair = compare_cers({"a": CERS[0], "b": CERS[1]})["a", "b"]
    expected = stats.ttest_rel(CERS[0], CERS[1])
    assert [pair.difference.low, pair.difference.high] == pytest.approx(expected.confidence_interval())
    assert pair.p_holm == pytest.approx(expected.pvalue)


def test_compare_systems_matches_statsmodels_holm_correction():
    from statsmodels.stats.multitest import multipletests

    pairs = compare_cers(dict(zip("abc", CERS, strict=True)))
    raw_p_values = [stats.ttest_rel(CERS[a], CERS[b]).pvalue for a, b in ((0, 1), (0, 2), (1, 2))]
    assert [pair.p_holm for pair in pairs.values()] == pytest.approx(multipletests(raw_p_values, method="holm")[1])


def test_compare_systems_does_not_count_reference_pairs_as_tests():
    pairs = compare_cers({"a": CERS[0], "b": CERS[2], "reference": CERS[1]})
    assert pairs["a", "b"].p_holm == pytest.approx(stats.ttest_rel(CERS[0], CERS[2]).pvalue)


def test_compare_systems_has_no_p_value_for_one_sentence():
    assert compare_cers({"a": [0.1], "b": [0.2]})["a", "b"].p_holm is None


def test_summarise_systems_clips_error_rate_interval_at_zero():
    summary = summarise_systems(build_clips({"a": [0, 0, 0.5]}), {"a": None})["a"]
    assert summary.metrics["cer"].low == 0
