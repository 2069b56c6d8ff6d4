"""The Speak tab, with the built-in voices."""

import io

import httpx
import pytest
import soundfile
from playwright.sync_api import expect

import sikia
from sikia.backends.tts.installation import add_voice
from tests.helpers.audio_capture import (
    assert_same_audio_prefix,
    expect_audio_played,
    get_captured_audio,
    wait_for_played_duration,
    wait_for_silence,
)
from tests.helpers.browser import (
    DESKTOP,
    click_button,
    download_file,
    expect_in_viewport,
    get_button,
    get_field,
    is_within_viewport_width,
    open_tab,
    reload_page,
    save_screenshot,
    select_dropdown_option,
    simulate_disconnection,
)

pytestmark = pytest.mark.model

PIPER_SOURCE = "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCE = "Mvua itanyesha kesho jioni."
SETTINGS_LABEL = "Second voice, seed and lexicon"
SINHALA_EXAMPLE = "ආයුබෝවන්"
PCM_BYTES_PER_SAMPLE = 2


def speak_text(page, text, double_click=False):
    page.get_by_role("textbox", name="Text").fill(text)
    click_button(page, "Speak", double_click=double_click)


def select_language(page, language_name):
    page.get_by_role("radio", name=language_name, exact=True).check()


def expect_normalised_text(page, text):
    expect(page.locator(".normalised-text")).to_have_text(text)


def is_silent(page):
    return page.evaluate("audioCapture.isSilent()")


def test_double_click_speaks_once_through_http_api_only(server, open_page):
    page = open_page(server.url)
    posted_paths = []
    page.on("request", lambda request: request.method == "POST" and posted_paths.append(httpx.URL(request.url).path))
    speak_text(page, "Watu 25 leo.", double_click=True)
    expect_audio_played(page, sikia.speak("Watu 25 leo.", "sw"))
    expect_normalised_text(page, "Watu ishirini na watano leo.")
    expect(page.get_by_text("Not a native accent")).to_be_visible()
    assert posted_paths == ["/v1/readings", "/-/voices/load", "/v1/audio/speech"]


def test_downloads_hold_played_speech(server, open_page):
    expected_audio = sikia.speak("Karibu.", "sw")
    page = open_page(server.url)
    speech_requests = []
    page.on("request", lambda request: request.url.endswith("/v1/audio/speech") and speech_requests.append(request))
    speak_text(page, "Karibu.")
    samples, sample_rate = soundfile.read(io.BytesIO(download_file(page, "Download WAV")), dtype="int16")
    assert (sample_rate, samples.tolist()) == (24_000, expected_audio.to_pcm16().tolist())
    for label, codec in (("MP3", "MPEG_LAYER_III"), ("Opus, for WhatsApp", "OPUS")):
        with page.expect_download() as download:
            click_button(page, label, double_click=True)
        file_info = soundfile.info(download.value.path())
        assert (file_info.subtype, file_info.duration) == (codec, pytest.approx(expected_audio.duration_s, abs=0.2))
    assert len(speech_requests) == 3


def test_same_text_speaks_again_and_new_text_replaces_playing_speech(server, open_page):
    page = open_page(server.url)
    select_dropdown_option(page, "Voice", "kokoro-male")
    for _ in range(2):
        speak_text(page, "Karibu.")
        expect_audio_played(page, sikia.speak("Karibu.", "sw", "kokoro-male"))

    expected_audio = sikia.speak("රු. 500යි.", "si")
    speak_text(page, f"{SENTENCE} " * 40)
    wait_for_played_duration(page, 0.3)
    expect_in_viewport(get_button(page, "Stop"))
    expect_in_viewport(get_button(page, "Pause"))
    save_screenshot(page, "speak-playing")
    select_language(page, "Sinhala-English")
    expect(page.get_by_role("button", name=SINHALA_EXAMPLE)).to_be_visible()
    speak_text(page, "රු. 500යි.")
    expect_normalised_text(page, "රුපියල් පන් සියයයි.")
    expect(page.get_by_role("link", name="Download WAV")).to_be_visible()
    expect(get_button(page, "Play")).to_be_visible()
    played_audio = get_captured_audio(page)
    start_s = played_audio.duration_s - expected_audio.duration_s
    assert_same_audio_prefix(played_audio.slice_seconds(start_s, played_audio.duration_s), expected_audio)


def test_lexicon_applies_through_disconnection_and_reload(fault_proxy, open_page):
    expected_audio = sikia.speak("phone එක", "si")
    page = open_page(fault_proxy.url)
    select_language(page, "Sinhala-English")
    click_button(page, SETTINGS_LABEL)
    get_field(page, "Your lexicon").fill("Xiaomi = phone")
    with simulate_disconnection(page, fault_proxy):
        speak_text(page, "Xiaomi එක")
    expect_audio_played(page, expected_audio)

    reload_page(page, "Speak")
    expect(page.get_by_role("textbox", name="Text")).to_have_value("Xiaomi එක")
    expect(get_field(page, "Your lexicon")).to_have_value("Xiaomi = phone")
    expect(page.get_by_role("button", name=SINHALA_EXAMPLE)).to_be_visible()
    assert not get_captured_audio(page).duration_s
    click_button(page, "Speak")
    expect_audio_played(page, expected_audio)
    page.get_by_text("Word by word").click()
    assert page.locator(".token-list").evaluate("list => list.scrollHeight <= list.clientHeight")
    assert is_within_viewport_width(page)
    save_screenshot(page, "speak-phone")


