"""Constrained decoding of one frame for a batch of sequences, with sampling on the device.

Every sequence of the batch is at the same slot in each step, so a step needs only that slot's `CODEBOOK_SIZE` rows of
the output layer, 3% of it, and cannot sample an illegal token.

On a CUDA GPU the seven steps of a frame are replayed as one CUDA graph. The batch is always padded to the same size,
which costs little because a step is bound by reading the weights. The kernels are then the same under any load, so a
seed gives the same tokens alone and in a batch. Elsewhere, or if the capture fails, the steps run eagerly, unpadded.
"""

import logging
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sikia.backends.errors import InputError, ModelError
from sikia.backends.tts.orpheus.devices import CudaGraph, get_free_memory_bytes
from sikia.backends.tts.orpheus.llama import LlamaKernels, StaticLlama, create_eager_kernels
from sikia.backends.tts.orpheus.tokens import (
    CODEBOOK_SIZE,
    END_OF_SPEECH_ID,
    MAX_FRAME_COUNT,
    MIN_VOCABULARY_SIZE,
    PAD_ID,
    SLOT_COUNT,
    Frame,
    SamplingParameters,
    get_first_token_id,
)

logger = logging.getLogger(__name__)

MAX_PROMPT_TOKEN_COUNT = 256
# One frame more than the limit is decoded, to see whether it starts with the end-of-speech token.
CACHE_LENGTH = MAX_PROMPT_TOKEN_COUNT + (MAX_FRAME_COUNT + 1) * SLOT_COUNT
MAX_CUDA_BATCH_SIZE = 64
MAX_EAGER_BATCH_SIZE = 16
# A graph also prefills this many prompt tokens per replay.
MIN_GRAPH_BATCH_SIZE = 16
# The rest is left for SNAC and for a speech recogniser.
CACHE_MEMORY_FRACTION = 0.5
# The index of the end-of-speech token among the logits of slot 0.
STOP_CODE = CODEBOOK_SIZE
MIN_TEMPERATURE = 1e-6


@dataclass(eq=False)
class SequenceState:
    """A sequence that holds a row of the KV cache."""

    cache_row: int
    sampling: SamplingParameters
    random_generator: np.random.Generator
    next_token_id: int
    """The last token of the sequence, which is not yet in the cache."""
    position: int
    """The position of `next_token_id`."""
    frame_count: int = 0


class FrameInputs(NamedTuple):
    """The per-sequence inputs of one frame. Each has shape [batch], except `uniform_samples`: [batch, slots]."""

    token_ids: Tensor
    cache_rows: Tensor
    positions: Tensor
    can_stop: Tensor
    repetition_penalty: Tensor
    temperature: Tensor
    top_k: Tensor
    top_p: Tensor
    uniform_samples: Tensor


