"""Streamed speech playback. The browser half is `ui/js/gradio/speech-result.js`.

`gr.Audio(streaming=True)` needs ffmpeg and takes over a second to start, so the player calls the HTTP API directly.
No Gradio handler sees the text, which therefore passes the API's key check, rate limit and scheduler.
"""

from typing import Annotated, Any, NamedTuple

import gradio as gr
from fastapi import APIRouter, Body

from sikia.ui.components.base import ScriptedComponent
from sikia.ui.server.context import AppContext
from sikia.ui.server.jobs import JobHandle, JobManager
from sikia.ui.server.paths import API_PATH

VOICE_LOAD_PATH = "/-/voices/load"


class SpeechControls(NamedTuple):
    """The inputs of `SpeechPlayer.SPEAK_JS`, in the order of its parameters."""

    text: gr.Textbox
    language: gr.Radio
    voice: gr.Dropdown
    second_voice: gr.Dropdown
    speed: gr.Slider
    seed: gr.Number
    lexicon: gr.Textbox
    plain_numbers: gr.Checkbox


class AlternativeData(gr.EventData):
    """The data of `SpeechPlayer.submit`: the user selected the pronunciation `say` for `word`."""

    word: str
    say: str


class SpeechPlayer(ScriptedComponent):
    """Plays a text in one or two voices while it is being synthesised, and shows the text front end's output.

    Start it with `button.click(None, controls, player, js=SpeechPlayer.SPEAK_JS)`, where `controls` is a
    `SpeechControls`.
    """

    SPEAK_JS = "(...controlValues) => sikia.createSpeechRequest(...controlValues)"

    def __init__(self, *, path_prefix: str, **kwargs: Any) -> None:
        options: dict[str, object] = {"apiUrl": path_prefix + API_PATH, "voiceLoadUrl": path_prefix + VOICE_LOAD_PATH}
        super().__init__(mount_function="mountSpeechPlayer", options=options, **kwargs)


def create_voice_load_router(context: AppContext, jobs: JobManager) -> APIRouter:
    """Create the route through which the player loads a voice's model, with the progress of any download."""
    router = APIRouter()

    @router.post(VOICE_LOAD_PATH)
    def load_voice(voice: Annotated[str, Body()], lang: Annotated[str, Body()]) -> dict[str, JobHandle | None]:
        public_voice = context.voice_registry.get_voice(voice, lang, public_only=True)
        return {"job": jobs.load_model(public_voice.metadata.name, public_voice.load)}

    return router
