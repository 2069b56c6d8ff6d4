"""The Voices tab: add and remove voices, and choose which are public."""

import gradio as gr
from pydantic import BaseModel

from sikia.backends.errors import StaleVersionError
from sikia.backends.models.hub import HubModel
from sikia.backends.progress import ProgressTracker
from sikia.backends.pronunciation.whisper_encoder import WHISPER_ENCODER_MODEL
from sikia.backends.text.types import LANGUAGE_NAMES
from sikia.backends.tts.catalogue import CATALOGUE
from sikia.backends.tts.installation import add_voice
from sikia.backends.tts.kokoro.engine import KOKORO_MODEL
from sikia.backends.tts.metadata import VoiceMetadata
from sikia.backends.tts.registry import VoiceAction, VoiceRegistry
from sikia.ui.components.confirm_dialog import Confirmation, ConfirmDialog
from sikia.ui.components.events import RETRYABLE_EVENT, Update, parse_event, show_errors_inline
from sikia.ui.components.html_panel import HtmlPanel, ResultPanel
from sikia.ui.components.inputs import parse_server_path
from sikia.ui.components.job_progress import JobProgress, JobSuccessData
from sikia.ui.components.page import AppPage
from sikia.ui.components.visibility import HIDDEN_CLASS, update_visibility
from sikia.ui.server.jobs import JobHandle
from sikia.ui.server.templating import render_macro

BUILT_IN_MODELS = (KOKORO_MODEL, WHISPER_ENCODER_MODEL)
MESSAGE_BY_ACTION = {
    "default": "{} is now the default.",
    "show": "{} is now offered to visitors.",
    "hide": "{} is now hidden from visitors.",
    "remove": "Removed {}. Its files are where they were.",
}


class VoiceCommand(BaseModel, frozen=True):
    action: VoiceAction
    name: str
    source: str
    """The source of the displayed voice. A different voice may since have been added under the same name."""


def build_voices_tab(page: AppPage, tab: gr.Tab) -> None:
    voice_cards = HtmlPanel()
    command_message = ResultPanel()
    remove_dialog = ConfirmDialog()
    download_button = gr.Button("Download the built-in voice and scorer", elem_classes=[HIDDEN_CLASS])
    download_progress = JobProgress(storage_name="fetch")
    allow_large_download = gr.Checkbox(label="Allow a download of gigabytes")

    progress_panels = []
    with gr.Accordion("Native voices to add"):
        for catalogue_name, entry in CATALOGUE.items():
            description = f"{entry.about} {entry.megabytes:,} MB. Terms: {entry.licence}."
            gr.Markdown(description, elem_classes="aside", latex_delimiters=[])
            # A constant input, which passes the name to the handler that "Add another" also uses.
            catalogue_name_field = gr.Textbox(catalogue_name, visible=False)
            add_button = gr.Button(f"Add {catalogue_name}", size="md")
            progress = JobProgress(storage_name=catalogue_name)
            add_button.click(
                page.bind(install_voice), [allow_large_download, catalogue_name_field], progress, **RETRYABLE_EVENT
            )
            progress_panels.append(progress)
    with page.state.create_accordion("Add another"):
        name = gr.Textbox(label="Name")
        source = gr.Textbox(label="A folder on the server, or a hub id")
        add_button = gr.Button("Add", variant="primary")
        progress = JobProgress(storage_name="another voice")
        add_button.click(page.bind(install_voice), [allow_large_download, name, source], progress, **RETRYABLE_EVENT)
        progress_panels.append(progress)
    page.state.persist_fields(name=name, source=source)

    for progress in progress_panels:
        progress.end(page.bind(show_installed_voice), None, progress, **RETRYABLE_EVENT)
    download_button.click(page.bind(download_built_in_models), None, download_progress, **RETRYABLE_EVENT)
    download_progress.end(show_download_success, None, download_progress, **RETRYABLE_EVENT)
    voice_cards.submit(page.bind(request_voice_command), None, [command_message, remove_dialog], **RETRYABLE_EVENT)
    remove_dialog.submit(page.bind(confirm_voice_command), None, command_message, **RETRYABLE_EVENT)
    gr.on(
        [tab.select, command_message.change, download_progress.end, *(panel.end for panel in progress_panels)],
        page.bind(show_voices),
        None,
        [voice_cards, download_button],
        **RETRYABLE_EVENT,
    )


