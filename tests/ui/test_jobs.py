import threading

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from sikia.backends.errors import InputError, NotFoundError
from sikia.backends.scheduler import Scheduler
from sikia.ui.server.jobs import JobManager


@pytest.fixture
def jobs():
    return JobManager(Scheduler(), "", "/jobs")


@pytest.fixture
def client(jobs):
    app = FastAPI()
    app.include_router(jobs.create_router())
    return TestClient(app)


def wait_for_job(client, handle):
    """Return the job's final status."""
    while (status := client.get(handle.url).json())["state"] == "running":
        pass
    return status


def test_start_job_joins_running_job_of_same_kind(jobs, client):
    may_finish = threading.Event()
    calls = []

    def create_study(_):
        calls.append(may_finish.wait())
        return "created"

    first, repeated, different = (jobs.start_job("study", "Making it", request, create_study) for request in "aab")
    may_finish.set()
    assert repeated == first
    assert (different.url, different.is_for_other_request, first.is_for_other_request) == (first.url, True, False)
    assert jobs.get_result(wait_for_job(client, first)["id"], str) == "created"
    assert len(calls) == 1


def test_job_status_omits_result(jobs, client):
    status = wait_for_job(client, jobs.start_job("study", "Making it", "secret request", lambda _: "secret result"))
    assert status["state"] == "succeeded"
    assert "secret" not in str(status)


def test_get_result_rejects_other_result_type(jobs, client):
    status = wait_for_job(client, jobs.start_job("study", "Making it", None, lambda _: "text"))
    with pytest.raises(NotFoundError, match="no result of type int"):
        jobs.get_result(status["id"], int)


def test_job_reports_message_of_expected_error(jobs, client):
    def reject_input(_):
        raise InputError("clips is empty.")

    status = wait_for_job(client, jobs.start_job("study", "Making it", None, reject_input))
    assert (status["state"], status["error"]) == ("failed", "clips is empty.")


def test_job_logs_and_withholds_unexpected_error(jobs, client, caplog):
    status = wait_for_job(client, jobs.start_job("study", "Making it", None, lambda _: {}["secret"]))
    assert status["state"] == "failed"
    assert "Something went wrong" in status["error"]
    assert "secret" not in status["error"]
    assert "KeyError" in caplog.text


def test_cancelled_job_stops_before_next_item(jobs, client):
    has_started, may_continue = threading.Event(), threading.Event()
    processed_items = []

    def process_items(track_progress):
        for item in track_progress(["a", "b"], "Clips"):
            processed_items.append(item)
            has_started.set()
            may_continue.wait()

    handle = jobs.start_job("study", "Making it", None, process_items, is_cancellable=True)
    has_started.wait()
    client.delete(handle.url)
    may_continue.set()
    assert wait_for_job(client, handle)["error"] == "Stopped: making it."
    assert processed_items == ["a"]
