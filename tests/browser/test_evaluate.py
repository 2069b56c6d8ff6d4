"""The organiser's Evaluate tab."""

import json

import pytest
from playwright.sync_api import expect

from sikia.listening.studies.management import list_studies
from sikia.listening.studies.protocols import PROTOCOLS
from tests.helpers.browser import (
    DESKTOP,
    click_button,
    download_file,
    expect_in_viewport,
    get_field,
    is_within_viewport_width,
    open_tab,
    reload_page,
    save_screenshot,
    select_dropdown_option,
    simulate_disconnection,
)
from tests.helpers.gradio_components import clear_file, upload_file

pytestmark = pytest.mark.model

SENTENCE = "Habari za leo."
SENTENCES_LABEL = "One on each line"


@pytest.fixture
def page(fault_proxy, open_page):
    page = open_page(fault_proxy.organiser_url, DESKTOP)
    open_tab(page, "Evaluate")
    click_button(page, "Clips, recordings and settings")
    get_field(page, "Recogniser").fill("openai/whisper-tiny")
    get_field(page, "Quick").check()
    return page


@pytest.fixture
def sentences_path(tmp_path):
    (tmp_path / "lines.txt").write_text(f"{SENTENCE}\n")
    return tmp_path / "lines.txt"


def expect_report(page, systems):
    expect(page.get_by_role("heading", name=f"{', '.join(systems)} on lines.txt")).to_be_visible()
    items = json.loads(download_file(page, "JSON"))["items"]
    assert [(item["system"], item["text"]) for item in items] == [(system, SENTENCE) for system in systems]


def test_evaluation_survives_reload_until_stopped(page, sentences_path):
    click_button(page, "Evaluate", double_click=True)
    expect_in_viewport(page.get_by_text("Evaluating kokoro-female on the stress test"))
    reload_page(page, "Evaluate")
    expect(page.get_by_text("of 40")).to_be_visible()
    save_screenshot(page, "evaluate-running")
    click_button(page, "Stop")
    expect(page.get_by_role("alert")).to_contain_text("Stopped")

    upload_file(page, sentences_path)
    click_button(page, "Evaluate")
    expect_report(page, ["kokoro-female"])


def test_evaluation_becomes_study_and_opens_on_another_device(page, fault_proxy, database, open_page, sentences_path):
    upload_file(page, sentences_path)
    page.get_by_role("checkbox", name="kokoro-male").check()
    open_tab(page, "Plan")
    open_tab(page, "Evaluate")
    with simulate_disconnection(page, fault_proxy):
        click_button(page, "Evaluate")
    expect_report(page, ["kokoro-female", "kokoro-male"])
    save_screenshot(page, "evaluate")

    reload_page(page, "Evaluate")
    expect_report(page, ["kokoro-female", "kokoro-male"])
    get_field(page, "The study's name").fill("voices")
    select_dropdown_option(page, "Its test", PROTOCOLS["preference"].title)
    click_button(page, "Make a blinded listening study of these clips", double_click=True)
    expect_in_viewport(page.get_by_text("as a draft"))
    (study,) = list_studies(database)
    assert (study.name, study.settings.test) == ("voices", "preference")
    assert study.manifest.systems == ["kokoro-female", "kokoro-male"]

    phone_page = open_page(fault_proxy.organiser_url)
    open_tab(phone_page, "Evaluate")
    click_button(phone_page, "Past evaluations")
    click_button(phone_page, "Open", phone_page.locator(".action-row", has_text="kokoro-male on lines.txt"))
    expect(phone_page.get_by_text("One sentence cannot separate kokoro-female and kokoro-male.")).to_be_visible()
    assert phone_page.locator(".clip audio").first.evaluate("audio => audio.play().then(() => audio.duration)") > 0.5
    expect(get_field(phone_page, "The study's name")).to_be_visible()
    assert is_within_viewport_width(phone_page)
    save_screenshot(phone_page, "evaluate-phone")


def test_typed_sentences_are_evaluated_only_without_file(page, sentences_path):
    upload_file(page, sentences_path)
    get_field(page, SENTENCES_LABEL).fill("Karibu sana.")
    click_button(page, "Evaluate")
    expect(page.get_by_role("alert")).to_contain_text("both typed and in a file")
    clear_file(page)
    click_button(page, "Evaluate")
    expect(page.get_by_role("heading", name="on typed sentences")).to_be_visible()
