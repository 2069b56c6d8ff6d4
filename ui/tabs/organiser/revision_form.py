"""The part of the Studies tab that changes the selected study's settings."""

import json
from typing import Any

import gradio as gr

from sikia.backends.errors import InputError
from sikia.listening.i18n import ALL_LOCALES
from sikia.listening.studies.management import REVISABLE_SETTINGS, revise_study
from sikia.listening.studies.settings import RawSettings, StudySettings, parse_toml
from sikia.ui.components.confirm_dialog import Confirmation, ConfirmDialog
from sikia.ui.components.events import RETRYABLE_EVENT, parse_event, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel, ResultPanel
from sikia.ui.components.page import AppPage
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.setting_controls import (
    CROWD_KEYS,
    SETTING_CONTROLS,
    TITLE_KEY,
    SettingValues,
    build_setting_controls,
    get_setting_value,
    merge_setting_tables,
    name_controls_in_error,
    nest_setting_values,
    normalise_setting_values,
)
from sikia.ui.tabs.organiser.study_actions import StudyReference, format_restart_warning, load_displayed_study

MAIN_KEYS = ("close_when_enough", "most_listeners", "planned_listeners", "threshold", TITLE_KEY, "public")
REVISION_KEYS = (*MAIN_KEYS, *CROWD_KEYS)


class RevisionRequest(StudyReference, frozen=True):
    changed_values: SettingValues
    settings_toml: str
    restart_listeners: bool
    """Whether the confirmed dialog warned that listeners in progress must restart."""


def list_revision_values(settings: StudySettings) -> list[Any]:
    """Return the value of each control of the form for `settings`."""
    return [get_setting_value(settings, key) for key in REVISION_KEYS]


def build_revision_form(page: AppPage, study_card: HtmlPanel, displayed_study: gr.JSON) -> ResultPanel:
    """Build the form, and return its message panel.

    Whenever `study_card` changes, the controls are reset to the `setting_values` of `displayed_study`.
    """
    controls = build_setting_controls(*MAIN_KEYS)
    with page.state.create_accordion("Crowd platform and other settings"):
        controls |= build_setting_controls(*CROWD_KEYS)
        settings_toml = gr.Textbox(
            label="Other settings to change",
            info="In TOML, one per line, such as: trials = 20. The first rating freezes those that affect the results.",
            lines=2,
        )
    revise_button = gr.Button("Change…", size="md")
    message = ResultPanel()
    dialog = ConfirmDialog()
    page.state.persist_fields(revise=settings_toml)

    fields = list(controls.values())
    reset_js = f"(study) => study?.setting_values ?? {json.dumps([gr.skip()] * len(fields))}"
    study_card.change(None, displayed_study, fields, js=reset_js)
    revise_button.click(
        page.bind(request_revision), [displayed_study, settings_toml, *fields], [message, dialog], **RETRYABLE_EVENT
    )
    dialog.submit(page.bind(confirm_revision), None, [message, settings_toml], **RETRYABLE_EVENT)
    return message


@show_errors_inline
def request_revision(
    page: AppPage, displayed_study: dict[str, Any], settings_toml: str | None, *control_values: Any
) -> tuple[str, Confirmation]:
    """Ask to confirm the controls whose values differ from the study's settings, and the keys of `settings_toml`."""
    study = load_displayed_study(page, StudyReference.model_validate(displayed_study))
    values = normalise_setting_values(dict(zip(REVISION_KEYS, control_values, strict=True)))
    changed_values = {key: value for key, value in values.items() if value != get_setting_value(study.settings, key)}
    settings_toml = settings_toml or ""
    changed_names = [*(SETTING_CONTROLS[key].label for key in changed_values), *_parse_changes(settings_toml)]
    if not changed_names:
        raise InputError(f"These are already the settings of {study.name}. Change one first.")

    changes = _build_changes(study.settings, changed_values, settings_toml)
    warning = ""
    if changes.keys() - REVISABLE_SETTINGS:
        warning = format_restart_warning(page, study, "If the study has no ratings yet, they")
    revision = RevisionRequest(
        name=study.name,
        version=study.version,
        changed_values=changed_values,
        settings_toml=settings_toml,
        restart_listeners=bool(warning),
    )
    consequence = f"This changes: {'; '.join(changed_names)}. {warning}"
    return "", Confirmation(f"Change the settings of {study.name}?", consequence, "Change", revision)


@show_errors_inline
def confirm_revision(page: AppPage, event: gr.EventData) -> tuple[str, str]:
    """Apply the revision, and empty the TOML field so that the next revision does not repeat it."""
    revision = parse_event(event, RevisionRequest)
    study = load_displayed_study(page, revision)
    changes = _build_changes(study.settings, revision.changed_values, revision.settings_toml)
    with name_controls_in_error(revision.changed_values):
        revise_study(
            page.context.database, study.name, changes, study.version, restart_listeners=revision.restart_listeners
        )
    return render_macro("render_success", f"The settings of {study.name} were changed."), ""


def _build_changes(settings: StudySettings, changed_values: SettingValues, settings_toml: str) -> RawSettings:
    changes = nest_setting_values(changed_values)
    if TITLE_KEY in changed_values:
        # A revision replaces `strings` whole, and a language's own title would override the new one.
        strings = {
            language: {key: text for key, text in table.items() if key != "title"}
            for language, table in settings.strings.items()
        }
        if title := changed_values[TITLE_KEY]:
            strings.setdefault(ALL_LOCALES, {})["title"] = title
        changes["strings"] = strings
    return merge_setting_tables(_parse_changes(settings_toml), changes, "“Other settings to change”")


def _parse_changes(settings_toml: str) -> RawSettings:
    return parse_toml(settings_toml.strip(), "“Other settings to change”")
