"""The Speak tab: text-to-speech."""

from collections.abc import Callable
from dataclasses import dataclass

import gradio as gr
from pydantic import BaseModel

from sikia.backends.config import DEFAULT_SEED
from sikia.backends.errors import InputError, SikiaError
from sikia.backends.progress import ProgressTracker
from sikia.backends.text.lexicon import set_lexicon_entry
from sikia.backends.text.types import LANGUAGE_NAMES
from sikia.backends.tts.base import MAX_SPEED, MIN_SPEED
from sikia.backends.tts.catalogue import CATALOGUE
from sikia.backends.tts.installation import get_or_download_voice, list_auto_downloadable_voices
from sikia.ui.components.events import RETRYABLE_EVENT, Update, clear_outputs, parse_event, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.components.inputs import DynamicDropdown
from sikia.ui.components.job_progress import JobProgress, JobSuccessData
from sikia.ui.components.page import AppPage
from sikia.ui.components.speech_player import AlternativeData, SpeechControls, SpeechPlayer
from sikia.ui.components.visibility import create_conditional_column
from sikia.ui.components.voice_choices import LANGUAGE_CHOICES
from sikia.ui.examples import EXAMPLE_SENTENCES
from sikia.ui.server.jobs import JobHandle, report_error
from sikia.ui.server.templating import render_macro

NO_SECOND_VOICE_CHOICE = ("no other voice", "")


class VoiceDownloadRequest(BaseModel, frozen=True):
    voice: str


@dataclass(frozen=True)
class VoiceDownloadResult:
    voice_name: str
    error: str = ""


def build_speak_tab(page: AppPage, tab: gr.Tab) -> None:
    language = gr.Radio(LANGUAGE_CHOICES, value="sw", label="Language", container=False)
    text = gr.Textbox(
        label="Text",
        lines=3,
        max_lines=8,
        placeholder="Type or paste something to hear",
        elem_id="speech-text",
        container=False,
    )
    examples = [_create_examples(language, language_code, text) for language_code in EXAMPLE_SENTENCES]
    with gr.Row(elem_classes="speech-controls"):
        voice = DynamicDropdown(label="Voice", filterable=False, min_width=160, interactive=True)
        speed = gr.Slider(MIN_SPEED, MAX_SPEED, 1.0, step=0.05, label="Speed", min_width=130, buttons=[])
        speak_button = gr.Button("Speak", variant="primary", min_width=200)
    download_progress = JobProgress()
    player = SpeechPlayer(path_prefix=page.context.path_prefix)
    downloadable_voices = HtmlPanel()
    with page.state.create_accordion("Second voice, seed and lexicon"):
        with gr.Row():
            second_voice = DynamicDropdown(label="Side by side with", filterable=False, interactive=True)
            seed = gr.Number(DEFAULT_SEED, precision=0, label="Seed", info="For voices that vary from take to take.")
        plain_numbers = gr.Checkbox(label="Plain Swahili numbers, with no agreement (watu ishirini na tano)")
        lexicon = gr.Textbox(
            label="Your lexicon", lines=2, info="One per line, as word = how to say it.", placeholder="Xiaomi = shaomi"
        )
    page.state.persist_fields(
        text=text,
        lang=language,
        voice=voice,
        rival=second_voice,  # Keywords are keys in the browser's storage, and so keep their released names.
        speed=speed,
        seed=seed,
        lexicon=lexicon,
        plain_numbers=plain_numbers,
    )

    # Until the new language's voices arrive, a null voice selects that language's default.
    language_changed = language.input(None, None, [voice, second_voice], js="() => [null, null]")
    downloadable_voices.submit(page.bind(download_voice), None, download_progress, **RETRYABLE_EVENT)
    voice_downloaded = download_progress.end(
        page.bind(select_downloaded_voice), [language, text], [download_progress, voice, text], **RETRYABLE_EVENT
    )
    for attach_handler in (page.state.loaded.then, tab.select, language_changed.then, voice_downloaded.then):
        attach_handler(
            page.bind(update_voice_choices),
            [language, voice, second_voice],
            [downloadable_voices, voice, second_voice],
            **RETRYABLE_EVENT,
        )

    lexicon_updated = player.submit(add_lexicon_entry, lexicon, lexicon, **RETRYABLE_EVENT)
    controls = SpeechControls(text, language, voice, second_voice, speed, seed, lexicon, plain_numbers)
    speak_triggers: list[Callable[..., object]] = [
        speak_button.click,
        text.submit,
        lexicon_updated.then,
        voice_downloaded.then,
        *(example.load_input_event.then for example in examples),
    ]
    for attach_speak in speak_triggers:
        attach_speak(None, controls, player, js=SpeechPlayer.SPEAK_JS)
    clear_outputs([speak_button.click, text.submit], [download_progress])


