"""ASGI middleware: path prefix, security headers, CORS, Gradio's closed routes and request size limits."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sikia.ui.server.error_handlers import create_error_response
from sikia.ui.server.paths import API_PATH, ORGANISER_PATH, get_route_path, is_api_request

MAX_REQUEST_BYTES = 200_000
MAX_RECORDING_BYTES = 20_000_000
MAX_UPLOAD_BYTES = 2_000_000_000
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# The two Gradio apps share one file cache, so the public app's file routes would serve the organiser's uploads.
# A test lists the routes that remain open, and fails when a Gradio release adds another.
CLOSED_GRADIO_ROUTES = re.compile(
    r"""/gradio_api/(
        file | proxy | stream | custom_component                            # serve files
        | upload | component_server | process_recording | deep_link         # write files
        | runs | run-history                                                # record visitors' inputs
        | dev/ | profiling | startup-events | openapi | (undo-)?vibe-       # development tools
    )""",
    re.VERBOSE,
)


@dataclass
class HttpMiddleware(ABC):
    """Base class for middleware that passes lifespan and WebSocket scopes through unchanged."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self.handle_request if scope["type"] == "http" else self.app
        await handler(scope, receive, send)

    @abstractmethod
    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None: ...


@dataclass
class PathPrefixMiddleware(HttpMiddleware):
    """Sets `root_path` to `path_prefix`, whether the reverse proxy forwards the prefix or strips it."""

    path_prefix: str

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if f"{path}/".startswith(f"{self.path_prefix}/"):
            path = path.removeprefix(self.path_prefix) or "/"
        await self.app({**scope, "path": self.path_prefix + path, "root_path": self.path_prefix}, receive, send)


class SecurityHeadersMiddleware(HttpMiddleware):
    """Adds `SECURITY_HEADERS` to every response."""

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        await self.app(scope, receive, send_with_headers)


class ApiCorsMiddleware(HttpMiddleware):
    """Applies CORS to the routes under /v1 only."""

    def __init__(self, app: ASGIApp, allowed_origins: tuple[str, ...]) -> None:
        super().__init__(app)
        self._cors_app = CORSMiddleware(
            app, allow_origins=allowed_origins, allow_methods=["GET", "POST"], allow_headers=["*"], expose_headers=["*"]
        )

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._cors_app if is_api_request(scope) else self.app
        await app(scope, receive, send)


class GradioDenyListMiddleware(HttpMiddleware):
    """Responds with 404 to the public app's `CLOSED_GRADIO_ROUTES`."""

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        if CLOSED_GRADIO_ROUTES.match(get_route_path(scope)):
            await create_error_response(Request(scope), HTTPStatus.NOT_FOUND, "Not found.")(scope, receive, send)
        else:
            await self.app(scope, receive, send)


class BodyLimitMiddleware(HttpMiddleware):
    """Responds with 413 to a body over its route's limit, by Content-Length or by the bytes received."""

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        max_bytes = _get_max_body_bytes(get_route_path(scope))
        error_message = f"The request body is larger than the limit of {max_bytes / 1e6:g} MB."
        if int(request.headers.get("content-length", 0)) > max_bytes:
            await create_error_response(request, HTTPStatus.CONTENT_TOO_LARGE, error_message)(scope, receive, send)
            return

        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > max_bytes:
                raise HTTPException(HTTPStatus.CONTENT_TOO_LARGE, error_message)
            return message

        await self.app(scope, receive_within_limit, send)


def _get_max_body_bytes(path: str) -> int:
    if path.startswith(ORGANISER_PATH):
        return MAX_UPLOAD_BYTES
    return MAX_RECORDING_BYTES if path == f"{API_PATH}/audio/scores" else MAX_REQUEST_BYTES
