"""Measure how often the quality flags fire on corrupted and intact recordings, and calibrate the CER threshold.

    python -m benchmarks.quality_check_calibration DATA_DIRECTORY [development]

The flags' constants were tuned on the odd-numbered recordings, the development set. The even-numbered recordings are
the test set. `development` runs on the development set instead, and prints every clip's measurements.
"""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.helpers.timing import MODEL_CONFIG, WORK_DIRECTORY, get_data_directory
from sikia.backends.asr.error_rates import ErrorRates, ErrorRateScorer
from sikia.backends.asr.loader import DEFAULT_RECOGNISER, load_recogniser
from sikia.backends.audio import ENERGY_FRAME_S, Audio, concatenate_audio, decode_audio
from sikia.backends.audio_files import MAX_CLIP_DURATION_S
from sikia.backends.evaluation.acoustic_metrics import compute_min_self_distance
from sikia.backends.evaluation.quality_checks import (
    detect_quality_flags,
    detect_speech_span,
    get_cer_threshold,
    measure_speech_duration_s,
)
from sikia.backends.evaluation.result_cache import ResultCache, transcribe_with_cache
from sikia.backends.sentence_lists import Sentence, read_sentences

SCORER = ErrorRateScorer("sw")
SPEECH_MARGIN_S = 0.15
# A cut is moved to the quietest frame within this many frames on either side.
CUT_SEARCH_RADIUS_FRAMES = 10
# Patterns in standard spelling, and their common spelling in Congo Swahili.
CONGO_SPELLINGS = {
    r"\bm(?=[ptkzsjfgdc])": "mu",
    r"\bnch": "inch",
    r"(?<=[aeiou])h(?=[aeiou])": "",
    "gh": "g",
    "dh": "z",
    "th": "s",
}


@dataclass(frozen=True)
class Recording:
    sentence: Sentence
    audio: Audio


def load_recordings(corpus_directory: Path) -> list[Recording]:
    return [
        Recording(sentence, decode_audio(corpus_directory / f"{sentence.id}.flac", sentence.id, MAX_CLIP_DURATION_S))
        for sentence in read_sentences(corpus_directory / "transcripts.tsv")
    ]


def simulate_synthesis_errors(audio: Audio, rng: np.random.Generator) -> dict[str, Audio]:
    """Return `audio` with a clause deleted, truncated or repeated.

    The clause is a fifth to a third of the sentence, between two local energy minima.
    """
    speech_start_s, speech_end_s = detect_speech_span(audio)
    audio = audio.slice_seconds(speech_start_s - SPEECH_MARGIN_S, speech_end_s + SPEECH_MARGIN_S)
    smoothed_levels = np.convolve(audio.compute_frame_levels_db(), np.ones(5), "same")

    def find_cut_s(relative_position: float) -> float:
        first_frame = round(relative_position * len(smoothed_levels)) - CUT_SEARCH_RADIUS_FRAMES
        window = smoothed_levels[first_frame : first_frame + 2 * CUT_SEARCH_RADIUS_FRAMES]
        return (first_frame + int(window.argmin())) * ENERGY_FRAME_S

    relative_length = rng.uniform(0.2, 0.33)
    relative_start = rng.uniform(0.15, 0.5)
    start_s, end_s = find_cut_s(relative_start), find_cut_s(relative_start + relative_length)
    head = audio.slice_seconds(0, start_s).apply_fade()
    clause = audio.slice_seconds(start_s, end_s).apply_fade()
    tail = audio.slice_seconds(end_s, audio.duration_s).apply_fade()
    return {
        "deleted": concatenate_audio([head, tail]),
        "truncated": audio.slice_seconds(0, find_cut_s(1 - relative_length)).apply_fade(),
        "repeated": concatenate_audio([head, clause, clause, tail]),
    }


def score_clip(audio: Audio, reference: str) -> ErrorRates | None:
    """Transcribe `audio` and score it against `reference`. Return None if the recogniser hallucinates."""
    recogniser = load_recogniser(DEFAULT_RECOGNISER, "sw", MODEL_CONFIG)
    (transcript,) = transcribe_with_cache(recogniser, [audio], ResultCache(WORK_DIRECTORY))
    return None if transcript.is_hallucination else SCORER.compute_error_rates(reference, transcript.text)


def format_measurements(audio: Audio, text: str, error_rates: ErrorRates | None) -> str:
    phone_count = sum(len(word.phones) for word in SCORER.get_words(text))
    measurements = [
        f"{measure_speech_duration_s(audio) / phone_count:.3f} s per phone",
        f"self-distance {compute_min_self_distance(audio):.2f}",
    ]
    if error_rates:
        measurements += [
            f"CER {error_rates.character_error_rate:.2f}",
            f"longest deletion {error_rates.longest_deletion:.1f}",
            f"longest insertion {error_rates.longest_insertion:.1f}",
        ]
    return ", ".join(measurements)


def print_detection_rates(recordings: list[Recording], seeds: tuple[int, ...], verbose: bool) -> None:
    """Print how many clips are flagged, among the intact recordings and one corrupted copy per error type and seed."""
    cer_threshold = get_cer_threshold(DEFAULT_RECOGNISER, "sw")
    outcomes = defaultdict(list)
    for recording in recordings:
        sentence = recording.sentence
        clips = [("intact", recording.audio)]
        for seed in seeds:
            clips += simulate_synthesis_errors(recording.audio, np.random.default_rng([seed, int(sentence.id)])).items()
        for condition, audio in clips:
            error_rates = score_clip(audio, sentence.text)
            flags = detect_quality_flags(audio, SCORER.get_words(sentence.text), error_rates, cer_threshold)
            outcomes[condition].append(bool(flags))
            if verbose:
                print(sentence.id, condition, flags, format_measurements(audio, sentence.text, error_rates))
    counts = [f"{condition} {sum(is_flagged)} of {len(is_flagged)}" for condition, is_flagged in outcomes.items()]
    print(f"Flagged: {', '.join(counts)}")


def to_congo_spelling(text: str) -> str:
    for pattern, replacement in CONGO_SPELLINGS.items():
        text = re.sub(pattern, replacement, text)
    return text


def calibrate_cer_threshold(recordings: list[Recording]) -> float:
    """Return the CER threshold that `recordings` give, scored against both standard and Congo spellings."""
    cers = [
        error_rates.character_error_rate
        for recording in recordings
        for reference in (recording.sentence.text, to_congo_spelling(recording.sentence.text))
        if (error_rates := score_clip(recording.audio, reference))
    ]
    return get_cer_threshold(DEFAULT_RECOGNISER, "sw", cers).character_error_rate


def main() -> None:
    recordings = load_recordings(get_data_directory() / "swahili-speech")
    development_set, test_set = recordings[::2], recordings[1::2]
    if "development" in sys.argv:
        print_detection_rates(development_set, seeds=(0,), verbose=True)
    else:
        print_detection_rates(test_set, seeds=(0, 1), verbose=False)
    print(f"CER threshold from the development set, in both spellings: {calibrate_cer_threshold(development_set):.2f}")


if __name__ == "__main__":
    main()
