"""The listener page: playback rules, blinding, and recovery from network and storage faults."""

import json
import re
from collections import Counter
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.studies.invitations import ensure_personal_links
from tests.helpers.browser import (
    CLIP_PREFETCH_EXPRESSION,
    DESKTOP,
    DISABLE_DOUBLE_CLICK_GUARD_SCRIPT,
    activate_button,
    answer_trial,
    expect_completion_screen,
    get_button,
    get_trial_count,
    list_rendered_fonts,
    play_trial_clips,
    save_screenshot,
    start_listening_test,
    wait_for_trial,
)
from tests.helpers.factories import SYSTEMS, join_new_listener

STORAGE_FIXTURE_PATH = Path(__file__).parents[1] / "js" / "fixtures" / "listener-storage.json"
MAX_PAGE_BYTES = 60_000
MAX_COMPRESSED_PAGE_BYTES = 17_000
UNBLINDING_PATTERN = rb'(tacotron|vits|piper|orpheus|sentence|study)zq|damaged|attention|"repeat"|\.wav|libFLAC'
IS_OUTBOX_EMPTY = "!Object.keys(localStorage).some((key) => key.includes(':answer:'))"


@pytest.fixture
def server(listen_only_server):
    return listen_only_server


def load_scores(database, study):
    return load_study_responses(database, study.name).rows["score"].tolist()


def create_personal_code(database, study):
    return ensure_personal_links(database, study.name, 1)["invited-0001"].removeprefix("/l/")


def run_when_playback_starts(page, statement):
    """Run the JavaScript `statement`, in which `audio` is the element, when the next clip starts."""
    listener = f"({{target: audio}}) => setTimeout(() => {{ {statement} }})"
    page.evaluate(f"addEventListener('playing', {listener}, {{once: true, capture: true}})")


def test_page_loads_in_one_small_request(server, create_study, open_page):
    _, code = create_study()
    page = open_page(f"{server.url}/l/{code}", DESKTOP, extra_http_headers={})
    expect(get_button(page, "I agree, start")).to_be_visible()
    save_screenshot(page, "welcome-desktop")

    navigation = page.evaluate("performance.getEntriesByType('navigation')[0].toJSON()")
    resource_urls = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert navigation["decodedBodySize"] < MAX_PAGE_BYTES
    assert navigation["encodedBodySize"] < MAX_COMPRESSED_PAGE_BYTES
    # The Sinhala language button needs the font, on a device that has none. Rendering does not wait for it.
    assert [url for url in resource_urls if not url.endswith("sinhala.woff2")] == []


def test_answers_are_stored_once_in_balanced_cells_despite_faults(server, database, create_study, open_page):
    sentence_count = 20
    study, code = create_study(SYSTEMS, sentence_count, duration_s=0.05, practice=0)
    pages = [start_listening_test(open_page, server, code) for _ in SYSTEMS]
    offline_page, reloading_page, double_clicking_page, late_reloading_page = pages
    expected_scores = [[1 + (offset + index) % 5 for index in range(sentence_count)] for offset in range(len(pages))]

    for trial_index in range(sentence_count):
        match trial_index:
            case 3:
                offline_page.evaluate(CLIP_PREFETCH_EXPRESSION)
                offline_page.context.set_offline(True)
            case 5:
                expect(offline_page.get_by_role("status")).to_contain_text("No connection")
                offline_page.context.set_offline(False)
            case 8 | 9:
                reloading_page.reload()
            case 13:
                for page in pages:
                    page.evaluate(CLIP_PREFETCH_EXPRESSION)
                server.kill()
            case 15:
                server.start()
                late_reloading_page.reload()  # Two answers may still be in its outbox.
        for page, scores in zip(pages, expected_scores, strict=True):
            wait_for_trial(page, trial_index)
            play_trial_clips(page)
            page.get_by_role("radio").nth(scores[trial_index] - 1).check()
            page.locator(".primary-action").click(click_count=2 if page is double_clicking_page else 1)
    for page in pages:
        expect_completion_screen(page)

    rows = load_study_responses(database, study.name).rows
    assert sorted(scores.tolist() for _, scores in rows.groupby("listener")["score"]) == sorted(expected_scores)
    rating_count_by_cell = Counter(zip(rows["system"], rows["utterance"], strict=True))
    assert list(rating_count_by_cell.values()) == [1] * (len(SYSTEMS) * sentence_count)


