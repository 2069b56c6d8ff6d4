"""The handlers of the Studies, Results and Plan tabs, called without a browser."""

import itertools
import re
from types import SimpleNamespace

import gradio as gr
import pytest

from sikia.db.records import StudyState
from sikia.listening.analysis import summary
from sikia.listening.i18n import resolve_string
from sikia.listening.studies.management import load_study, set_listener_exclusion, set_study_state
from sikia.ui.tabs.organiser import management_panel, plan, revision_form, study_form
from sikia.ui.tabs.organiser.results import refresh_study_results
from sikia.ui.tabs.organiser.setting_controls import TITLE_KEY
from sikia.ui.tabs.organiser.studies import render_study_status
from sikia.ui.tabs.organiser.study_actions import request_study_command
from tests.helpers.app_page import create_page, wait_for_job
from tests.helpers.factories import SYSTEMS, create_tone_study, simulate_listener, write_clips


@pytest.fixture
def page(config, database):
    return create_page(config, database)


@pytest.fixture
def pilot(database, tmp_path):
    """An open study with 4 trials per listener, and its invitation code."""
    return create_tone_study(database, tmp_path, name="pilot", planned_listeners=20)


def get_reference(page):
    return {"name": "pilot", "version": load_study(page.context.database, "pilot").version}


