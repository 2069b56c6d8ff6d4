"""Fast float32 1-D convolutions for CPU vocoders. Activations have the shape [time, channels].

`WinogradConv1d` splits its input into overlapping blocks and convolves each by the Toom-Cook method (Lavin and Gray,
2016). An 11-tap kernel then costs 2 multiplications per time step. Every stage is a matrix product, which ONNX Runtime
computes with the best instructions that the CPU has.

The activation function, the convolution and the residual sum are fused and run one tile of time steps at a time. A tile
stays in the CPU cache throughout, and tiles are distributed over threads.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.models.runtime import cache_model, create_onnx_session
from sikia.backends.tts.inference.thread_pool import InferenceThreadPool

# Larger tiles overflow the CPU cache, and smaller ones are dominated by Python's overhead.
TILE_ELEMENT_COUNT = 160_000
# A matrix product with fewer rows is bound by the memory reads of the kernel.
MIN_MATMUL_ROW_COUNT = 64
# A longer block needs fewer multiplications but costlier transforms, and its rounding error triples with every two
# time steps. At this size the relative error is 3e-4.
MAX_BLOCK_SIZE = 20
OUTPUT_STEPS_PER_BLOCK = 8

_WINOGRAD_GRAPH = """
    <ir_version: 9, opset_import: ["" : 17]>
    winograd (float[steps, width] tile, int64[block_size, block_count] block_indices,
              float[block_size, block_size] input_transform, float[block_size, inputs, outputs] kernel,
              float[hop, block_size] output_transform, int64[3] point_major_shape, int64[3] step_major_shape)
        => (float[block_count, hop, output_width] result)
    {
        matrix_shape = Constant<value_ints = [0, -1]>()
        gathered = Gather(tile, block_indices)
        blocks = Reshape(gathered, matrix_shape)
        transformed = MatMul(input_transform, blocks)
        transformed_by_point = Reshape(transformed, point_major_shape)
        products = MatMul(transformed_by_point, kernel)
        product_matrix = Reshape(products, matrix_shape)
        convolved = MatMul(output_transform, product_matrix)
        convolved_by_step = Reshape(convolved, step_major_shape)
        result = Transpose<perm = [1, 0, 2]>(convolved_by_step)
    }
"""
_MATMUL_GRAPH = """
    <ir_version: 9, opset_import: ["" : 17]>
    matmul (float[rows, inner] left, float[inner, columns] right) => (float[rows, columns] result)
    { result = MatMul(left, right) }