def test_answer_is_resent_with_same_id_when_response_is_lost(fault_proxy, database, create_study, open_page):
    study, code = create_study(sentence_count=2)
    page = start_listening_test(open_page, fault_proxy, code)
    wait_for_trial(page, 0)
    page.evaluate(CLIP_PREFETCH_EXPRESSION)
    sent_answers = []
    page.on("request", lambda request: request.method == "PUT" and sent_answers.append(request.post_data_json))

    fault_proxy.drop_next_response("/answers/0")
    answer_trial(page, 0, 4)
    expect(page.get_by_role("status")).to_contain_text("No connection")
    fault_proxy.reconnect()
    answer_trial(page, 1, 2)
    expect_completion_screen(page)

    *first_answer_ids, second_answer_id = (answer["answer_id"] for answer in sent_answers)
    assert len(first_answer_ids) > 1
    assert len(set(first_answer_ids)) == 1
    assert second_answer_id not in first_answer_ids
    assert load_scores(database, study) == [4, 2]


def test_responses_and_storage_reveal_no_system_file_or_check(server, create_study, browser):
    _, code = create_study(SYSTEMS, 8, attention_checks=1, repeats=1, practice=1)
    responses = []

    def record_response(route):
        response = route.fetch()
        responses.append((route.request.url, str(response.headers), response.body()))
        route.fulfill(response=response)

    with browser.new_page() as page:
        page.add_init_script(DISABLE_DOUBLE_CLICK_GUARD_SCRIPT)
        page.route("**/*", record_response)
        page.goto(f"{server.url}/l/{code}")
        page.keyboard.press("Enter")
        for trial_index in range(get_trial_count(page)):
            answer_trial(page, trial_index, 1)
        expect_completion_screen(page)
        storage_json = page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    received_bytes = b"".join(url.encode() + headers.encode() + body for url, headers, body in responses)
    assert not re.search(UNBLINDING_PATTERN, storage_json.encode() + received_bytes)
    clips = [body for url, _, body in responses if "/clips/" in url]
    assert len(clips) == len(set(clips)) == 9


def test_responses_stay_locked_when_clip_is_skipped_by_seeking(server, create_study, open_page):
    _, code = create_study(duration_s=1.5)
    page = open_page(f"{server.url}/l/{code}")
    run_when_playback_starts(page, "audio.currentTime = audio.duration")
    page.keyboard.press("Enter")
    page.wait_for_function("document.querySelector('audio').ended")
    expect(get_button(page, "Play")).to_be_visible()

    page.keyboard.type("5\n")

    expect(page.get_by_role("radio").first).to_be_disabled()
    expect(page.get_by_role("heading", name="1 of 4")).to_be_visible()


def test_interrupted_clip_can_be_replayed_and_next_clip_starts_at_zero(server, database, create_study, open_page):
    study, code = create_study(duration_s=1.5)
    page = open_page(f"{server.url}/l/{code}")
    run_when_playback_starts(page, "audio.pause(); window.wasInterrupted = true")  # As a phone call does.
    page.keyboard.press("Enter")
    page.wait_for_function("window.wasInterrupted")
    expect(get_button(page, "Play")).to_be_visible()
    expect(page.get_by_role("radio").first).to_be_disabled()

    answer_trial(page, 0, 4)

    page.wait_for_function("document.querySelector('audio').played.length")
    assert page.evaluate("document.querySelector('audio').played.start(0)") == 0
    page.wait_for_function(IS_OUTBOX_EMPTY)
    assert load_scores(database, study) == [4]


def test_clip_counts_as_heard_when_headset_pauses_and_resumes_it(server, create_study, open_page):
    _, code = create_study(duration_s=1.5)
    page = open_page(f"{server.url}/l/{code}")
    run_when_playback_starts(page, "setTimeout(() => { audio.pause(); window.wasPaused = true; }, 200)")
    page.keyboard.press("Enter")
    page.wait_for_function("window.wasPaused")
    expect(get_button(page, "Play")).to_be_visible()

    page.evaluate("document.querySelector('audio').play()")

    expect(page.get_by_role("radio").first).to_be_enabled()


def test_trial_shows_sentence_when_show_text_is_set(server, create_study, open_page):
    _, code = create_study(show_text=True)
    page = start_listening_test(open_page, server, code)
    expect(page.locator("blockquote")).to_contain_text("walifika")


def test_secondary_button_ignores_click_that_follows_screen_change(server, create_study, open_page):
    _, code = create_study()
    page = start_listening_test(open_page, server, code)
    wait_for_trial(page, 0)
    pause_button = get_button(page, "Stop and continue later")

    page.evaluate("window.sikiaDoubleClickIntervalMs = Infinity")
    pause_button.click()
    expect(page.get_by_role("heading", name="1 of 4")).to_be_visible()

    page.evaluate("window.sikiaDoubleClickIntervalMs = 0")
    pause_button.click()
    expect(page.get_by_text("Your place is saved")).to_be_visible()


