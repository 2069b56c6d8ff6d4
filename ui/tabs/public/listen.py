"""The Listen tab: take a demo, or a study that is marked public."""

import gradio as gr

from sikia.backends.errors import NotFoundError
from sikia.backends.text.types import LANGUAGE_NAMES
from sikia.listening.studies.demo import DEMO_SENTENCES, get_demo_link_path, list_public_studies
from sikia.ui.components.events import RETRYABLE_EVENT, Update, clear_outputs, show_errors_inline
from sikia.ui.components.inputs import DynamicRadio
from sikia.ui.components.listening_test import Invitation, ListeningTest
from sikia.ui.components.page import AppPage

DEMO_CHOICES = [(f"{LANGUAGE_NAMES[language]} demo", language) for language in DEMO_SENTENCES]
INTRODUCTION = "Rate short clips without knowing which voice made them. Were you invited to a study? Open its link."


def build_listen_tab(page: AppPage, tab: gr.Tab) -> None:
    gr.Markdown(INTRODUCTION, elem_classes="aside", latex_delimiters=[])
    test_choice = DynamicRadio(DEMO_CHOICES, value=DEMO_CHOICES[0][1], label="Test", container=False)
    start_button = gr.Button("Take the test", variant="primary")
    listening_test = ListeningTest()
    page.state.persist_fields(choice=test_choice)

    tab.select(page.bind(list_tests), None, [listening_test, test_choice], **RETRYABLE_EVENT)
    clear_outputs([test_choice.input], [listening_test])
    start_button.click(page.bind(start_test), test_choice, listening_test, **RETRYABLE_EVENT)


@show_errors_inline
def list_tests(page: AppPage) -> tuple[Update, Update]:
    return gr.skip(), gr.update(choices=[*DEMO_CHOICES, *list_public_studies(page.context.database)])


@show_errors_inline
def start_test(page: AppPage, test_choice: str) -> Invitation:
    """Start a test. `test_choice` is a demo's language code, or a public study's invitation path."""
    database = page.context.database
    if test_choice in list(DEMO_SENTENCES):
        link_path = get_demo_link_path(database, test_choice)
    elif test_choice in [path for _, path in list_public_studies(database)]:
        link_path = test_choice
    else:
        raise NotFoundError("That test is no longer open. Choose another.")
    return Invitation(page.context.path_prefix + link_path)
