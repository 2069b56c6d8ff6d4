"""ONNX graph runners, and the chunk schedule of streaming synthesis."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from sikia.backends.config import ModelConfig
from sikia.backends.models.runtime import create_onnx_session

# A chunk must be synthesised while the earlier chunks play, which holds on a CPU at least this many times real time.
CHUNK_GROWTH_FACTOR = 3
# A remainder shorter than this many chunks is synthesised as one chunk.
MAX_FINAL_CHUNK_RATIO = 1.5

# Takes the inputs of a graph as positional arguments, and returns its outputs in order.
type GraphRunner = Callable[..., list[np.ndarray]]


def load_graph_runner(path: Path, config: ModelConfig, thread_count: int | None = None) -> GraphRunner:
    """Load the ONNX model at `path`. `thread_count` defaults to that of `config`."""
    session = create_onnx_session(path, thread_count or config.thread_count)
    input_names = [graph_input.name for graph_input in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(input_names, inputs, strict=True)))


def schedule_chunks(frames: range, first_chunk_size: int, max_chunk_size: int) -> Iterator[range]:
    """Split `frames` into geometrically growing chunks, for low first-chunk latency and little overlap overhead."""
    offset = 0
    chunk_size = first_chunk_size
    while offset < len(frames):
        remaining_count = len(frames) - offset
        if remaining_count < chunk_size * MAX_FINAL_CHUNK_RATIO:
            chunk_size = remaining_count
        yield frames[offset : offset + chunk_size]
        offset += chunk_size
        chunk_size = min(max_chunk_size, CHUNK_GROWTH_FACTOR * offset)
