"""The organiser's Plan tab."""

import pytest
from playwright.sync_api import expect

from sikia.listening.analysis.power_analysis import compute_detectable_difference, plan_sample_sizes
from tests.helpers.browser import (
    click_button,
    expect_in_viewport,
    get_field,
    is_within_viewport_width,
    open_tab,
    reload_page,
    save_screenshot,
    select_dropdown_option,
    simulate_disconnection,
)
from tests.helpers.gradio_components import get_table, upload_file


@pytest.fixture
def page(fault_proxy, open_page):
    page = open_page(fault_proxy.organiser_url)
    open_tab(page, "Plan")
    return page


def expect_plan(page, difference):
    expect_in_viewport(page.get_by_text(f"To detect {difference} among 2 systems"))
    expected_listener_counts = [
        str(count).replace("<NA>", "–") for count in plan_sample_sizes(difference)["planned_listeners"]
    ]
    expect(get_table(page).locator("[data-row][data-col='1']")).to_have_text(expected_listener_counts)
    expect_in_viewport(get_table(page))


def test_plan_follows_input_through_error_disconnection_and_reload(page, fault_proxy):
    difference_field = get_field(page, "Smallest difference")
    click_button(page, "Plan", double_click=True)
    expect_plan(page, 0.4)

    difference_field.fill("0")
    click_button(page, "Plan")
    expect(page.get_by_role("alert")).to_contain_text("difference")
    expect_in_viewport(page.get_by_role("alert"))
    expect(get_table(page)).to_have_count(0)

    difference_field.fill("0.3")
    with simulate_disconnection(page, fault_proxy):
        click_button(page, "Plan")
    expect_plan(page, 0.3)

    difference_field.fill("0.5")
    reload_page(page, "Plan")
    click_button(page, "Plan")
    expect_plan(page, 0.5)
    assert is_within_viewport_width(page)
    save_screenshot(page, "plan")


def test_plan_reports_detectable_difference_on_scale_of_test(page):
    page.get_by_role("radio", name="What can I detect").check()
    click_button(page, "Plan")
    expected_difference = compute_detectable_difference(20, 30)["difference"][0]
    expect_in_viewport(page.get_by_text(f"a difference of {expected_difference:.2f}"))

    select_dropdown_option(page, "Test", "The better of two (preference)")
    click_button(page, "Plan")
    expect_in_viewport(page.get_by_text("can detect a preference of"))


def test_plan_uses_selected_question_of_results_file_and_columns(page, tmp_path):
    rows = [
        f"p{rater},{system},s{item},{1 + (rater * item + len(system)) % 5},{3 + (rater + item) % 2}"
        for rater in range(6)
        for system in ("x", "yy")
        for item in range(6)
    ]
    (tmp_path / "pilot.csv").write_text("\n".join(["who,model,item,naturalness,rhythm", *rows]))
    open_tab(page, "Results")
    page.get_by_role("radio", name="collected elsewhere").check()
    upload_file(page, tmp_path / "pilot.csv")
    select_dropdown_option(page, "Listener column", "who")

    open_tab(page, "Plan")
    select_dropdown_option(page, "How much ratings vary", "As in the Results tab's file and columns")
    click_button(page, "Plan")
    expect(page.get_by_role("alert")).to_contain_text("This pilot has 2 questions")
    page.get_by_role("radio", name="rhythm").check()
    click_button(page, "Plan")
    expect(page.get_by_text("vary like those in pilot.csv for “rhythm”")).to_be_visible()
    assert is_within_viewport_width(page)
    save_screenshot(page, "plan-pilot")
