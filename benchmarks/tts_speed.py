"""Throughput, first-chunk latency and mel distance of each engine, against its reference runtime on the same weights.

    python -m benchmarks.tts_speed [PYTHON_WITH_COQUI]

Throughput is seconds of speech per second of wall time, without leading and trailing silence on either side.
Both sides compute in float32 throughout, so neither uses a CPU's bfloat16 or VNNI instructions.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import onnxruntime

import sikia
from benchmarks.helpers.timing import MODEL_CONFIG, ROOT
from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.config import Config
from sikia.backends.evaluation.latency import measure_cold_start
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ, compute_whisper_log_mel
from sikia.backends.tts.installation import add_voice
from sikia.backends.tts.kokoro.engine import (
    GRAPH_FILE,
    KOKORO_MODEL,
    build_kokoro_inputs,
    get_style_vector,
    load_kokoro_model,
)
from sikia.backends.tts.kokoro.model import SAMPLE_RATE, SAMPLES_PER_STEP
from sikia.backends.tts.kokoro.symbols import to_kokoro_symbols
from sikia.backends.tts.registry import VoiceRegistry
from sikia.listening.studies.demo import DEMO_SENTENCES
from tests.helpers.server_process import SIKIA

PIPER_VOICE = "en_US-ljspeech-medium"
COQUI_SAMPLE_RATE_HZ = 22_050
NO_NOISE = {"noise": "0", "duration_noise": "0"}
KOKORO_INPUT_NAMES = ("input_ids", "style", "speed")
STOCK_KOKORO_SCRIPT = (
    "import sys, numpy, onnxruntime; onnxruntime.InferenceSession(sys.argv[1]).run(None, {**numpy.load(sys.argv[2])})"
)
ROUND_COUNT = 2
# ONNX Runtime's threads spin for a while after a run, which would slow the next measurement.
SPIN_DOWN_DELAY_S = 0.1
SILENCE_BELOW_PEAK_DB = 50
# Whisper's features are log10 of the power, divided by 4.
DB_PER_LOG_MEL_UNIT = 40

WORDS = ["Window.", "Remember.", "Bicycle.", "Yesterday."]
SENTENCES = [
    "The farmers waited all morning for the rain to reach their fields.",
    "A small boat carried the teachers across the lake before sunrise.",
    "Nobody in the village could remember a colder or a longer winter.",
    "She opened the old wooden box and found a bundle of faded letters.",
    "The market was already crowded when the first bus arrived in town.",
]
TEXTS_BY_LENGTH = {
    "word": WORDS,
    "sentence": SENTENCES[:4],
    "paragraph": [" ".join((SENTENCES * 2)[start : start + 4]) for start in range(4)],
}
WARM_UP_TEXT = " ".join(SENTENCES[::-1][:3])

type StreamingSynthesiser = Callable[[str], Iterable[Audio]]


@dataclass(frozen=True)
class StreamTiming:
    throughput: float
    first_chunk_latency_s: float
    stall_s: float
    """The total time that playback would wait for audio, if it started with the first chunk."""


def measure_stream(synthesise: StreamingSynthesiser, text: str) -> StreamTiming:
    time.sleep(SPIN_DOWN_DELAY_S)
    chunks = []
    arrival_times_s = []
    start_time = time.perf_counter()
    for chunk in synthesise(text):
        chunks.append(chunk)
        arrival_times_s.append(time.perf_counter() - start_time)
    deadlines_s = arrival_times_s[0] + np.cumsum([0, *(chunk.duration_s for chunk in chunks[:-1])])
    speech_duration_s = concatenate_audio(chunks).trim_silence(SILENCE_BELOW_PEAK_DB, 0).duration_s
    return StreamTiming(
        throughput=speech_duration_s / arrival_times_s[-1],
        first_chunk_latency_s=arrival_times_s[0],
        stall_s=max(arrival_times_s - deadlines_s),
    )


def compute_median_timing(timings: list[StreamTiming]) -> StreamTiming:
    return StreamTiming(*np.median([astuple(timing) for timing in timings], axis=0))


def compare_speed(engine_name: str, synthesise: StreamingSynthesiser, run_baseline: StreamingSynthesiser) -> None:
    """Print median timings for each text length. The two sides alternate, so that machine load affects both alike."""
    list(synthesise(WARM_UP_TEXT))
    list(run_baseline(WARM_UP_TEXT))
    for length, texts in TEXTS_BY_LENGTH.items():
        timings = []
        baseline_timings = []
        for text in texts * ROUND_COUNT:
            timings.append(measure_stream(synthesise, text))
            baseline_timings.append(measure_stream(run_baseline, text))
        median = compute_median_timing(timings)
        baseline = compute_median_timing(baseline_timings)
        print(
            f"{engine_name}, {length}: {median.throughput:.1f} against {baseline.throughput:.1f} times real time "
            f"({median.throughput / baseline.throughput:.2f}x); first chunk in "
            f"{median.first_chunk_latency_s * 1e3:.0f} against {baseline.first_chunk_latency_s * 1e3:.0f} ms "
            f"({baseline.first_chunk_latency_s / median.first_chunk_latency_s:.1f}x sooner); "
            f"longest stall {max(timing.stall_s for timing in timings) * 1e3:.0f} ms",
            flush=True,
        )


def compute_mel_distance_db(actual: Audio, expected: Audio) -> float:
    """Return the mean absolute difference of two log-mel spectrograms of equal length."""
    actual_mel = compute_whisper_log_mel(actual.resample(MEL_SAMPLE_RATE_HZ).samples)
    expected_mel = compute_whisper_log_mel(expected.resample(MEL_SAMPLE_RATE_HZ).samples)
    return float(DB_PER_LOG_MEL_UNIT * np.abs(actual_mel - expected_mel).mean())


def build_stock_inputs(text: str, lang: str = "en", voice_name: str = "kokoro-english") -> dict[str, np.ndarray]:
    symbols = to_kokoro_symbols(sikia.read(text, lang).units)
    inputs = build_kokoro_inputs(symbols, get_style_vector(voice_name, lang, len(symbols)), 1.0, MODEL_CONFIG)
    return dict(zip(KOKORO_INPUT_NAMES, inputs, strict=True))


def measure_process(*command: str | Path, **environment: str) -> str:
    """Run `command`, and return its wall time and peak resident memory as text."""
    start_time = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(wait_status), command)
    return f"{time.perf_counter() - start_time:.1f} s and {usage.ru_maxrss / 1e3:.0f} MB"


def benchmark_cold_start(work_directory: Path) -> None:
    """Must run before any model is loaded, because Linux counts a parent's memory towards its child's peak."""
    command = [SIKIA, "speak", "--lang", "en", SENTENCES[0], "-o", work_directory / "cold.wav"]
    with_conversion = measure_process(*command, SIKIA_CACHE=str(work_directory / "cache"))
    without_conversion = measure_process(*command, SIKIA_CACHE=str(work_directory / "cache"))
    inputs_path = work_directory / "inputs.npz"
    np.savez(inputs_path, allow_pickle=False, **build_stock_inputs(SENTENCES[0]))
    graph_path = KOKORO_MODEL.get_file_path(GRAPH_FILE, MODEL_CONFIG)
    stock = measure_process(sys.executable, "-c", STOCK_KOKORO_SCRIPT, graph_path, inputs_path)
    print(
        f"sikia speak, one sentence: with model conversion {with_conversion}; without {without_conversion}; "
        f"the stock model, from token ids, {stock}"
    )


def list_mel_distance_cases(length: str) -> list[tuple[str, str, str]]:
    """Return (text, language, voice name) for every built-in voice and language. `length` is "word" or "sentence"."""
    cases = [(text, "en", "kokoro-english") for text in TEXTS_BY_LENGTH[length]]
    for lang, sentences in DEMO_SENTENCES.items():
        texts = [sentence if length == "sentence" else f"{sentence.split()[0]}." for sentence in sentences[2:5]]
        cases += [(text, lang, voice_name) for voice_name in ("kokoro-female", "kokoro-male") for text in texts]
    return cases


def benchmark_kokoro() -> None:
    stock_session = onnxruntime.InferenceSession(KOKORO_MODEL.get_file_path(GRAPH_FILE, MODEL_CONFIG))

    def run_baseline(text: str) -> list[Audio]:
        return [Audio(stock_session.run(None, build_stock_inputs(text))[0][0], SAMPLE_RATE)]

    compare_speed("Kokoro", lambda text: sikia.stream(text, "en"), run_baseline)

    model = load_kokoro_model(MODEL_CONFIG)
    for length in ("word", "sentence"):
        distances_db = []
        for case in list_mel_distance_cases(length):
            inputs = build_stock_inputs(*case)
            first_stage = model.run_first_stage(model.predict_prosody(*inputs.values()))
            actual = np.concatenate(list(model.stream_waveform(first_stage, low_latency=True)))
            offset = first_stage.speech_steps.start * SAMPLES_PER_STEP
            expected = stock_session.run(None, inputs)[0][0][offset : offset + len(actual)]
            distances_db.append(compute_mel_distance_db(Audio(actual, SAMPLE_RATE), Audio(expected, SAMPLE_RATE)))
        print(f"  mel distance, {length}: mean {np.mean(distances_db):.2f}, max {max(distances_db):.2f} dB")


def benchmark_piper(registry: VoiceRegistry) -> None:
    from piper_tts import PiperVoice, SynthesisConfig

    baseline_voice = PiperVoice.load(add_voice(registry, "piper", PIPER_VOICE).path)

    def run_baseline(text: str, **settings: float) -> Iterable[Audio]:
        chunks = baseline_voice.synthesize(text, SynthesisConfig(normalize_audio=False, **settings))
        return (Audio(chunk.audio_float_array, chunk.sample_rate) for chunk in chunks)

    compare_speed("Piper", lambda text: sikia.stream(text, "en", "piper"), run_baseline)

    add_voice(registry, "piper-no-noise", PIPER_VOICE, settings=NO_NOISE)
    actual = sikia.speak(SENTENCES[0], "en", "piper-no-noise")
    (expected,) = run_baseline(SENTENCES[0], noise_scale=0, noise_w_scale=0)
    print(f"  mel distance: {compute_mel_distance_db(actual, expected):.2f} dB")


def benchmark_coqui(registry: VoiceRegistry, coqui_python: str, model_directory: Path) -> None:
    command = [coqui_python, "-m", "benchmarks.baselines.coqui"]
    subprocess.run([*command, "create", model_directory], cwd=ROOT, check=True, capture_output=True)
    add_voice(registry, "voicelk", str(model_directory))
    voice = registry.get_voice("voicelk", "en")
    responses = []
    with subprocess.Popen(
        [*command, "serve", model_directory], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def run_baseline(text: str) -> Iterable[Audio]:
            """Synthesise one sentence at a time, as Coqui does. Yield a placeholder signal of the reported duration."""
            for sentence in re.split(r"(?<=\.) ", text):
                print(voice.to_model_symbols(sikia.read(sentence, "en")), file=server.stdin, flush=True)
                responses.append(json.loads(server.stdout.readline()))
                sample_count = int(responses[-1]["duration_s"] * COQUI_SAMPLE_RATE_HZ)
                yield Audio(np.resize(np.array([1, -1], np.float32), sample_count), COQUI_SAMPLE_RATE_HZ)

        compare_speed("VoiceLK architecture", lambda text: sikia.stream(text, "en", "voicelk"), run_baseline)

    cold_start = measure_cold_start(voice, sikia.read(TEXTS_BY_LENGTH["paragraph"][0], "en"))
    print(
        f"  load {cold_start.load_s:.1f} against {responses[-1]['load_s']:.1f} s; "
        f"peak memory {cold_start.peak_memory_mb:.0f} against {responses[-1]['peak_memory_mb']:.0f} MB"
    )
    add_voice(registry, "voicelk-no-noise", str(model_directory), settings=NO_NOISE)
    actual = sikia.speak("මම කරනවා.", "si", "voicelk-no-noise")
    expected = Audio(np.load(model_directory / "expected.npy"), COQUI_SAMPLE_RATE_HZ)
    print(f"  mel distance: {compute_mel_distance_db(actual, expected):.2f} dB")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["SIKIA_DATA"] = temporary_directory
        registry = VoiceRegistry(Config.from_environment())
        benchmark_cold_start(Path(temporary_directory))
        benchmark_kokoro()
        benchmark_piper(registry)
        if len(sys.argv) > 1:
            benchmark_coqui(registry, sys.argv[1], Path(temporary_directory) / "voicelk")


if __name__ == "__main__":
    main()
