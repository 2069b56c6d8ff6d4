"""Input components with run-time choices, and parsers of input values."""

from pathlib import Path
from typing import Any

import gradio as gr

from sikia.backends.errors import InputError
from sikia.ui.components.base import StublessComponentMeta

# Gradio validates a selection against the choices in its server-side session, which a restart discards while the page
# stays open. The Dynamic* components skip that validation, so their handlers must validate the value.


class DynamicDropdown(gr.Dropdown, metaclass=StublessComponentMeta):
    """A dropdown whose choices are set by a handler."""

    is_template = True

    def preprocess(self, payload: Any) -> Any:
        return payload


class DynamicRadio(gr.Radio, metaclass=StublessComponentMeta):
    """A radio group whose choices are set by a handler."""

    is_template = True

    def preprocess(self, payload: Any) -> Any:
        return payload


class DynamicCheckboxGroup(gr.CheckboxGroup, metaclass=StublessComponentMeta):
    """A checkbox group whose choices are set by a handler."""

    is_template = True

    def preprocess(self, payload: Any) -> Any:
        return payload or []


def get_uploaded_path(filepath: str | None) -> Path | None:
    """Return the value of a `gr.File` as a path. Raise `InputError` if the upload has been deleted."""
    if not filepath:
        return None
    path = Path(filepath)
    if not path.exists():
        raise InputError(
            f"{path.name} is no longer on the server, which keeps an upload for an hour or until it restarts. "
            "Remove it from the form, and add it again."
        )
    return path


def parse_server_path(text: str | None) -> Path | None:
    """Parse a path typed in a text box, expanding `~`. Return None if `text` is blank."""
    if not (text := (text or "").strip()):
        return None
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise InputError(f"The home directory in {text!r} does not exist. Type the full path.") from None
