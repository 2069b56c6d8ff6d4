"""Kokoro's iSTFTNet vocoder, as in StyleTTS 2, on Winograd convolutions. The vocoder is 90% of the model's compute.

Each of two stages upsamples, adds a branch for the harmonic source (the F0 excitation), and averages three residual
blocks. Each convolution of a block follows adaptive instance normalisation (AdaIN), whose scale and shift come from the
style vector, and the Snake activation z + sin²(αz) / α.

AdaIN needs per-channel statistics of the complete utterance. A stage gets them from an `AdainStatisticsProvider`, which
either measures or predicts them. Hidden states have the shape [time, channels].
"""

from collections.abc import Callable, Mapping

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.tts.inference.thread_pool import InferenceThreadPool
from sikia.backends.tts.inference.winograd import PolyphaseConvTranspose1d, WinogradConv1d, create_leaky_relu

UPSAMPLE_STRIDES = (10, 6)
DILATIONS = (1, 3, 5)
BLOCKS_PER_STAGE = 3
INSTANCE_NORM_EPSILON = 1e-5
UPSAMPLE_NEGATIVE_SLOPE = 0.1
OUTPUT_NEGATIVE_SLOPE = 0.01

# Called with the input of each AdaIN layer in order. Returns statistics in the layout of `compute_adain_statistics`.
type AdainStatisticsProvider = Callable[[Samples], Samples]


def compute_adain_statistics(hidden_states: Samples) -> Samples:
    """Return the mean and the log standard deviation of each channel over time, as [2, channels]."""
    mean = np.einsum("tc->c", hidden_states) / len(hidden_states)
    mean_square = np.einsum("tc,tc->c", hidden_states, hidden_states) / len(hidden_states)
    variance = np.maximum(mean_square - mean**2, 0)
    return np.array([mean, np.log(variance + INSTANCE_NORM_EPSILON) / 2], np.float32)


class AdainStatisticsRecorder:
    """An `AdainStatisticsProvider` that measures a complete utterance and records the statistics of every layer."""

    def __init__(self) -> None:
        self.layer_statistics: list[Samples] = []

    def __call__(self, hidden_states: Samples) -> Samples:
        self.layer_statistics.append(compute_adain_statistics(hidden_states))
        return self.layer_statistics[-1]


class AdainSnakeConv:
    """AdaIN, Snake and a convolution.

    Snake equals (u + sin² u) / α with u = αz, so α is folded into the AdaIN scale and 1 / α into the kernel.
    `weight_prefix` is a template such as "resblocks.0.{}1.2", whose field takes "convs", "adain" or "alpha".
    """

    def __init__(
        self, weights: Mapping[str, Samples], weight_prefix: str, dilation: int, thread_pool: InferenceThreadPool
    ) -> None:
        conv_name = weight_prefix.format("convs")
        adain_name = weight_prefix.format("adain")
        self._alpha = weights[weight_prefix.format("alpha")].ravel()
        self._conv = WinogradConv1d(weights[f"{conv_name}.weight"] / self._alpha[:, None], dilation)
        self._bias = weights[f"{conv_name}.bias"]
        self._style_weight = weights[f"{adain_name}.fc.weight"]
        self._style_bias = weights[f"{adain_name}.fc.bias"]
        self._thread_pool = thread_pool

    def __call__(
        self, hidden_states: Samples, style: Samples, get_statistics: AdainStatisticsProvider, *residuals: Samples
    ) -> Samples:
        gamma, beta = np.split(np.einsum("cs,s->c", self._style_weight, style) + self._style_bias, 2)
        mean, log_std = get_statistics(hidden_states)
        scale = self._alpha * (1 + gamma) / np.exp(log_std)
        shift = self._alpha * beta - scale * mean

        def apply_adain_snake(inputs: Samples, out: Samples) -> None:
            np.multiply(inputs, scale, out=out)
            out += shift
            sine = np.sin(out)
            out += np.square(sine, out=sine)

        return self._conv(hidden_states, apply_adain_snake, self._bias, residuals, self._thread_pool)


class AdainResidualBlock:
    """One residual pair of a dilated and an undilated convolution for each of `DILATIONS`."""

    def __init__(self, weights: Mapping[str, Samples], name: str, thread_pool: InferenceThreadPool) -> None:
        self._layer_pairs = [
            (
                AdainSnakeConv(weights, f"{name}.{{}}1.{index}", dilation, thread_pool),
                AdainSnakeConv(weights, f"{name}.{{}}2.{index}", 1, thread_pool),
            )
            for index, dilation in enumerate(DILATIONS)
        ]

    def __call__(self, hidden_states: Samples, style: Samples, get_statistics: AdainStatisticsProvider) -> Samples:
        for dilated_layer, undilated_layer in self._layer_pairs:
            residual = hidden_states
            hidden_states = dilated_layer(hidden_states, style, get_statistics)
            hidden_states = undilated_layer(hidden_states, style, get_statistics, residual)
        return hidden_states


class IstftNetStage:
    """An upsampling stage. It returns the sum of its blocks: the next layer's `input_gain` turns that into the mean."""

    def __init__(
        self, weights: Mapping[str, Samples], stage_index: int, input_gain: float, thread_pool: InferenceThreadPool
    ) -> None:
        kernel = weights[f"ups.{stage_index}.weight"] * input_gain
        bias = weights[f"ups.{stage_index}.bias"]
        self._upsample = PolyphaseConvTranspose1d(kernel, bias, UPSAMPLE_STRIDES[stage_index])
        self._source_block = AdainResidualBlock(weights, f"noise_res.{stage_index}", thread_pool)
        block_indices = range(BLOCKS_PER_STAGE * stage_index, BLOCKS_PER_STAGE * (stage_index + 1))
        self._blocks = [AdainResidualBlock(weights, f"resblocks.{index}", thread_pool) for index in block_indices]
        self._thread_pool = thread_pool

    def __call__(
        self, hidden_states: Samples, harmonic_source: Samples, style: Samples, get_statistics: AdainStatisticsProvider
    ) -> Samples:
        upsampled = self._upsample(hidden_states, create_leaky_relu(UPSAMPLE_NEGATIVE_SLOPE), self._thread_pool)
        block_input = self._source_block(harmonic_source, style, get_statistics)
        block_input[-len(upsampled) :] += upsampled
        if len(block_input) > len(upsampled):  # The second stage has one step of reflection padding at the start.
            block_input[0] += upsampled[1]
        block_sum = self._blocks[0](block_input, style, get_statistics)
        for block in self._blocks[1:]:
            block_sum += block(block_input, style, get_statistics)
        return block_sum


class IstftNetVocoder:
    """The vocoder up to its inverse STFT. `weights` are keyed by their names in Kokoro's PyTorch generator."""

    def __init__(self, weights: Mapping[str, Samples], thread_pool: InferenceThreadPool) -> None:
        mean_gain = 1 / BLOCKS_PER_STAGE
        self.first_stage = IstftNetStage(weights, 0, 1, thread_pool)
        self.second_stage = IstftNetStage(weights, 1, mean_gain, thread_pool)
        self._output_conv = WinogradConv1d(weights["conv_post.weight"] * mean_gain)
        self._output_bias = weights["conv_post.bias"]
        self._thread_pool = thread_pool

    def compute_spectrum(self, hidden_states: Samples) -> Samples:
        """Project the second stage's output to log magnitudes and phases, as [STFT frames, 22]."""
        activation = create_leaky_relu(OUTPUT_NEGATIVE_SLOPE)
        return self._output_conv(hidden_states, activation, self._output_bias, [], self._thread_pool)
