"""Mono audio: decoding, resampling, level measurement and editing."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from sikia.backends.audio_encoding import FORMAT_BY_SUFFIX, AudioFileEncoder, AudioFormat
from sikia.backends.errors import InputError

Samples = NDArray[np.float32]

# FFmpeg demuxers. Playlist formats are excluded: they would make the decoder open other files and URLs.
SUPPORTED_CONTAINERS = "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,caf,amr"
SUPPORTED_SAMPLE_RATES_HZ = range(4_000, 384_001)
# A downmix with less than this fraction of the first channel's energy indicates channels of opposite polarity.
MIN_DOWNMIX_ENERGY_RATIO = 0.1
# Linear amplitudes, where full scale is 1.
LIMITER_KNEE = 0.85
LIMITER_CEILING = 0.99
ENERGY_FRAME_S = 0.01
MIN_FRAME_LEVEL_DB = -120.0
LOUDNESS_BLOCK_S = 0.4
# Audio whose `clipped_sample_ratio` exceeds this value is reported as clipped.
MAX_CLIPPED_SAMPLE_RATIO = 0.0002


@dataclass(frozen=True, eq=False)
class Audio:
    """A mono waveform of float32 samples in [-1, 1]. No method modifies the samples in place."""

    samples: Samples
    sample_rate: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate

    @property
    def content_hash(self) -> str:
        """The SHA-256 digest of the samples, followed by the sample rate."""
        return f"{hashlib.sha256(self.samples.tobytes()).hexdigest()}-{self.sample_rate}"

    @property
    def peak(self) -> float:
        """The maximum absolute sample value."""
        return float(np.abs(self.samples).max(initial=0.0))

    @property
    def loudness_lufs(self) -> float:
        """The integrated loudness (ITU-R BS.1770). Audio shorter than one gating block is looped first."""
        import pyloudnorm

        if not self.peak:
            return -np.inf
        sample_count = len(self.samples)
        min_sample_count = int(LOUDNESS_BLOCK_S * self.sample_rate) + 1
        repeat_count = 1 if sample_count >= min_sample_count else 4 * min_sample_count // sample_count
        return float(pyloudnorm.Meter(self.sample_rate).integrated_loudness(np.tile(self.samples, repeat_count)))

    @property
    def clipped_sample_ratio(self) -> float:
        """The fraction of samples that start a run of three at the peak level.

        The test is relative to `peak`, so it also detects audio that was attenuated after it clipped.
        """
        if len(self.samples) < 3:
            return 0.0
        is_at_peak = (np.abs(self.samples) >= 0.9999 * self.peak) & (self.samples != 0)
        return float(np.mean(is_at_peak[2:] & is_at_peak[1:-1] & is_at_peak[:-2]))

    def compute_frame_powers(self) -> NDArray[np.float64]:
        """Return the mean square of each complete frame of `ENERGY_FRAME_S`, after DC removal.

        Every energy-based endpointer starts from these values. They are floored at `MIN_FRAME_LEVEL_DB`.
        """
        frame_count = int(self.duration_s / ENERGY_FRAME_S)
        boundaries = np.round(np.arange(frame_count + 1) * ENERGY_FRAME_S * self.sample_rate).astype(int)
        boundaries = np.minimum(boundaries, len(self.samples))
        squared_samples = np.square(self.remove_dc_offset().samples, dtype=np.float64)
        cumulative_energy = np.concatenate([[0.0], np.cumsum(squared_samples)])
        powers: NDArray[np.float64] = np.diff(cumulative_energy[boundaries]) / np.diff(boundaries)
        return np.maximum(powers, 10 ** (MIN_FRAME_LEVEL_DB / 10))

    def compute_frame_levels_db(self) -> NDArray[np.float64]:
        """Return `compute_frame_powers` in dB relative to full scale."""
        return 10 * np.log10(self.compute_frame_powers())

    def remove_dc_offset(self) -> Audio:
        return Audio(self.samples - self.samples.mean(), self.sample_rate)

    def slice_seconds(self, start_s: float, end_s: float) -> Audio:
        """Return the segment from `start_s` to `end_s`. Both are clamped to the extent of the audio."""
        start_index = max(0, round(start_s * self.sample_rate))
        end_index = max(0, round(end_s * self.sample_rate))
        return Audio(self.samples[start_index:end_index], self.sample_rate)

    def trim_silence(self, below_peak_db: float, margin_s: float) -> Audio:
        """Remove leading and trailing frames that are more than `below_peak_db` below the loudest frame.

        Up to `margin_s` of the silence is retained at each end.
        """
        levels_db = self.compute_frame_levels_db()
        if not len(levels_db):
            return self
        active_frames = np.flatnonzero(levels_db >= levels_db.max() - below_peak_db)
        start_s = active_frames[0] * ENERGY_FRAME_S - margin_s
        end_s = (active_frames[-1] + 1) * ENERGY_FRAME_S + margin_s
        return self.slice_seconds(start_s, end_s)

    def apply_fade(self, fade_in_s: float = 0.005, fade_out_s: float = 0.005) -> Audio:
        """Apply a linear fade-in and fade-out, which prevents clicks at the ends of a slice."""
        samples = self.samples.copy()
        for view, fade_s in ((samples, fade_in_s), (samples[::-1], fade_out_s)):
            fade_length = min(round(fade_s * self.sample_rate), len(samples) // 2)
            view[:fade_length] *= np.linspace(0, 1, fade_length, dtype=np.float32)
        return Audio(samples, self.sample_rate)

    def soft_clip(self) -> Audio:
        """Soft-clip samples above `LIMITER_KNEE` with tanh, so that none exceeds `LIMITER_CEILING`."""
        linear_part = np.clip(self.samples, -LIMITER_KNEE, LIMITER_KNEE)
        headroom = LIMITER_CEILING - LIMITER_KNEE
        compressed_excess = headroom * np.tanh((self.samples - linear_part) / headroom)
        return Audio((linear_part + compressed_excess).astype(np.float32), self.sample_rate)

    def pad_silence(self, before_s: float, after_s: float) -> Audio:
        pad_widths = (round(before_s * self.sample_rate), round(after_s * self.sample_rate))
        return Audio(np.pad(self.samples, pad_widths), self.sample_rate)

    def apply_gain(self, gain: float) -> Audio:
        """Multiply the samples by the linear factor `gain`."""
        return Audio(self.samples * np.float32(gain), self.sample_rate)

    def resample(self, sample_rate: int) -> Audio:
        if sample_rate == self.sample_rate:
            return self
        return Audio(soxr.resample(self.samples, self.sample_rate, sample_rate), sample_rate)

    def to_pcm16(self) -> NDArray[np.int16]:
        return np.clip(np.round(self.samples * 32768), -32768, 32767).astype(np.int16)

    def encode(self, container: str = "WAV", right_channel: Audio | None = None) -> bytes:
        """Encode losslessly, as a 16-bit file without tags.

        Args:
            container: "WAV" or "FLAC".
            right_channel: If given, the file is stereo and this audio is its left channel.
        """
        buffer = io.BytesIO()
        pcm = np.column_stack([self.to_pcm16(), right_channel.to_pcm16()]) if right_channel else self.to_pcm16()
        soundfile.write(buffer, pcm, self.sample_rate, format=container, subtype="PCM_16")
        return buffer.getvalue()

    def encode_as(self, audio_format: AudioFormat) -> bytes:
        """Encode with FFmpeg as a mono file in `audio_format`, resampling if the codec requires it."""
        buffer = io.BytesIO()
        _encode_chunks(buffer, audio_format, [self])
        return buffer.getvalue()

    def save(self, path: str | Path) -> None:
        """Write a .wav, .flac, .mp3, .opus or .ogg file. The last two are both Ogg Opus."""
        Path(path).write_bytes(self.encode_as(get_output_format(Path(path))))


def get_output_format(path: Path) -> AudioFormat:
    """Return the format that the suffix of `path` selects.

    Raises:
        InputError: The suffix is unsupported, or the parent directory does not exist.
    """
    suffix = path.suffix.lower()
    if suffix not in FORMAT_BY_SUFFIX:
        raise InputError(f"Cannot write {path.name}: the suffix must be one of {', '.join(FORMAT_BY_SUFFIX)}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path.name}: the directory {path.parent} does not exist.")
    return FORMAT_BY_SUFFIX[suffix]


def concatenate_audio(chunks: Sequence[Audio]) -> Audio:
    """Concatenate `chunks`, which must have the same sample rate."""
    return Audio(np.concatenate([chunk.samples for chunk in chunks]), chunks[0].sample_rate)


def write_audio_chunks(path: Path, chunks: Iterable[Audio]) -> None:
    """Write `chunks` of the same sample rate to one file, holding one chunk in memory at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    audio_format = get_output_format(path)
    with path.open("wb") as file:
        _encode_chunks(file, audio_format, chunks)


