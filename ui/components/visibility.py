"""Showing and hiding containers with a CSS class.

`visible=` is unreliable for containers in Gradio 6.34: an update that arrives while its tab is opening can be lost, and
showing a container also shows its hidden descendants.
"""

import json
from collections.abc import Sequence
from typing import Any

import gradio as gr

from sikia.ui.components.events import Update

HIDDEN_CLASS = "is-hidden"


def update_visibility(is_visible: bool) -> Update:
    return gr.update(elem_classes=[] if is_visible else [HIDDEN_CLASS])


def create_conditional_column(selector: gr.Radio | gr.Dropdown, choice: str) -> gr.Column:
    """Create a column that is visible only while `selector` has the value `choice`."""
    column = gr.Column(elem_classes=[] if selector.value == choice else [HIDDEN_CLASS])
    toggle_on_change([selector], column, f"values[0] === {json.dumps(choice)}")
    return column


def create_dependent_column(textbox: gr.Textbox) -> gr.Column:
    """Create a column that is visible only while `textbox`, which starts empty, has a value."""
    column = gr.Column(elem_classes=[HIDDEN_CLASS])
    toggle_on_change([textbox], column, "values[0]")
    return column


def toggle_on_change(sources: Sequence[Any], column: gr.Column, js_condition: str) -> None:
    """Show `column` only while `js_condition` holds. In that expression, `values` are the values of `sources`."""
    show, hide = json.dumps(update_visibility(True)), json.dumps(update_visibility(False))
    # Gradio appends the outputs' values to the arguments.
    get_values_js = f"const values = args.slice(0, {len(sources)})"
    toggle_js = f"(...args) => {{ {get_values_js}; return {js_condition} ? {show} : {hide}; }}"
    gr.on([source.change for source in sources], None, list(sources), column, js=toggle_js)
