"""Attention and SwiGLU as fused Triton kernels, for CUDA graphs.

PyTorch's attention needs one context length for the whole batch, and a graph would fix it at the cache's full length.
The kernels here read each token's length from `positions` on the device. As in Flash-Decoding (Dao et al., 2023), the
context is split among several programs, whose results are then merged. A token's splits depend only on its own
position, so its result does not depend on the rest of the batch.
"""

# Triton reads a kernel's annotations as types of its own language, which has none for a tensor argument.
# ruff: noqa: ANN001, ANN202
# mypy: ignore-errors

import torch
import triton
import triton.language as tl
from torch import Tensor

from sikia.backends.tts.orpheus.llama import LlamaKernels

SPLIT_COUNT = 4
KEY_BLOCK_SIZE = 64
WARP_COUNT = 4
PIPELINE_STAGE_COUNT = 2
# The smallest operand that `tl.dot` accepts.
MIN_QUERY_BLOCK_SIZE = 16
SWIGLU_BLOCK_SIZE = 1024


def compute_attention_with_triton(
    qkv: Tensor, rope: Tensor, layer_cache: Tensor, cache_rows: Tensor, positions: Tensor
) -> Tensor:
    """Compute `llama.compute_attention` on contiguous tensors. The head size must be a power of two, 16 or more."""
    batch_size = len(qkv)
    _, _, kv_head_count, max_length, head_size = layer_cache.shape
    query_head_count = qkv.shape[1] // head_size - 2 * kv_head_count
    queries = qkv.new_empty((batch_size, query_head_count, head_size))
    split_outputs = qkv.new_empty((batch_size, query_head_count, SPLIT_COUNT, head_size), dtype=torch.float32)
    split_log_sums = qkv.new_empty((batch_size, query_head_count, SPLIT_COUNT), dtype=torch.float32)
    output = qkv.new_empty((batch_size, query_head_count * head_size))
    shape = (query_head_count, kv_head_count, max_length, head_size)

    _rotate_and_cache[batch_size, query_head_count + 2 * kv_head_count](
        qkv, rope, layer_cache, cache_rows, positions, queries, *shape, num_warps=1
    )
    _attend_to_split[SPLIT_COUNT, kv_head_count, batch_size](
        queries,
        layer_cache,
        cache_rows,
        positions,
        split_outputs,
        split_log_sums,
        *shape,
        scale=head_size**-0.5,
        split_count=SPLIT_COUNT,
        query_block_size=max(MIN_QUERY_BLOCK_SIZE, triton.next_power_of_2(query_head_count // kv_head_count)),
        key_block_size=KEY_BLOCK_SIZE,
        num_warps=WARP_COUNT,
        num_stages=PIPELINE_STAGE_COUNT,
    )
    _merge_splits[(batch_size * query_head_count,)](
        split_outputs, split_log_sums, output, SPLIT_COUNT, head_size, num_warps=1
    )
    return output


def compute_swiglu_with_triton(gate_up: Tensor) -> Tensor:
    """Compute `llama.compute_swiglu` on a contiguous tensor."""
    batch_size, width = len(gate_up), gate_up.shape[1] // 2
    output = gate_up.new_empty((batch_size, width))
    _apply_swiglu[batch_size, triton.cdiv(width, SWIGLU_BLOCK_SIZE)](gate_up, output, width, SWIGLU_BLOCK_SIZE)
    return output


TRITON_KERNELS = LlamaKernels(compute_attention_with_triton, compute_swiglu_with_triton)


@triton.jit
def _apply_swiglu(gate_up, output, width: tl.constexpr, block_size: tl.constexpr):
    token_index = tl.program_id(0)
    channels = tl.program_id(1) * block_size + tl.arange(0, block_size)
    is_channel = channels < width
    gate = tl.load(gate_up + 2 * token_index * width + channels, mask=is_channel).to(tl.float32)
    up = tl.load(gate_up + (2 * token_index + 1) * width + channels, mask=is_channel).to(tl.float32)
    tl.store(output + token_index * width + channels, gate * tl.sigmoid(gate) * up, mask=is_channel)


@triton.jit
def _rotate_and_cache(
    qkv,
    rope,
    layer_cache,
    cache_rows,
    positions,
    queries,
    query_head_count: tl.constexpr,
    kv_head_count: tl.constexpr,
    max_length: tl.constexpr,
    head_size: tl.constexpr,
):
    """For one head of one token: apply RoPE unless it is a value head, and store it in `queries` or the cache."""
    token_index = tl.program_id(0)
    head_index = tl.program_id(1)
    channels = tl.arange(0, head_size)
    head = qkv + (token_index * (query_head_count + 2 * kv_head_count) + head_index) * head_size
    vector = tl.load(head + channels).to(tl.float32)
    if head_index < query_head_count + kv_head_count:
        swapped_halves = tl.load(head + (channels + head_size // 2) % head_size).to(tl.float32)
        cosines = tl.load(rope + 2 * token_index * head_size + channels).to(tl.float32)
        sines = tl.load(rope + (2 * token_index + 1) * head_size + channels).to(tl.float32)
        vector = vector * cosines + tl.where(channels < head_size // 2, -swapped_halves, swapped_halves) * sines
    if head_index < query_head_count:
        tl.store(queries + (token_index * query_head_count + head_index) * head_size + channels, vector)
    else:
        # Key heads precede value heads, both in `qkv` and in a cache row.
        cache_head = tl.load(cache_rows + token_index) * 2 * kv_head_count + head_index - query_head_count
        position = tl.load(positions + token_index)
        tl.store(layer_cache + (cache_head * max_length + position) * head_size + channels, vector)


@triton.jit
def _attend_to_split(
    queries,
    layer_cache,
    cache_rows,
    positions,
    split_outputs,
    split_log_sums,
    query_head_count: tl.constexpr,
    kv_head_count: tl.constexpr,
    max_length: tl.constexpr,
    head_size: tl.constexpr,
    scale: tl.constexpr,
    split_count: tl.constexpr,
    query_block_size: tl.constexpr,
    key_block_size: tl.constexpr,
):
    """For the query heads of one KV head of one token: attend to one split of the context, by online softmax."""
    split_index = tl.program_id(0)
    kv_head_index = tl.program_id(1)
    token_index = tl.program_id(2)
    context_length = tl.load(positions + token_index).to(tl.int32) + 1
    split_length = tl.cdiv(context_length, split_count * key_block_size) * key_block_size
    split_start = split_index * split_length
    split_end = tl.minimum(split_start + split_length, context_length)

    group_size: tl.constexpr = query_head_count // kv_head_count
    group_offsets = tl.arange(0, query_block_size)
    is_query = group_offsets < group_size
    query_indices = token_index * query_head_count + kv_head_index * group_size + group_offsets
    result_indices = query_indices * split_count + split_index
    if split_start >= context_length:
        tl.store(split_log_sums + result_indices, float("-inf"), mask=is_query)
        return

    channels = tl.arange(0, head_size)[None, :]
    query_block = tl.load(queries + query_indices[:, None] * head_size + channels, mask=is_query[:, None], other=0.0)
    cache_head = tl.load(cache_rows + token_index) * 2 * kv_head_count + kv_head_index
    keys = layer_cache + cache_head * max_length * head_size
    values = keys + kv_head_count * max_length * head_size

    max_score = tl.full([query_block_size], float("-inf"), tl.float32)
    weight_sum = tl.zeros([query_block_size], tl.float32)
    weighted_values = tl.zeros([query_block_size, head_size], tl.float32)
    for block_start in range(split_start, split_end, key_block_size):
        key_positions = block_start + tl.arange(0, key_block_size)
        is_visible = key_positions < split_end
        offsets = key_positions[:, None] * head_size + channels
        key_block = tl.load(keys + offsets, mask=is_visible[:, None], other=0.0)
        value_block = tl.load(values + offsets, mask=is_visible[:, None], other=0.0)
        # "ieee" keeps float32 weights from being rounded to TF32. It has no effect on 16-bit types.
        scores = tl.dot(query_block, tl.trans(key_block), input_precision="ieee") * scale
        scores = tl.where(is_visible[None, :], scores, float("-inf"))
        new_max_score = tl.maximum(max_score, tl.max(scores, 1))
        correction = tl.exp(max_score - new_max_score)
        weights = tl.exp(scores - new_max_score[:, None])
        weight_sum = weight_sum * correction + tl.sum(weights, 1)
        block_output = tl.dot(weights.to(value_block.dtype), value_block, input_precision="ieee")
        weighted_values = weighted_values * correction[:, None] + block_output
        max_score = new_max_score

    split_output = weighted_values / weight_sum[:, None]
    tl.store(split_outputs + result_indices[:, None] * head_size + channels, split_output, mask=is_query[:, None])
    tl.store(split_log_sums + result_indices, max_score + tl.log(weight_sum), mask=is_query)


@triton.jit
def _merge_splits(split_outputs, split_log_sums, output, split_count: tl.constexpr, head_size: tl.constexpr):
    """For one query head of one token: average the splits' outputs, weighted by their softmax denominators."""
    query_index = tl.program_id(0)
    result_indices = query_index * split_count + tl.arange(0, split_count)
    channels = tl.arange(0, head_size)
    log_sums = tl.load(split_log_sums + result_indices)
    weights = tl.exp(log_sums - tl.max(log_sums, 0))
    # An empty split has no output.
    has_output = log_sums[:, None] > float("-inf")
    outputs = tl.load(split_outputs + result_indices[:, None] * head_size + channels[None, :], has_output, other=0.0)
    tl.store(output + query_index * head_size + channels, tl.sum(outputs * weights[:, None], 0) / tl.sum(weights, 0))
