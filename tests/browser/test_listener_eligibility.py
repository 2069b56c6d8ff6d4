"""Listeners on the listener page: shared devices, withdrawal, screening and crowd platforms."""

import re

import pytest
from playwright.sync_api import expect

from sikia.db.records import StudyState
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.studies.management import revise_study, set_study_state
from tests.helpers.browser import (
    NARROW_PHONE,
    activate_button,
    answer_trial,
    click_button,
    expect_completion_screen,
    get_button,
    is_within_viewport_width,
    play_trial_clips,
    save_screenshot,
    start_listening_test,
    wait_for_trial,
)
from tests.helpers.factories import simulate_listener

NATIVE_SPEAKER_QUESTION = {
    "id": "native",
    "text": "Is Swahili your first language?",
    "choices": ["Yes", "No"],
    "accept": ["Yes"],
}


@pytest.fixture
def server(listen_only_server):
    return listen_only_server


def join_with_nickname(page, nickname):
    page.get_by_label("give yourself a name").fill(nickname)
    page.keyboard.press("Enter")


def complete_sessions(page, score_by_nickname):
    """Complete a two-trial study once per nickname on one device, ending on the welcome screen."""
    for nickname, score in score_by_nickname.items():
        join_with_nickname(page, nickname)
        answer_trial(page, 0, score)
        answer_trial(page, 1, score)
        expect_completion_screen(page)
        page.reload()
        expect(page.get_by_role("heading", name="Who are you?")).to_be_visible()
        activate_button(page, "Start for another person")


def test_shared_device_lists_each_listener_with_progress(server, create_study, open_page):
    _, code = create_study(sentence_count=2)
    page = open_page(f"{server.url}/l/{code}")
    complete_sessions(page, {"Amina": 1, "Baraka": 5})
    join_with_nickname(page, "")
    answer_trial(page, 0, 3)
    activate_button(page, "Stop and continue later")

    page.reload()

    expect(page.locator(".listener-option b")).to_have_text([re.compile("▲ .*[0-9]"), "● Baraka", "★ Amina"])
    expect(page.get_by_role("button", name="Continue (1 of 2)")).to_be_visible()
    save_screenshot(page, "listener-selection")


def test_withdrawal_on_shared_device_deletes_only_selected_listener(server, database, create_study, open_page):
    study, code = create_study(sentence_count=2)
    page = open_page(f"{server.url}/l/{code}")
    complete_sessions(page, {"Amina": 1, "Baraka": 5})
    page.reload()
    activate_button(page, "Amina")

    page.on("dialog", lambda dialog: dialog.accept())
    with page.expect_event("dialog") as confirmation:
        activate_button(page, "Delete my answers")

    expect(page.get_by_text("Your answers have been deleted")).to_be_visible()
    assert "Amina" in confirmation.value.message
    assert load_study_responses(database, study.name).rows["score"].tolist() == [5, 5]


def test_late_completion_does_not_replace_listener_selection(server, create_study, open_page):
    _, code = create_study(sentence_count=2)
    page = open_page(f"{server.url}/l/{code}")
    complete_sessions(page, {"Amina": 1})
    held_routes = []
    page.route("**/answers/1", lambda route: held_routes.append(route))
    join_with_nickname(page, "Baraka")
    answer_trial(page, 0, 5)
    with page.expect_request("**/answers/1"):
        answer_trial(page, 1, 5)
    activate_button(page, "Start for another person")

    held_routes[0].continue_()
    page.evaluate("document.querySelector('sikia-player').outbox.flush()")

    expect(page.get_by_role("heading", name="Who are you?")).to_be_visible()


def test_pause_works_after_withdrawal_in_another_tab(server, create_study, open_page):
    _, code = create_study()
    page = start_listening_test(open_page, server, code)
    wait_for_trial(page, 0)
    page.evaluate("localStorage.clear()")

    activate_button(page, "Stop and continue later")

    expect(page.get_by_role("button", name="Continue (0 of 4)")).to_be_visible()


def test_listener_finishes_after_study_closes(server, database, create_study, open_page):
    study, code = create_study(sentence_count=2)
    page = start_listening_test(open_page, server, code)
    answer_trial(page, 0, 3)
    set_study_state(database, study.name, StudyState.CLOSED)

    page.reload()
    answer_trial(page, 1, 4)

    expect_completion_screen(page)


