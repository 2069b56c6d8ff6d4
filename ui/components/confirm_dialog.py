"""A modal dialog that asks before an irreversible action."""

from dataclasses import dataclass

from pydantic import BaseModel

from sikia.ui.components.html_panel import ResultPanel
from sikia.ui.server.templating import render_macro


@dataclass(frozen=True)
class Confirmation:
    question: str
    consequence: str
    confirm_label: str
    payload: BaseModel
    """The data of the dialog's `submit` event. Read it with `parse_event`."""


class ConfirmDialog(ResultPanel):
    """Opens when a handler returns a `Confirmation`, and triggers `submit` if the user confirms."""

    def render_value(self, value: Confirmation) -> str:
        return render_macro("render_confirm_dialog", value)
