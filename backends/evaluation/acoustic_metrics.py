"""Signal-based metrics: mel-cepstral distortion (MCD), F0 agreement and repetition detection."""

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from sikia.backends.audio import Audio
from sikia.backends.evaluation.types import F0Metrics
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ, compute_mel_spectrogram

WINDOW_SAMPLES = 1024
HOP_SAMPLES = 256
MEL_BAND_COUNT = 80
CEPSTRAL_COEFFICIENT_COUNT = 13
DYNAMIC_RANGE_DB = 40
MIN_F0_HZ = 65
MAX_F0_HZ = 400
MIN_VOICED_FRAME_COUNT = 10
# A frame within this many dB of the loudest frame counts as speech.
SPEECH_RANGE_DB = 22
REPETITION_WINDOW_FRAMES = 32
MAX_REPETITION_LAG_FRAMES = 500
MIN_SPEECH_FRAME_RATIO = 0.75


def compute_dtw_path(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column indices of the minimum-cost dynamic time warping (DTW) path through `costs`.

    The allowed steps are down, right and diagonal, with equal weights.
    """
    cumulative = np.full((costs.shape[0] + 1, costs.shape[1] + 1), np.inf)
    cumulative[0, 0] = 0
    for row, row_costs in enumerate(costs):
        entry_costs = np.minimum(cumulative[row, :-1], cumulative[row, 1:]) + row_costs
        # Horizontal steps add a prefix sum of the row, so one running minimum resolves all of them.
        prefix_sums = row_costs.cumsum()
        cumulative[row + 1, 1:] = prefix_sums + np.minimum.accumulate(entry_costs - prefix_sums)

    path = [costs.shape]
    while path[-1] != (1, 1):
        row, column = path[-1]
        predecessors = [(row - 1, column - 1), (row - 1, column), (row, column - 1)]
        path.append(min(predecessors, key=cumulative.__getitem__))
    rows, columns = np.array(path[::-1]).T - 1
    return rows, columns


def compute_mel_cepstra(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """Return the mel-cepstral coefficients c1 to c13, and each frame's level in dB below the loudest frame.

    The shapes are (frames, 13) and (frames,). Omitting c0 makes the coefficients invariant to gain.
    """
    samples = audio.resample(MEL_SAMPLE_RATE_HZ).samples
    power = compute_mel_spectrogram(samples, WINDOW_SAMPLES, HOP_SAMPLES, MEL_BAND_COUNT).T + 1e-20
    power_floor = power.max() * 10 ** (-DYNAMIC_RANGE_DB / 10)
    log_magnitude = np.log(np.maximum(power, power_floor)) / 2
    cepstra = fft.dct(log_magnitude, axis=1)[:, 1 : CEPSTRAL_COEFFICIENT_COUNT + 1] / MEL_BAND_COUNT
    frame_power = power.sum(axis=1)
    return cepstra, 10 * np.log10(frame_power.max() / frame_power)


def compute_mel_cepstral_distortion(clip: Audio, reference: Audio) -> float:
    """Return the MCD in dB (Kubichek, 1993) over the non-silent frames, aligned by DTW."""
    clip_cepstra, clip_attenuation_db = compute_mel_cepstra(clip)
    reference_cepstra, reference_attenuation_db = compute_mel_cepstra(reference)
    distances = cdist(
        clip_cepstra[clip_attenuation_db <= DYNAMIC_RANGE_DB],
        reference_cepstra[reference_attenuation_db <= DYNAMIC_RANGE_DB],
    )
    return float(10 / np.log(10) * np.sqrt(2) * distances[compute_dtw_path(distances)].mean())


def compute_min_self_distance(audio: Audio) -> float:
    """Return the smallest normalised cepstral distance between any window of `audio` and a later window.

    The result is 0 when a segment is repeated exactly, and about 1 for speech without repetition.
    """
    cepstra, attenuation_db = compute_mel_cepstra(audio)
    window_size = REPETITION_WINDOW_FRAMES
    lags = range(window_size, min(len(cepstra) - window_size, MAX_REPETITION_LAG_FRAMES))
    if not lags:
        return 1.0

    # Normalise by the expected distance between two frames of the same window.
    windows = np.lib.stride_tricks.sliding_window_view(cepstra, window_size, axis=0)
    spread = np.sqrt(2 * windows.var(axis=2).sum(axis=1)) + 1e-9
    # Any two silences match, so a near-zero divisor excludes the windows that are not mostly speech.
    speech_frame_counts = np.convolve(attenuation_db < SPEECH_RANGE_DB, np.ones(window_size), "valid")
    spread[speech_frame_counts < MIN_SPEECH_FRAME_RATIO * window_size] = 1e-12

    min_distances = []
    for lag in lags:
        frame_distances = np.linalg.norm(cepstra[lag:] - cepstra[:-lag], axis=1)
        window_distances = np.convolve(frame_distances, np.ones(window_size) / window_size, "valid")
        min_distances.append(((window_distances + 1e-9) / spread[: len(window_distances)]).min())
    return float(min(min_distances))


def compute_f0_metrics(clip: Audio, reference: Audio) -> F0Metrics:
    """Return the Pearson correlation and RMSE of F0 over the voiced frames, aligned by DTW on log F0.

    Both are None if either signal has fewer than `MIN_VOICED_FRAME_COUNT` voiced frames.
    """
    clip_f0 = _extract_voiced_f0(clip)
    reference_f0 = _extract_voiced_f0(reference)
    if min(len(clip_f0), len(reference_f0)) < MIN_VOICED_FRAME_COUNT:
        return F0Metrics()
    rows, columns = compute_dtw_path(np.abs(np.log(clip_f0)[:, None] - np.log(reference_f0)))
    clip_f0, reference_f0 = clip_f0[rows], reference_f0[columns]
    correlation = float(np.corrcoef(clip_f0, reference_f0)[0, 1]) if clip_f0.std() and reference_f0.std() else None
    return F0Metrics(correlation, rmse_hz=float(np.sqrt(np.mean((clip_f0 - reference_f0) ** 2))))


def _extract_voiced_f0(audio: Audio) -> np.ndarray:
    """Return the F0 in Hz of each voiced frame, from Praat's pitch tracker."""
    import parselmouth

    sound = parselmouth.Sound(audio.samples.astype(float), audio.sample_rate)
    f0_hz = sound.to_pitch(HOP_SAMPLES / MEL_SAMPLE_RATE_HZ, MIN_F0_HZ, MAX_F0_HZ).selected_array["frequency"]
    voiced_f0_hz: np.ndarray = f0_hz[f0_hz > 0]
    return voiced_f0_hz
