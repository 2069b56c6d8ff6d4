import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sikia
from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt
from sikia.backends.pronunciation.lexical_stress import detect_stress
from sikia.backends.pronunciation.types import score_to_dict
from sikia.backends.text.english.syllabification import syllabify_word
from sikia.backends.text.english.word_frequency import load_common_words


@pytest.mark.parametrize(
    "hyphenated_word", ["ba-na-na", "com-pu-ter", "ta-ble", "hap-py", "sing-er", "near", "fire", "play-er"]
)
def test_syllabify_word_agrees_across_american_and_british_variants(hyphenated_word):
    word = hyphenated_word.replace("-", "")
    for phones in build_word_prompt(word).pronunciations:
        assert [syllable.graphemes for syllable in syllabify_word(word, phones)] == hyphenated_word.split("-")


@given(word=st.sampled_from([word for word in load_common_words() if word.isalpha()]))
def test_syllabify_word_partitions_graphemes_and_phones(word):
    for phones in build_word_prompt(word).pronunciations:
        syllables = syllabify_word(word, phones)
        assert "".join(syllable.graphemes for syllable in syllables) == word
        assert [index for syllable in syllables for index in syllable.phone_indices] == list(range(len(phones)))


@pytest.mark.parametrize(
    ("first_vowel_probability", "expected_index", "detected_index"),
    [
        pytest.param(0.9, 0, 0, id="noun"),
        pytest.param(0.1, 1, 1, id="verb"),
        pytest.param(0.5, 0, None, id="ambiguous"),
    ],
)
def test_detect_stress_accepts_either_variant_of_heteronym(first_vowel_probability, expected_index, detected_index):
    stress_probabilities = np.array([0, first_vowel_probability, 0, 1 - first_vowel_probability, 0])
    stress = detect_stress(build_word_prompt("record"), ("R", "EH1", "K", "ER0", "D"), stress_probabilities)
    assert (stress.expected, stress.heard) == (expected_index, detected_index)


@pytest.mark.model
@pytest.mark.parametrize(
    ("word", "phones", "expected_index", "detected_index"),
    [
        ("banana", None, 1, 1),
        ("banana", "B AE1 N AH0 N AH0", 1, 0),
        ("hotel", None, 1, 1),
        ("hotel", "HH OW1 T EH0 L", 1, 0),
        ("window", None, 0, 0),
        ("window", "W IH0 N D OW1", 0, 1),
    ],
)
def test_score_detects_realised_stress(synthesise, word, phones, expected_index, detected_index):
    stress = sikia.score(word, synthesise(word, phones)).stress
    assert (stress.expected, stress.heard) == (expected_index, detected_index)


@pytest.mark.model
def test_score_omits_stress_for_monosyllabic_word(synthesise):
    assert "stress" not in score_to_dict(sikia.score("cat", synthesise("cat")))
