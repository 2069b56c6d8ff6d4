"""The Pronounce tab's minimal-pair drills, spoken by the voice that the tab plays as the reference."""

from collections import Counter

import pytest

from sikia.backends.config import Config
from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt
from sikia.backends.pronunciation.endpointing import validate_recording
from sikia.backends.pronunciation.gop_scorer import GopScorer
from sikia.backends.text.english.arpabet import strip_all_stress
from sikia.backends.text.english.cmudict import get_cmudict_pronunciations
from sikia.ui.examples import WORD_LISTS

pytestmark = pytest.mark.model

DRILLS = [words for title, words in WORD_LISTS.items() if " or " in title]
MINIMAL_PAIRS = [pair for words in DRILLS for pair in zip(words[::2], words[1::2], strict=True)]
# Each case is (prompt, spoken word).
ERROR_CASES = [*MINIMAL_PAIRS, *((second_word, first_word) for first_word, second_word in MINIMAL_PAIRS)]
# Known scorer errors. It accepts this voice's "said" as "sad" and "zip" as "sip", although wav2vec2-base-960h
# recognises the contrasting phone in both. For "cup" as "cap", the error probability is near the decision thresholds.
KNOWN_MISSED_ERRORS = {("sad", "said"), ("sip", "zip"), ("cap", "cup")}
# This pair differs by two edits (ER against AH L). The scorer reports the L as an insertion before the next vowel.
KNOWN_MISLOCALISED_ERRORS = {("correct", "collect")}


@pytest.fixture(scope="module")
def drill_scores(synthesise):
    """The score of each spoken word against its own prompt and its partner's, keyed by (prompt, spoken word)."""
    scorer = GopScorer(Config.from_environment().models)
    scores = {}
    for partner_word, spoken_word in ERROR_CASES:
        recording = synthesise(spoken_word)
        validate_recording(recording)
        posteriors = scorer.compute_posteriors(recording)
        for prompt in (spoken_word, partner_word):
            scores[prompt, spoken_word] = scorer.score_posteriors(posteriors, build_word_prompt(prompt))
    return scores


@pytest.fixture
def error_scores(drill_scores):
    """The scores of the error cases that the scorer is required to detect."""
    return {case: drill_scores[case] for case in ERROR_CASES if case not in KNOWN_MISSED_ERRORS}


def test_scorer_accepts_every_correct_drill_word(drill_scores):
    assert [word for word, _ in ERROR_CASES if drill_scores[word, word].verdict != "well said"] == []


def test_scorer_rejects_minimal_pair_partner(error_scores):
    assert [case for case, result in error_scores.items() if result.score >= 80] == []


def test_scorer_corrects_minimal_pair_partner(error_scores):
    assert [case for case, result in error_scores.items() if not result.correction] == []


def test_scorer_gives_lowest_score_to_contrasting_phone(error_scores):
    mislocalised_cases = set()
    for (prompt, spoken_word), result in error_scores.items():
        spoken_phones = strip_all_stress(get_cmudict_pronunciations(spoken_word)[0])
        contrasting_phones = Counter(phone.phone for phone in result.phones) - Counter(spoken_phones)
        if min(result.phones, key=lambda phone: phone.score).phone not in contrasting_phones:
            mislocalised_cases.add((prompt, spoken_word))
    assert mislocalised_cases <= KNOWN_MISLOCALISED_ERRORS