class FrameDecoder:
    """Generates frames from `model`, a `transformers.LlamaForCausalLM`. Not thread-safe.

    `max_batch_size` defaults to what the device's memory can cache. `use_cuda_graph=False` forces eager execution.
    """

    def __init__(self, model: Any, max_batch_size: int | None = None, use_cuda_graph: bool = True) -> None:
        self._llama = StaticLlama(model, CACHE_LENGTH)
        if (vocabulary_size := len(self._llama.output_embeddings)) < MIN_VOCABULARY_SIZE:
            raise ModelError(
                f"vocab_size must be at least {MIN_VOCABULARY_SIZE:,} to hold audio codes, got {vocabulary_size:,}. "
                "This Llama is not an Orpheus model."
            )
        self.device = self._llama.device
        self.max_batch_size = max_batch_size or _fit_batch_size(self._llama)
        self._graph_batch_size = max(MIN_GRAPH_BATCH_SIZE, self.max_batch_size)
        # The padding of a batch writes to one extra cache row.
        self._padding = SequenceState(self.max_batch_size, SamplingParameters(), np.random.default_rng(0), PAD_ID, 0)
        row_count = self.max_batch_size + 1
        self._cache = self._llama.allocate_cache(row_count)
        self._was_sampled = torch.zeros((row_count, SLOT_COUNT, STOP_CODE + 1), dtype=torch.bool, device=self.device)
        self._free_rows = set(range(self.max_batch_size))
        self._prefill_graph: CudaGraph | None = None
        self._frame_graph: CudaGraph | None = None
        if use_cuda_graph and self.device.type == "cuda":
            try:
                self._prefill_graph, self._frame_graph = self._capture_graphs()
            except Exception as error:  # Triton, its C compiler and the driver each have their own exception types.
                logger.warning("CUDA graph capture failed, so Orpheus decodes eagerly, which is slower: %r", error)

    @property
    def uses_cuda_graph(self) -> bool:
        return self._frame_graph is not None

    @property
    def free_row_count(self) -> int:
        return len(self._free_rows)

    def add_sequence(self, prompt_ids: Sequence[int], seed: int, sampling: SamplingParameters) -> SequenceState:
        """Prefill a free cache row with `prompt_ids`. Raises `InputError` if the prompt is too long."""
        if len(prompt_ids) > MAX_PROMPT_TOKEN_COUNT:
            raise InputError(
                f"A prompt must have at most {MAX_PROMPT_TOKEN_COUNT} tokens, got {len(prompt_ids)}. "
                "Break up the longest word."
            )
        cache_row = min(self._free_rows)
        self._was_sampled[cache_row].zero_()
        # Eager attention reads past the end of a shorter sequence, and a mask does not cancel a NaN there.
        for layer_cache in self._cache:
            layer_cache[cache_row].zero_()
        self._prefill(prompt_ids[:-1], cache_row)
        self._free_rows.remove(cache_row)
        return SequenceState(cache_row, sampling, np.random.default_rng(seed), prompt_ids[-1], len(prompt_ids) - 1)

    def remove_sequence(self, sequence: SequenceState) -> None:
        self._free_rows.add(sequence.cache_row)

    def decode_frame(self, sequences: Sequence[SequenceState]) -> Generator[None, None, list[Frame | None]]:
        """Advance each of `sequences` by one frame, and return the frames, with None for a sequence that has ended.

        This is a coroutine: eager execution yields after each token, where the caller may be preempted.
        """
        if self._frame_graph:
            padding = [self._padding] * (self._graph_batch_size - len(sequences))
            codes = self._frame_graph.replay(_build_frame_inputs([*sequences, *padding]))[: len(sequences)]
        else:
            inputs = FrameInputs(*(tensor.to(self.device) for tensor in _build_frame_inputs(sequences)))
            context_length = max(sequence.position for sequence in sequences) + SLOT_COUNT
            codes_by_slot = []
            for slot_codes in self._decode_slots(inputs, create_eager_kernels(context_length)):
                codes_by_slot.append(slot_codes)
                yield
            codes = torch.stack(codes_by_slot, dim=1)

        frames = [tuple(row) for row in codes.tolist()]
        for sequence, frame in zip(sequences, frames, strict=True):
            sequence.next_token_id = get_first_token_id(SLOT_COUNT - 1) + frame[-1]
            sequence.position += SLOT_COUNT
            sequence.frame_count += 1
        return [None if frame[0] == STOP_CODE else frame for frame in frames]

    def _prefill(self, token_ids: Sequence[int], cache_row: int) -> None:
        entries = [(token_id, cache_row, position) for position, token_id in enumerate(token_ids)]
        if self._prefill_graph:
            for chunk in batched(entries, self._graph_batch_size):  # noqa: B911
                self._prefill_graph.replay(self._build_prefill_inputs(chunk))
        else:
            ids, cache_rows, positions = torch.tensor(entries, device=self.device).unbind(1)
            self._llama.forward(ids, cache_rows, positions, self._cache, create_eager_kernels(len(entries)))

    def _build_prefill_inputs(self, entries: Sequence[tuple[int, int, int]]) -> Sequence[Tensor]:
        """Pad (token id, cache row, position) `entries` to the graph's batch size, and return the three columns."""
        padding = [(PAD_ID, self._padding.cache_row, 0)] * (self._graph_batch_size - len(entries))
        return torch.tensor([*entries, *padding]).T.contiguous().unbind()

    def _decode_slots(self, inputs: FrameInputs, kernels: LlamaKernels) -> Iterator[Tensor]:
        """Yield the sampled codes, [batch], of each slot in turn. Nothing here synchronises with the host."""
        token_ids = inputs.token_ids
        output_embeddings = self._llama.output_embeddings
        for slot in range(SLOT_COUNT):
            positions = inputs.positions + slot
            hidden_states = self._llama.forward(token_ids, inputs.cache_rows, positions, self._cache, kernels)
            first_token_id = get_first_token_id(slot)
            logits = functional.linear(hidden_states, output_embeddings.narrow(0, first_token_id, CODEBOOK_SIZE))
            if slot == 0:
                stop_logits = functional.linear(hidden_states, output_embeddings.narrow(0, END_OF_SPEECH_ID, 1))
                logits = torch.cat([logits, stop_logits.masked_fill(~inputs.can_stop[:, None], -torch.inf)], dim=1)

            was_sampled = self._was_sampled[inputs.cache_rows, slot, : logits.shape[1]]
            logits = apply_repetition_penalty(logits.float(), was_sampled, inputs.repetition_penalty)
            codes = sample_tokens(
                logits, inputs.temperature, inputs.top_k, inputs.top_p, inputs.uniform_samples[:, slot]
            )
            flat_indices = (inputs.cache_rows * SLOT_COUNT + slot) * (STOP_CODE + 1) + codes
            self._was_sampled.view(-1).index_fill_(0, flat_indices, True)
            # A sequence that has stopped runs to the end of the frame, and those codes are discarded.
            token_ids = first_token_id + codes
            yield codes

    def _capture_graphs(self) -> tuple[CudaGraph, CudaGraph]:
        """Return the graphs of a prefill chunk and of a frame."""
        # PyTorch installs Triton only on Linux.
        from sikia.backends.tts.orpheus.triton_kernels import TRITON_KERNELS

        def prefill_chunk(token_ids: Tensor, cache_rows: Tensor, positions: Tensor) -> Tensor:
            return self._llama.forward(token_ids, cache_rows, positions, self._cache, TRITON_KERNELS)

        def decode_codes(*inputs: Tensor) -> Tensor:
            return torch.stack(list(self._decode_slots(FrameInputs(*inputs), TRITON_KERNELS)), dim=1)

        frame_inputs = _build_frame_inputs([self._padding] * self._graph_batch_size)
        return (
            CudaGraph(prefill_chunk, self._build_prefill_inputs([]), self.device),
            CudaGraph(decode_codes, frame_inputs, self.device),
        )


