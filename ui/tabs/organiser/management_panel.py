"""The part of the Studies tab that manages the selected study's personal links and listeners."""

import gradio as gr

from sikia.backends.errors import InputError
from sikia.backends.filesystem import to_data_url
from sikia.backends.tabular import encode_csv_rows
from sikia.db.records import ExclusionCategory
from sikia.listening.studies.invitations import ensure_personal_links
from sikia.listening.studies.management import (
    forget_listener,
    set_listener_exclusion,
    validate_listener_exists,
)
from sikia.ui.components.confirm_dialog import Confirmation, ConfirmDialog
from sikia.ui.components.events import RETRYABLE_EVENT, parse_event, show_errors_inline
from sikia.ui.components.html_panel import ResultPanel
from sikia.ui.components.page import AppPage
from sikia.ui.server.public_url import get_base_url
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.study_actions import StudyReference, load_displayed_study

CATEGORY_CHOICES = [(category.description.capitalize(), category.value) for category in ExclusionCategory]


class ListenerDeletionRequest(StudyReference, frozen=True):
    listener_name: str


def build_management_panel(page: AppPage, displayed_study: gr.JSON) -> list[ResultPanel]:
    """Build the forms, which act on the `StudyReference` in `displayed_study`, and return their message panels."""
    link_count = gr.Textbox(
        label="Personal links wanted, in all",
        info="Each resumes in any browser and counts once. Links that were made before are kept, and count.",
    )
    invite_button = gr.Button("Make and download", size="md")
    invite_message = ResultPanel()

    excluded_name = gr.Textbox(
        label="A listener to exclude or take back",
        info="A number from the Results tab, or a crowd id. Nothing is deleted. Excluding someone because of their "
        "scores can make a false difference significant.",
    )
    with gr.Row():
        category = gr.Dropdown(
            CATEGORY_CHOICES, value=None, label="Excluded for", info="Public: reports count these.", filterable=False
        )
        reason = gr.Textbox(label="Note", info="Optional and private: only you see it, here and in your own exports.")
    with gr.Row():
        exclude_button = gr.Button("Exclude", size="md", min_width=120)
        include_button = gr.Button("Take back", size="md", min_width=120)
    exclude_message = ResultPanel()

    listener_name = gr.Textbox(label="A listener's number or crowd id", info="Deletes all they gave, at their request.")
    delete_button = gr.Button("Delete the listener…", size="md", variant="stop", elem_classes="danger-button")
    delete_message = ResultPanel()
    delete_dialog = ConfirmDialog()
    page.state.persist_fields(
        invite=link_count, exclude=excluded_name, category=category, reason=reason, forget=listener_name
    )

    invite_button.click(page.bind(create_links), [displayed_study, link_count], invite_message, **RETRYABLE_EVENT)
    exclude_button.click(
        page.bind(exclude_listener),
        [displayed_study, excluded_name, category, reason],
        exclude_message,
        **RETRYABLE_EVENT,
    )
    include_button.click(
        page.bind(include_listener), [displayed_study, excluded_name], exclude_message, **RETRYABLE_EVENT
    )
    delete_button.click(
        page.bind(request_listener_deletion),
        [displayed_study, listener_name],
        [delete_message, delete_dialog],
        **RETRYABLE_EVENT,
    )
    delete_dialog.submit(page.bind(confirm_listener_deletion), None, delete_message, **RETRYABLE_EVENT)
    return [invite_message, exclude_message, delete_message]


@show_errors_inline
def create_links(page: AppPage, displayed_study: dict[str, str], link_count: str | None, request: gr.Request) -> str:
    """Give the study `link_count` personal links in total, and download them as a CSV file."""
    study = load_displayed_study(page, StudyReference.model_validate(displayed_study))
    link_count = (link_count or "").strip()
    if not link_count.isdecimal() or int(link_count) < 1:
        raise InputError("Say how many personal links the study should have, such as 30.")
    paths_by_label = ensure_personal_links(page.context.database, study.name, int(link_count), study.version)
    base_url = get_base_url(page.context, str(request.url))
    rows = [{"label": label, "link": base_url.build_link(path).url} for label, path in paths_by_label.items()]
    csv_url = to_data_url(encode_csv_rows(rows), "application/octet-stream")
    return render_macro("render_personal_links", study.name, len(rows), csv_url, base_url.audience)


@show_errors_inline
def exclude_listener(
    page: AppPage, displayed_study: dict[str, str], listener_name: str | None, category: str | None, reason: str | None
) -> str:
    study = load_displayed_study(page, StudyReference.model_validate(displayed_study))
    listener_name = _parse_listener_name(listener_name)
    if not category:
        raise InputError("Choose a category in “Excluded for” first.")
    outcome = set_listener_exclusion(
        page.context.database,
        study.name,
        listener_name,
        reason or "",
        study.version,
        category=ExclusionCategory(category),
    )
    return render_macro("render_success", outcome.message)


@show_errors_inline
def include_listener(page: AppPage, displayed_study: dict[str, str], listener_name: str | None) -> str:
    """Undo a manual exclusion. The message is a warning if a screening rule still excludes the listener."""
    study = load_displayed_study(page, StudyReference.model_validate(displayed_study))
    outcome = set_listener_exclusion(
        page.context.database, study.name, _parse_listener_name(listener_name), None, study.version
    )
    return render_macro("render_notice" if outcome.is_excluded else "render_success", outcome.message)


@show_errors_inline
def request_listener_deletion(
    page: AppPage, displayed_study: dict[str, str], listener_name: str | None
) -> tuple[str, Confirmation]:
    study = load_displayed_study(page, StudyReference.model_validate(displayed_study))
    listener_name = _parse_listener_name(listener_name)
    validate_listener_exists(page.context.database, study.name, listener_name)
    deletion = ListenerDeletionRequest(name=study.name, version=study.version, listener_name=listener_name)
    question = f"Delete all that {listener_name} gave to {study.name}?"
    return "", Confirmation(question, "This cannot be undone.", "Delete", deletion)


@show_errors_inline
def confirm_listener_deletion(page: AppPage, event: gr.EventData) -> str:
    deletion = parse_event(event, ListenerDeletionRequest)
    study = load_displayed_study(page, deletion)
    forget_listener(page.context.database, study.name, deletion.listener_name, study.version)
    return render_macro("render_success", f"Deleted all that {deletion.listener_name} gave to {study.name}.")


def _parse_listener_name(text: str | None) -> str:
    if not (listener_name := (text or "").strip()):
        raise InputError("Type a listener's number or crowd id first.")
    return listener_name
