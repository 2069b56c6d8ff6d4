"""Streaming, batched decoding of SNAC codes to a waveform.

The decoder is convolutional, so a chunk decoded with `CONTEXT_FRAME_COUNT` frames on each side equals the same part of
the whole utterance decoded at once.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parametrize

from sikia.backends.tts.orpheus.devices import CudaGraph, select_device
from sikia.backends.tts.orpheus.tokens import SLOT_COUNT, Frame

# snac 1.2.1 decorates one function with `torch.jit.script`, which PyTorch 2.16 no longer has.
with patch.object(torch.jit, "script", lambda function: function, create=True):
    from snac import SNAC
    from snac.layers import DecoderBlock, NoiseBlock

__all__ = ["SAMPLES_PER_FRAME", "SNAC", "SnacDecoder", "SnacStream", "load_snac_decoder"]

logger = logging.getLogger(__name__)

SAMPLES_PER_FRAME = 2048
# The receptive field extends 2.3 frames on each side.
CONTEXT_FRAME_COUNT = 3
MIN_CHUNK_FRAME_COUNT = 2
MAX_EAGER_CHUNK_FRAME_COUNT = 12
MAX_GRAPH_CHUNK_FRAME_COUNT = 4
GRAPH_WINDOW_FRAME_COUNT = MAX_GRAPH_CHUNK_FRAME_COUNT + 2 * CONTEXT_FRAME_COUNT
GPU_BATCH_SIZE = 4
# The slots of a frame that hold the coarse, middle and fine codes.
SLOTS_BY_LEVEL = ((0,), (1, 4), (2, 3, 5, 6))


@dataclass(eq=False)
class SnacStream:
    """The frames of one utterance so far, and how many of them have been decoded."""

    seed: int
    frames: list[Frame] = field(default_factory=list)
    is_complete: bool = False
    decoded_frame_count: int = 0
    noise_by_frame: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True)
class _ChunkWindow:
    """The frame indices of a stream's next chunk, and of the window around it that is decoded."""

    stream: SnacStream
    chunk: range
    window: range


