"""The Studies tab: a study's invitation link, progress and state, and the forms that create and restore studies."""

from typing import Any

import gradio as gr

from sikia.db.database import Database
from sikia.db.records import LinkKind, StudyCounts, StudyState
from sikia.listening.backups import describe_withdrawals, format_study_counts
from sikia.listening.studies.invitations import get_link_path
from sikia.listening.studies.management import list_studies
from sikia.listening.studies.model import Study
from sikia.listening.studies.progress import get_stopping_advice, get_study_progress
from sikia.ui.components.confirm_dialog import ConfirmDialog
from sikia.ui.components.events import RETRYABLE_EVENT, Update, clear_outputs, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel, ResultPanel
from sikia.ui.components.job_progress import JobSuccessData
from sikia.ui.components.page import AppPage
from sikia.ui.components.study_dropdown import create_study_dropdown, resolve_selected_study
from sikia.ui.components.visibility import HIDDEN_CLASS, update_visibility
from sikia.ui.server.public_url import get_base_url
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.backup_panel import build_backup_panel
from sikia.ui.tabs.organiser.management_panel import build_management_panel
from sikia.ui.tabs.organiser.revision_form import build_revision_form, list_revision_values
from sikia.ui.tabs.organiser.study_actions import StudyReference, confirm_study_command, request_study_command
from sikia.ui.tabs.organiser.study_form import build_study_form


class DisplayedStudy(StudyReference, frozen=True):
    setting_values: list[Any]
    """The initial values of the revision form."""


def build_studies_tab(page: AppPage, tab: gr.Tab) -> None:
    study_dropdown = create_study_dropdown()
    command_message = ResultPanel()
    command_dialog = ConfirmDialog()
    # The buttons come first, so that a change in the advice's length never moves them.
    study_card = HtmlPanel()
    progress_card = HtmlPanel()
    details_card = HtmlPanel()
    # The card's DisplayedStudy. It is stored in the browser, because a gr.State would be lost when the server restarts.
    displayed_study = gr.JSON(visible=False)
    with gr.Column(elem_classes=[HIDDEN_CLASS]) as management:
        with page.state.create_accordion("Change the settings"):
            message_panels = [command_message, build_revision_form(page, study_card, displayed_study)]
        with page.state.create_accordion("Personal links and listeners"):
            message_panels += build_management_panel(page, displayed_study)
    with page.state.create_accordion("New study") as study_form:
        creation_progress = build_study_form(page, tab)
    restore_progress = build_backup_panel(page)
    page.state.persist_fields(study=study_dropdown)

    study_card.submit(page.bind(request_study_command), None, [command_message, command_dialog], **RETRYABLE_EVENT)
    command_dialog.submit(page.bind(confirm_study_command), None, command_message, **RETRYABLE_EVENT)
    clear_outputs([study_dropdown.select], message_panels)
    for progress, select_study in (
        (creation_progress, select_created_study),
        (restore_progress, select_restored_study),
    ):
        progress.end(page.bind(select_study), None, [command_message, study_dropdown, progress], **RETRYABLE_EVENT)

    page.state.loaded.then(page.bind(open_form_if_empty), None, [command_message, study_form], **RETRYABLE_EVENT)
    timer = page.state.create_timer()
    refresh_triggers = [tab.select, study_dropdown.change, timer.tick, *(panel.change for panel in message_panels)]
    refresh_arguments = (
        page.bind(refresh_study),
        [study_dropdown, displayed_study],
        [progress_card, study_card, details_card, study_dropdown, displayed_study, management],
    )
    page.state.loaded.then(*refresh_arguments, **RETRYABLE_EVENT)
    gr.on(refresh_triggers, *refresh_arguments, **RETRYABLE_EVENT)


@show_errors_inline
def refresh_study(
    page: AppPage, study_dropdown: gr.Dropdown, displayed_study: dict[str, Any] | None, request: gr.Request
) -> tuple[str, str | Update, str | Update, Update, dict[str, Any] | None, Update]:
    """Render the selected study's advice and progress, and its cards if the study or its version has changed."""
    context = page.context
    study, dropdown_update = resolve_selected_study(list_studies(context.database), study_dropdown)
    if not study:
        return "", "", "", dropdown_update, None, update_visibility(False)
    progress_card = render_study_status(context.database, study)
    setting_values = list_revision_values(study.settings)
    reference = DisplayedStudy(name=study.name, version=study.version, setting_values=setting_values).model_dump()
    if reference == displayed_study:
        return progress_card, gr.skip(), gr.skip(), dropdown_update, reference, gr.skip()
    invitation_link = get_base_url(context, str(request.url)).build_link(get_link_path(context.database, study))
    preview_url = context.path_prefix + get_link_path(context.database, study, LinkKind.PREVIEW)
    study_card = render_macro("render_study_card", study)
    details_card = render_macro("render_study_details", study, invitation_link, preview_url)
    return progress_card, study_card, details_card, dropdown_update, reference, update_visibility(True)


def render_study_status(database: Database, study: Study) -> str:
    """Render the stopping advice and the counts. Both are cached until the study's results change."""
    if study.state is StudyState.DRAFT:
        return ""
    advice = get_stopping_advice(database, study)
    explanation = advice.finding.evidence
    if study.state is StudyState.OPEN and advice.should_stop:
        explanation += " Press Close. Listeners who are part-way can still finish."
    elif study.state is not StudyState.OPEN and advice.stopping and not advice.should_stop:
        explanation += f" The study is {study.state}, so nobody can join unless you open it again."
    finding = render_macro("render_finding", advice.finding.claim, explanation)
    return finding + render_macro("render_study_progress", get_study_progress(database, study))


@show_errors_inline
def open_form_if_empty(page: AppPage) -> tuple[Update, Update]:
    return gr.skip(), gr.skip() if list_studies(page.context.database) else gr.update(open=True)


@show_errors_inline
def select_created_study(page: AppPage, event: JobSuccessData) -> tuple[str, Update, str]:
    study = page.jobs.get_result(event.job_id, Study)
    message = render_macro("render_success", f"Saved {study.name} as a draft. Preview it, then open it.")
    return message, _select_study(page, study.name), ""


@show_errors_inline
def select_restored_study(page: AppPage, event: JobSuccessData) -> tuple[str, Update, str]:
    study = page.jobs.get_result(event.job_id, StudyCounts)
    message = render_macro("render_success", f"{study.name} is back, with its links and listeners.")
    counts = f"Restored {format_study_counts([study])}. {describe_withdrawals([study])}"
    counts_message = render_macro("render_success", counts.strip())
    return message, _select_study(page, study.name), counts_message


def _select_study(page: AppPage, study_name: str) -> Update:
    names = [study.name for study in list_studies(page.context.database)]
    return gr.update(choices=names, value=study_name) | update_visibility(True)
