"""Orpheus's decode step, sampler, continuous batching and SNAC streaming, against `transformers` and `snac`.

These run on a CPU. `benchmarks.orpheus_gpu_checks` covers the CUDA graphs.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from sikia.backends.errors import InputError, ModelError
from sikia.backends.tts.orpheus import tokens
from sikia.backends.tts.orpheus.tokens import SamplingParameters, build_prompt
from tests.helpers import tiny_models

pytestmark = pytest.mark.model

PROMPTS = [build_prompt(range(5 + index, 8 + 6 * index)) for index in range(4)]
GREEDY = SamplingParameters(temperature=0)
FRAME_COUNT = 4
SNAC_FRAMES = [tuple(frame) for frame in np.random.default_rng(0).integers(0, 4096, (15, 7)).tolist()]


class PassThroughCodec:
    """A replacement for `SnacDecoder` whose chunks are the codes of one frame each."""

    def decode_next_chunks(self, streams):
        chunks = {}
        for stream in streams:
            if stream.decoded_frame_count < len(stream.frames):
                chunks[stream] = np.array(stream.frames[stream.decoded_frame_count])
                stream.decoded_frame_count += 1
        return chunks


def create_llama(**config_overrides):
    """Return a Llama with Orpheus's RoPE scaling and three query heads per KV head, and with peaked attention."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    rope_parameters = {"rope_type": "llama3", "rope_theta": 500_000.0, "factor": 32.0}
    rope_parameters |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
    config = {"vocab_size": 156_939, "hidden_size": 24, "intermediate_size": 64, "num_hidden_layers": 2}
    config |= {"num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 16, "initializer_range": 0.2}
    config |= {"rope_parameters": rope_parameters, "tie_word_embeddings": True}
    model = LlamaForCausalLM(LlamaConfig(**config | config_overrides)).eval().requires_grad_(False)
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight.uniform_(0.5, 1.5)
    return model


@pytest.fixture(scope="module")
def llama():
    return create_llama()


@pytest.fixture
def create_batcher(llama, monkeypatch):
    from sikia.backends.tts.orpheus.batching import ContinuousBatcher
    from sikia.backends.tts.orpheus.frame_decoder import FrameDecoder

    monkeypatch.setattr(tokens, "MAX_FRAME_COUNT", FRAME_COUNT)

    def create_recording_batcher(max_batch_size=4, check_preemption=lambda: None):
        """Return a batcher, and the mock that records its calls of `decode_frame`."""
        decoder = FrameDecoder(llama, max_batch_size)
        decoder.decode_frame = Mock(wraps=decoder.decode_frame)
        return ContinuousBatcher(decoder, check_preemption), decoder.decode_frame

    return create_recording_batcher


def start_request(batcher, prompt_index, sampling=GREEDY):
    return batcher.generate_audio([PROMPTS[prompt_index]], [prompt_index], sampling, PassThroughCodec())


def collect_token_ids(outputs):
    return tiny_models.frames_to_token_ids(output.tolist() for _, output in outputs if isinstance(output, np.ndarray))


def get_batch_sizes(decode_frame):
    return [len(call.args[0]) for call in decode_frame.call_args_list]


def generate_with_transformers(llama, prompt_index, repetition_penalty=1.1):
    import torch

    prompt_ids = PROMPTS[prompt_index]

    def mask_illegal_tokens(input_ids, scores):
        first_id = 128266 + 4096 * ((input_ids.shape[1] - len(prompt_ids)) % 7)
        mask = torch.full_like(scores, -torch.inf)
        mask[:, first_id : first_id + 4096] = 0
        return scores + mask

    output_ids = llama.generate(
        torch.tensor([prompt_ids]),
        logits_processor=[mask_illegal_tokens],
        max_new_tokens=7 * FRAME_COUNT,
        repetition_penalty=repetition_penalty,
        do_sample=False,
    )
    return output_ids[0, len(prompt_ids) :].tolist()


# A penalty below 1 rewards repeats, which a random model would otherwise seldom produce.
@pytest.mark.parametrize("repetition_penalty", [1.1, 0.2])
def test_greedy_decoding_equals_transformers(llama, create_batcher, repetition_penalty):
    batcher, _ = create_batcher()
    outputs = start_request(batcher, 3, SamplingParameters(temperature=0, repetition_penalty=repetition_penalty))
    assert collect_token_ids(outputs) == generate_with_transformers(llama, 3, repetition_penalty)


def test_requests_that_join_and_leave_equal_transformers(llama, create_batcher):
    batcher, decode_frame = create_batcher(max_batch_size=2)
    requests = [start_request(batcher, index) for index in range(3)]
    first_outputs = [next(request) for request in requests]
    for index, request in enumerate(requests):
        assert collect_token_ids([first_outputs[index], *request]) == generate_with_transformers(llama, index)
    # Each request decodes five frames. The second starts one frame late, and the third when the first has left.
    assert get_batch_sizes(decode_frame) == [1, 2, 2, 2, 2, 2, 1, 1, 1, 1]


def test_padded_batch_and_chunked_prefill_of_cuda_graph_equal_transformers(llama, monkeypatch):
    from sikia.backends.tts.orpheus import frame_decoder
    from sikia.backends.tts.orpheus.batching import ContinuousBatcher
    from sikia.backends.tts.orpheus.llama import create_eager_kernels

    def create_uncaptured_graph(function, example_inputs, device):
        function(*example_inputs)

        def replay(inputs):
            assert [(tensor.shape, tensor.dtype) for tensor in inputs] == [
                (tensor.shape, tensor.dtype) for tensor in example_inputs
            ]
            return function(*inputs)

        return SimpleNamespace(replay=replay)

    kernel_module = SimpleNamespace(TRITON_KERNELS=create_eager_kernels(context_length=64))
    monkeypatch.setitem(sys.modules, "sikia.backends.tts.orpheus.triton_kernels", kernel_module)
    monkeypatch.setattr(frame_decoder, "CudaGraph", create_uncaptured_graph)
    monkeypatch.setattr(tokens, "MAX_FRAME_COUNT", FRAME_COUNT)
    decoder = frame_decoder.FrameDecoder(llama, max_batch_size=2)
    # Unlike the Triton kernels, eager attention reads the uninitialised part of the padding's cache row.
    for layer_cache in decoder._cache:
        layer_cache.zero_()
    decoder._prefill_graph, decoder._frame_graph = decoder._capture_graphs()

    outputs = list(ContinuousBatcher(decoder).generate_audio(PROMPTS, range(4), GREEDY, PassThroughCodec()))
    for index in range(4):
        prompt_outputs = [output for output in outputs if output[0] == index]
        assert collect_token_ids(prompt_outputs) == generate_with_transformers(llama, index)


def test_sampled_tokens_do_not_depend_on_batch_or_on_previous_use_of_cache_row(create_batcher):
    samplings = [
        SamplingParameters(temperature=1 + index, top_k=20 * index, repetition_penalty=0.5) for index in range(4)
    ]
    expected_ids = [
        collect_token_ids(start_request(create_batcher()[0], index, samplings[index])) for index in range(4)
    ]
    batcher, _ = create_batcher(max_batch_size=3)
    with ThreadPoolExecutor(4) as executor:
        actual_ids = executor.map(
            lambda index: collect_token_ids(start_request(batcher, index, samplings[index])), range(4)
        )
        assert list(actual_ids) == expected_ids


def test_concurrent_threads_share_decode_steps(create_batcher):
    barrier, has_waited = Barrier(4, timeout=60), []

    def wait_for_all_threads():
        if not has_waited:
            barrier.wait()
            has_waited.append(True)

    batcher, decode_frame = create_batcher(check_preemption=wait_for_all_threads)
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda index: list(start_request(batcher, index)), range(4)))
    assert get_batch_sizes(decode_frame) == [4] * (FRAME_COUNT + 1)