def list_missing_models() -> list[HubModel]:
    return [model for model in BUILT_IN_MODELS if not model.is_cached]


@show_errors_inline
def show_voices(page: AppPage) -> tuple[str, Update]:
    registry = page.context.voice_registry
    voices = [voice.metadata for voice in registry.list_voices()]
    cli_defaults = _get_default_voices(registry, public_only=False)
    public_defaults = _get_default_voices(registry, public_only=True)
    cards = render_macro("render_voice_cards", voices, cli_defaults, public_defaults)
    return cards, update_visibility(bool(list_missing_models()))


@show_errors_inline
def install_voice(page: AppPage, allow_large_download: bool, name: str | None, source: str | None = None) -> JobHandle:
    """Add a voice from `source`, a directory or a hub id. Without `source`, `name` is a catalogue or Piper voice."""
    name = (name or "").strip()
    source = (source or "").strip()
    if source.startswith("~"):
        source = str(parse_server_path(source))

    def run_installation(_: ProgressTracker) -> VoiceMetadata:
        registry = page.context.voice_registry
        return add_voice(registry, name, source or None, confirm_download=lambda _: allow_large_download)

    return page.jobs.start_job(f"voice {name}", f"Adding {name or 'a voice'}", source, run_installation)


@show_errors_inline
def show_installed_voice(page: AppPage, event: JobSuccessData) -> str:
    voice = page.jobs.get_result(event.job_id, VoiceMetadata)
    return render_macro("render_success", f"Added {voice.name}. Visitors get it once you offer it to them, above.")


@show_errors_inline
def download_built_in_models(page: AppPage) -> JobHandle:
    def run_download(_: ProgressTracker) -> None:
        for model in BUILT_IN_MODELS:
            model.download()

    return page.jobs.start_job("built-in models", "Fetching the built-in voice and scorer", None, run_download)


def show_download_success() -> str:
    return render_macro("render_success", "The built-in voice and the scorer are on this computer.")


@show_errors_inline
def request_voice_command(page: AppPage, event: gr.EventData) -> tuple[str, Confirmation | None]:
    """Run the command of a button on a voice card. Removal needs confirmation first."""
    command = _parse_voice_command(page, event)
    if command.action != "remove":
        return _run_voice_command(page, command), None
    consequence = "Its settings will be forgotten. Its files stay where they are."
    return "", Confirmation(f"Remove the voice {command.name}?", consequence, "Remove", command)


@show_errors_inline
def confirm_voice_command(page: AppPage, event: gr.EventData) -> str:
    return _run_voice_command(page, _parse_voice_command(page, event))


def _parse_voice_command(page: AppPage, event: gr.EventData) -> VoiceCommand:
    command = parse_event(event, VoiceCommand)
    if page.context.voice_registry.get_metadata(command.name).source != command.source:
        raise StaleVersionError(f"{command.name} is now another voice than the one shown. Nothing was changed.")
    return command


def _run_voice_command(page: AppPage, command: VoiceCommand) -> str:
    page.context.voice_registry.apply_action(command.name, command.action)
    return render_macro("render_toast", MESSAGE_BY_ACTION[command.action].format(command.name))


def _get_default_voices(registry: VoiceRegistry, public_only: bool) -> dict[str, str]:
    """Map each language's display name to the name of its default voice."""
    return {
        language_name: registry.get_voice(None, language, public_only=public_only).metadata.name
        for language, language_name in LANGUAGE_NAMES.items()
    }
