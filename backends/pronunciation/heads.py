"""Inference with the small networks on top of the Whisper encoder. `training/pronunciation` defines and trains them.

- The phone recogniser outputs frame-level CTC posteriors.
- The mispronunciation detector outputs the probability of each candidate phone edit.
- The score regressor predicts expert scores. It is separate from the detector because experts accept accented phones.
- The stress classifier selects the stressed vowel.

Words are coarticulated in a phrase, so phrases have their own recogniser, detector and regressor. Each ONNX file
contains an ensemble.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.models.runtime import cache_model, create_onnx_session
from sikia.backends.pronunciation.features import (
    HeadInputs,
    build_detector_inputs,
    build_phrase_regressor_inputs,
    build_stress_inputs,
    build_word_regressor_inputs,
    get_vowel_indices,
)
from sikia.backends.pronunciation.phone_edits import PhoneEdit, compute_residual_nllr, get_top_edits
from sikia.backends.pronunciation.posteriors import PhonePosteriors, WordSegment

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

ASSETS_DIRECTORY = Path(__file__).parent / "assets"


@dataclass(frozen=True)
class HeadOutputs:
    """The outputs of the score regressor and the mispronunciation detector for one word."""

    word_score: float
    """In [-2, 102], like `phone_scores`: not yet clamped to [0, 100]."""
    phone_scores: Samples
    other_word_probability: float
    """The probability that a different word was spoken."""
    edits: list[PhoneEdit]
    edit_probabilities: Samples
    """The probability of each of `edits`. One minus their sum is the probability of no error."""
    residual_nllr: float
    """From `compute_residual_nllr`."""


@dataclass(frozen=True)
class ScorerHeads:
    """One ONNX Runtime session per head. Each field is named after the stem of its file."""

    word_phone_recogniser: InferenceSession
    word_mispronunciation_detector: InferenceSession
    word_score_regressor: InferenceSession
    phrase_phone_recogniser: InferenceSession
    phrase_mispronunciation_detector: InferenceSession
    phrase_score_regressor: InferenceSession
    stress_classifier: InferenceSession

    def compute_word_posteriors(self, encoder_features: Samples) -> PhonePosteriors:
        return _recognise_phones(self.word_phone_recogniser, encoder_features)

    def compute_phrase_posteriors(self, encoder_features: Samples) -> PhonePosteriors:
        return _recognise_phones(self.phrase_phone_recogniser, encoder_features)

    def assess_word(self, segment: WordSegment) -> HeadOutputs:
        """Run the score regressor and the mispronunciation detector on an isolated word."""
        inputs = _stack_member_inputs(_build_member_inputs(segment))
        word_score, phone_scores, other_word_probability = _run_head(self.word_score_regressor, inputs)
        edits, edit_probabilities, residual_nllr = _detect_mispronunciation(
            self.word_mispronunciation_detector, segment
        )
        return HeadOutputs(
            float(word_score), phone_scores, float(other_word_probability), edits, edit_probabilities, residual_nllr
        )

    def assess_phrase(
        self, encoder_features: Samples, segments: Sequence[WordSegment]
    ) -> tuple[float, list[HeadOutputs]]:
        """Return the regressed score of the phrase, and the outputs for each of its aligned words, `segments`."""
        word_inputs_by_member = zip(*map(_build_member_inputs, segments), strict=True)
        inputs = _stack_member_inputs(
            [build_phrase_regressor_inputs(encoder_features, word_inputs) for word_inputs in word_inputs_by_member]
        )
        phrase_score, word_scores, phone_scores, other_word_probabilities = _run_head(
            self.phrase_score_regressor, inputs
        )
        word_end_indices = np.cumsum([len(segment.canonical_phones) for segment in segments])
        phone_scores_by_word = np.split(phone_scores, word_end_indices)
        word_outputs = [
            HeadOutputs(
                float(word_scores[index]),
                phone_scores_by_word[index],
                float(other_word_probabilities[index]),
                *_detect_mispronunciation(self.phrase_mispronunciation_detector, segment),
            )
            for index, segment in enumerate(segments)
        ]
        return float(phrase_score), word_outputs

    def predict_stress(self, segment: WordSegment) -> Samples:
        """Return each phone's probability of being the stressed vowel. All are 0 for a word with only one vowel."""
        phones = segment.canonical_phones
        stress_probabilities = np.zeros(len(phones), np.float32)
        vowel_indices = get_vowel_indices(phones)
        if len(vowel_indices) > 1:
            inputs = build_stress_inputs(segment.encoder_features, segment.mean_gop_features.accent_robust, phones)
            stress_probabilities[vowel_indices] = _run_head(self.stress_classifier, inputs)[0]
        return stress_probabilities


@cache_model
def load_heads(heads_directory: Path) -> ScorerHeads:
    paths = [heads_directory / f"{field.name}.onnx" for field in fields(ScorerHeads)]
    return ScorerHeads(*(create_onnx_session(path, thread_count=1) for path in paths))


def _run_head(session: InferenceSession, inputs: HeadInputs) -> list[Samples]:
    outputs: Any = session.run(None, inputs)
    return list(outputs)


def _recognise_phones(recogniser: InferenceSession, encoder_features: Samples) -> PhonePosteriors:
    discriminative_log_probs, accent_robust_log_probs = _run_head(recogniser, {"encoder_features": encoder_features})
    return PhonePosteriors(encoder_features, discriminative_log_probs, accent_robust_log_probs)


def _detect_mispronunciation(
    detector: InferenceSession, segment: WordSegment
) -> tuple[list[PhoneEdit], Samples, float]:
    """Return the candidate edits, their probabilities and the residual NLLR."""
    gop_features = segment.mean_gop_features
    edits = get_top_edits(gop_features.discriminative, segment.canonical_phones)
    inputs = build_detector_inputs(segment.encoder_features, gop_features, segment.canonical_phones, edits)
    (edit_probabilities,) = _run_head(detector, inputs)
    return edits, edit_probabilities, compute_residual_nllr(edits, gop_features.discriminative)


def _build_member_inputs(segment: WordSegment) -> list[HeadInputs]:
    """Return the score regressor's inputs for each member of the recogniser ensemble."""
    return [
        build_word_regressor_inputs(segment.encoder_features, gop_features, segment.canonical_phones)
        for gop_features in segment.member_gop_features
    ]


def _stack_member_inputs(member_inputs: Sequence[HeadInputs]) -> HeadInputs:
    return {name: np.stack([inputs[name] for inputs in member_inputs]) for name in member_inputs[0]}
