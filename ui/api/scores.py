"""POST /v1/audio/scores: pronunciation scoring of an uploaded recording."""

import time
from collections.abc import AsyncGenerator
from contextlib import ExitStack
from functools import partial

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from sikia.backends.errors import InputError
from sikia.backends.pronunciation.gop_scorer import GopScorer
from sikia.backends.pronunciation.pipeline import score_recording
from sikia.backends.pronunciation.types import PhraseScore, Scorer, WordScore, score_to_dict
from sikia.backends.scheduler import Task, TaskQueue
from sikia.ui.api.scheduling import run_until_disconnect
from sikia.ui.server.context import AppContext
from sikia.ui.server.middleware import MAX_RECORDING_BYTES
from sikia.ui.server.rate_limit import create_scoring_rate_limit

MAX_FORM_FIELD_COUNT = 10
FORM_USAGE = "Send a multipart form, with the recording as `file` and the expected word or phrase as `text`."
# FastAPI cannot infer this schema, because the route parses its own body to keep the recording in memory.
FORM_SCHEMA = {
    "type": "object",
    "required": ["file", "text"],
    "properties": {
        "file": {"type": "string", "format": "binary", "description": "WAV, FLAC, MP3, Ogg, WebM or M4A, up to 30 s."},
        "text": {"type": "string", "description": "The expected English word, or a phrase of up to 20 words."},
        "phones": {"type": "string", "description": "For one word: ARPAbet phones that replace the dictionary's."},
        "scorer": {"type": "string", "enum": ["wavlm"], "description": "If the server was started with --trust-wavlm."},
    },
}


class _InMemoryMultiPartParser(MultiPartParser):
    # Starlette spools a file that is larger than this to disk.
    spool_max_size = 2 * MAX_RECORDING_BYTES


def create_scores_router(context: AppContext) -> APIRouter:
    router = APIRouter()
    queue = context.scheduler.scoring

    @router.post(
        "/audio/scores",
        dependencies=[Depends(create_scoring_rate_limit())],
        response_model=WordScore | PhraseScore,
        openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM_SCHEMA}}}},
    )
    async def create_score(request: Request) -> Response:
        """Score a recording from 0 to 100: overall, per word and per phone."""
        queue.check_capacity(int(request.headers.get("content-length", 0)))
        with ExitStack() as reservations:
            form = await _parse_form(request, _stream_body(request, queue, reservations))
            upload, text, phones = form.get("file"), form.get("text"), form.get("phones", "")
            if not (isinstance(upload, UploadFile) and isinstance(text, str) and isinstance(phones, str)):
                raise InputError(FORM_USAGE)
            recording = await upload.read()
            await form.close()
            compute_score = partial(score_recording, _get_scorer(context, form.get("scorer")), text, recording, phones)
            # With the arrival time as its deadline, each recording is scored in arrival order.
            task = Task(deadline=time.monotonic())
            score = await run_until_disconnect(request, queue.run(task, compute_score))
        return JSONResponse(score_to_dict(score))

    return router


async def _stream_body(request: Request, queue: TaskQueue, reservations: ExitStack) -> AsyncGenerator[bytes]:
    """Yield the body, reserving capacity in `queue` per chunk received, so that a stalled upload blocks no one."""
    async for chunk in request.stream():
        queue.check_capacity(len(chunk))
        reservations.enter_context(queue.reserve_capacity(len(chunk)))
        yield chunk


async def _parse_form(request: Request, body: AsyncGenerator[bytes]) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError(FORM_USAGE)
    parser = _InMemoryMultiPartParser(request.headers, body, max_files=1, max_fields=MAX_FORM_FIELD_COUNT)
    try:
        return await parser.parse()
    except MultiPartException as error:
        raise InputError(f"The multipart form cannot be parsed. {error.message}") from None


def _get_scorer(context: AppContext, name: object) -> Scorer:
    if not name:
        return GopScorer(context.config.models)
    if name == "wavlm" and context.wavlm_scorer:
        return context.wavlm_scorer
    raise InputError("scorer must be omitted, or be 'wavlm' on a server that was started with --trust-wavlm.")
