"""Format detection and input validation. The tests of each engine cover successful installation."""

import pytest

from sikia.backends.errors import InputError
from sikia.backends.tts.engines import detect_engine
from sikia.backends.tts.installation import DownloadNotConfirmedError, add_voice, override_settings

PIPER_FILES = {"a.onnx": "", "a.onnx.json": "{}"}
COQUI_FILES = {"config.json": '{"characters": {}}', "step_5.pth": ""}
MMS_FILES = {"config.json": '{"model_type": "vits"}', "model.safetensors": "", "step-9.safetensors": ""}
ORPHEUS_FILES = {"config.json": '{"model_type": "llama"}'}


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).write_text(content)


@pytest.mark.parametrize(
    ("files", "source", "expected_engine", "expected_path"),
    [
        (PIPER_FILES, "", "piper", "a.onnx"),
        (PIPER_FILES | COQUI_FILES, "a.onnx", "piper", "a.onnx"),
        (COQUI_FILES, "", "coqui-vits", ""),
        (COQUI_FILES, "step_5.pth", "coqui-vits", "step_5.pth"),
        (COQUI_FILES, "config.json", "coqui-vits", ""),
        (MMS_FILES, "model.safetensors", "transformers-vits", ""),
        (ORPHEUS_FILES, "", "orpheus", ""),
        ({"adapter_config.json": "{}"}, "", "orpheus", ""),
    ],
)
def test_detect_engine_identifies_format_and_model_path(tmp_path, files, source, expected_engine, expected_path):
    write_files(tmp_path, files)
    engine = detect_engine(tmp_path / source)
    assert (engine.name, engine.locate_model(tmp_path / source)) == (expected_engine, tmp_path / expected_path)


@pytest.mark.parametrize(
    ("files", "source", "expected_message"),
    [
        ({}, "", "holds no voice in a supported format"),
        ({"config.json": "[1]"}, "", "holds no voice in a supported format"),
        ({}, "absent", "source must be an existing path or a hub id"),
        ({"a.onnx.json": "{}"}, "", "but not its .onnx model"),
        (PIPER_FILES | {"b.onnx": "", "b.onnx.json": "{}"}, "", "several Piper voices"),
        (MMS_FILES, "step-9.safetensors", "cannot be loaded by itself"),
    ],
)
def test_add_voice_rejects_unusable_source(registry, tmp_path, files, source, expected_message):
    write_files(tmp_path, files)
    with pytest.raises(InputError, match=expected_message):
        add_voice(registry, "voice", str(tmp_path / source))


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("a/b", "name must be"), ("a" * 41, "name must be"), ("Reference", "name must be"), ("kokoro-male", "already")],
)
def test_add_voice_rejects_invalid_name(registry, name, expected_message):
    with pytest.raises(InputError, match=expected_message):
        add_voice(registry, name)


def test_add_voice_downloads_no_large_weights_without_confirmation(registry, tmp_path, monkeypatch):
    requested_patterns = []

    def download_config(repo, patterns):
        requested_patterns.extend(patterns)
        write_files(tmp_path, ORPHEUS_FILES)
        return tmp_path

    monkeypatch.setattr("sikia.backends.tts.installation.download_repository_files", download_config)
    with pytest.raises(DownloadNotConfirmedError):
        add_voice(registry, "orpheus-swahili")
    assert requested_patterns == ["*.json"]


def test_override_settings_parses_fraction_when_default_is_integer():
    assert override_settings({"length": 1, "speaker": "a"}, {"length": "1.5", "speaker": "7"}) == {
        "length": 1.5,
        "speaker": "7",
    }


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"pitch": "1"}, r"Unknown setting 'pitch'\. This voice's settings are noise=0\.5, top_k=50\.$"),
        ({"noise": "loud"}, "noise must be a number, got 'loud'"),
        ({"top_k": "1.5"}, "top_k must be an integer, got '1.5'"),
    ],
)
def test_override_settings_rejects_invalid_override(overrides, expected_message):
    with pytest.raises(InputError, match=expected_message):
        override_settings({"noise": 0.5, "top_k": 50, "api_key": "secret"}, overrides)
