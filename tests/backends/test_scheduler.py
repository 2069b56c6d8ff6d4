import asyncio
import functools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sikia.backends.scheduler import QueueFullError, Scheduler, Task, TaskQueue, check_preemption, create_speech_task

TIMEOUT_S = 30


def run_in_event_loop(async_test):
    """Run `async_test` in a new thread, because Playwright may have left an event loop running in this one."""

    @functools.wraps(async_test)
    def run_test():
        with ThreadPoolExecutor(1) as executor:
            executor.submit(asyncio.run, asyncio.wait_for(async_test(), TIMEOUT_S)).result()

    return run_test


class PreemptibleWork:
    """Calls `check_preemption` in a loop until `finish_event` is set."""

    def __init__(self):
        self.start_event = threading.Event()
        self.finish_event = threading.Event()
        self.step_count = 0

    def __call__(self):
        self.start_event.set()
        while not self.finish_event.wait(0.001):
            check_preemption()
            self.step_count += 1
        return "finished"

    async def start(self, queue, task):
        future = asyncio.create_task(queue.run(task, self))
        await asyncio.to_thread(self.start_event.wait)
        return future


async def enqueue_task(queue, task, function):
    future = asyncio.create_task(queue.run(task, function))
    await asyncio.sleep(0)
    return future


@run_in_event_loop
async def test_queue_preempts_task_with_later_deadline_and_resumes_it():
    queue, work = TaskQueue(max_task_count=10, capacity=10), PreemptibleWork()
    future = await work.start(queue, Task(deadline=20))

    def count_concurrent_steps():
        initial_count = work.step_count
        time.sleep(0.05)
        return work.step_count - initial_count

    assert await queue.run(Task(deadline=9), count_concurrent_steps) == 0
    work.finish_event.set()
    assert await future == "finished"


@run_in_event_loop
async def test_speech_tasks_run_in_order_of_urgency():
    queue, work = TaskQueue(max_task_count=10, capacity=10), PreemptibleWork()
    future = await work.start(queue, Task(deadline=0))
    now = time.monotonic()
    tasks = {
        "buffered": create_speech_task(300, playback_time=now + 20),
        "new": create_speech_task(300),
        "near underrun": create_speech_task(300, playback_time=now + 0.5),
        "short": create_speech_task(2),
    }
    order = []
    pending = [await enqueue_task(queue, task, functools.partial(order.append, name)) for name, task in tasks.items()]
    work.finish_event.set()
    await asyncio.gather(future, *pending)
    assert order == ["short", "near underrun", "new", "buffered"]


@run_in_event_loop
async def test_queue_drops_cancelled_tasks_whether_pending_or_running():
    queue, completed = TaskQueue(max_task_count=10, capacity=10), []
    running = await PreemptibleWork().start(queue, Task(deadline=0))
    pending = await enqueue_task(queue, Task(deadline=1), lambda: completed.append("cancelled"))
    pending.cancel()
    running.cancel()
    await queue.run(Task(deadline=2), lambda: completed.append("awaited"))
    await asyncio.to_thread(queue.wait_until_idle)
    assert completed == ["awaited"]


@run_in_event_loop
async def test_queue_propagates_exception_and_runs_next_task():
    queue = TaskQueue(max_task_count=1, capacity=1)
    with pytest.raises(ZeroDivisionError):
        await queue.run(Task(deadline=0), lambda: 1 / 0)
    assert await queue.run(Task(deadline=0), lambda: "next") == "next"


def test_check_capacity_counts_reservation_until_it_is_released():
    queue = TaskQueue(max_task_count=1, capacity=10)
    with queue.reserve_capacity(6), pytest.raises(QueueFullError):
        queue.check_capacity(5)
    queue.check_capacity(10)


@run_in_event_loop
async def test_check_capacity_rejects_request_when_task_limit_is_reached():
    queue, work = TaskQueue(max_task_count=1, capacity=10), PreemptibleWork()
    future = await work.start(queue, Task(deadline=0))
    with pytest.raises(QueueFullError):
        queue.check_capacity(0)
    work.finish_event.set()
    await future


@run_in_event_loop
async def test_accelerator_queue_runs_tasks_concurrently():
    queue, barrier = Scheduler().accelerator, threading.Barrier(64, timeout=TIMEOUT_S)
    arrival_indices = await asyncio.gather(*(queue.run(Task(deadline=index), barrier.wait) for index in range(64)))
    assert sorted(arrival_indices) == list(range(64))


@run_in_event_loop
async def test_wait_until_idle_blocks_while_request_is_running():
    scheduler, work = Scheduler(), PreemptibleWork()
    future = await work.start(scheduler.scoring, Task(deadline=0))
    background_job = asyncio.create_task(asyncio.to_thread(scheduler.wait_until_idle))
    await asyncio.sleep(0.05)
    assert not background_job.done()
    work.finish_event.set()
    await asyncio.gather(future, background_job)
