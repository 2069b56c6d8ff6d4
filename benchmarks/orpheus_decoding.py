"""Measure Orpheus's decoding speed, first-chunk latency and real-time stream count, against `transformers.generate`.

    python -m benchmarks.orpheus_decoding [--shape {3b,small}] [--frames N] [--rounds N] [--eager]

The weights are random, since speed does not depend on them. The default is the 3B shape in bfloat16 on a GPU, and a
small shape on a CPU. Sampling uses the model card's settings. Only torch, transformers and snac are needed.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers

from sikia.backends.tts.orpheus import tokens
from sikia.backends.tts.orpheus.batching import ContinuousBatcher
from sikia.backends.tts.orpheus.devices import select_device
from sikia.backends.tts.orpheus.frame_decoder import FrameDecoder, SequenceState
from sikia.backends.tts.orpheus.snac_decoder import SAMPLES_PER_FRAME, SNAC, SnacDecoder
from sikia.backends.tts.orpheus.tokens import SLOT_COUNT, Frame, SamplingParameters

SAMPLE_RATE_HZ = 24_000
FRAME_DURATION_S = SAMPLES_PER_FRAME / SAMPLE_RATE_HZ
SHARED_LLAMA_CONFIG: dict[str, Any] = {
    "vocab_size": 156_940, "tie_word_embeddings": True, "rms_norm_eps": 1e-5, "max_position_embeddings": 131_072,
    "rope_parameters": {
        "rope_type": "llama3", "rope_theta": 500_000.0, "factor": 32.0, "low_freq_factor": 1.0,
        "high_freq_factor": 4.0, "original_max_position_embeddings": 8192,
    },
}  # fmt: skip
LLAMA_SHAPES: dict[str, dict[str, Any]] = {
    "3b": {
        "hidden_size": 3072, "num_hidden_layers": 28, "num_attention_heads": 24, "num_key_value_heads": 8,
        "intermediate_size": 8192,
    },
    "small": {
        "hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "num_key_value_heads": 4,
        "intermediate_size": 768,
    },
}  # fmt: skip
SNAC_24KHZ_CONFIG: dict[str, Any] = {
    "sampling_rate": 24000, "encoder_dim": 48, "encoder_rates": [2, 4, 8, 8], "decoder_dim": 1024,
    "decoder_rates": [8, 8, 4, 2], "attn_window_size": None, "codebook_size": 4096, "codebook_dim": 8,
    "vq_strides": [4, 2, 1], "noise": True, "depthwise": True,
}  # fmt: skip
# A verse of 40 text tokens takes about 120 frames, or 10 s.
TEXT_TOKEN_COUNT = 40
GPU_FRAME_COUNT = 120
CPU_FRAME_COUNT = 12
BATCH_SIZES = (1, 16)
STREAM_COUNTS = (1, 4, 16, 64)


@dataclass(frozen=True)
class StreamTiming:
    first_chunk_latency_s: float
    speed: float
    """Seconds of audio per second, from the request to its last chunk."""
    underrun_s: float
    """The total silence in a player that starts at the first chunk, with no buffer."""


def create_llama(shape: str, device: torch.device, dtype: torch.dtype) -> Any:
    """Return a Llama with random weights that does not sample the end-of-speech token, so that lengths are equal."""
    torch.manual_seed(0)
    config = transformers.LlamaConfig(**SHARED_LLAMA_CONFIG, **LLAMA_SHAPES[shape])
    with device:
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval().requires_grad_(False)
    # A logit of 0 is the median, far outside the top 50.
    model.get_output_embeddings().weight[tokens.END_OF_SPEECH_ID] = 0
    return model


def create_snac_decoder(device: torch.device, use_cuda_graph: bool = True) -> SnacDecoder:
    torch.manual_seed(0)
    return SnacDecoder(SNAC(**SNAC_24KHZ_CONFIG), device, use_cuda_graph=use_cuda_graph)


def create_prompts(prompt_count: int) -> list[list[int]]:
    """Return prompts of random text tokens, whose lengths vary by up to 4 around `TEXT_TOKEN_COUNT`."""
    random_generator = np.random.default_rng(0)
    lengths = [TEXT_TOKEN_COUNT + (index + 4) % 9 - 4 for index in range(prompt_count)]
    return [tokens.build_prompt(random_generator.integers(tokens.BEGIN_OF_TEXT_ID, size=n).tolist()) for n in lengths]


def decode_frame(decoder: FrameDecoder, sequences: Sequence[SequenceState]) -> list[Frame | None]:
    """Run the coroutine `decoder.decode_frame` to completion."""
    steps = decoder.decode_frame(sequences)
    while True:
        try:
            next(steps)
        except StopIteration as result:
            return result.value


def generate_with_sikia(
    decoder: FrameDecoder, prompts: Sequence[list[int]], frame_count: int, sampling: SamplingParameters
) -> np.ndarray:
    """Return the generated codes, [prompts, frame_count * slots]. A prompt's seed is its index."""
    sequences = [decoder.add_sequence(prompt_ids, seed, sampling) for seed, prompt_ids in enumerate(prompts)]
    frames = [decode_frame(decoder, sequences) for _ in range(frame_count)]
    for sequence in sequences:
        decoder.remove_sequence(sequence)
    return np.concatenate(np.array(frames), axis=1)


