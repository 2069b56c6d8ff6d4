"""Latency of each feature through the CLI (cold), Python and HTTP (both warm), at 1x and 10x a typical input size.

python -m benchmarks.interface_latency DATA_DIRECTORY
"""

import os
import resource
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import httpx
import numpy as np

import sikia
from benchmarks.helpers.timing import get_data_directory, measure_time
from sikia.backends.audio import Audio, write_audio_chunks
from sikia.backends.config import Config
from sikia.backends.evaluation.pipeline import run_evaluation
from sikia.backends.evaluation.types import EvaluationOptions
from sikia.backends.render.pipeline import RenderOptions, render_script
from sikia.backends.sentence_lists import read_sentences
from sikia.listening.analysis.exports import export_study_file
from sikia.listening.database import open_database
from sikia.listening.studies.creation import create_study
from sikia.listening.studies.settings import parse_study_settings
from tests.helpers.factories import SYSTEMS, create_tone_study, simulate_listener, write_clips
from tests.helpers.server_process import SIKIA, ServerProcess

MEMORY_LIMIT_BYTES = 3 * 10**9
TIMEOUT_S = 120
ORGANISER_KEY = "k" * 16
Call = Callable[[], object]


def run_limited_cli(*arguments: object) -> None:
    """Run `sikia` under `MEMORY_LIMIT_BYTES` and `TIMEOUT_S`."""

    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))

    command = [SIKIA, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, timeout=TIMEOUT_S, preexec_fn=limit_memory)


def print_latencies(
    feature: str, cli_arguments: list[object], python_call: Call, http_call: Call | None = None
) -> None:
    calls = (lambda: run_limited_cli(*cli_arguments), python_call, http_call)
    cells = [f"{measure_time(call):.2f}" if call else "" for call in calls]
    print(f"| {feature} | {' | '.join(cells)} |", flush=True)


def request_speech(client: httpx.Client, text: str) -> None:
    client.post("/v1/audio/speech", json={"input": text, "lang": "sw", "response_format": "pcm"}).raise_for_status()


def request_score(client: httpx.Client, recording_path: Path) -> None:
    files = {"file": recording_path.read_bytes()}
    client.post("/v1/audio/scores", data={"text": "street"}, files=files).raise_for_status()


def measure_synthesis(directory: Path, client: httpx.Client, scale: int) -> None:
    config = Config.from_environment()
    news = read_sentences(get_data_directory() / "text" / "sw_news_ntrex.tsv")
    sentences = [sentence.text for sentence in news if 60 < len(sentence.text) < 110][scale:]
    long_text = " ".join(sentences[: 3 * scale])
    print_latencies(
        f"Read {3 * scale} sentences", ["read", "--lang", "sw", long_text], lambda: sikia.read(long_text, "sw")
    )

    text = " ".join(sentences[:scale])
    print_latencies(
        f"Speak {scale} sentences",
        ["speak", "--lang", "sw", text, "-o", directory / "speech.wav"],
        lambda: sikia.speak(text, "sw"),
        lambda: request_speech(client, text),
    )

    script_path = directory / "script.txt"
    script_path.write_text("\n".join(sentences[:scale]), encoding="utf-8")
    output_directory = directory / f"output{scale}"
    print_latencies(
        f"Render {scale} lines",
        ["render", "--lang", "sw", script_path, "-o", output_directory / "render-cli"],
        lambda: render_script(config, RenderOptions(script_path, "sw", output_directory / "render-python")),
    )
    cli_options = ["--lang", "sw", "--texts", script_path, "--voice", "kokoro-female", "--quick"]
    options = EvaluationOptions("sw", script_path, ["kokoro-female"], quick=True)
    print_latencies(
        f"Evaluate {scale} clips",
        ["evaluate", *cli_options, "-o", output_directory / "evaluation-cli"],
        lambda: run_evaluation(config, options, output_directory / "evaluation-python"),
    )


def measure_scoring(recording_path: Path, client: httpx.Client, scale: int) -> None:
    recording_count = 20 * scale
    table_path = recording_path.with_name("recordings.csv")
    table_path.write_text("audio,word\n" + f"{recording_path.name},street\n" * recording_count)
    print_latencies(
        f"Score {recording_count} recordings",
        ["score", "--table", table_path],
        lambda: [sikia.score("street", recording_path) for _ in range(recording_count)],
        lambda: [request_score(client, recording_path) for _ in range(recording_count)],
    )


def measure_studies(directory: Path, client: httpx.Client, scale: int) -> None:
    config = Config.from_environment()
    database = open_database(config)
    clip_directory = write_clips(directory / f"clips{scale}", SYSTEMS, 10 * scale, duration_s=5)
    print_latencies(
        f"Create a study of {40 * scale} clips",
        ["study", "create", f"cli{scale}", "--clips", clip_directory],
        lambda: create_study(config, database, f"python{scale}", parse_study_settings({"clips": clip_directory})),
    )

    study, code = create_tone_study(database, directory, SYSTEMS, 40, f"rated{scale}", practice=0)
    for index in range(20 * scale):
        simulate_listener(database, study, code, lambda trial, index=index: 1 + index * int(trial.utterance[-2:]) % 5)
    query = {"study": study.name, "file": "report.html"}
    print_latencies(
        f"Report on {800 * scale} ratings",
        ["summarise", "--study", study.name, "-o", directory / "report"],
        lambda: export_study_file(database, study.name, "report.html"),
        lambda: client.get("/organiser/download", params=query).raise_for_status(),
    )


def measure_input_limits(directory: Path) -> None:
    """Time a text just under its size limit, and the rejection of audio and a zip file far over theirs."""
    (directory / "long.txt").write_text("Watu 25 walifika saa 1:30, " * 7400)
    write_audio_chunks(directory / "long.wav", [Audio(np.zeros(8000 * 3600, np.float32), 8000)] * 3)
    with (
        zipfile.ZipFile(directory / "large.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a/1.wav", "w") as member,
    ):
        for _ in range(1500):
            member.write(bytes(10**6))
    arguments_by_input = {
        "199,800 characters": ["read", "--lang", "sw", "--file", directory / "long.txt"],
        "three hours of audio": ["score", "cat", directory / "long.wav"],
        "a zip of 1.5 GB unpacked": ["study", "create", "large", "--clips", directory / "large.zip"],
    }
    for description, arguments in arguments_by_input.items():
        start_time = time.perf_counter()
        try:
            run_limited_cli(*arguments)
            outcome = "done"
        except subprocess.CalledProcessError as error:
            outcome = error.stderr.decode().strip()
        print(f"{description}, {time.perf_counter() - start_time:.1f} s: {outcome}")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        os.environ |= {"SIKIA_DATA": str(directory / "data"), "SIKIA_KEY": ORGANISER_KEY}
        recording_path = directory / "recording.wav"
        sikia.speak("street", "en").save(recording_path)
        sikia.score("street", recording_path)
        with ServerProcess(directory / "data") as server:
            headers = {"Authorization": f"Bearer {ORGANISER_KEY}"}
            client = httpx.Client(base_url=server.url, headers=headers, timeout=TIMEOUT_S)
            request_speech(client, "Habari za leo")
            request_score(client, recording_path)
            print("| Seconds | CLI | Python | HTTP |\n|---|---|---|---|")
            for scale in (1, 10):
                measure_synthesis(directory, client, scale)
                measure_scoring(recording_path, client, scale)
                measure_studies(directory, client, scale)
        measure_input_limits(directory)


if __name__ == "__main__":
    main()
