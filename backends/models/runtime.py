"""In-process caches for loaded models and parsed files, and ONNX Runtime session set-up."""

import errno
import re
import threading
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    import onnxruntime

MAX_CACHED_FILE_COUNT = 32
ONNX_LOG_SEVERITY_ERROR = 3
# ONNX Runtime and torch report a failed allocation as a generic error, which only the message identifies.
_ALLOCATION_FAILURE = re.compile(r"bad.alloc|out of memory|(can't|cannot|failed to) allocate memory", re.IGNORECASE)


def cache_model[Loader: Callable[..., Any]](loader: Loader, max_count: int | None = None) -> Loader:
    """Memoise `loader` by its positional arguments. A lock makes concurrent callers share one load."""
    cached_loader = lru_cache(max_count)(loader)
    lock = threading.Lock()

    @wraps(loader)
    def load(*arguments: Any) -> Any:
        with lock:
            return cached_loader(*arguments)

    return cast(Loader, load)


def cache_recent_models[Loader: Callable[..., Any]](max_count: int) -> Callable[[Loader], Loader]:
    """Like `cache_model`, with LRU eviction beyond `max_count` models. Suits the checkpoints of a training run."""
    return lambda loader: cache_model(loader, max_count)


def cache_until_modified[Parsed](parse: Callable[[Path], Parsed]) -> Callable[[Path], Parsed]:
    """Memoise the file parser `parse` until the file changes. Callers share the result, and must not mutate it."""

    @lru_cache(MAX_CACHED_FILE_COUNT)
    def parse_version(path: Path, _file_version: tuple[int, ...]) -> Parsed:
        return parse(path)

    @wraps(parse)
    def parse_current_version(path: Path) -> Parsed:
        stat = path.stat()
        # The inode detects an atomic replacement within one tick of the file system's clock.
        return parse_version(path, (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino))

    return parse_current_version


def is_out_of_memory_error(error: BaseException) -> bool:
    """Return whether `error` is a failed allocation in Python, the operating system, ONNX Runtime or torch."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_ALLOCATION_FAILURE.search(str(error)))


def create_onnx_session(model: Path | bytes, thread_count: int) -> onnxruntime.InferenceSession:
    """Create a CPU inference session without telemetry. A `thread_count` of 0 selects ONNX Runtime's default."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ONNX_LOG_SEVERITY_ERROR
    options.intra_op_num_threads = thread_count
    # Worker threads would otherwise spin after each run, on cores that the rest of the server needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
