"""The fast convolutions, against torch in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sikia.backends.tts.inference.thread_pool import InferenceThreadPool
from sikia.backends.tts.inference.winograd import PolyphaseConvTranspose1d, WinogradConv1d, create_leaky_relu

pytestmark = pytest.mark.model

NEGATIVE_SLOPE = 0.1
THREAD_POOLS = st.sampled_from([InferenceThreadPool(thread_count) for thread_count in (1, 2, 3)])
CHANNEL_COUNTS = st.integers(1, 9)
# The longest input spans several tiles.
STEP_COUNTS = st.integers(1, 200) | st.just(70_001)
TAP_COUNTS = st.sampled_from([1, 3, 5, 7, 9, 11])


def generate_noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def convolve_with_torch(function_name, inputs, kernel, bias, **options):
    import torch

    inputs, kernel, bias = (torch.from_numpy(array).double() for array in (inputs.T, kernel, bias))
    activated = torch.nn.functional.leaky_relu(inputs, NEGATIVE_SLOPE)
    return getattr(torch, function_name)(activated, kernel, bias, **options).T.numpy()


@given(STEP_COUNTS, CHANNEL_COUNTS, CHANNEL_COUNTS, TAP_COUNTS, st.integers(1, 12), THREAD_POOLS)
def test_winograd_conv1d_matches_torch(step_count, input_channels, output_channels, tap_count, dilation, thread_pool):
    inputs = generate_noise(step_count, input_channels)
    kernel = generate_noise(output_channels, input_channels, tap_count)
    bias = generate_noise(output_channels)
    residual = generate_noise(step_count, output_channels)
    actual = WinogradConv1d(kernel, dilation)(inputs, create_leaky_relu(NEGATIVE_SLOPE), bias, [residual], thread_pool)
    expected = convolve_with_torch("conv1d", inputs, kernel, bias, padding="same", dilation=dilation)
    # The rounding error grows with the kernel length and with the magnitude of the output.
    output_std = (input_channels * tap_count) ** 0.5
    np.testing.assert_allclose(actual - residual, expected, atol=output_std * (1e-4 + 5e-6 * 2**tap_count))


@given(STEP_COUNTS, CHANNEL_COUNTS, CHANNEL_COUNTS, st.integers(1, 10), st.integers(0, 5), THREAD_POOLS)
def test_polyphase_conv_transpose1d_matches_torch(
    step_count, input_channels, output_channels, stride, padding, thread_pool
):
    inputs = generate_noise(step_count, input_channels)
    kernel = generate_noise(input_channels, output_channels, stride + 2 * padding)
    bias = generate_noise(output_channels)
    actual = PolyphaseConvTranspose1d(kernel, bias, stride)(inputs, create_leaky_relu(NEGATIVE_SLOPE), thread_pool)
    expected = convolve_with_torch("conv_transpose1d", inputs, kernel, bias, stride=stride, padding=padding)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
