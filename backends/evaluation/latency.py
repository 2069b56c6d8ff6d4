"""Synthesis speed: real-time factor, first-chunk latency, and cold-start time and memory.

`measure_cold_start` runs this module as a subprocess.
"""

import contextlib
import json
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.errors import ModelError, SynthesisError
from sikia.backends.evaluation.types import SynthesisTiming
from sikia.backends.text.types import PhonemisedText
from sikia.backends.tts.base import SynthesisRequest, Voice

# Runs the text front end on one sentence. It is passed as a callable so that its time can be measured.
Phonemiser = Callable[[], PhonemisedText]

# The weights hashes of the models that have already run in this process.
_warmed_up_models: set[str] = set()


@dataclass(frozen=True)
class ColdStart:
    """The cost of loading a voice in a new process. The field names are keys in the cache and in evaluation.json."""

    load_s: float
    peak_memory_mb: float
    """The peak resident memory after synthesising one sentence."""


def synthesise_timed(phonemise: Phonemiser, voice: Voice, seed: int) -> tuple[Audio, SynthesisTiming]:
    """Synthesise one sentence after a warm-up, and time the front end, the first chunk and the complete clip."""
    _warm_up_voice(voice, phonemise())
    start_time = time.perf_counter()
    phonemised_text = phonemise()
    model_start_time = time.perf_counter()
    chunks = voice.synthesise_stream(phonemised_text, seed)
    first_chunk = next(chunks)
    first_chunk_time = time.perf_counter()
    audio = concatenate_audio([first_chunk, *chunks])
    end_time = time.perf_counter()
    return audio, SynthesisTiming(
        real_time_factor=(end_time - start_time) / audio.duration_s,
        real_time_factor_of_model=(end_time - model_start_time) / audio.duration_s,
        first_audio_s=first_chunk_time - start_time,
        latency_s=end_time - start_time,
    )


def synthesise_batch_timed(
    phonemisers: Sequence[Phonemiser], voice: Voice, seed: int
) -> list[tuple[Audio | SynthesisError, SynthesisTiming]]:
    """Synthesise up to `voice.batch_size` sentences, and return each one's audio or error with its timing.

    Clips that are generated in one batch share a real-time factor and have no individual latency.
    """
    if voice.batch_size == 1:
        (phonemise,) = phonemisers
        try:
            return [synthesise_timed(phonemise, voice, seed)]
        except SynthesisError as error:
            return [(error, SynthesisTiming())]
    voice.load()
    start_time = time.perf_counter()
    outputs = voice.synthesise_batch([SynthesisRequest(phonemise(), seed) for phonemise in phonemisers])
    elapsed_s = time.perf_counter() - start_time
    total_duration_s = sum(output.duration_s for output in outputs if isinstance(output, Audio))
    timing = SynthesisTiming(real_time_factor=elapsed_s / total_duration_s if total_duration_s else None)
    return [(output, timing) for output in outputs]


def measure_cold_start(voice: Voice, phonemised_text: PhonemisedText) -> ColdStart:
    """Load `voice` and synthesise `phonemised_text` in a new process. Raise `ModelError` if the process fails."""
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.run(command, input=pickle.dumps((voice, phonemised_text)), capture_output=True)
    if process.returncode:
        last_error_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"the cold-start subprocess failed ({last_error_line})")
    return ColdStart(**json.loads(process.stdout.splitlines()[-1]))


def get_peak_memory_mb() -> float:
    """Return the peak resident memory of this process."""
    status_path = Path("/proc/self/status")
    if status_path.exists():  # On Linux, getrusage would report the parent process's peak.
        peak_kb = int(status_path.read_text().partition("VmHWM:")[2].split()[0])
        return peak_kb / 1e3
    if sys.platform == "win32":
        import psutil

        return float(psutil.Process().memory_info().peak_wset) / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # In bytes on macOS.


def _warm_up_voice(voice: Voice, phonemised_text: PhonemisedText) -> None:
    """Run each model once untimed: memory allocation and kernel set-up are load time, not synthesis time."""
    weights_hash = voice.hash_weights()
    if weights_hash not in _warmed_up_models:
        with contextlib.suppress(SynthesisError):
            next(voice.synthesise_stream(phonemised_text))
        _warmed_up_models.add(weights_hash)


def _measure_cold_start_in_process(voice: Voice, phonemised_text: PhonemisedText) -> ColdStart:
    start_time = time.perf_counter()
    voice.load()
    load_s = time.perf_counter() - start_time
    voice.synthesise(phonemised_text)
    return ColdStart(load_s, get_peak_memory_mb())


if __name__ == "__main__":
    print(json.dumps(asdict(_measure_cold_start_in_process(*pickle.load(sys.stdin.buffer)))))
