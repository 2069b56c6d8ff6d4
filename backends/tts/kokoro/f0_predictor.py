"""Swahili intonation: replaces Kokoro's F0 contour with that of a small model trained on native read speech.

The model (`training/swahili_f0_predictor.py`) predicts only F0 relative to a speaker's median, so it reproduces no
speaker's voice. Times are in steps of the F0 contour, which are 12.5 ms apart.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.models.runtime import cache_model, create_onnx_session
from sikia.backends.text.english import arpabet
from sikia.backends.text.swahili.g2p import PHONE_INVENTORY
from sikia.backends.text.types import PRIMARY_STRESS, SENTENCE_END_PUNCTUATION, STRESS_MARKS, Pause, SpeechUnit, Word
from sikia.backends.tts.kokoro.model import Prosody

F0_MODEL_PATH = Path(__file__).with_name("assets") / "swahili_f0.onnx"
SWAHILI_PHONES = sorted(PHONE_INVENTORY)
ENGLISH_VOWELS = {*arpabet.VOWELS.values(), *arpabet.REDUCED_VOWELS.values()}
# The model predicts F0 at these fractions of each phone's duration.
F0_TARGET_POSITIONS = np.array([0.25, 0.75])
# The model's output is in standard deviations of a speaker's F0. This is approximately Kokoro's.
F0_STD_SEMITONES = 3.3
# The decay constant, in phones, of the feature that marks the start of an utterance.
ONSET_DECAY_PHONE_COUNT = 15
# Kokoro realises each token this much earlier than its predicted durations imply.
ALIGNMENT_LEAD_STEPS = 6
# Kokoro's duration for a final phone includes the silence after it.
MAX_PHONE_DURATION_STEPS = 24
PREDICTED_CONTOUR_SIGMA_STEPS = 2
# Faster movements of Kokoro's contour (microprosody, such as the dip at /b/) are preserved.
KOKORO_CONTOUR_SIGMA_STEPS = 3
GAUSSIAN_RADIUS_SIGMAS = 4
EPSILON = 1e-5
# A step is voiced if its F0 exceeds this ratio to the median of the values above `MIN_F0_HZ`, and its energy, in the
# units of Kokoro's energy predictor, exceeds `MIN_VOICED_ENERGY`.
MIN_F0_HZ = 60
MIN_VOICED_F0_RATIO = 0.6
MIN_VOICED_ENERGY = 3


def compute_phone_features(units: Sequence[SpeechUnit]) -> Samples:
    """Return the model's input, [phones, features]: a one-hot phone identity, then stress and position features."""
    rows: list[list[float]] = []
    for word, next_unit in zip(units, [*units[1:], Pause(".")], strict=True):
        if not isinstance(word, Word):
            continue
        for phone_index, phone in enumerate(word.phones):
            unstressed_phone = phone.lstrip(STRESS_MARKS)
            is_word_final = phone_index == len(word.phones) - 1
            is_phrase_final = is_word_final and isinstance(next_unit, Pause)
            is_sentence_final = is_phrase_final and next_unit.text in SENTENCE_END_PUNCTUATION
            rows.append(
                [
                    *(unstressed_phone == swahili_phone for swahili_phone in SWAHILI_PHONES),
                    unstressed_phone in ENGLISH_VOWELS,
                    word.lang != "sw",
                    phone.startswith(PRIMARY_STRESS),
                    phone_index == 0,
                    is_word_final,
                    is_phrase_final and not is_sentence_final,
                    is_sentence_final,
                    1 / len(word.phones),
                    np.exp(-len(rows) / ONSET_DECAY_PHONE_COUNT),
                ]
            )
    return np.array(rows, np.float32)


def apply_swahili_f0(prosody: Prosody, units: Sequence[SpeechUnit], phone_spans: Sequence[range]) -> Prosody:
    """Return `prosody` with the predicted F0 contour. `phone_spans` holds the token indices of each phone."""
    f0 = prosody.f0
    plausible_f0 = f0[f0 > MIN_F0_HZ]
    if not len(plausible_f0):
        return prosody
    is_voiced = (f0 > MIN_VOICED_F0_RATIO * np.median(plausible_f0)) & (prosody.energy > MIN_VOICED_ENERGY)
    if not is_voiced.any():
        return prosody

    token_boundaries = np.cumsum([0, *prosody.durations])
    phone_starts = token_boundaries[[span.start for span in phone_spans]]
    phone_ends = token_boundaries[[span.stop for span in phone_spans]]
    phone_durations = np.minimum(phone_ends - phone_starts, MAX_PHONE_DURATION_STEPS)
    target_times = phone_starts[:, None] + phone_durations[:, None] * F0_TARGET_POSITIONS - ALIGNMENT_LEAD_STEPS
    (targets,) = _load_f0_model(F0_MODEL_PATH).run(None, {"phones": compute_phone_features(units)[None]})
    predicted_semitones = np.interp(np.arange(len(f0)), target_times.ravel(), targets.ravel() * F0_STD_SEMITONES)

    kokoro_semitones = 12 * np.log2(np.maximum(f0, 1) / np.median(f0[is_voiced]))
    kokoro_trend = _smooth_contour(kokoro_semitones, is_voiced, KOKORO_CONTOUR_SIGMA_STEPS)
    predicted_trend = _smooth_contour(predicted_semitones, np.ones(len(f0)), PREDICTED_CONTOUR_SIGMA_STEPS)
    shift_semitones = predicted_trend - kokoro_trend
    return replace(prosody, f0=(f0 * 2 ** (shift_semitones / 12)).astype(np.float32))


def _smooth_contour(contour: np.ndarray, weights: np.ndarray, sigma: int) -> np.ndarray:
    """Return the weighted moving average of `contour` under a Gaussian window."""
    radius = GAUSSIAN_RADIUS_SIGMAS * sigma
    window = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    weighted_sum = np.convolve(contour * weights, window)[radius:-radius]
    weight_sum = np.convolve(weights, window)[radius:-radius]
    smoothed: np.ndarray = weighted_sum / (weight_sum + EPSILON)
    return smoothed


@cache_model
def _load_f0_model(path: Path) -> Any:
    return create_onnx_session(path, thread_count=1)
