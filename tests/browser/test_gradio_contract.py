"""What Sikia assumes of Gradio beyond its documented API. Run these first after upgrading Gradio."""

import itertools
import re
from pathlib import Path

from playwright.sync_api import expect

from sikia.ui.server.templating import STATIC_DIRECTORY
from tests.helpers.browser import (
    DESKTOP,
    click_button,
    get_field,
    open_tab,
    select_dropdown_option,
    simulate_disconnection,
)
from tests.helpers.factories import create_tone_study, simulate_listener
from tests.helpers.gradio_components import upload_file

EVENT_URL_PATTERN = "**/gradio_api/run/*"


def list_override_selectors():
    css = (STATIC_DIRECTORY / "gradio-overrides.css").read_text(encoding="utf-8")
    css = re.sub(r"/\*.*?\*/", "", css, flags=re.DOTALL)
    selector_lists = re.findall(r"^\s*([^@\s][^{\n]*)\{", css, flags=re.MULTILINE)
    return [selector.strip() for selector_list in selector_lists for selector in selector_list.split(",")]


def test_override_selectors_match_gradio_dom(server, open_page):
    page = open_page(server.url)
    open_tab(page, "Results")
    expect(page.get_by_text("No results have been published")).to_be_visible()
    selectors = list_override_selectors()
    assert len(selectors) > 10
    assert [selector for selector in selectors if not page.locator(selector).count()] == []


def test_nested_styles_override_gradio_resets(server, open_page):
    page = open_page(server.url)
    expect(page.get_by_role("heading", name="Sikia")).to_have_css("font-weight", "700")
    expect(page.get_by_role("button", name="Fetch").first).to_have_css("border-top-width", "1px")


def test_tab_and_accordion_open_offline(fault_proxy, open_page):
    """Gradio fetches every component's script on load, and runs a tab's listeners in order."""
    page = open_page(fault_proxy.organiser_url)
    with simulate_disconnection(page, fault_proxy):
        open_tab(page, "Evaluate")
        expect(page).to_have_url(re.compile("#evaluate$"))
        click_button(page, "Clips, recordings and settings")
        expect(get_field(page, "Seeds")).to_be_visible()


def test_result_panel_replaces_identical_result(server, open_page):
    page = open_page(f"{server.url}/#listen")
    click_button(page, "Take the test")
    first_player = page.locator("sikia-player").element_handle()
    click_button(page, "Take the test")
    page.wait_for_function("player => !player.isConnected", arg=first_player)
    expect(page.get_by_role("button", name="I agree")).to_be_visible()


def test_slow_event_is_sent_twice_and_then_fails(server, open_page):
    page = open_page(server.urls["organiser"], DESKTOP)
    open_tab(page, "Plan")
    page.wait_for_function("gradioRequests.isIdle()")
    page.clock.install()
    stalled_routes = []
    page.route(EVENT_URL_PATTERN, lambda route: stalled_routes.append(route))

    with page.expect_request(EVENT_URL_PATTERN):
        click_button(page, "Plan")
    with page.expect_request(EVENT_URL_PATTERN):
        page.clock.fast_forward("00:31")
    page.clock.fast_forward("05:01")
    expect(page.get_by_text("Sikia took too long to answer")).to_be_visible()
    assert len(stalled_routes) == 2

    for route in stalled_routes:
        route.abort()
    page.unroute(EVENT_URL_PATTERN)
    click_button(page, "Plan")
    expect(page.get_by_text("To detect 0.4")).to_be_visible()


def test_dynamic_choice_stays_valid_and_upload_expires_after_server_restart(server, database, open_page, tmp_path):
    study, code = create_tone_study(database, tmp_path, name="pilot")
    scores = itertools.cycle([1, 4, 2, 5, 3])
    for _ in range(10):  # A pilot needs 40 ratings.
        simulate_listener(database, study, code, lambda _: next(scores))
    page = open_page(server.urls["organiser"], DESKTOP)
    open_tab(page, "Plan")
    select_dropdown_option(page, "How much ratings vary", "As in a file of ratings")
    (tmp_path / "ratings.csv").write_text("listener,system,utterance,score")
    upload_file(page, tmp_path / "ratings.csv")
    select_dropdown_option(page, "How much ratings vary", "As in one of my studies")
    select_dropdown_option(page, "Pilot study", "pilot")
    server.kill()
    click_button(page, "Plan")
    server.start()
    expect(page.get_by_text("vary like those of pilot")).to_be_visible()
    select_dropdown_option(page, "How much ratings vary", "As in a file of ratings")
    click_button(page, "Plan")
    expect(page.get_by_role("alert")).to_contain_text("ratings.csv is no longer on the server")


def test_expired_upload_gets_inline_message(server, open_page, tmp_path):
    (tmp_path / "lines.txt").write_text("Karibu.\n")
    page = open_page(server.urls["organiser"])
    open_tab(page, "Evaluate")
    with page.expect_response("**/upload?*") as upload:
        upload_file(page, tmp_path / "lines.txt")
    Path(upload.value.json()[0]).unlink()
    click_button(page, "Evaluate")
    expect(page.get_by_role("alert")).to_contain_text("lines.txt is no longer on the server")
