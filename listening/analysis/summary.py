"""Summarise ratings: each system's mean, and each pair's difference with its significance tests."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from sikia.backends.errors import InputError
from sikia.backends.paired_statistics import apply_holm_correction
from sikia.listening.analysis.bradley_terry import fit_bradley_terry
from sikia.listening.analysis.confidence_intervals import ClusterRobustFit, SystemDifferences, fit_cluster_robust_means
from sikia.listening.analysis.hypothesis_tests import (
    Contrasts,
    Decisions,
    Look,
    decide_fixed_sample,
    decide_sequentially,
)
from sikia.listening.analysis.looks import count_listener_equivalents, fit_looks, sort_chronologically
from sikia.listening.analysis.ratings import Ratings, SequentialPlan, label_comparisons
from sikia.listening.analysis.stopping import FamilyProgress, StoppingAdvice, advise_stopping
from sikia.listening.analysis.wilcoxon import compute_midpoint_wilcoxon_p_values, compute_pairwise_wilcoxon_p_values
from sikia.listening.studies.scales import RatingScale, ScoreType

SYSTEM_COLUMNS = ["question", "system", "n", "listeners", "utterances", "mean", "low", "high", "se", "df"]
PAIR_COLUMNS = [
    "question", "a", "b", "difference", "low", "high", "p", "p_holm", "conclusion", "p_signed_rank_holm",
    "equivalent_within", "significant", "adjusted_low", "adjusted_high", "p_adjusted",
]  # fmt: skip
RANKING_COLUMNS = ["question", "system", "strength", "low", "high"]
# Copying this is faster than constructing an empty frame for every summary.
_EMPTY_RANKING = pd.DataFrame(columns=RANKING_COLUMNS)


@dataclass(frozen=True)
class RatingSummary:
    """The result of `sikia.summarise`. docs/results.md describes the columns."""

    systems: pd.DataFrame
    """Best first. In a paired test, a row is one comparison, "A vs B", and a higher mean favours A."""
    pairs: pd.DataFrame
    ranking: pd.DataFrame
    """Bradley-Terry strengths. Empty except for a preference test of three or more systems."""
    notes: list[str]
    """Warnings about the data."""
    detected_format: str = ""
    """A description of the layout and scale that were detected in an imported file."""
    stopping: StoppingAdvice | None = None
    """Whether more listeners are needed. None for a fixed-sample analysis."""

    @property
    def analysis(self) -> str:
        return "sequential" if self.stopping else "fixed-sample"


def summarise_ratings(ratings: Ratings, margin: float | None = None) -> RatingSummary:
    """Summarise every question. With a `margin`, also test each pair for equivalence within ±`margin`."""
    summary = concatenate_summaries(summarise_questions(ratings, margin), ratings.warnings)
    return replace(summary, detected_format=ratings.detected_format)


def summarise_questions(ratings: Ratings, margin: float | None = None) -> list[RatingSummary]:
    """Return one summary per scale of `ratings`. In a sequential analysis, each has the whole study's `stopping`.

    Raises:
        InputError: `margin` is given and not positive.
    """
    if margin is not None and not margin > 0:
        raise InputError(f"margin must be above 0, got {margin:g}. Use the largest difference that would not matter.")
    rows_by_scale = {scale: ratings.select_rows(scale) for scale in ratings.scales}
    plan = ratings.plan
    if plan is None:
        return [_summarise_scale(rows, scale, margin, None, 1)[0] for scale, rows in rows_by_scale.items()]

    family_count = sum(count_families(scale, rows["system"].nunique()) for scale, rows in rows_by_scale.items()) or 1
    results = [
        _summarise_scale(sort_chronologically(rows), scale, margin, plan, family_count)
        for scale, rows in rows_by_scale.items()
    ]
    families = [family for _, scale_families in results for family in scale_families]
    listener_count = min(count_listener_equivalents(rows, plan) for rows in rows_by_scale.values())
    stopping = advise_stopping(families, plan.boundary, listener_count, family_count)
    return [replace(summary, stopping=stopping) for summary, _ in results]


def count_families(scale: RatingScale, system_count: int) -> int:
    """Count the families of hypotheses of one question: its pairs, and its systems against a threshold."""
    return (scale.is_paired or system_count > 1) + (scale.threshold is not None)


def concatenate_summaries(summaries: Sequence[RatingSummary], warnings: Sequence[str] = ()) -> RatingSummary:
    """Concatenate the tables of `summaries`. The notes are `warnings` and then their own, without duplicates."""
    summaries = summaries or [_build_empty_summary()]
    notes = list(dict.fromkeys([*warnings, *(note for summary in summaries for note in summary.notes)]))
    if len(summaries) == 1:
        return replace(summaries[0], notes=notes)
    return RatingSummary(
        systems=pd.concat([summary.systems for summary in summaries], ignore_index=True),
        pairs=pd.concat([summary.pairs for summary in summaries], ignore_index=True),
        ranking=pd.concat([summary.ranking for summary in summaries], ignore_index=True),
        notes=notes,
        stopping=summaries[0].stopping,
    )


def _summarise_scale(
    rows: pd.DataFrame, scale: RatingScale, margin: float | None, plan: SequentialPlan | None, family_count: int
) -> tuple[RatingSummary, list[FamilyProgress]]:
    """Summarise the ratings `rows` of one question. With a `plan`, also return the progress of its families."""
    if rows.empty:
        return _build_empty_summary(), []
    labelled_rows = label_comparisons(rows, scale)
    fit = fit_cluster_robust_means(labelled_rows, scale)
    look_fits = list(fit_looks(labelled_rows, scale, plan)) if plan else []
    decide_family = partial(_decide_family, fit=fit, look_fits=look_fits, plan=plan, family_count=family_count)

    means = fit.estimate_means()
    # System indices, best first, with ties broken by name.
    order = np.lexsort((means.system.astype(str), means.mean if scale.lower_is_better else -means.mean))
    system_columns = {name: column[order] for name, column in vars(means).items()}

    if scale.is_paired:
        differences = _estimate_paired_differences(rows, fit, order)
        wilcoxon_p_values = compute_midpoint_wilcoxon_p_values(labelled_rows, scale.midpoint)[order]
        decisions, progress = decide_family(lambda look_fit: look_fit.contrast_means(order, scale.midpoint))
        decisions = replace(
            decisions,
            adjusted_low=_to_paired_difference(decisions.adjusted_low, scale),
            adjusted_high=_to_paired_difference(decisions.adjusted_high, scale),
        )
    else:
        better_indices, worse_indices = (order[ranks] for ranks in np.triu_indices(len(order), 1))
        differences = fit.estimate_differences(better_indices, worse_indices)
        wilcoxon_p_values = compute_pairwise_wilcoxon_p_values(labelled_rows, better_indices, worse_indices)
        decisions, progress = decide_family(
            lambda look_fit: look_fit.contrast_differences(better_indices, worse_indices)
        )
    # An ABX test asks whether each pair is above chance, so comparisons between its pairs need no more listeners.
    families = [progress] if len(differences.p) and not scale.is_discrimination else []

    if (threshold := scale.threshold) is not None:
        threshold_decisions, progress = decide_family(lambda look_fit: look_fit.contrast_means(order, threshold))
        system_columns |= {"threshold": np.full(len(order), threshold), **vars(threshold_decisions)}
        system_columns["conclusion"] = _format_threshold_conclusions(system_columns, scale)
        families.append(progress)

    notes = []
    if systems_without_interval := ", ".join(system_columns["system"][np.isnan(system_columns["low"])]):
        notes.append(
            f"Too little data for an interval for {systems_without_interval}: it takes two listeners and two sentences."
        )
    summary = RatingSummary(
        systems=pd.DataFrame({"question": scale.id, **system_columns}, copy=False),
        pairs=_build_pairs_table(differences, decisions, wilcoxon_p_values, scale, margin),
        ranking=_build_ranking(rows, scale),
        notes=notes,
    )
    return summary, families


def _decide_family(
    build_contrasts: Callable[[ClusterRobustFit], Contrasts],
    fit: ClusterRobustFit,
    look_fits: Sequence[tuple[int, ClusterRobustFit]],
    plan: SequentialPlan | None,
    family_count: int,
) -> tuple[Decisions, FamilyProgress]:
    """Decide the hypotheses that `build_contrasts` derives from a fit: sequentially if there is a `plan`."""
    current = build_contrasts(fit)
    looks = [Look(listener_count, build_contrasts(look_fit)) for listener_count, look_fit in look_fits]
    decisions = (
        decide_sequentially(current, looks, plan.boundary, family_count) if plan else decide_fixed_sample(current)
    )
    return decisions, FamilyProgress(looks[-1] if looks else None, decisions.significant)


def _estimate_paired_differences(rows: pd.DataFrame, fit: ClusterRobustFit, order: np.ndarray) -> SystemDifferences:
    """Convert the means of a paired scale to differences."""
    means = fit.estimate_means()
    scale = fit.scale
    # `drop_duplicates` keeps the order of first appearance, which is also how `fit` indexes the comparisons.
    comparisons = rows[["system", "against"]].drop_duplicates().to_numpy(object)[order]
    return SystemDifferences(
        a=comparisons[:, 0],
        b=comparisons[:, 1],
        difference=_to_paired_difference(means.mean[order], scale),
        low=_to_paired_difference(means.low[order], scale),
        high=_to_paired_difference(means.high[order], scale),
        p=fit.contrast_means(order, scale.midpoint).p_values,
        se=scale.difference_factor * means.se[order],
        df=means.df[order],
    )


def _to_paired_difference(scores: np.ndarray, scale: RatingScale) -> np.ndarray:
    """Convert scores on a paired scale to differences between the systems: scaled distances from the midpoint."""
    return np.asarray(scale.difference_factor * (scores - scale.midpoint))


def _build_pairs_table(
    differences: SystemDifferences,
    decisions: Decisions,
    wilcoxon_p_values: np.ndarray,
    scale: RatingScale,
    margin: float | None,
) -> pd.DataFrame:
    fields = (differences.a, differences.b, differences.difference, decisions.significant, decisions.p_adjusted)
    conclusions = [
        _format_conclusion(a, b, difference, is_significant, p_adjusted, scale)
        for a, b, difference, is_significant, p_adjusted in zip(*(field.tolist() for field in fields), strict=True)
    ]
    columns = {
        "question": scale.id,
        **{name: column for name, column in vars(differences).items() if name in PAIR_COLUMNS},
        "p_holm": apply_holm_correction(differences.p),
        "conclusion": np.array(conclusions, object),
        "p_signed_rank_holm": apply_holm_correction(wilcoxon_p_values),
        "equivalent_within": differences.compute_equivalence_bounds(),
    }
    if margin:
        columns["p_equivalence_holm"] = apply_holm_correction(differences.compute_equivalence_p_values(margin))
    return pd.DataFrame(columns | vars(decisions), copy=False)


def _build_ranking(rows: pd.DataFrame, scale: RatingScale) -> pd.DataFrame:
    is_preference_test = scale.is_paired and scale.score_type is ScoreType.PROPORTION
    if is_preference_test and len({*rows["system"], *rows["against"]}) > 2:
        return fit_bradley_terry(rows).assign(question=scale.id)[RANKING_COLUMNS]
    return _EMPTY_RANKING.copy()


def _build_empty_summary() -> RatingSummary:
    return RatingSummary(
        systems=pd.DataFrame(columns=SYSTEM_COLUMNS),
        pairs=pd.DataFrame(columns=PAIR_COLUMNS),
        ranking=_EMPTY_RANKING.copy(),
        notes=["No ratings count yet."],
    )


def _format_threshold_conclusions(columns: dict[str, np.ndarray], scale: RatingScale) -> np.ndarray:
    """Return the conclusion column of the systems table, whose other `columns` include the threshold test."""
    threshold = f"the threshold of {scale.threshold:.0%}"
    is_above = columns["mean"] > columns["threshold"]
    if scale.is_discrimination:
        # A non-significant result is not evidence that the systems are indistinguishable.
        predicates = np.where(columns["significant"] & is_above, ": told apart", ": not shown to be told apart")
    else:
        predicates = np.select(
            [~columns["significant"], is_above],
            [f" is not shown to be above or below {threshold}", f" is above {threshold}"],
            f" is below {threshold}",
        )
    return np.array(
        [f"{system}{predicate}" for system, predicate in zip(columns["system"], predicates, strict=True)], object
    )


def _format_conclusion(
    a: str, b: str, difference: float, is_significant: bool, p_adjusted: float, scale: RatingScale
) -> str:
    """Return the value of the conclusion column for the pair `a` minus `b`."""
    if math.isnan(p_adjusted):
        return f"there is too little data to compare {a} and {b}"
    if not is_significant:
        return f"{a} and {b} cannot be told apart"
    is_a_better = difference < 0 if scale.lower_is_better else difference >= 0
    better, worse = (a, b) if is_a_better else (b, a)
    if scale.is_discrimination:
        return f"{better} are easier to tell apart than {worse}"
    if scale.lower_is_better and not scale.step:
        return f"{better} is understood better than {worse}"
    return f"{better} is preferred to {worse}"
