"""An `AppPage` for calling the tabs' handlers without a browser."""

from fastapi import FastAPI
from fastapi.testclient import TestClient

from sikia.ui.components.page import AppPage
from sikia.ui.server.context import AppContext
from sikia.ui.server.jobs import JobManager


def create_page(config, database):
    context = AppContext(config, database, "k" * 16)
    return AppPage(context, JobManager(context.scheduler, "", "/jobs"), state=None)


def wait_for_job(page, handle):
    """Poll the job of `handle` until it ends, and return its status."""
    app = FastAPI()
    app.include_router(page.jobs.create_router())
    while (status := TestClient(app).get(handle.url).json())["state"] == "running":
        pass
    return status
