"""The organiser's Results tab."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.helpers.browser import (
    DESKTOP,
    click_button,
    download_file,
    get_field,
    is_within_viewport_width,
    open_tab,
    reload_page,
    save_screenshot,
    select_dropdown_option,
    simulate_disconnection,
)
from tests.helpers.factories import create_tone_study, simulate_listener
from tests.helpers.gradio_components import clear_file, expect_table_row, get_table, upload_file


def expect_mean(page, title, mean):
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect(page.get_by_role("group", name="Means")).to_contain_text(mean)


@pytest.fixture
def studies(server, database, tmp_path):
    """Three studies with their invitation codes, each rated by one listener with a constant score of 1, 2 or 3."""
    studies_by_name = {name: create_tone_study(database, tmp_path, name=name) for name in ("first", "second", "third")}
    for score, (study, code) in enumerate(studies_by_name.values(), 1):
        simulate_listener(database, study, code, lambda _, score=score: score, comment="<b>hiss")
    return studies_by_name


def test_study_results_follow_dropdown_through_disconnection_and_reload(studies, fault_proxy, open_page):
    page = open_page(fault_proxy.organiser_url, DESKTOP)
    page.get_by_role("tab", name="Results").dblclick()
    expect_mean(page, "third", "3.00")
    select_dropdown_option(page, "Study", "first")
    select_dropdown_option(page, "Study", "second")
    expect_mean(page, "second", "2.00")
    with simulate_disconnection(page, fault_proxy):
        select_dropdown_option(page, "Study", "first")
    expect_mean(page, "first", "1.00")
    reload_page(page, "Results")
    expect_mean(page, "first", "1.00")


def test_study_results_refresh_and_keep_sections_open(studies, server, database, open_page):
    page = open_page(server.urls["organiser"], DESKTOP)
    open_tab(page, "Results")
    page.get_by_text("The worst clips").click()
    expect(page.locator("blockquote").first).to_have_text("<b>hiss")
    assert page.locator(".clip audio").first.evaluate("audio => audio.play().then(() => audio.duration)") > 0.2

    simulate_listener(database, *studies["third"], lambda _: 4)
    expect(page.locator(".study-progress").filter(visible=True)).to_contain_text("2finished")
    assert "3.50" in page.get_by_role("group", name="Means").first.inner_text()
    assert page.locator("blockquote").first.is_visible()
    save_screenshot(page, "results-desktop")


def open_ratings_panel(page):
    open_tab(page, "Results")
    page.get_by_role("radio", name="collected elsewhere").check()


def write_ratings(directory, winner):
    """Write `winner`.csv, in which system A has a mean of 2.5 and system `winner` a mean of 3.5."""
    rows = [
        f"r{rater};{system};s{sentence};{2 + (system == winner) + (rater + sentence) % 2}"
        for rater in range(6)
        for system in ("A", winner)
        for sentence in range(6)
    ]
    path = directory / f"{winner}.csv"
    path.write_text("\n".join(["Rater;Model;Sentence;Rating", *rows]))
    return path


def expect_summary(page, winner):
    expect_mean(page, f"{winner}.csv", "3.50")
    expect(page.locator(".conclusion").filter(visible=True)).to_have_text(f"{winner} is preferred to A.")


def test_ratings_summary_follows_file_through_disconnection_and_reload(fault_proxy, database, open_page, tmp_path):
    simulate_listener(database, *create_tone_study(database, tmp_path))
    page = open_page(fault_proxy.organiser_url, color_scheme="dark")
    open_ratings_panel(page)
    for winner in "BC":
        upload_file(page, write_ratings(tmp_path, winner))
        expect_summary(page, winner)
        clear_file(page)
        expect(page.get_by_role("heading", name=f"{winner}.csv")).to_have_count(0)

    upload_file(page, write_ratings(tmp_path, "D"))
    expect_summary(page, "D")
    open_tab(page, "Studies")
    open_tab(page, "Results")
    with simulate_disconnection(page, fault_proxy):
        click_button(page, "Summarise", double_click=True)
    expect_summary(page, "D")
    reload_page(page, "Results")
    expect_summary(page, "D")
    assert is_within_viewport_width(page)
    save_screenshot(page, "results-phone")


def test_uploaded_ratings_are_not_served_by_public_app(server, open_page, tmp_path):
    page = open_page(server.urls["organiser"])
    open_ratings_panel(page)
    with page.expect_response("**/upload?*") as upload:
        upload_file(page, write_ratings(tmp_path, "B"))
    (cached_path,) = upload.value.json()
    assert page.request.get(f"{server.url}/organiser/gradio_api/file={cached_path}").ok
    assert httpx.get(f"{server.url}/gradio_api/file={cached_path}").status_code == 404


def test_sign_in_form_accepts_padded_key_and_sign_out_ends_session(server, open_page):
    page = open_page(f"{server.url}/organiser")
    page.get_by_label("Key").fill(f" {server.urls['organiser'].split('=')[1]} ")
    page.keyboard.press("Enter")
    click_button(page, "Sign out")
    expect(page.get_by_label("Key")).to_be_visible()
    page.goto(f"{server.url}/organiser/")
    expect(page.get_by_label("Key")).to_be_visible()


def write_equal_ratings(path, header):
    """Write ratings in which both systems have a mean of 3.5."""
    rows = [
        f"p{rater},{system},s{item},{3 + (rater + item + len(system)) % 2}"
        for rater in range(8)
        for system in ("x", "yy")
        for item in range(8)
    ]
    path.write_text("\n".join([header, *rows]))
    return path


def test_unrecognised_columns_are_selected_by_hand_and_reset_for_next_file(server, open_page, tmp_path):
    page = open_page(server.urls["organiser"], DESKTOP)
    open_ratings_panel(page)
    upload_file(page, write_equal_ratings(tmp_path / "unusual.csv", "who,what,which,mark"))
    expect(get_table(page).get_by_role("columnheader")).to_contain_text(["who", "what", "which", "mark"])
    expect_table_row(page, 0, ["p0", "x", "s0", "4"])
    for label, column_name in {"Listener column": "who", "System column": "what", "Utterance column": "which"}.items():
        select_dropdown_option(page, label, column_name)
    reload_page(page, "Results")
    expect_table_row(page, 0, ["p0", "x", "s0", "4"])
    select_dropdown_option(page, "Score columns", "mark")
    page.keyboard.press("Escape")
    save_screenshot(page, "results-unrecognised")
    click_button(page, "Summarise")
    expect_mean(page, "unusual.csv", "3.50")

    click_button(page, "Test whether two systems are as good as each other")
    get_field(page, "Equivalence margin").fill("0.5")
    clear_file(page)
    upload_file(page, write_equal_ratings(tmp_path / "standard.csv", "rater,model,item,score"))
    expect_mean(page, "standard.csv", "3.50")
    expect(page.get_by_text("They are equivalent within ±0.50")).to_be_visible()
    assert download_file(page, "Plot (PDF)").startswith(b"%PDF")


def test_ratings_summary_is_cleared_and_recomputed_when_plan_changes(server, open_page, tmp_path):
    page = open_page(server.urls["organiser"], DESKTOP)
    open_ratings_panel(page)
    upload_file(page, write_ratings(tmp_path, "B"))
    expect(page.get_by_text("This is a fixed-sample analysis")).to_be_visible()
    click_button(page, "Planned listeners and threshold")
    page.get_by_role("spinbutton", name="Planned listeners").fill("40")
    expect(page.get_by_role("heading", name="B.csv")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.get_by_text("6 of the 40 planned listeners").first).to_be_visible()
