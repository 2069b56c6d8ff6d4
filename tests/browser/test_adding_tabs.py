"""Tabs that a Gradio developer adds work without changes elsewhere."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.helpers.browser import DESKTOP, click_button, get_field, open_tab, reload_page
from tests.helpers.server_process import ServerProcess

LAUNCHER_PATH = Path(__file__).with_name("extension") / "serve.py"


@pytest.fixture(scope="module")
def extended_server(tmp_path_factory):
    server = ServerProcess(tmp_path_factory.mktemp("data"))
    server.command = [sys.executable, LAUNCHER_PATH, *server.command[1:]]
    with server:
        yield server
    assert "Traceback" not in server.log


@pytest.mark.parametrize("url_name", ["url", "organiser"])
def test_stock_click_runs_through_queue(extended_server, open_page, url_name):
    page = open_page(extended_server.urls[url_name], DESKTOP)
    open_tab(page, "Queue")
    get_field(page, "Person").fill("Amina")
    with page.expect_response("**/queue/join*"):
        click_button(page, "Greet")
    expect(get_field(page, "Greeting")).to_have_value("Habari, Amina!")
    expect(page.get_by_text("Sent through the queue.")).to_be_visible()


def test_example_tab_shows_error_inline_and_restores_its_field(extended_server, open_page):
    page = open_page(extended_server.url, DESKTOP)
    open_tab(page, "IPA")
    click_button(page, "Phonemise")
    expect(page.locator(".notice")).to_contain_text("empty")
    get_field(page, "Swahili text").fill("simba")
    reload_page(page, "IPA")
    click_button(page, "Phonemise")
    expect(page.get_by_role("tabpanel")).to_contain_text("sˈimba")
