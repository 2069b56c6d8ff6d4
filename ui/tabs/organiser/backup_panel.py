"""The part of the Studies tab that downloads a backup, and restores a study from one."""

from dataclasses import dataclass
from pathlib import Path

import gradio as gr
from pydantic import BaseModel

from sikia.backends.errors import StaleVersionError
from sikia.backends.progress import ProgressTracker
from sikia.db.records import StudyCounts
from sikia.listening.backups import list_backup_studies, restore_backup
from sikia.ui.components.events import RETRYABLE_EVENT, clear_outputs, parse_event, show_errors_inline
from sikia.ui.components.html_panel import ResultPanel
from sikia.ui.components.inputs import get_uploaded_path
from sikia.ui.components.job_progress import JobProgress, JobSuccessData
from sikia.ui.components.page import AppPage
from sikia.ui.server.jobs import JobHandle
from sikia.ui.server.paths import ORGANISER_PATH
from sikia.ui.server.templating import render_macro


@dataclass(frozen=True)
class BackupContents:
    path: Path
    studies: list[StudyCounts]


class RestoreRequest(BaseModel, frozen=True):
    backup_file: str
    """The backup that was listed. The user may have uploaded another since."""
    study_name: str


def build_backup_panel(page: AppPage) -> JobProgress:
    """Build the panel, and return the progress of its restore job, whose result is the study's `StudyCounts`."""
    with page.state.create_accordion("Restore a study"):
        backup_file = gr.File(label="A backup (.db)", height=140)
        read_progress = JobProgress(storage_name="backup")
        study_list = ResultPanel()
        restore_progress = JobProgress(storage_name="restored")
    # A link to a route that checks the key: gr.DownloadButton would copy the database into Gradio's file cache.
    backup_url = f"{page.context.path_prefix}{ORGANISER_PATH}/backup"
    gr.Button("Download a backup of every study", link=backup_url, size="md")
    page.state.persist_fields(backup=backup_file)

    clear_outputs([backup_file.upload, backup_file.clear], [read_progress, study_list, restore_progress])
    backup_file.upload(page.bind(read_backup), backup_file, read_progress, **RETRYABLE_EVENT)
    read_progress.end(page.bind(show_backup_contents), None, study_list, **RETRYABLE_EVENT)
    study_list.submit(page.bind(restore_study), backup_file, restore_progress, **RETRYABLE_EVENT)
    return restore_progress


@show_errors_inline
def read_backup(page: AppPage, backup_file: str | None) -> JobHandle | None:
    if not (path := get_uploaded_path(backup_file)):
        return None
    return page.jobs.start_job(
        "backup", f"Reading {path.name}", path, lambda _: BackupContents(path, list_backup_studies(path))
    )


@show_errors_inline
def show_backup_contents(page: AppPage, event: JobSuccessData) -> str:
    contents = page.jobs.get_result(event.job_id, BackupContents)
    return render_macro("render_backup_contents", str(contents.path), contents.studies)


@show_errors_inline
def restore_study(page: AppPage, event: gr.EventData, backup_file: str | None) -> JobHandle:
    request = parse_event(event, RestoreRequest)
    path = get_uploaded_path(backup_file)
    if not path or str(path) != request.backup_file:
        raise StaleVersionError("That list is of another backup than the one chosen now. Nothing was restored.")

    def run_restore(_: ProgressTracker) -> StudyCounts:
        (restored_study,) = restore_backup(page.context.database, path, request.study_name)
        return restored_study

    return page.jobs.start_job("restore", f"Restoring {request.study_name}", request, run_restore)
