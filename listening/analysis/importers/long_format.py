"""Importer for tables with one row per rating, as exported by webMUSHRA, the P.808 toolkit, VoiceLK and Sikia."""

from collections.abc import Sequence

import pandas as pd

from sikia.backends.audio_files import has_audio_suffix
from sikia.backends.errors import InputError
from sikia.backends.tabular import match_columns, normalise_column_name
from sikia.listening.analysis.importers.column_aliases import KEY_COLUMNS, OPTIONAL_COLUMNS, is_score_column_name
from sikia.listening.analysis.importers.raw_table import LongFormatTable, RawTable, format_column_names, to_labels
from sikia.listening.analysis.importers.score_parsing import is_numeric_column
from sikia.listening.stimuli.filename_parsing import StimulusKey, extract_utterance_ids, parse_stimulus_filenames

# The normalised name of the system column identifies a webMUSHRA export, whose scores run from 0 to 100.
WEBMUSHRA_SYSTEM_COLUMN = "ratingstimulus"
MUSHRA_RANGE = (0, 100)


def import_long_table(table: RawTable, score_column_names: Sequence[str]) -> LongFormatTable:
    """Import `table`. Score columns are detected by name if `score_column_names` is empty."""
    table.validate_columns("listener", "utterance")
    label_roles = (*KEY_COLUMNS, *OPTIONAL_COLUMNS)
    labels = {role: table.get_labels(role) for role in label_roles if table.has_columns(role)}
    utterance_column_name = table.get_column_name("utterance")
    score_range = None
    if table.has_columns("system"):
        system_column_name = table.get_column_name("system")
        key_description = f"systems in “{system_column_name}”, sentences in “{utterance_column_name}”"
        if all(map(has_audio_suffix, labels["utterance"].unique())):
            labels["utterance"] = _convert_filenames_to_utterances(labels["system"], labels["utterance"])
        if normalise_column_name(system_column_name) == WEBMUSHRA_SYSTEM_COLUMN:
            score_range = MUSHRA_RANGE
    else:
        key_description = f"systems and sentences in the names of the clips in “{utterance_column_name}”"
        labels["system"], labels["utterance"] = _parse_filename_column(table, labels["utterance"])

    other_columns = table.list_columns(excluded_roles=label_roles)
    score_indices = _select_score_indices(table, [str(column.name) for column in other_columns], score_column_names)
    score_columns = [other_columns[index] for index in score_indices]
    format_description = (
        f"a row per rating, with listeners in “{table.get_column_name('listener')}”, {key_description}, "
        f"and scores in {format_column_names(score_columns)}"
    )
    warnings = []
    if not score_column_names:
        ignored_columns = [
            column
            for index, column in enumerate(other_columns)
            if index not in score_indices and is_numeric_column(column)
        ]
        if ignored_columns:
            warnings.append(
                f"Not read, though there are numbers in it: {format_column_names(ignored_columns)}. "
                "To use one, name it as a score column."
            )
    return LongFormatTable(table.name, labels, score_columns, format_description, warnings, score_range)


def _parse_filename_column(table: RawTable, filenames: pd.Categorical) -> tuple[pd.Categorical, pd.Categorical]:
    """Derive the system labels and the utterance labels from `filenames`, in a table that has no system column."""
    is_empty = filenames == ""
    if is_empty.any():
        raise InputError(f"{table.name}, row {table.frame.index[is_empty.argmax()]}: the clip is empty.")
    stimuli = parse_stimulus_filenames(list(filenames.unique()))
    if not stimuli:
        raise table.build_missing_column_error("system")
    return (
        to_labels([stimuli[filename].system for filename in filenames]),
        to_labels([stimuli[filename].utterance_id for filename in filenames]),
    )


def _convert_filenames_to_utterances(systems: pd.Categorical, filenames: pd.Categorical) -> pd.Categorical:
    """Map ours_01.wav and base_01.wav to one utterance, since the confidence intervals cluster by utterance."""
    codes, unique_pairs = pd.MultiIndex.from_arrays([systems, filenames]).factorize()
    utterance_ids = extract_utterance_ids([StimulusKey(system, filename) for system, filename in unique_pairs])
    return to_labels(utterance_ids)[codes]


def _select_score_indices(table: RawTable, column_names: list[str], requested_names: Sequence[str]) -> list[int]:
    """Return the indices in `column_names` of `requested_names`, or else of every name that denotes a score."""
    if requested_names:
        indices = list(match_columns(column_names, {name: [name] for name in requested_names}).values())
    else:
        indices = [index for index, name in enumerate(column_names) if is_score_column_name(name)]
    if not indices or len(indices) < len(set(requested_names)):
        raise table.build_missing_column_error(" or no ".join(requested_names) or "score")
    return indices
