"""Decision rules that turn the heads' outputs into a mutually consistent verdict, scores and error position.

The score thresholds that all scorers share, `PASS_SCORE_THRESHOLD` and `WEAK_PHONE_THRESHOLD`, are in `types.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sikia.backends.pronunciation.heads import HeadOutputs
from sikia.backends.pronunciation.phone_edits import PhoneEdit
from sikia.backends.pronunciation.types import (
    PASS_SCORE_THRESHOLD,
    WEAK_PHONE_THRESHOLD,
    Verdict,
    WordInPhrase,
    clamp_score,
)

# Probability thresholds. They were tuned by cross-validation on the training speakers and words, and with reference
# to the Pronounce tab's drills.
OTHER_WORD_THRESHOLD = 0.5
ERROR_THRESHOLD = 0.75
UNSURE_THRESHOLD = 0.68
# With a residual NLLR up to this value, one edit explains the recording: it is a mispronunciation, not another word.
MAX_SINGLE_EDIT_RESIDUAL_NATS = 4.0
# The realised phone is reported only if its edit has at least this fraction of the probability of its slot.
MIN_EDIT_PROBABILITY_RATIO = 0.5

MAX_FAILING_SCORE = PASS_SCORE_THRESHOLD - 1
MAX_OTHER_WORD_SCORE = 25
MAX_UNSURE_PHONE_SCORE = 70
# Caps on the scores of a mispronounced word and phone, at an error probability of `ERROR_THRESHOLD` and of 1.
ERROR_WORD_SCORE_CAPS = (MAX_FAILING_SCORE, 70)
ERROR_PHONE_SCORE_CAPS = (WEAK_PHONE_THRESHOLD - 1, 40)


@dataclass(frozen=True)
class WordDecision:
    verdict: Verdict
    word_score: int
    phone_scores: list[int]
    error_position: int | None = None
    """`Correction.position`, if the verdict is "mistake"."""
    edit: PhoneEdit | None = None
    """The error at `error_position`, if it was identified."""


def decide_verdict(outputs: HeadOutputs) -> WordDecision:
    """Select a verdict, and cap the regressed scores to agree with it. The detector overrides the regressor."""
    word_score = clamp_score(outputs.word_score)
    phone_scores = [clamp_score(score) for score in outputs.phone_scores]
    if outputs.other_word_probability >= OTHER_WORD_THRESHOLD and outputs.residual_nllr > MAX_SINGLE_EDIT_RESIDUAL_NATS:
        phone_scores = [min(score, MAX_FAILING_SCORE) for score in phone_scores]
        return WordDecision("another word", min(word_score, MAX_OTHER_WORD_SCORE), phone_scores)

    error_probability = float(outputs.edit_probabilities.sum())
    edit, is_identified = _select_best_edit(outputs)
    position = min(edit.position, len(phone_scores) - 1)
    if error_probability >= ERROR_THRESHOLD:
        word_score = min(word_score, _interpolate_cap(error_probability, ERROR_WORD_SCORE_CAPS))
        phone_scores[position] = min(
            phone_scores[position], _interpolate_cap(error_probability, ERROR_PHONE_SCORE_CAPS)
        )
        return WordDecision("mistake", word_score, phone_scores, position, edit if is_identified else None)
    if min(phone_scores) < WEAK_PHONE_THRESHOLD:
        # No edit was detected, but the regressor predicts that experts would reject a phone as distorted.
        return WordDecision("mistake", min(word_score, MAX_FAILING_SCORE), phone_scores, int(np.argmin(phone_scores)))
    if error_probability >= UNSURE_THRESHOLD:
        phone_scores[position] = min(phone_scores[position], MAX_UNSURE_PHONE_SCORE)
        return WordDecision("unsure", min(word_score, MAX_FAILING_SCORE), phone_scores)
    return WordDecision("well said" if word_score >= PASS_SCORE_THRESHOLD else "nearly", word_score, phone_scores)


def compute_phrase_score(regressed_score: float, words: Sequence[WordInPhrase]) -> int:
    """Scale `regressed_score`, which ignores skipped words, by the fraction of `words` that were spoken.

    A phrase fails if any word is mispronounced, replaced or skipped.
    """
    spoken_word_count = sum(not word.skipped for word in words)
    score = clamp_score(regressed_score * spoken_word_count / len(words))
    has_error = any(word.verdict in ("mistake", "another word", "skipped") for word in words)
    return min(score, MAX_FAILING_SCORE) if has_error else score


def _interpolate_cap(error_probability: float, caps: tuple[int, int]) -> int:
    return round(float(np.interp(error_probability, (ERROR_THRESHOLD, 1), caps)))


def _select_best_edit(outputs: HeadOutputs) -> tuple[PhoneEdit, bool]:
    """Return the most probable edit in the most probable slot, and whether to report its realised phone."""
    slot_indices = np.array([edit.slot_index for edit in outputs.edits])
    slot_probabilities = np.bincount(slot_indices, outputs.edit_probabilities)
    candidate_probabilities = np.where(slot_indices == slot_probabilities.argmax(), outputs.edit_probabilities, -1)
    best_edit = outputs.edits[int(candidate_probabilities.argmax())]
    is_dominant = candidate_probabilities.max() >= MIN_EDIT_PROBABILITY_RATIO * slot_probabilities.max()
    # An insertion is always reported. Otherwise the tip would refer to an adjacent phone, which was correct.
    return best_edit, best_edit.kind == "insertion" or is_dominant
