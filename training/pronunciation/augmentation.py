"""Waveform augmentation: speed perturbation, reverberation, microphone response, noise, clipping and Opus coding."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
from scipy.signal import fftconvolve

from sikia.backends.audio import Audio, Samples
from training.pronunciation.dataset import SAMPLE_RATE_HZ, read_audio

# The folds of ESC-10 that supply the noise recordings.
TRAINING_NOISE_FOLD = "1"
TEST_NOISE_FOLD = "2"
MIN_SPEED_FACTOR = 0.88
OUTPUT_PEAK = 0.9
NARROWBAND_SAMPLE_RATE_HZ = 8_000
EQUALISER_FREQUENCIES_HZ = (0, 120, 300, 700, 1500, 2800, 4200, 6000, 8000)

REVERBERATION_PROBABILITY = 0.4
MEASURED_IMPULSE_RESPONSE_PROBABILITY = 0.5
LOW_SNR_PROBABILITY = 0.4
ENVIRONMENTAL_NOISE_PROBABILITY = 0.25
NARROWBAND_PROBABILITY = 0.08
CLIPPING_PROBABILITY = 0.1
OPUS_PROBABILITY = 0.4


def generate_coloured_noise(sample_count: int, rng: np.random.Generator) -> Samples:
    """Generate stationary noise of unit power, with a random spectral slope between white and brown."""
    white_spectrum = np.fft.rfft(rng.normal(size=sample_count))
    frequencies_hz = np.fft.rfftfreq(sample_count, 1 / SAMPLE_RATE_HZ)
    samples = np.fft.irfft(white_spectrum / (frequencies_hz + 100) ** rng.uniform(0, 1), sample_count)
    return (samples / samples.std()).astype(np.float32)


def add_noise(audio: Audio, noise: Samples, snr_db: float) -> Audio:
    """Add unit-power `noise` of the same length as `audio`. `snr_db` is relative to the speech, excluding silence."""
    speech_rms = audio.trim_silence(below_peak_db=30, margin_s=0).samples.std()
    return Audio(audio.samples + noise * np.float32(speech_rms * 10 ** (-snr_db / 20)), SAMPLE_RATE_HZ)


@dataclass(frozen=True)
class Augmenter:
    """Simulates another speaker, room and microphone."""

    noise_recordings: list[Samples]
    impulse_responses: list[Samples]

    @classmethod
    def from_directory(cls, data_directory: Path, noise_fold: str) -> Self:
        """Load the room impulse responses, and the ESC-10 recordings of `noise_fold`."""
        return cls(
            noise_recordings=_read_resampled((data_directory / "noise").glob(f"*-{noise_fold}-*.opus")),
            impulse_responses=_read_resampled((data_directory / "rooms").glob("*.flac")),
        )

    def sample_noise(self, sample_count: int, rng: np.random.Generator) -> Samples:
        """Return a random excerpt of a noise recording, scaled so that the complete recording has unit power."""
        recording = self.noise_recordings[rng.integers(len(self.noise_recordings))]
        return np.resize(np.roll(recording, rng.integers(len(recording))), sample_count) / recording.std()

    def augment(self, audio: Audio, max_speed_factor: float, rng: np.random.Generator) -> Audio:
        """Apply a random chain of distortions to `audio`."""
        samples = np.pad(_perturb_speed(audio.samples, max_speed_factor, rng), SAMPLE_RATE_HZ // 4)
        if rng.random() < REVERBERATION_PROBABILITY:
            samples = self._apply_reverberation(samples, rng)
        audio = Audio(_apply_microphone_response(samples, rng), SAMPLE_RATE_HZ)
        snr_db = rng.uniform(6, 18) if rng.random() < LOW_SNR_PROBABILITY else rng.uniform(18, 50)
        audio = add_noise(audio, generate_coloured_noise(len(samples), rng), snr_db)
        if rng.random() < ENVIRONMENTAL_NOISE_PROBABILITY:
            audio = add_noise(audio, self.sample_noise(len(samples), rng), snr_db=rng.uniform(12, 30))
        if rng.random() < NARROWBAND_PROBABILITY:
            audio = audio.resample(NARROWBAND_SAMPLE_RATE_HZ).resample(SAMPLE_RATE_HZ)
        audio = audio.apply_gain(OUTPUT_PEAK / audio.peak)
        if rng.random() < CLIPPING_PROBABILITY:
            amplified_samples = audio.apply_gain(rng.uniform(1, 2.5)).samples
            audio = Audio(np.clip(amplified_samples, -OUTPUT_PEAK, OUTPUT_PEAK), SAMPLE_RATE_HZ)
        return _apply_opus_codec(audio, rng) if rng.random() < OPUS_PROBABILITY else audio

    def _apply_reverberation(self, samples: Samples, rng: np.random.Generator) -> Samples:
        """Convolve with a measured or synthetic impulse response, at a random direct-to-reverberant ratio."""
        if rng.random() < MEASURED_IMPULSE_RESPONSE_PROBABILITY:
            measured_response = self.impulse_responses[rng.integers(len(self.impulse_responses))]
            impulse_response = measured_response[np.abs(measured_response).argmax() :].copy()
        else:
            # White noise that decays by 60 dB over the reverberation time.
            rt60_length = int(SAMPLE_RATE_HZ * rng.uniform(0.1, 0.6))
            impulse_response = rng.normal(size=rt60_length) * 10 ** (-3 * np.arange(rt60_length) / rt60_length)
        impulse_response *= rng.uniform(0.1, 0.9) / np.linalg.norm(impulse_response)
        impulse_response[0] = 1
        return fftconvolve(samples, impulse_response)[: len(samples)].astype(np.float32)


def _read_resampled(paths: Iterable[Path]) -> list[Samples]:
    return [read_audio(path).resample(SAMPLE_RATE_HZ).samples for path in sorted(paths)]


def _perturb_speed(samples: Samples, max_speed_factor: float, rng: np.random.Generator) -> Samples:
    """Resample by a random factor. A speed-up raises F0 and the formants together, which approximates a child."""
    assumed_sample_rate = 100 * round(SAMPLE_RATE_HZ / 100 * rng.uniform(MIN_SPEED_FACTOR, max_speed_factor))
    return Audio(samples, assumed_sample_rate).resample(SAMPLE_RATE_HZ).samples


def _apply_microphone_response(samples: Samples, rng: np.random.Generator) -> Samples:
    """Apply a random frequency response, which often attenuates low or high frequencies."""
    gains_db = rng.normal(0, 4, len(EQUALISER_FREQUENCIES_HZ))
    gains_db[:2] -= rng.exponential(6)
    gains_db[-3:] -= rng.exponential(6) * np.array([0.4, 1, 2])
    fft_length = 2 ** int(np.ceil(np.log2(len(samples))))
    frequencies_hz = np.fft.rfftfreq(fft_length, 1 / SAMPLE_RATE_HZ)
    response = 10 ** (np.interp(frequencies_hz, EQUALISER_FREQUENCIES_HZ, gains_db) / 20)
    return np.fft.irfft(np.fft.rfft(samples, fft_length) * response)[: len(samples)].astype(np.float32)


def _apply_opus_codec(audio: Audio, rng: np.random.Generator) -> Audio:
    """Encode and decode `audio` with Opus at about 15 to 30 kbit/s."""
    buffer = io.BytesIO()
    compression_level = rng.uniform(0.9, 0.965)
    soundfile.write(buffer, audio.samples, SAMPLE_RATE_HZ, "OPUS", format="OGG", compression_level=compression_level)
    buffer.seek(0)
    return Audio(*soundfile.read(buffer, dtype="float32"))
