from functools import cache

import pytest

import sikia
from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt


@pytest.fixture(scope="session")
def synthesise(tmp_path_factory):
    """A cached function that synthesises a text, or a word with the given ARPAbet phones, at 16 kHz.

    It uses the built-in English voice, which is not in the scorer's training data.
    """
    data_directory = tmp_path_factory.mktemp("data")

    @cache
    def synthesise_speech(text, phones=None):
        tts_input = build_word_prompt(text, phones).to_phonemised_text() if phones else text
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setenv("SIKIA_DATA", str(data_directory))
            return sikia.speak(tts_input, "en").resample(16_000)

    return synthesise_speech
