"""Language and voice choices that several tabs share."""

import gradio as gr

from sikia.backends.text.types import LANGUAGE_NAMES
from sikia.ui.components.events import Update, show_errors_inline
from sikia.ui.components.page import AppPage

LANGUAGE_CHOICES = [(name, code) for code, name in LANGUAGE_NAMES.items()]


@show_errors_inline
def update_voice_checkboxes(page: AppPage, language: str | None, selected_names: list[str]) -> tuple[Update, Update]:
    """List the voices of `language`, and deselect those that it lacks. The first output shows only errors."""
    names = [voice.metadata.name for voice in page.context.voice_registry.list_voices(language)]
    valid_selected_names = [name for name in selected_names if name in names]
    if valid_selected_names == selected_names:
        # Sending the value would undo any selection made while this request was pending.
        return gr.skip(), gr.update(choices=names)
    return gr.skip(), gr.update(choices=names, value=valid_selected_names)