def test_closed_request_leaves_batch(create_batcher):
    batcher, decode_frame = create_batcher()
    abandoned_request = start_request(batcher, 0)
    next(abandoned_request)
    abandoned_request.close()
    list(start_request(batcher, 1))
    assert set(get_batch_sizes(decode_frame)) == {1}


def test_request_cancelled_within_frame_does_not_affect_next_request(llama, create_batcher):
    check_preemption = Mock(side_effect=[None, None, None, InterruptedError])
    batcher, _ = create_batcher(max_batch_size=1, check_preemption=check_preemption)
    with pytest.raises(InterruptedError):
        next(start_request(batcher, 0))
    check_preemption.side_effect = None
    assert collect_token_ids(start_request(batcher, 1)) == generate_with_transformers(llama, 1)


def test_batcher_recovers_after_decoding_error(llama, create_batcher):
    batcher, decode_frame = create_batcher(max_batch_size=1)
    decode_frame.side_effect = MemoryError
    with pytest.raises(MemoryError):
        next(start_request(batcher, 0))
    decode_frame.side_effect = None
    assert collect_token_ids(start_request(batcher, 1)) == generate_with_transformers(llama, 1)


def test_overlong_prompt_fails_without_affecting_batch(llama, create_batcher):
    batcher, _ = create_batcher()
    request = start_request(batcher, 0)
    first_output = next(request)
    with pytest.raises(InputError, match="at most 256 tokens, got 306"):
        next(batcher.generate_audio([build_prompt([5] * 300)], [0], GREEDY, PassThroughCodec()))
    assert collect_token_ids([first_output, *request]) == generate_with_transformers(llama, 0)


