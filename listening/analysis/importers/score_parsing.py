"""Parsing of score cells such as 4, "3,5", "12%", "4 - Good", "Good" and "yes"."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sikia.backends.errors import InputError

SCORE_BY_BOOLEAN_LABEL = {"yes": 1.0, "no": 0.0, "pass": 1.0, "fail": 0.0, "true": 1.0, "false": 0.0}
# The absolute category rating (ACR) listening-quality scale of ITU-T P.800.
SCORE_BY_ACR_LABEL = {"bad": 1.0, "poor": 2.0, "fair": 3.0, "good": 4.0, "excellent": 5.0}
MISSING_VALUE_MARKERS = {"", "na", "n/a", "nan", "null", "none", "-", "<na>"}
MAX_SAMPLED_CELL_COUNT = 200

_NUMBER = r"""
    (?P<number> [-+]?
        ( [0-9]+ ( [.,] [0-9]* )?    # with a decimal point or a decimal comma
        | \.[0-9]+ )
        (e [-+]? [0-9]{1,2})? )
"""
_LABEL = r"(?P<label> [^\W\d_] [^0-9()]* )"
_SCORE_PATTERNS = [
    re.compile(rf"{_NUMBER} \s* %? (?P<label>)", re.VERBOSE),  # 4 or 12%
    re.compile(rf"{_NUMBER} [-–—:=.)(\s]+ {_LABEL} \)?", re.VERBOSE),  # 4 - Good
    re.compile(rf"{_LABEL} \( {_NUMBER} \)", re.VERBOSE),  # Good (4)
    re.compile(rf"{_LABEL} \s [-–—:=] \s {_NUMBER}", re.VERBOSE),  # Good - 4
]


@dataclass(frozen=True)
class ParsedScores:
    """The values of a score column, and what their notation reveals about the scale."""

    values: np.ndarray
    """Shape (row_count,), with NaN for a missing value."""
    is_boolean: bool
    has_percent_signs: bool
    lower_is_better: bool
    """Whether the labels in the cells reverse the scale, as in "1 - Excellent"."""


def parse_scores(column: pd.Series, table_name: str) -> ParsedScores:
    """Parse every cell of `column`. Raise `InputError`, naming the row, for a cell that is not a score."""
    codes, unique_cells = pd.factorize(column)
    texts = [str(cell).strip().lower().replace("−", "-") for cell in unique_cells]
    non_missing_texts = set(texts) - MISSING_VALUE_MARKERS
    # Labels without a number are accepted only if the whole column uses one label set.
    label_sets = (SCORE_BY_BOOLEAN_LABEL, SCORE_BY_ACR_LABEL)
    score_by_label = next((label_set for label_set in label_sets if non_missing_texts <= label_set.keys()), {})

    unique_values = []
    value_by_acr_score = {}
    for code, text in enumerate(texts):
        if text in MISSING_VALUE_MARKERS or text in score_by_label:
            unique_values.append(score_by_label.get(text, np.nan))
        elif match := _match_score(text):
            value = float(match["number"].replace(",", "."))
            unique_values.append(value)
            if acr_score := SCORE_BY_ACR_LABEL.get(match["label"].strip()):
                value_by_acr_score[acr_score] = value
        else:
            row_number = column.index[(codes == code).argmax()]
            raise InputError(
                f"{table_name}, row {row_number}: {column.name} must be a number, got {unique_cells[code]!r}."
            )
    unique_values.append(np.nan)  # `factorize` gives a missing value the code -1.

    values_by_ascending_quality = [value for _, value in sorted(value_by_acr_score.items())]
    return ParsedScores(
        np.array(unique_values)[codes],
        is_boolean=score_by_label is SCORE_BY_BOOLEAN_LABEL,
        has_percent_signs=any(text.endswith("%") for text in non_missing_texts),
        lower_is_better=bool(value_by_acr_score) and values_by_ascending_quality[-1] < values_by_ascending_quality[0],
    )


def is_numeric_column(column: pd.Series) -> bool:
    """Return whether most non-missing cells among the first `MAX_SAMPLED_CELL_COUNT` are scores."""
    texts = [str(cell).strip().lower() for cell in column.iloc[:MAX_SAMPLED_CELL_COUNT].dropna()]
    texts = [text for text in texts if text not in MISSING_VALUE_MARKERS]
    score_count = sum(text in SCORE_BY_ACR_LABEL or _match_score(text) is not None for text in texts)
    return score_count > len(texts) / 2


def _match_score(text: str) -> re.Match[str] | None:
    return next((match for pattern in _SCORE_PATTERNS if (match := pattern.fullmatch(text))), None)