def _create_examples(language: gr.Radio, language_code: str, text: gr.Textbox) -> gr.helpers.Examples:
    """Create the example sentences of `language_code`, which are visible only while `language` selects it."""
    # A single gr.Examples with changing samples would store them in Gradio's session, which a server restart discards.
    with create_conditional_column(language, language_code), gr.Column(elem_classes="speech-examples"):
        examples: gr.helpers.Examples = gr.Examples(
            EXAMPLE_SENTENCES[language_code], text, cache_examples=False, api_visibility="private"
        )
    return examples


@show_errors_inline
def update_voice_choices(
    page: AppPage, language: str, voice_name: str | None, second_voice_name: str | None
) -> tuple[str, Update, Update]:
    """List the downloadable and the installed voices of `language`. A selection that is still valid is retained."""
    if language not in LANGUAGE_NAMES:
        raise InputError("Choose a language.")
    registry = page.context.voice_registry
    names = [voice.metadata.name for voice in registry.list_voices(language, public_only=True)]
    return (
        render_macro("render_downloadable_voices", list_auto_downloadable_voices(registry, language)),
        gr.update(choices=names, value=voice_name if voice_name in names else names[0]),
        gr.update(
            choices=[NO_SECOND_VOICE_CHOICE, *names], value=second_voice_name if second_voice_name in names else ""
        ),
    )


def add_lexicon_entry(event: AlternativeData, lexicon: str | None) -> str:
    return set_lexicon_entry(lexicon or "", event.word, event.say)


@show_errors_inline
def download_voice(page: AppPage, event: gr.EventData) -> JobHandle:
    """Download a catalogue voice. Clients share the job, so it holds nothing but the voice's name."""
    voice_name = parse_event(event, VoiceDownloadRequest).voice
    if voice_name not in CATALOGUE:
        raise InputError("That voice is not in the catalogue.")

    def run_download(_: ProgressTracker) -> VoiceDownloadResult:
        try:
            get_or_download_voice(page.context.voice_registry, voice_name, CATALOGUE[voice_name].lang)
        except SikiaError as error:
            # Returned and not raised, so that `JobProgress.end` is triggered and the current voice speaks instead.
            return VoiceDownloadResult(voice_name, report_error(error))
        return VoiceDownloadResult(voice_name)

    return page.jobs.start_job(f"voice {voice_name}", f"Fetching {voice_name}", voice_name, run_download)


@show_errors_inline
def select_downloaded_voice(
    page: AppPage, event: JobSuccessData, language: str, text: str | None
) -> tuple[str, Update, Update]:
    """Select the downloaded voice, or show why the download failed. An empty text is replaced with an example."""
    result = page.jobs.get_result(event.job_id, VoiceDownloadResult)
    text_update = gr.skip() if (text or "").strip() else gr.update(value=EXAMPLE_SENTENCES[language][0])
    if result.error:
        return render_macro("render_notice", result.error), gr.skip(), text_update
    if CATALOGUE[result.voice_name].lang != language:
        return "", gr.skip(), text_update
    return "", gr.update(choices=[result.voice_name], value=result.voice_name), text_update
