"""Verify synthesised lines: each is transcribed, and passes only if it raises no quality flag."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.asr.loader import Recogniser
from sikia.backends.asr.types import Transcript
from sikia.backends.audio import Audio, decode_audio
from sikia.backends.audio_files import MAX_CLIP_DURATION_S, find_audio_files_by_id
from sikia.backends.errors import InputError, SynthesisError
from sikia.backends.evaluation.quality_checks import (
    MIN_CALIBRATION_RECORDING_COUNT,
    CerThreshold,
    detect_quality_flags,
)
from sikia.backends.evaluation.result_cache import ResultCache, transcribe_with_cache
from sikia.backends.filesystem import hash_repr
from sikia.backends.progress import ProgressTracker
from sikia.backends.sentence_lists import read_sentences


@dataclass(frozen=True)
class RenderAttempt:
    """One verified attempt at a line. It passes if `flags` is empty."""

    audio: Audio | None
    flags: tuple[str, ...]
    transcript: str | None = None
    character_error_rate: float | None = None
    error: str | None = None
    """Why there is no audio."""


@dataclass(frozen=True)
class AsrVerifier:
    recogniser: Recogniser
    scorer: ErrorRateScorer
    cer_threshold: CerThreshold
    cache: ResultCache

    @property
    def cache_key(self) -> str:
        """A hash of the ASR weights and the threshold. Stored lines are verified again when it changes."""
        return hash_repr((self.recogniser.weights_hash, self.cer_threshold.character_error_rate))

    def verify_batch(self, texts: Sequence[str], outputs: Sequence[Audio | SynthesisError]) -> list[RenderAttempt]:
        """Verify each synthesis output against its text. A `SynthesisError` becomes a failed attempt."""
        clips = [output for output in outputs if isinstance(output, Audio)]
        transcripts = dict(zip(clips, transcribe_with_cache(self.recogniser, clips, self.cache), strict=True))
        return [
            self._verify_clip(text, output, transcripts[output])
            if isinstance(output, Audio)
            else RenderAttempt(audio=None, flags=(output.flag,), error=str(output))
            for text, output in zip(texts, outputs, strict=True)
        ]

    def _verify_clip(self, text: str, audio: Audio, transcript: Transcript) -> RenderAttempt:
        words = self.scorer.get_words(text)
        if transcript.is_hallucination:
            acoustic_flags = detect_quality_flags(audio, words, None, self.cer_threshold)
            return RenderAttempt(audio, (*acoustic_flags, "unchecked"))
        error_rates = self.scorer.compute_error_rates(text, transcript.text)
        flags = detect_quality_flags(audio, words, error_rates, self.cer_threshold)
        return RenderAttempt(audio, flags, transcript.text, error_rates.character_error_rate)


def compute_calibration_cers(
    table_path: Path, recogniser: Recogniser, scorer: ErrorRateScorer, cache: ResultCache, progress: ProgressTracker
) -> list[float]:
    """Return the recogniser's CER on each human recording in the directory of the sentence list `table_path`.

    Raises:
        InputError: Fewer than `MIN_CALIBRATION_RECORDING_COUNT` recordings have a usable transcript.
    """
    sentences = read_sentences(table_path)
    paths = find_audio_files_by_id(table_path.parent, [sentence.id for sentence in sentences])
    cers = []
    for sentence in progress(sentences, "Calibrating"):
        if path := paths.get(sentence.id):
            audio = decode_audio(path, path.name, MAX_CLIP_DURATION_S)
            (transcript,) = transcribe_with_cache(recogniser, [audio], cache)
            if not transcript.is_hallucination:
                cers.append(scorer.compute_error_rates(sentence.text, transcript.text).character_error_rate)
    if len(cers) < MIN_CALIBRATION_RECORDING_COUNT:
        raise InputError(
            f"Calibration needs at least {MIN_CALIBRATION_RECORDING_COUNT} usable recordings, got {len(cers)}. "
            f"Put them in the directory of {table_path.name}, named by its sentence ids."
        )
    return cers
