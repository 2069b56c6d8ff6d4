"""Training examples for the detector and the regressor: each recording paired with several prompts.

A correct recording of "sink" is also a mispronunciation of "think". A correct recording is therefore paired with its
own pronunciation, and with pronunciations that differ from it by one edit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt
from sikia.backends.pronunciation.features import HeadInputs, build_detector_inputs, build_word_regressor_inputs
from sikia.backends.pronunciation.gop import GopFeaturePair, compute_gop_features, phones_to_ids
from sikia.backends.pronunciation.phone_edits import EditKind, PhoneEdit, get_slot_index, get_top_edits
from sikia.backends.pronunciation.posteriors import PhonePosteriors
from sikia.backends.text.english.cmudict import Pronunciation
from training.pronunciation.dataset import MISPRONOUNCED_PHONE_THRESHOLD, NATIVE_GROUPS, LabelledWord
from training.pronunciation.error_simulation import sample_error
from training.pronunciation.feature_cache import EncodedWord

OTHER_WORD_PROBABILITY = 0.15
# A word is usable as an "other word" prompt if the recording contains at most this fraction of its phones.
MAX_OTHER_WORD_OVERLAP = 0.5
# Real native speech is scarce, so it is oversampled.
SIMULATED_ERROR_COUNTS = {"child": 1, "adult": 1, "synthetic": 1, "home": 3, "studio": 2}

# How the recording relates to the prompt.
PromptRelation = Literal["same word", "other word"] | EditKind


@dataclass(frozen=True)
class TrainingExample:
    recording: EncodedWord
    relation: PromptRelation
    canonical_phones: Pronunciation
    error_slots: tuple[int, ...] | None
    """The `get_slot_index` of each error. None if unlabelled: for another word, or where the experts disagree."""
    top_edits: list[PhoneEdit]
    nllr: float
    detector_inputs: HeadInputs
    regressor_inputs: HeadInputs | None
    """None for a simulated error, which has no expert score."""

    @property
    def word(self) -> LabelledWord:
        """The recording's labels. Not available for a non-speech recording."""
        assert self.recording.word
        return self.recording.word


def build_training_examples(
    recording: EncodedWord, posteriors: PhonePosteriors, distractor_pronunciations: Sequence[Pronunciation], seed: int
) -> Iterator[TrainingExample]:
    """Pair `recording` with its own word, and then possibly with another word and with simulated errors.

    Args:
        recording: A word, or noise, which is paired only with another word.
        posteriors: The output of one pair of recognisers that was not trained on `recording`.
        distractor_pronunciations: The pool from which another word is sampled.
        seed: The seed for sampling.
    """
    rng = np.random.default_rng(seed)
    encoder_features = recording.encoder_features.astype(np.float32)

    def build_example(
        relation: PromptRelation, phones: Pronunciation, error_slots: tuple[int, ...] | None
    ) -> TrainingExample:
        phone_ids = phones_to_ids(phones)
        gop_features = GopFeaturePair(
            compute_gop_features(posteriors.discriminative_log_probs[0], phone_ids),
            compute_gop_features(posteriors.accent_robust_log_probs[0], phone_ids),
        )
        top_edits = get_top_edits(gop_features.discriminative, phones)
        has_score = relation in ("same word", "other word")
        return TrainingExample(
            recording=recording,
            relation=relation,
            canonical_phones=phones,
            error_slots=error_slots,
            top_edits=top_edits,
            nllr=gop_features.discriminative.nllr,
            detector_inputs=build_detector_inputs(encoder_features, gop_features, phones, top_edits),
            regressor_inputs=build_word_regressor_inputs(encoder_features, gop_features, phones) if has_score else None,
        )

    distractor_phones = distractor_pronunciations[rng.integers(len(distractor_pronunciations))]
    word = recording.word
    if not word:
        yield build_example("other word", distractor_phones, None)
        return

    variants = build_word_prompt(word.text).pronunciations if word.group in NATIVE_GROUPS else [word.phones]
    variant_examples = [build_example("same word", variant, _get_expert_error_slots(word)) for variant in variants]
    same_word_example = min(variant_examples, key=lambda example: example.nllr)
    yield same_word_example

    realised_phones = same_word_example.canonical_phones
    overlap = np.isin(phones_to_ids(distractor_phones), phones_to_ids(realised_phones)).mean()
    if rng.random() < OTHER_WORD_PROBABILITY and overlap <= MAX_OTHER_WORD_OVERLAP:
        yield build_example("other word", distractor_phones, None)

    if not word.is_correct or len(realised_phones) < 2:
        return
    if word.error:
        yield build_example(word.error.kind, word.error.canonical_phones, (word.error.slot_index,))
    for _ in range(SIMULATED_ERROR_COUNTS[word.group]):
        error = sample_error(realised_phones, rng)
        if error and error.canonical_phones not in variants:
            yield build_example(error.kind, error.canonical_phones, (error.slot_index,))


def _get_expert_error_slots(word: LabelledWord) -> tuple[int, ...] | None:
    """Return the slots of the phones that the experts rejected, or None if their scores are inconclusive."""
    if word.is_correct:
        return ()
    error_slots = tuple(
        get_slot_index("substitution", position)
        for position, score in enumerate(word.phone_scores)
        if score <= MISPRONOUNCED_PHONE_THRESHOLD
    )
    return error_slots or None
