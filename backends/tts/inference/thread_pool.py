"""The thread pool that runs convolution tiles and independent graphs in parallel."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from sikia.backends.config import ModelConfig
from sikia.backends.scheduler import check_preemption


class InferenceThreadPool:
    """A fork-join pool of `thread_count` threads, one of which is the calling thread."""

    def __init__(self, thread_count: int) -> None:
        self.thread_count = thread_count
        self._executor = ThreadPoolExecutor(max(1, thread_count - 1), "sikia-convolution")

    def run_tasks[Result](self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """Run `tasks` from a shared queue and return their results in order. Each call is a preemption point."""
        pending_tasks = iter(list(enumerate(tasks)))
        results = {}

        def run_pending_tasks() -> None:
            for index, task in pending_tasks:
                results[index] = task()

        check_preemption()
        worker_count = min(self.thread_count, len(tasks)) - 1
        futures = [self._executor.submit(run_pending_tasks) for _ in range(worker_count)]
        run_pending_tasks()
        for future in futures:
            if not future.cancel():
                future.result()
        return [results[index] for index in range(len(tasks))]


@cache
def get_thread_pool(config: ModelConfig) -> InferenceThreadPool:
    """Return the pool that all models with this `config` share."""
    return InferenceThreadPool(config.thread_count)
