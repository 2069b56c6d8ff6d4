"""A Llama forward pass over a static key-value (KV) cache, in which every token has its own cache row and position.

One function serves both phases of generation. In decoding, the batch holds one token of each sequence. In prefill, it
holds consecutive tokens of a prompt. No shape depends on a tensor's values, so the pass can be a CUDA graph.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sikia.backends.errors import ModelError


@dataclass(frozen=True)
class LlamaKernels:
    """The operations that have both a PyTorch implementation, below, and a fused one in `triton_kernels`."""

    compute_attention: Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]
    compute_swiglu: Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class LlamaLayerWeights:
    """One decoder layer. Projections that share an input are concatenated, so that each group is one matmul."""

    attention_norm: Tensor
    qkv_projection: Tensor
    output_projection: Tensor
    mlp_norm: Tensor
    gate_up_projection: Tensor
    down_projection: Tensor


class StaticLlama:
    """The weights of a `transformers.LlamaForCausalLM`, which stay shared with it, for up to `max_length` positions."""

    def __init__(self, model: Any, max_length: int) -> None:
        _validate_architecture(model)
        self.embeddings: Tensor = model.get_input_embeddings().weight.detach()
        self.output_embeddings: Tensor = model.get_output_embeddings().weight.detach()
        self.device = self.embeddings.device
        self._layers = [_extract_layer_weights(layer) for layer in model.model.layers]
        self._final_norm: Tensor = model.model.norm.weight.detach()
        self._norm_epsilon: float = model.config.rms_norm_eps
        self._cache_row_shape = torch.Size((2, model.config.num_key_value_heads, max_length, model.config.head_dim))
        # The model's own module applies its RoPE scaling.
        cosines, sines = model.model.rotary_emb(self.embeddings, torch.arange(max_length, device=self.device)[None])
        self._rope_table = torch.stack([cosines[0], sines[0]], dim=1).contiguous()

    @property
    def cache_row_bytes(self) -> int:
        return len(self._layers) * self._cache_row_shape.numel() * self.embeddings.element_size()

    def allocate_cache(self, row_count: int) -> list[Tensor]:
        """Return an uninitialised KV cache: per layer, [row_count, 2, KV heads, max_length, head size]."""
        return [self.embeddings.new_empty((row_count, *self._cache_row_shape)) for _ in self._layers]

    def forward(
        self, token_ids: Tensor, cache_rows: Tensor, positions: Tensor, cache: list[Tensor], kernels: LlamaKernels
    ) -> Tensor:
        """Add the tokens to `cache` and return their final hidden states, [batch, hidden size].

        `token_ids`, `cache_rows` and `positions` have shape [batch].
        """
        hidden_states = functional.embedding(token_ids, self.embeddings)
        rope = self._rope_table[positions]
        for layer, layer_cache in zip(self._layers, cache, strict=True):
            qkv = functional.linear(self._normalise(hidden_states, layer.attention_norm), layer.qkv_projection)
            attention_output = kernels.compute_attention(qkv, rope, layer_cache, cache_rows, positions)
            # addmm_ adds the residual inside the matmul kernel.
            hidden_states.addmm_(attention_output, layer.output_projection.T)
            gate_up = functional.linear(self._normalise(hidden_states, layer.mlp_norm), layer.gate_up_projection)
            hidden_states.addmm_(kernels.compute_swiglu(gate_up), layer.down_projection.T)
        return self._normalise(hidden_states, self._final_norm)

    def _normalise(self, hidden_states: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(hidden_states, [len(weight)], weight, self._norm_epsilon)


def create_eager_kernels(context_length: int) -> LlamaKernels:
    """Return the PyTorch implementations, for tokens at positions below `context_length`."""
    return LlamaKernels(partial(compute_attention, context_length=context_length), compute_swiglu)


def compute_swiglu(gate_up: Tensor) -> Tensor:
    """Return SiLU(gate) * up, for the concatenated projections `gate_up`, [batch, 2 * intermediate size]."""
    gate, up = gate_up.chunk(2, dim=-1)
    return functional.silu(gate) * up


def compute_attention(
    qkv: Tensor, rope: Tensor, layer_cache: Tensor, cache_rows: Tensor, positions: Tensor, context_length: int
) -> Tensor:
    """Apply RoPE, write the keys and values to `layer_cache`, and compute causal grouped-query attention.

    Args:
        qkv: The query, key and value projections, [batch, (query heads + 2 * KV heads) * head size].
        rope: The cosines and sines of each token's position, [batch, 2, head size].
        layer_cache: [cache rows, 2, KV heads, max length, head size]. The rows in use must hold no NaN.
        cache_rows: The cache row of each token, [batch].
        positions: The position of each token in its row, [batch].
        context_length: An upper bound on `positions + 1`.

    Returns:
        The attention output, [batch, query heads * head size].
    """
    batch_size = len(qkv)
    _, _, kv_head_count, _, head_size = layer_cache.shape
    heads = qkv.view(batch_size, -1, head_size)
    queries_and_keys, values = heads[:, :-kv_head_count], heads[:, -kv_head_count:]
    first_half, second_half = queries_and_keys.chunk(2, dim=-1)
    rotated = queries_and_keys * rope[:, :1] + torch.cat([-second_half, first_half], dim=-1) * rope[:, 1:]
    queries, keys = rotated[:, :-kv_head_count], rotated[:, -kv_head_count:]
    layer_cache[cache_rows, :, :, positions] = torch.stack([keys, values], dim=1)

    cached_keys, cached_values = layer_cache[cache_rows, :, :, :context_length].unbind(1)
    causal_mask = torch.arange(context_length, device=qkv.device) <= positions[:, None, None, None]
    # The query heads of one KV head are treated as a sequence of queries, so the cache is not repeated per head.
    grouped_queries = queries.reshape(batch_size, kv_head_count, -1, head_size)
    output = functional.scaled_dot_product_attention(grouped_queries, cached_keys, cached_values, causal_mask)
    return output.reshape(batch_size, -1)


def _validate_architecture(model: Any) -> None:
    config = model.config
    if config.model_type != "llama":
        raise ModelError(f"model_type must be llama for an Orpheus model, got {config.model_type}.")
    if config.hidden_act != "silu" or config.attention_bias or config.mlp_bias:
        raise ModelError(
            f"An Orpheus model must have hidden_act=silu and no biases, got hidden_act={config.hidden_act}, "
            f"attention_bias={config.attention_bias} and mlp_bias={config.mlp_bias}."
        )
    if getattr(config, "quantization_config", None):
        raise ModelError("Quantised weights cannot run in this process. Serve the model with vLLM or llama.cpp.")


def _extract_layer_weights(layer: Any) -> LlamaLayerWeights:
    attention, mlp = layer.self_attn, layer.mlp
    return LlamaLayerWeights(
        attention_norm=layer.input_layernorm.weight.detach(),
        qkv_projection=_fuse_projections(attention.q_proj, attention.k_proj, attention.v_proj),
        output_projection=attention.o_proj.weight.detach(),
        mlp_norm=layer.post_attention_layernorm.weight.detach(),
        gate_up_projection=_fuse_projections(mlp.gate_proj, mlp.up_proj),
        down_projection=mlp.down_proj.weight.detach(),
    )


def _fuse_projections(*projections: torch.nn.Linear) -> Tensor:
    """Concatenate the weights of `projections`, and make each a view of the result so that memory does not double."""
    fused_weight = torch.cat([projection.weight.detach() for projection in projections])
    views = fused_weight.split([projection.out_features for projection in projections])
    for projection, view in zip(projections, views, strict=True):
        projection.weight.data = view
    return fused_weight
