"""Rate limiting per client IP address. Addresses stay in memory for minutes, and are never stored or logged."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field

from fastapi import Request

from sikia.backends.errors import SikiaError

MAX_TRACKED_CLIENT_COUNT = 10_000
ROUNDING_TOLERANCE_S = 1e-6


class RateLimitError(SikiaError):
    """A client exceeded a `RateLimit`."""

    retry_after_s = 60


@dataclass(eq=False)
class RateLimit:
    """A FastAPI dependency that allows `burst` requests at once, then `per_minute`.

    This is a token bucket in its GCRA form: the only state of a client is the time at which its bucket is full again.
    """

    burst: int
    per_minute: int
    _refill_times: OrderedDict[str, float] = field(default_factory=OrderedDict)

    async def __call__(self, request: Request) -> None:
        client_ip = request.client.host if request.client else ""
        now = time.monotonic()
        interval_s = 60 / self.per_minute
        refill_time = max(self._refill_times.get(client_ip, now), now) + interval_s
        if refill_time - now > self.burst * interval_s + ROUNDING_TOLERANCE_S:
            raise RateLimitError("Too many requests have come from your network. Wait a minute and try again.")
        self._refill_times[client_ip] = refill_time
        self._refill_times.move_to_end(client_ip)
        self._evict_clients(now)

    def _evict_clients(self, now: float) -> None:
        """Remove the least recently seen clients while their buckets are full, or while there are too many."""
        refill_times = self._refill_times
        while len(refill_times) > MAX_TRACKED_CLIENT_COUNT or next(iter(refill_times.values())) < now:
            refill_times.popitem(last=False)


def create_speech_rate_limit() -> RateLimit:
    return RateLimit(burst=200, per_minute=120)


def create_scoring_rate_limit() -> RateLimit:
    return RateLimit(burst=600, per_minute=600)


def create_join_rate_limit() -> RateLimit:
    # A whole school, or many phones behind a carrier's NAT, can share one IP address.
    return RateLimit(burst=1000, per_minute=120)
