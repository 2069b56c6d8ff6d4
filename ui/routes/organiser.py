"""The organiser's downloads. They bypass Gradio's file cache, and require the key like every path under /organiser."""

from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from sikia.backends.errors import NotFoundError
from sikia.backends.evaluation.pipeline import EVALUATIONS_DIRECTORY_NAME
from sikia.backends.filesystem import create_temporary_directory
from sikia.listening.analysis.exports import export_study_file
from sikia.listening.backups import build_backup_filename, create_backup
from sikia.listening.studies.management import load_study
from sikia.listening.studies.model import load_stimulus_flac
from sikia.ui.server.context import AppContext
from sikia.ui.server.paths import NO_STORE_HEADERS, ORGANISER_PATH

StudyName = Annotated[str, Query(alias="study")]


def create_organiser_router(context: AppContext) -> APIRouter:
    router = APIRouter(prefix=ORGANISER_PATH)
    database = context.database

    @router.get("/download")
    def download_study_export(
        study_name: StudyName, filename: Annotated[str, Query(alias="file")], margin: float = 0
    ) -> Response:
        return Response(
            export_study_file(database, study_name, filename, margin or None),
            headers=NO_STORE_HEADERS | {"Content-Disposition": "attachment"},
            media_type="application/octet-stream",
        )

    @router.get("/backup")
    def download_backup() -> Response:
        with ExitStack() as stack:
            backup_path = stack.enter_context(create_temporary_directory()) / build_backup_filename()
            create_backup(database, backup_path)
            # After a successful backup, the directory must exist until the response has been sent.
            delete_directory = BackgroundTask(stack.pop_all().close)
        return FileResponse(
            backup_path, headers=NO_STORE_HEADERS, filename=backup_path.name, background=delete_directory
        )

    @router.get("/clip")
    def get_stimulus(study_name: StudyName, system: str, utterance: str) -> Response:
        flac = load_stimulus_flac(database, load_study(database, study_name), system, utterance)
        return Response(flac, headers=NO_STORE_HEADERS, media_type="audio/flac")

    @router.get(f"/{EVALUATIONS_DIRECTORY_NAME}/{{relative_path:path}}")
    def get_evaluation_file(relative_path: str) -> Response:
        evaluations_directory = (context.config.data_directory / EVALUATIONS_DIRECTORY_NAME).resolve()
        path = (evaluations_directory / relative_path).resolve()
        if not (path.is_relative_to(evaluations_directory) and path.is_file()):
            raise NotFoundError(f"There is no evaluation file {relative_path!r}.")
        return FileResponse(path, headers=NO_STORE_HEADERS)

    return router
