"""Energy-based voice activity detection (VAD), endpointing and level checks for a learner's recording."""

import numpy as np

from sikia.backends.audio import ENERGY_FRAME_S, Audio
from sikia.backends.errors import InputError

MAX_RECORDING_DURATION_S = 30.0
MIN_WORD_DURATION_S = 0.08
MIN_SPEECH_LEVEL_DB = -60.0
# A recording whose peak is closer than this to its noise floor is stationary noise, such as a fan, hiss or hum.
MIN_DYNAMIC_RANGE_DB = 5.0
# A shorter recording may be all speech, so its dynamic range is not checked.
MIN_NOISE_CHECK_DURATION_S = 0.5
MAX_SCORABLE_CLIPPED_RATIO = 0.1

SMOOTHING_FRAME_COUNT = 3
NOISE_FLOOR_PERCENTILE = 10
# The VAD threshold lies this far above the noise floor, in the original and in the pre-emphasised signal.
VAD_MARGIN_DB = 6
PRE_EMPHASISED_VAD_MARGIN_DB = 5
# The VAD threshold is clamped to this range below the peak level.
MIN_VAD_THRESHOLD_BELOW_PEAK_DB = 8
MAX_VAD_THRESHOLD_BELOW_PEAK_DB = 38.0
# A longer pause separates two segments.
MAX_INTRA_WORD_PAUSE_S = 0.35
# Frames this far below the peak of the main segment are background noise.
BACKGROUND_BELOW_PEAK_DB = 18.0
# The recorded audio that is retained on each side of a segment, and the silence that is then added to each side.
SEGMENT_MARGIN_S = 0.15
SEGMENT_PADDING_S = 0.1
NORMALISED_PEAK = 0.9
# Prevents division by zero when a silent segment is normalised.
MIN_PEAK = 1e-6

# Learners read these messages. The keys are public error codes, and keys of the locale files.
RECORDING_ERROR_MESSAGES = {
    "too_short": "The recording is too short to hold a word. Please try again.",
    "silent": "The recording is silent. Check that the microphone is on, and say the word again.",
    "too_loud": "The recording is too loud and came out distorted. Move back a little and try again.",
    "no_speech": (
        "We could not hear a word, only noise. Find a quieter place, come closer to the microphone and try again."
    ),
    "many_words": "We heard more than one word. Say just this word, with a moment of quiet before and after.",
}


class RecordingError(InputError):
    """A recording cannot be scored. A client uses `code` to show the message in the learner's language."""

    def __init__(self, code: str) -> None:
        super().__init__(RECORDING_ERROR_MESSAGES[code])
        self.code = code


def validate_recording(recording: Audio) -> None:
    """Raise `RecordingError` if `recording` is too short, silent, stationary noise or heavily clipped."""
    if recording.duration_s < MIN_WORD_DURATION_S:
        raise RecordingError("too_short")
    levels_db = _compute_smoothed_levels_db(recording)
    if levels_db.max() < MIN_SPEECH_LEVEL_DB:
        raise RecordingError("silent")
    dynamic_range_db = levels_db.max() - _estimate_noise_floor_db(levels_db)
    if dynamic_range_db < MIN_DYNAMIC_RANGE_DB and recording.duration_s > MIN_NOISE_CHECK_DURATION_S:
        raise RecordingError("no_speech")
    if detect_speech_segments(recording)[0].clipped_sample_ratio > MAX_SCORABLE_CLIPPED_RATIO:
        raise RecordingError("too_loud")


def detect_speech_segments(recording: Audio) -> list[Audio]:
    """Split `recording` at pauses, and return the segments that may contain a word.

    The main segment, which has the largest sum of frame amplitudes, is always returned, and comes first. Any other
    segment is dropped if it is as short as a click or as quiet as the background.
    """
    return [recording.slice_seconds(start_s, end_s) for start_s, end_s in _detect_segment_times(recording)]


