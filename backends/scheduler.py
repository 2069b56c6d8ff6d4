"""Earliest-deadline-first scheduling of CPU-bound work, so that no client can starve the others.

CPU synthesis and scoring each have a `TaskQueue` that runs one task at a time. Preemption is cooperative: long
computations call `check_preemption`, where a task blocks while one with an earlier deadline runs, or raises if it was
cancelled.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial

from sikia.backends.errors import SikiaError

# A preempted task keeps its activations in memory: 100 MB for a long sentence.
MAX_PREEMPTED_TASK_COUNT = 5
# Slack between the time that a chunk of long speech is needed and its deadline.
FIRST_CHUNK_SLACK_S = 6
NEXT_CHUNK_SLACK_S = 4
MAX_SPEECH_TASK_COUNT = 64
MAX_QUEUED_SPEECH_S = 2400
MAX_ACCELERATOR_TASK_COUNT = 128
MAX_QUEUED_ACCELERATOR_SPEECH_S = 14_400
MAX_SCORING_TASK_COUNT = 128
MAX_QUEUED_RECORDING_BYTES = 100_000_000

_preemption_handler: ContextVar[Callable[[], None]] = ContextVar("preemption_handler", default=lambda: None)


def check_preemption() -> None:
    """Call this context's preemption handler, which may block or raise. Call it every few milliseconds of work."""
    _preemption_handler.get()()


def set_preemption_handler(handler: Callable[[], None]) -> None:
    """Make `check_preemption` call `handler` in the current thread's context."""
    _preemption_handler.set(handler)


class QueueFullError(SikiaError):
    """A `TaskQueue` is at its task limit or its capacity."""

    retry_after_s = 10

    def __init__(self) -> None:
        super().__init__(f"Sikia is busy with other requests. Try again in {self.retry_after_s} seconds.")


class TaskCancelledError(SikiaError):
    """The caller of `TaskQueue.run` no longer awaits the result."""


@dataclass(eq=False)
class Task:
    """The scheduling state of one unit of work."""

    deadline: float
    """Seconds on the `time.monotonic` clock."""
    is_cancelled: bool = field(default=False, init=False)


def create_speech_task(remaining_s: float, playback_time: float | None = None) -> Task:
    """Create the task that synthesises a request's next audio chunk.

    Short speech precedes long speech. A stream that is already playing precedes a new long request only when its
    client's buffer is about to underrun.

    Args:
        remaining_s: Duration of the audio that the request has still to synthesise.
        playback_time: Monotonic time at which the client will play this chunk, or None for the first chunk.
    """
    now = time.monotonic()
    if playback_time is None:
        return Task(now + min(remaining_s, FIRST_CHUNK_SLACK_S))
    if remaining_s < NEXT_CHUNK_SLACK_S:
        return Task(now + remaining_s)
    return Task(max(now, playback_time) + NEXT_CHUNK_SLACK_S)


class TaskQueue:
    """Runs `concurrency` tasks at a time, by earliest deadline. `capacity` is in the unit of `reserve_capacity`."""

    def __init__(self, max_task_count: int, capacity: float, concurrency: int = 1) -> None:
        self._concurrency = concurrency
        self._max_task_count = max_task_count
        self._capacity = capacity
        self._reserved_capacity = 0.0
        self._condition = threading.Condition()
        self._pending_tasks: list[Task] = []
        self._preempted_tasks: list[Task] = []
        self._running_tasks: list[Task] = []
        # Queued tasks block their threads. In the web server's pool they would starve the requests that store ratings.
        self._executor = ThreadPoolExecutor(2 * max_task_count, "sikia-task")

    @property
    def task_count(self) -> int:
        return len(self._pending_tasks) + len(self._preempted_tasks) + len(self._running_tasks)

    def check_capacity(self, amount: float) -> None:
        """Raise `QueueFullError` unless a new request of size `amount` fits. Admitted requests are not rechecked."""
        if self.task_count >= self._max_task_count or self._reserved_capacity + amount > self._capacity:
            raise QueueFullError

    @contextmanager
    def reserve_capacity(self, amount: float) -> Iterator[None]:
        """Count `amount` against the capacity inside the block. Not thread-safe: call it on the event loop."""
        self._reserved_capacity += amount
        try:
            yield
        finally:
            self._reserved_capacity -= amount

    async def run[Result](self, task: Task, function: Callable[[], Result]) -> Result:
        """Call `function` in a worker thread when `task` is scheduled, and return its result.

        Cancelling this coroutine stops `function` before it starts, or at its next `check_preemption`.
        """
        with self._condition:
            self._pending_tasks.append(task)
            self._schedule_next_task()
        future = self._executor.submit(self._execute_task, task, function)
        future.add_done_callback(lambda _: self._remove_task(task))
        try:
            return await asyncio.wrap_future(future)
        finally:
            with self._condition:
                task.is_cancelled = True
                self._condition.notify_all()

    def wait_until_idle(self) -> None:
        with self._condition:
            self._condition.wait_for(lambda: not self.task_count)

    def _execute_task[Result](self, task: Task, function: Callable[[], Result]) -> Result:
        set_preemption_handler(partial(self._yield_to_earlier_tasks, task))
        self._wait_until_scheduled(task)
        return function()

    def _yield_to_earlier_tasks(self, task: Task) -> None:
        with self._condition:
            has_earlier_task = any(pending.deadline < task.deadline for pending in self._pending_tasks)
            can_preempt = task in self._running_tasks and len(self._preempted_tasks) < MAX_PREEMPTED_TASK_COUNT
            if has_earlier_task and can_preempt:
                self._move_task(task, self._preempted_tasks)
                self._schedule_next_task()
        self._wait_until_scheduled(task)

    def _wait_until_scheduled(self, task: Task) -> None:
        with self._condition:
            self._condition.wait_for(lambda: task in self._running_tasks or task.is_cancelled)
        if task.is_cancelled:
            raise TaskCancelledError

    def _remove_task(self, task: Task) -> None:
        with self._condition:
            self._dequeue_task(task)
            self._schedule_next_task()

    def _dequeue_task(self, task: Task) -> None:
        for tasks in (self._pending_tasks, self._preempted_tasks, self._running_tasks):
            if task in tasks:
                tasks.remove(task)

    def _move_task(self, task: Task, destination: list[Task]) -> None:
        self._dequeue_task(task)
        destination.append(task)

    def _schedule_next_task(self) -> None:
        runnable_tasks = self._preempted_tasks + self._pending_tasks
        if runnable_tasks and len(self._running_tasks) < self._concurrency:
            self._move_task(min(runnable_tasks, key=lambda task: task.deadline), self._running_tasks)
        self._condition.notify_all()


class Scheduler:
    """The task queues of one server."""

    def __init__(self) -> None:
        self.speech = TaskQueue(MAX_SPEECH_TASK_COUNT, MAX_QUEUED_SPEECH_S)
        # A voice on a GPU batches its concurrent requests, so they must all run at once.
        self.accelerator = TaskQueue(
            MAX_ACCELERATOR_TASK_COUNT, MAX_QUEUED_ACCELERATOR_SPEECH_S, concurrency=MAX_ACCELERATOR_TASK_COUNT
        )
        self.scoring = TaskQueue(MAX_SCORING_TASK_COUNT, MAX_QUEUED_RECORDING_BYTES)

    def wait_until_idle(self) -> None:
        """Block while any request needs the CPU. Background jobs use this as their preemption handler."""
        self.speech.wait_until_idle()
        self.scoring.wait_until_idle()
