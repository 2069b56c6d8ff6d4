"""Rating throughput of 500 concurrent listeners against a plain Gradio form, a soak test, and a crash test.

    python -m benchmarks.load_test DATA_DIRECTORY          # throughput and soak
    python -m benchmarks.load_test DATA_DIRECTORY kills    # durability over 100 SIGKILLs

Every request goes to a local server that this script starts. Simulated listeners do not wait for playback.
"""

import asyncio
import json
import random
import secrets
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

import sikia
from benchmarks.helpers.http_client import RawHttpClient
from benchmarks.helpers.study_setup import create_speech_study, serve_gradio_form
from benchmarks.helpers.timing import get_memory_mb
from sikia.backends.config import Config
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.database import open_database
from tests.helpers.server_process import ServerProcess

LISTENER_COUNT = 500
BASELINE_DURATION_S = 20
KILL_COUNT = 100
SOAK_ROUND_COUNT = 4
SOAK_LISTENER_COUNT = 100
SOAK_TRIAL_COUNT = 25

# The listener's name and the trial's position.
AnswerKey = tuple[str, int]


async def submit_ratings(url: str, link_path: str, max_trial_count: int | None = None) -> AsyncIterator[AnswerKey]:
    """Join the study as a new listener, and yield each answer that the server acknowledges."""
    client = RawHttpClient(url)
    token = secrets.token_hex(16)
    session = json.loads(await client.send_request("POST", f"{link_path}/listeners", {"token": token}))
    for position in range(len(session["trials"]))[:max_trial_count]:
        await client.send_request("GET", f"{link_path}/clips/{token}/{position}/1")
        answer = {"responses": {"naturalness": 3}}
        await client.send_request("PUT", f"{link_path}/listeners/{token}/answers/{position}", answer)
        yield session["name"], position


async def measure_throughput(
    url: str, link_path: str, recording: bytes, listener_count: int, max_trial_count: int | None = None
) -> tuple[list[AnswerKey], float]:
    """Return the acknowledged answers and the ratings per second, while two other clients synthesise and score."""
    inference_count = 0

    async def request_inference() -> None:
        nonlocal inference_count
        client = RawHttpClient(url)
        while True:
            await client.request_speech(f"Watu {random.randrange(99)} walifika leo.")
            await client.request_score("street", recording)
            inference_count += 2
            await asyncio.sleep(3)

    async def run_listener() -> list[AnswerKey]:
        return [answer async for answer in submit_ratings(url, link_path, max_trial_count)]

    start_time = time.perf_counter()
    inference_tasks = [asyncio.create_task(request_inference()) for _ in range(2)]
    answers_by_listener = await asyncio.gather(*(run_listener() for _ in range(listener_count)))
    elapsed_s = time.perf_counter() - start_time
    raise_task_errors(inference_tasks)
    answers = [answer for listener_answers in answers_by_listener for answer in listener_answers]
    print(f"  {len(answers)} ratings in {elapsed_s:.0f} s, beside {inference_count} syntheses and scorings")
    return answers, len(answers) / elapsed_s


async def measure_baseline_throughput(url: str, listener_count: int) -> float:
    """Return the ratings per second of the plain Gradio form."""
    rating_count = 0

    async def run_listener() -> None:
        nonlocal rating_count
        client = RawHttpClient(url)
        session_hash = secrets.token_hex(6)
        while True:
            event = {"data": [3], "fn_index": 0, "session_hash": session_hash}
            await client.send_request("POST", "/gradio_api/queue/join", event)
            messages = await client.send_request("GET", f"/gradio_api/queue/data?session_hash={session_hash}")
            completion = next(line for line in messages.decode().splitlines() if "process_completed" in line)
            (next_clip,) = json.loads(completion.removeprefix("data:"))["output"]["data"]
            await client.send_request("GET", f"/gradio_api/file={next_clip['path']}")
            rating_count += 1

    tasks = [asyncio.create_task(run_listener()) for _ in range(listener_count)]
    await asyncio.sleep(BASELINE_DURATION_S)
    raise_task_errors(tasks)
    return rating_count / BASELINE_DURATION_S


def raise_task_errors(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        if task.done():
            task.result()


def print_durability(directory: Path, acknowledged_answers: list[AnswerKey]) -> None:
    rows = load_study_responses(open_database(Config.from_environment(directory / "data")), "load").rows
    row_counts = Counter(zip(rows["listener"], rows["position"], strict=True))
    lost_count = len(set(acknowledged_answers) - row_counts.keys())
    duplicate_count = row_counts.total() - len(row_counts)
    print(f"  acknowledged {len(acknowledged_answers)}; lost {lost_count}; duplicated {duplicate_count}")


def run_load_test(directory: Path, link_path: str) -> None:
    recording = sikia.speak("street", "en").encode()
    server_temporary_directory = directory / "temporary"
    server_temporary_directory.mkdir()
    with ServerProcess(directory / "data", TMPDIR=str(server_temporary_directory)) as server:
        answers, throughput = asyncio.run(measure_throughput(server.url, link_path, recording, LISTENER_COUNT))
        memory_mb = []
        for _ in range(SOAK_ROUND_COUNT):
            soak_round = measure_throughput(server.url, link_path, recording, SOAK_LISTENER_COUNT, SOAK_TRIAL_COUNT)
            answers += asyncio.run(soak_round)[0]
            memory_mb.append(get_memory_mb(server.process.pid))
        print_durability(directory, answers)
    leftover_files = [path.name for path in server_temporary_directory.rglob("*") if path.is_file()]
    print(f"  memory after each soak round: {memory_mb} MB; temporary files left: {leftover_files}")
    assert "Traceback" not in server.log, server.log

    for listener_count in (LISTENER_COUNT, LISTENER_COUNT // 10):
        with serve_gradio_form(directory) as baseline_url:
            baseline_throughput = asyncio.run(measure_baseline_throughput(baseline_url, listener_count))
        print(
            f"{throughput:.0f} ratings a second, against {baseline_throughput:.1f} for the form with "
            f"{listener_count} listeners ({throughput / baseline_throughput:.1f}x)"
        )


def run_crash_test(directory: Path, link_path: str) -> None:
    server = ServerProcess(directory / "data", "--listen-only")
    answers = []

    async def run_listener() -> None:
        async for answer in submit_ratings(server.url, link_path):
            answers.append(answer)

    async def kill_during_writes() -> None:
        initial_count = len(answers)
        tasks = [asyncio.create_task(run_listener()) for _ in range(6)]
        while len(answers) == initial_count:
            await asyncio.sleep(0.005)
        await asyncio.sleep(random.random() / 10)
        server.kill()
        await asyncio.gather(*tasks, return_exceptions=True)

    for _ in range(KILL_COUNT):
        server.start()
        asyncio.run(kill_during_writes())
    print(f"After {KILL_COUNT} kills during writes:")
    print_durability(directory, answers)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_test = run_crash_test if "kills" in sys.argv else run_load_test
        run_test(Path(temporary_directory), create_speech_study(Path(temporary_directory)))
