"""Format p-values, name lists and labels for reports."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

MAX_LISTED_NAME_COUNT = 5
MIN_DISPLAYED_P_VALUE = 0.001
# Control characters, surrogates and unassigned code points, which XML and LaTeX cannot represent.
_UNPRINTABLE_CATEGORIES = ("Cc", "Cs", "Cn")


@dataclass(frozen=True)
class Finding:
    """One conclusion at the top of a report, with the numbers that support it."""

    claim: str
    evidence: str = ""


def format_name_list(names: Sequence[str], conjunction: str = "and") -> str:
    """Join `names` as "a, b and c". A list longer than `MAX_LISTED_NAME_COUNT` ends in "and 7 others"."""
    if len(names) > MAX_LISTED_NAME_COUNT:
        shown_count = MAX_LISTED_NAME_COUNT - 1
        names = [*names[:shown_count], f"{len(names) - shown_count:,} others"]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]


def format_p_value(p_value: float | None) -> str:
    """Format `p_value` for a table cell: "0.042", "<0.001", or a dash for None and NaN."""
    if p_value is None or math.isnan(p_value):
        return "–"
    return f"<{MIN_DISPLAYED_P_VALUE}" if p_value < MIN_DISPLAYED_P_VALUE else f"{p_value:.3f}"


def format_p_statement(p_value: float) -> str:
    """Format `p_value` for a sentence: "p = 0.042" or "p < 0.001"."""
    return f"p < {MIN_DISPLAYED_P_VALUE}" if p_value < MIN_DISPLAYED_P_VALUE else f"p = {p_value:.3f}"


def sanitise_label(label: str) -> str:
    """Collapse whitespace in `label`, and remove the characters that XML and LaTeX cannot represent."""
    single_line = " ".join(label.split())
    return "".join(char for char in single_line if unicodedata.category(char) not in _UNPRINTABLE_CATEGORIES)
