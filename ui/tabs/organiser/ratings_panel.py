"""The part of the Results tab that analyses an uploaded ratings file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from sikia.backends.errors import InputError
from sikia.backends.filesystem import to_data_url
from sikia.backends.progress import ProgressTracker
from sikia.listening.analysis.exports import export_report_files
from sikia.listening.analysis.importers.loader import preview_ratings_file
from sikia.listening.analysis.report import render_results_html
from sikia.listening.analysis.report_data import ReportData, build_ratings_report
from sikia.ui.components.data_table import create_table, hide_table_on, show_table
from sikia.ui.components.events import RETRYABLE_EVENT, Update, clear_outputs, show_errors_inline
from sikia.ui.components.html_panel import ResultPanel
from sikia.ui.components.job_progress import JobProgress, JobSuccessData
from sikia.ui.components.page import AppPage
from sikia.ui.server.jobs import JobHandle
from sikia.ui.server.templating import render_macro
from sikia.ui.tabs.organiser.ratings_file import RatingsFile, build_ratings_file_fields

MAX_PREVIEW_COLUMN_COUNT = 60
MAX_PREVIEW_CELL_CHARACTERS = 60


@dataclass(frozen=True)
class RatingsSummary:
    path: Path
    report: ReportData
    export_files: dict[str, tuple[str, bytes]]
    """Maps a file name to its title and its content."""


@dataclass(frozen=True)
class UnrecognisedRatings:
    error: str
    first_rows: list[list[str]]


def build_ratings_panel(page: AppPage, margin: gr.Number) -> None:
    file_fields = build_ratings_file_fields(page, "CSV, TSV or xlsx", "Columns and scale, if they are not recognised")
    with page.state.create_accordion("Planned listeners and threshold"), gr.Row():
        planned_listener_count = gr.Number(
            None,
            label="Planned listeners",
            info="The number that you planned before the first rating. It makes it safe to look early.",
            placeholder="None: a fixed panel",
            precision=0,
        )
        threshold = gr.Number(
            None,
            label="Threshold of a yes/no question",
            info="0.8 tests whether over 80% answer yes. Choose it before you see the results.",
            placeholder="None",
            step=0.05,
        )
    summarise_button = gr.Button("Summarise", variant="primary")
    progress = JobProgress(storage_name="ratings")
    with gr.Column(elem_classes="result-group"):
        report_panel = ResultPanel()
        preview_table = create_table("First rows")
    page.state.persist_fields(planned_listeners=planned_listener_count, threshold=threshold)

    analysis_fields = [margin, planned_listener_count, threshold]
    summarise_triggers = [
        file_fields.upload.upload,
        summarise_button.click,
        *(field.submit for field in analysis_fields),
    ]
    input_changes = [*summarise_triggers, file_fields.upload.clear, *(field.input for field in analysis_fields)]
    clear_outputs(input_changes, [progress, report_panel])
    hide_table_on(input_changes, preview_table)
    # The preview stays, because the user selects the columns from it.
    clear_outputs([field.input for field in file_fields.format_fields], [report_panel])
    gr.on(
        summarise_triggers,
        page.bind(summarise_ratings),
        [*analysis_fields, *file_fields.components],
        progress,
        **RETRYABLE_EVENT,
    )
    summary_outputs = [report_panel, preview_table, file_fields.column_accordion]
    progress.end(page.bind(show_summary), None, summary_outputs, **RETRYABLE_EVENT)


@show_errors_inline
def summarise_ratings(
    page: AppPage, margin: float | None, planned_listener_count: int | None, threshold: float | None, *file_values: Any
) -> JobHandle:
    """Start the analysis. `file_values` are the arguments of `RatingsFile.from_fields`."""
    ratings_file = RatingsFile.from_fields(*file_values)
    path = ratings_file.path

    def run_analysis(_: ProgressTracker) -> RatingsSummary | UnrecognisedRatings:
        try:
            ratings = ratings_file.load_ratings()
        except InputError as error:
            return UnrecognisedRatings(str(error), preview_ratings_file(path))
        ratings = ratings.apply_plan(planned_listener_count or None, threshold)
        report = build_ratings_report(path.stem, ratings, private=True, margin=margin or None)
        return RatingsSummary(path, report, export_report_files(report.strip_private_data()))

    request = (ratings_file, margin, planned_listener_count, threshold)
    return page.jobs.start_job("ratings", f"Summarising {path.name}", request, run_analysis)


@show_errors_inline
def show_summary(page: AppPage, event: JobSuccessData) -> tuple[str, Update, Update]:
    """Show the report. For an unrecognised file, show its first rows and open the column accordion."""
    result = page.jobs.get_result(event.job_id, object)
    if isinstance(result, UnrecognisedRatings):
        return *_render_preview(result), gr.update(open=True)
    return _render_summary(page.jobs.get_result(event.job_id, RatingsSummary)), gr.skip(), gr.skip()


def _render_summary(summary: RatingsSummary) -> str:
    # Data URLs leave no export in Gradio's file cache, which the public app shares.
    download_links = {
        file_name: (title, to_data_url(content, "application/octet-stream"))
        for file_name, (title, content) in summary.export_files.items()
    }
    sections = [
        render_macro("render_title", summary.path.name),
        render_macro("render_download_links", download_links),
        render_results_html(summary.report),
    ]
    return "".join(sections)


def _render_preview(result: UnrecognisedRatings) -> tuple[str, Update]:
    notice = render_macro("render_notice", result.error)
    if not result.first_rows:
        return notice, gr.skip()
    column_count = min(max(map(len, result.first_rows)), MAX_PREVIEW_COLUMN_COUNT)
    headers, *rows = (
        [cell[:MAX_PREVIEW_CELL_CHARACTERS] for cell in [*row, *[""] * column_count][:column_count]]
        for row in result.first_rows
    )
    advice = "Its first rows are below. Point at the right columns above, and press Summarise."
    return notice + render_macro("render_aside", advice), show_table(headers, rows)
