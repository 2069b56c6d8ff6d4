"""The interfaces that a TTS engine implements, `Voice` and `Engine`, and the helpers that engines share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.config import DEFAULT_SEED, ModelConfig
from sikia.backends.errors import InputError, ModelError, SikiaError, SynthesisError
from sikia.backends.filesystem import hash_repr
from sikia.backends.models.conversion_cache import hash_file_contents
from sikia.backends.models.hub import DISK_ERROR_NUMBERS
from sikia.backends.models.runtime import cache_until_modified, is_out_of_memory_error
from sikia.backends.text.types import RAW_IPA_LANG, SENTENCE_END_PUNCTUATION, Pause, PhonemisedText, SpeechUnit, Word
from sikia.backends.tts.metadata import ModelInfo, Provenance, VoiceMetadata, VoiceSettings

MIN_SPEED = 0.5
MAX_SPEED = 2.0
SEED_RANGE = range(2**32)
SENTENCE_PAUSE_S = 0.35
CLAUSE_PAUSE_S = 0.15
# The weights that transformers loads from a model directory. It would ignore any other checkpoint there.
DEFAULT_WEIGHT_FILES = ("model.safetensors", "adapter_model.safetensors")


@dataclass(frozen=True)
class SynthesisRequest:
    """One utterance to synthesise. `speed` multiplies the speaking rate."""

    phonemised_text: PhonemisedText
    seed: int = DEFAULT_SEED
    speed: float = 1.0

    def __post_init__(self) -> None:
        if not MIN_SPEED <= self.speed <= MAX_SPEED:
            raise InputError(f"speed must be in [{MIN_SPEED:g}, {MAX_SPEED:g}], got {self.speed:g}.")
        if not SEED_RANGE.start <= self.seed < SEED_RANGE.stop:
            raise InputError(f"seed must be in [0, {SEED_RANGE[-1]}], got {self.seed}.")


@dataclass(frozen=True)
class Voice(ABC):
    """A TTS model with fixed settings. Instances are cheap: weights are loaded on first use and shared."""

    metadata: VoiceMetadata
    config: ModelConfig

    is_stochastic: ClassVar[bool] = True
    """Whether the audio depends on the seed."""
    requires_gpu: ClassVar[bool] = False
    """Whether CPU inference is too slow for interactive use."""
    batch_size: ClassVar[int] = 1
    """The number of requests that `synthesise_batch` can process in parallel."""
    recommended_recogniser: ClassVar[str | None] = None
    """The ASR model that the model card verifies its speech with, if any."""

    @abstractmethod
    def load(self) -> None:
        """Download, convert and load the model. Idempotent."""

    @abstractmethod
    def list_model_files(self) -> list[Path]:
        """Return every file that affects the audio."""

    @abstractmethod
    def to_model_symbols(self, phonemised_text: PhonemisedText) -> str:
        """Return the model's input for `phonemised_text`: phones or graphemes, in the model's own symbol set."""

    @abstractmethod
    def generate_chunks(self, request: SynthesisRequest) -> Iterator[Audio]:
        """Yield the audio of `request` in consecutive chunks. Every `synthesise` method is built on this one."""

    def get_symbol_substitutions(self, phonemised_text: PhonemisedText) -> dict[str, str]:
        """Map each symbol of `phonemised_text` that is outside the model's vocabulary to its fallback."""
        return {}

    def get_missing_symbols(self, phonemised_text: PhonemisedText) -> dict[str, str]:
        """Return the audible substitutions: those of alphabetic symbols, not of punctuation or combining marks."""
        substitutions = self.get_symbol_substitutions(phonemised_text)
        return {symbol: fallback for symbol, fallback in substitutions.items() if symbol.isalpha()}

    def get_resource_warning(self) -> str:
        """Return a warning about memory use or speed on this machine, or an empty string."""
        return ""

    def runs_on_accelerator(self) -> bool:
        """Return whether synthesis runs on a GPU that batches concurrent requests, and so needs no CPU slot.

        An implementation may import torch, so do not call this method on the event loop.
        """
        return False

    def synthesise_stream(
        self, phonemised_text: PhonemisedText, seed: int = DEFAULT_SEED, speed: float = 1.0
    ) -> Iterator[Audio]:
        """Yield audio chunks as they are generated. The output is deterministic for a given `seed`."""
        return self.generate_chunks(SynthesisRequest(phonemised_text, seed, speed))

    def synthesise(self, phonemised_text: PhonemisedText, seed: int = DEFAULT_SEED, speed: float = 1.0) -> Audio:
        """Return the concatenated chunks of `synthesise_stream`."""
        return concatenate_audio(list(self.synthesise_stream(phonemised_text, seed, speed)))

    def synthesise_batch(self, requests: Sequence[SynthesisRequest]) -> list[Audio | SynthesisError]:
        """Return the audio or the `SynthesisError` of each request. A failed request does not abort the batch."""
        results: list[Audio | SynthesisError] = []
        for request in requests:
            try:
                results.append(concatenate_audio(list(self.generate_chunks(request))))
            except SynthesisError as error:
                results.append(error)
        return results

    def hash_weights(self) -> str:
        """Return the content hash of the model files. Copies of one model have equal hashes."""
        with translate_load_errors(self.metadata.name):
            return hash_file_contents(self.list_model_files(), self.config)

    def get_cache_key(self) -> str:
        """Return a hash of the weights and the settings. Stored renders and evaluations are keyed by its value."""
        metadata = self.metadata.redact_secrets()
        # The built-in voices share weights and settings, and differ only by name.
        name = "" if metadata.path else metadata.name
        return hash_repr((name, metadata.engine, self.hash_weights(), sorted(metadata.settings.items())))

    def get_provenance(self, seed: int, from_ipa: bool = False) -> Provenance:
        return self.metadata.build_provenance(seed, from_ipa, self.hash_weights())


