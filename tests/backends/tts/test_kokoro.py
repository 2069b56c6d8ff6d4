"""The streaming Kokoro model, against the stock ONNX model."""

from dataclasses import replace

import numpy as np
import pytest

import sikia
from sikia.backends.audio import Audio
from sikia.backends.config import Config
from sikia.backends.errors import ModelError
from sikia.backends.mel import compute_whisper_log_mel
from sikia.backends.text.lexicon import PHONE_INVENTORIES
from sikia.backends.text.types import PhonemisedText, Token, Word
from sikia.backends.tts.inference.streaming import load_graph_runner
from sikia.backends.tts.kokoro.engine import (
    GRAPH_FILE,
    KOKORO_MODEL,
    build_kokoro_inputs,
    get_style_vector,
    load_kokoro_model,
)
from sikia.backends.tts.kokoro.model import SAMPLE_RATE, SAMPLES_PER_STEP
from sikia.backends.tts.kokoro.symbols import to_kokoro_symbols
from sikia.backends.tts.kokoro.vocoder import compute_adain_statistics

pytestmark = pytest.mark.model

# Whisper's features are log10 of the power, divided by 4.
DB_PER_LOG_MEL_UNIT = 40


@pytest.fixture(scope="module")
def model_config():
    return Config.from_environment().models


@pytest.fixture(scope="module")
def model(model_config):
    return load_kokoro_model(model_config)


@pytest.fixture(scope="module")
def model_inputs(model_config):
    symbols = to_kokoro_symbols(sikia.read("Watoto wanasoma vitabu darasani.", "sw").units)
    return build_kokoro_inputs(symbols, get_style_vector("kokoro-male", "sw", len(symbols)), 1.0, model_config)


@pytest.fixture(scope="module")
def stock_waveform(model_config, model_inputs):
    run_stock_model = load_graph_runner(KOKORO_MODEL.get_file_path(GRAPH_FILE, model_config), model_config)
    return run_stock_model(*model_inputs)[0][0]


@pytest.fixture(scope="module")
def first_stage(model, model_inputs):
    return model.run_first_stage(model.predict_prosody(*model_inputs))


@pytest.fixture(scope="module")
def speech_samples(first_stage):
    """The slice of the stock waveform that is streamed."""
    return slice(SAMPLES_PER_STEP * first_stage.speech_steps.start, SAMPLES_PER_STEP * first_stage.speech_steps.stop)


@pytest.fixture(scope="module")
def chunks(model, first_stage):
    return list(model.stream_waveform(first_stage, low_latency=True))


@pytest.fixture(scope="module")
def exclamation():
    return sikia.speak("Aa! Karibu.", "sw", "kokoro-male")


def compute_mel_distance_db(*waveforms):
    first, second = (
        compute_whisper_log_mel(Audio(samples, SAMPLE_RATE).resample(16_000).samples) for samples in waveforms
    )
    return DB_PER_LOG_MEL_UNIT * np.abs(first - second).mean()


def test_decode_waveform_matches_stock_model_with_measured_statistics(model, first_stage, stock_waveform):
    waveform = model.decode_waveform(first_stage, range(len(first_stage.hidden_states)), compute_adain_statistics)
    assert compute_mel_distance_db(waveform, stock_waveform) < 0.1


def test_stream_waveform_is_within_half_a_decibel_of_stock_model(chunks, stock_waveform, speech_samples):
    assert compute_mel_distance_db(np.concatenate(chunks), stock_waveform[speech_samples]) < 0.5


def test_stream_waveform_skips_only_silence(stock_waveform, speech_samples):
    assert np.abs(np.delete(stock_waveform, speech_samples)).max() < 0.003


def test_stream_waveform_starts_with_short_chunk_at_low_latency(chunks):
    assert len(chunks[0]) < sum(map(len, chunks)) / 4


def test_stream_waveform_is_independent_of_chunk_size(model, first_stage, chunks):
    single_chunk = next(model.stream_waveform(first_stage, low_latency=False))
    np.testing.assert_allclose(np.concatenate(chunks), single_chunk, atol=2e-3)


@pytest.mark.parametrize("lang", PHONE_INVENTORIES)
def test_kokoro_vocabulary_covers_phone_inventory(registry, lang):
    word = Word("all", lang, tuple(stress + phone for phone in PHONE_INVENTORIES[lang] for stress in ("", "ˈ")))
    phonemised_text = PhonemisedText("", lang, (Token("", "word", (word,)),))
    assert registry.get_voice(None, lang).get_symbol_substitutions(phonemised_text) == {}


def test_synthesise_fades_to_zero_at_both_ends(exclamation):
    assert (exclamation.samples[0], exclamation.samples[-1]) == (0, 0)


def test_synthesise_returns_unclipped_float32(exclamation):
    assert exclamation.samples.dtype == np.float32
    assert exclamation.peak < 1


@pytest.mark.parametrize(("word", "lang", "speed"), [("Chakula", "sw", 1), ("Sawa", "sw", 0.7), ("Sister", "en", 0.65)])
def test_synthesise_inserts_no_vowel_before_initial_sibilant_when_slowed(word, lang, speed):
    audio = sikia.speak(word, lang, speed=speed)
    onset = audio.trim_silence(30, 0).slice_seconds(0, 0.05).samples
    power = np.abs(np.fft.rfft(onset)) ** 2
    is_frication_band = np.fft.rfftfreq(len(onset), 1 / audio.sample_rate) > 2000
    assert power[is_frication_band].sum() > power[~is_frication_band].sum()


def test_load_kokoro_model_reports_memory_error_as_out_of_memory(model_config, monkeypatch, tmp_path):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr("sikia.backends.tts.kokoro.engine.convert_and_cache_model", raise_memory_error)
    with pytest.raises(ModelError, match="cannot load: out of memory"):
        load_kokoro_model(replace(model_config, cache_directory=tmp_path))
