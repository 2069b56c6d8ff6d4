"""Mel spectrograms of 16 kHz audio, including Whisper's log-mel input features."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sikia.backends.audio import Samples

MEL_SAMPLE_RATE_HZ = 16_000
# Whisper's STFT and filter bank. Lengths are in samples.
WINDOW_LENGTH = 400
HOP_LENGTH = 160
MEL_BAND_COUNT = 80


def compute_mel_spectrogram(samples: Samples, window_length: int, hop_length: int, band_count: int) -> np.ndarray:
    """Return the mel power spectrogram of `samples`, with shape (bands, frames).

    Frames are centred, with reflection padding and a periodic Hann window. Lengths are in samples.
    """
    padded_samples = np.pad(samples, window_length // 2, mode="reflect")
    frames = sliding_window_view(padded_samples, window_length)[::hop_length]
    power_spectra = np.abs(np.fft.rfft(frames * np.hanning(window_length + 1)[:-1])) ** 2
    # A matrix product would start BLAS threads, which compete with the inference threads. `einsum` does not.
    spectrogram: np.ndarray = np.einsum("bf,tf->bt", _build_mel_filter_bank(window_length, band_count), power_spectra)
    return spectrogram


def compute_whisper_log_mel(samples: Samples, band_count: int = MEL_BAND_COUNT) -> Samples:
    """Return Whisper's input features, with shape (bands, frames): log-mel in units of 40 dB, limited to 80 dB."""
    spectrogram = compute_mel_spectrogram(samples, WINDOW_LENGTH, HOP_LENGTH, band_count)[:, :-1]
    log_mel = np.log10(np.maximum(spectrogram, 1e-10))
    features: Samples = ((np.maximum(log_mel, log_mel.max() - 8) + 4) / 4).astype(np.float32)
    return features


@cache
def _build_mel_filter_bank(window_length: int, band_count: int) -> np.ndarray:
    """Return triangular filters of equal area, with shape (bands, FFT bins).

    The scale is Slaney's: linear up to 1 kHz (15 mels) and logarithmic above.
    """
    log_step = np.log(6.4) / 27
    edges_mel = np.linspace(0, 15 + np.log(MEL_SAMPLE_RATE_HZ / 2 / 1000) / log_step, band_count + 2)
    edges_hz = np.where(edges_mel < 15, edges_mel * 1000 / 15, 1000 * np.exp(log_step * (edges_mel - 15)))
    bin_frequencies_hz = np.fft.rfftfreq(window_length, 1 / MEL_SAMPLE_RATE_HZ)
    filters = [
        np.interp(bin_frequencies_hz, [low_hz, centre_hz, high_hz], [0, 2 / (high_hz - low_hz), 0])
        for low_hz, centre_hz, high_hz in sliding_window_view(edges_hz, 3)
    ]
    return np.array(filters)
