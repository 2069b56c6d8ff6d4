"""Rating scales. A study's protocol or a file importer declares the scale, so that the analysis never infers it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from sikia.backends.errors import InputError

# A scale with a wider span, such as MUSHRA's 0 to 100, is formatted with one decimal instead of two.
MAX_TWO_DECIMAL_SPAN = 20


class ScoreType(StrEnum):
    """What a score measures. The values are written to the `quantity` column of exports."""

    SCORE = "score"
    """Points on a scale, such as 1 to 5."""
    PROPORTION = "share"
    """In [0, 1]: the proportion of yes answers, or of preferences for one system of a pair."""
    ERROR_RATE = "error rate"
    """In [0, 1]: errors per word or per character."""


@dataclass(frozen=True)
class RatingScale:
    """The range and interpretation of the scores whose `question` column is `id`."""

    id: str
    title: str
    score_type: ScoreType
    min_score: float
    max_score: float
    step: float
    """The interval between adjacent scores, or 0 for a continuous scale."""
    lower_is_better: bool = False
    is_paired: bool = False
    """Whether each score compares `system` with the system in `against`. A higher score favours `system`."""
    is_discrimination: bool = False
    """Whether each `system` names a pair, whose mean score is the proportion of correct identifications (ABX)."""
    threshold: float | None = None
    """A value that each system's mean is tested against, such as the chance level of ABX."""

    @property
    def is_fraction(self) -> bool:
        """Whether scores are in [0, 1], and are displayed as percentages."""
        return self.score_type is not ScoreType.SCORE

    @property
    def is_yes_no(self) -> bool:
        """Whether each score is one listener's yes or no about one system."""
        return self.score_type is ScoreType.PROPORTION and not (self.is_paired or self.is_discrimination)

    @property
    def span(self) -> float:
        return self.max_score - self.min_score

    @property
    def midpoint(self) -> float:
        """The centre of the scale. On a paired scale, this score favours neither system."""
        return (self.min_score + self.max_score) / 2

    @property
    def difference_factor(self) -> int:
        """The factor that converts a paired score's distance from `midpoint` to a difference between the systems.

        A preference of 79% is 29 points from the midpoint, and 58 points from the other system's 21%.
        """
        return 2 if self.score_type is ScoreType.PROPORTION else 1

    def format_score(self, value: float, signed: bool = False) -> str:
        """Format `value` for display: a fraction as a percentage, and NaN as a dash. `signed` forces a + or - sign."""
        if math.isnan(value):
            return "–"
        sign = "+" if signed else ""
        if self.is_fraction:
            return f"{value:{sign}.1%}"
        decimal_count = 1 if self.span > MAX_TWO_DECIMAL_SPAN else 2
        return f"{value:{sign}.{decimal_count}f}"


def set_threshold(scales: Sequence[RatingScale], threshold: float | None) -> list[RatingScale]:
    """Return `scales` with `threshold`, a proportion of yes answers, set on those of yes/no questions."""
    if threshold is None:
        return list(scales)
    if not 0 < threshold < 1:
        raise InputError(f"threshold must be a proportion in (0, 1), such as 0.8, got {threshold:g}.")
    return [replace(scale, threshold=threshold) if scale.is_yes_no else scale for scale in scales]


def build_binary_scale(scale_id: str, title: str) -> RatingScale:
    """Build the scale of a yes/no question, on which yes scores 1."""
    return RatingScale(scale_id, title, ScoreType.PROPORTION, min_score=0, max_score=1, step=1)


def build_preference_scale(scale_id: str, title: str) -> RatingScale:
    """Build the scale of an A/B preference, on which no preference scores 0.5."""
    return RatingScale(scale_id, title, ScoreType.PROPORTION, min_score=0, max_score=1, step=0.5, is_paired=True)


def build_error_rate_scale(scale_id: str, title: str) -> RatingScale:
    return RatingScale(scale_id, title, ScoreType.ERROR_RATE, min_score=0, max_score=1, step=0, lower_is_better=True)


WRONG_WORDS_SCALE = build_error_rate_scale("wrong_words", "Words marked as wrong")
WER_SCALE = build_error_rate_scale("wer", "Word error rate")
CER_SCALE = build_error_rate_scale("cer", "Character error rate")
