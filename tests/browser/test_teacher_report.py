"""Pronounce in a classroom: a teacher's word list, pupils' lessons, and the table built from their score links."""

import csv
import io
import json
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from sikia.backends.pronunciation.types import PASS_SCORE_THRESHOLD
from sikia.backends.text.english.word_frequency import load_common_words
from tests.helpers.browser import (
    DESKTOP,
    click_button,
    download_file,
    expect_in_viewport,
    get_button,
    is_within_viewport_width,
    save_screenshot,
)
from tests.helpers.factories import generate_tone
from tests.helpers.pronounce_page import (
    create_word_list_link,
    get_displayed_score,
    get_prompt_input,
    synthesise_english,
    upload_recording,
)

pytestmark = pytest.mark.model

STORAGE_FIXTURE_PATH = Path(__file__).parents[1] / "js" / "fixtures" / "pronounce-storage.json"
SINHALA_NAME = "නිමල්"
# Both a spreadsheet formula and HTML.
UNSAFE_NAME = "=<b>Amani</b>"


def attempt_prompt(page, expected_prompt, spoken_text=None):
    expect(get_prompt_input(page)).to_have_value(expected_prompt)
    upload_recording(page, synthesise_english(spoken_text or expected_prompt).encode())
    return get_displayed_score(page, expected_prompt.replace("1st", "first"))


def share_scores(page, name):
    """Submit the share form, and return the URL that it passes to the Web Share API."""
    page.evaluate("() => { navigator.share = async ({ url }) => { window.sharedUrl = url; }; }")
    page.get_by_label("Your name").fill(name)
    click_button(page, "Send my scores to my teacher")
    return page.evaluate("window.sharedUrl")


def open_score_link(page, url):
    """Navigate as the address bar does. Only the fragment changes, and the page then reloads itself."""
    with page.expect_event("load"):
        page.evaluate("url => { location.href = url; }", url)


def test_lesson_from_teacher_link_repeats_failed_prompt_and_ends_at_share_form(server, open_page):
    teacher_page = open_page(f"{server.url}/#pronounce", DESKTOP)
    list_url = create_word_list_link(teacher_page, "Week 3: a) light\n* ice cream\n3. 1st\n4. පූසා")
    expect(teacher_page.get_by_text("“පූසා” is not all English")).to_be_visible()

    page = open_page(list_url)
    assert attempt_prompt(page, "light", "right") < PASS_SCORE_THRESHOLD
    for prompt in ("ice cream", "1st", "light"):
        click_button(page, "Next")
        attempt_prompt(page, prompt)
    expect(page.get_by_text("3 of 3 done")).to_be_visible()
    click_button(page, "Finish")

    expect_in_viewport(get_button(page, "Send my scores to my teacher"))


def test_score_link_is_shared_without_reaching_server(server, open_page):
    page = open_page(f"{server.url}/?words=light")
    requests = []
    page.on("request", lambda request: requests.append(f"{request.url} {request.post_data_buffer}"))
    attempt_prompt(page, "light")

    score_url = share_scores(page, SINHALA_NAME)

    assert score_url.startswith(f"{server.url}/#class=")
    assert not any("class=" in request or quote(SINHALA_NAME) in request for request in requests)
    assert is_within_viewport_width(page)
    save_screenshot(page, "class-pupil")


def test_two_pupils_on_one_phone_get_separate_rows_in_teacher_table(server, open_page):
    list_url = f"{server.url}/?words=light,river&title=Week+3"
    first_page = open_page(list_url)
    attempt_prompt(first_page, "light", "right")
    passing_score = attempt_prompt(first_page, "light")
    first_score_url = share_scores(first_page, SINHALA_NAME)

    second_page = first_page.context.new_page()
    second_page.goto(list_url)
    expect(get_button(second_page, f"No, I am {SINHALA_NAME}")).to_be_visible()
    click_button(second_page, "Yes, I am new")
    expect(second_page.get_by_text("0 of 2 done")).to_be_visible()
    failing_score = attempt_prompt(second_page, "light", "right")
    second_page.reload()
    expect(second_page.get_by_text(f"Your tries at “light”: {failing_score}")).to_be_visible()
    second_score_url = share_scores(second_page, UNSAFE_NAME)

    teacher_page = open_page(first_score_url, DESKTOP)
    open_score_link(teacher_page, second_score_url)
    expect(teacher_page.get_by_text("Your class: Week 3 (2 pupils)")).to_be_visible()
    expect(teacher_page.get_by_role("row", name=f"{UNSAFE_NAME} 1 of 2")).to_be_visible()
    expect(teacher_page.get_by_text("Words that pupils still miss: light (1)")).to_be_visible()
    expect(teacher_page.get_by_text("Sounds that pupils missed: /l/ (2)")).to_be_visible()
    save_screenshot(teacher_page, "class-table")
    rows = csv.DictReader(io.StringIO(download_file(teacher_page, "Save as CSV").decode("utf-8-sig")))
    assert {row["pupil"]: (row["light"], row["river"]) for row in rows} == {
        SINHALA_NAME: (str(passing_score), ""),
        f"'{UNSAFE_NAME}": (str(failing_score), ""),
    }


def test_teacher_table_is_unchanged_by_repeated_or_truncated_link(server, open_page):
    fragment = json.loads(STORAGE_FIXTURE_PATH.read_text(encoding="utf-8"))["scoreLinkHashes"][0]
    score_url = f"{server.url}/{fragment}"
    page = open_page(score_url)

    open_score_link(page, score_url)
    expect(page.get_by_text(f"{SINHALA_NAME}’s scores are in the table")).to_be_visible()
    assert is_within_viewport_width(page)
    save_screenshot(page, "class-table-phone")
    open_score_link(page, score_url[:-30])

    expect(page.get_by_role("alert")).to_contain_text("That link is cut short")
    expect(page.get_by_text("Your class: Week 3 (1 pupil)")).to_be_visible()


def test_long_list_keeps_record_button_in_viewport_and_reports_rejected_word(server, open_page):
    words = [word for word in load_common_words()[300:] if len(word) > 4][:30]

    page = open_page(f"{server.url}/?words={','.join(words)},猫", locale="sw-KE")

    expect(page.get_by_text("“猫” is not all English")).to_be_visible()
    expect(page.get_by_role("radio")).to_have_count(30)
    expect_in_viewport(get_button(page, "Rekodi"))
    save_screenshot(page, "class-long-list")


def test_pronounce_follows_browser_language_then_language_menu(server, open_page):
    page = open_page(f"{server.url}/?words=river,light", locale="sw-KE")
    expect(get_button(page, "Rekodi")).to_be_visible()
    expect(get_prompt_input(page)).to_have_count(0)  # It is located by its English label.
    upload_recording(page, generate_tone(amplitude=0).encode())
    expect(page.get_by_role("alert")).to_contain_text("Rekodi haina sauti")

    for language in ("si", "fr", "en"):
        page.locator("sikia-pronounce .selectors select").last.select_option(language)
        expect(page.locator("sikia-pronounce")).to_have_attribute("lang", language)
        assert is_within_viewport_width(page)
        save_screenshot(page, f"class-{language}")

    expect(get_prompt_input(page)).to_have_value("river")