def generate_with_transformers(
    model: Any, prompts: Sequence[list[int]], frame_count: int, sampling: SamplingParameters
) -> np.ndarray:
    """Return the codes of `model.generate`, [prompts, frame_count * slots], with illegal tokens masked."""
    width = max(map(len, prompts))
    input_ids = torch.tensor([[tokens.PAD_ID] * (width - len(ids)) + ids for ids in prompts], device=model.device)
    slot_masks = torch.full((SLOT_COUNT, model.config.vocab_size), -torch.inf, device=model.device)
    for slot in range(SLOT_COUNT):
        slot_masks[slot].narrow(0, tokens.get_first_token_id(slot), tokens.CODEBOOK_SIZE).zero_()
    is_sampled = sampling.temperature > 0
    output_ids = model.generate(
        input_ids,
        attention_mask=input_ids != tokens.PAD_ID,
        logits_processor=[lambda ids, scores: scores + slot_masks[(ids.shape[1] - width) % SLOT_COUNT]],
        max_new_tokens=frame_count * SLOT_COUNT,
        pad_token_id=tokens.PAD_ID,
        do_sample=is_sampled,
        **(asdict(sampling) if is_sampled else {"repetition_penalty": sampling.repetition_penalty}),
    )
    return (output_ids[:, width:].cpu().numpy() - tokens.FIRST_AUDIO_TOKEN_ID) % tokens.CODEBOOK_SIZE


def measure_token_rate(generate: Callable[[], np.ndarray]) -> float:
    """Return the tokens per second of one call, including its prefill."""
    start_time = time.perf_counter()
    return generate().size / (time.perf_counter() - start_time)


def time_stream(
    batcher: ContinuousBatcher, snac_decoder: SnacDecoder, prompt_ids: list[int], seed: int
) -> StreamTiming:
    """Time one request from its prompt to its samples on the host."""
    start_time = time.perf_counter()
    arrivals = [
        (time.perf_counter() - start_time, len(samples) / SAMPLE_RATE_HZ)
        for _, samples in batcher.generate_audio([prompt_ids], [seed], SamplingParameters(), snac_decoder)
        if isinstance(samples, np.ndarray)
    ]
    first_chunk_latency_s = playback_end_s = arrivals[0][0]
    audio_duration_s = 0.0
    for arrival_s, chunk_duration_s in arrivals:
        playback_end_s = max(playback_end_s, arrival_s) + chunk_duration_s
        audio_duration_s += chunk_duration_s
    underrun_s = max(0.0, playback_end_s - first_chunk_latency_s - audio_duration_s)
    return StreamTiming(first_chunk_latency_s, audio_duration_s / arrivals[-1][0], underrun_s)