def test_crowd_worker_completes_all_steps_on_two_devices_and_gets_code_last(server, database, create_study, open_page):
    study, code = create_study(
        sentence_count=2,
        about=["dialect", "noise"],
        volume_step=True,
        questions=["naturalness", "accent"],
        crowd={"id_parameter": "PID", "completion_code": "DONE42", "redirect": "https://example.org/done"},
    )
    assert "DONE42" not in httpx.get(f"{server.url}/l/{code}").text
    page = open_page(f"{server.url}/l/{code}?PID=worker7")
    page.get_by_role("button", name="Kiswahili").click()
    page.get_by_role("button", name="Nakubali").click()
    page.get_by_label("Lahaja").fill("Kingwana")
    page.get_by_role("radio", name="Patulivu").check()
    save_screenshot(page, "questionnaire")
    page.keyboard.press("Enter")
    answer_trial(page, 0, "")
    wait_for_trial(page, 1)
    play_trial_clips(page)
    page.keyboard.type("42")
    page.get_by_text("Ongeza maoni").click()
    page.get_by_role("textbox").press_sequentially("1 sawa")
    save_screenshot(page, "two-questions")
    page.locator(".primary-action").click()
    page.wait_for_function(IS_OUTBOX_EMPTY)

    second_device = start_listening_test(open_page, server, code, "?PID=worker7")
    second_device.keyboard.press("Enter")
    answer_trial(second_device, 2, "51")

    expect(second_device.get_by_text("DONE42")).to_be_visible()
    expect(second_device.get_by_text("You can close this page")).to_have_count(0)
    responses = load_study_responses(database, study.name)
    listener_rows = responses.listeners[["external_id", "dialect", "noise"]].to_numpy().tolist()
    assert listener_rows == [["worker7", "Kingwana", "Quiet"]]
    rating_rows = responses.get_ratings().frame[["question", "score", "comment"]].to_numpy().tolist()
    assert rating_rows[:2] == [["accent", 1, "1 sawa"], ["naturalness", 4, "1 sawa"]]


def test_welcome_screen_shows_markup_in_study_strings_as_text(server, create_study, open_page):
    _, code = create_study(strings={"en": {"consent": "<img src=x> We study voices."}})
    page = open_page(f"{server.url}/l/{code}")
    expect(page.get_by_text("<img src=x> We study voices.")).to_be_visible()


def test_welcome_screen_keeps_selected_language_after_reload(server, create_study, open_page):
    _, code = create_study()
    page = open_page(f"{server.url}/l/{code}")
    sinhala_heading = page.get_by_role("heading", name="සවන්දීමේ")
    page.get_by_role("button", name="සිංහල").click()
    expect(sinhala_heading).to_be_visible()
    save_screenshot(page, "welcome-si")

    page.reload()

    expect(sinhala_heading).to_be_visible()


def test_english_welcome_screen_draws_sinhala_button_in_sinhala_font(server, create_study, open_page):
    _, code = create_study()
    page = open_page(f"{server.url}/l/{code}")
    expect(get_button(page, "සිංහල")).to_be_visible()

    page.evaluate("document.fonts.ready.then(() => new Promise(requestAnimationFrame))")

    assert "Sinhala" in "".join(list_rendered_fonts(page, "button[lang=si]"))


def test_late_language_response_does_not_replace_trial(server, create_study, open_page):
    _, code = create_study(sentence_count=1)
    page = open_page(f"{server.url}/l/{code}")
    held_routes = []
    page.route("**/study?lang=sw", lambda route: held_routes.append(route))
    activate_button(page, "Kiswahili")
    activate_button(page, "I agree, start")
    wait_for_trial(page, 0)

    with page.expect_request_finished(lambda request: request.url.endswith("lang=sw")):
        held_routes[0].continue_()
    answer_trial(page, 0, 3)

    expect_completion_screen(page)


def test_study_is_completed_in_language_whose_name_is_not_bcp_47(server, create_study, open_page):
    _, code = create_study(sentence_count=1, languages=["zulu"], strings={"zulu": {"thanks": "Ngiyabonga!"}})
    page = start_listening_test(open_page, server, code)
    answer_trial(page, 0, 3)
    expect_completion_screen(page, "Ngiyabonga!")

    page.reload()

    expect(page.get_by_role("heading", name="Who are you?")).to_be_visible()


def test_script_error_shows_message_and_recovers_on_retry(server, create_study, browser):
    _, code = create_study()
    with browser.new_page() as page:
        page.add_init_script(DISABLE_DOUBLE_CLICK_GUARD_SCRIPT)
        page.add_init_script("URLSearchParams.prototype.has = null")
        page.add_init_script("window.undoFault = () => { URLSearchParams.prototype.has = () => false; }")
        page.goto(f"{server.url}/l/{code}")
        expect(page.get_by_role("alert")).to_contain_text("Something went wrong")
        page.evaluate("undoFault()")

        activate_button(page, "Try again")

        expect(get_button(page, "I agree, start")).to_be_visible()


