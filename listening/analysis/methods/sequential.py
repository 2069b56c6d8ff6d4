"""Describe whether an analysis is fixed-sample or sequential and, if sequential, its boundary and how far it got."""

from collections.abc import Sequence

from sikia.backends.paired_statistics import SIGNIFICANCE_LEVEL
from sikia.db.records import StudyState
from sikia.listening.analysis.methods.formatting import format_count, join_phrases
from sikia.listening.analysis.methods.statistics import list_family_sizes
from sikia.listening.analysis.ratings import TIME_COLUMN, Ratings
from sikia.listening.analysis.sequential_boundary import OVERRUN_PENALTY, SequentialBoundary, to_p_value
from sikia.listening.analysis.stopping import (
    MAX_FUTILE_PROBABILITY,
    MIN_FUTILITY_FRACTION,
    StoppingAdvice,
    StoppingStatus,
)
from sikia.listening.analysis.summary import RatingSummary, concatenate_summaries

FIXED_SAMPLE_DESCRIPTION = (
    "The analysis is fixed-sample, with no allowance for interim looks: its error rate holds only if the end of data "
    "collection did not depend on the results."
)


def describe_sampling_plan(ratings: Ratings, summaries: Sequence[RatingSummary], state: StudyState | None) -> list[str]:
    """Describe the plan of `ratings`, or its absence.

    Args:
        summaries: One per scale of `ratings`.
        state: The state of the study. None for imported ratings, whose history is unknown.
    """
    summary = concatenate_summaries(summaries)
    advice = summary.stopping
    if ratings.plan is None or advice is None:
        return [FIXED_SAMPLE_DESCRIPTION, *_describe_interim_status(state)]
    boundary = ratings.plan.boundary
    origin = "" if state is None else ", fixed before the first rating"
    sentences = [
        f"The analysis is group-sequential, with a plan of {boundary.planned_count:,} listeners{origin}.",
        "Progress is counted in complete tests, so two listeners who each rated half count as one.",
    ]
    family_sizes = list_family_sizes(ratings, summaries)
    if not family_sizes:
        return [*sentences, _format_progress(advice, "The ratings amount to") + ", and there is no hypothesis to test."]
    decisions = _list_monitored_decisions(ratings, summaries)
    sentences += [_describe_progress(advice, state, decisions), *_describe_interim_status(state)]
    if advice.listener_count < boundary.first_look:
        return [*sentences, f"Nothing was tested, because the first look is at {boundary.first_look:,} listeners."]
    hypothesis = "test against chance" if ratings.scales[0].is_discrimination else "hypothesis"
    return [
        *sentences,
        *_describe_looks(boundary, advice.listener_count, has_times=TIME_COLUMN in ratings.frame),
        *_describe_boundary(boundary, family_sizes),
        f"Stopping is advised when the plan is complete, or when every {hypothesis} is significant or futile: from "
        f"{MIN_FUTILITY_FRACTION:.0%} of the plan, its predictive probability of significance by the end is at most "
        f"{MAX_FUTILE_PROBABILITY:.0%} (Spiegelhalter, Freedman and Blackburn, 1986).",
        "The futility rule is non-binding: the boundary does not rely on it.",
        *_describe_limitations(summary),
    ]


def _describe_interim_status(state: StudyState | None) -> list[str]:
    return ["The study was still open, so these results are interim."] if state is StudyState.OPEN else []


def _format_progress(advice: StoppingAdvice, introduction: str) -> str:
    return f"{introduction} {advice.listener_count:,} of the {advice.planned_listener_count:,} planned listeners"


def _list_monitored_decisions(ratings: Ratings, summaries: Sequence[RatingSummary]) -> list[bool]:
    """Return whether each hypothesis that the stopping rule monitors is significant."""
    decisions = []
    for scale, summary in zip(ratings.scales, summaries, strict=True):
        tables = [summary.systems] if scale.is_discrimination else [summary.systems, summary.pairs]
        decisions += [value for table in tables for value in table.get("significant", [])]
    return decisions


def _describe_progress(advice: StoppingAdvice, state: StudyState | None, decisions: Sequence[bool]) -> str:
    if advice.listener_count > advice.planned_listener_count:
        return f"Data collection ran past the plan, to {advice.listener_count:,} listeners."
    if advice.listener_count == advice.planned_listener_count:
        return "Data collection reached the plan."
    has_stopped = state in (StudyState.CLOSED, StudyState.PUBLISHED)
    progress = _format_progress(advice, "The study stopped early, at" if has_stopped else "The ratings amount to")
    if advice.status is StoppingStatus.CONTINUE:
        return f"{progress}, and the stopping rule was not met, so a non-significant result is inconclusive."
    significant_count = sum(decisions)
    return (
        f"{progress}, and the stopping rule was met: {significant_count:,} significant and "
        f"{len(decisions) - significant_count:,} futile, of {format_count(len(decisions), 'test')}."
    )


def _describe_looks(boundary: SequentialBoundary, listener_count: int, has_times: bool) -> list[str]:
    intervals = "Adjusted intervals are repeated confidence intervals (Jennison and Turnbull, 1989)"
    if not has_times:
        return [
            "The ratings have no times of arrival, so only the current look was tested, against a boundary that allows "
            f"a look after every listener from the first look, at {boundary.first_look:,}.",
            f"{intervals}.",
        ]
    looks = boundary.list_looks(listener_count)
    schedule = (
        f"There was one look, at {looks[0]:,} listeners."
        if len(looks) == 1
        else f"There were {format_count(len(looks), 'look')}, the first at {looks[0]:,} listeners and the last at "
        f"{looks[-1]:,}."
    )
    return [
        schedule,
        "Each look is reconstructed from the ratings that count now, in order of arrival. A boundary crossing at any "
        "look stands, unless the estimate has since changed sign.",
        f"{intervals}, intersected over the looks and extended to contain the estimate.",
    ]


def _describe_boundary(boundary: SequentialBoundary, family_sizes: Sequence[int]) -> list[str]:
    def format_nominal_level(hypothesis_count: int) -> str:
        level = SIGNIFICANCE_LEVEL / len(family_sizes) / hypothesis_count
        return f"{float(to_p_value(boundary.compute_critical_values(level))):.2g}"

    nominal_level = format_nominal_level(max(family_sizes))
    if max(family_sizes) > 1:
        nominal_level += f" at the strictest step of Holm's method, and {format_nominal_level(1)} at the last"
    return [
        "Within the plan, the critical value is the same at every look (Pocock, 1977): a nominal two-sided level of "
        f"{nominal_level}.",
        "Unlike in Pocock's design, testing may continue past the plan: at n listeners of a planned N, the critical z "
        f"is multiplied by √(1 + {OVERRUN_PENALTY} ln(n/N)).",
        "The boundary is calibrated for looks both within and past the plan, by numerical integration (Armitage, "
        "McPherson and Rowe, 1969).",
    ]


def _describe_limitations(summary: RatingSummary) -> list[str]:
    unadjusted_results = ["The means' own intervals"]
    if len(summary.ranking):
        unadjusted_results.append("the ranking's intervals")
    if "p_equivalence_holm" in summary.pairs and len(summary.pairs):
        unadjusted_results.append("the equivalence tests in pairs.csv")
    return [
        f"{join_phrases(unadjusted_results)} are not adjusted for repeated looks.",
        "Estimates use all the ratings and are not corrected for stopping, so a difference estimated at an early stop "
        "tends to be too large.",
    ]
