"""Entry point of the importers: reads a ratings file or data frame and detects its format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sikia.backends.errors import InputError
from sikia.backends.tabular import (
    ColumnAliases,
    HeaderCandidate,
    format_missing_columns_error,
    iterate_header_candidates,
    match_columns,
    read_preview_rows,
    read_table_below_header,
)
from sikia.listening.analysis.importers.ab_choices import import_ab_table, is_ab_table
from sikia.listening.analysis.importers.column_aliases import AB_COLUMNS, KEY_COLUMNS, OPTIONAL_COLUMNS
from sikia.listening.analysis.importers.long_format import import_long_table
from sikia.listening.analysis.importers.raw_table import LongFormatTable, RawTable, ScoreRange
from sikia.listening.analysis.importers.scale_inference import build_ratings
from sikia.listening.analysis.importers.sikia_export import import_sikia_export, is_sikia_export
from sikia.listening.analysis.importers.wide_format import (
    find_stimulus_columns,
    find_system_columns,
    import_stimulus_columns,
    import_system_columns,
)
from sikia.listening.analysis.ratings import TIME_COLUMN, Ratings

# The number of final rows that are checked for a spreadsheet's totals.
FOOTER_ROW_COUNT = 3

_AGGREGATE_LABEL = re.compile(r"(grand )?(total|sum|mean|average|avg)s?:?", re.IGNORECASE)
_SCORE_RANGE = re.compile(
    r"""
    (?P<min_score> -? [0-9]+ (\.[0-9]+)? )
    \s* ( to | - | \.\. | , | : | \s ) \s*
    (?P<max_score> [-+]? [0-9]+ (\.[0-9]+)? )
    """,
    re.VERBOSE,
)


def load_ratings(
    source: pd.DataFrame | str | Path,
    columns: Mapping[str, str] | None = None,
    scores: Sequence[str] = (),
    scale: ScoreRange | str | None = None,
) -> Ratings:
    """Load ratings in long, wide or A/B format. Each optional argument overrides automatic detection.

    Args:
        source: A data frame, or the path of a CSV, TSV or xlsx file.
        columns: Column names for the roles "listener", "system" and "utterance". An empty name is ignored.
        scores: The names of the score columns.
        scale: The minimum and the maximum score, as a pair or as a string such as "1-5".

    Raises:
        InputError: The format is not recognised, or a cell is invalid. The message names the row.
    """
    score_range = _parse_score_range(scale)
    column_overrides = {role: column_name for role, column_name in (columns or {}).items() if column_name}
    table = _convert_to_long_format(_read_raw_table(source, column_overrides), scores)
    ratings = import_sikia_export(table, score_range) if is_sikia_export(table) else build_ratings(table, score_range)
    return replace(ratings, frame=_parse_times(ratings.frame))


def preview_ratings_file(path: Path) -> list[list[str]]:
    """Return the most likely header row and the first data rows, from which a user can select the columns."""
    return read_preview_rows(path, KEY_COLUMNS)


def _read_raw_table(source: pd.DataFrame | str | Path, column_overrides: Mapping[str, str]) -> RawTable:
    override_aliases = {role: (column_name,) for role, column_name in column_overrides.items()}
    key_aliases = KEY_COLUMNS | override_aliases
    if isinstance(source, pd.DataFrame):
        name = "The table"
        frame = source
    else:
        path = Path(source)
        file_table = read_table_below_header(_find_header(path, key_aliases), {}, path.name)
        name = file_table.name
        frame = pd.DataFrame(file_table.columns, index=file_table.row_numbers, dtype=object)

    # `match_columns` assigns columns in key order, so the overrides come first.
    aliases = override_aliases | key_aliases | OPTIONAL_COLUMNS | AB_COLUMNS
    table = RawTable(name, frame, match_columns([str(column_name) for column_name in frame.columns], aliases))
    table.validate_columns(*column_overrides)
    if frame.empty:
        raise InputError(f"{name} contains no scores.")
    for row_number, first_cell in frame.iloc[-FOOTER_ROW_COUNT:, 0].items():
        if _AGGREGATE_LABEL.fullmatch(str(first_cell)):
            raise InputError(
                f"{name}, row {row_number}: “{first_cell}” appears to be a total, and not a rating. Remove that row."
            )
    return table


def _find_header(path: Path, key_aliases: ColumnAliases) -> HeaderCandidate:
    """Return the first row that is a header of any supported format."""
    for candidate in iterate_header_candidates(path):
        roles = match_columns(candidate.cells, {**key_aliases, **AB_COLUMNS})
        has_key_columns = "listener" in roles and ("utterance" in roles or "first" in roles)
        if has_key_columns or find_stimulus_columns(candidate.cells):
            return candidate
    raise InputError(format_missing_columns_error(path, key_aliases))


def _convert_to_long_format(table: RawTable, score_column_names: Sequence[str]) -> LongFormatTable:
    if not table.has_columns("system"):
        if not table.has_columns("utterance") and (stimulus_columns := find_stimulus_columns(table.column_names)):
            return import_stimulus_columns(table, stimulus_columns)
        if is_ab_table(table):
            return import_ab_table(table)
        if system_columns := find_system_columns(table):
            return import_system_columns(table, system_columns, score_column_names)
    return import_long_table(table, score_column_names)


def _parse_times(frame: pd.DataFrame) -> pd.DataFrame:
    """Parse the ISO 8601 times that order a sequential analysis. Drop the column if any has another format."""
    if TIME_COLUMN not in frame:
        return frame
    times = pd.to_datetime(frame[TIME_COLUMN].astype(str), format="ISO8601", utc=True, errors="coerce")
    if times.isna().any():
        return frame.drop(columns=TIME_COLUMN)
    return frame.assign(**{TIME_COLUMN: (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds()})


def _parse_score_range(scale: ScoreRange | str | None) -> ScoreRange | None:
    if not isinstance(scale, str):
        return (scale[0], scale[1]) if scale else None  # Callers may pass a list, which never equals a tuple.
    if match := _SCORE_RANGE.fullmatch(scale.strip()):
        return float(match["min_score"]), float(match["max_score"])
    raise InputError(f"scale must be a minimum and a maximum, such as 1-5 or 0-100, got {scale!r}.")
