"""Running a request's work on the scheduler: admission control, and cancellation when the client disconnects."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect

from sikia.backends.scheduler import Scheduler, TaskQueue, create_speech_task
from sikia.ui.server.rate_limit import RateLimit, create_speech_rate_limit


@dataclass(frozen=True)
class SpeechAdmission:
    """Admission to the speech queues. Synthesis and phonemisation requests share one rate limit."""

    scheduler: Scheduler
    rate_limit: RateLimit = field(default_factory=create_speech_rate_limit)

    async def run_request[Result](
        self, request: Request, queue: TaskQueue, duration_s: float, function: Callable[[], Result]
    ) -> Result:
        """Run `function` as the first task of a request for about `duration_s` seconds of speech.

        Raises:
            QueueFullError: `queue` has no capacity for `duration_s`.
            RateLimitError: The client exceeded `rate_limit`.
        """
        queue.check_capacity(duration_s)
        await self.rate_limit(request)
        with queue.reserve_capacity(duration_s):
            return await run_until_disconnect(request, queue.run(create_speech_task(duration_s), function))


async def run_until_disconnect[Result](request: Request, coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Await `coroutine`, or cancel it and raise `ClientDisconnect`. The body of `request` must already be read."""
    work_task = asyncio.create_task(coroutine)
    disconnect_task = asyncio.create_task(_wait_for_disconnect(request))
    try:
        await asyncio.wait([work_task, disconnect_task], return_when=asyncio.FIRST_COMPLETED)
        if not work_task.done():
            raise ClientDisconnect
        return work_task.result()
    finally:
        work_task.cancel()
        disconnect_task.cancel()


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
