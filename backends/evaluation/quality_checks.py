"""Detect failed synthesis. An evaluation reports these flags, and a render rejects the lines that raise one."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sikia.backends.asr.error_rates import ErrorRates
from sikia.backends.audio import ENERGY_FRAME_S, MAX_CLIPPED_SAMPLE_RATIO, Audio
from sikia.backends.evaluation.acoustic_metrics import compute_min_self_distance
from sikia.backends.text.types import Word

QUALITY_FLAG_DESCRIPTIONS = {
    "missing": "The clip is missing, or could not be synthesised or decoded",
    "empty": "The audio is empty, silent or very short",
    "pace": "The speaking rate is unusually high or low",
    "skipped": "Part of the text is missing from the transcript",
    "repeated": "Part of the speech is repeated, or is not in the text",
    "clipping": "The audio is clipped",
    "error_rate": "The character error rate is above the threshold",
}

MIN_SPEECH_DURATION_S = 0.06
MIN_PEAK_AMPLITUDE = 0.003
MIN_DURATION_PER_PHONE_S = 0.035
MAX_DURATION_PER_PHONE_S = 0.13
# Added to the maximum duration: an isolated word is lengthened, and its onset and offset weigh more.
DURATION_MARGIN_S = 0.5
# The fraction of a clip's energy that lies before the speech span, and again after it.
EDGE_ENERGY_RATIO = 0.015
# A deletion or insertion of at least this many characters raises a flag.
FLAGGED_SPAN_CHARACTERS = 5.0
# Whisper often transcribes a repeated segment only once, so repetition is also detected acoustically.
MIN_SELF_DISTANCE = 0.2
# The length of the IPA n-gram whose recurrence shows that the text itself is repetitive.
REPEATED_NGRAM_LENGTH = 8

MIN_CALIBRATION_RECORDING_COUNT = 5
# By (recogniser, lang), measured on human recordings with benchmarks/quality_check_calibration.py.
CALIBRATED_CER_THRESHOLDS = {("openai/whisper-small", "sw"): 0.33}
# From the Orpheus model card. Applies to every recogniser and language that has not been calibrated.
DEFAULT_CER_THRESHOLD = 0.30
MIN_CER_THRESHOLD = 0.05


@dataclass(frozen=True)
class CerThreshold:
    """The character error rate above which a clip is flagged."""

    character_error_rate: float
    basis: str
    """How the threshold was chosen, as a phrase for reports."""


def get_cer_threshold(recogniser_name: str, lang: str, reference_cers: Sequence[float] = ()) -> CerThreshold:
    """Choose the CER threshold, from `reference_cers` (the recogniser's CERs on human recordings) if enough exist."""
    if len(reference_cers) >= MIN_CALIBRATION_RECORDING_COUNT:
        threshold = statistics.fmean(reference_cers) + 3 * statistics.stdev(reference_cers)
        basis = f"the mean of {len(reference_cers)} real recordings plus three standard deviations"
        return CerThreshold(max(MIN_CER_THRESHOLD, threshold), basis)
    if (recogniser_name, lang) in CALIBRATED_CER_THRESHOLDS:
        basis = "Sikia's calibration of this recogniser on real recordings"
        return CerThreshold(CALIBRATED_CER_THRESHOLDS[recogniser_name, lang], basis)
    return CerThreshold(DEFAULT_CER_THRESHOLD, "the default, which is for Whisper large-v3-turbo")


def detect_speech_span(audio: Audio) -> tuple[float, float]:
    """Return the start and end of speech in seconds, by endpointing on cumulative energy.

    Background noise and clicks around the speech carry too little energy to move the endpoints.
    """
    cumulative_energy = np.cumsum(audio.compute_frame_powers())
    if not len(cumulative_energy):
        return 0.0, ENERGY_FRAME_S
    edge_energies = cumulative_energy[-1] * np.array([EDGE_ENERGY_RATIO, 1 - EDGE_ENERGY_RATIO])
    first_frame, last_frame = np.searchsorted(cumulative_energy, edge_energies)
    return float(first_frame * ENERGY_FRAME_S), float((last_frame + 1) * ENERGY_FRAME_S)


def measure_speech_duration_s(audio: Audio) -> float:
    start_s, end_s = detect_speech_span(audio)
    return end_s - start_s


def is_empty_clip(audio: Audio) -> bool:
    """Return whether `audio` is silent or too short to contain speech."""
    return audio.peak < MIN_PEAK_AMPLITUDE or measure_speech_duration_s(audio) < MIN_SPEECH_DURATION_S


def detect_quality_flags(
    audio: Audio, words: Sequence[Word], error_rates: ErrorRates | None, cer_threshold: CerThreshold
) -> tuple[str, ...]:
    """Return the keys of `QUALITY_FLAG_DESCRIPTIONS` that apply to `audio`, whose intended text is `words`.

    `error_rates` is None when ASR failed. That skips the transcript-based checks and raises no flag.
    """
    if is_empty_clip(audio):
        return ("empty",)
    phone_count = sum(len(word.phones) for word in words)
    min_duration_s = MIN_DURATION_PER_PHONE_S * phone_count
    max_duration_s = MAX_DURATION_PER_PHONE_S * phone_count + DURATION_MARGIN_S
    # A consistent voice correctly repeats its audio where the text repeats.
    has_repeated_audio = not _has_repeated_ngram(words) and compute_min_self_distance(audio) < MIN_SELF_DISTANCE
    checks = {
        "pace": not min_duration_s <= measure_speech_duration_s(audio) <= max_duration_s,
        "skipped": error_rates and error_rates.longest_deletion >= FLAGGED_SPAN_CHARACTERS,
        "repeated": has_repeated_audio or (error_rates and error_rates.longest_insertion >= FLAGGED_SPAN_CHARACTERS),
        "clipping": audio.clipped_sample_ratio > MAX_CLIPPED_SAMPLE_RATIO,
        "error_rate": error_rates and error_rates.character_error_rate > cer_threshold.character_error_rate,
    }
    return tuple(flag for flag, is_raised in checks.items() if is_raised)


def _has_repeated_ngram(words: Sequence[Word]) -> bool:
    ipa = "".join(word.ipa for word in words)
    ngrams = [ipa[start : start + REPEATED_NGRAM_LENGTH] for start in range(len(ipa) - REPEATED_NGRAM_LENGTH + 1)]
    return len(set(ngrams)) < len(ngrams)
