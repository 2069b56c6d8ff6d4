"""The organiser's Studies tab."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from sikia.db.records import StudyState
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.studies.invitations import ensure_personal_links
from sikia.listening.studies.management import list_studies, load_study, revise_study
from sikia.listening.studies.protocols import PROTOCOLS
from tests.helpers.browser import (
    DESKTOP,
    answer_trial,
    click_button,
    confirm_dialog,
    download_file,
    expect_in_viewport,
    get_button,
    get_field,
    is_within_viewport_width,
    reload_page,
    save_screenshot,
    select_dropdown_option,
    simulate_disconnection,
)
from tests.helpers.factories import SYSTEMS, create_tone_study, simulate_listener, write_clips
from tests.helpers.gradio_components import clear_file, expect_table_row, upload_file

SAVE_LABEL = "Check the clips and save a draft"
DIRECTORY_LABEL = "path of such a folder"
MANAGEMENT_LABEL = "Personal links and listeners"


def expect_study_card(page, name, state):
    expect(page.locator(".study-heading")).to_have_text(name + state)


def get_study_states(database):
    return {study.name: study.state for study in list_studies(database)}


def create_zip(directory):
    return Path(shutil.make_archive(directory.with_name("archive"), "zip", directory.parent, directory.name))


@pytest.fixture
def pilot(server, database, tmp_path):
    """An open study and its invitation code. It is newer than the study "other", and so is selected on load."""
    create_tone_study(database, tmp_path, name="other")
    return create_tone_study(database, tmp_path, name="pilot")


def test_form_creates_and_replaces_studies_on_one_page(fault_proxy, database, open_page, tmp_path):
    two_systems = write_clips(tmp_path / "two")
    three_systems = write_clips(tmp_path / "three", SYSTEMS[:3], 6)
    removed_clip = three_systems / SYSTEMS[0] / "sentencezq00.wav"
    removed_clip.rename(tmp_path / "removed.wav")
    page = open_page(fault_proxy.organiser_url)
    get_field(page, "Name").fill("pilot")
    get_field(page, DIRECTORY_LABEL).fill(str(three_systems))
    click_button(page, SAVE_LABEL)
    expect(page.get_by_role("alert")).to_contain_text(f"{SYSTEMS[0]}/sentencezq00 is missing")
    expect_in_viewport(page.get_by_role("alert"))

    get_field(page, DIRECTORY_LABEL).fill(str(two_systems))
    click_button(page, SAVE_LABEL, double_click=True)
    expect_study_card(page, "pilot", "draft")
    expect_in_viewport(page.get_by_text("Saved pilot as a draft"))
    save_screenshot(page, "studies-phone")
    assert is_within_viewport_width(page)

    (tmp_path / "removed.wav").rename(removed_clip)
    get_field(page, DIRECTORY_LABEL).fill("")
    upload_file(page, create_zip(three_systems))
    click_button(page, SAVE_LABEL)
    click_button(page, "Cancel", page.get_by_role("dialog", name="Replace the study pilot?"))
    assert len(load_study(database, "pilot").manifest.systems) == 2
    click_button(page, SAVE_LABEL)
    confirm_dialog(page, "Replace the study pilot?", "Replace")
    expect(page.get_by_text("on 6 sentences")).to_be_visible()

    get_field(page, "Name").fill("second")
    reload_page(page, "Studies")
    expect(page.get_by_role("cell", name="archive")).to_be_visible()
    with simulate_disconnection(page, fault_proxy):
        click_button(page, SAVE_LABEL)
    expect_study_card(page, "second", "draft")
    assert {study.name: len(study.manifest.systems) for study in list_studies(database)} == {"pilot": 3, "second": 3}


@pytest.mark.model
def test_form_ignores_hidden_archive_when_source_is_sentences(server, database, open_page, tmp_path):
    (tmp_path / "lines.txt").write_text("Karibu.\n")
    page = open_page(server.urls["organiser"])
    get_field(page, "Name").fill("synthesised")
    upload_file(page, create_zip(write_clips(tmp_path / "clips")))
    expect_table_row(page, 0, ["sentencezq00", "✓", "✓"])
    page.get_by_role("radio", name="From sentences").check()
    upload_file(page, tmp_path / "lines.txt")
    page.get_by_role("radio", name="Swahili").check()
    page.get_by_role("checkbox", name="kokoro-male").check()
    click_button(page, SAVE_LABEL)
    expect_study_card(page, "synthesised", "draft")
    assert load_study(database, "synthesised").manifest.systems == ["kokoro-male"]


def test_form_previews_clips_of_archive_and_directory(server, open_page, tmp_path):
    clip_directory = write_clips(tmp_path / "clips")
    removed_clip = clip_directory / SYSTEMS[0] / "sentencezq03.wav"
    removed_clip.rename(tmp_path / "removed.wav")
    page = open_page(server.urls["organiser"])
    upload_file(page, create_zip(clip_directory))
    expect(page.get_by_text("Found 2 systems and 4 sentences, with 1 clip missing")).to_be_visible()
    expect_table_row(page, 0, ["sentencezq03", "missing", "✓"])
    save_screenshot(page, "studies-grid")
    assert is_within_viewport_width(page)

    clear_file(page)
    (tmp_path / "removed.wav").rename(removed_clip)
    get_field(page, DIRECTORY_LABEL).fill(str(clip_directory))
    click_button(page, "Show the clips that are found")
    expect(page.get_by_text("Found 2 systems and 4 sentences.")).to_be_visible()
    expect_table_row(page, 0, ["sentencezq00", "✓", "✓"])


def test_form_follows_settings_file_and_rejects_conflict(server, database, open_page, tmp_path):
    (tmp_path / "settings.toml").write_text('test = "preference"')
    page = open_page(server.urls["organiser"])
    get_field(page, "Name").fill("pilot")
    get_field(page, DIRECTORY_LABEL).fill(str(write_clips(tmp_path / "clips")))
    click_button(page, "A file of settings")
    page.locator("input[type=file][accept='.toml']").set_input_files(tmp_path / "settings.toml")
    expect(page.get_by_label("Test", exact=True).first).to_have_value(PROTOCOLS["preference"].title)

    select_dropdown_option(page, "Test", PROTOCOLS["mos"].title)
    click_button(page, SAVE_LABEL)
    expect(page.get_by_role("alert")).to_contain_text("has test = preference, and the form has mos")
    select_dropdown_option(page, "Test", PROTOCOLS["preference"].title)
    click_button(page, SAVE_LABEL)
    expect_study_card(page, "pilot", "draft")
    assert load_study(database, "pilot").settings.test == "preference"


def test_form_saves_listener_questions_and_plan_after_reload(server, database, open_page, tmp_path):
    page = open_page(server.urls["organiser"])
    get_field(page, "Name").fill("pilot")
    get_field(page, DIRECTORY_LABEL).fill(str(write_clips(tmp_path / "clips")))
    click_button(page, "Questions about the listener, and who passes")
    get_field(page, "Listener question 1").fill("Is Swahili your first language?")
    page.get_by_role("checkbox", name="Yes", exact=True).check()
    get_field(page, "Listener question 2").fill("Where do you live?")
    get_field(page, "Choices of question 2").fill("Mombasa, Kenya\nElsewhere")
    page.get_by_role("checkbox", name="Mombasa, Kenya").check()
    click_button(page, "When to stop")
    get_field(page, "Planned listeners").fill("24")
    page.get_by_role("checkbox", name="Close by itself").check()
    reload_page(page, "Studies")
    expect(page.get_by_role("checkbox", name="Mombasa, Kenya")).to_be_checked()
    save_screenshot(page, "studies-form")
    assert is_within_viewport_width(page)

    click_button(page, SAVE_LABEL)
    expect(page.get_by_text("planned for 24 listeners, and closes by itself")).to_be_visible()
    questions = load_study(database, "pilot").settings.listener_questions
    assert [(question.choice_names, question.accept) for question in questions] == [
        (["Yes", "No"], ["Yes"]),
        (["Mombasa, Kenya", "Elsewhere"], ["Mombasa, Kenya"]),
    ]


def test_revision_form_shows_and_changes_settings_of_selected_study(pilot, server, database, open_page):
    simulate_listener(database, *pilot)
    revise_study(database, "other", {"most_listeners": 7})
    page = open_page(server.urls["organiser"], DESKTOP)
    click_button(page, "Change the settings")
    expect(get_field(page, "Most listeners")).to_have_value("")
    page.get_by_role("checkbox", name="Close by itself").check()
    click_button(page, "Change")
    confirm_dialog(page, "Change the settings of pilot?", "Change")
    expect_in_viewport(page.get_by_text("The settings of pilot were changed"))
    assert load_study(database, "pilot").settings.close_when_enough

    select_dropdown_option(page, "Study", "other")
    expect(get_field(page, "Most listeners")).to_have_value("7")
    expect(page.get_by_role("checkbox", name="Close by itself")).not_to_be_checked()


def test_draft_is_previewed_and_opened(server, database, open_page, tmp_path):
    study, code = create_tone_study(database, tmp_path, name="pilot", state=StudyState.DRAFT)
    page = open_page(server.urls["organiser"], DESKTOP)
    expect(page.get_by_role("link", name=f"{server.url}/l/{code}")).to_be_visible()
    expect(page.get_by_text("Only this computer can open")).to_be_visible()
    assert download_file(page, "Save the QR code").startswith(b"\x89PNG")

    preview_page = open_page(server.url + page.get_by_role("link", name="Preview it").get_attribute("href"))
    preview_page.get_by_role("button", name="I agree").click()
    answer_trial(preview_page, 0, 5)
    assert load_study_responses(database, "pilot").rows.empty

    click_button(page, "Open to listeners", double_click=True)
    expect_study_card(page, "pilot", "open")
    for _ in range(2):
        simulate_listener(database, study, code)
    expect(page.locator(".study-progress")).to_contain_text("2finished")
    expect(page.get_by_text("Go on, with about")).to_be_visible()
    save_screenshot(page, "studies-desktop")


def test_management_panel_creates_links_and_deletes_listener(pilot, server, database, open_page):
    session, _ = (simulate_listener(database, *pilot) for _ in range(2))
    page = open_page(server.urls["organiser"], DESKTOP)
    click_button(page, MANAGEMENT_LABEL)
    get_field(page, "Personal links wanted").fill("3")
    for _ in range(2):
        with page.expect_download() as download:
            click_button(page, "Make and download", double_click=True)
        assert download.value.path().read_text().count(f"{server.url}/l/") == 3
    assert len(ensure_personal_links(database, "pilot", 0)) == 3

    get_field(page, "A listener's number").fill(session.name)
    click_button(page, "Delete the listener", double_click=True)
    confirm_dialog(page, f"Delete all that {session.name} gave to pilot?", "Delete")
    expect(page.locator(".study-progress")).to_contain_text("1finished")
    save_screenshot(page, "studies-management")


def test_publishing_needs_confirmation_and_stale_page_cannot_undo_it(pilot, server, database, open_page):
    simulate_listener(database, *pilot)
    page = open_page(server.urls["organiser"], DESKTOP)
    stale_page = open_page(server.urls["organiser"], DESKTOP)
    expect_study_card(stale_page, "pilot", "open")
    # Stalling its requests stops the second page from refreshing.
    stalled_routes = []
    stale_page.route("**/gradio_api/run/*", lambda route: stalled_routes.append(route))

    click_button(page, "Close", double_click=True)
    expect_study_card(page, "pilot", "closed")
    click_button(page, "Publish the results", double_click=True)
    expect(get_button(page, "Cancel")).to_be_focused()
    save_screenshot(page, "studies-dialog")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert get_study_states(database)["pilot"] == "closed"
    click_button(page, "Publish the results")
    confirm_dialog(page, "Publish the results of pilot?", "Publish")
    expect_study_card(page, "pilot", "published")

    click_button(stale_page, "Close")
    stale_page.unroute_all()
    expect_in_viewport(stale_page.get_by_role("alert").filter(has_text="pilot has changed"))
    expect(stale_page.get_by_role("alert")).to_contain_text("published")
    expect(get_button(stale_page, "Take the results down")).to_be_visible()
    assert get_study_states(database) == {"pilot": "published", "other": "open"}


def test_deletion_runs_once_when_response_is_lost(pilot, fault_proxy, server, database, open_page):
    simulate_listener(database, *pilot)
    page = open_page(fault_proxy.organiser_url, DESKTOP)
    click_button(page, "Delete the study", double_click=True)
    expect(page.get_by_role("dialog")).to_be_visible()
    fault_proxy.drop_next_response('"action":"delete"')
    confirm_dialog(page, "Delete the study pilot?", "Delete")
    expect(page.get_by_text("No connection")).to_be_visible()
    fault_proxy.reconnect()
    expect_study_card(page, "other", "open")
    expect_in_viewport(page.get_by_text("pilot has been deleted"))
    assert get_study_states(database) == {"other": "open"}
    (export_path,) = (server.data_directory / "exports").iterdir()
    header_count, rating_count = 1, 4
    assert export_path.read_text().count("\n") == header_count + rating_count


def test_selected_study_survives_reload_when_newer_study_exists(pilot, server, database, open_page, tmp_path):
    page = open_page(server.urls["organiser"], DESKTOP)
    expect_study_card(page, "pilot", "open")
    create_tone_study(database, tmp_path, name="newest")
    reload_page(page, "Studies")
    expect_study_card(page, "pilot", "open")
    select_dropdown_option(page, "Study", "newest")
    expect_study_card(page, "newest", "open")


def test_deleted_study_is_restored_with_its_link_and_exclusion(pilot, server, database, open_page, tmp_path):
    _, code = pilot
    listener_name = simulate_listener(database, *pilot).name
    page = open_page(server.urls["organiser"], DESKTOP)
    click_button(page, MANAGEMENT_LABEL)
    get_field(page, "A listener to exclude").fill(listener_name)
    select_dropdown_option(page, "Excluded for", "Not meeting the eligibility criteria")
    get_field(page, "Note").fill("not a native speaker")
    click_button(page, "Exclude")
    expect(page.get_by_text("Reports state only “not meeting the eligibility criteria”")).to_be_visible()
    (tmp_path / "backup.db").write_bytes(download_file(page, "Download a backup"))
    click_button(page, "Delete the study")
    confirm_dialog(page, "Delete the study pilot?", "Delete")
    expect_study_card(page, "other", "open")

    click_button(page, "Restore a study")
    upload_file(page, tmp_path / "backup.db", input_index=-1)
    click_button(page, "Restore other")
    expect(page.get_by_role("alert")).to_contain_text("already a study called other")
    save_screenshot(page, "studies-restore")
    click_button(page, "Restore pilot", double_click=True)
    expect_study_card(page, "pilot", "open")
    expect(page.get_by_role("link", name=f"{server.url}/l/{code}")).to_be_visible()
    exclusion_reasons = load_study_responses(database, "pilot").exclusion_reasons
    assert exclusion_reasons == {listener_name: "by the organiser: not a native speaker"}
