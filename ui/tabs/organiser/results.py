"""The organiser's Results tab: the live results of a study, or the results of an uploaded ratings file."""

from functools import partial
from urllib.parse import urlencode

import gradio as gr

from sikia.listening.analysis.exports import STUDY_EXPORT_TITLES
from sikia.listening.analysis.report import render_results_html
from sikia.listening.analysis.report_data import build_study_report
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.studies.management import list_studies
from sikia.listening.studies.model import Study
from sikia.listening.studies.progress import StudyProgress, get_results_version, get_study_progress
from sikia.ui.components.events import RETRYABLE_EVENT, Update, show_errors_inline, update_in_browser
from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.components.page import AppPage
from sikia.ui.components.study_dropdown import create_study_dropdown, resolve_selected_study
from sikia.ui.components.visibility import create_conditional_column
from sikia.ui.server.paths import ORGANISER_PATH
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.ratings_panel import build_ratings_panel

STUDY_SOURCE = "A study"
FILE_SOURCE = "Ratings collected elsewhere"

type ReportKey = dict[str, object]
"""Everything that a displayed report depends on. The timer's refresh is skipped while the key is unchanged."""


def build_results_tab(page: AppPage, tab: gr.Tab) -> None:
    source = gr.Radio(
        [STUDY_SOURCE, FILE_SOURCE], value=STUDY_SOURCE, label="Results of", container=False, interactive=True
    )
    with page.state.create_accordion("Test whether two systems are as good as each other"):
        margin = gr.Number(
            0,
            label="Equivalence margin",
            info="The largest difference that would not matter, such as 0.3 on a scale of 1 to 5, or 0.1 of a share. "
            "Choose it before you see the results. 0 runs no test.",
            step=0.05,
        )
    with create_conditional_column(source, STUDY_SOURCE):
        study_dropdown = create_study_dropdown()
        report_panel = HtmlPanel()
        # Stored in the browser, because a gr.State would be lost when the server restarts.
        displayed_key = gr.JSON(visible=False)
    with create_conditional_column(source, FILE_SOURCE):
        build_ratings_panel(page, margin)
    page.state.persist_fields(source=source, margin=margin, study=study_dropdown)

    # Selecting the tab forces a refresh, which replaces the message of a transient error.
    update_in_browser([tab.select], [displayed_key], None)
    gr.on(
        [tab.select, study_dropdown.input, margin.change, page.state.create_timer().tick],
        page.bind(refresh_study_results),
        [study_dropdown, margin, displayed_key],
        [report_panel, study_dropdown, displayed_key],
        **RETRYABLE_EVENT,
    )


@show_errors_inline
def refresh_study_results(
    page: AppPage, study_dropdown: gr.Dropdown, margin: float | None, displayed_key: ReportKey | None
) -> tuple[str | Update, Update, ReportKey | None]:
    """Render the selected study's progress and report together, so that the counts always match the means."""
    database = page.context.database
    study, dropdown_update = resolve_selected_study(list_studies(database), study_dropdown)
    if not study:
        return render_macro("render_aside", "There are no studies yet."), dropdown_update, None
    progress = get_study_progress(database, study)
    report_key: ReportKey = {
        "results_version": get_results_version(database, study),
        "active_count": progress.active_count,
        "margin": margin,
    }
    if report_key == displayed_key:
        return gr.skip(), dropdown_update, report_key
    return _render_study_results(page, study, progress, margin), dropdown_update, report_key


# An error is returned as the HTML of its key, so that correcting the margin replaces it.
@show_errors_inline
def _render_study_results(page: AppPage, study: Study, progress: StudyProgress, margin: float | None) -> str:
    build_url = partial(_build_study_url, page, study.name)
    download_links = {
        f"{study.name}-{file_name}": (title, build_url("download", file=file_name, margin=str(margin or 0)))
        for file_name, title in STUDY_EXPORT_TITLES.items()
    }
    responses = load_study_responses(page.context.database, study.name)
    report = build_study_report(responses, private=True, margin=margin or None)
    sections = [
        render_macro("render_title", study.name),
        render_macro("render_study_progress", progress),
        render_macro("render_download_links", download_links),
        render_results_html(report, lambda system, utterance: build_url("clip", system=system, utterance=utterance)),
    ]
    return "".join(sections)


def _build_study_url(page: AppPage, study_name: str, route: str, **query: str) -> str:
    return f"{page.context.path_prefix}{ORGANISER_PATH}/{route}?{urlencode({'study': study_name, **query})}"
