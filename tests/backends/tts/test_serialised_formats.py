"""Formats that must not change. The files in `released/` and the hashes here were written by commit 4350039."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from sikia.backends.models.runtime import create_onnx_session
from sikia.backends.tts.installation import create_voice
from sikia.backends.tts.kokoro.engine import STYLES_PATH
from sikia.backends.tts.kokoro.f0_predictor import F0_MODEL_PATH
from sikia.backends.tts.kokoro.model import ADAIN_PREDICTOR_PATH

RELEASED_DIRECTORY = Path(__file__).with_name("released")


@pytest.fixture
def voices_path(data_directory):
    data_directory.mkdir()
    return Path(shutil.copy(RELEASED_DIRECTORY / "voices.toml", data_directory))


def read_released_json(name):
    return json.loads((RELEASED_DIRECTORY / name).read_text(encoding="utf-8"))


def test_voices_toml_round_trips_unchanged(registry, voices_path):
    registry.save_voice(registry.get_metadata("narrator"))
    assert voices_path.read_text() == (RELEASED_DIRECTORY / "voices.toml").read_text()


def test_voices_toml_sets_default_voices(registry, voices_path):
    assert [registry.get_voice(None, lang).metadata.name for lang in ("sw", "si")] == ["kokoro-male", "voicelk"]


@pytest.mark.parametrize(
    ("arguments", "file_name"), [(["voices"], "voices.json"), (["voices", "catalogue"], "catalogue.json")]
)
def test_voices_command_prints_released_json(cli, voices_path, arguments, file_name):
    assert json.loads(cli(*arguments, "--json").stdout) == read_released_json(file_name)


@pytest.mark.parametrize("name", ["kokoro-male", "voicelk", "narrator"])
def test_provenance_has_released_fields_and_values(registry, voices_path, name):
    provenance = registry.get_metadata(name).build_provenance(7, from_ipa=True, weights_hash="0123456789abcdef")
    assert asdict(provenance) == read_released_json("provenance.json")[name]


@pytest.mark.model
def test_kokoro_cache_key_has_released_value(registry):
    assert registry.get_voice("kokoro-male", "sw").get_cache_key() == "ef8cd77b36c21fd7"


@pytest.mark.model
def test_piper_cache_key_has_released_value(registry, config):
    registry.save_voice(create_voice("piper", "en_US-ljspeech-medium", None, {}, config.models).metadata)
    assert registry.get_voice("piper", "en").get_cache_key() == "3c8161306cea7191"


def test_styles_file_has_released_keys():
    style_names = {f"kokoro-{voice}.{lang}" for voice in ("female", "male") for lang in ("sw", "si")}
    assert set(np.load(STYLES_PATH)) == {"lengths", "kokoro-english.en", *style_names}


def test_adain_predictor_file_has_released_keys():
    assert set(np.load(ADAIN_PREDICTOR_PATH)) == {"feature_mean", "feature_deviation", "encoder", "decoder", "mean"}


def test_f0_model_has_released_tensor_names():
    session = create_onnx_session(F0_MODEL_PATH, thread_count=1)
    assert [tensor.name for tensor in (*session.get_inputs(), *session.get_outputs())] == ["phones", "pitch"]