def _encode_chunks(file: BinaryIO, audio_format: AudioFormat, chunks: Iterable[Audio]) -> None:
    remaining_chunks = iter(chunks)
    first_chunk = next(remaining_chunks)
    with closing(AudioFileEncoder(file, audio_format, first_chunk.sample_rate)) as encoder:
        for chunk in chain([first_chunk], remaining_chunks):
            encoder.write(chunk.to_pcm16())


def decode_audio(source: str | Path | bytes, display_name: str, max_duration_s: float) -> Audio:
    """Decode an audio file and downmix it to mono. The format is detected from the content, not the suffix.

    Args:
        source: A path, or the content of a file.
        display_name: The name of the source in error messages, which learners and listeners also see.
        max_duration_s: The duration at which decoding is aborted with an error.

    Raises:
        InputError: The source is unreadable, unsupported, corrupt, empty or longer than `max_duration_s`.
    """
    # By default, FFmpeg spends three quarters of a WAV's decoding time probing the samples for a surround stream.
    options = {"format_whitelist": SUPPORTED_CONTAINERS, "max_probe_packets": "1"}
    try:
        with (
            io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file,
            av.open(_UnnamedReader(file), "r", options=options) as container,
        ):
            audio = _decode_audio_stream(container, display_name, max_duration_s)
    except av.FFmpegError:
        raise InputError(
            f"{display_name} is not audio that Sikia can read. Use WAV, FLAC, MP3, Ogg, WebM or M4A."
        ) from None
    except OSError as error:
        raise InputError(f"{display_name} cannot be opened: {error.strerror}.") from None
    if not np.isfinite(audio.samples).all():
        raise InputError(f"{display_name} is damaged: it contains NaN or infinite samples.")
    return audio


