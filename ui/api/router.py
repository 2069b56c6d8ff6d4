"""The /v1 router, its model and voice listings, and its OpenAPI schema."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI
from fastapi.openapi.utils import get_openapi

from sikia.backends.errors import NotFoundError
from sikia.backends.tts.metadata import VoiceMetadata
from sikia.ui.api.auth import ApiAuthenticator
from sikia.ui.api.readings import create_readings_router
from sikia.ui.api.scheduling import SpeechAdmission
from sikia.ui.api.scores import create_scores_router
from sikia.ui.api.speech import create_speech_router
from sikia.ui.server.context import AppContext
from sikia.ui.server.error_handlers import ApiError
from sikia.ui.server.paths import API_PATH


@dataclass(frozen=True)
class ModelEntry:
    """OpenAI's model object."""

    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "sikia"


@dataclass(frozen=True)
class ModelList:
    data: list[ModelEntry]
    object: Literal["list"] = "list"


@dataclass(frozen=True)
class VoiceEntry:
    id: str
    name: str
    languages: tuple[str, ...]
    about: str
    licence: str


@dataclass(frozen=True)
class VoiceList:
    voices: list[VoiceEntry]


def mount_api(app: FastAPI, context: AppContext) -> None:
    """Add every route under /v1 to `app`."""
    error_responses: dict[int | str, dict[str, Any]] = {status: {"model": ApiError} for status in ("4XX", "5XX")}
    router = APIRouter(prefix=API_PATH, dependencies=[Depends(ApiAuthenticator(context))], responses=error_responses)
    admission = SpeechAdmission(context.scheduler)
    router.include_router(create_speech_router(context.synthesis, admission))
    router.include_router(create_readings_router(context.synthesis, admission))
    router.include_router(create_scores_router(context))

    @router.get("/models")
    def list_models() -> ModelList:
        """List the engines of the public voices. A speech request may name any model."""
        engines = dict.fromkeys(voice.engine for voice in _list_public_voices(context))
        return ModelList([ModelEntry(engine) for engine in engines])

    @router.get("/audio/voices")
    def list_voices() -> VoiceList:
        """List the public voices."""
        voices = _list_public_voices(context)
        return VoiceList(
            [VoiceEntry(voice.name, voice.name, voice.languages, voice.about, voice.licence) for voice in voices]
        )

    app.include_router(router)

    # Also served at the root, where Gradio would otherwise publish the schema of its own routes.
    @app.get("/openapi.json")
    @app.get(f"{API_PATH}/openapi.json")
    def get_openapi_schema() -> dict[str, Any]:
        servers = [{"url": context.path_prefix or "/"}]
        return get_openapi(title="Sikia", version=version("sikia"), routes=router.routes, servers=servers)

    @app.api_route(API_PATH + "/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
    def reject_unknown_route() -> None:
        raise NotFoundError(f"No route matches this path and method. {API_PATH}/openapi.json lists the routes.")


def _list_public_voices(context: AppContext) -> list[VoiceMetadata]:
    return [voice.metadata for voice in context.voice_registry.list_voices(public_only=True)]
