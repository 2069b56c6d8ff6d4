"""Timing, memory measurement and the paths that the benchmarks share."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from sikia.backends.config import Config

MODEL_CONFIG = Config.from_environment().models
ROOT = Path(__file__).resolve().parents[2]
# Caches transcripts between benchmarks.
WORK_DIRECTORY = MODEL_CONFIG.cache_directory / "benchmarks"


def get_data_directory() -> Path:
    """Return the first command-line argument: the directory of the data sets that docs/models.md lists."""
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit("The first argument must be the directory of the data sets that docs/models.md lists.")
    return Path(sys.argv[1])


def measure_time(function: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    """Return the duration of one call of `function`, in seconds."""
    start_time = clock()
    function()
    return clock() - start_time


def measure_median_times(
    *functions: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Return each function's median duration in seconds, over `rounds` calls that follow one warm-up call.

    The calls are interleaved, so that background load slows every function equally.
    """
    times_by_round = [[measure_time(function, clock) for function in functions] for _ in range(rounds + 1)]
    return [statistics.median(times) for times in zip(*times_by_round[1:], strict=True)]


def get_memory_mb(process_id: int) -> int:
    """Return the resident set size of a process."""
    return psutil.Process(process_id).memory_info().rss // 10**6