"""

# `activation(inputs, out)` writes the activated `inputs` into `out`, which has the same shape.
type Activation = Callable[[Samples, Samples], None]


@dataclass(frozen=True)
class TileGeometry:
    """How a convolution is tiled. All values are in time steps."""

    left_context: int
    """The input steps before an output step that the output depends on."""
    total_context: int
    """The input length of a tile minus its output length."""
    alignment: int
    """The output length of a tile is a multiple of this."""
    preferred_tile_size: int


class TiledConvolution(ABC):
    """A convolution with a fused input activation. Zero padding is applied after the activation."""

    def __init__(self, geometry: TileGeometry) -> None:
        self.geometry = geometry

    @abstractmethod
    def _convolve_tile(self, padded_tile: Samples) -> Samples:
        """Return the valid convolution of `padded_tile`, which is `geometry.total_context` steps shorter."""

    def _convolve(
        self,
        inputs: Samples,
        output_shape: tuple[int, int],
        activation: Activation,
        addends: Sequence[Samples],
        thread_pool: InferenceThreadPool,
    ) -> Samples:
        """Return `conv(activation(inputs)) + sum(addends)`. There is at least one addend, and each is broadcast."""
        geometry = self.geometry
        outputs = np.empty(output_shape, np.float32)
        first_addend, *other_addends = (np.broadcast_to(addend, output_shape) for addend in addends)

        def process_tile(tile: slice) -> None:
            tile_length = tile.stop - tile.start
            padded_length = _round_up(tile_length, geometry.alignment) + geometry.total_context
            padded_tile = np.empty((padded_length, inputs.shape[1]), np.float32)
            offset = tile.start - geometry.left_context
            start = max(0, offset)
            stop = min(len(inputs), offset + padded_length)
            padded_tile[: start - offset] = 0
            padded_tile[stop - offset :] = 0
            activation(inputs[start:stop], padded_tile[start - offset : stop - offset])
            convolved = self._convolve_tile(padded_tile)[:tile_length]
            for addend in other_addends:
                convolved += addend[tile]
            np.add(convolved, first_addend[tile], out=outputs[tile])

        # For load balance, every thread gets the same number of equally long tiles.
        step_count = len(outputs)
        thread_count = thread_pool.thread_count
        tile_count = thread_count * max(1, round(step_count / geometry.preferred_tile_size / thread_count))
        tile_size = _round_up(math.ceil(step_count / tile_count), geometry.alignment)
        tiles = [slice(start, min(start + tile_size, step_count)) for start in range(0, step_count, tile_size)]
        thread_pool.run_tasks([partial(process_tile, tile) for tile in tiles])
        return outputs


class WinogradConv1d(TiledConvolution):
    """A convolution with "same" padding. `kernel` is [output channels, input channels, taps], as in torch and ONNX."""

    def __init__(self, kernel: Samples, dilation: int = 1) -> None:
        output_channels, input_channels, tap_count = kernel.shape
        self._block_size = max(tap_count, min(MAX_BLOCK_SIZE, tap_count - 1 + OUTPUT_STEPS_PER_BLOCK))
        self._hop = self._block_size - tap_count + 1
        self._dilation = dilation
        self._input_transform, kernel_transform, self._output_transform = _build_transforms(self._block_size, tap_count)
        kernel_by_tap = np.ascontiguousarray(kernel.transpose(2, 1, 0), np.float32).reshape(tap_count, -1)
        self._kernel = _matmul(kernel_transform, kernel_by_tap).reshape(-1, input_channels, output_channels)
        cache_sized_tile = TILE_ELEMENT_COUNT // max(input_channels, output_channels)
        super().__init__(
            TileGeometry(
                left_context=(tap_count - 1) // 2 * dilation,
                total_context=(tap_count - 1) * dilation,
                alignment=self._hop * dilation,
                preferred_tile_size=max(MIN_MATMUL_ROW_COUNT * self._hop, cache_sized_tile),
            )
        )

    def __call__(
        self,
        inputs: Samples,
        activation: Activation,
        bias: Samples,
        residuals: Sequence[Samples],
        thread_pool: InferenceThreadPool,
    ) -> Samples:
        """Return `conv(activation(inputs)) + bias + sum(residuals)`, of shape [time, output channels]."""
        return self._convolve(inputs, (len(inputs), len(bias)), activation, [bias, *residuals], thread_pool)

    def _convolve_tile(self, padded_tile: Samples) -> Samples:
        _, input_channels, output_channels = self._kernel.shape
        # With `dilation` time steps side by side in each row, the taps of a dilated kernel fall on adjacent rows.
        rows = padded_tile.reshape(-1, self._dilation * input_channels)
        block_count = (len(rows) - self._block_size) // self._hop + 1
        graph_inputs = {
            "tile": rows,
            "block_indices": np.arange(self._block_size)[:, None] + self._hop * np.arange(block_count),
            "input_transform": self._input_transform,
            "kernel": self._kernel,
            "output_transform": self._output_transform,
            "point_major_shape": np.array([self._block_size, -1, input_channels]),
            "step_major_shape": np.array([self._hop, block_count, -1]),
        }
        result: Samples = _load_session(_WINOGRAD_GRAPH).run(None, graph_inputs)[0]
        return result.reshape(-1, output_channels)


class PolyphaseConvTranspose1d(TiledConvolution):
    """A transposed convolution that upsamples by `stride`. `kernel` is [input channels, output channels, taps].

    One matrix product maps a window of the latest input steps to a row of `stride` output steps.
    """

    def __init__(self, kernel: Samples, bias: Samples, stride: int) -> None:
        input_channels, output_channels, tap_count = kernel.shape
        self._stride = stride
        self._padding = (tap_count - stride) // 2
        self._bias = np.tile(bias, stride)
        self._window_size = math.ceil(tap_count / stride)
        padded_kernel = np.pad(kernel, [(0, 0), (0, 0), (0, self._window_size * stride - tap_count)])
        phases = padded_kernel.reshape(input_channels, output_channels, self._window_size, stride)[:, :, ::-1]
        self._kernel = np.ascontiguousarray(phases.transpose(2, 0, 3, 1), np.float32).reshape(
            self._window_size * input_channels, stride * output_channels
        )
        super().__init__(
            TileGeometry(
                left_context=self._window_size - 1,
                total_context=self._window_size - 1,
                alignment=1,
                preferred_tile_size=max(2 * MIN_MATMUL_ROW_COUNT, TILE_ELEMENT_COUNT // (stride * output_channels)),
            )
        )

    def __call__(self, inputs: Samples, activation: Activation, thread_pool: InferenceThreadPool) -> Samples:
        """Return the upsampled `activation(inputs)`, of shape [time * stride, output channels]."""
        row_count = len(inputs) + self._window_size - 1
        rows = self._convolve(inputs, (row_count, len(self._bias)), activation, [self._bias], thread_pool)
        outputs = rows.reshape(row_count * self._stride, -1)
        return outputs[self._padding : self._padding + len(inputs) * self._stride]

    def _convolve_tile(self, padded_tile: Samples) -> Samples:
        step_count = len(padded_tile) - self._window_size + 1
        shifted_tiles = [padded_tile[offset : offset + step_count] for offset in range(self._window_size)]
        return _matmul(np.concatenate(shifted_tiles, axis=1), self._kernel)


def create_leaky_relu(negative_slope: float) -> Activation:
    def apply_leaky_relu(inputs: Samples, out: Samples) -> None:
        np.multiply(inputs, np.float32(negative_slope), out=out)
        np.maximum(inputs, out, out=out)

    return apply_leaky_relu


@cache
def _build_transforms(block_size: int, tap_count: int) -> tuple[Samples, Samples, Samples]:
    """Return the Toom-Cook input, kernel and output transforms (Bᵀ, G and Aᵀ in Lavin and Gray).

    The kernel is treated as a polynomial and evaluated at `block_size` points cos θ / sin θ. Evenly spaced θ gives far
    smaller rounding errors than the usual points 0, ±1, ±2 and so on.
    """
    angles = np.pi * (np.arange(block_size)[:, None] + 0.5) / block_size

    def build_vandermonde(term_count: int) -> np.ndarray:
        powers = np.arange(term_count)
        matrix: np.ndarray = np.cos(angles) ** powers * np.sin(angles) ** powers[::-1]
        return matrix

    return (
        np.ascontiguousarray(np.linalg.inv(build_vandermonde(block_size).T), np.float32),
        np.ascontiguousarray(build_vandermonde(tap_count), np.float32),
        np.ascontiguousarray(build_vandermonde(block_size - tap_count + 1).T, np.float32),
    )


def _matmul(left: Samples, right: Samples) -> Samples:
    """Multiply on the calling thread. NumPy's BLAS threads would compete with the inference thread pool."""
    result: Samples = _load_session(_MATMUL_GRAPH).run(None, {"left": left, "right": right})[0]
    return result


@cache_model
def _load_session(graph_text: str) -> Any:
    import onnx.parser

    return create_onnx_session(onnx.parser.parse_model(graph_text).SerializeToString(), thread_count=1)


def _round_up(value: int, multiple: int) -> int:
    return math.ceil(value / multiple) * multiple
