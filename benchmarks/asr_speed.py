"""Compare Sikia's ASR speed and CER with plain faster-whisper, on the same int8 weights.

    python -m benchmarks.asr_speed DATA_DIRECTORY

Sikia transcribes through faster-whisper, so any difference comes from its batching and decoding options.
"""

import statistics
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from faster_whisper import WhisperModel

from benchmarks.helpers.timing import MODEL_CONFIG, get_data_directory
from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.asr.loader import DEFAULT_RECOGNISER, find_recogniser_checkpoint, load_recogniser
from sikia.backends.asr.whisper import convert_whisper
from sikia.backends.audio import Audio, decode_audio
from sikia.backends.audio_files import MAX_CLIP_DURATION_S
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ
from sikia.backends.progress import ignore_progress, iterate_batches
from sikia.backends.sentence_lists import read_sentences


def load_baseline_model() -> WhisperModel:
    checkpoint = find_recogniser_checkpoint(DEFAULT_RECOGNISER, "sw", MODEL_CONFIG)
    model_directory = convert_whisper(checkpoint.directory, checkpoint.files, MODEL_CONFIG)
    return WhisperModel(str(model_directory), "cpu", compute_type="int8")


def transcribe_with_baseline(model: WhisperModel, clips: list[Audio], **options: Any) -> list[str]:
    """Transcribe `clips` one at a time. `options` go to `WhisperModel.transcribe`."""
    hypotheses = []
    for clip in clips:
        segments, _ = model.transcribe(clip.samples, language="sw", **options)
        hypotheses.append("".join(segment.text for segment in segments))
    return hypotheses


def run_benchmark(corpus_directory: Path) -> None:
    recogniser = load_recogniser(DEFAULT_RECOGNISER, "sw", MODEL_CONFIG)
    baseline_model = load_baseline_model()
    implementations = {
        "Sikia": lambda clips: [transcript.text for transcript in recogniser.transcribe(clips)],
        "faster-whisper, defaults": partial(transcribe_with_baseline, baseline_model),
        "faster-whisper, beam_size=1": partial(transcribe_with_baseline, baseline_model, beam_size=1),
    }
    scorer = ErrorRateScorer("sw")
    # The even-numbered recordings are the test set.
    sentences = read_sentences(corpus_directory / "transcripts.tsv")[1::2]
    elapsed_s = defaultdict(float)
    cers = defaultdict(list)
    for batch in iterate_batches(sentences, recogniser.batch_size, ignore_progress, ""):
        paths = [corpus_directory / f"{sentence.id}.flac" for sentence in batch]
        clips = [decode_audio(path, path.name, MAX_CLIP_DURATION_S).resample(MEL_SAMPLE_RATE_HZ) for path in paths]
        for name, transcribe in implementations.items():
            start_time = time.perf_counter()
            hypotheses = transcribe(clips)
            elapsed_s[name] += time.perf_counter() - start_time
            for sentence, hypothesis in zip(batch, hypotheses, strict=True):
                cers[name].append(scorer.compute_error_rates(sentence.text, hypothesis).character_error_rate)
    for name in implementations:
        print(
            f"{name}: {elapsed_s[name] / len(sentences):.2f} s per clip, "
            f"CER {statistics.fmean(cers[name]):.3f} on {len(sentences)} clips"
        )


if __name__ == "__main__":
    run_benchmark(get_data_directory() / "swahili-speech")
