"""Running the application under uvicorn."""

import asyncio
import errno
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.filesystem import create_temporary_directory
from sikia.backends.pronunciation.wavlm_scorer import load_wavlm_scorer
from sikia.listening.database import open_database
from sikia.ui.server.app import create_app
from sikia.ui.server.auth import load_organiser_key
from sikia.ui.server.context import AppContext
from sikia.ui.server.paths import ORGANISER_PATH

logger = logging.getLogger("sikia")

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
SOCKET_BACKLOG = 2048
SHUTDOWN_TIMEOUT_S = 2
KEEP_ALIVE_TIMEOUT_S = 60


@dataclass(frozen=True)
class ServerOptions:
    """The options of `sikia serve`."""

    host: str
    port: int
    """0 selects a free port."""
    public_url: str
    listen_only: bool
    wavlm_directory: Path | None

    @property
    def is_shared(self) -> bool:
        """Whether other computers can reach the server."""
        return bool(self.public_url) or self.host not in LOOPBACK_HOSTS


def run_server(config: Config, options: ServerOptions, on_ready: Callable[[dict[str, str]], None]) -> None:
    """Serve until SIGINT or SIGTERM.

    `on_ready` is called once the socket is listening, with the app's "url" and, unless `options.listen_only` is set,
    the "organiser" sign-in link.
    """
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logger.setLevel(logging.INFO)
    if options.is_shared:
        # Only the organiser may start a model download on a shared server.
        config = replace(config, models=replace(config.models, allow_download=False))

    with _bind_socket(options.host, options.port) as server_socket, create_temporary_directory() as temporary_directory:
        # Gradio takes these two settings only from the environment. Uploads are deleted when the server stops.
        os.environ["GRADIO_TEMP_DIR"] = str(temporary_directory / "uploads")
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
        wavlm_scorer = load_wavlm_scorer(options.wavlm_directory) if options.wavlm_directory else None
        context = AppContext(
            config, open_database(config), load_organiser_key(config), options.public_url, wavlm_scorer, options.host
        )
        app = create_app(context, listen_only=options.listen_only)

        port = server_socket.getsockname()[1]
        logger.info("Serving on port %d, from %s.", port, context.database.engine.name)
        base_url = options.public_url.rstrip("/") or f"http://{_to_url_host(options.host)}:{port}"
        urls = {"url": f"{base_url}/"}
        if not options.listen_only:
            urls["organiser"] = f"{base_url}{ORGANISER_PATH}/?key={context.organiser_key}"
        on_ready(urls)
        _run_uvicorn(app, server_socket)


def _run_uvicorn(app: FastAPI, server_socket: socket.socket) -> None:
    uvicorn_config = uvicorn.Config(
        app,
        access_log=False,  # An access log would record IP addresses, invitation links and the organiser's key.
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_S,
        timeout_keep_alive=KEEP_ALIVE_TIMEOUT_S,
    )
    # Shutdown cancels the responses that are still streaming, and uvicorn would log each with a traceback.
    logging.getLogger("uvicorn.error").addFilter(lambda record: not _is_cancellation(record))
    # uvicorn re-raises the signal after shutdown, and the default action would skip the caller's clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    uvicorn.Server(uvicorn_config).run([server_socket])


def _is_cancellation(record: logging.LogRecord) -> bool:
    return bool(record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _to_url_host(host: str) -> str:
    if host == "0.0.0.0":
        return "127.0.0.1"
    return f"[{host}]" if ":" in host else host


def _bind_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        server_socket = socket.create_server((host, port), family=family, backlog=SOCKET_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use, perhaps by another Sikia. Stop that process, or pass another --port."
            ) from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    # With Nagle's algorithm, each response's body would wait 40 ms for the delayed ACK of its headers.
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return server_socket
