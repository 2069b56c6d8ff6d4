"""The form in the Studies tab that creates a study."""

from typing import Any

import gradio as gr
from pydantic import BaseModel

from sikia.backends.errors import InputError
from sikia.backends.progress import ProgressTracker
from sikia.backends.tabular import read_text
from sikia.db.records import StudyState
from sikia.listening.stimuli.discovery import build_stimulus_grid
from sikia.listening.studies.creation import ReplaceOptions, create_study, find_replaceable_study
from sikia.listening.studies.model import Study
from sikia.listening.studies.protocols import PROTOCOLS
from sikia.listening.studies.questions import MOS_PRESETS
from sikia.listening.studies.settings import PATH_SETTINGS, RawSettings, StudySettings, parse_study_settings, parse_toml
from sikia.ui.components.confirm_dialog import Confirmation, ConfirmDialog
from sikia.ui.components.data_table import create_table, hide_table_on, show_table
from sikia.ui.components.events import RETRYABLE_EVENT, Update, clear_outputs, parse_event, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.components.inputs import DynamicCheckboxGroup, get_uploaded_path, parse_server_path
from sikia.ui.components.job_progress import JobProgress
from sikia.ui.components.page import AppPage
from sikia.ui.components.visibility import create_conditional_column
from sikia.ui.components.voice_choices import LANGUAGE_CHOICES, update_voice_checkboxes
from sikia.ui.server.jobs import JobHandle
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.listener_question_form import build_listener_question_form, parse_listener_questions
from sikia.ui.tabs.organiser.setting_controls import (
    CROWD_KEYS,
    TITLE_KEY,
    SettingValues,
    build_setting_controls,
    merge_setting_tables,
    name_controls_in_error,
    nest_setting_values,
    normalise_setting_values,
)
from sikia.ui.tabs.organiser.study_actions import format_restart_warning

CLIPS_SOURCE = "From clips"
SENTENCES_SOURCE = "From sentences"
PROTOCOL_CHOICES = [(protocol.title, name) for name, protocol in PROTOCOLS.items()]
QUESTION_CHOICES = [(preset.title, name) for name, preset in MOS_PRESETS.items()]
SETTINGS_BY_EXTRA: dict[str, RawSettings] = {
    "Ask about language and surroundings": {"about": ["first_language", "dialect", "headphones", "noise"]},
    "Show each sentence's text": {"show_text": True},
    "Volume step": {"volume_step": True},
    "Headphone check": {"headphone_check": True},
    "Two attention checks": {"attention_checks": 2},
    "Three repeated trials": {"repeats": 3},
    "Use the lowest sample rate": {"sample_rate": "lowest"},
    "List it in the Listen tab": {"public": True},
}
STOPPING_KEYS = ("planned_listeners", "close_when_enough", "most_listeners", "threshold")
TRIAL_KEYS = ("trials", "practice")
PAGE_KEYS = (TITLE_KEY, "languages")
CONTROL_KEYS = (*STOPPING_KEYS, *TRIAL_KEYS, *PAGE_KEYS, *CROWD_KEYS)
MAX_GRID_SIZE = 12


class ReplacementConsent(BaseModel, frozen=True):
    expected_version: str
    restart_listeners: bool


