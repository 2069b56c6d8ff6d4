import numpy as np
import pytest

import sikia
from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.pronunciation.endpointing import RecordingError
from tests.helpers.factories import generate_tone

SAMPLE_RATE_HZ = 16_000


def generate_white_noise(duration_s, rms, seed=0):
    samples = np.random.default_rng(seed).normal(0, rms, int(SAMPLE_RATE_HZ * duration_s))
    return Audio(samples.astype(np.float32), SAMPLE_RATE_HZ)


def generate_room_noise(duration_s):
    """Generate low-pass noise under a slowly varying envelope."""
    samples = np.convolve(generate_white_noise(duration_s, 0.01).samples, np.ones(20), "same")
    gains = np.random.default_rng(1).uniform(0.2, 1, 25)
    envelope = np.interp(np.arange(len(samples)), np.linspace(0, len(samples), len(gains)), gains)
    return Audio((samples * envelope).astype(np.float32), SAMPLE_RATE_HZ)


def assert_rejected(recording, expected_code, expected_message):
    with pytest.raises(RecordingError, match=expected_message) as exception_info:
        sikia.score("cat", recording)
    assert exception_info.value.code == expected_code


@pytest.mark.model
@pytest.mark.parametrize("word", ["see", "teacher", "internationalization"])
def test_score_accepts_correct_word_without_correction(synthesise, word):
    result = sikia.score(word, synthesise(word))
    assert result.score >= 80
    assert result.correction is None


@pytest.mark.model
def test_score_ignores_background_noise_and_knock(synthesise):
    background = generate_white_noise(2, 0.002)
    knock = generate_white_noise(0.02, 0.3)
    segments = [background.slice_seconds(0, 0.5), knock, background.slice_seconds(0.5, 2), synthesise("teacher")]
    assert sikia.score("teacher", concatenate_audio([*segments, background])).score >= 80


@pytest.mark.model
def test_score_describes_substitution_by_grapheme_and_realised_word(synthesise):
    correction = sikia.score("thin", synthesise("tin")).correction
    assert (correction.position, correction.sounded_like, correction.letters) == (0, "t", "t")
    assert (correction.heard_word, correction.heard_phones) == ("tin", "T IH1 N")
    assert "between your teeth" in correction.tip


@pytest.mark.model
@pytest.mark.parametrize(
    ("word", "realised_phones", "position", "sounded_like", "added_at"),
    [
        ("street", "S T R IY1 T S", 4, "s", 5),
        ("school", "IH0 S K UW1 L", 0, "ɪ", 0),
        ("desk", "D EH1 S K IY0", 3, "i", 4),
        ("eat", "HH IY1 T", 0, "h", 0),
        ("seed", "S IY1", 2, "", None),
        ("think", "T IH1 NG K", 0, "t", None),
    ],
)
def test_score_localises_single_phone_edit(synthesise, word, realised_phones, position, sounded_like, added_at):
    result = sikia.score(word, synthesise(word, realised_phones))
    correction = result.correction
    assert (correction.position, correction.sounded_like, correction.added_at) == (position, sounded_like, added_at)
    assert result.score < 80


@pytest.mark.model
def test_score_reports_different_word_without_correction(synthesise):
    result = sikia.score("teacher", synthesise("banana"))
    assert (result.verdict, result.correction) == ("another word", None)
    assert result.score < 40


@pytest.mark.parametrize(
    ("duration_s", "rms", "expected_code", "expected_message"),
    [(0.05, 0.1, "too_short", "too short"), (1, 0, "silent", "silent"), (2, 0.1, "no_speech", "only noise")],
)
def test_score_rejects_recording_by_duration_and_level(duration_s, rms, expected_code, expected_message):
    assert_rejected(generate_white_noise(duration_s, rms), expected_code, expected_message)


@pytest.mark.model
@pytest.mark.parametrize(
    "generate_recording",
    [
        pytest.param(lambda: generate_white_noise(0.5, 0.1).pad_silence(0.5, 0.5), id="noise-burst"),
        pytest.param(lambda: generate_room_noise(8), id="room-noise"),
        pytest.param(lambda: generate_tone(1000, 0.5).pad_silence(0.5, 0.5), id="tone"),
    ],
)
def test_score_rejects_non_stationary_noise(generate_recording):
    assert_rejected(generate_recording(), "no_speech", "only noise")


@pytest.mark.model
def test_score_rejects_heavily_clipped_speech(synthesise):
    clipped_samples = np.clip(synthesise("teacher").samples * 60, -1, 1)
    assert_rejected(Audio(clipped_samples, SAMPLE_RATE_HZ), "too_loud", "too loud")


@pytest.mark.model
@pytest.mark.parametrize("text", ["The children walk to school every morning", "The cat is black"])
def test_score_rejects_sentence_for_word_prompt(synthesise, text):
    assert_rejected(synthesise(text), "many_words", "more than one word")


@pytest.mark.model
@pytest.mark.parametrize("words", [("see", "teacher", "cat"), ("see", "teacher", "right") * 3])
def test_score_rejects_several_isolated_words_for_word_prompt(synthesise, words):
    recording = concatenate_audio([synthesise(word).pad_silence(0.5, 0.5) for word in words])
    assert_rejected(recording, "many_words", "more than one word")
