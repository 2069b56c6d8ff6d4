"""Importers for wide tables: survey exports with a column per stimulus, and spreadsheets with a column per system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sikia.listening.analysis.importers.column_aliases import is_score_column_name
from sikia.listening.analysis.importers.raw_table import LongFormatTable, RawTable, format_column_names, to_labels
from sikia.listening.analysis.importers.score_parsing import is_numeric_column
from sikia.listening.stimuli.filename_parsing import StimulusKey, parse_stimulus_filenames

MIN_STIMULUS_COLUMN_COUNT = 4
# If this fraction of rows repeats a listener and an utterance, an unrecognised column must identify the system.
DUPLICATE_ROW_RATIO_LIMIT = 0.5

_STIMULUS_COLUMN_PATTERNS = [
    # A Google Forms grid: "How natural? [ours_01]"
    re.compile(r"(?P<question> [^\[]* ) \[ (?P<stimulus> [^\[\]]+ ) \]", re.VERBOSE),
    # "Naturalness: ours_01", or "ours/01.wav"
    re.compile(r"( (?P<question> .* ) \s )? (?P<stimulus> [\w.]+ ( [-_/\\] [\w.]+ )+ )", re.VERBOSE),
]
# Numeric columns that do not hold scores.
_METADATA_COLUMN_NAME = re.compile(
    r"(.*[\W_])?(id|age|order|trial|time|seconds|duration|date|timestamp|block|group|session|index)"
)


@dataclass(frozen=True)
class StimulusColumn:
    column_index: int
    question: str
    stimulus: StimulusKey


def find_stimulus_columns(column_names: Sequence[str]) -> list[StimulusColumn]:
    """Return the columns that are named after stimuli, or none if the names do not identify at least two systems."""
    for pattern in _STIMULUS_COLUMN_PATTERNS:
        matches = {
            index: match
            for index, column_name in enumerate(column_names)
            if (match := pattern.fullmatch(column_name.strip())) and re.search("[0-9]", match["stimulus"])
        }
        if len(matches) < MIN_STIMULUS_COLUMN_COUNT:
            continue
        if stimuli := parse_stimulus_filenames([match["stimulus"] for match in matches.values()]):
            return [
                StimulusColumn(index, (match["question"] or "").strip(" -:") or "score", stimuli[match["stimulus"]])
                for index, match in matches.items()
            ]
    return []


def import_stimulus_columns(table: RawTable, stimulus_columns: list[StimulusColumn]) -> LongFormatTable:
    """Unpivot a table that has a row per listener and a column per stimulus."""
    if table.has_columns("listener"):
        listeners = table.get_labels("listener")
        listener_description = f"named in “{table.get_column_name('listener')}”"
    else:
        listeners = to_labels([f"row {row_number}" for row_number in table.frame.index])
        listener_description = "each row being another person"
    row_count = len(table.frame)
    labels = {
        "listener": _tile_labels(listeners, len(stimulus_columns)),
        "system": to_labels([column.stimulus.system for column in stimulus_columns]).repeat(row_count),
        "utterance": to_labels([column.stimulus.utterance_id for column in stimulus_columns]).repeat(row_count),
        "question": to_labels([column.question for column in stimulus_columns]).repeat(row_count),
    }
    example = stimulus_columns[0]
    format_description = (
        f"a row per listener, {listener_description}, and a column per clip: "
        f"“{table.column_names[example.column_index]}” is the system {example.stimulus.system} saying sentence "
        f"{example.stimulus.utterance_id}"
    )

    all_columns = table.list_columns()
    score_indices = [column.column_index for column in stimulus_columns]
    scores = _concatenate_scores([all_columns[index] for index in score_indices])
    ignored_columns = [column for index, column in enumerate(all_columns) if index not in score_indices]
    return LongFormatTable(table.name, labels, [scores], format_description, _build_warnings(ignored_columns))


def find_system_columns(table: RawTable) -> list[pd.Series]:
    """Return the columns that each hold one system's scores, or none if `table` does not have that layout."""
    if table.has_columns("system") or not table.has_columns("listener", "utterance"):
        return []
    other_columns = table.list_columns(excluded_roles=("listener", "utterance"))
    numeric_columns = [column for column in other_columns if is_numeric_column(column)]
    if any(is_score_column_name(str(column.name)) for column in numeric_columns):
        return []
    system_columns = [
        column for column in numeric_columns if not _METADATA_COLUMN_NAME.fullmatch(str(column.name).casefold())
    ]
    return system_columns if len(system_columns) > 1 else []


def import_system_columns(
    table: RawTable, system_columns: list[pd.Series], requested_names: Sequence[str]
) -> LongFormatTable:
    """Unpivot a table that has a row per listener and utterance. `requested_names` overrides `system_columns`."""
    if requested_names:
        for column_name in requested_names:
            if column_name not in table.column_names:
                raise table.build_missing_column_error(column_name)
        system_columns = [table.frame.iloc[:, table.column_names.index(name)] for name in requested_names]
    listeners = table.get_labels("listener")
    utterances = table.get_labels("utterance")
    if pd.MultiIndex.from_arrays([listeners, utterances]).duplicated().mean() >= DUPLICATE_ROW_RATIO_LIMIT:
        raise table.build_missing_column_error("system")

    systems = [str(column.name) for column in system_columns]
    labels = {
        "listener": _tile_labels(listeners, len(systems)),
        "system": to_labels(systems).repeat(len(table.frame)),
        "utterance": _tile_labels(utterances, len(systems)),
    }
    format_description = (
        f"a row for each listener (“{table.get_column_name('listener')}”) and sentence "
        f"(“{table.get_column_name('utterance')}”), and a column per system: {format_column_names(system_columns)}"
    )
    other_columns = table.list_columns(excluded_roles=("listener", "utterance"))
    warnings = _build_warnings([column for column in other_columns if column.name not in systems])
    return LongFormatTable(table.name, labels, [_concatenate_scores(system_columns)], format_description, warnings)


def _tile_labels(labels: pd.Categorical, repeat_count: int) -> pd.Categorical:
    return labels[np.tile(np.arange(len(labels)), repeat_count)]


def _concatenate_scores(columns: list[pd.Series]) -> pd.Series:
    return pd.concat([column.astype(object) for column in columns]).rename("score")


def _build_warnings(ignored_columns: list[pd.Series]) -> list[str]:
    """Warn of the numeric columns among `ignored_columns`, which may be scores."""
    if numeric_columns := [column for column in ignored_columns if is_numeric_column(column)]:
        return [f"Not read, since the heading names no clip or system: {format_column_names(numeric_columns)}."]
    return []
