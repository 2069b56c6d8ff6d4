"""Importer for A/B preference tests, in which each row records a listener's choice between two systems."""

import numpy as np
import pandas as pd

from sikia.backends.audio_files import has_audio_suffix
from sikia.backends.errors import InputError
from sikia.backends.tabular import normalise_column_name
from sikia.listening.analysis.importers.column_aliases import AB_COLUMNS
from sikia.listening.analysis.importers.raw_table import LongFormatTable, RawTable, to_labels
from sikia.listening.analysis.importers.score_parsing import MISSING_VALUE_MARKERS, is_numeric_column
from sikia.listening.stimuli.filename_parsing import parse_stimulus_filenames

# A score is the preference for the first system of the row.
FIRST_PREFERRED_SCORE = 1.0
TIE_SCORE = 0.5
SECOND_PREFERRED_SCORE = 0.0
# The keys of these two tables are outputs of `normalise_column_name`.
TIE_RESPONSES = {
    "tie", "same", "equal", "both", "neither", "none", "draw", "neutral", "nopreference", "nodifference", "np",
}  # fmt: skip
SCORE_BY_POSITION_RESPONSE = {
    **dict.fromkeys([*map(normalise_column_name, AB_COLUMNS["first"]), "aisbetter"], FIRST_PREFERRED_SCORE),
    **dict.fromkeys([*map(normalise_column_name, AB_COLUMNS["second"]), "bisbetter"], SECOND_PREFERRED_SCORE),
}


def is_ab_table(table: RawTable) -> bool:
    """Return whether `table` has two columns of system names, or a choice column that names exactly two systems."""
    if table.has_columns("first", "second"):
        return table.has_columns("choice") or not is_numeric_column(table.get_column("first"))
    return table.has_columns("choice") and len(_list_preferred_systems(table)) == 2


def import_ab_table(table: RawTable) -> LongFormatTable:
    """Convert each choice to a paired score in [0, 1] of `system` against `against`."""
    if not table.has_columns("choice"):
        raise InputError(
            f"{table.name} compares two systems in each row, and has no choice column. If it has scores, rename the "
            "column of the system that a high score favours to “system”, and the other to “against”."
        )
    table.validate_columns("listener")
    if table.has_columns("first", "second"):
        first_labels = np.array(table.get_labels("first"))
        second_labels = np.array(table.get_labels("second"))
        pair_description = f"“{table.get_column_name('first')}” and “{table.get_column_name('second')}”"
    else:
        first_system, second_system = _list_preferred_systems(table)
        first_labels = np.full(len(table.frame), first_system, object)
        second_labels = np.full(len(table.frame), second_system, object)
        pair_description = f"{first_system} and {second_system}"
    scores = _parse_choices(table, first_labels, second_labels)

    labels = {"listener": table.get_labels("listener"), **_build_pair_labels(table, first_labels, second_labels)}
    if table.has_columns("question"):
        labels["question"] = table.get_labels("question")
    format_description = (
        f"an A/B test, with listeners in “{table.get_column_name('listener')}” and their choice between "
        f"{pair_description} in “{table.get_column_name('choice')}”; no preference counts as half for each"
    )
    return LongFormatTable(table.name, labels, [scores], format_description, score_range=(0, 1))


def _build_pair_labels(
    table: RawTable, first_labels: np.ndarray, second_labels: np.ndarray
) -> dict[str, pd.Categorical]:
    """Build the system, against and utterance labels. The two compared labels are system names or audio file names."""
    unique_labels = list({*first_labels, *second_labels})
    if all(map(has_audio_suffix, unique_labels)) and (stimuli := parse_stimulus_filenames(unique_labels)):
        return {
            "system": to_labels([stimuli[filename].system for filename in first_labels]),
            "against": to_labels([stimuli[filename].system for filename in second_labels]),
            "utterance": to_labels([stimuli[filename].utterance_id for filename in first_labels]),
        }
    table.validate_columns("utterance")
    return {
        "system": to_labels(first_labels),
        "against": to_labels(second_labels),
        "utterance": table.get_labels("utterance"),
    }


def _list_preferred_systems(table: RawTable) -> list[str]:
    if is_numeric_column(table.get_column("choice")):
        return []
    choices = table.get_labels("choice").unique()
    return [choice for choice in choices if choice.lower() not in MISSING_VALUE_MARKERS and not _is_tie(choice)]


def _is_tie(choice: str) -> bool:
    return normalise_column_name(choice) in TIE_RESPONSES or choice == "="


def _parse_choices(table: RawTable, first_labels: np.ndarray, second_labels: np.ndarray) -> pd.Series:
    """Score each choice, which is a system name, a position such as "A" or "left", a tie or a missing value.

    Raise `InputError` if a choice is none of these, or is both a name and a position that disagree.
    """
    scores = []
    rows = zip(table.frame.index, table.get_labels("choice"), first_labels, second_labels, strict=True)
    for row_number, choice, first_label, second_label in rows:
        score_by_name = {second_label.casefold(): SECOND_PREFERRED_SCORE, first_label.casefold(): FIRST_PREFERRED_SCORE}
        candidate_scores = {score_by_name.get(choice.casefold())}
        if table.has_columns("first"):
            candidate_scores.add(SCORE_BY_POSITION_RESPONSE.get(normalise_column_name(choice)))
        candidate_scores.discard(None)

        if len(candidate_scores) == 1:
            scores.append(candidate_scores.pop())
        elif not candidate_scores and _is_tie(choice):
            scores.append(TIE_SCORE)
        elif not candidate_scores and choice.lower() in MISSING_VALUE_MARKERS:
            scores.append(np.nan)
        else:
            raise InputError(
                f"{table.name}, row {row_number}: the choice {choice!r} does not identify either {first_label} or "
                f"{second_label}. Use a system's name, its position (A or B) or “tie”, and do not name a system "
                "after a position."
            )
    return pd.Series(scores, table.frame.index, name="preference")
