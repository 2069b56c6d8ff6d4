"""The Pronounce tab, with the real scorer and a fake microphone that plays a file."""

from functools import cache

import numpy as np
import pytest
from playwright.sync_api import expect

import sikia
from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt
from sikia.backends.pronunciation.types import PASS_SCORE_THRESHOLD
from tests.helpers.audio_capture import (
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
    is_within_viewport_width,
    open_tab,
    reload_page,
    save_screenshot,
)
from tests.helpers.pronounce_page import (
    create_word_list_link,
    get_displayed_score,
    get_prompt_input,
    synthesise_english,
    upload_recording,
)

pytestmark = pytest.mark.model

MICROPHONE_SAMPLE_RATE_HZ = 48_000
# The pass colour and the weak colour of the light theme, from ui/static/colours.css.
PASS_COLOUR = "rgb(15, 118, 110)"
WEAK_COLOUR = "rgb(180, 73, 31)"


@cache
def synthesise_reference(word, arpabet=None, speed=1.0):
    """Synthesise the scorer's canonical pronunciation of `word`, or `arpabet`, as the "Hear" buttons do."""
    return sikia.speak(build_word_prompt(word, arpabet).to_phonemised_text(), "en", speed=speed)


def get_stored_attempts(page):
    attempts = page.evaluate("JSON.parse(localStorage.getItem('sikia:attempts'))")
    return [(attempt["word"], attempt["score"]) for attempt in attempts or ()]


def upload_utterance(page, prompt, spoken_text):
    get_prompt_input(page).fill(prompt)
    upload_recording(page, synthesise_english(spoken_text).encode())
    return get_displayed_score(page, prompt)


def intercept_requests(page, url_pattern):
    """Hold every request that matches `url_pattern`, and return the list that collects their routes."""
    routes = []
    page.route(url_pattern, lambda route: routes.append(route))
    return routes


@pytest.fixture(scope="module")
def street_microphone_path(tmp_path_factory):
    """A breath, a pause longer than the endpoint detector's end silence, and then the word "street"."""
    noise = np.random.default_rng(0).normal(0, 0.008, int(0.4 * MICROPHONE_SAMPLE_RATE_HZ))
    breath = Audio(np.convolve(noise, np.hanning(16)).astype(np.float32), MICROPHONE_SAMPLE_RATE_HZ)
    word = synthesise_english("street").resample(MICROPHONE_SAMPLE_RATE_HZ)
    path = tmp_path_factory.mktemp("microphone") / "street.wav"
    concatenate_audio([breath.apply_fade(0.1, 0.1).pad_silence(0.4, 1.2), word.pad_silence(0, 3)]).save(path)
    return path


@pytest.fixture
def page(server, open_page):
    return open_page(f"{server.url}/#pronounce")


def test_recorded_word_is_endpointed_scored_and_replayed(server, open_page, street_microphone_path):
    page = open_page(server.url, microphone_path=street_microphone_path)
    open_tab(page, "Pronounce")

    click_button(page, "Record", double_click=True)

    score = get_displayed_score(page, "street")
    assert score >= PASS_SCORE_THRESHOLD
    expect(page.locator(".score")).to_have_css("color", PASS_COLOUR)
    expect(page.locator(".phones .bar")).to_have_count(5)
    expect_in_viewport(page.locator(".score"))
    assert is_within_viewport_width(page)
    assert get_stored_attempts(page) == [("street", score)]
    save_screenshot(page, "pronounce-phone")

    click_button(page, "Hear my take")
    wait_for_played_duration(page, 2)
    wait_for_silence(page)
    assert get_captured_audio(page).peak > 0.2


def test_recording_is_discarded_on_prompt_change_and_resent_after_disconnection(
    fault_proxy, open_page, street_microphone_path
):
    page = open_page(f"{fault_proxy.url}/#pronounce", microphone_path=street_microphone_path)
    click_button(page, "Record")
    expect(get_button(page, "Say “street”")).to_be_visible()
    get_prompt_input(page).fill("water")
    expect(get_button(page, "Record")).to_be_visible()

    fault_proxy.disconnect()
    click_button(page, "Record")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect_in_viewport(get_button(page, "Send my take again"))
    fault_proxy.reconnect()
    click_button(page, "Send my take again")

    score = get_displayed_score(page, "water")
    assert score < 40
    expect(page.get_by_text("That sounded like another word")).to_be_visible()
    expect(page.locator(".score")).to_have_css("color", WEAK_COLOUR)
    assert get_stored_attempts(page) == [("water", score)]


def test_hear_buttons_play_reference_once_at_each_speed(page):
    click_button(page, "Hear it", double_click=True)
    expect_audio_played(page, synthesise_reference("street"))

    held_routes = intercept_requests(page, "**/v1/audio/speech")
    with page.expect_request("**/v1/audio/speech"):
        click_button(page, "Hear it slowly")
    expect(get_button(page, "Hear it slowly")).to_have_attribute("aria-busy", "true")
    held_routes[0].continue_()
    expect_audio_played(page, synthesise_reference("street", speed=0.65))


