"""Listening test protocols: MOS, similarity, A/B preference, CMOS, MUSHRA, ABX, XAB, word marking and transcription.

A protocol defines which systems a trial presents, how a response converts to ratings, and the scale of those ratings.
To add one, add an entry to `PROTOCOLS` and its default question to `questions.QUESTION_PRESETS`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.db.records import Rating
from sikia.listening.studies.questions import ResponseValue, TrialQuestion, parse_transcript, parse_word_indices
from sikia.listening.studies.scales import (
    CER_SCALE,
    WER_SCALE,
    WRONG_WORDS_SCALE,
    RatingScale,
    ScoreType,
    build_binary_scale,
    build_preference_scale,
)

# System names of generated stimuli. They are stored in the database. Users' system names cannot start with "(".
DEGRADED_SYSTEM = "(damaged)"
LOW_ANCHOR = "(anchor 3.5 kHz)"
MID_ANCHOR = "(anchor 7 kHz)"
ANCHOR_CUTOFFS_HZ = {LOW_ANCHOR: 3500, MID_ANCHOR: 7000}
ABX_CHANCE_LEVEL = 0.5

# The systems of one trial, in presentation order.
Condition = tuple[str, ...]


@dataclass(frozen=True)
class QuestionResponse:
    """A listener's unvalidated response to one question of one trial, with the context needed to score it."""

    systems: Condition
    question: TrialQuestion
    value: ResponseValue | None
    reference_text: str
    error_rate_scorer: ErrorRateScorer


def _build_single_conditions(systems: Sequence[str]) -> list[Condition]:
    return [(system,) for system in systems]


def _build_single_conditions_without_reference(systems: Sequence[str]) -> list[Condition]:
    return [(system,) for system in systems if system != REFERENCE_SYSTEM]


def _build_pair_conditions(systems: Sequence[str]) -> list[Condition]:
    """Return every pair in both orders, to counterbalance order effects."""
    return list(permutations(systems, 2))


def _build_pair_conditions_without_reference(systems: Sequence[str]) -> list[Condition]:
    return _build_pair_conditions([system for system in systems if system != REFERENCE_SYSTEM])


def _build_abx_conditions(systems: Sequence[str]) -> list[Condition]:
    """Return every (A, B, X) triple in which X is A or B."""
    return [(*pair, x_system) for pair in _build_pair_conditions(systems) for x_system in pair]


def _build_multi_stimulus_conditions(systems: Sequence[str]) -> list[Condition]:
    return [tuple(systems)]


def _compute_absolute_ratings(response: QuestionResponse) -> list[Rating]:
    (system,) = response.systems
    return [Rating(response.question.id, system, response.question.parse_score(response.value))]


def _compute_slider_ratings(response: QuestionResponse) -> list[Rating]:
    scores = response.question.parse_slider_scores(response.value, len(response.systems))
    return [Rating(response.question.id, system, score) for system, score in zip(response.systems, scores, strict=True)]


def _compute_comparison_ratings(response: QuestionResponse) -> list[Rating]:
    """Convert a score of the second stimulus against the first to the pair's canonical order, flipping its sign."""
    second_system_score = response.question.parse_score(response.value)
    baseline, system = sorted(response.systems, key=_get_baseline_sort_key)
    score = second_system_score if system == response.systems[1] else -second_system_score
    return [Rating(response.question.id, system, score, against=baseline)]


def _get_baseline_sort_key(system: str) -> tuple[int, str]:
    """Sort the degraded stimulus first, then the reference, then the other systems by name."""
    return {DEGRADED_SYSTEM: 0, REFERENCE_SYSTEM: 1}.get(system, 2), system


def _compute_preference_ratings(response: QuestionResponse) -> list[Rating]:
    """Map a comparison score of -1, 0 or 1 to a preference of 0, 0.5 or 1."""
    return [replace(rating, score=(rating.score + 1) / 2) for rating in _compute_comparison_ratings(response)]


def _compute_abx_ratings(response: QuestionResponse) -> list[Rating]:
    """Score 1 if the listener identified X correctly and 0 otherwise, under the system name "A / B"."""
    *pair, x_system = response.systems
    selected_system = pair[response.question.parse_score(response.value) - response.question.min_score]
    return [Rating(response.question.id, " / ".join(sorted(pair)), float(selected_system == x_system))]


def _compute_word_marking_ratings(response: QuestionResponse) -> list[Rating]:
    """Score the fraction of the sentence's words that the listener marked as wrong."""
    (system,) = response.systems
    words = response.reference_text.split()
    marked_words = [words[index] for index in parse_word_indices(response.value, len(words))]
    return [Rating(WRONG_WORDS_SCALE.id, system, len(marked_words) / len(words), text=" ".join(marked_words))]


def _compute_transcription_ratings(response: QuestionResponse) -> list[Rating]:
    """Score the word error rate (WER) and character error rate (CER) of the listener's transcript."""
    (system,) = response.systems
    transcript = parse_transcript(response.value)
    error_rates = response.error_rate_scorer.compute_error_rates(response.reference_text, transcript)
    # Insertions are unbounded. The cap stops one listener who pastes a paragraph from dominating the mean.
    return [
        Rating(WER_SCALE.id, system, min(error_rates.word_error_rate or 0.0, 1), text=transcript),
        Rating(CER_SCALE.id, system, min(error_rates.character_error_rate, 1), text=transcript),
    ]


