"""The listener's page and its JSON routes.

These bypass Gradio, whose queue is slow on a poor connection and whose file URLs would reveal a stimulus's name.
"""

import re
from dataclasses import asdict
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import HTMLResponse
from starlette.routing import Route

from sikia.backends.errors import NotFoundError
from sikia.listening.participation.schemas import AnswerRequest, Completion, JoinRequest, ListenerSession
from sikia.listening.participation.service import (
    get_trial_audio,
    join_study,
    resume_session,
    submit_answer,
    withdraw_listener,
)
from sikia.listening.participation.study_info import StudyInfo, get_study_info
from sikia.ui.server.context import AppContext
from sikia.ui.server.paths import NO_STORE_HEADERS
from sikia.ui.server.rate_limit import create_join_rate_limit
from sikia.ui.server.templating import render_page

# PostgreSQL rejects NUL in text values.
PathSegment = Annotated[str, Path(pattern=r"^[^\x00]*$")]


def create_listener_page_routes(context: AppContext) -> list[Route]:
    """Create the routes of the HTML page.

    Only the page is gzipped. Stimuli are padded to equal sizes for blinding, and compression would undo the padding.
    """

    def get_listener_page(request: Request) -> Response:
        # Chat apps often include a sentence's final punctuation in a link.
        code = request.path_params["code"].rstrip(".,)").lower().replace("\0", "")
        try:
            study_info = get_study_info(context.database, code, _get_preferred_languages(request), request.query_params)
        except NotFoundError as error:
            html = render_page("base.html", prefix=context.path_prefix, title="Listening test", message=str(error))
            return HTMLResponse(html, HTTPStatus.NOT_FOUND, NO_STORE_HEADERS)
        html = render_page(
            "listener.html",
            prefix=context.path_prefix,
            title=study_info.strings["title"],
            language=study_info.language,
            code=code,
            study=asdict(study_info),
        )
        return HTMLResponse(html, headers=NO_STORE_HEADERS)

    middleware = [Middleware(GZipMiddleware, compresslevel=6)]
    return [Route(path, get_listener_page, middleware=middleware) for path in ("/l/{code}", "/l/{code}/")]


def create_listener_router(context: AppContext) -> APIRouter:
    """Create the routes that the page calls. `code` is the invitation code, and `token` identifies the listener."""
    router = APIRouter(prefix="/l/{code}")
    database = context.database

    @router.get("/study", dependencies=[Depends(_disable_caching)])
    def get_study(code: PathSegment, request: Request) -> StudyInfo:
        return get_study_info(database, code, _get_preferred_languages(request), request.query_params)

    @router.post("/listeners", dependencies=[Depends(create_join_rate_limit())])
    def create_listener(code: PathSegment, join_request: JoinRequest) -> ListenerSession:
        return join_study(database, code, join_request)

    @router.get("/listeners/{token}", dependencies=[Depends(_disable_caching)])
    def get_session(code: PathSegment, token: PathSegment) -> ListenerSession:
        return resume_session(database, code, token)

    @router.delete("/listeners/{token}")
    def delete_listener(code: PathSegment, token: PathSegment) -> dict[str, str]:
        withdraw_listener(database, code, token)
        return {}

    @router.put("/listeners/{token}/answers/{position}")
    def put_answer(
        code: PathSegment, token: PathSegment, position: int, answer: AnswerRequest
    ) -> dict[str, Completion | None]:
        return {"completion": submit_answer(database, code, token, position, answer)}

    @router.get("/clips/{token}/{position}/{slot}")
    def get_stimulus(code: PathSegment, token: PathSegment, position: int, slot: int) -> Response:
        flac = get_trial_audio(database, code, token, position, slot)
        return Response(flac, headers=NO_STORE_HEADERS, media_type="audio/flac")

    return router


def _disable_caching(response: Response) -> None:
    response.headers.update(NO_STORE_HEADERS)


def _get_preferred_languages(request: Request) -> list[str]:
    """Return the link's `lang` parameter, followed by the primary language tags of Accept-Language."""
    browser_languages = re.findall(r"(?:^|,) ?([a-z]{2,3})", request.headers.get("accept-language", ""))
    return [request.query_params.get("lang", ""), *browser_languages]
