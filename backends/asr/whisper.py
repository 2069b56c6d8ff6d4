"""Whisper inference through faster-whisper (CTranslate2), with detection of repetition hallucinations."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sikia.backends.asr.types import ASR_WINDOW_S, CPU_BATCH_SIZE, GPU_BATCH_SIZE, Transcriber, Transcript
from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.config import ModelConfig
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ
from sikia.backends.models.conversion_cache import convert_and_cache_model

# A transcript with a higher zlib compression ratio is a repetition hallucination.
MAX_COMPRESSION_RATIO = 2.4
# Sinhala takes three UTF-8 bytes per letter, and compresses twice as well.
MAX_SINHALA_COMPRESSION_RATIO = 4.8
# Temperature fallback: a hallucination is decoded again by sampling at each later temperature.
FALLBACK_TEMPERATURES = (0.0, 0.4, 0.8)
MAX_TOKEN_COUNT = 220
MAX_TOKENS_PER_S = 12
TOKEN_COUNT_MARGIN = 20
TIMESTAMP_TOLERANCE_S = 0.01


def convert_whisper(source_directory: Path, source_files: Sequence[Path], config: ModelConfig) -> Path:
    """Convert a transformers Whisper model to CTranslate2 with int8 weights, and return the cached directory."""
    return convert_and_cache_model("faster-whisper", source_files, partial(_export_model, source_directory), config)


def load_whisper(model_directory: Path, lang: str, config: ModelConfig) -> Transcriber:
    """Load the output of `convert_whisper` to decode `lang`, on a GPU if one works and otherwise on the CPU."""
    from ctranslate2 import get_cuda_device_count
    from faster_whisper import WhisperModel

    if get_cuda_device_count():
        # A CUDA driver can be installed without the runtime libraries, which only the first inference reveals.
        with suppress(RuntimeError):
            decoder = _WhisperDecoder(WhisperModel(str(model_directory), "cuda", compute_type="auto"), lang)
            decoder.transcribe([Audio(np.zeros(MEL_SAMPLE_RATE_HZ, np.float32), MEL_SAMPLE_RATE_HZ)])
            return Transcriber(decoder.transcribe, GPU_BATCH_SIZE)
    model = WhisperModel(str(model_directory), "cpu", compute_type="auto", cpu_threads=config.thread_count)
    return Transcriber(_WhisperDecoder(model, lang).transcribe, CPU_BATCH_SIZE)


@dataclass(frozen=True)
class _WhisperDecoder:
    model: Any
    lang: str

    def transcribe(self, clips: Sequence[Audio]) -> list[Transcript]:
        """Decode the clips that fit one window as a batch, then each long or hallucinated clip on its own."""
        short_clips = [clip for clip in clips if clip.duration_s <= ASR_WINDOW_S]
        batch_transcripts = {
            clip: transcript
            for clip, transcript in zip(short_clips, self._transcribe_batch(short_clips), strict=True)
            if not transcript.is_hallucination
        }
        return [batch_transcripts.get(clip) or self._transcribe_with_fallback(clip) for clip in clips]

    def _transcribe_batch(self, clips: Sequence[Audio]) -> list[Transcript]:
        from faster_whisper import BatchedInferencePipeline

        if not clips:
            return []
        # The pipeline takes one waveform, so each clip is padded to a full window and the windows are concatenated.
        waveform = concatenate_audio([clip.pad_silence(0, ASR_WINDOW_S - clip.duration_s) for clip in clips])
        windows = [(index * ASR_WINDOW_S, clip) for index, clip in enumerate(clips)]
        segments, _ = BatchedInferencePipeline(self.model).transcribe(
            waveform.samples,
            language=self.lang,
            beam_size=1,
            clip_timestamps=[{"start": start_s, "end": start_s + clip.duration_s} for start_s, clip in windows],
            batch_size=len(clips),
            # CTranslate2 stops at half of max_new_tokens.
            max_new_tokens=2 * max(map(self._get_max_token_count, clips)),
        )
        segments = list(segments)
        transcripts = []
        for start_s, clip in windows:
            clip_segments = [
                segment
                for segment in segments
                if start_s <= segment.start + TIMESTAMP_TOLERANCE_S < start_s + ASR_WINDOW_S
            ]
            transcripts.append(self._build_transcript(clip_segments, clip))
        return transcripts

    def _transcribe_with_fallback(self, clip: Audio) -> Transcript:
        segments, _ = self.model.transcribe(
            clip.samples,
            language=self.lang,
            beam_size=1,
            best_of=3,
            temperature=FALLBACK_TEMPERATURES,
            compression_ratio_threshold=self._max_compression_ratio,
            # Most Swahili has a low log-probability, which would trigger the fallback or be taken for silence.
            log_prob_threshold=None,
            no_speech_threshold=None,
            condition_on_previous_text=False,
            # Timestamps locate the start of the next window. A single window decodes faster without them.
            without_timestamps=clip.duration_s <= ASR_WINDOW_S,
            max_new_tokens=2 * self._get_max_token_count(clip),
        )
        return self._build_transcript(list(segments), clip)

    def _build_transcript(self, segments: list[Any], clip: Audio) -> Transcript:
        is_repetitive = any(segment.compression_ratio > self._max_compression_ratio for segment in segments)
        reached_token_limit = any(len(segment.tokens) >= self._get_max_token_count(clip) for segment in segments)
        text = "".join(segment.text for segment in segments).strip()
        return Transcript(text, is_hallucination=is_repetitive or reached_token_limit)

    def _get_max_token_count(self, clip: Audio) -> int:
        if self.lang == "si":  # Sinhala script takes several tokens per letter.
            return MAX_TOKEN_COUNT
        return min(MAX_TOKEN_COUNT, round(TOKEN_COUNT_MARGIN + MAX_TOKENS_PER_S * clip.duration_s))

    @property
    def _max_compression_ratio(self) -> float:
        return MAX_SINHALA_COMPRESSION_RATIO if self.lang == "si" else MAX_COMPRESSION_RATIO


def _export_model(source_directory: Path, output_directory: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer

    TransformersConverter(str(source_directory)).convert(str(output_directory), quantization="int8", force=True)
    AutoTokenizer.from_pretrained(source_directory).backend_tokenizer.save(str(output_directory / "tokenizer.json"))
    model_config = json.loads((source_directory / "config.json").read_text(encoding="utf-8"))
    preprocessor_config = {"feature_size": model_config["num_mel_bins"]}
    (output_directory / "preprocessor_config.json").write_text(json.dumps(preprocessor_config))