def test_join_reports_study_that_filled_after_page_loaded(server, database, create_study, open_page):
    study, code = create_study(most_listeners=1)
    page = open_page(f"{server.url}/l/{code}")
    simulate_listener(database, study, code)

    page.keyboard.press("Enter")

    expect(page.get_by_text("all the listeners that it needs")).to_be_visible()


def test_nickname_is_never_sent_to_server(server, create_study, open_page):
    _, code = create_study(sentence_count=2)
    page = open_page(f"{server.url}/l/{code}")
    requests = []
    page.on("request", lambda request: requests.append(f"{request.url} {request.post_data}"))

    complete_sessions(page, {"Amina": 1})

    assert any("/answers/1" in request for request in requests)
    assert not any("Amina" in request for request in requests)


def test_offline_withdrawal_from_closed_study_is_sent_on_next_visit(server, database, create_study, open_page):
    study, code = create_study()
    page = start_listening_test(open_page, server, code)
    with page.expect_response(re.compile("/answers/0")):
        answer_trial(page, 0, 3)
    set_study_state(database, study.name, StudyState.CLOSED)
    page.reload()
    activate_button(page, "Stop and continue later")

    page.context.set_offline(True)
    page.on("dialog", lambda dialog: dialog.accept())
    activate_button(page, "Delete my answers")
    expect(page.get_by_text("will be deleted as soon as")).to_be_visible()
    page.goto("about:blank")
    page.context.set_offline(False)
    assert len(load_study_responses(database, study.name).rows) == 1

    with page.expect_response(lambda response: response.request.method == "DELETE"):
        page.goto(f"{server.url}/l/{code}")
    assert load_study_responses(database, study.name).listeners.empty


def test_listener_is_asked_to_restart_when_study_is_revised(server, database, create_study, open_page):
    study, code = create_study()
    page = start_listening_test(open_page, server, code)
    wait_for_trial(page, 0)
    play_trial_clips(page)
    revise_study(database, study.name, {"trials": 2, "practice": 0}, restart_listeners=True)

    answer_trial(page, 0, 3)

    expect(page.get_by_role("alert")).to_contain_text("The test was changed after you began")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="1 of 2")).to_be_visible()


def test_questionnaire_requires_screening_answer(server, create_study, open_page):
    _, code = create_study(listener_questions=[NATIVE_SPEAKER_QUESTION])
    page = start_listening_test(open_page, server, code)

    page.keyboard.press("Enter")

    expect(page.locator(".hint")).to_have_text("Answer the questions marked *.")
    save_screenshot(page, "questionnaire-required")


def test_double_click_on_start_does_not_activate_questionnaire(server, create_study, open_page):
    _, code = create_study(about=["first_language", "dialect", "headphones", "noise"])
    page = open_page(f"{server.url}/l/{code}")
    # Stretch Next over the viewport, so that the second click hits it in any font.
    page.add_style_tag(content="form ~ .primary-action { position: fixed; inset: 0 }")

    click_button(page, "I agree, start", double_click=True)

    expect(page.get_by_role("heading", name="About you")).to_be_visible()


def test_double_click_on_next_selects_no_choice_when_form_scrolls(server, create_study, open_page):
    _, code = create_study(listener_questions=[NATIVE_SPEAKER_QUESTION], about=["dialect", "headphones", "noise"])
    page = open_page(f"{server.url}/l/{code}", NARROW_PHONE)
    page.keyboard.press("Enter")
    # Stretch an optional choice, so that the second click hits it in any font.
    page.add_style_tag(content="fieldset:last-child .choice:first-of-type { margin-top: -15rem; height: 100vh }")

    click_button(page, "Next", double_click=True)

    expect(page.locator(".hint")).to_have_text("Answer the questions marked *.")
    expect(page.locator("input:checked")).to_have_count(0)


def test_questionnaire_keeps_answers_and_nickname_after_reload(server, create_study, open_page):
    _, code = create_study(listener_questions=[NATIVE_SPEAKER_QUESTION], about=["dialect"])
    page = open_page(f"{server.url}/l/{code}")
    join_with_nickname(page, "Amina")
    page.get_by_role("radio", name="Yes").check()
    page.get_by_label("Your dialect").fill("Kingwana")

    page.reload()

    expect(page.get_by_role("radio", name="Yes")).to_be_checked()
    expect(page.get_by_label("Your dialect")).to_have_value("Kingwana")
    activate_button(page, "Back")
    expect(page.get_by_label("give yourself a name")).to_have_value("Amina")


