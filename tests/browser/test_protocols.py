"""Each listening-test protocol on a phone, from the welcome screen to the report."""

import re

import pytest
from playwright.sync_api import expect

from sikia.listening.analysis.exports import export_study_file
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.analysis.summary import summarise_ratings
from sikia.listening.i18n import BUILTIN_LOCALES, load_builtin_strings
from tests.helpers.browser import (
    NARROW_PHONE,
    activate_button,
    expect_completion_screen,
    expect_in_viewport,
    get_button,
    get_trial_count,
    is_within_viewport_width,
    play_trial_clips,
    save_screenshot,
    start_listening_test,
    wait_for_trial,
)
from tests.helpers.factories import SYSTEMS

IME_COMPOSITION_KEY_CODE = 229
ARE_ALL_SINGLE_LINE = """elements => elements.every(
    (element) => element.offsetHeight < 2 * parseFloat(getComputedStyle(element).fontSize)
)"""
# The protocol, the keys typed in every trial, and the mean score that they give each system.
PROTOCOL_CASES = [
    ("similarity", "4", 4),
    ("preference", "2", 0.5),  # "No preference" counts half for each system.
    ("cmos", "4", 0),  # "About the same".
    ("mushra", "0", 100),
    ("transcription", "watu", 2 / 3),  # The word error rate against "watu wawili walifika".
    ("sliders", "7", 70),
    ("abx", "1", 0.5),  # X is A in half of the trials.
    ("xab", "2", 0.5),
    ("words", "2", 1 / 3),  # One word in three is marked as wrong.
]


@pytest.fixture
def server(listen_only_server):
    return listen_only_server


@pytest.fixture
def transcription_trial(server, create_study, open_page):
    """A transcription study, and a page on which its only clip has been played once."""
    study, code = create_study(sentence_count=1, test="transcription")
    page = start_listening_test(open_page, server, code)
    wait_for_trial(page, 0)
    play_trial_clips(page)
    return study, page


@pytest.fixture
def mushra_page(server, create_study, open_page):
    """A page on a MUSHRA study's practice trial, whose reference is playing."""
    _, code = create_study((SYSTEMS[0], "reference"), 1, duration_s=3, test="mushra")
    return start_listening_test(open_page, server, code)


def enter_response(page, keys):
    """Type `keys` once, or once for each clip if the trial has sliders."""
    play_buttons = page.locator(".slider-row .play-button").all()
    if not play_buttons:
        page.keyboard.type(keys)
    for play_button in play_buttons:
        play_button.tap()
        expect(play_button.locator("+ input")).to_be_enabled()
        page.keyboard.type(keys)


@pytest.mark.parametrize(
    ("protocol", "keys", "expected_mean"), PROTOCOL_CASES, ids=[case[0] for case in PROTOCOL_CASES]
)
def test_protocol_is_completed_in_every_language_and_reported(
    protocol, keys, expected_mean, server, database, create_study, open_page
):
    systems = SYSTEMS[:2] if protocol == "xab" else SYSTEMS[:1]
    study, code = create_study((*systems, "reference"), 2, duration_s=0.05, test=protocol)
    page = open_page("about:blank", NARROW_PHONE)

    for language in BUILTIN_LOCALES:
        strings = load_builtin_strings(language)
        page.goto(f"{server.url}/l/{code}?lang={language}")
        page.get_by_role("button", name=strings["start"]).tap()
        for trial_index in range(get_trial_count(page)):
            wait_for_trial(page, trial_index)
            play_trial_clips(page)
            expect(page.get_by_text(strings[study.settings.protocol.default_question])).to_be_visible()
            enter_response(page, keys)
            expect(page.get_by_text(strings["playback_failed"])).to_have_count(0)
            assert is_within_viewport_width(page)
            assert page.locator("output").evaluate_all(ARE_ALL_SINGLE_LINE)
            save_screenshot(page, f"{protocol}-{language}")
            page.keyboard.press("Enter")
        expect_completion_screen(page, strings["thanks"])
        page.evaluate("localStorage.clear()")  # The next language is a new listener on a new device.

    system_table = summarise_ratings(load_study_responses(database, study.name).get_ratings()).systems
    primary_rows = system_table[system_table["question"] == study.rating_scales[0].id]
    assert len(primary_rows) > 0
    assert primary_rows["mean"].tolist() == pytest.approx([expected_mean] * len(primary_rows))
    assert primary_rows["low"].notna().all()
    page.set_content(export_study_file(database, study.name, "report.html").decode())
    expect(page.get_by_text("Of 4 listeners who began, 4 finished")).to_be_visible()


def test_transcription_keeps_text_and_play_count_after_reload(transcription_trial, database):
    study, page = transcription_trial
    page.keyboard.type("ada ")

    page.reload()

    expect(page.get_by_role("textbox").first).to_have_value("ada ")
    get_button(page, "Play again").click()
    expect(get_button(page, "Play again")).to_be_disabled()
    page.keyboard.press("Enter")
    expect_completion_screen(page)
    assert set(load_study_responses(database, study.name).rows["plays"]) == {2}


