"""Run the CLI with two extra tabs: the example from CONTRIBUTING.md, and one that uses only stock Gradio."""

import gradio as gr
from ipa_tab import build_ipa_tab

from sikia.ui.cli.main import run
from sikia.ui.gradio_apps import ORGANISER_TABS, PUBLIC_TABS


def stream_greeting(name):
    gr.Info("Sent through the queue.")
    yield "Habari"
    yield f"Habari, {name}!"


def build_queue_tab(page, tab):
    name = gr.Textbox(label="Person")
    greeting = gr.Textbox(label="Greeting")
    gr.Button("Greet").click(stream_greeting, name, greeting)


if __name__ == "__main__":
    PUBLIC_TABS["IPA"] = build_ipa_tab
    PUBLIC_TABS["Queue"] = ORGANISER_TABS["Queue"] = build_queue_tab
    run()
