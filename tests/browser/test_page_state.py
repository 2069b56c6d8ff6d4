"""Restoring a page after a reload."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sikia.listening.studies.demo import get_demo_link_path
from tests.helpers.browser import click_button, get_field, open_tab, wait_until_settled
from tests.helpers.factories import create_tone_study

# The session storage that the first storage format left after a visit to both pages.
STORED_SESSION_PATH = Path(__file__).with_name("session-storage-0001.json")


@pytest.fixture
def stored_session(database):
    text = STORED_SESSION_PATH.read_text(encoding="utf-8")
    return json.loads(re.sub(r"/l/[\w-]+", get_demo_link_path(database, "sw"), text))


def load_with_storage(page, stored_session):
    page.evaluate(
        "entries => entries.forEach(([key, value]) => sessionStorage.setItem(key, JSON.stringify(value)))",
        list(stored_session.items()),
    )
    page.reload()
    wait_until_settled(page)


def get_field_keys(page, storage_key):
    return set(page.evaluate("key => Object.keys(JSON.parse(sessionStorage[key]))", storage_key))


def test_public_page_restores_first_storage_format(server, open_page, stored_session):
    page = open_page(server.url)
    load_with_storage(page, stored_session)
    expect(page.get_by_role("textbox", name="Text")).to_have_value("Good morning")
    expect(get_field(page, "Voice")).to_have_value("kokoro-english")
    expect(get_field(page, "Side by side with")).to_have_value("no other voice")
    expect(get_field(page, "Your lexicon")).to_have_value("Xiaomi = shaomi")
    assert get_field_keys(page, "sikia:fields:/") == set(stored_session["sikia:fields:/"])
    open_tab(page, "Listen")
    expect(page.get_by_role("button", name="I agree")).to_be_visible()


def test_organiser_page_restores_first_storage_format(server, open_page, stored_session):
    page = open_page(server.urls["organiser"])
    load_with_storage(page, stored_session)
    open_tab(page, "Plan")
    expect(get_field(page, "Smallest difference")).to_have_value("0.25")
    expect(get_field(page, "How much ratings vary")).to_have_value("As in the CrowdMOS study")
    storage_key = "sikia:fields:/organiser/"
    assert set(stored_session[storage_key]) - get_field_keys(page, storage_key) == {"plan.source"}


def test_accordion_stays_open_when_opened_during_load(server, database, open_page, tmp_path):
    create_tone_study(database, tmp_path)  # Without a study, the form would open anyway.
    page = open_page(server.urls["organiser"])
    stalled_routes = []
    page.route("**/gradio_api/run/*", lambda route: stalled_routes.append(route))
    with page.expect_request("**/gradio_api/run/*"):
        page.reload()
    click_button(page, "New study")
    get_field(page, "Name").fill("typed ")
    page.unroute_all()
    expect(page.get_by_role("heading", name="Invitation link")).to_be_visible()
    wait_until_settled(page)
    page.keyboard.type("early")
    expect(get_field(page, "Name")).to_have_value("typed early")