def test_history_is_per_prompt_and_survives_reload(page):
    score = upload_utterance(page, "teacher", "teacher")

    reload_page(page, "Pronounce")
    expect(get_prompt_input(page)).to_have_value("teacher")
    expect(page.get_by_text(f"Your tries at “teacher”: {score}")).to_be_visible()

    second_score = upload_utterance(page, "street", "street")
    page.get_by_role("radio", name="orange").check()
    expect(page.locator(".score")).to_have_count(0)
    expect(page.get_by_text("Your tries")).to_have_count(0)
    assert get_stored_attempts(page) == [("teacher", score), ("street", second_score)]


def test_upload_of_non_audio_file_shows_error_and_allows_another(page):
    upload_recording(page, b"no")
    expect(page.get_by_role("alert")).to_contain_text("is not audio")

    score = upload_utterance(page, "street", "street")

    assert get_stored_attempts(page) == [("street", score)]


def test_clearing_history_asks_first_and_cancels_pending_score(page):
    upload_utterance(page, "teacher", "teacher")
    intercept_requests(page, "**/v1/audio/scores")
    upload_recording(page, synthesise_english("teacher").encode())
    expect(page.get_by_text("Listening…")).to_be_visible()

    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_event("dialog"), page.expect_event("requestfailed"):
        click_button(page, "Clear for the next learner")

    expect(page.get_by_text("Listening…")).to_have_count(0)
    assert get_stored_attempts(page) == []


def test_teacher_link_holds_list_and_stays_in_pupil_menu(server, open_page):
    teacher_page = open_page(f"{server.url}/#pronounce", DESKTOP)
    list_url = create_word_list_link(teacher_page, "light, river")
    assert list_url == f"{server.url}/?words=light,river"
    expect_in_viewport(teacher_page.get_by_text("Only this computer can open"))
    assert download_file(teacher_page, "Save the QR code").startswith(b"\x89PNG")
    save_screenshot(teacher_page, "pronounce-teacher")

    pupil_page = open_page(list_url)
    expect(get_prompt_input(pupil_page)).to_have_value("light")
    list_menu = pupil_page.get_by_label("Word list or pairs of sounds")
    list_menu.focus()
    get_prompt_input(pupil_page).tap()
    expect(pupil_page.get_by_role("radio", name="river")).to_be_visible()
    list_menu.select_option("Animals")
    expect(get_prompt_input(pupil_page)).to_have_value("cat")
    list_menu.select_option("Your teacher's words")
    expect(get_prompt_input(pupil_page)).to_have_value("light")


def test_score_card_explains_substitution_and_plays_both_words(server, open_page):
    page = open_page(f"{server.url}/#pronounce", color_scheme="dark")

    upload_utterance(page, "light", "right")

    expect(page.locator(".tip")).to_contain_text("/l/, the “l”. It sounded like /ɹ/, the “r” of “right”")
    save_screenshot(page, "pronounce-substitution")
    for word in ("light", "right"):
        click_button(page, f"Hear “{word}”")
        expect_audio_played(page, synthesise_reference(word))


def test_score_card_shows_inserted_phone(page):
    upload_utterance(page, "light", "lights")

    expect(page.locator(".tip")).to_contain_text("One sound too many, at the end: /s/")
    expect(page.locator(".phones li").last).to_have_class("inserted")
    save_screenshot(page, "pronounce-insertion")


def test_score_card_shows_misplaced_stress(server, open_page):
    page = open_page(f"{server.url}/#pronounce", DESKTOP)
    get_prompt_input(page).fill("banana")

    upload_recording(page, synthesise_reference("banana", "B AE1 N AH0 N AH0").encode())

    expect(page.locator(".syllables b")).to_have_text("na")
    expect(page.get_by_text("You made “ba” the strongest part")).to_be_visible()
    save_screenshot(page, "pronounce-stress-desktop")


def test_phrase_card_marks_skipped_word_and_plays_each_word_segment(server, open_page, tmp_path):
    utterance = synthesise_english("The children play in the river.").resample(MICROPHONE_SAMPLE_RATE_HZ)
    utterance.pad_silence(0.6, 3).save(tmp_path / "phrase.wav")
    page = open_page(f"{server.url}/#pronounce", microphone_path=tmp_path / "phrase.wav")
    prompt = "The happy children play in the river"
    get_prompt_input(page).fill(prompt)

    click_button(page, "Record")

    assert 50 <= get_displayed_score(page, prompt) < PASS_SCORE_THRESHOLD
    expect(page.locator(".phrase .skipped")).to_have_text("happy–")
    expect(page.get_by_text("We did not hear this word")).to_be_visible()
    for word, phone_count in (("river", 4), ("play", 3)):
        page.locator(".phrase button", has_text=word).click()
        expect(page.locator(".phones .bar")).to_have_count(phone_count)
        wait_for_played_duration(page, 0.1)
        wait_for_silence(page)
        assert 0.15 < get_captured_audio(page).duration_s < 0.9
    assert is_within_viewport_width(page)
    save_screenshot(page, "pronounce-phrase")