def format_spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def report_token_rates(model: Any, decoder: FrameDecoder, frame_count: int, round_count: int) -> None:
    print("Tokens per second without SNAC: median (range)")
    for batch_size in (size for size in BATCH_SIZES if size <= decoder.max_batch_size):
        prompts = create_prompts(batch_size)
        generators = [partial(generate_with_sikia, decoder), partial(generate_with_transformers, model)]
        rates: list[list[float]] = [[], []]
        # The first round is a warm-up at full length, since attention kernels may be planned once per context length.
        for _ in range(1 + round_count):
            for generator_rates, generate in zip(rates, generators, strict=True):
                generator_rates.append(
                    measure_token_rate(partial(generate, prompts, frame_count, SamplingParameters()))
                )
        sikia_rates, baseline_rates = (generator_rates[1:] for generator_rates in rates)
        print(
            f"  batch {batch_size}: {format_spread(sikia_rates)}; "
            f"transformers.generate {format_spread(baseline_rates)}; "
            f"{statistics.median(sikia_rates) / statistics.median(baseline_rates):.1f}x"
        )


def report_streams(decoder: FrameDecoder, snac_decoder: SnacDecoder, frame_count: int, round_count: int) -> None:
    print("Streams that start together, one thread each, with SNAC")
    batcher = ContinuousBatcher(decoder)
    real_time_stream_count = 0
    # The frame limit ends each stream.
    with patch.object(tokens, "MAX_FRAME_COUNT", frame_count), patch.object(tokens, "MARGIN_FRAME_COUNT", frame_count):
        time_stream(batcher, snac_decoder, create_prompts(1)[0], seed=0)
        for stream_count in STREAM_COUNTS:
            timings: list[StreamTiming] = []
            with ThreadPoolExecutor(stream_count) as clients:
                for _ in range(round_count):
                    prompts = create_prompts(stream_count)
                    timings += clients.map(partial(time_stream, batcher, snac_decoder), prompts, range(stream_count))
            min_speed = min(timing.speed for timing in timings)
            latencies_ms = [1000 * timing.first_chunk_latency_s for timing in timings]
            print(
                f"  {stream_count}: first chunk in {format_spread(latencies_ms)} ms; "
                f"slowest stream {min_speed:.2f}x real time; "
                f"worst underrun {1000 * max(timing.underrun_s for timing in timings):.0f} ms"
            )
            if min_speed <= 1:
                break
            real_time_stream_count = stream_count
    print(f"Streams at once, each faster than real time: {real_time_stream_count}, of {STREAM_COUNTS} tried")


def main() -> None:
    device = select_device()
    is_cpu = device.type == "cpu"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shape", choices=LLAMA_SHAPES, default="small" if is_cpu else "3b")
    parser.add_argument("--frames", type=int, default=CPU_FRAME_COUNT if is_cpu else GPU_FRAME_COUNT)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--eager", action="store_true", help="measure the fallback that runs without CUDA graphs")
    parser.add_argument("--streams-only", action="store_true", help="skip the comparison with transformers")
    arguments = parser.parse_args()
    if not 6 <= arguments.frames <= tokens.MAX_FRAME_COUNT:
        parser.error(f"--frames must be in [6, {tokens.MAX_FRAME_COUNT}], got {arguments.frames}.")

    model = create_llama(arguments.shape, device, torch.bfloat16 if arguments.shape == "3b" else torch.float32)
    start_time = time.perf_counter()
    decoder = FrameDecoder(model, use_cuda_graph=not arguments.eager)
    snac_decoder = create_snac_decoder(device, use_cuda_graph=not arguments.eager)
    device_name = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    print(f"{device_name}; torch {torch.__version__}; transformers {transformers.__version__}")
    print(
        f"{arguments.shape} shape, {model.dtype}; "
        f"{arguments.frames} frames ({arguments.frames * FRAME_DURATION_S:.1f} s) "
        f"per prompt; batch limit {decoder.max_batch_size}; set-up {time.perf_counter() - start_time:.1f} s; "
        f"CUDA graphs: language model {decoder.uses_cuda_graph}, SNAC {snac_decoder.uses_cuda_graph}"
    )
    if not arguments.streams_only:
        report_token_rates(model, decoder, arguments.frames, arguments.rounds)
    report_streams(decoder, snac_decoder, arguments.frames, arguments.rounds)
    if device.type == "cuda":
        print(f"Peak GPU memory: {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