class _UnnamedReader(io.BufferedReader):
    """Hides the file name from FFmpeg, whose format probe a wrong suffix would mislead."""

    name = ""


def _decode_audio_stream(container: av.container.InputContainer, display_name: str, max_duration_s: float) -> Audio:
    downmix_chunks, first_channel_chunks = [], []
    sample_count = sample_rate = 0
    float_converter = av.AudioResampler(format="fltp")
    for frame in container.decode(audio=0) if container.streams.audio else ():
        sample_rate = sample_rate or frame.sample_rate
        if sample_rate not in SUPPORTED_SAMPLE_RATES_HZ or frame.sample_rate != sample_rate:
            raise InputError(
                f"{display_name} has a sample rate of {frame.sample_rate} Hz. Use a constant rate from 4 to 384 kHz."
            )
        sample_count += frame.samples
        if sample_count > max_duration_s * sample_rate:
            raise InputError(f"{display_name} is longer than {max_duration_s:g} seconds. Use a shorter recording.")
        for float_frame in float_converter.resample(frame):
            channels = float_frame.to_ndarray()
            downmix_chunks.append(channels.mean(axis=0))
            first_channel_chunks.append(channels[0].copy() if len(channels) > 1 else downmix_chunks[-1])
    if not downmix_chunks:
        raise InputError(f"{display_name} contains no audio.")
    # Channels of opposite polarity cancel, which leaves only noise in the downmix.
    is_cancelled = _sum_energy(downmix_chunks) < MIN_DOWNMIX_ENERGY_RATIO * _sum_energy(first_channel_chunks)
    return Audio(np.concatenate(first_channel_chunks if is_cancelled else downmix_chunks), sample_rate)


def _sum_energy(chunks: Iterable[np.ndarray]) -> float:
    return sum(float(chunk @ chunk) for chunk in chunks)