def build_study_form(page: AppPage, tab: gr.Tab) -> JobProgress:
    """Build the form, and return the progress of its job, whose result is the new `Study`."""
    with gr.Row():
        name = gr.Textbox(label="Name", info="Only you see it.")
        protocol = gr.Dropdown(PROTOCOL_CHOICES, label="Test", info="How clips are judged.", filterable=False)
    stimulus_source = gr.Radio([CLIPS_SOURCE, SENTENCES_SOURCE], value=CLIPS_SOURCE, label="Make it", container=False)
    with create_conditional_column(stimulus_source, CLIPS_SOURCE):
        clip_archive = gr.File(label="A zip with one folder per system", file_types=[".zip"], height=150)
        clip_directory = gr.Textbox(label="Or the path of such a folder, on the server")
        preview_button = gr.Button("Show the clips that are found", size="md")
        grid_summary = HtmlPanel()
        grid_table = create_table("Clips found")
    with create_conditional_column(stimulus_source, SENTENCES_SOURCE):
        sentences_file = gr.File(label="Sentences: lines, or a table of id and text", height=150)
        language = gr.Radio(LANGUAGE_CHOICES, label="Language")
        voices = DynamicCheckboxGroup(label="Voices")
        recording_archive = gr.File(label="Optional: a zip of recordings, named by id", file_types=[".zip"], height=150)
    questions = gr.CheckboxGroup(QUESTION_CHOICES, label="Questions", info="Leave empty for the test's usual one.")
    with page.state.create_accordion("Questions about the listener, and who passes"):
        listener_question_fields = build_listener_question_form(page)
    with page.state.create_accordion("When to stop"):
        controls = build_setting_controls(*STOPPING_KEYS)
    with page.state.create_accordion("Trials, practice and checks"):
        extras = gr.CheckboxGroup(list(SETTINGS_BY_EXTRA), label="Extras")
        with gr.Row():
            controls |= build_setting_controls(*TRIAL_KEYS)
    with page.state.create_accordion("Title and languages"):
        controls |= build_setting_controls(*PAGE_KEYS)
    with page.state.create_accordion("Crowd platform"):
        controls |= build_setting_controls(*CROWD_KEYS)
    with page.state.create_accordion("A file of settings"):
        settings_file = gr.File(label="Optional: TOML, for any other setting", file_types=[".toml"], height=150)
    save_button = gr.Button("Check the clips and save a draft", variant="primary")
    progress = JobProgress(storage_name="new study")
    replace_dialog = ConfirmDialog()

    # Keyed by browser storage name, in the order of the parameters of `save_draft`.
    fields = {
        "name": name,
        "test": protocol,
        "origin": stimulus_source,
        "archive": clip_archive,
        "folder": clip_directory,
        "sentences": sentences_file,
        "lang": language,
        "speakers": voices,
        "recordings": recording_archive,
        "questions": questions,
        "extras": extras,
        "config": settings_file,
        **{key: controls[key] for key in CONTROL_KEYS},
        **listener_question_fields,
    }
    page.state.persist_fields(**fields)

    gr.on(
        [tab.select, language.change],
        page.bind(update_voice_checkboxes),
        [language, voices],
        [progress, voices],
        **RETRYABLE_EVENT,
    )
    preview_triggers = [clip_archive.upload, clip_directory.submit, preview_button.click]
    clear_outputs([clip_archive.clear, clip_directory.input], [grid_summary])
    hide_table_on([clip_archive.clear, clip_directory.input, *preview_triggers], grid_table)
    gr.on(
        preview_triggers, preview_clips, [clip_archive, clip_directory], [grid_summary, grid_table], **RETRYABLE_EVENT
    )
    settings_file.upload(select_protocol_from_file, settings_file, [progress, protocol], **RETRYABLE_EVENT)
    gr.on(
        [save_button.click, replace_dialog.submit],
        page.bind(save_draft),
        list(fields.values()),
        [progress, replace_dialog],
        **RETRYABLE_EVENT,
    )
    return progress


@show_errors_inline
def preview_clips(clip_archive: str | None, clip_directory: str | None) -> tuple[str, Update]:
    """Return a summary of the clips that were found, and a table of sentences by systems."""
    if not (clips_path := get_uploaded_path(clip_archive) or parse_server_path(clip_directory)):
        raise InputError("Choose a zip, or type a folder's path, first.")
    grid = build_stimulus_grid(clips_path)
    systems = grid.systems[:MAX_GRID_SIZE]
    rows = [
        [utterance_id, *("✓" if system in available_systems else "missing" for system in systems)]
        for utterance_id, available_systems in list(grid.systems_by_utterance.items())[:MAX_GRID_SIZE]
    ]
    return render_macro("render_clip_grid_summary", grid, MAX_GRID_SIZE), show_table(["Sentence", *systems], rows)


