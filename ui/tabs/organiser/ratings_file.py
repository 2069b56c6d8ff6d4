"""The fields that upload a ratings file and select its columns. The Results and Plan tabs both have them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from sikia.backends.errors import InputError
from sikia.listening.analysis.importers.loader import load_ratings, preview_ratings_file
from sikia.listening.analysis.ratings import Ratings
from sikia.ui.components.events import RETRYABLE_EVENT, Update, show_errors_inline, update_in_browser
from sikia.ui.components.html_panel import HtmlPanel
from sikia.ui.components.inputs import DynamicDropdown, get_uploaded_path
from sikia.ui.components.page import AppPage

AUTO_DETECT_CHOICE = ("(as recognised)", "")
# The fields' browser storage names, in the order of the parameters of `RatingsFile.from_fields`.
RATINGS_FILE_FIELD_NAMES = ("file", "listener", "system", "utterance", "score_columns", "scale")


@dataclass(frozen=True)
class RatingsFile:
    """An upload, with the user's overrides of the detected format. See `load_ratings`."""

    path: Path
    key_columns: dict[str, str]
    score_columns: list[str]
    scale: str | None

    @classmethod
    def from_fields(
        cls,
        upload: str | None,
        listener_column: str | None,
        system_column: str | None,
        utterance_column: str | None,
        score_columns: list[str] | None,
        scale: str | None,
    ) -> RatingsFile:
        if not (path := get_uploaded_path(upload)):
            raise InputError("Choose a file of ratings first.")
        key_columns = {"listener": listener_column, "system": system_column, "utterance": utterance_column}
        selected_columns = {role: name for role, name in key_columns.items() if name}
        return cls(path, selected_columns, score_columns or [], (scale or "").strip() or None)

    def load_ratings(self) -> Ratings:
        return load_ratings(self.path, self.key_columns, self.score_columns, self.scale)


@dataclass(frozen=True)
class RatingsFileFields:
    upload: gr.File
    column_accordion: gr.Accordion
    format_fields: list[Any]
    """The column dropdowns and the scale."""

    @property
    def components(self) -> list[Any]:
        """All fields, in the order of `RATINGS_FILE_FIELD_NAMES`."""
        return [self.upload, *self.format_fields]


def build_ratings_file_fields(page: AppPage, upload_label: str, accordion_title: str) -> RatingsFileFields:
    upload = gr.File(label=upload_label, height=140)
    with page.state.create_accordion(accordion_title) as column_accordion:
        preview_error = HtmlPanel()
        with gr.Row():
            dropdowns = [_create_column_dropdown(f"{role} column") for role in ("Listener", "System", "Utterance")]
        with gr.Row():
            dropdowns.append(_create_column_dropdown("Score columns", multiselect=True))
            scale = gr.Textbox(label="Scale", placeholder="recognised; or such as 1 to 7")
    fields = RatingsFileFields(upload, column_accordion, [*dropdowns, scale])
    page.state.persist_fields(**dict(zip(RATINGS_FILE_FIELD_NAMES, fields.components, strict=True)))

    # The columns and the scale that were selected for the previous file do not apply to a new one.
    update_in_browser([upload.upload], fields.format_fields, None)
    for attach_handler in (page.state.loaded.then, upload.upload):
        attach_handler(list_columns, upload, [preview_error, *dropdowns], **RETRYABLE_EVENT)
    return fields


def _create_column_dropdown(label: str, multiselect: bool = False) -> gr.Dropdown:
    return DynamicDropdown([], value=None, label=label, multiselect=multiselect, filterable=False, interactive=True)


@show_errors_inline
def list_columns(upload: str | None) -> tuple[str, Update, Update, Update, Update]:
    """Offer the file's column names in the listener, system, utterance and score dropdowns."""
    path = get_uploaded_path(upload)
    rows = preview_ratings_file(path) if path else []
    column_names = [name for name in rows[0] if name] if rows else []
    key_column_choices = [AUTO_DETECT_CHOICE, *column_names]
    return (
        "",
        gr.update(choices=key_column_choices),
        gr.update(choices=key_column_choices),
        gr.update(choices=key_column_choices),
        gr.update(choices=column_names),
    )
