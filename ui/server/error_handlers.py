"""Mapping of exceptions to HTTP error responses. Under /v1, the body follows OpenAI's error schema."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from sikia.backends.errors import InputError, NotFoundError, SikiaError
from sikia.backends.models.hub import ModelNotDownloadedError
from sikia.backends.pronunciation.endpointing import RecordingError
from sikia.backends.scheduler import QueueFullError
from sikia.db.errors import StorageError
from sikia.listening.participation.service import AnswerConflictError, StudyClosedError
from sikia.ui.server.paths import is_api_request
from sikia.ui.server.rate_limit import RateLimitError

logger = logging.getLogger("sikia")

# nginx's code for a client that disconnected before the response.
CLIENT_CLOSED_REQUEST_STATUS = 499
STATUS_BY_ERROR_TYPE = {
    InputError: HTTPStatus.UNPROCESSABLE_ENTITY,
    NotFoundError: HTTPStatus.NOT_FOUND,
    StudyClosedError: HTTPStatus.FORBIDDEN,
    AnswerConflictError: HTTPStatus.CONFLICT,
    RateLimitError: HTTPStatus.TOO_MANY_REQUESTS,
    QueueFullError: HTTPStatus.SERVICE_UNAVAILABLE,
}


@dataclass(frozen=True)
class ApiErrorDetail:
    message: str
    type: str
    param: str | None
    code: str | None


@dataclass(frozen=True)
class ApiError:
    error: ApiErrorDetail


def add_error_handlers(app: FastAPI) -> None:
    for error_type in (SikiaError, StorageError, RequestValidationError, HTTPException):
        app.add_exception_handler(error_type, handle_error)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=CLIENT_CLOSED_REQUEST_STATUS))


def format_web_error(error: Exception) -> str:
    """Return the message of `error`, followed by its remedy in the web interface if it has one."""
    if isinstance(error, ModelNotDownloadedError):
        return f"{error} The organiser can download it in the Voices tab."
    return str(error)


def create_error_response(
    request: Request,
    status: int,
    message: str,
    headers: Mapping[str, str] | None = None,
    *,
    param: str | None = None,
    code: str | None = None,
) -> JSONResponse:
    """Build a JSON error response. `param` and `code` are fields of OpenAI's schema, and appear only under /v1."""
    if not is_api_request(request.scope):
        return JSONResponse({"error": message}, status, headers)
    error_type = "server_error" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else "invalid_request_error"
    if status == HTTPStatus.UNPROCESSABLE_ENTITY:
        status = HTTPStatus.BAD_REQUEST
    return JSONResponse(asdict(ApiError(ApiErrorDetail(message, error_type, param, code))), status, headers)


async def handle_error(request: Request, error: Exception) -> JSONResponse:
    """Respond to an expected exception. A type outside `STATUS_BY_ERROR_TYPE` is logged, and gives 503."""
    if isinstance(error, HTTPException):
        return create_error_response(request, error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return _create_validation_response(request, error)

    for error_type, error_status in STATUS_BY_ERROR_TYPE.items():
        if isinstance(error, error_type):
            status = error_status
            break
    else:
        logger.error("%s", error)
        status = HTTPStatus.SERVICE_UNAVAILABLE
    headers = {"Retry-After": str(error.retry_after_s)} if isinstance(error, QueueFullError | RateLimitError) else None
    code = error.code if isinstance(error, RecordingError) else None
    return create_error_response(request, status, format_web_error(error), headers, code=code)


def _create_validation_response(request: Request, error: RequestValidationError) -> JSONResponse:
    """Report the first invalid field of the request."""
    status = HTTPStatus.UNPROCESSABLE_ENTITY
    first_error = error.errors()[0]
    field_path = first_error["loc"][1:]
    if not field_path:
        return create_error_response(request, status, "Send a JSON object, with Content-Type: application/json.")
    # The client chooses the names of unknown fields, which may hold lone surrogates that UTF-8 cannot encode.
    field_name = ascii(field_path[0]).strip("'") if isinstance(field_path[0], str) else None
    message = f"{field_name or 'The request'}: {first_error['msg']}."
    return create_error_response(request, status, message, param=field_name)
