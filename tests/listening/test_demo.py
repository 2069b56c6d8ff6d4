from itertools import cycle

import numpy as np
import pytest

import sikia
from sikia.backends.audio import decode_audio
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ, compute_whisper_log_mel
from sikia.db.records import StudyState
from sikia.listening.participation import eligibility
from sikia.listening.studies.demo import (
    DEMO_CLIP_DIRECTORY,
    DEMO_SENTENCES,
    DEMO_VOICES,
    get_demo_clip_path,
    get_demo_link_path,
    get_demo_sentences,
    list_public_studies,
)
from sikia.listening.studies.management import list_studies, set_study_state
from tests.helpers.factories import create_tone_study, join_new_listener

MIN_MEL_CORRELATION = 0.95


def load_demo_clip(lang, voice_name, sentence):
    return decode_audio(get_demo_clip_path(lang, voice_name, sentence), "The demo clip", max_duration_s=10)


def compute_mel_correlation(first_audio, second_audio):
    """Return the Pearson correlation of two log-mel spectrograms, over the duration of the shorter audio."""
    waveforms = [audio.resample(MEL_SAMPLE_RATE_HZ).samples for audio in (first_audio, second_audio)]
    sample_count = min(map(len, waveforms))
    first_mel, second_mel = (compute_whisper_log_mel(waveform[:sample_count]) for waveform in waveforms)
    return np.corrcoef(first_mel.ravel(), second_mel.ravel())[0, 1]


@pytest.mark.model
@pytest.mark.parametrize("lang", DEMO_SENTENCES)
def test_demo_clips_match_current_synthesis(lang):
    """After a deliberate change to a voice, regenerate the clips with `python -m training.demo_clips`."""
    # Alternating the voices covers every sentence and every voice with half of the synthesis.
    for sentence, voice_name in zip(get_demo_sentences(lang), cycle(DEMO_VOICES), strict=False):
        shipped_audio = load_demo_clip(lang, voice_name, sentence)
        synthesised_audio = sikia.speak(sentence.text, lang, voice_name)
        assert shipped_audio.duration_s == pytest.approx(synthesised_audio.duration_s, abs=0.05), sentence.text
        assert compute_mel_correlation(shipped_audio, synthesised_audio) > MIN_MEL_CORRELATION, sentence.text


def test_mel_correlation_distinguishes_voices_on_same_sentence():
    sentence = get_demo_sentences("sw")[0]
    clips = [load_demo_clip("sw", voice_name, sentence) for voice_name in DEMO_VOICES]
    assert compute_mel_correlation(*clips) < MIN_MEL_CORRELATION


def test_demo_clip_directory_contains_only_regenerable_clips():
    expected_paths = {
        get_demo_clip_path(lang, voice_name, sentence)
        for lang in DEMO_SENTENCES
        for voice_name in DEMO_VOICES
        for sentence in get_demo_sentences(lang)
    }
    assert set(DEMO_CLIP_DIRECTORY.rglob("*.flac")) == expected_paths


def test_get_demo_link_path_creates_study_once(database):
    assert get_demo_link_path(database, "sw") == get_demo_link_path(database, "sw")
    (study,) = list_studies(database)
    assert study.manifest.systems == ["kokoro-female", "kokoro-male"]
    assert study.test_trial_count == 6
    assert study.settings.planned_listeners == 0


def test_list_public_studies_returns_titles_of_open_public_studies(database, tmp_path):
    create_tone_study(database, tmp_path, name="private")
    _, code = create_tone_study(database, tmp_path, name="ours-vs-theirs", public=True)
    assert list_public_studies(database) == [("Listening test", f"/l/{code}")]
    set_study_state(database, "ours-vs-theirs", StudyState.CLOSED)
    assert list_public_studies(database) == []


def test_list_public_studies_keeps_closed_study_until_its_listeners_time_out(database, tmp_path, monkeypatch):
    study, code = create_tone_study(database, tmp_path, public=True)
    join_new_listener(database, code)
    set_study_state(database, study.name, StudyState.CLOSED)
    assert list_public_studies(database) == [("Listening test", f"/l/{code}")]
    monkeypatch.setattr(eligibility, "INACTIVITY_TIMEOUT_S", -1)
    assert list_public_studies(database) == []