def test_untrained_model_follows_grammar_and_reports_missing_stop(create_batcher):
    *outputs, (_, error) = start_request(create_batcher()[0], 0, SamplingParameters())
    assert len(tokens.parse_frames(collect_token_ids(outputs))) == FRAME_COUNT
    assert error.flag == "no_clean_stop"


def test_decoder_does_not_stop_before_first_frame():
    import torch

    from sikia.backends.tts.orpheus.batching import ContinuousBatcher
    from sikia.backends.tts.orpheus.frame_decoder import FrameDecoder

    # Every hidden state is positive in channel 0, and only the end-of-speech token has a large weight there.
    llama = create_llama(tie_word_embeddings=False)
    llama.get_input_embeddings().weight[:, 0] = 1000
    llama.get_output_embeddings().weight[128258] = 100 * torch.eye(24)[0]
    outputs = list(start_request(ContinuousBatcher(FrameDecoder(llama, 1)), 0))
    assert [output.shape for _, output in outputs] == [(7,)]


@pytest.mark.parametrize(
    ("config_overrides", "expected_message"),
    [({"vocab_size": 100}, "vocab_size must be at least 156,938"), ({"mlp_bias": True}, "mlp_bias=True")],
)
def test_frame_decoder_rejects_unsupported_llama(config_overrides, expected_message):
    from sikia.backends.tts.orpheus.frame_decoder import FrameDecoder

    with pytest.raises(ModelError, match=expected_message):
        FrameDecoder(create_llama(**config_overrides))


