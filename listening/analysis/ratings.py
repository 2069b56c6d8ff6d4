"""The common input of the statistics, built from a study or imported from a file."""

from dataclasses import dataclass, field, replace

import pandas as pd

from sikia.backends.errors import InputError
from sikia.listening.analysis.sequential_boundary import SequentialBoundary
from sikia.listening.studies.scales import RatingScale, set_threshold

TIME_COLUMN = "answered_at"


@dataclass(frozen=True)
class SequentialPlan:
    """What a sequential analysis fixes before the first rating."""

    boundary: SequentialBoundary
    ratings_per_listener: int | None = None
    """The ratings of one question in a complete test. If None, it is estimated from the ratings."""


@dataclass(frozen=True)
class Ratings:
    frame: pd.DataFrame
    """One row per rating, with at least listener, system, utterance, question and score; `against` if paired.

    An optional `TIME_COLUMN` holds the arrival times, in seconds since the epoch.
    """
    scales: list[RatingScale]
    """One scale per value of the question column."""
    warnings: list[str] = field(default_factory=list)
    detected_format: str = ""
    """A description of the layout and scale that were detected in an imported file."""
    plan: SequentialPlan | None = None
    """None selects the fixed-sample analysis."""

    def apply_plan(self, planned_listener_count: int | None, threshold: float | None = None) -> Ratings:
        """Return these ratings with a sequential plan, and with a threshold on each yes/no question, where given."""
        if threshold is not None and not any(scale.is_yes_no for scale in self.scales):
            raise InputError(f"threshold requires a yes/no question, and these ratings have none. Got {threshold:g}.")
        ratings = replace(self, scales=set_threshold(self.scales, threshold))
        if planned_listener_count is None:
            return ratings
        boundary = SequentialBoundary(planned_listener_count)
        if self.plan is None:
            warning = "A listener's complete test is taken to be the largest number of ratings that one listener gave."
            return replace(ratings, plan=SequentialPlan(boundary), warnings=[*self.warnings, warning])
        if self.plan.boundary != boundary:
            raise InputError(
                f"planned_listeners must be {self.plan.boundary.planned_count}, the plan that this export records, "
                f"got {planned_listener_count}. Changing a plan after ratings have arrived would invalidate the test."
            )
        return ratings

    def select_rows(self, scale: RatingScale) -> pd.DataFrame:
        """Return the rows of `frame` that were rated on `scale`."""
        return self.frame if len(self.scales) == 1 else self.frame[self.frame["question"] == scale.id]


def label_comparisons(rows: pd.DataFrame, scale: RatingScale) -> pd.DataFrame:
    """On a paired `scale`, set the system column to "A vs B", so that each comparison is analysed as one system."""
    if not scale.is_paired:
        return rows
    return rows.assign(system=rows["system"].astype(str) + " vs " + rows["against"].astype(str))


def mirror_scores(scores: pd.Series, scale: RatingScale) -> pd.Series:
    """Reflect `scores` about the midpoint of `scale`, which swaps the two sides of a paired comparison."""
    return scale.min_score + scale.max_score - scores