def test_first_sentence_plays_before_rest_arrives_and_broken_stream_is_retried(fault_proxy, server, open_page):
    first_sentence_audio = sikia.speak(SENTENCE, "sw")
    page = open_page(fault_proxy.url, DESKTOP)
    http_overhead_bytes = 2000
    fault_proxy.stall_speech_after(PCM_BYTES_PER_SAMPLE * len(first_sentence_audio.samples) + http_overhead_bytes)
    speak_text(page, f"{SENTENCE} " * 160)
    wait_for_played_duration(page, first_sentence_audio.duration_s)
    assert_same_audio_prefix(get_captured_audio(page), first_sentence_audio)
    expect(page.locator("sikia-speech")).to_contain_text("Making speech")
    # The stalled client does not block another.
    assert httpx.post(f"{server.url}/v1/audio/speech", json={"input": "Leo.", "lang": "sw"}, timeout=180).is_success

    fault_proxy.disconnect()
    expect_in_viewport(page.get_by_role("alert"))
    expect(page.get_by_role("alert")).to_contain_text("The connection broke")
    fault_proxy.reconnect()
    wait_for_silence(page)
    get_captured_audio(page)
    click_button(page, "Try again")
    wait_for_played_duration(page, 1)
    click_button(page, "Pause")
    assert is_silent(page)
    assert_same_audio_prefix(get_captured_audio(page), sikia.speak(f"{SENTENCE} " * 3, "sw"))

    click_button(page, "Play")
    wait_for_played_duration(page, 0.2)
    click_button(page, "Stop")
    assert is_silent(page)
    click_button(page, "Play")
    page.wait_for_function("!audioCapture.isSilent()")
    open_tab(page, "Listen")
    page.wait_for_function("!document.querySelector('sikia-speech').isPlaying")
    assert is_silent(page)


def test_selected_alternative_changes_reading_and_lexicon(server, open_page):
    page = open_page(server.url)
    select_language(page, "Sinhala-English")
    click_button(page, "mata ada meeting ekak thiyenawa.")
    expect_normalised_text(page, "මට අද meeting එකක් තියෙනවා.")
    speak_text(page, "mata bath one")
    expect_normalised_text(page, "මට බත් ඕනේ")
    for alternative, normalised_text in (("English: bˈæθ", "මට bath ඕනේ"), ("බත්", "මට බත් ඕනේ")):
        page.get_by_text("Word by word").click()
        page.locator(".token-list b", has_text="bath").click()
        assert is_within_viewport_width(page)
        save_screenshot(page, "speak-word-by-word")
        click_button(page, alternative)
        expect_normalised_text(page, normalised_text)
    click_button(page, SETTINGS_LABEL)
    expect(get_field(page, "Your lexicon")).to_have_value("bath = බත්")


def test_voices_with_different_sample_rates_share_one_audio_context(server, registry, open_page):
    add_voice(registry, "piper", PIPER_SOURCE, public=True)
    kokoro_audio, piper_audio = (sikia.speak("Good morning.", "en", voice) for voice in ("kokoro-english", "piper"))
    assert (kokoro_audio.sample_rate, piper_audio.sample_rate) == (24_000, 22_050)
    page = open_page(server.url, DESKTOP, color_scheme="dark")
    page.context.add_init_script("navigator.audioSession = {type: 'auto'}")  # Emulates Safari's API.
    reload_page(page, "Speak")
    click_button(page, SETTINGS_LABEL)
    select_language(page, "English")
    expect(get_field(page, "Voice")).to_have_value("kokoro-english")
    select_dropdown_option(page, "Side by side with", "piper")
    speak_text(page, "Good morning.")
    expect_audio_played(page, kokoro_audio)
    click_button(page, "Play", page.locator("sikia-speech").last)
    expect_audio_played(page, piper_audio)
    assert page.evaluate("[audioCapture.contexts.size, navigator.audioSession.type]") == [1, "playback"]
    save_screenshot(page, "speak-desktop")


def test_invalid_text_gets_message_and_example_then_plays(server, open_page):
    page = open_page(server.url)
    click_button(page, "Speak")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    speak_text(page, "<b>நன்றி வணக்கம்</b>")
    expect(page.get_by_role("alert")).to_contain_text("script")
    expect_in_viewport(page.get_by_role("alert"))
    click_button(page, "Habari za asubuhi! Karibu Sikia.")
    expect(page.get_by_role("textbox", name="Text")).to_have_value("Habari za asubuhi! Karibu Sikia.")
    wait_for_played_duration(page, 1)
    assert get_captured_audio(page).peak > 0.1


def test_speech_plays_after_server_restart(server, open_page):
    page = open_page(server.url)
    select_dropdown_option(page, "Voice", "kokoro-male")
    server.kill()
    speak_text(page, "Karibu.")
    server.start()
    expect_audio_played(page, sikia.speak("Karibu.", "sw", "kokoro-male"))


def test_api_key_is_requested_once(start_server, open_page):
    api_key = "a-key-of-some-length"
    page = open_page(start_server(SIKIA_API_KEY=api_key).url)
    page.once("dialog", lambda prompt: prompt.dismiss())
    speak_text(page, "Karibu.")
    expect(page.get_by_role("alert")).to_contain_text("API key")
    page.once("dialog", lambda prompt: prompt.accept(api_key))
    for text in ("Asante.", "Kwa heri."):
        speak_text(page, text)
        expect_audio_played(page, sikia.speak(text, "sw"))
