"""The HiFi-GAN vocoder of every VITS voice, on Winograd convolutions. Hidden states are [time, channels].

Each stage upsamples, then averages several residual blocks (multi-receptive-field fusion). A block is a chain of
residual units, each of one or two convolutions. A leaky ReLU precedes every convolution.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.tts.inference.thread_pool import InferenceThreadPool
from sikia.backends.tts.inference.winograd import PolyphaseConvTranspose1d, WinogradConv1d, create_leaky_relu


@dataclass(frozen=True)
class ConvLayerSpec:
    """A leaky ReLU and a convolution or transposed convolution. The names are keys of the vocoder's weights."""

    kernel_name: str
    bias_name: str | None
    stride: int
    dilation: int
    negative_slope: float


@dataclass(frozen=True)
class UpsampleStageSpec:
    upsample: ConvLayerSpec
    blocks: list[list[list[ConvLayerSpec]]]
    """Indexed by block, residual unit and layer."""


@dataclass(frozen=True)
class VocoderSpec:
    stages: list[UpsampleStageSpec]
    conv_post: ConvLayerSpec


class HifiGanConv:
    """A leaky ReLU and a convolution, whose kernel is scaled by `input_gain`."""

    def __init__(self, spec: ConvLayerSpec, weights: Mapping[str, Samples], input_gain: float = 1.0) -> None:
        kernel = weights[spec.kernel_name]
        self._conv = WinogradConv1d(kernel * input_gain, spec.dilation)
        self._activation = create_leaky_relu(spec.negative_slope)
        self._bias = weights[spec.bias_name] if spec.bias_name else np.zeros(len(kernel), np.float32)
        self.receptive_field = self._conv.geometry.left_context

    def __call__(self, hidden_states: Samples, thread_pool: InferenceThreadPool, *residuals: Samples) -> Samples:
        return self._conv(hidden_states, self._activation, self._bias, residuals, thread_pool)


class HifiGanStage:
    """An upsampling stage. It returns the sum of its blocks: the next layer's `input_gain` turns that into the mean."""

    def __init__(self, spec: UpsampleStageSpec, weights: Mapping[str, Samples], input_gain: float) -> None:
        self.stride = spec.upsample.stride
        kernel = weights[spec.upsample.kernel_name] * input_gain
        self._transposed_conv = PolyphaseConvTranspose1d(kernel, weights[str(spec.upsample.bias_name)], self.stride)
        self._activation = create_leaky_relu(spec.upsample.negative_slope)
        self._blocks = [[[HifiGanConv(layer, weights) for layer in unit] for unit in block] for block in spec.blocks]
        # Both are one-sided. The first is in input steps, and the second in upsampled steps.
        self.upsample_receptive_field = self._transposed_conv.geometry.total_context
        self.block_receptive_field = max(
            sum(layer.receptive_field for unit in block for layer in unit) for block in self._blocks
        )

    def upsample(self, hidden_states: Samples, thread_pool: InferenceThreadPool) -> Samples:
        return self._transposed_conv(hidden_states, self._activation, thread_pool)

    def sum_residual_blocks(self, upsampled: Samples, thread_pool: InferenceThreadPool) -> Samples:
        # Empty for the first block. The addition of the running sum is fused into each block's last convolution.
        running_sum: list[Samples] = []
        for block in self._blocks:
            hidden_states = upsampled
            for unit in block:
                residuals = [hidden_states, *running_sum] if unit is block[-1] else [hidden_states]
                for layer in unit[:-1]:
                    hidden_states = layer(hidden_states, thread_pool)
                hidden_states = unit[-1](hidden_states, thread_pool, *residuals)
            running_sum = [hidden_states]
        return running_sum[0]


class HifiGanVocoder:
    """HiFi-GAN after its first convolution. `receptive_field` is one-sided, in input frames."""

    def __init__(self, spec: VocoderSpec, weights: Mapping[str, Samples], thread_pool: InferenceThreadPool) -> None:
        self._thread_pool = thread_pool
        self._stages = []
        input_gain = 1.0
        for stage_spec in spec.stages:
            self._stages.append(HifiGanStage(stage_spec, weights, input_gain))
            input_gain = 1 / len(stage_spec.blocks)
        self._conv_post = HifiGanConv(spec.conv_post, weights, input_gain)

        # For each stage: the upsampled steps of context that all later layers need on each side of a chunk.
        self._context_sizes: list[int] = []
        receptive_field = self._conv_post.receptive_field
        for stage in reversed(self._stages):
            context_size = receptive_field + stage.block_receptive_field
            self._context_sizes.insert(0, context_size)
            receptive_field = math.ceil(context_size / stage.stride) + stage.upsample_receptive_field
        self.receptive_field = receptive_field

    def __call__(self, hidden_states: Samples, start: int, stop: int) -> Samples:
        """Return the waveform of the input frames [`start`, `stop`). Each stage drops context that is not needed."""
        for stage, context_size in zip(self._stages, self._context_sizes, strict=True):
            upsampled = stage.upsample(hidden_states, self._thread_pool)
            start, stop = start * stage.stride, stop * stage.stride
            offset = max(0, start - context_size)
            hidden_states = stage.sum_residual_blocks(upsampled[offset : stop + context_size], self._thread_pool)
            start, stop = start - offset, stop - offset
        samples: Samples = np.tanh(self._conv_post(hidden_states, self._thread_pool)[start:stop, 0])
        return samples