@show_errors_inline
def select_protocol_from_file(settings_file: str | None) -> tuple[str, str | Update]:
    protocol = _read_settings(settings_file).get("test")
    return "", protocol if isinstance(protocol, str) and protocol in PROTOCOLS else gr.skip()


@show_errors_inline
def save_draft(
    page: AppPage,
    event: gr.EventData,
    name: str | None,
    protocol: str,
    stimulus_source: str,
    clip_archive: str | None,
    clip_directory: str | None,
    sentences_file: str | None,
    language: str | None,
    voice_names: list[str],
    recording_archive: str | None,
    questions: list[str],
    extras: list[str],
    settings_file: str | None,
    *field_values: Any,
) -> tuple[JobHandle | None, Confirmation | None]:
    """Start creating a draft. If a study has that name, first ask whether to replace it.

    Args:
        field_values: The values of the controls of `CONTROL_KEYS`, then those of the listener questions' fields.
    """
    form_settings = normalise_setting_values(dict(zip(CONTROL_KEYS, field_values, strict=False)))
    form_settings |= {
        "test": protocol,
        "questions": questions,
        "trials": form_settings["trials"] or None,  # 0 also selects the default.
        "listener_questions": parse_listener_questions(field_values[len(CONTROL_KEYS) :]),
    }
    # The fields of the other stimulus source are hidden, and are ignored.
    if stimulus_source == CLIPS_SOURCE:
        form_settings["clips"] = get_uploaded_path(clip_archive) or parse_server_path(clip_directory)
    else:
        form_settings["sentences"] = get_uploaded_path(sentences_file)
        form_settings["recordings"] = get_uploaded_path(recording_archive)
        form_settings |= {"lang": language, "voices": voice_names}
    for extra in extras:
        form_settings |= SETTINGS_BY_EXTRA[extra]
    settings = _merge_settings(_read_settings(settings_file), form_settings)

    context = page.context
    study_name = (name or "").strip()
    replace = None
    if isinstance(event.target, ConfirmDialog):
        replace = ReplaceOptions(**parse_event(event, ReplacementConsent).model_dump())
    elif existing_study := find_replaceable_study(context.database, study_name):
        return None, _build_replacement_confirmation(page, existing_study)

    def create_draft(progress: ProgressTracker) -> Study:
        return create_study(
            context.config, context.database, study_name, settings, StudyState.DRAFT, replace=replace, progress=progress
        )

    title = f"Making the study {study_name}"
    return page.jobs.start_job("new study", title, (study_name, settings), create_draft, is_cancellable=True), None


def _build_replacement_confirmation(page: AppPage, study: Study) -> Confirmation:
    warning = format_restart_warning(page, study)
    consent = ReplacementConsent(expected_version=study.version, restart_listeners=bool(warning))
    consequence = f"Its clips and settings will be gone for good. {warning}"
    return Confirmation(f"Replace the study {study.name}?", consequence, "Replace", consent)


def _read_settings(settings_file: str | None) -> RawSettings:
    path = get_uploaded_path(settings_file)
    return parse_toml(read_text(path), path.name) if path else {}


def _merge_settings(file_settings: RawSettings, form_values: SettingValues) -> StudySettings:
    """Merge the form's non-empty values into the file's. A conflict is an error, except that the form's paths win."""
    # 0 is a value, as in `practice = 0`, although it equals False.
    form_values = {
        key: value for key, value in form_values.items() if value is not False and value not in (None, "", [])
    }
    file_settings = {
        key: value for key, value in file_settings.items() if key not in form_values.keys() & PATH_SETTINGS
    }
    raw_settings = merge_setting_tables(file_settings, nest_setting_values(form_values), "The settings file")
    with name_controls_in_error(form_values):
        return parse_study_settings(raw_settings)
