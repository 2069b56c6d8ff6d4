"""Command output: results on standard output; warnings, errors and progress on standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sikia.backends.errors import SikiaError

if TYPE_CHECKING:
    import pandas as pd

    from sikia.backends.text.types import PhonemisedText
    from sikia.backends.tts.base import Voice


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False), flush=True)


def print_result(as_json: bool, json_value: object, text: str) -> None:
    """Print `json_value` as one line of JSON if `as_json` is set, and otherwise `text`."""
    if as_json:
        print_json(json_value)
    else:
        print(text, flush=True)


def print_diagnostic(message: str) -> None:
    """Print a warning or an error as one line on standard error."""
    print(message.replace("\n", " "), file=sys.stderr)


def print_resource_warning(voice: Voice) -> None:
    if warning := voice.get_resource_warning():
        print_diagnostic(warning)


def print_unread_spans(phonemised_text: PhonemisedText) -> None:
    if phonemised_text.unread:
        print_diagnostic(f"Not spoken: {'  '.join(phonemised_text.unread)}")


@contextmanager
def append_remedy(error_type: type[SikiaError], remedy: str) -> Iterator[None]:
    """Append `remedy`, which may name a CLI option, to the message of an `error_type` raised inside the block."""
    try:
        yield
    except error_type as error:
        raise SikiaError(f"{error} {remedy}") from None


def track_progress[Item](items: Sequence[Item], description: str) -> Iterable[Item]:
    """Yield `items`, with a progress bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def to_json_records(table: pd.DataFrame) -> list[dict[str, object]]:
    """Convert `table` to one dictionary per row, with None in place of NaN."""
    records: list[dict[str, object]] = table.astype(object).where(table.notna(), None).to_dict("records")
    return records
