"""Set-up for the listening benchmarks: a study of real speech, and the baseline Gradio form for the same clips."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.helpers.timing import ROOT, get_data_directory
from sikia.backends.audio import decode_audio
from sikia.backends.config import Config
from sikia.listening.database import open_database
from sikia.listening.studies.creation import create_study
from sikia.listening.studies.invitations import get_link_path
from sikia.listening.studies.settings import parse_study_settings
from tests.helpers.server_process import find_free_port

CLIP_DURATION_S = 4
SAMPLE_RATE_HZ = 24_000
MAX_RECORDING_DURATION_S = 60
STARTUP_TIMEOUT_S = 60
POLL_INTERVAL_S = 0.2


def create_speech_study(directory: Path, system_count: int = 4) -> str:
    """Write clips to `directory`/clips, create the study "load" in `directory`/data, and return its link path.

    Each system is an excerpt of the same recordings at a different offset, so that no two clips are duplicates.
    """
    clip_directory = directory / "clips"
    for system_index in range(system_count):
        system_directory = clip_directory / f"system{system_index}"
        system_directory.mkdir(parents=True)
        start_s = system_index / 10
        for path in sorted((get_data_directory() / "swahili-speech").glob("*.flac")):
            recording = decode_audio(path, path.name, MAX_RECORDING_DURATION_S)
            excerpt = recording.slice_seconds(start_s, start_s + CLIP_DURATION_S).resample(SAMPLE_RATE_HZ)
            excerpt.save(system_directory / f"{path.stem}.wav")
    config = Config.from_environment(directory / "data")
    with closing(open_database(config)) as database:
        study = create_study(config, database, "load", parse_study_settings({"clips": clip_directory}))
        return get_link_path(database, study)


@contextmanager
def serve_gradio_form(directory: Path) -> Iterator[str]:
    """Run the baseline form on the clips of `create_speech_study(directory)`, and yield its base URL."""
    port = find_free_port()
    base_url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "benchmarks.baselines.gradio_form", str(directory / "clips"), str(port)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as process:
        try:
            _wait_for_server(f"{base_url}/config")
            yield base_url
        finally:
            process.kill()


def _wait_for_server(url: str) -> None:
    deadline = time.monotonic() + STARTUP_TIMEOUT_S
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            httpx.get(url)
            return
        time.sleep(POLL_INTERVAL_S)
    raise TimeoutError(f"{url} did not respond within {STARTUP_TIMEOUT_S} s.")
