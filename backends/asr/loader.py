"""Locate an ASR checkpoint and load it as a Whisper or CTC model."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sikia.backends.asr.ctc import load_ctc_model
from sikia.backends.asr.types import Transcriber, Transcript
from sikia.backends.asr.whisper import convert_whisper, load_whisper
from sikia.backends.audio import Audio
from sikia.backends.config import ModelConfig
from sikia.backends.errors import InputError, ModelError, SikiaError
from sikia.backends.mel import MEL_SAMPLE_RATE_HZ
from sikia.backends.models.conversion_cache import hash_file_contents, hash_file_stats
from sikia.backends.models.hub import resolve_model_directory
from sikia.backends.models.runtime import cache_recent_models

DEFAULT_RECOGNISER = "openai/whisper-small"
CONFIG_FILE_PATTERNS = ("*.json", "*.txt")
# In transformers' order of preference. Many repositories hold the same weights in several of these formats.
WEIGHT_FILE_PATTERNS = ("model.safetensors", "model-*.safetensors", "pytorch_model.bin", "pytorch_model-*.bin")
# MMS names each language adapter by its ISO 639-3 code.
MMS_ADAPTER_BY_LANG = {"sw": "swh", "si": "sin", "en": "eng"}
_OPENAI_WHISPER_PATTERN = re.compile(
    r"""
    whisper- (tiny | base | small | medium | large (-v[0-9])? (-turbo)? )
    (/snapshots/\w+)? /? $     # The name may be a directory in the Hugging Face cache.
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Recogniser:
    """An ASR model, loaded for one language."""

    name: str
    weights_hash: str
    lang: str
    use_broad_phones: bool
    """Whether the model transcribes Sinhala in Swahili orthography, so that only broad phone classes are comparable."""
    transcriber: Transcriber

    @property
    def batch_size(self) -> int:
        return self.transcriber.batch_size

    def transcribe(self, clips: Sequence[Audio]) -> list[Transcript]:
        """Return one transcript per clip. Clips may have any sample rate and duration."""
        return self.transcriber.transcribe([clip.resample(MEL_SAMPLE_RATE_HZ) for clip in clips])


@dataclass(frozen=True)
class RecogniserCheckpoint:
    """The local files of an ASR model."""

    directory: Path
    files: tuple[Path, ...]
    """Every file that affects the transcripts."""
    is_whisper: bool
    adapter: str | None
    """The MMS language adapter to load, if any."""


def load_recogniser(name: str, lang: str, config: ModelConfig) -> Recogniser:
    """Load the ASR model `name`, a Hugging Face model id or a directory, to transcribe `lang`.

    Raises:
        InputError: The model does not support `lang`.
        ModelError: The model cannot be found or loaded.
    """
    try:
        checkpoint = find_recogniser_checkpoint(name, lang, config)
        return _load_checkpoint(name, lang, checkpoint, hash_file_stats(checkpoint.files), config)
    except SikiaError, MemoryError:
        raise
    except Exception as error:  # A corrupt or unsupported model can raise any exception inside transformers.
        raise ModelError(f"{name} is not a Whisper or CTC model, or its files are corrupt.") from error


def find_recogniser_checkpoint(name: str, lang: str, config: ModelConfig) -> RecogniserCheckpoint:
    """Locate the files of the model `name`, downloading its weights in one format only."""
    for pattern in WEIGHT_FILE_PATTERNS:
        directory = resolve_model_directory(name, (*CONFIG_FILE_PATTERNS, pattern), config)
        if weight_files := sorted(directory.glob(pattern)):
            break
    else:
        raise ModelError(f"{name} has no weight file that transformers can load, such as model.safetensors.")

    model_config = json.loads((directory / "config.json").read_text(encoding="utf-8"))
    adapter = None
    if model_config.get("adapter_attn_dim"):
        vocabularies = json.loads((directory / "vocab.json").read_text(encoding="utf-8"))
        # A model fine-tuned for one language has a single vocabulary, and its adapter is part of the main weights.
        if len(vocabularies) > 1 and all(isinstance(vocabulary, dict) for vocabulary in vocabularies.values()):
            adapter = MMS_ADAPTER_BY_LANG[lang]
            adapter_pattern = f"adapter.{adapter}.*"
            adapter_files = sorted(resolve_model_directory(name, (adapter_pattern,), config).glob(adapter_pattern))
            if adapter not in vocabularies or not adapter_files:
                raise InputError(f"{name} has no adapter for lang {lang!r} ({adapter}). Choose another recogniser.")
            weight_files += adapter_files
    return RecogniserCheckpoint(
        directory=directory,
        files=(directory / "config.json", *weight_files),
        is_whisper=model_config.get("model_type") == "whisper",
        adapter=adapter,
    )


@cache_recent_models(4)
def _load_checkpoint(
    name: str, lang: str, checkpoint: RecogniserCheckpoint, stat_hash: str, config: ModelConfig
) -> Recogniser:
    """Load `checkpoint`. `stat_hash` is only part of the cache key, so that replaced weights are reloaded."""
    weights_hash = hash_file_contents(checkpoint.files, config)
    if not checkpoint.is_whisper:
        transcriber = load_ctc_model(checkpoint.directory, checkpoint.adapter, lang)
        return Recogniser(name, weights_hash, lang, use_broad_phones=False, transcriber=transcriber)
    if name.endswith(".en") and lang != "en":
        raise InputError(f"{name} supports only English, got lang {lang!r}. Choose a multilingual recogniser.")
    # OpenAI's Whisper models are at chance level on Sinhala. Decoding as Swahili gives a phonetic transcript instead.
    use_broad_phones = lang == "si" and bool(_OPENAI_WHISPER_PATTERN.search(name))
    model_directory = convert_whisper(checkpoint.directory, checkpoint.files, config)
    transcriber = load_whisper(model_directory, "sw" if use_broad_phones else lang, config)
    return Recogniser(name, weights_hash, lang, use_broad_phones, transcriber)
