"""Background jobs. A job runs in a server thread, so it outlives a reload, a lost connection and a proxy timeout."""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from fastapi import APIRouter, Response

from sikia.backends.errors import NotFoundError, SikiaError
from sikia.backends.models.hub import track_download_progress
from sikia.backends.progress import ProgressTracker
from sikia.backends.scheduler import Scheduler, check_preemption, set_preemption_handler
from sikia.backends.tts.installation import DownloadNotConfirmedError
from sikia.db.errors import StorageError
from sikia.ui.server.error_handlers import format_web_error
from sikia.ui.server.paths import NO_STORE_HEADERS

logger = logging.getLogger("sikia")

MAX_FINISHED_JOBS_PER_KIND = 10
MODEL_LOAD_GRACE_PERIOD_S = 0.3
LONG_POLL_TIMEOUT_S = 0.5
STATE_CHECK_INTERVAL_S = 0.02

type JobFunction = Callable[[ProgressTracker], object]
type JobState = Literal["running", "succeeded", "failed"]


class JobCancelledError(SikiaError):
    """The user stopped the job."""


def report_error(error: Exception) -> str:
    """Return the message that a page shows for `error`. An unexpected error is logged, and its text is withheld."""
    if isinstance(error, DownloadNotConfirmedError):
        return f"{error} Tick “Allow a download of gigabytes” to confirm it."
    if isinstance(error, SikiaError | StorageError):
        return format_web_error(error)
    logger.error("A handler or job raised an unexpected error.", exc_info=error)
    return "Something went wrong inside Sikia. The server's log has the details."


@dataclass(frozen=True)
class JobHandle:
    """What a page needs in order to follow a job."""

    url: str
    title: str
    is_cancellable: bool = False
    is_for_other_request: bool = False
    """True if nothing was started, because a job of the same kind is running with a different request."""


@dataclass(frozen=True)
class JobStatus:
    id: str
    state: JobState
    step: str
    fraction: float | None
    """The completed fraction of `step`, or None if it is unknown."""
    error: str


@dataclass(eq=False)
class BackgroundJob:
    kind: str
    title: str
    request: object
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    state: JobState = "running"
    step: str = ""
    fraction: float | None = None
    result: object = None
    error: str = ""
    is_cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def set_progress(self, step: str, fraction: float | None) -> None:
        self.step = step
        self.fraction = fraction

    def track_progress(self, items: list[Any], step: str) -> Iterator[Any]:
        """Yield `items` as a `ProgressTracker`. Raise `JobCancelledError` once the job is cancelled."""
        for index, item in enumerate(items):
            check_preemption()
            if self.is_cancelled:
                raise JobCancelledError(f"Stopped: {self.title[0].lower()}{self.title[1:]}.")
            self.set_progress(f"{step}: {index + 1} of {len(items)}", index / len(items))
            yield item
        self.set_progress("", None)

    def run(self, function: JobFunction, scheduler: Scheduler) -> None:
        # Synthesis and scoring requests have priority: the job pauses at each preemption point until they are done.
        set_preemption_handler(scheduler.wait_until_idle)
        try:
            with track_download_progress(self.set_progress):
                self.result = function(self.track_progress)
            self.state = "succeeded"
        except Exception as error:
            self.error = report_error(error)
            self.state = "failed"
        self.finished.set()


class JobManager:
    """The jobs of one Gradio app. At most one job of each kind runs at a time.

    Args:
        path_prefix: The sub-path under which a reverse proxy serves the app.
        route_path: The path of the routes that `create_router` returns.
    """

    def __init__(self, scheduler: Scheduler, path_prefix: str, route_path: str) -> None:
        self._scheduler = scheduler
        self._base_url = path_prefix + route_path
        self._route_path = route_path
        self._jobs_by_id: dict[str, BackgroundJob] = {}
        self._lock = threading.Lock()

    def start_job(
        self, kind: str, title: str, request: object, function: JobFunction, *, is_cancellable: bool = False
    ) -> JobHandle:
        """Run `function` in a thread, unless a job of `kind` is running, in which case return that job's handle.

        Args:
            title: Shown above the progress bar. On the public app, every client that joins the job sees its title and
                its result, so neither may contain a client's input.
            request: Identifies the work. A retry or a second click sends an equal request, and so joins the job.
            is_cancellable: Whether to offer a Stop button, which works only if `function` reports progress.
        """
        job = self._find_or_start_job(BackgroundJob(kind, title, request), function)
        return JobHandle(self._get_url(job), job.title, is_cancellable, is_for_other_request=job.request != request)

    def load_model(self, model_name: str, load: Callable[[], object]) -> JobHandle | None:
        """Call `load` in a job. Return None if it finishes at once, as it does for a model that is in memory."""

        def load_and_discard(_: ProgressTracker) -> None:
            load()  # As the job's result, the model could never be evicted from memory.

        new_job = BackgroundJob(f"load {model_name}", f"Getting {model_name} ready", request=None)
        job = self._find_or_start_job(new_job, load_and_discard)
        if job.finished.wait(MODEL_LOAD_GRACE_PERIOD_S) and job.state == "succeeded":
            return None
        return JobHandle(self._get_url(job), job.title)

    def get_result[Result](self, job_id: str, result_type: type[Result]) -> Result:
        """Return the result of a job that succeeded. Raise `NotFoundError` if it has no result of `result_type`."""
        job = self._get_job(job_id)
        if job.state != "succeeded" or not isinstance(job.result, result_type):
            raise NotFoundError(f"The job {job_id} has no result of type {result_type.__name__}.")
        return job.result

    def create_router(self) -> APIRouter:
        router = APIRouter(prefix=self._route_path)

        @router.get("/{job_id}")
        async def get_job_status(job_id: str, response: Response) -> JobStatus:
            """Long-poll: respond when the job ends, or after `LONG_POLL_TIMEOUT_S`."""
            job = self._get_job(job_id)
            deadline = time.monotonic() + LONG_POLL_TIMEOUT_S
            while job.state == "running" and time.monotonic() < deadline:
                await asyncio.sleep(STATE_CHECK_INTERVAL_S)
            response.headers.update(NO_STORE_HEADERS)
            return JobStatus(job.id, job.state, job.step, job.fraction, job.error)

        @router.delete("/{job_id}")
        async def cancel_job(job_id: str) -> dict[str, str]:
            self._get_job(job_id).is_cancelled = True
            return {}

        return router

    def _find_or_start_job(self, new_job: BackgroundJob, function: JobFunction) -> BackgroundJob:
        with self._lock:
            jobs_of_kind = [job for job in self._jobs_by_id.values() if job.kind == new_job.kind]
            for job in jobs_of_kind:
                if job.state == "running":
                    return job
            for job in jobs_of_kind[:-MAX_FINISHED_JOBS_PER_KIND]:
                del self._jobs_by_id[job.id]
            self._jobs_by_id[new_job.id] = new_job
        threading.Thread(target=new_job.run, args=[function, self._scheduler], daemon=True).start()
        return new_job

    def _get_job(self, job_id: str) -> BackgroundJob:
        if job := self._jobs_by_id.get(job_id):
            return job
        raise NotFoundError("Sikia no longer has this result. It may have been restarted. Press again to make it anew.")

    def _get_url(self, job: BackgroundJob) -> str:
        return f"{self._base_url}/{job.id}"
