"""Inference of each question's `RatingScale` from its name and its scores, since most files do not state one."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sikia.backends.errors import InputError
from sikia.backends.tabular import normalise_column_name
from sikia.listening.analysis.importers.column_aliases import find_score_range, is_error_rate_name
from sikia.listening.analysis.importers.raw_table import LongFormatTable, ScoreRange
from sikia.listening.analysis.importers.score_parsing import ParsedScores, parse_scores
from sikia.listening.analysis.ratings import Ratings
from sikia.listening.studies.scales import RatingScale, ScoreType, build_error_rate_scale, build_preference_scale

MOS_RANGE = (1, 5)
CMOS_RANGE = (-3, 3)
UNIT_RANGE = (0, 1)
PERCENT_RANGE = (0, 100)
# Insertions can raise an error rate above 1. A larger value than this indicates percentages.
MAX_FRACTIONAL_ERROR_RATE = 5
# A median above this indicates `PERCENT_RANGE`.
MAX_CATEGORICAL_SCORE = 10


@dataclass(frozen=True)
class QuestionRatings:
    """The rows that have a score for one question."""

    name: str
    rows: pd.DataFrame
    parsed_column: ParsedScores
    """The whole score column, which several questions may share."""


def build_ratings(table: LongFormatTable, requested_range: ScoreRange | None) -> Ratings:
    """Parse the scores of `table` and infer their scales. `requested_range` overrides the inferred score range."""
    questions, blank_warnings = split_by_question(table)
    scales = [infer_scale(question, requested_range or table.score_range, table.name) for question in questions]
    warnings = [*table.warnings, *blank_warnings]
    frames = []
    for question, scale in zip(questions, scales, strict=True):
        rows = question.rows
        if scale.is_paired:
            rows, pair_warnings = _drop_self_comparisons(_canonicalise_pair_order(rows, scale))
            warnings += pair_warnings
        frames.append(rows)
    range_descriptions = dict.fromkeys(map(_format_score_range, scales))
    detected_format = f"Read as {table.format_description}. Scores run {', or '.join(range_descriptions)}."
    return Ratings(pd.concat(frames, ignore_index=True), scales, warnings, detected_format)


def split_by_question(table: LongFormatTable) -> tuple[list[QuestionRatings], list[str]]:
    """Group rows by the question column if there is one, and otherwise treat each score column as a question.

    Rows with a blank score are dropped. Return the questions, and warnings that count the dropped rows.
    """
    questions = []
    warnings = []
    for column in table.score_columns:
        column_name = str(column.name)
        parsed_column = parse_scores(column, table.name)
        default_question = pd.Categorical.from_codes(np.zeros(len(column), np.int8), [column_name])
        columns = {"question": default_question, **table.labels, "score": parsed_column.values}
        rows = pd.DataFrame(columns, column.index, copy=False)
        is_blank = np.isnan(parsed_column.values)
        if blank_count := int(is_blank.sum()):
            subject = "score was" if blank_count == 1 else "scores were"
            warnings.append(f"{blank_count} blank {subject} left out of {column_name}.")
            rows = rows[~is_blank]
        groups = rows.groupby("question", sort=False) if "question" in table.labels else [(column_name, rows)]
        questions += [QuestionRatings(str(name), group, parsed_column) for name, group in groups if len(group)]

    if not questions:
        raise InputError(f"{table.name} contains no scores.")
    if len({question.name for question in questions}) < len(questions):
        raise InputError(
            f"{table.name} has a question column and {len(table.score_columns)} score columns. Select one score column."
        )
    return questions, warnings


def infer_scale(question: QuestionRatings, stated_range: ScoreRange | None, table_name: str) -> RatingScale:
    """Infer the scale of `question`. Raise `InputError` if a score is outside its range."""
    name = question.name
    is_paired = is_paired_question(question, table_name)
    if question.parsed_column.is_boolean:
        score_range: ScoreRange = UNIT_RANGE
    else:
        score_range = stated_range or _infer_score_range(question, is_paired)
    validate_scores_in_range(question, score_range, table_name)
    min_score, max_score = score_range

    if is_error_rate_name(name):
        if min_score == 0 and max_score <= MAX_FRACTIONAL_ERROR_RATE:
            return replace(build_error_rate_scale(name, name), max_score=max_score)
        return RatingScale(name, name, ScoreType.SCORE, min_score, max_score, step=0, lower_is_better=True)
    if score_range == UNIT_RANGE and is_paired:
        return build_preference_scale(name, name)
    step = _infer_step(question.rows["score"].to_numpy())
    score_type = ScoreType.PROPORTION if score_range == UNIT_RANGE and step else ScoreType.SCORE
    lower_is_better = question.parsed_column.lower_is_better
    return RatingScale(name, name, score_type, min_score, max_score, step, lower_is_better, is_paired)


def validate_scores_in_range(question: QuestionRatings, score_range: ScoreRange, table_name: str) -> None:
    min_score, max_score = score_range
    if not min_score < max_score:
        raise InputError(f"The minimum of the scale must be below its maximum, got {min_score:g} to {max_score:g}.")
    scores = question.rows["score"].to_numpy()
    is_out_of_range = (scores < min_score) | (scores > max_score)
    if is_out_of_range.any():
        index = is_out_of_range.argmax()
        raise InputError(
            f"{table_name}, row {question.rows.index[index]}: {question.name} must be from {min_score:g} to "
            f"{max_score:g}, got {scores[index]:g}. Correct the score, or specify the scale."
        )


def is_paired_question(question: QuestionRatings, table_name: str) -> bool:
    """Return whether every row has an `against` system. Raise `InputError` if only some rows have one."""
    if "against" not in question.rows:
        return False
    is_unpaired = question.rows["against"] == ""
    if is_unpaired.any() and not is_unpaired.all():
        raise InputError(
            f"{table_name}, row {is_unpaired.index[is_unpaired.argmax()]}: against is empty, but is set in other rows "
            f"of {question.name}."
        )
    return not is_unpaired.any()


def _infer_score_range(question: QuestionRatings, is_paired: bool) -> ScoreRange:
    name = question.name
    if range_in_name := find_score_range(name):
        return range_in_name

    scores = question.rows["score"]
    min_score = scores.min()
    max_score = scores.max()
    is_percentage = question.parsed_column.has_percent_signs or "%" in name
    if is_error_rate_name(name):
        nominal_max = 100 if is_percentage or max_score > MAX_FRACTIONAL_ERROR_RATE else 1
        return 0, max(math.ceil(max_score), nominal_max)
    # The median decides, so that a mistyped 44 among scores of 1 to 5 is rejected, and does not widen the range.
    if is_percentage or "mushra" in normalise_column_name(name) or scores.median() > MAX_CATEGORICAL_SCORE:
        return PERCENT_RANGE
    if "cmos" in normalise_column_name(name) or (is_paired and min_score < 0):
        return CMOS_RANGE
    return UNIT_RANGE if (min_score, max_score) == UNIT_RANGE else MOS_RANGE


def _infer_step(scores: np.ndarray) -> float:
    """Return 1 or 0.5 if every score is a multiple of it, and 0 for continuous scores."""
    for step in (1, 0.5):
        if not (scores % step).any():
            return step
    return 0


def _canonicalise_pair_order(rows: pd.DataFrame, scale: RatingScale) -> pd.DataFrame:
    """Give each pair of systems the order of its first row, reflecting the scores of the rows that are swapped."""
    systems = rows["system"].to_numpy(object)
    opponents = rows["against"].to_numpy(object)
    first_system_by_pair: dict[frozenset[str], str] = {}
    is_swapped = [
        first_system_by_pair.setdefault(frozenset((system, opponent)), system) != system
        for system, opponent in zip(systems, opponents, strict=True)
    ]
    return rows.assign(
        system=np.where(is_swapped, opponents, systems),
        against=np.where(is_swapped, systems, opponents),
        score=np.where(is_swapped, scale.min_score + scale.max_score - rows["score"], rows["score"]),
    )


def _drop_self_comparisons(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that compare two different systems, and a warning if any row was dropped."""
    is_self_comparison = (rows["system"] == rows["against"]).to_numpy()
    if dropped_count := int(is_self_comparison.sum()):
        return rows[~is_self_comparison], [f"{dropped_count} rows compare a system with itself, and were left out."]
    return rows, []


def _format_score_range(scale: RatingScale) -> str:
    direction = ", where lower is better" if scale.lower_is_better else ""
    return f"from {scale.min_score:g} to {scale.max_score:g}{direction}"