@pytest.mark.parametrize(("temperature", "top_k", "top_p"), [(0.4, 50, 0.95), (1.5, 5, 1.0), (1.0, 300, 0.5)])
def test_sampler_has_distribution_of_transformers(temperature, top_k, top_p):
    import torch
    import transformers

    from sikia.backends.tts.orpheus.frame_decoder import apply_repetition_penalty, sample_tokens

    logits = torch.randn((1, 300), generator=torch.Generator().manual_seed(0))
    previous_ids = torch.arange(0, 300, 3)[None]
    processors = [
        transformers.RepetitionPenaltyLogitsProcessor(1.1),
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k),
        transformers.TopPLogitsWarper(top_p),
    ]
    expected = transformers.LogitsProcessorList(processors)(previous_ids, logits.clone()).softmax(-1)[0].numpy()

    # Evenly spaced quantiles recover each probability to within 1 / sample_count.
    sample_count = 2000
    quantiles = (torch.arange(sample_count) + 0.5) / sample_count
    penalised_logits = apply_repetition_penalty(logits, torch.arange(300)[None] % 3 == 0, torch.tensor([1.1]))
    parameters = (torch.full([sample_count], value) for value in (temperature, top_k, top_p))
    samples = sample_tokens(penalised_logits.expand(sample_count, -1), *parameters, quantiles)
    actual = np.bincount(samples, minlength=300) / sample_count
    assert np.array_equal(actual > 0, expected > 0)
    np.testing.assert_allclose(actual, expected, atol=1 / sample_count)


def create_snac():
    """Return a SNAC with the receptive field of the 24 kHz model, and fewer channels."""
    import torch

    from sikia.backends.tts.orpheus.snac_decoder import SNAC

    torch.manual_seed(0)
    rates = {"encoder_rates": [2, 4, 8, 8], "decoder_rates": [8, 8, 4, 2], "vq_strides": [4, 2, 1]}
    return SNAC(24_000, encoder_dim=4, decoder_dim=64, attn_window_size=None, **rates)


def create_snac_decoder(snac, batch_size=1, has_fixed_shape=False):
    import torch

    from sikia.backends.tts.orpheus.snac_decoder import SnacDecoder

    decoder = SnacDecoder(snac, torch.device("cpu"), batch_size)
    if has_fixed_shape:
        # The windows and the padding of a CUDA graph, without the capture.
        decoder._graph = SimpleNamespace(replay=lambda inputs: decoder._forward(*inputs))
    return decoder


@pytest.mark.parametrize("has_fixed_shape", [False, True])
@pytest.mark.parametrize("frame_count", [1, 7, 15])
def test_chunked_decoding_equals_snac_without_noise(frame_count, has_fixed_shape):
    import torch

    snac, frames = create_snac(), SNAC_FRAMES[:frame_count]
    for module in snac.modules():
        if type(module).__name__ == "NoiseBlock":
            module.linear.parametrizations.weight.original0.data.zero_()
    levels = [[frame[slot] for frame in frames for slot in slots] for slots in ([0], [1, 4], [2, 3, 5, 6])]
    expected_samples = snac.decode([torch.tensor([level]) for level in levels]).detach().numpy().ravel()
    chunks = create_snac_decoder(snac, has_fixed_shape=has_fixed_shape).decode_utterance(frames, 0)
    np.testing.assert_allclose(np.concatenate(list(chunks)), expected_samples, atol=1e-6)


@pytest.mark.parametrize("has_fixed_shape", [False, True])
def test_batched_streaming_equals_decoding_each_utterance_alone(has_fixed_shape):
    from sikia.backends.tts.orpheus.snac_decoder import SnacStream

    snac = create_snac()
    decoder = create_snac_decoder(snac, batch_size=2, has_fixed_shape=has_fixed_shape)
    utterances = [SNAC_FRAMES, SNAC_FRAMES[::-1], SNAC_FRAMES[:6]]
    chunks_by_stream = {SnacStream(seed): [] for seed in range(len(utterances))}
    for frame_count in range(1, len(SNAC_FRAMES) + 2):
        for stream, frames in zip(chunks_by_stream, utterances, strict=True):
            stream.frames, stream.is_complete = frames[:frame_count], frame_count > len(frames)
        while samples_by_stream := decoder.decode_next_chunks(chunks_by_stream):
            for stream, samples in samples_by_stream.items():
                chunks_by_stream[stream].append(samples)

    for stream, chunks in chunks_by_stream.items():
        expected_chunks = list(create_snac_decoder(snac).decode_utterance(stream.frames, stream.seed))
        np.testing.assert_allclose(np.concatenate(chunks), np.concatenate(expected_chunks), atol=1e-6)
