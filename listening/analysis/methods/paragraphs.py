"""Assemble a methods section. Every `summaries` parameter is the result of `summarise_questions`."""

from collections.abc import Sequence
from importlib.metadata import version

from sikia.db.records import StudyState
from sikia.listening.analysis.methods.design import describe_procedure, describe_stimuli, describe_task
from sikia.listening.analysis.methods.formatting import format_count
from sikia.listening.analysis.methods.listeners import describe_listeners
from sikia.listening.analysis.methods.sequential import describe_sampling_plan
from sikia.listening.analysis.methods.statistics import describe_estimation, describe_tests
from sikia.listening.analysis.ratings import Ratings
from sikia.listening.analysis.responses import StudyResponses
from sikia.listening.analysis.summary import RatingSummary


def describe_study(responses: StudyResponses, summaries: Sequence[RatingSummary], margin: float | None) -> str:
    """Describe the study's design, procedure, listeners and analysis, in paragraphs separated by blank lines."""
    ratings = responses.get_ratings()
    coverage = _describe_coverage(ratings, f" in {format_count(responses.counts.counted_trial_count, 'test trial')}")
    return _join_paragraphs(
        [*describe_task(responses), *describe_stimuli(responses)],
        describe_procedure(responses),
        [*describe_listeners(responses), coverage],
        *_describe_analysis(ratings, summaries, margin, responses.study.state),
    )


def describe_imported_ratings(ratings: Ratings, summaries: Sequence[RatingSummary], margin: float | None) -> str:
    """Describe only the analysis, because nothing is known about how `ratings` were collected."""
    first_paragraph, *other_paragraphs = _describe_analysis(ratings, summaries, margin, state=None)
    return _join_paragraphs([_describe_coverage(ratings), *first_paragraph], *other_paragraphs)


def _describe_coverage(ratings: Ratings, trial_phrase: str = "") -> str:
    frame = ratings.frame
    return (
        f"The analysis covers {format_count(len(frame), 'rating')} by "
        f"{format_count(frame['listener'].nunique(), 'listener')} of "
        f"{format_count(frame['utterance'].nunique(), 'utterance')}{trial_phrase}."
    )


def _describe_analysis(
    ratings: Ratings, summaries: Sequence[RatingSummary], margin: float | None, state: StudyState | None
) -> list[list[str]]:
    return [
        [*describe_estimation(summaries), *describe_tests(ratings, summaries, margin)],
        [*describe_sampling_plan(ratings, summaries, state), f"The analysis software was Sikia {version('sikia')}."],
    ]


def _join_paragraphs(*paragraphs: Sequence[str]) -> str:
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs)
