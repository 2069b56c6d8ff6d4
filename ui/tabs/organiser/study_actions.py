"""Handlers of the buttons on a study's card: open, close, publish, unpublish and delete.

Every request carries the version of the study that the page displayed. A request from a stale page, or a retry of one
that has already taken effect, is rejected.
"""

from pathlib import Path
from typing import Literal

import gradio as gr
from pydantic import BaseModel

from sikia.backends.errors import StaleVersionError
from sikia.db.records import StudyState
from sikia.listening.analysis.methods.formatting import format_count
from sikia.listening.studies.management import (
    EXPORT_DIRECTORY_NAME,
    delete_study,
    describe_state_change,
    list_studies,
    load_study,
    set_study_state,
)
from sikia.listening.studies.model import Study
from sikia.listening.studies.progress import count_in_progress_listeners, get_study_progress
from sikia.ui.components.confirm_dialog import Confirmation
from sikia.ui.components.events import parse_event, show_errors_inline
from sikia.ui.components.page import AppPage
from sikia.ui.server.templating import render_macro

TARGET_STATE_BY_ACTION = {
    "open": StudyState.OPEN,
    "close": StudyState.CLOSED,
    "publish": StudyState.PUBLISHED,
    "unpublish": StudyState.CLOSED,
}


class StudyReference(BaseModel, frozen=True):
    name: str
    version: str


class StudyCommand(StudyReference, frozen=True):
    action: Literal["open", "close", "publish", "unpublish", "delete"]


def load_displayed_study(page: AppPage, reference: StudyReference) -> Study:
    """Load the study that `reference` names. Raise `StaleVersionError` if it has been changed or deleted."""
    database = page.context.database
    if reference.name not in [study.name for study in list_studies(database)]:
        raise StaleVersionError(
            f"{reference.name} has been deleted. Its answers are saved in {_get_export_directory(page)}."
        )
    return load_study(database, reference.name, reference.version)


def format_restart_warning(page: AppPage, study: Study, subject: str = "They") -> str:
    """Return a warning that the listeners in progress must restart, or "" if there are none."""
    listener_count = count_in_progress_listeners(page.context.database, study)
    if not listener_count:
        return ""
    return (
        f"Listeners part-way: {listener_count}. {subject} must start again, "
        "and answers waiting on their phones will be lost."
    )


@show_errors_inline
def request_study_command(page: AppPage, event: gr.EventData) -> tuple[str, Confirmation | None]:
    """Run the command of a button on the card, or ask for confirmation if the command needs it."""
    command = parse_event(event, StudyCommand)
    study = load_displayed_study(page, command)
    if confirmation := _build_confirmation(page, study, command):
        return "", confirmation
    return _run_study_command(page, study, command), None


@show_errors_inline
def confirm_study_command(page: AppPage, event: gr.EventData) -> str:
    command = parse_event(event, StudyCommand)
    return _run_study_command(page, load_displayed_study(page, command), command)


def _build_confirmation(page: AppPage, study: Study, command: StudyCommand) -> Confirmation | None:
    match command.action:
        case "publish":
            consequence = (
                "Every visitor will see its sentences, its systems' names and their scores in the Results tab, under "
                f"the title “{study.title}”. Answers that arrive later will not change them."
            )
            return Confirmation(f"Publish the results of {study.name}?", consequence, "Publish", command)
        case "unpublish":
            consequence = "Visitors will no longer see them."
            return Confirmation(f"Take down the results of {study.name}?", consequence, "Take down", command)
        case "delete":
            counts = get_study_progress(page.context.database, study).counts
            consequence = (
                f"Its clips and links will be gone for good. {format_count(counts.started_count, 'listener')} began, "
                f"and the results count {format_count(counts.counted_trial_count, 'trial')} from "
                f"{format_count(counts.counted_listener_count, 'listener')}. "
                "Every answer, counted or not, is first saved to a file."
            )
            return Confirmation(f"Delete the study {study.name}?", consequence, "Delete", command)
        case _:
            return None


def _run_study_command(page: AppPage, study: Study, command: StudyCommand) -> str:
    database = page.context.database
    if command.action == "delete":
        # The dialog has confirmed the deletion, in place of the retyped name that the CLI asks for.
        export_path = delete_study(
            database,
            command.name,
            confirmation=command.name,
            export_directory=_get_export_directory(page),
            version=command.version,
        )
        return render_macro("render_success", f"Deleted {command.name}. Its answers are saved in {export_path}.")
    new_study = set_study_state(database, command.name, TARGET_STATE_BY_ACTION[command.action], command.version)
    return render_macro("render_toast", describe_state_change(study, new_study))


def _get_export_directory(page: AppPage) -> Path:
    return page.context.config.data_directory / EXPORT_DIRECTORY_NAME