@pytest.mark.parametrize("clears_storage", [False, True], ids=["same-device", "other-device"])
def test_transcription_retry_keeps_play_count(server, create_study, open_page, clears_storage):
    _, code = create_study(sentence_count=1, test="transcription", crowd={"id_parameter": "PID"})
    page = start_listening_test(open_page, server, code, "?PID=worker7")
    wait_for_trial(page, 0)
    play_trial_clips(page)

    with page.expect_response(re.compile("/answers/0")):
        activate_button(page, "This clip did not play")
    if clears_storage:
        page.evaluate("localStorage.clear()")
        page.reload()

    wait_for_trial(page, 1)
    expect(page.get_by_text("Plays left: 1")).to_be_visible()


def test_transcription_retry_without_plays_can_be_skipped(transcription_trial):
    _, page = transcription_trial
    get_button(page, "Play again").click()
    expect(page.get_by_text("Plays left: 0")).to_be_visible()
    activate_button(page, "This clip did not play")
    expect(page.get_by_text("This clip has no plays left")).to_be_visible()

    activate_button(page, "This clip did not play")

    expect(page.get_by_text("Too many clips did not play")).to_be_visible()


def test_transcription_shares_play_count_between_tabs(transcription_trial):
    _, page = transcription_trial
    second_tab = page.context.new_page()
    second_tab.goto(page.url)
    activate_button(second_tab, "Continue")

    get_button(second_tab, "Play again").click()

    expect(get_button(page, "Play again")).to_be_disabled()


def test_transcription_asks_before_submitting_blank_text(transcription_trial):
    _, page = transcription_trial
    page.once("dialog", lambda dialog: dialog.dismiss())

    with page.expect_event("dialog") as confirmation:
        page.keyboard.press("Enter")

    assert "typed nothing" in confirmation.value.message
    expect(page.get_by_role("heading", name="1 of 1")).to_be_visible()


def test_transcription_ignores_enter_during_ime_composition(transcription_trial, database):
    study, page = transcription_trial
    cdp_session = page.context.new_cdp_session(page)
    composing_enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": IME_COMPOSITION_KEY_CODE}

    cdp_session.send("Input.imeSetComposition", {"text": "mama", "selectionStart": 4, "selectionEnd": 4})
    cdp_session.send("Input.dispatchKeyEvent", composing_enter)
    cdp_session.send("Input.insertText", {"text": "මම"})
    page.keyboard.type(" 2 \n")

    expect_completion_screen(page)
    assert load_study_responses(database, study.name).rows["text"].tolist() == ["මම 2"] * 2


def test_mushra_starts_with_practice_trial_that_lists_unheard_clips(mushra_page):
    expect(mushra_page.get_by_text("Practice")).to_be_visible()
    expect(mushra_page.get_by_text("A, B, C, D.")).to_have_text("Still to hear: Reference, A, B, C, D.")


def test_mushra_keeps_reason_for_locked_next_in_narrow_viewport(server, create_study, open_page):
    _, code = create_study((*SYSTEMS, "reference"), 1, test="mushra")
    page = open_page(f"{server.url}/l/{code}", NARROW_PHONE)
    page.keyboard.press("Enter")
    reason = page.get_by_text("Still to hear")
    expect(get_button(page, "Next")).not_to_be_in_viewport()
    expect_in_viewport(reason)

    page.evaluate("scrollTo(0, document.body.scrollHeight)")

    expect_in_viewport(get_button(page, "Next"))
    expect_in_viewport(reason)


def test_mushra_lists_unrated_clips_once_all_are_heard(server, create_study, open_page):
    _, code = create_study((SYSTEMS[0], "reference"), 1, duration_s=0.05, test="mushra")
    page = start_listening_test(open_page, server, code)
    wait_for_trial(page, 0)
    play_trial_clips(page)

    page.keyboard.type("7")  # Rates the last clip played.

    expect(page.locator(".hint")).to_contain_text("Still to rate: A, B, C.")


def test_mushra_switches_clip_at_same_position_and_enables_only_its_slider(mushra_page):
    mushra_page.wait_for_function("document.querySelector('audio').currentTime > 0.5")

    get_button(mushra_page, "B").tap()

    expect(mushra_page.get_by_role("slider", name="B")).to_be_enabled()
    assert mushra_page.evaluate("document.querySelector('audio').currentTime") > 0.5
    expect(mushra_page.get_by_role("slider", name="A")).to_be_disabled()


def test_mushra_switch_near_end_plays_clip_from_start(mushra_page):
    # Slow playback keeps the reference within its last FLAC frames until the tap.
    mushra_page.wait_for_function(
        """() => {
            const audio = document.querySelector("audio");
            return audio.duration - audio.currentTime < 0.3 && (audio.playbackRate = 0.0625);
        }""",
        polling=10,
    )

    get_button(mushra_page, "B").tap()

    expect(mushra_page.locator(".slider-row .play-button").nth(1)).to_contain_class("played")
    expect(mushra_page.get_by_text("could not be played")).to_have_count(0)


def test_mushra_tap_on_thumb_sets_score_that_survives_reload(mushra_page):
    get_button(mushra_page, "B").tap()

    mushra_page.get_by_role("slider", name="B").tap()

    expect(mushra_page.locator("output")).to_have_text(["–", "50", "–", "–"])
    mushra_page.reload()
    expect(mushra_page.locator("output")).to_have_text(["–", "50", "–", "–"])
