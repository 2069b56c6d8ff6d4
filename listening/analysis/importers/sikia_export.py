"""Importer for Sikia's ratings export, whose scales, exclusions and plan reproduce its study's results."""

from dataclasses import replace

import pandas as pd

from sikia.backends.errors import InputError
from sikia.db.records import TrialRole
from sikia.listening.analysis.importers.raw_table import LongFormatTable, ScoreRange
from sikia.listening.analysis.importers.scale_inference import (
    QuestionRatings,
    infer_scale,
    is_paired_question,
    split_by_question,
    validate_scores_in_range,
)
from sikia.listening.analysis.importers.score_parsing import parse_scores
from sikia.listening.analysis.ratings import Ratings, SequentialPlan
from sikia.listening.analysis.sequential_boundary import SequentialBoundary
from sikia.listening.studies.protocols import ABX_CHANCE_LEVEL
from sikia.listening.studies.scales import (
    RatingScale,
    ScoreType,
    build_binary_scale,
    build_error_rate_scale,
    build_preference_scale,
)

SCORE_RANGE_COLUMNS = ("scale_low", "scale_high")
SCORE_TYPE_COLUMN = "quantity"
# An ABX study stores each pair as one system, "A / B". The name of a directory of clips cannot contain a slash.
ABX_PAIR_SEPARATOR = " / "


def is_sikia_export(table: LongFormatTable) -> bool:
    return all(column_name in table.labels for column_name in SCORE_RANGE_COLUMNS)


def import_sikia_export(table: LongFormatTable, requested_range: ScoreRange | None) -> Ratings:
    """Import the test trials of the listeners who are not excluded. `requested_range` overrides the file's range."""
    questions, warnings = split_by_question(_select_test_trials(table))
    scales = []
    for question in questions:
        scale = _read_scale(question, requested_range, table.name)
        threshold = _read_optional_number(question, "planned_threshold", table.name)
        scales.append(replace(scale, threshold=threshold or scale.threshold))
    frame = pd.concat([question.rows for question in questions], ignore_index=True)
    if "excluded" in frame and (is_excluded := frame["excluded"] != "").any():
        excluded_listener_count = frame.loc[is_excluded, "listener"].nunique()
        warnings.append(f"{excluded_listener_count} of the listeners are marked as excluded, and were left out.")
        frame = frame[~is_excluded]
    return Ratings(frame, scales, warnings, "Read as an export of a Sikia study.", _read_plan(questions[0], table.name))


def _read_plan(question: QuestionRatings, table_name: str) -> SequentialPlan | None:
    """Return the plan of a sequential study. The export of a fixed-sample study has no such columns."""
    listener_count = _read_optional_number(question, "planned_listeners", table_name)
    rating_count = _read_optional_number(question, "planned_ratings", table_name)
    if listener_count is None:
        return None
    return SequentialPlan(SequentialBoundary(int(listener_count)), int(rating_count) if rating_count else None)


def _read_optional_number(question: QuestionRatings, column_name: str, table_name: str) -> float | None:
    if column_name not in question.rows:
        return None
    value = float(parse_scores(_get_constant_column(question, column_name, table_name), table_name).values[0])
    return None if pd.isna(value) else value


def _select_test_trials(table: LongFormatTable) -> LongFormatTable:
    """Drop the rows of every other trial role, such as practice trials and attention checks."""
    if "role" not in table.labels:
        return table
    is_test_trial = table.labels["role"] == TrialRole.TEST
    return replace(
        table,
        labels={role: column[is_test_trial] for role, column in table.labels.items()},
        score_columns=[column[is_test_trial] for column in table.score_columns],
    )


def _read_scale(question: QuestionRatings, requested_range: ScoreRange | None, table_name: str) -> RatingScale:
    min_score, max_score = (
        parse_scores(_get_constant_column(question, column_name, table_name), table_name).values[0]
        for column_name in SCORE_RANGE_COLUMNS
    )
    # Exports from releases with database format 0001 have no `quantity` column, so their score type is inferred.
    if requested_range or SCORE_TYPE_COLUMN not in question.rows:
        return infer_scale(question, requested_range or (min_score, max_score), table_name)

    validate_scores_in_range(question, (min_score, max_score), table_name)
    name = question.name
    is_paired = is_paired_question(question, table_name)
    match _get_constant_column(question, SCORE_TYPE_COLUMN, table_name).iloc[0]:
        case ScoreType.ERROR_RATE:
            return build_error_rate_scale(name, name)
        case ScoreType.PROPORTION if is_paired:
            return build_preference_scale(name, name)
        case ScoreType.PROPORTION if all(ABX_PAIR_SEPARATOR in system for system in question.rows["system"].unique()):
            return replace(build_binary_scale(name, name), is_discrimination=True, threshold=ABX_CHANCE_LEVEL)
        case ScoreType.PROPORTION:
            return build_binary_scale(name, name)
        case _:
            return RatingScale(name, name, ScoreType.SCORE, min_score, max_score, step=1, is_paired=is_paired)


def _get_constant_column(question: QuestionRatings, column_name: str, table_name: str) -> pd.Series:
    """Return the single value of a column, as a series of length 1. Raise `InputError` if the rows disagree."""
    unique_values = question.rows[column_name].drop_duplicates()
    if len(unique_values) > 1:
        raise InputError(
            f"{table_name}, row {unique_values.index[1]}: {column_name} must be {unique_values.iloc[0]!r}, as in the "
            f"earlier rows of {question.name}, got {unique_values.iloc[1]!r}."
        )
    return unique_values
