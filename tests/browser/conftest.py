"""Fixtures for browser tests: Chromium, pages, and servers.

Starting a server takes seconds, so `server` and `listen_only_server` are each one process per session. They share one
data directory, which is emptied after each test. A test that needs other options calls `start_server`.
"""

import shutil
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from sikia.backends.config import Config
from sikia.listening.database import open_database
from sikia.listening.studies.management import delete_study, list_studies
from tests.helpers.audio_capture import AUDIO_CAPTURE_SCRIPT
from tests.helpers.browser import (
    CLICK_TIMER_SCRIPT,
    DISABLE_DOUBLE_CLICK_GUARD_SCRIPT,
    GRADIO_REQUEST_COUNTER_SCRIPT,
    PHONE,
    TIMEOUT_MS,
    launch_chromium,
    wait_until_settled,
)
from tests.helpers.factories import create_tone_study
from tests.helpers.fault_proxy import FaultProxy
from tests.helpers.server_process import ServerProcess

LOCAL_URL_PREFIXES = ("http://127.0.0.1", "https://127.0.0.1", "blob:", "data:")


class ServerPool:
    """Long-lived servers on one data directory, one per set of command-line options."""

    def __init__(self, data_directory: Path, exit_stack: ExitStack):
        self.data_directory = data_directory
        self._exit_stack = exit_stack
        self._servers_by_options = {}

    @contextmanager
    def borrow_server(self, *options):
        """Yield a running server, restarting it if a test has killed it. Fail if it logs a traceback meanwhile."""
        if options not in self._servers_by_options:
            new_server = ServerProcess(self.data_directory, *options)
            self._servers_by_options[options] = self._exit_stack.enter_context(new_server)
        server = self._servers_by_options[options]
        if server.process.poll() is not None:
            server.start()
        log_offset = len(server.log)
        yield server
        assert "Traceback" not in server.log[log_offset:]

    def reset_data(self):
        """Delete every study, voice, export and evaluation. The database file, the key and the log stay."""
        with closing(open_database(Config.from_environment(self.data_directory))) as database:
            for study in list_studies(database):
                delete_study(database, study.name, study.name, self.data_directory / "exports")
        for path in list(self.data_directory.iterdir()):
            if path.is_dir():
                shutil.rmtree(path)
        (self.data_directory / "voices.toml").unlink(missing_ok=True)


@pytest.fixture(scope="session")
def playwright():
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def browser(playwright):
    with launch_chromium(playwright) as chromium:
        yield chromium


@pytest.fixture(scope="session")
def server_pool(tmp_path_factory):
    with ExitStack() as exit_stack:
        yield ServerPool(tmp_path_factory.mktemp("shared-data"), exit_stack)


@pytest.fixture(autouse=True)
def data_directory(data_directory, request, monkeypatch):
    """The pool's data directory if the test uses a pooled server, so that `database` and `registry` match it."""
    if "server_pool" not in request.fixturenames:
        yield data_directory
        return
    pool = request.getfixturevalue("server_pool")
    monkeypatch.setenv("SIKIA_DATA", str(pool.data_directory))
    yield pool.data_directory
    pool.reset_data()


@pytest.fixture
def server(server_pool):
    with server_pool.borrow_server() as pooled_server:
        yield pooled_server


@pytest.fixture
def listen_only_server(server_pool):
    with server_pool.borrow_server("--listen-only") as pooled_server:
        yield pooled_server


@pytest.fixture
def start_server(data_directory):
    """A function that starts a server for this test only, from command-line options and environment variables."""
    servers = []
    with ExitStack() as exit_stack:

        def start_private_server(*options, **environment):
            servers.append(exit_stack.enter_context(ServerProcess(data_directory, *options, **environment)))
            return servers[-1]

        yield start_private_server
    for private_server in servers:
        assert "Traceback" not in private_server.log


@pytest.fixture
def fault_proxy(server):
    with FaultProxy(server) as proxy:
        yield proxy


@pytest.fixture
def create_study(database, tmp_path):
    """`create_tone_study` for this test's database: a function that returns a study and its invitation code."""
    return partial(create_tone_study, database, tmp_path)


@pytest.fixture
def open_page(browser, playwright):
    """A function that opens a URL on a new device, that is, in a new browser context.

    `microphone_path` is a WAV file for the fake microphone to play once. `double_click_guard` leaves the page's guard
    at its real interval. Other keywords go to `Browser.new_context`.

    The test fails on any uncaught script error, and on any request to another host.
    """
    script_errors, external_urls = [], []

    def record_if_external(request):
        if not request.url.startswith(LOCAL_URL_PREFIXES):
            external_urls.append(request.url)

    with ExitStack() as exit_stack:

        def open_in_new_context(url, device=PHONE, microphone_path=None, double_click_guard=False, **context_options):
            chromium = browser
            if microphone_path:
                chromium = exit_stack.enter_context(launch_chromium(playwright, microphone_path))
            # Gradio would otherwise compress its scripts again for every context.
            context_options.setdefault("extra_http_headers", {"Accept-Encoding": "identity"})
            context = exit_stack.enter_context(chromium.new_context(**device, **context_options))
            context.set_default_timeout(TIMEOUT_MS)
            context.on("request", record_if_external)
            context.on("weberror", lambda web_error: script_errors.append(str(web_error.error)))
            context.add_init_script(path=AUDIO_CAPTURE_SCRIPT)
            context.add_init_script(path=GRADIO_REQUEST_COUNTER_SCRIPT)
            context.add_init_script(CLICK_TIMER_SCRIPT)
            if not double_click_guard:
                context.add_init_script(DISABLE_DOUBLE_CLICK_GUARD_SCRIPT)
            page = context.new_page()
            page.goto(url)
            wait_until_settled(page)
            return page

        yield open_in_new_context
    assert not script_errors
    assert not external_urls
