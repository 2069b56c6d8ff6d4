"""The dropdown of studies at the top of a tab."""

from collections.abc import Sequence

import gradio as gr

from sikia.listening.studies.model import Study
from sikia.ui.components.events import Update
from sikia.ui.components.inputs import DynamicDropdown
from sikia.ui.components.visibility import HIDDEN_CLASS, update_visibility


def create_study_dropdown() -> gr.Dropdown:
    """Create an empty dropdown, which is hidden until `resolve_selected_study` gives it choices."""
    return DynamicDropdown(label="Study", elem_classes=[HIDDEN_CLASS], filterable=False, interactive=True)


def resolve_selected_study(
    studies: list[Study], dropdown: gr.Dropdown, choices: Sequence[tuple[str, str]] | None = None
) -> tuple[Study | None, Update]:
    """Return the study that `dropdown` selects, or else the first of `studies`, and the dropdown's update.

    Gradio passes `dropdown` with its current properties to a handler parameter that is annotated as `gr.Dropdown`.
    The update omits unchanged properties, because the user may have the dropdown open.

    Args:
        choices: A label and a value for each of `studies`. Both are sent to the browser. By default, each is the name.
    """
    if choices is None:
        choices = [(study.name, study.name) for study in studies]
    studies_by_value = {value: study for (_, value), study in zip(choices, studies, strict=True)}
    selected_value = dropdown.value if dropdown.value in list(studies_by_value) else next(iter(studies_by_value), None)
    update = gr.update()
    # Until the browser has mounted the dropdown, `value` is its only property.
    if list(choices) != [tuple(choice) for choice in getattr(dropdown, "choices", [])]:
        update |= gr.update(choices=choices) | update_visibility(bool(choices))
    if selected_value != dropdown.value:
        update |= gr.update(value=selected_value)
    return studies_by_value[selected_value] if selected_value else None, update
