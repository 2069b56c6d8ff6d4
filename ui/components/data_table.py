"""A read-only `gr.Dataframe` that is hidden until it has rows to show."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from sikia.ui.components.events import Update, update_in_browser


def create_table(label: str) -> gr.Dataframe:
    return gr.Dataframe(
        label=label, show_label=False, interactive=False, visible=False, buttons=[], elem_classes="data-table"
    )


def show_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> Update:
    """Return the update that fills and shows a table made by `create_table`."""
    return gr.update(value={"headers": list(headers), "data": [list(row) for row in rows]}, visible=True)


def hide_table_on(triggers: Sequence[Any], table: gr.Dataframe) -> None:
    """Hide `table` on each trigger, so that it is never shown beside an error or the result of another input."""
    update_in_browser(triggers, [table], gr.update(visible=False))
