import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.asr.error_rates import ErrorRateScorer, PhoneConfusion

SWAHILI_SCORER = ErrorRateScorer("sw")
SENTENCES = st.lists(st.sampled_from(["watu", "wawili", "leo", "kesho", "maji"]), min_size=1, max_size=8).map(" ".join)


@given(SENTENCES, SENTENCES)
def test_wer_and_cer_match_jiwer(reference, hypothesis):
    rates = SWAHILI_SCORER.compute_error_rates(reference, hypothesis)
    expected_cer = jiwer.cer(reference.replace(" ", ""), hypothesis.replace(" ", ""))
    assert rates.word_error_rate == pytest.approx(jiwer.wer(reference, hypothesis))
    assert rates.character_error_rate == pytest.approx(expected_cer)


def test_cer_ignores_digits_case_and_punctuation():
    rates = SWAHILI_SCORER.compute_error_rates("Watu 25, ng’ombe!", "watu ishirini na watano ngombe")
    assert rates.character_error_rate == 0


def test_per_counts_digraph_as_one_phone():
    rates = SWAHILI_SCORER.compute_error_rates("chai", "tai")
    assert (rates.phone_error_rate, rates.character_error_rate) == pytest.approx((1 / 3, 2 / 4))
    assert rates.confusions == (PhoneConfusion("tʃ", "t"),)


def test_broad_phones_match_sinhala_in_swahili_orthography():
    rates = ErrorRateScorer("si", use_broad_phones=True).compute_error_rates("මම ගෙදර යනවා", "mama gedara yanawa")
    assert (rates.character_error_rate, rates.word_error_rate) == (0, None)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [("Ninapenda chai", "Nina Penda Chai", 0), ("Nina penda chai tamu", "ninapenda kahawa tamu", 0.25)],
)
def test_wer_ignores_word_boundaries_when_requested(reference, hypothesis, expected):
    scorer = ErrorRateScorer("sw", ignore_spaces=True)
    assert scorer.compute_error_rates(reference, hypothesis).word_error_rate == expected
