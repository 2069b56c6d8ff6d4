"""Orpheus's kernels in Triton's CPU interpreter, against the PyTorch implementation."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.helpers.requirements import require_program

# The positions lie on both sides of the boundaries of a key block (64) and of a split (256).
COMPARISON_SCRIPT = """
import torch
from sikia.backends.tts.orpheus.llama import compute_attention, compute_swiglu
from sikia.backends.tts.orpheus.triton_kernels import compute_attention_with_triton, compute_swiglu_with_triton

torch.manual_seed(0)
cache_rows, positions = torch.tensor([3, 0, 4, 1, 2]), torch.tensor([0, 63, 64, 256, 599])
qkv, rope, expected_cache = torch.randn(5, 10 * 16), torch.randn(5, 2, 16), torch.randn(6, 2, 2, 600, 16)
actual_cache = expected_cache.clone()
expected = compute_attention(qkv, rope, expected_cache, cache_rows, positions, 600)
actual = compute_attention_with_triton(qkv, rope, actual_cache, cache_rows, positions)
torch.testing.assert_close(actual, expected)
torch.testing.assert_close(actual_cache, expected_cache)

gate_up = torch.randn(3, 2 * 1100)
torch.testing.assert_close(compute_swiglu_with_triton(gate_up), compute_swiglu(gate_up))
"""


@pytest.mark.model
def test_triton_kernels_equal_pytorch_implementations():
    require_program(find_spec("triton"), "Triton")
    # TRITON_INTERPRET must be set before Triton is first imported, so the comparison has its own process.
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    process = subprocess.run([sys.executable, "-c", COMPARISON_SCRIPT], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
