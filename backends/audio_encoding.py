"""Incremental encoding of mono PCM with FFmpeg, to a file or a byte stream."""

import io
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import BinaryIO, Literal, cast

import av
import av.filter
import numpy as np
from numpy.typing import NDArray

AudioFormat = Literal["mp3", "opus", "aac", "flac", "wav", "pcm"]


@dataclass(frozen=True)
class CodecSpec:
    """The FFmpeg muxer, encoder and settings of one output format."""

    container: str
    codec: str
    media_type: str
    bit_rate: int = 0
    """In bit/s. 0 for lossless codecs."""
    sample_rates: tuple[int, ...] = ()
    """The supported rates in Hz; empty if any rate is supported. Other input is resampled to the first rate."""
    container_options: dict[str, str] = field(default_factory=dict)


CODEC_SPECS: dict[AudioFormat, CodecSpec] = {
    "mp3": CodecSpec("mp3", "libmp3lame", "audio/mpeg", 64_000, (44_100, 48_000, 24_000, 22_050, 16_000)),
    # `page_duration` is in microseconds. By default, the Ogg muxer buffers one second of audio per page.
    "opus": CodecSpec("ogg", "libopus", "audio/ogg", 32_000, (48_000,), {"page_duration": "100000"}),
    "aac": CodecSpec("adts", "aac", "audio/aac", 64_000, (48_000, 44_100, 24_000, 22_050, 16_000)),
    "flac": CodecSpec("flac", "flac", "audio/flac"),
    "wav": CodecSpec("wav", "pcm_s16le", "audio/wav"),
    # Raw PCM has no header, so its rate is fixed at the 24 kHz that OpenAI's clients assume.
    "pcm": CodecSpec("s16le", "pcm_s16le", "audio/pcm", sample_rates=(24_000,)),
}
FORMAT_BY_SUFFIX: dict[str, AudioFormat] = {
    ".wav": "wav",
    ".flac": "flac",
    ".mp3": "mp3",
    ".opus": "opus",
    ".ogg": "opus",
}
# Omit the encoder tags, and flush after every packet.
_COMMON_CONTAINER_OPTIONS = {"fflags": "+bitexact", "flush_packets": "1"}


class AudioFileEncoder:
    """Encodes chunks of 16-bit mono PCM into `file`. If `file` is seekable, `close` writes the duration to the header.

    `tempo` is a speed factor, applied by time-stretching, which preserves pitch.
    """

    def __init__(self, file: BinaryIO, audio_format: AudioFormat, sample_rate: int, tempo: float = 1.0) -> None:
        spec = CODEC_SPECS[audio_format]
        self._input_sample_rate = sample_rate
        self._written_sample_count = 0
        is_rate_supported = not spec.sample_rates or sample_rate in spec.sample_rates
        output_sample_rate = sample_rate if is_rate_supported else spec.sample_rates[0]
        container_options = _COMMON_CONTAINER_OPTIONS | spec.container_options
        self._container = av.open(file, "w", format=spec.container, container_options=container_options)
        stream = self._container.add_stream(spec.codec, rate=output_sample_rate, layout="mono")
        self._stream = cast(av.AudioStream, stream)
        if spec.bit_rate:
            self._stream.codec_context.bit_rate = spec.bit_rate
        self._container.start_encoding()
        self._tempo_filter = _build_tempo_filter(sample_rate, tempo) if tempo != 1 else None

    def write(self, samples: NDArray[np.int16]) -> None:
        if not len(samples):
            return
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate = self._input_sample_rate
        frame.time_base = Fraction(1, self._input_sample_rate)
        frame.pts = self._written_sample_count
        self._written_sample_count += len(samples)
        self._encode_frame(frame)

    def close(self) -> None:
        """Flush the tempo filter and the codec, and finalise the container."""
        self._encode_frame(None)
        self._container.mux(self._stream.encode(None))
        self._container.close()

    def _encode_frame(self, frame: av.AudioFrame | None) -> None:
        """Filter, encode and mux `frame`. None flushes the tempo filter."""
        if not self._tempo_filter:
            self._container.mux(self._stream.encode(frame) if frame else [])
            return
        self._tempo_filter.push(frame)
        with suppress(BlockingIOError, EOFError):  # `pull` raises one of these when the filter is drained.
            while True:
                self._container.mux(self._stream.encode(cast(av.AudioFrame, self._tempo_filter.pull())))


class AudioStreamEncoder:
    """Returns the encoded bytes of each chunk immediately. The stream's header therefore has no duration."""

    def __init__(self, audio_format: AudioFormat, sample_rate: int, tempo: float = 1.0) -> None:
        self._buffer = _UnseekableBuffer()
        self._encoder = AudioFileEncoder(self._buffer, audio_format, sample_rate, tempo)

    def encode(self, samples: NDArray[np.int16]) -> bytes:
        self._encoder.write(samples)
        return self._buffer.drain()

    def finish(self) -> bytes:
        """End the stream and return its remaining bytes."""
        self._encoder.close()
        return self._buffer.drain()


class _UnseekableBuffer(io.BytesIO):
    """Prevents the muxer from seeking back to rewrite a header that has already been sent."""

    def seekable(self) -> bool:
        return False

    def drain(self) -> bytes:
        """Return the buffered bytes and empty the buffer."""
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content


def _build_tempo_filter(sample_rate: int, tempo: float) -> av.filter.Graph:
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=sample_rate, format="s16", layout="mono", time_base=Fraction(1, sample_rate))
    graph.link_nodes(source, graph.add("atempo", str(tempo)), graph.add("abuffersink")).configure()
    return graph