class Engine(ABC):
    """A model format that users can install voices in. Implementations are listed in `engines.ENGINES`."""

    name: ClassVar[str]
    """The value of `engine` in voices.toml."""
    weight_patterns: ClassVar[tuple[str, ...]]
    """Glob patterns of the files to download from a hub repository, besides its JSON files."""
    download_warning: ClassVar[str] = ""
    """If set, the weights are downloaded only after the user has confirmed this warning."""
    remote_model_info: ClassVar[ModelInfo | None] = None
    """If set, the engine accepts the URL of an inference server as a source, with these defaults."""

    @abstractmethod
    def matches(self, path: Path) -> bool:
        """Return whether the file or directory `path` is in this format. Only its JSON files need to be present."""

    def locate_model(self, path: Path) -> Path:
        """Return the value of `VoiceMetadata.path` for a matching `path`: by default, the model directory.

        Raises:
            InputError: `path` is a checkpoint other than the one that would be loaded from its directory.
        """
        is_other_checkpoint = path.is_file() and path.suffix != ".json" and path.name not in DEFAULT_WEIGHT_FILES
        if is_other_checkpoint and read_model_config(path):
            raise InputError(
                f"{path.name} cannot be loaded by itself. Put it in a directory of its own, and add that directory."
            )
        return get_model_directory(path)

    @abstractmethod
    def read_model_info(self, path: Path) -> ModelInfo:
        """Read the languages, description and default settings of the model that `locate_model` returned."""

    def prepare(
        self, settings: VoiceSettings, source: str, config: ModelConfig, require_confirmation: Callable[[str], None]
    ) -> VoiceSettings:
        """Validate `settings`, download any auxiliary model that they name, and return the settings to store.

        Call `require_confirmation(warning)` before a large download. It raises if the user declines.
        """
        return settings

    @abstractmethod
    def create_voice(self, metadata: VoiceMetadata, config: ModelConfig) -> Voice:
        """Create the voice, without reading its files."""


def get_model_directory(path: Path) -> Path:
    """Return `path` if it is a directory, or else its parent."""
    return path if path.is_dir() else path.parent


@cache_until_modified
def read_model_json(path: Path) -> Any:
    """Parse a JSON file of a model. The result is cached and shared, so do not mutate it."""
    return json.loads(path.read_text(encoding="utf-8"))


def read_model_config(path: Path) -> dict[str, Any]:
    """Return the config.json in or beside `path` for format detection, or an empty dict if it is missing or invalid."""
    try:
        config = read_model_json(get_model_directory(path) / "config.json")
    except OSError, ValueError:
        return {}
    return config if isinstance(config, dict) else {}


@contextmanager
def translate_load_errors(voice_name: str) -> Generator[None]:
    """Re-raise any failure in the block as a `ModelError` with its cause and remedy.

    A corrupt model can raise almost any exception in torch, ONNX Runtime or a parser, so corruption is the default.
    """
    try:
        yield
    except SikiaError:
        raise
    except Exception as error:
        raise ModelError(f"The voice {voice_name} cannot load: {_describe_load_error(error)}") from error


def _describe_load_error(error: Exception) -> str:
    if is_out_of_memory_error(error):
        return "out of memory. Close other programs, or use a machine with more memory."
    if isinstance(error, OSError) and error.errno in DISK_ERROR_NUMBERS:
        return f"{error.strerror}. Check the permissions of its files and the disk of the cache directory."
    if isinstance(error, ImportError):
        return f"the Python module {error.name or 'that it needs'} cannot be imported. Reinstall Sikia."
    file_state = "missing" if isinstance(error, FileNotFoundError) else "damaged"
    return f"its files are {file_state}. Download them again, then add the voice again."


def reject_ipa_input(units: Sequence[SpeechUnit]) -> None:
    """Raise `InputError` if `units` hold raw IPA. For models whose input is graphemes."""
    if any(isinstance(unit, Word) and unit.lang == RAW_IPA_LANG for unit in units):
        raise InputError("This voice takes letters as input, so it cannot be given IPA. Give it text.")


def get_pause_duration_s(units: Sequence[SpeechUnit]) -> float:
    """Return the silence to insert after `units`, which depends on their final punctuation."""
    last_unit = units[-1]
    if not isinstance(last_unit, Pause):
        return 0.0
    return SENTENCE_PAUSE_S if last_unit.text in SENTENCE_END_PUNCTUATION else CLAUSE_PAUSE_S