class SnacDecoder:
    """Decodes streams with `model`, a `snac.SNAC`, which is moved to `device`.

    `batch_size` defaults to 1 on a CPU, where batching gains nothing. On a CUDA GPU every batch is padded to one shape
    and replayed as a CUDA graph, so the samples do not depend on the load. Thread-safe.
    """

    def __init__(
        self, model: Any, device: torch.device, batch_size: int | None = None, use_cuda_graph: bool = True
    ) -> None:
        # Weight normalisation would otherwise be recomputed in every call.
        for module in list(model.modules()):
            if parametrize.is_parametrized(module, "weight"):
                parametrize.remove_parametrizations(module, "weight")
        model.eval().requires_grad_(False)
        self._quantiser = model.quantizer.to(device)
        self._layers = [
            layer
            for block in model.decoder.to(device).model
            for layer in (block.block if isinstance(block, DecoderBlock) else [block])
        ]
        # A noise block follows each upsampling, and takes one value per time step.
        self._noise_lengths: list[int] = (model.vq_strides[0] * np.cumprod(model.decoder_rates)).tolist()
        self._device = device
        self._batch_size = batch_size or (1 if device.type == "cpu" else GPU_BATCH_SIZE)
        self._graph: CudaGraph | None = None
        self._graph_lock = threading.Lock()
        if use_cuda_graph and device.type == "cuda":
            try:
                example_inputs = self._build_inputs([], self._batch_size, GRAPH_WINDOW_FRAME_COUNT)
                self._graph = CudaGraph(self._forward, example_inputs, device)
            except RuntimeError as error:
                logger.warning("CUDA graph capture failed, so SNAC decodes eagerly, which is slower: %r", error)

    @property
    def uses_cuda_graph(self) -> bool:
        return self._graph is not None

    def decode_next_chunks(self, streams: Iterable[SnacStream]) -> dict[SnacStream, np.ndarray]:
        """Return the float32 samples of the next chunk of each of `streams` that has enough new frames."""
        windows_by_length: dict[int, list[_ChunkWindow]] = defaultdict(list)
        for stream in streams:
            if chunk := self._get_next_chunk(stream):
                window = self._get_window(stream, chunk)
                windows_by_length[len(window)].append(_ChunkWindow(stream, chunk, window))

        # Every batch is queued before any result is read, so that the host's work overlaps the device's.
        pending_batches = [
            (batch, self._decode_batch(batch))
            for windows in windows_by_length.values()
            for batch in batched(windows, self._batch_size)  # noqa: B911
        ]
        samples_by_stream = {}
        for batch, waveforms in pending_batches:
            for entry, waveform in zip(batch, waveforms.cpu().numpy(), strict=False):
                start = (entry.chunk.start - entry.window.start) * SAMPLES_PER_FRAME
                samples_by_stream[entry.stream] = waveform[start : start + len(entry.chunk) * SAMPLES_PER_FRAME].copy()
                entry.stream.decoded_frame_count = entry.chunk.stop
        return samples_by_stream

    def decode_utterance(self, frames: Sequence[Frame], seed: int) -> Iterator[np.ndarray]:
        """Yield the samples of all `frames`, a chunk at a time."""
        stream = SnacStream(seed, list(frames), is_complete=True)
        while samples_by_stream := self.decode_next_chunks([stream]):
            yield samples_by_stream[stream]

    def _get_next_chunk(self, stream: SnacStream) -> range:
        """Return the frame indices of the next chunk, which is empty until its right context has been generated."""
        start = stream.decoded_frame_count
        max_frame_count = MAX_GRAPH_CHUNK_FRAME_COUNT if self._graph else MAX_EAGER_CHUNK_FRAME_COUNT
        # Long chunks waste less on context. Growing by half keeps playback gapless at 1.5 times real time.
        stop = start + min(max_frame_count, max(MIN_CHUNK_FRAME_COUNT, start // 2))
        if stream.is_complete:
            return range(start, min(stop, len(stream.frames)))
        return range(start, stop if stop + CONTEXT_FRAME_COUNT <= len(stream.frames) else start)

    def _get_window(self, stream: SnacStream, chunk: range) -> range:
        """Return the frame indices of `chunk` with its context, extended to the graph's length if possible."""
        start = max(0, chunk.start - CONTEXT_FRAME_COUNT)
        stop = min(len(stream.frames), chunk.stop + CONTEXT_FRAME_COUNT)
        if not self._graph:
            return range(start, stop)
        # At the end of the utterance, padding would be audible, so the window extends to the left.
        if stop < chunk.stop + CONTEXT_FRAME_COUNT:
            return range(max(0, stop - GRAPH_WINDOW_FRAME_COUNT), stop)
        # Frames that do not exist yet are padding, beyond the chunk's receptive field.
        return range(start, start + GRAPH_WINDOW_FRAME_COUNT)

    def _decode_batch(self, batch: Sequence[_ChunkWindow]) -> Tensor:
        frame_count = len(batch[0].window)
        if self._graph and frame_count == GRAPH_WINDOW_FRAME_COUNT:
            inputs = self._build_inputs(batch, self._batch_size, frame_count)
            with self._graph_lock:
                return self._graph.replay(inputs)
        codes, noise = self._build_inputs(batch, len(batch), frame_count)
        return self._forward(codes.to(self._device), noise.to(self._device))

    def _build_inputs(self, batch: Sequence[_ChunkWindow], batch_size: int, frame_count: int) -> tuple[Tensor, Tensor]:
        """Return zero-padded codes, [batch_size, frame_count, slots], and noise, [batch_size, frame_count, values]."""
        codes = np.zeros((batch_size, frame_count, SLOT_COUNT), np.int64)
        noise = np.zeros((batch_size, frame_count, sum(self._noise_lengths)), np.float32)
        for row, entry in enumerate(batch):
            stream, start = entry.stream, entry.window.start
            stop = min(entry.window.stop, len(stream.frames))
            for frame_index in range(len(stream.noise_by_frame), stop):
                stream.noise_by_frame.append(self._generate_noise(stream.seed, frame_index))
            codes[row, : stop - start] = stream.frames[start:stop]
            noise[row, : stop - start] = stream.noise_by_frame[start:stop]
        return torch.from_numpy(codes), torch.from_numpy(noise)

    def _generate_noise(self, seed: int, frame_index: int) -> np.ndarray:
        """Return one frame's noise for all noise blocks.

        SNAC draws it from torch's global generator, so it would vary with chunking, batching and other threads.
        """
        return np.concatenate(
            [
                np.random.default_rng([seed, length, frame_index]).standard_normal(length, np.float32)
                for length in self._noise_lengths
            ]
        )

    def _forward(self, codes: Tensor, noise: Tensor) -> Tensor:
        """Run SNAC's decoder on the tensors of `_build_inputs`, and return the waveforms, [batch, samples]."""
        levels = [torch.stack([codes[..., slot] for slot in slots], dim=-1).flatten(1) for slots in SLOTS_BY_LEVEL]
        hidden_states: Tensor = self._quantiser.from_codes(levels)
        noise_by_block = iter(noise.split(self._noise_lengths, dim=-1))
        for layer in self._layers:
            if isinstance(layer, NoiseBlock):
                hidden_states = hidden_states + layer.linear(hidden_states) * next(noise_by_block).flatten(1)[:, None]
            else:
                hidden_states = layer(hidden_states)
        return hidden_states[:, 0]


def load_snac_decoder(model_directory: Path) -> SnacDecoder:
    return SnacDecoder(SNAC.from_pretrained(str(model_directory)), select_device())
