"""Downloading a catalogue voice on demand. The hub is a local fake, and the weights are an English Piper voice's."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import sikia
from sikia.backends.models.hub import download_repository_files
from sikia.backends.tts.catalogue import CATALOGUE
from sikia.backends.tts.installation import get_or_download_voice, list_auto_downloadable_voices
from sikia.backends.tts.kokoro.engine import KOKORO_MODEL
from sikia.backends.tts.registry import VoiceRegistry
from tests.helpers.audio_capture import expect_audio_played
from tests.helpers.browser import click_button, get_field, is_within_viewport_width, reload_page, save_screenshot
from tests.helpers.fake_hub import serve_fake_hub
from tests.helpers.server_process import run_cli
from tests.helpers.tiny_models import create_relabelled_piper_voice

pytestmark = pytest.mark.model

LJSPEECH_FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TEXT = "Niko online leo."


@pytest.fixture
def hub_environment(tmp_path):
    """Environment variables for a model cache that has only Kokoro, and a hub that has only piper-swahili."""
    repository = download_repository_files("rhasspy/piper-voices", [LJSPEECH_FILE, f"{LJSPEECH_FILE}.json"])
    create_relabelled_piper_voice(
        tmp_path / "hub" / CATALOGUE["piper-swahili"].source, repository / LJSPEECH_FILE, "sw"
    )
    kokoro_cache_directory = KOKORO_MODEL.download().parents[1]
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / kokoro_cache_directory.name).symlink_to(kokoro_cache_directory)
    with serve_fake_hub(tmp_path / "hub") as hub_url:
        yield {"HF_ENDPOINT": hub_url, "HF_HUB_CACHE": str(tmp_path / "cache")}


def test_speak_tab_falls_back_on_failed_download_and_selects_downloaded_voice(hub_environment, start_server, open_page):
    page = open_page(start_server(**hub_environment).url)
    expect(page.get_by_text("63 MB. Terms: non-profit")).to_be_visible()
    assert is_within_viewport_width(page)
    save_screenshot(page, "speak-downloadable-voices")
    page.get_by_role("textbox", name="Text").fill(TEXT)
    click_button(page, "Fetch mms-swahili and speak")
    expect(page.get_by_role("alert")).to_contain_text("could not be downloaded")
    expect(page.get_by_role("heading", name="kokoro-female", exact=True)).to_be_visible()
    expect_audio_played(page, sikia.speak(TEXT, "sw"))

    click_button(page, "Fetch piper-swahili and speak", double_click=True)
    expect(get_field(page, "Voice")).to_have_value("piper-swahili")
    expect_audio_played(page, sikia.speak(TEXT, "sw", "piper-swahili"))
    expect(page.locator(".model-symbols")).to_have_text("nˈiko ˈonlˌain lˈeo.")
    expect(page.get_by_role("button", name="Fetch piper-swahili")).to_have_count(0)
    save_screenshot(page, "speak-downloaded-voice")
    reload_page(page, "Speak")
    expect(get_field(page, "Voice")).to_have_value("piper-swahili")


def test_shared_server_neither_lists_nor_downloads_voices(config):
    shared_registry = VoiceRegistry(replace(config, models=replace(config.models, allow_download=False)))
    assert list_auto_downloadable_voices(shared_registry, "sw") == {}
    with pytest.raises(sikia.SikiaError, match="no voice"):
        get_or_download_voice(shared_registry, "piper-swahili", "sw")


def test_speak_command_downloads_voice_and_makes_it_default(hub_environment, tmp_path):
    arguments = ["speak", "--lang", "sw", "Habari.", "-o", tmp_path / "out.wav", "--json"]
    failure = run_cli(*arguments, "--voice", "mms-swahili", check=False, **hub_environment)
    assert "could not be downloaded" in failure.stderr
    for voice_arguments in (["--voice", "piper-swahili"], []):
        assert json.loads(run_cli(*arguments, *voice_arguments, **hub_environment).stdout)["voice"] == "piper-swahili"