def apply_repetition_penalty(logits: Tensor, was_sampled: Tensor, penalty: Tensor) -> Tensor:
    """Penalise `logits`, [batch, tokens], where `was_sampled` is true, by each row's `penalty`, [batch]."""
    penalised_logits = torch.where(logits > 0, logits / penalty[:, None], logits * penalty[:, None])
    return torch.where(was_sampled, penalised_logits, logits)


def sample_tokens(logits: Tensor, temperature: Tensor, top_k: Tensor, top_p: Tensor, uniform_samples: Tensor) -> Tensor:
    """Sample one index per row of `logits`, [batch, tokens], by inverting its cumulative distribution.

    Temperature, top-k and top-p apply in that order, as in `transformers`. The other arguments have shape [batch].
    `top_k` is at least 1. `uniform_samples` are in [0, 1], and 0 selects the most likely token.
    """
    sorted_logits, sorted_indices = logits.sort(dim=1, descending=True, stable=True)
    weights = ((sorted_logits - sorted_logits[:, :1]) / temperature[:, None]).exp()
    kth_logit = sorted_logits.gather(1, top_k[:, None].clamp(max=logits.shape[1]) - 1)
    cumulative_weights = weights.masked_fill(sorted_logits < kth_logit, 0).cumsum(dim=1)

    def find_rank(weight: Tensor) -> Tensor:
        """Return the first rank, [batch, 1], at which the cumulative weight reaches `weight`."""
        return (cumulative_weights < weight).sum(dim=1, keepdim=True)

    nucleus_weight = cumulative_weights.gather(1, find_rank(top_p[:, None] * cumulative_weights[:, -1:]))
    return sorted_indices.gather(1, find_rank(uniform_samples[:, None] * nucleus_weight))[:, 0]


def _build_frame_inputs(sequences: Sequence[SequenceState]) -> FrameInputs:
    """Collect the inputs on the CPU. Each sequence draws from its own generator, whatever else is in the batch."""
    parameters = [sequence.sampling for sequence in sequences]
    uniform_samples = np.zeros((len(sequences), SLOT_COUNT), np.float32)
    for index, sequence in enumerate(sequences):
        if sequence.sampling.temperature > 0:
            uniform_samples[index] = sequence.random_generator.random(SLOT_COUNT)
    return FrameInputs(
        token_ids=torch.tensor([sequence.next_token_id for sequence in sequences]),
        cache_rows=torch.tensor([sequence.cache_row for sequence in sequences]),
        positions=torch.tensor([sequence.position for sequence in sequences]),
        can_stop=torch.tensor([sequence.frame_count > 0 for sequence in sequences]),
        repetition_penalty=torch.tensor([float(sampling.repetition_penalty) for sampling in parameters]),
        temperature=torch.tensor([float(max(sampling.temperature, MIN_TEMPERATURE)) for sampling in parameters]),
        top_k=torch.tensor([sampling.top_k or STOP_CODE + 1 for sampling in parameters]),
        top_p=torch.tensor([float(sampling.top_p) for sampling in parameters]),
        uniform_samples=torch.from_numpy(uniform_samples),
    )


def _fit_batch_size(llama: StaticLlama) -> int:
    """Return the largest power of two, up to the device type's limit, whose KV cache fits in memory."""
    batch_size = MAX_CUDA_BATCH_SIZE if llama.device.type == "cuda" else MAX_EAGER_BATCH_SIZE
    # On a CPU, a cache row takes no physical memory until it is used.
    if llama.device.type != "cpu":
        budget_bytes = CACHE_MEMORY_FRACTION * get_free_memory_bytes(llama.device)
        while batch_size > 1 and batch_size * llama.cache_row_bytes > budget_bytes:
            batch_size //= 2
    return batch_size
