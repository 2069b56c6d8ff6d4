"""Latency of short requests under load from long syntheses, cancelled requests and a class of learners.

    python -m benchmarks.scheduler_latency DATA_DIRECTORY

Every request goes to a local server that this script starts.
"""

import asyncio
import contextlib
import json
import random
import secrets
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Iterator
from pathlib import Path

import numpy as np

import sikia
from benchmarks.helpers.http_client import HttpStatusError, RawHttpClient
from benchmarks.helpers.study_setup import create_speech_study
from benchmarks.helpers.timing import get_memory_mb
from sikia.backends.audio import Audio
from tests.helpers.server_process import ServerProcess

LONG_TEXT = "Wakulima walisubiri mvua asubuhi nzima ili wapande mahindi yao mashambani. " * 60
SHORT_TEXTS = ["Habari.", "Karibu sana.", "Asante.", "Habari za leo?", "Pole sana.", "Kwa heri.", "Usiku mwema."]
PRACTICE_WORDS = ["street", "think", "river", "valley", "school"]
LEARNER_COUNT = 40
MEAN_ATTEMPT_INTERVAL_S = 8


class LoadGenerator:
    """Simulates clients, and records latencies and error statuses by request type."""

    def __init__(self, url: str, link_path: str, recording: bytes) -> None:
        self.url = url
        self.link_path = link_path
        self.recording = recording
        self.latencies_s: dict[str, list[float]] = defaultdict(list)
        self.error_counts = Counter[str]()

    async def time_request(self, request_type: str, request: Awaitable[bytes]) -> None:
        start_time = time.perf_counter()
        try:
            await request
        except HttpStatusError as error:
            self.error_counts[f"{request_type}: {error.status}"] += 1
        else:
            self.latencies_s[request_type].append(time.perf_counter() - start_time)

    async def request_short_speech(self, text: str) -> None:
        await self.time_request("short sentence", RawHttpClient(self.url).request_speech(text))

    async def request_long_speech(self) -> None:
        with contextlib.closing(RawHttpClient(self.url)) as client:
            await self.time_request("long text", client.request_speech(LONG_TEXT))

    async def request_score(self, recording: bytes | None = None) -> None:
        await self.time_request("score", RawHttpClient(self.url).request_score("street", recording or self.recording))

    async def simulate_learner(self) -> None:
        client = RawHttpClient(self.url)
        while True:
            await asyncio.sleep(random.uniform(0, 2 * MEAN_ATTEMPT_INTERVAL_S))
            await self.time_request("Hear it", client.request_speech(random.choice(PRACTICE_WORDS), "en"))
            await self.time_request("score", client.request_score("street", self.recording))

    async def simulate_listener(self) -> None:
        client = RawHttpClient(self.url)
        while True:
            token = secrets.token_hex(16)
            session = json.loads(await client.send_request("POST", f"{self.link_path}/listeners", {"token": token}))
            for position in range(len(session["trials"])):
                path = f"{self.link_path}/listeners/{token}/answers/{position}"
                await self.time_request("rating", client.send_request("PUT", path, {"responses": {"naturalness": 3}}))
                await asyncio.sleep(0.2)

    def flush_report(self, title: str, idle_medians_s: dict[str, float] | None = None) -> dict[str, float]:
        """Print and clear the measurements, and return the median latency of each request type."""
        medians_s = {name: float(np.median(latencies)) for name, latencies in self.latencies_s.items()}
        print(f"{title}; errors: {dict(self.error_counts) or 'none'}")
        for name, median_s in sorted(medians_s.items()):
            ratio = f" ({median_s / idle_medians_s[name]:.1f}x idle)" if name in (idle_medians_s or {}) else ""
            print(
                f"  {name}: median {median_s * 1e3:.0f} ms{ratio}, maximum {max(self.latencies_s[name]) * 1e3:.0f} ms"
            )
        self.latencies_s.clear()
        self.error_counts.clear()
        return medians_s


@contextlib.contextmanager
def run_in_background(*coroutines: Awaitable[None]) -> Iterator[None]:
    """Run `coroutines` during the block, then cancel them. Re-raise the exception of any that failed."""
    tasks = [asyncio.ensure_future(coroutine) for coroutine in coroutines]
    yield
    for task in tasks:
        if not task.cancel():
            task.result()


async def measure_latencies(load: LoadGenerator) -> None:
    # Warm up the models and the audio cache.
    for word in PRACTICE_WORDS:
        await RawHttpClient(load.url).request_speech(word, "en")
    await RawHttpClient(load.url).request_score("street", load.recording)

    with run_in_background(load.simulate_listener()):
        for text in SHORT_TEXTS:
            await load.request_short_speech(text)
            await load.request_score()
            await asyncio.sleep(1)
        idle_medians_s = load.flush_report("Idle server")

        with run_in_background(*(load.simulate_learner() for _ in range(LEARNER_COUNT))):
            for text in SHORT_TEXTS:
                with run_in_background(*(load.request_long_speech() for _ in range(4))):
                    await asyncio.sleep(random.uniform(0.2, 6))
                    await load.request_short_speech(text)
            load.flush_report(f"With 4 long syntheses and {LEARNER_COUNT} learners", idle_medians_s)

            for text in SHORT_TEXTS:
                with run_in_background(*(load.request_long_speech() for _ in range(150))):
                    await asyncio.sleep(1)
                await asyncio.sleep(0.05)
                await load.request_short_speech(text)
            load.flush_report(f"After 150 cancelled long syntheses, with {LEARNER_COUNT} learners", idle_medians_s)

    await asyncio.gather(*(load.request_score() for _ in range(LEARNER_COUNT)))
    load.flush_report(f"{LEARNER_COUNT} simultaneous recordings")


async def measure_upload_memory(load: LoadGenerator, process_id: int) -> None:
    recording = Audio(np.random.default_rng(0).normal(0, 0.1, 8_000_000).astype(np.float32), 384_000).encode()

    async def upload_recording() -> None:
        with contextlib.suppress(ConnectionError):  # The server may close the connection of a rejected upload.
            await load.request_score(recording)

    initial_mb = peak_mb = get_memory_mb(process_id)
    uploads = asyncio.gather(*(upload_recording() for _ in range(LEARNER_COUNT)))
    while not uploads.done():
        peak_mb = max(peak_mb, get_memory_mb(process_id))
        await asyncio.sleep(0.02)
    recording_mb = len(recording) / 1e6
    load.flush_report(f"{LEARNER_COUNT} simultaneous recordings of {recording_mb:.0f} MB add {peak_mb - initial_mb} MB")


def main() -> None:
    random.seed(0)
    with tempfile.TemporaryDirectory() as temporary_directory:
        link_path = create_speech_study(Path(temporary_directory), system_count=2)
        recording = sikia.speak("street", "en").pad_silence(0.3, 0.5).encode()
        with ServerProcess(Path(temporary_directory) / "data") as server:
            load = LoadGenerator(server.url, link_path, recording)
            asyncio.run(measure_latencies(load))
            asyncio.run(measure_upload_memory(load, server.process.pid))
        assert "Traceback" not in server.log, server.log


if __name__ == "__main__":
    main()
