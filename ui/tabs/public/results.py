"""The public Results tab: the aggregate results of published studies."""

import threading
from functools import lru_cache

import gradio as gr

from sikia.backends.errors import NotFoundError
from sikia.db.database import Database
from sikia.db.records import StudyState
from sikia.listening.analysis.report import render_results_html
from sikia.listening.analysis.report_data import build_study_report
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.studies.demo import list_public_titles
from sikia.listening.studies.management import list_studies
from sikia.listening.studies.model import Study
from sikia.listening.studies.progress import get_results_version
from sikia.ui.components.events import RETRYABLE_EVENT, Update, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.components.page import AppPage
from sikia.ui.components.study_dropdown import create_study_dropdown, resolve_selected_study
from sikia.ui.server.templating import render_macro

MAX_CACHED_REPORT_COUNT = 32
NO_RESULTS_MESSAGE = (
    "No results have been published yet. An organiser sees all results, the demo's too, at the link that Sikia "
    "printed when it started."
)
# Concurrent clients wait for one analysis, and do not each run their own.
_report_lock = threading.Lock()


def build_published_results_tab(page: AppPage, tab: gr.Tab) -> None:
    study_dropdown = create_study_dropdown()
    report_panel = HtmlPanel()
    page.state.persist_fields(study=study_dropdown)

    gr.on(
        [tab.select, study_dropdown.input],
        page.bind(show_published_results),
        study_dropdown,
        [report_panel, study_dropdown],
        **RETRYABLE_EVENT,
    )


@show_errors_inline
def show_published_results(page: AppPage, study_dropdown: gr.Dropdown) -> tuple[str, Update]:
    database = page.context.database
    published_studies = [study for study in list_studies(database) if study.state is StudyState.PUBLISHED]
    # A study's name is private, so the dropdown has titles and ids.
    titles = list_public_titles(published_studies)
    choices = [(title, str(study.id)) for title, study in zip(titles, published_studies, strict=True)]
    study, dropdown_update = resolve_selected_study(published_studies, study_dropdown, choices)
    if not study:
        return render_macro("render_aside", NO_RESULTS_MESSAGE), dropdown_update
    title = titles[published_studies.index(study)]
    return render_macro("render_title", title) + get_published_report(database, study), dropdown_update


def get_published_report(database: Database, study: Study) -> str:
    """Return the HTML report of a published study, from a cache if its results have not changed."""
    results_version = get_results_version(database, study)
    try:
        with _report_lock:
            return _render_published_report(database, study.name, results_version)
    except NotFoundError:
        # The study has just been deleted. The original message lists the names of all studies.
        raise NotFoundError("These results are no longer published.") from None


@lru_cache(maxsize=MAX_CACHED_REPORT_COUNT)
def _render_published_report(database: Database, study_name: str, _results_version: str) -> str:
    return render_results_html(build_study_report(load_study_responses(database, study_name), private=False))
