from itertools import pairwise

import pytest

import sikia
from sikia.backends.audio import concatenate_audio

pytestmark = pytest.mark.model

SENTENCE = "The children walk to school every morning"


@pytest.mark.parametrize(
    "text", ["good morning", "ice cream", "next week", "last night", "black cat", "this shop", "best friend", SENTENCE]
)
def test_score_accepts_correct_phrase_with_coarticulated_words(synthesise, text):
    assert sikia.score(text, synthesise(text)).score >= 80


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [("good morning", "good morning"), ("She came 1st, and I came 2nd.", "she came first and i came second")],
)
def test_score_returns_ordered_word_times_relative_to_recording(synthesise, text, expected_words):
    words = sikia.score(text, synthesise(text).pad_silence(1, 1)).words
    assert [word.word for word in words] == expected_words.split()
    assert all(word.start_s < word.end_s <= next_word.start_s for word, next_word in pairwise(words))
    assert words[0].start_s == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("omitted_text", ["The children", "walk", "school", "every morning"])
def test_score_marks_omitted_words_as_skipped_and_fails_phrase(synthesise, omitted_text):
    result = sikia.score(SENTENCE, synthesise(SENTENCE.replace(omitted_text, "")))
    assert [word.word for word in result.words if word.skipped] == omitted_text.lower().split()
    assert result.score < 80


def test_score_localises_substitution_and_fails_phrase(synthesise):
    result = sikia.score("I think the light is red", synthesise("I think the right is red"))
    assert [(word.word, word.correction.heard_word) for word in result.words if word.correction] == [("light", "right")]
    assert result.score < 80


def test_score_is_low_for_different_sentence(synthesise):
    assert sikia.score(SENTENCE, synthesise("Please bring me a glass of cold water")).score < 40


def test_score_skips_no_word_when_speaker_pauses_between_words(synthesise):
    segments = [synthesise(word).trim_silence(below_peak_db=40, margin_s=0.05) for word in SENTENCE.split()]
    result = sikia.score(SENTENCE, concatenate_audio([segment.pad_silence(0, 0.6) for segment in segments]))
    assert not any(word.skipped for word in result.words)
    assert result.score >= 70


def test_score_aligns_max_word_count_at_max_duration(synthesise):
    words = SENTENCE.split()[1:6] * 4
    segments = [synthesise(word).trim_silence(below_peak_db=40, margin_s=0) for word in words]
    pause_s = (29.99 - sum(segment.duration_s for segment in segments)) / (len(words) - 1)
    recording = concatenate_audio([segments[0], *(segment.pad_silence(pause_s, 0) for segment in segments[1:])])
    result = sikia.score(" ".join(words), recording)
    assert not any(word.skipped for word in result.words[:-1])
    assert result.words[-2].start_s > 27


def test_score_finds_phrase_between_other_words(synthesise):
    result = sikia.score("ice cream", synthesise("Okay, ice cream please"))
    assert min(word.score for word in result.words) >= 70
    assert result.words[0].start_s > 0.2