def test_next_listener_on_shared_device_starts_with_empty_forms(server, create_study, open_page):
    _, code = create_study(about=["dialect"])
    page = open_page(f"{server.url}/l/{code}")
    join_with_nickname(page, "Amina")
    page.get_by_label("Your dialect").fill("Kingwana")
    page.keyboard.press("Enter")
    activate_button(page, "Stop and continue later")

    activate_button(page, "Start for another person")

    expect(page.get_by_label("give yourself a name")).to_have_value("")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your dialect")).to_have_value("")


def test_ineligible_listener_is_rejected_and_does_not_fill_study(server, database, create_study, open_page):
    study, code = create_study(listener_questions=[NATIVE_SPEAKER_QUESTION], most_listeners=1)
    page = start_listening_test(open_page, server, code)
    page.get_by_role("radio", name="No").check()
    page.keyboard.press("Enter")
    expect(page.get_by_text("for another group of listeners")).to_be_visible()

    simulate_listener(database, study, code, about={"native": "0"})

    late_page = open_page(f"{server.url}/l/{code}")
    expect(late_page.get_by_text("all the listeners that it needs")).to_be_visible()


def test_headphone_check_plays_each_round_once_and_rejects_on_failure(server, create_study, open_page):
    _, code = create_study(headphone_check=True)
    page = start_listening_test(open_page, server, code)
    expect(page.get_by_text("This is an example")).to_be_visible()
    answer_trial(page, 0, "")
    wait_for_trial(page, 1)
    play_trial_clips(page)
    expect(get_button(page, "Play again")).to_be_disabled()
    assert is_within_viewport_width(page)

    # Each burst is correct in two of the six rounds, so a constant answer is wrong twice within four rounds.
    for trial_index in range(1, 5):
        with page.expect_response(re.compile(f"/answers/{trial_index}")) as response:
            answer_trial(page, trial_index, 2)
        if response.value.json()["completion"]:
            break

    expect(page.get_by_text("This test needs headphones")).to_be_visible()


@pytest.mark.parametrize("query", ["", "?PID={{%PROLIFIC_PID%}}", "?PID=+"])
def test_crowd_link_is_rejected_without_worker_id(server, create_study, open_page, query):
    _, code = create_study(crowd={"id_parameter": "PID"})
    page = open_page(f"{server.url}/l/{code}{query}")
    expect(page.get_by_text("lacks your worker id")).to_be_visible()


def answer_screening_question(page, choice):
    page.get_by_role("radio", name=choice).check()
    page.keyboard.press("Enter")


@pytest.fixture
def screened_out_page(server, create_study, open_page):
    """The page of a crowd worker whom the questionnaire has just rejected. Its clock is paused."""
    crowd_settings = {
        "id_parameter": "PID",
        "completion_code": "DONE42",
        "screened_out_code": "OUT42",
        "screened_out_redirect": f"{server.url}/health?cc=OUT42",
    }
    _, code = create_study(listener_questions=[NATIVE_SPEAKER_QUESTION], crowd=crowd_settings)
    page = start_listening_test(open_page, server, code, "?PID=worker7")
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    answer_screening_question(page, "No")
    expect(page.locator(".completion-code")).to_have_text("OUT42")
    return page


def test_screened_out_worker_is_redirected_with_own_code(screened_out_page, server):
    screened_out_page.clock.fast_forward("00:10")
    expect(screened_out_page).to_have_url(f"{server.url}/health?cc=OUT42")


def test_screened_out_worker_cannot_rejoin_after_withdrawal(screened_out_page):
    page = screened_out_page
    page.on("dialog", lambda dialog: dialog.accept())
    activate_button(page, "Delete my answers")
    expect(page.get_by_text("Your answers have been deleted")).to_be_visible()

    page.reload()
    activate_button(page, "I agree, start")
    answer_screening_question(page, "Yes")

    expect(page.get_by_text("You have already taken part")).to_be_visible()
    expect(page.locator(".completion-code")).to_have_text("OUT42")
    expect(get_button(page, "Delete my answers")).to_have_count(0)


def test_crowd_worker_is_redirected_to_platform_on_completion(server, create_study, open_page):
    redirect_url = f"{server.url}/health?cc=DONE42"
    crowd_settings = {"id_parameter": "PID", "completion_code": "DONE42", "redirect": redirect_url}
    _, code = create_study(sentence_count=1, crowd=crowd_settings)
    page = start_listening_test(open_page, server, code, "?PID=worker7")

    answer_trial(page, 0, 3)

    expect(page).to_have_url(redirect_url)
