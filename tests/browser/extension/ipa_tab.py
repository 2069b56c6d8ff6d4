"""The IPA tab: phonemise Swahili text."""

import gradio as gr

from sikia.backends.text.frontend import phonemise_text
from sikia.ui.components.events import RETRYABLE_EVENT, show_errors_inline
from sikia.ui.components.page import AppPage


@show_errors_inline
def show_ipa(text: str) -> str:
    return phonemise_text(text, "sw").ipa


def build_ipa_tab(page: AppPage, tab: gr.Tab) -> None:
    text = gr.Textbox("", label="Swahili text")
    button = gr.Button("Phonemise")
    ipa = gr.Markdown()
    page.state.persist_fields(text=text)  # Restored after a reload.
    button.click(show_ipa, text, ipa, **RETRYABLE_EVENT)
