"""The public page's Listen and Results tabs."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import sikia
from sikia.db.records import StudyState
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.studies.demo import get_demo_study_name
from sikia.listening.studies.management import set_study_state
from tests.helpers.audio_capture import get_last_played_clip
from tests.helpers.browser import (
    CLIP_PREFETCH_EXPRESSION,
    DESKTOP,
    answer_trial,
    click_button,
    download_file,
    expect_completion_screen,
    get_button,
    get_trial_count,
    is_within_viewport_width,
    open_tab,
    play_trial_clips,
    reload_page,
    save_screenshot,
    select_dropdown_option,
    simulate_disconnection,
    wait_for_trial,
)
from tests.helpers.factories import SYSTEMS, identify_system, simulate_listener

TRANSPARENT = "rgba(0, 0, 0, 0)"
SCORE_BY_STUDY_NAME = {"first": 2, "second": 3, "third": 4, "unpublished": 5}


@pytest.fixture
def closed_studies(database, create_study):
    """The studies of `SCORE_BY_STUDY_NAME`, titled with their names. Two listeners always give that score."""
    for name, score in SCORE_BY_STUDY_NAME.items():
        study, code = create_study(name=name, strings={"*": {"title": name}})
        for _ in range(2):
            simulate_listener(database, study, code, lambda _, score=score: score, comment="hiss")
        set_study_state(database, name, StudyState.CLOSED)


def publish_studies(database):
    for name in ("first", "second", "third"):
        set_study_state(database, name, StudyState.PUBLISHED)


def expect_study_results(page, name):
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.get_by_role("group", name="Means")).to_contain_text(f"{SCORE_BY_STUDY_NAME[name]:.2f}")


def open_listening_test(page, title):
    page.get_by_role("radio", name=title).check()
    click_button(page, "Take the test")


def rate_by_system(page, trial_index):
    """Rate the first system 1 and the second 2, identifying each by the pitch of the clip that played."""
    wait_for_trial(page, trial_index)
    play_trial_clips(page)
    if not page.evaluate("audioCapture.completedClips.length"):  # The clip ended before a reload.
        page.keyboard.press("Space")
        page.wait_for_function("audioCapture.completedClips.length")
    page.keyboard.type(str(1 + SYSTEMS.index(identify_system(get_last_played_clip(page)))))
    page.keyboard.press("Enter")


def test_listen_tab_stores_ratings_despite_reload_and_disconnection(fault_proxy, database, create_study, open_page):
    study, _ = create_study(public=True)
    page = open_page(fault_proxy.url)
    open_tab(page, "Listen")
    page.get_by_role("radio", name="Listening test").check()
    with simulate_disconnection(page, fault_proxy):
        click_button(page, "Take the test")
    get_button(page, "I agree, start").click()
    rate_by_system(page, 0)
    wait_for_trial(page, 1)

    reload_page(page, "Listen")
    expect(page.get_by_role("radio", name="Listening test")).to_be_checked()
    rate_by_system(page, 1)
    page.evaluate(CLIP_PREFETCH_EXPRESSION)
    with simulate_disconnection(page, fault_proxy):
        rate_by_system(page, 2)
    rate_by_system(page, 3)

    expect_completion_screen(page)
    rows = load_study_responses(database, study.name).rows
    assert sorted(zip(rows["system"], rows["score"], strict=True)) == [(SYSTEMS[0], 1)] * 2 + [(SYSTEMS[1], 2)] * 2


def test_listen_tab_pauses_clip_when_another_tab_opens(server, create_study, open_page):
    create_study(public=True, sentence_count=1, duration_s=10)
    page = open_page(server.url)
    open_tab(page, "Listen")
    open_listening_test(page, "Listening test")
    get_button(page, "I agree, start").click()
    page.wait_for_function("!document.querySelector('sikia-player audio').paused")

    open_tab(page, "Speak")

    page.wait_for_function("document.querySelector('sikia-player audio').paused")
    assert not page.evaluate("document.querySelector('sikia-player audio').ended")


def test_demos_run_without_models_and_reach_organiser_results(start_server, database, open_page, tmp_path):
    server = start_server(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty-cache"))
    page = open_page(server.url)
    open_tab(page, "Listen")
    click_button(page, "Take the test", double_click=True)
    start_button = get_button(page, "I agree, start")
    # Gradio's CSS reset would make the button transparent.
    expect(start_button).not_to_have_css("background-color", TRANSPARENT)
    start_button.click()
    answer_trial(page, 0, 5)

    page.get_by_role("radio", name="Sinhala-English demo").check()
    expect(page.locator("sikia-player")).to_have_count(0)
    click_button(page, "Take the test")
    start_button.click()
    answer_trial(page, 0, 2)

    # The first demo resumes at its second trial.
    open_listening_test(page, "Swahili demo")
    wait_for_trial(page, 1)
    save_screenshot(page, "listen-phone")
    assert is_within_viewport_width(page)
    for trial_index in range(1, get_trial_count(page)):
        answer_trial(page, trial_index, 1 + trial_index % 5)
    expect_completion_screen(page)
    assert load_study_responses(database, get_demo_study_name("si")).rows["score"].tolist() == [2]

    organiser_page = open_page(server.urls["organiser"], DESKTOP)
    open_tab(organiser_page, "Results")
    select_dropdown_option(organiser_page, "Study", get_demo_study_name("sw"))
    expect(organiser_page.get_by_role("heading", name=get_demo_study_name("sw"))).to_be_visible()
    ratings = pd.read_csv(io.BytesIO(download_file(organiser_page, "Ratings (CSV)")))
    assert ratings["score"].tolist() == [5, 2, 3, 4, 5, 1]
    means_table = organiser_page.get_by_role("group", name="Means")
    for row in sikia.summarise(ratings).systems.itertuples():
        expect(means_table.get_by_role("row", name=re.compile(f"^{row.system} "))).to_contain_text(f"{row.mean:.2f}")


def test_results_tab_lists_only_currently_published_studies(server, database, closed_studies, open_page):
    page = open_page(server.url)
    open_tab(page, "Results")
    expect(page.get_by_text("No results have been published")).to_be_visible()

    publish_studies(database)
    open_tab(page, "Speak")
    page.get_by_role("tab", name="Results").dblclick()
    expect_study_results(page, "third")
    select_dropdown_option(page, "Study", "second")
    expect_study_results(page, "second")

    set_study_state(database, "first", StudyState.CLOSED)
    select_dropdown_option(page, "Study", "first")
    expect_study_results(page, "third")


def test_results_tab_keeps_selection_despite_disconnection_and_reload(fault_proxy, database, closed_studies, open_page):
    publish_studies(database)
    page = open_page(f"{fault_proxy.url}/#results")
    expect_study_results(page, "third")

    select_dropdown_option(page, "Study", "second")
    select_dropdown_option(page, "Study", "first")
    expect_study_results(page, "first")

    with simulate_disconnection(page, fault_proxy):
        select_dropdown_option(page, "Study", "second")
    expect_study_results(page, "second")

    reload_page(page, "Results")
    expect_study_results(page, "second")


def test_results_tab_shows_no_comment_listener_or_clip(server, database, closed_studies, open_page):
    publish_studies(database)

    page = open_page(f"{server.url}/#results")

    expect_study_results(page, "third")
    page_html = page.locator("body").inner_html()
    private_texts = ["hiss", "unpublished", *load_study_responses(database, "third").listeners.index]
    assert [text for text in private_texts if text in page_html] == []
    assert page.locator(".results audio").count() == 0
    assert is_within_viewport_width(page)
    save_screenshot(page, "published-results")