def _build_absolute_scales(question: TrialQuestion) -> list[RatingScale]:
    if (question.min_score, question.max_score) == (0, 1):
        return [build_binary_scale(question.id, question.title)]
    return [RatingScale(question.id, question.title, ScoreType.SCORE, question.min_score, question.max_score, step=1)]


def _build_comparison_scales(question: TrialQuestion) -> list[RatingScale]:
    return [replace(scale, is_paired=True) for scale in _build_absolute_scales(question)]


def _build_preference_scales(question: TrialQuestion) -> list[RatingScale]:
    return [build_preference_scale(question.id, question.title)]


def _build_abx_scales(question: TrialQuestion) -> list[RatingScale]:
    scale = build_binary_scale(question.id, "X identified correctly (chance is 50%)")
    return [replace(scale, is_discrimination=True, threshold=ABX_CHANCE_LEVEL)]


@dataclass(frozen=True)
class ListeningProtocol:
    """The design of one type of listening test. The defaults describe an absolute category rating (MOS) test."""

    title: str
    default_question: str
    """A key of `questions.QUESTION_PRESETS`. A study's questions must have the same response form."""
    build_conditions: Callable[[Sequence[str]], list[Condition]] = _build_single_conditions
    compute_ratings: Callable[[QuestionResponse], list[Rating]] = _compute_absolute_ratings
    build_scales: Callable[[TrialQuestion], list[RatingScale]] = _build_absolute_scales
    default_trial_count: int = 40
    max_plays: int | None = None
    """The default limit on plays of each stimulus. None means no limit."""
    required_label_count: int | None = None
    """The number of labels that each question must have, if the protocol fixes it."""
    is_paired: bool = False
    """Whether a response compares two systems, on a scale that is symmetric about 0."""
    has_sliders: bool = False
    """Whether each trial presents every system, in random order, with one slider per stimulus."""
    has_anchors: bool = False
    """Whether low-pass anchors are generated from the reference."""
    shows_reference: bool = False
    """Whether each trial also presents the reference, labelled as such."""
    requires_texts: bool = False
    """Whether responses are scored against each utterance's text."""
    shows_text: bool = False
    """Whether the text is always displayed."""
    allows_show_text: bool = True
    allows_multiple_questions: bool = True
    allows_checks: bool = True
    """Whether the settings `attention_checks`, `repeats` and `repeat_sentences` are supported."""


# The keys are the values of the setting `test`.
PROTOCOLS = {
    "mos": ListeningProtocol("absolute category rating (MOS)", default_question="naturalness"),
    "similarity": ListeningProtocol(
        "speaker similarity",
        default_question="similarity",
        build_conditions=_build_single_conditions_without_reference,
        default_trial_count=30,
        shows_reference=True,
    ),
    "preference": ListeningProtocol(
        "paired preference",
        default_question="preference",
        build_conditions=_build_pair_conditions,
        compute_ratings=_compute_preference_ratings,
        build_scales=_build_preference_scales,
        default_trial_count=30,
        is_paired=True,
    ),
    "cmos": ListeningProtocol(
        "comparative rating (CMOS)",
        default_question="comparison",
        build_conditions=_build_pair_conditions,
        compute_ratings=_compute_comparison_ratings,
        build_scales=_build_comparison_scales,
        default_trial_count=30,
        is_paired=True,
    ),
    "mushra": ListeningProtocol(
        "MUSHRA (ITU-R BS.1534)",
        default_question="quality",
        build_conditions=_build_multi_stimulus_conditions,
        compute_ratings=_compute_slider_ratings,
        default_trial_count=12,
        has_sliders=True,
        has_anchors=True,
        shows_reference=True,
        allows_checks=False,
    ),
    "sliders": ListeningProtocol(
        "side-by-side rating, with no reference",
        default_question="overall",
        build_conditions=_build_multi_stimulus_conditions,
        compute_ratings=_compute_slider_ratings,
        default_trial_count=12,
        has_sliders=True,
        allows_checks=False,
    ),
    "abx": ListeningProtocol(
        "ABX discrimination",
        default_question="identity",
        build_conditions=_build_abx_conditions,
        compute_ratings=_compute_abx_ratings,
        build_scales=_build_abx_scales,
        default_trial_count=24,
        required_label_count=2,
        allows_multiple_questions=False,
        allows_checks=False,
    ),
    "xab": ListeningProtocol(
        "closeness to a reference (XAB)",
        default_question="closeness",
        build_conditions=_build_pair_conditions_without_reference,
        compute_ratings=_compute_preference_ratings,
        build_scales=_build_preference_scales,
        default_trial_count=24,
        is_paired=True,
        shows_reference=True,
    ),
    "words": ListeningProtocol(
        "word-marking",
        default_question="wrong_words",
        compute_ratings=_compute_word_marking_ratings,
        build_scales=lambda _: [WRONG_WORDS_SCALE],
        default_trial_count=30,
        requires_texts=True,
        shows_text=True,
        allows_multiple_questions=False,
        allows_checks=False,
    ),
    "transcription": ListeningProtocol(
        "transcription",
        default_question="transcript",
        compute_ratings=_compute_transcription_ratings,
        build_scales=lambda _: [WER_SCALE, CER_SCALE],
        default_trial_count=20,
        max_plays=2,
        requires_texts=True,
        allows_show_text=False,
        allows_multiple_questions=False,
        allows_checks=False,
    ),
}