def test_listener_whose_clips_all_fail_is_told_reason(server, create_study, open_page):
    trial_count = 4
    _, code = create_study(sentence_count=trial_count)
    page = open_page(f"{server.url}/l/{code}")
    page.add_init_script("URL.createObjectURL = () => 'data:audio/flac,undecodable'")
    page.reload()
    page.keyboard.press("Enter")

    # One failed retry exceeds a fifth of four trials. The page requests the next retry's clip before it knows that.
    for trial_index in range(trial_count + 1):
        wait_for_trial(page, trial_index)
        expect(page.locator(".hint")).to_contain_text("could not be played")
        activate_button(page, "This clip did not play")

    expect(page.get_by_text("Too many clips did not play")).to_be_visible()
    page.evaluate(CLIP_PREFETCH_EXPRESSION)  # Waits for the refused clip request.
    expect(page.get_by_text("Too many clips did not play")).to_be_visible()


def test_personal_link_resumes_on_another_device_in_session_language(server, database, create_study, open_page):
    study, _ = create_study(sentence_count=2)
    code = create_personal_code(database, study)
    first_device = start_listening_test(open_page, server, code, "?lang=sw")
    with first_device.expect_response(re.compile("/answers/0")):
        answer_trial(first_device, 0, 3)

    second_device = open_page(f"{server.url}/l/{code}")
    answer_trial(second_device, 1, 4)

    expect_completion_screen(second_device, "Asante!")
    assert len(load_study_responses(database, study.name).listeners) == 1


def test_trials_reported_unplayable_offline_are_retried_at_end(server, database, create_study, open_page):
    trial_count = 5
    study, code = create_study(sentence_count=trial_count, duration_s=0.05)
    page = start_listening_test(open_page, server, code)
    wait_for_trial(page, 0)
    page.context.set_offline(True)
    for trial_index in range(trial_count + 1):
        wait_for_trial(page, trial_index)
        get_button(page, "This clip did not play").press("Enter")
    # The first retry cannot be skipped until its clip has been downloaded.
    expect(page.get_by_text("The clip has not arrived yet")).to_be_visible()

    page.context.set_offline(False)
    page.locator(".screen").focus()
    for trial_index in range(trial_count, 2 * trial_count):
        answer_trial(page, trial_index, 4)

    expect_completion_screen(page)
    assert load_study_responses(database, study.name).get_ratings().frame["utterance"].nunique() == trial_count


def test_stale_window_reports_that_earlier_answer_was_kept(server, database, create_study, open_page):
    study, _ = create_study(sentence_count=2)
    code = create_personal_code(database, study)
    stale_page = start_listening_test(open_page, server, code)
    wait_for_trial(stale_page, 0)
    page = open_page(f"{server.url}/l/{code}")
    with page.expect_response(re.compile("/answers/0")):
        answer_trial(page, 0, 5)

    answer_trial(stale_page, 0, 1)

    expect(stale_page.get_by_role("alert")).to_contain_text("already answered that in another window")
    assert load_scores(database, study) == [5]


def test_pause_screen_warns_when_storage_is_blocked(server, create_study, open_page):
    _, code = create_study()
    page = open_page(f"{server.url}/l/{code}")
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('blocked') }})")
    page.reload()
    page.keyboard.press("Enter")

    get_button(page, "Stop and continue later").press("Enter")

    expect(page.get_by_text("This browser cannot save your place")).to_be_visible()


def test_page_restores_outbox_and_draft_from_earlier_storage_format(server, database, create_study, open_page):
    study, code = create_study()
    token = join_new_listener(database, code).token
    # The snapshot holds two queued answers, 4 and 2, and a draft of the third trial with 5 selected.
    fixture = json.loads(STORAGE_FIXTURE_PATH.read_text(encoding="utf-8"))
    fixture_token = json.loads(fixture["offline"]["sessionStorage"][f"sikia:/l/{fixture['code']}:current"])
    snapshot_json = json.dumps(fixture["offline"]).replace(fixture["code"], code).replace(fixture_token, token)
    page = open_page(f"{server.url}/l/{code}")
    page.evaluate(
        "snapshot => { for (const name in snapshot) Object.assign(window[name], snapshot[name]); }",
        json.loads(snapshot_json),
    )

    page.reload()
    wait_for_trial(page, 2)
    page.keyboard.press("Enter")

    wait_for_trial(page, 3)
    page.wait_for_function(IS_OUTBOX_EMPTY)
    assert load_scores(database, study) == [4, 2, 5]


def test_page_reports_unsupported_browser(server, create_study, browser):
    _, code = create_study()
    with browser.new_page() as page:
        page.goto(f"{server.url}/l/{code}")
        expect(page.get_by_text("too old")).to_be_hidden()

        page.add_init_script("delete window.customElements")
        page.reload()

        expect(page.get_by_text("too old")).to_be_visible()
