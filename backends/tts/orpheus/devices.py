"""Device selection and CUDA graph capture."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def select_device() -> torch.device:
    """Return a CUDA GPU if there is one, else Apple's MPS, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    if torch.backends.mps.is_available():
        return torch.device("mps")
    return torch.device("cpu")


def get_free_memory_bytes(device: torch.device) -> int:
    """Return the memory that is still available on `device`, a CUDA or MPS device."""
    if device.type == "mps":
        return int(torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


class CudaGraph:
    """The kernel launches of one call of `function`, recorded once and replayed on new inputs of the same shapes.

    `function` runs on `example_inputs` during construction, so its side effects on those must be harmless. Raises
    whatever `function` or the capture raises.
    """

    def __init__(self, function: Callable[..., Tensor], example_inputs: Sequence[Tensor], device: torch.device) -> None:
        self._inputs = [tensor.to(device, copy=True) for tensor in example_inputs]
        self._graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream(device)
        torch.cuda.synchronize(device)
        # `torch.cuda.graph` does not restore the current stream when a capture fails; the outer context does.
        with torch.cuda.stream(stream):
            # Kernel compilation and library initialisation cannot be captured, so they happen in a warm-up call.
            function(*self._inputs)
            # "thread_local" lets other threads, such as a speech recogniser's, use the GPU during the capture.
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._output = function(*self._inputs)

    def replay(self, inputs: Sequence[Tensor]) -> Tensor:
        """Queue the recorded kernels on `inputs`, and return the output without waiting for it."""
        for static_input, tensor in zip(self._inputs, inputs, strict=True):
            static_input.copy_(tensor, non_blocking=True)
        self._graph.replay()
        return self._output.clone()
