"""Reconstruct the interim looks of a sequential study from its ratings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sikia.listening.analysis.confidence_intervals import ClusterRobustFit, IndexedRatings, fit_cluster_robust_means
from sikia.listening.analysis.ratings import TIME_COLUMN, SequentialPlan
from sikia.listening.studies.scales import RatingScale


def sort_chronologically(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort by whole seconds, the resolution of an export, so that a study and its export have the same looks."""
    if TIME_COLUMN not in rows:
        return rows
    return rows.sort_values(TIME_COLUMN, kind="stable", key=np.floor)


def count_listener_equivalents(rows: pd.DataFrame, plan: SequentialPlan) -> int:
    """Return how many complete tests `rows` amount to. Two listeners who each answered half count as one."""
    return len(rows) // _count_ratings_per_listener(rows, plan) if len(rows) else 0


def fit_looks(rows: pd.DataFrame, scale: RatingScale, plan: SequentialPlan) -> Iterator[tuple[int, ClusterRobustFit]]:
    """Yield the listener count and the fit of each look so far. Every fit indexes the systems as that of `rows` does.

    A look uses the ratings that had arrived when their number reached a multiple of one listener's, so no look depends
    on when the results are opened. Ratings without times have no known order, and so give only the current look.

    Args:
        rows: One question's ratings, from `sort_chronologically`, with comparisons labelled.
    """
    listener_count = count_listener_equivalents(rows, plan)
    if listener_count < plan.boundary.first_look:
        return
    ratings = IndexedRatings.from_frame(rows)
    if TIME_COLUMN not in rows:
        yield listener_count, fit_cluster_robust_means(ratings, scale)
        return
    ratings_per_listener = _count_ratings_per_listener(rows, plan)
    min_rating_count = np.argmax(ratings.systems) + 1  # Up to the first rating of the last system to appear.
    for look in plan.boundary.list_looks(listener_count):
        rating_count = look * ratings_per_listener
        if rating_count >= min_rating_count:
            yield look, fit_cluster_robust_means(ratings.take_first(rating_count), scale)


def _count_ratings_per_listener(rows: pd.DataFrame, plan: SequentialPlan) -> int:
    """Return the planned number of one listener's ratings, or else the largest number that one listener gave."""
    return plan.ratings_per_listener or int(rows["listener"].value_counts().max())
