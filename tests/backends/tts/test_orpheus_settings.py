"""Orpheus's settings, metadata and prompts, none of which needs a model."""

import math

import pytest

import sikia
from sikia.backends.errors import InputError, ModelError
from sikia.backends.tts.installation import add_voice
from sikia.backends.tts.orpheus.engine import OrpheusEngine
from sikia.backends.tts.orpheus.prompts import build_text_prompts
from sikia.backends.tts.orpheus.settings import DEFAULT_REMOTE_SETTINGS, validate_orpheus_settings
from sikia.backends.tts.orpheus.tokens import build_prompt


def build_prompt_texts(text, speaker="openbible_swa_0001"):
    """Return the text of each prompt, with one token per byte."""
    prompts = build_text_prompts(sikia.read(text, "sw"), speaker, lambda prompt_text: list(prompt_text.encode()))
    return [bytes(prompt_ids[2:-4]).decode() for prompt_ids in prompts]


def test_default_settings_keep_their_stored_names_and_values():
    assert DEFAULT_REMOTE_SETTINGS == {
        "speaker": "openbible_swa_0001",
        "temperature": 0.4,
        "top_p": 0.95,
        "repetition_penalty": 1.1,
        "top_k": 50,
        "snac": "hubertsiuzdak/snac_24khz",
        "timeout_s": 120.0,
        "model": "",
        "api_key": "",
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("temperature", -0.1),
        ("temperature", math.nan),
        ("temperature", math.inf),
        ("temperature", "hot"),
        ("top_p", 0.0),
        ("top_p", 1.5),
        ("top_k", -1),
        ("top_k", 2.5),
        ("top_k", 4097),
        ("repetition_penalty", 0.0),
        ("timeout_s", 0.0),
        ("timeout_s", math.inf),
        ("speaker", "two\nlines"),
        ("speaker", "x" * 65),
        ("speaker", 3),
        ("snac", ""),
        ("base", ""),
        ("model", "two\nlines"),
    ],
)
def test_validate_settings_names_invalid_setting_and_value(name, value):
    with pytest.raises(InputError, match=f"^{name} must be ") as error_info:
        validate_orpheus_settings({**DEFAULT_REMOTE_SETTINGS, name: value})
    assert f"got {value!r}" in str(error_info.value)


def test_validate_settings_omits_invalid_api_key_from_error():
    with pytest.raises(InputError, match="api_key must be") as error_info:
        validate_orpheus_settings({**DEFAULT_REMOTE_SETTINGS, "api_key": "secretzq\n"})
    assert "secretzq" not in str(error_info.value)


def test_validate_settings_rejects_missing_setting():
    with pytest.raises(InputError, match="temperature is missing"):
        validate_orpheus_settings({"speaker": "tara"})


def test_add_voice_rejects_invalid_setting_before_loading_model(registry, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    with pytest.raises(InputError, match="top_p must be"):
        add_voice(registry, "orpheus", str(tmp_path), settings={"top_p": "2"})


def test_add_voice_requires_confirmation_to_download_base_model(registry, tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"base_model_name_or_path": "nobody/orpheus"}')
    with pytest.raises(InputError, match=r"6\.6 GB"):
        add_voice(registry, "orpheus", str(tmp_path))


def test_model_info_claims_neither_licence_nor_training_data_of_swahili_model(tmp_path):
    engine = OrpheusEngine()
    for model_info in (engine.read_model_info(tmp_path), engine.remote_model_info):
        assert "CC BY" not in model_info.licence
        assert "Bible" not in model_info.description


def test_build_prompt_follows_model_card():
    assert build_prompt([7, 8]) == [128259, 128000, 7, 8, 128009, 128260, 128261, 128257]


def test_build_prompt_rejects_control_token_in_text():
    with pytest.raises(ModelError, match="got 128258"):
        build_prompt([7, 128258])


@pytest.mark.parametrize(
    ("speaker", "expected_text"), [("waxal_swa_0006", "waxal_swa_0006: Watu wawili."), ("", "Watu wawili.")]
)
def test_build_text_prompts_adds_speaker_tag_and_full_stop(speaker, expected_text):
    assert build_prompt_texts("Watu 2", speaker) == [expected_text]


def test_build_text_prompts_splits_long_text_at_clauses():
    clause = "watoto walikwenda shuleni asubuhi na mapema"
    assert build_prompt_texts(", ".join([clause] * 3)) == [f"openbible_swa_0001: {clause}{mark}" for mark in ",,."]


def test_build_text_prompts_keeps_sentences_together_up_to_limit():
    sentence = "Watoto walikwenda shuleni."
    assert build_prompt_texts(" ".join([sentence] * 4)) == [
        f"openbible_swa_0001: {sentence} {sentence} {sentence}",
        f"openbible_swa_0001: {sentence}",
    ]
