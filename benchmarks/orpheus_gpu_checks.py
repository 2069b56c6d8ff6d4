"""Check Orpheus's CUDA path, which the test suite cannot reach without a GPU. Exits with status 1 on a failure.

    python -m benchmarks.orpheus_gpu_checks

It needs 40 GB of GPU memory. The weights are random.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from benchmarks.orpheus_decoding import (
    create_llama,
    create_prompts,
    create_snac_decoder,
    generate_with_sikia,
    generate_with_transformers,
)
from sikia.backends.tts.orpheus import frame_decoder, tokens, triton_kernels
from sikia.backends.tts.orpheus.batching import ContinuousBatcher
from sikia.backends.tts.orpheus.frame_decoder import CACHE_LENGTH, FrameDecoder
from sikia.backends.tts.orpheus.llama import compute_attention, compute_swiglu
from sikia.backends.tts.orpheus.tokens import SLOT_COUNT, SamplingParameters

DEVICE = torch.device("cuda")
GREEDY = SamplingParameters(temperature=0)

type CheckResults = Iterator[tuple[bool, str]]


class UncapturedGraph:
    """A replacement for `CudaGraph` that launches the same kernels from Python."""

    def __init__(self, function: Callable[..., Tensor], example_inputs: Sequence[Tensor], device: torch.device) -> None:
        self._function = function

    def replay(self, inputs: Sequence[Tensor]) -> Tensor:
        return self._function(*(tensor.to(DEVICE) for tensor in inputs))


def compute_relative_error(actual: Tensor, expected: Tensor) -> float:
    return float((actual.double() - expected.double()).norm() / expected.double().norm())


def compare_codes(actual: np.ndarray, expected: np.ndarray, description: str) -> tuple[bool, str]:
    return np.array_equal(
        actual, expected
    ), f"{description}: {np.sum(actual == expected)} of {expected.size} tokens equal"


def check_attention_kernels() -> CheckResults:
    positions = torch.tensor([0, 1, 63, 64, 255, 256, 257, 1000, CACHE_LENGTH - 1], device=DEVICE)
    cache_rows = torch.randperm(len(positions), device=DEVICE)
    shapes = [(len(positions), 40 * 128), (len(positions), 2, 128), (len(positions), 2, 8, CACHE_LENGTH, 128)]
    for dtype, tolerance in ((torch.float32, 1e-5), (torch.bfloat16, 1e-2)):
        inputs = [torch.randn(shape, device=DEVICE, dtype=dtype) for shape in shapes]
        expected = compute_attention(*(tensor.double() for tensor in inputs), cache_rows, positions, CACHE_LENGTH)
        actual = triton_kernels.compute_attention_with_triton(*inputs, cache_rows, positions)
        error = max(compute_relative_error(*rows) for rows in zip(actual, expected, strict=True))
        yield error < tolerance, f"Triton attention in {dtype} against PyTorch in float64: relative error {error:.1e}"


def check_against_transformers() -> CheckResults:
    """Compare in float32, since bfloat16 logits have ties that rounding breaks either way."""
    model, prompts = create_llama("3b", DEVICE, torch.float32), create_prompts(4)
    expected = generate_with_transformers(model, prompts, 40, GREEDY)
    for use_cuda_graph in (True, False):
        decoder = FrameDecoder(model, len(prompts), use_cuda_graph)
        yield decoder.uses_cuda_graph == use_cuda_graph, f"uses_cuda_graph is {decoder.uses_cuda_graph}"
        actual = generate_with_sikia(decoder, prompts, 40, GREEDY)
        yield compare_codes(actual, expected, "greedy float32 decoding against transformers.generate")


def check_graph_replay(model: Any) -> CheckResults:
    prompts = create_prompts(64)
    actual = generate_with_sikia(FrameDecoder(model, 64), prompts, 40, SamplingParameters())
    with patch.object(frame_decoder, "CudaGraph", UncapturedGraph):
        expected = generate_with_sikia(FrameDecoder(model, 64), prompts, 40, SamplingParameters())
    yield compare_codes(actual, expected, "bfloat16 graph replay against the same step launched eagerly")


def check_bfloat16_accuracy(model: Any) -> CheckResults:
    """Score greedy tokens with `transformers` by teacher forcing. Each must be its best, up to rounding."""
    prompt_ids = create_prompts(1)[0]
    sampling = SamplingParameters(temperature=0, repetition_penalty=1)
    codes = torch.tensor(
        generate_with_sikia(FrameDecoder(model, 64), [prompt_ids], tokens.MAX_FRAME_COUNT, sampling)[0]
    )
    first_ids = tokens.FIRST_AUDIO_TOKEN_ID + torch.arange(len(codes)) % SLOT_COUNT * tokens.CODEBOOK_SIZE
    input_ids = torch.cat([torch.tensor(prompt_ids), (first_ids + codes)[:-1]]).to(DEVICE)
    logits = model(input_ids[None]).logits[0, len(prompt_ids) - 1 :].float().cpu()
    slot_logits = logits.gather(1, first_ids[:, None] + torch.arange(tokens.CODEBOOK_SIZE))
    ranks = (slot_logits > slot_logits.gather(1, codes[:, None])).sum(1)
    description = (
        f"{int((ranks == 0).sum())} of {len(ranks)} tokens are its best, and the worst rank is {ranks.max() + 1}"
    )
    yield int(ranks.max()) < 10, f"bfloat16 scored by transformers: {description} of {tokens.CODEBOOK_SIZE}"


def check_joining_and_leaving(model: Any) -> CheckResults:
    """Run 100 requests with random arrival times and lengths through 64 cache rows, then each request alone."""
    batcher, snac_decoder = ContinuousBatcher(FrameDecoder(model, 64)), create_snac_decoder(DEVICE)
    prompts = create_prompts(100)
    random_generator = np.random.default_rng(0)
    delays_s = random_generator.uniform(0, 0.5, len(prompts))
    chunk_counts = random_generator.integers(1, 8, len(prompts))

    def synthesise(index: int, delay_s: float = 0) -> np.ndarray:
        time.sleep(delay_s)
        sampling = SamplingParameters(temperature=0.3 + index % 3 * 0.3, top_k=index % 4 * 25)
        chunks = batcher.generate_audio([prompts[index]], [index], sampling, snac_decoder)
        return np.concatenate([next(chunks)[1] for _ in range(chunk_counts[index])])

    with ThreadPoolExecutor(len(prompts)) as clients:
        concurrent_waveforms = list(clients.map(synthesise, range(len(prompts)), delays_s))
    equal_count = sum(
        np.array_equal(waveform, synthesise(index)) for index, waveform in enumerate(concurrent_waveforms)
    )
    yield equal_count == len(prompts), f"{equal_count} of {len(prompts)} concurrent waveforms equal the request alone"


def check_snac_graph() -> CheckResults:
    gpu_decoder, cpu_decoder = create_snac_decoder(DEVICE), create_snac_decoder(torch.device("cpu"))
    yield gpu_decoder.uses_cuda_graph, f"SNAC uses_cuda_graph is {gpu_decoder.uses_cuda_graph}"
    for frame_count in (1, 9, 10, 23):
        frames = np.random.default_rng(0).integers(tokens.CODEBOOK_SIZE, size=(frame_count, SLOT_COUNT)).tolist()
        actual, expected = (
            torch.tensor(np.concatenate(list(decoder.decode_utterance(frames, 0))))
            for decoder in (gpu_decoder, cpu_decoder)
        )
        # cuDNN convolves in TF32.
        error = compute_relative_error(actual, expected)
        yield error < 5e-3, f"SNAC on {frame_count} frames against the CPU: relative error {error:.1e}"


def check_capture_failure() -> CheckResults:
    model, prompts = create_llama("small", DEVICE, torch.float32), create_prompts(2)
    expected = generate_with_transformers(model, prompts, 4, GREEDY)

    def synchronise_in_swiglu(gate_up: Tensor) -> Tensor:
        gate_up.sum().item()  # Reading a value on the host invalidates a capture.
        return compute_swiglu(gate_up)

    failing_kernels = replace(triton_kernels.TRITON_KERNELS, compute_swiglu=synchronise_in_swiglu)
    with patch.object(triton_kernels, "TRITON_KERNELS", failing_kernels):
        decoder = FrameDecoder(model, len(prompts))
    yield not decoder.uses_cuda_graph, f"after a failed capture, uses_cuda_graph is {decoder.uses_cuda_graph}"
    yield compare_codes(generate_with_sikia(decoder, prompts, 4, GREEDY), expected, "the fallback against transformers")
    chunks = create_snac_decoder(DEVICE).decode_utterance([(0,) * SLOT_COUNT] * 12, 0)
    yield bool(np.isfinite(np.concatenate(list(chunks))).all()), "SNAC loads and decodes after the failed capture"


def run_checks() -> CheckResults:
    yield from check_attention_kernels()
    yield from check_snac_graph()
    yield from check_against_transformers()
    model = create_llama("3b", DEVICE, torch.bfloat16)
    yield from check_graph_replay(model)
    yield from check_bfloat16_accuracy(model)
    yield from check_joining_and_leaving(model)
    yield from check_capture_failure()


def main() -> None:
    print(f"{torch.cuda.get_device_name()}; torch {torch.__version__}")
    failure_count = 0
    for has_passed, description in run_checks():
        print("ok    " if has_passed else "FAILED", description)
        failure_count += not has_passed
    sys.exit(1 if failure_count else 0)


if __name__ == "__main__":
    main()