def strip_tags(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


# The New study form


@pytest.fixture
def submit_form(page, tmp_path, monkeypatch):
    """A function that saves the study "pilot" from the clips in ~/clips. It returns a job handle or an error's HTML."""
    monkeypatch.setenv("HOME", str(tmp_path))
    write_clips(tmp_path / "clips", sentence_count=15)

    def submit(controls=(), listener_questions=(), questions=(), settings_toml=""):
        (tmp_path / "settings.toml").write_text(settings_toml)
        stimulus_values = [study_form.CLIPS_SOURCE, None, "~/clips", None, None, [], None]
        control_values = [dict(controls).get(key) for key in study_form.CONTROL_KEYS]
        other_values = [list(questions), [], str(tmp_path / "settings.toml"), *control_values]
        other_values += itertools.chain.from_iterable(listener_questions)
        return study_form.save_draft(page, gr.EventData(None, None), "pilot", "mos", *stimulus_values, *other_values)[0]

    return submit


def load_saved_study(page, handle):
    assert wait_for_job(page, handle)["error"] == ""
    return load_study(page.context.database, "pilot")


def test_save_draft_expands_home_directory(page, submit_form):
    assert load_saved_study(page, submit_form()).manifest.systems == list(SYSTEMS[:2])


def test_save_draft_keeps_zero_values(page, submit_form):
    settings = load_saved_study(page, submit_form({"practice": 0, "planned_listeners": 0})).settings
    assert (settings.practice, settings.planned_listeners) == (0, 0)


def test_save_draft_merges_nested_tables_of_form_and_file(page, submit_form):
    handle = submit_form({"crowd.completion_code": " C1 "}, settings_toml='crowd.id_parameter = "PID"')
    crowd = load_saved_study(page, handle).settings.crowd
    assert (crowd.id_parameter, crowd.completion_code) == ("PID", "C1")


def test_save_draft_rejects_conflict_in_nested_table(submit_form):
    error = submit_form({"crowd.completion_code": "C1"}, settings_toml='crowd.completion_code = "C2"')
    assert "has crowd.completion_code = C2, and the form has C1" in error


def test_save_draft_error_names_control(submit_form):
    assert "See “Threshold of a yes/no question”" in submit_form({"threshold": 0.8})


def test_save_draft_gives_listener_questions_valid_ids_in_any_script(page, submit_form):
    listener_questions = [("Language?", "a\nb", []), ("", "Yes\nNo", ["Yes"]), ("ඔබ කොහෙද?", "a\nb", [])]
    settings = load_saved_study(page, submit_form(listener_questions=listener_questions)).settings
    assert settings.listener_columns == ["q1_language", "q3"]


def test_save_draft_rejects_listener_question_with_one_choice(submit_form):
    assert "question 1 must have 2 or more choices" in submit_form(listener_questions=[("Native?", "Yes, No", [])])


# Revision


def request_revision(page, changed_values):
    settings = load_study(page.context.database, "pilot").settings
    values = dict(zip(revision_form.REVISION_KEYS, revision_form.list_revision_values(settings), strict=True))
    return revision_form.request_revision(page, get_reference(page), "", *(values | changed_values).values())


def test_revision_rejects_unchanged_form(page, pilot):
    assert "already the settings of pilot" in request_revision(page, {})[0]


def test_revision_replaces_title_of_every_language_and_keeps_other_strings(page, database, tmp_path):
    create_tone_study(database, tmp_path, name="pilot", strings={"en": {"title": "Old", "consent": "Ours"}})
    _, confirmation = request_revision(page, {TITLE_KEY: "New"})
    revision_form.confirm_revision(page, gr.EventData(None, confirmation.payload.model_dump()))
    strings = load_study(database, "pilot").settings.strings
    assert [resolve_string("en", strings, key) for key in ("title", "consent")] == ["New", "Ours"]


def test_revision_of_cap_does_not_restart_listeners(page, database, pilot):
    simulate_listener(database, *pilot, stop_after=0)
    assert not request_revision(page, {"most_listeners": 5})[1].payload.restart_listeners


# Advice, counts and exclusions


def test_study_status_is_analysed_once_while_unchanged(database, pilot, monkeypatch):
    simulate_listener(database, *pilot)
    status = render_study_status(database, pilot[0])
    assert "Go on, with about" in status
    monkeypatch.delattr(summary, "summarise_ratings")
    assert render_study_status(database, pilot[0]) == status


def test_study_status_says_that_closed_study_must_be_reopened(database, pilot):
    assert "unless you open it again" in render_study_status(
        database, set_study_state(database, "pilot", StudyState.CLOSED)
    )


def test_tiles_and_delete_dialog_give_same_counts(page, database, pilot):
    excluded_name = simulate_listener(database, *pilot).name
    simulate_listener(database, *pilot)
    simulate_listener(database, *pilot, stop_after=1)
    set_listener_exclusion(database, "pilot", excluded_name, "")
    tiles = strip_tags(render_study_status(database, pilot[0]))
    assert "3 began 1 listening now 2 finished 1 excluded 2 listeners counted 5 trials counted" in tiles
    _, confirmation = request_study_command(page, gr.EventData(None, get_reference(page) | {"action": "delete"}))
    assert "3 listeners began, and the results count 5 trials from 2 listeners" in confirmation.consequence


def test_exclude_listener_requires_category(page, database, pilot):
    listener_name = simulate_listener(database, *pilot).name
    assert "Choose a category" in management_panel.exclude_listener(page, get_reference(page), listener_name, None, "")


def test_include_listener_warns_when_rule_still_excludes(page, database, tmp_path):
    study, code = create_tone_study(database, tmp_path, name="pilot", attention_checks=1)
    listener_name = simulate_listener(database, study, code, lambda _: 5).name
    message = management_panel.include_listener(page, get_reference(page), listener_name)
    assert re.search(r'role="alert".*still excluded', message)


# Results


def refresh_results(page, margin, displayed_key):
    """Return the panel's new value, and the key that the browser holds afterwards."""
    html, _, key = refresh_study_results(page, SimpleNamespace(value="pilot"), margin, displayed_key)
    return html, displayed_key if key == gr.skip() else key


def test_results_refresh_is_skipped_while_unchanged(page, pilot):
    assert refresh_results(page, 0, refresh_results(page, 0, None)[1])[0] == gr.skip()


def test_results_refresh_when_exclusion_reason_changes(page, database, pilot):
    listener_name = simulate_listener(database, *pilot).name
    set_listener_exclusion(database, "pilot", listener_name, "first reason")
    _, key = refresh_results(page, 0, None)
    set_listener_exclusion(database, "pilot", listener_name, "second reason")
    assert "second reason" in refresh_results(page, 0, key)[0]


def test_results_replace_error_when_margin_is_corrected(page, database, pilot):
    simulate_listener(database, *pilot)
    _, key = refresh_results(page, 0, None)
    error, key = refresh_results(page, -1, key)
    assert 'role="alert"' in error
    assert "3.00" in refresh_results(page, 0, key)[0]


# Plan


def run_plan(page, question=plan.SAMPLE_SIZE_QUESTION, panel=(20, 20), protocol="mos", threshold=None, system_count=2):
    return plan.plan_study(page, question, 0.15, *panel, protocol, threshold, system_count, 0.8, None, "average", None)


def test_plan_without_trial_count_leaves_sentences_for_practice(page):
    assert "With 17 trials each" in run_plan(page, plan.DETECTABLE_DIFFERENCE_QUESTION)[0]


def test_plan_rejects_detectable_difference_beyond_scale(page):
    assert "cannot detect any difference" in run_plan(page, plan.DETECTABLE_DIFFERENCE_QUESTION, panel=(2, 2))[0]


def test_plan_states_yes_no_difference_against_threshold(page):
    conclusion, _ = run_plan(page, protocol="yes-no", threshold=0.7, system_count=1)
    assert "To detect 85% against a threshold of 70% for 1 system" in conclusion


def test_plan_ignores_hidden_threshold(page):
    assert "can detect a difference" in run_plan(page, plan.DETECTABLE_DIFFERENCE_QUESTION, threshold=0.8)[0]