def detect_speech_span(recording: Audio) -> tuple[float, float]:
    """Return the start of the earliest speech segment and the end of the latest, in seconds."""
    start_times_s, end_times_s = zip(*_detect_segment_times(recording), strict=True)
    return max(0.0, float(min(start_times_s))), min(recording.duration_s, float(max(end_times_s)))


def normalise_segment(segment: Audio) -> Audio:
    """Apply the preprocessing that the heads were trained with: DC removal, peak normalisation, fades and padding."""
    segment = segment.remove_dc_offset()
    gain = NORMALISED_PEAK / max(segment.peak, MIN_PEAK)
    return segment.apply_gain(gain).apply_fade().pad_silence(SEGMENT_PADDING_S, SEGMENT_PADDING_S)


def _detect_segment_times(recording: Audio) -> list[tuple[float, float]]:
    """Return the start and end of each segment in seconds. The margins may extend beyond the recording."""
    levels_db = _compute_smoothed_levels_db(recording)
    active_frames = np.flatnonzero(_detect_active_frames(levels_db) | _detect_high_frequency_frames(recording))
    gap_durations_s = np.diff(active_frames) * ENERGY_FRAME_S
    segments = np.split(active_frames, np.flatnonzero(gap_durations_s > MAX_INTRA_WORD_PAUSE_S) + 1)
    # Segments are ranked by amplitude and not power, so that a word outranks a shorter but louder knock.
    amplitudes = 10 ** (levels_db / 20)
    main_segment, *other_segments = sorted(segments, key=lambda frames: amplitudes[frames].sum(), reverse=True)
    foreground_threshold_db = levels_db[main_segment].max() - BACKGROUND_BELOW_PEAK_DB
    foreground_segments = [
        frames
        for frames in other_segments
        if np.sum(levels_db[frames] > foreground_threshold_db) * ENERGY_FRAME_S >= MIN_WORD_DURATION_S
    ]
    return [
        (frames[0] * ENERGY_FRAME_S - SEGMENT_MARGIN_S, (frames[-1] + 1) * ENERGY_FRAME_S + SEGMENT_MARGIN_S)
        for frames in (main_segment, *foreground_segments)
    ]


def _detect_active_frames(levels_db: np.ndarray) -> np.ndarray:
    """Return a mask of the frames that rise above the noise floor."""
    peak_db = levels_db.max()
    threshold_db = _estimate_noise_floor_db(levels_db) + VAD_MARGIN_DB
    min_threshold_db = peak_db - MAX_VAD_THRESHOLD_BELOW_PEAK_DB
    max_threshold_db = peak_db - MIN_VAD_THRESHOLD_BELOW_PEAK_DB
    is_active: np.ndarray = levels_db >= np.clip(threshold_db, min_threshold_db, max_threshold_db)
    return is_active


def _detect_high_frequency_frames(recording: Audio) -> np.ndarray:
    """Return a mask of the frames that are active after pre-emphasis, which recovers a weak /s/ or /t/ under hum."""
    pre_emphasised = Audio(np.diff(recording.samples, prepend=recording.samples[0]), recording.sample_rate)
    levels_db = _compute_smoothed_levels_db(pre_emphasised)
    threshold_db = _estimate_noise_floor_db(levels_db) + PRE_EMPHASISED_VAD_MARGIN_DB
    is_active: np.ndarray = levels_db >= max(threshold_db, levels_db.max() - MAX_VAD_THRESHOLD_BELOW_PEAK_DB)
    return is_active


def _compute_smoothed_levels_db(audio: Audio) -> np.ndarray:
    moving_average_kernel = np.ones(SMOOTHING_FRAME_COUNT) / SMOOTHING_FRAME_COUNT
    return 10 * np.log10(np.convolve(audio.compute_frame_powers(), moving_average_kernel, "same"))


def _estimate_noise_floor_db(levels_db: np.ndarray) -> float:
    return float(np.percentile(levels_db, NOISE_FLOOR_PERCENTILE))
