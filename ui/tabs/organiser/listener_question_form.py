"""The controls of the New study form that define questions about the listener."""

import json
import re
from collections.abc import Sequence
from itertools import batched
from typing import Any

import gradio as gr

from sikia.backends.errors import InputError
from sikia.listening.studies.settings import RawSettings
from sikia.ui.components.inputs import DynamicCheckboxGroup
from sikia.ui.components.page import AppPage
from sikia.ui.components.visibility import HIDDEN_CLASS, create_dependent_column, toggle_on_change

MAX_QUESTION_COUNT = 6
FIELD_NAMES = ("text", "choices", "accept")
DEFAULT_CHOICES = ("Yes", "No")
# The length that `questions.QUESTION_ID_PATTERN` allows.
MAX_ID_CHARACTERS = 40
# Offers each line of the choices in the checkbox group.
_OFFER_CHOICES_JS = f"""(text) => {{
    const lines = new Set((text ?? "").split("\\n").map((line) => line.trim()).filter(Boolean));
    return {{ ...{json.dumps(gr.update())}, choices: [...lines].map((line) => [line, line]) }};
}}"""


def build_listener_question_form(page: AppPage) -> dict[str, Any]:
    """Build the questions, each of which appears once the previous has a text.

    Returns:
        The fields by browser storage name, in the order that `parse_listener_questions` expects.
    """
    fields = {}
    columns: list[gr.Column] = []
    texts = []
    for number in range(1, MAX_QUESTION_COUNT + 1):
        with gr.Column(elem_classes=[HIDDEN_CLASS] if columns else []) as column:
            text = gr.Textbox(
                "",
                label=f"Listener question {number}",
                placeholder="Optional: another question" if columns else "Is Swahili your first language?",
                info=None if columns else "Asked before the test, exactly as typed.",
            )
            with create_dependent_column(text), gr.Row():
                choices = gr.Textbox(
                    "\n".join(DEFAULT_CHOICES), label=f"Choices of question {number}", info="One per line.", lines=2
                )
                accepted_choices = DynamicCheckboxGroup(
                    DEFAULT_CHOICES,
                    label=f"Answers that pass question {number}",
                    info="Anyone else is thanked and turned away. With none ticked, everyone passes.",
                )
        for attach_listener in (choices.change, page.state.loaded.then):
            attach_listener(None, choices, accepted_choices, js=_OFFER_CHOICES_JS)
        columns.append(column)
        texts.append(text)
        for name, field in zip(FIELD_NAMES, (text, choices, accepted_choices), strict=True):
            fields[f"listener_question_{number}_{name}"] = field
    # A question stays visible when an earlier one is cleared, because its text is still saved.
    for previous_index, column in enumerate(columns[1:]):
        toggle_on_change(texts[previous_index:], column, "values.some(Boolean)")
    return fields


def parse_listener_questions(field_values: Sequence[Any]) -> list[RawSettings]:
    """Convert the values of the fields of `build_listener_question_form` to the `listener_questions` setting."""
    questions = []
    for number, (text, choices_text, ticked) in enumerate(batched(field_values, len(FIELD_NAMES), strict=True), 1):
        if not (text := (text or "").strip()):
            continue
        choices = list(dict.fromkeys(filter(None, map(str.strip, (choices_text or "").split("\n")))))
        if len(choices) < 2:
            raise InputError(f"Listener question {number} must have 2 or more choices, one per line, got {choices}.")
        # A choice that was ticked and then edited is no longer displayed.
        accepted_choices = [choice for choice in choices if choice in ticked]
        question_id = _build_question_id(number, text)
        questions.append({"id": question_id, "text": text, "choices": choices, "accept": accepted_choices})
    return questions


def _build_question_id(number: int, text: str) -> str:
    """Return a unique column name for exports, such as `q1_is_swahili_your_first_language`."""
    words = re.findall(r"[a-z0-9]+", text.lower())
    return "_".join([f"q{number}", *words])[:MAX_ID_CHARACTERS].rstrip("_")
