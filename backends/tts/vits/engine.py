"""The voice and engine classes of all VITS formats. A format supplies only a `VitsCheckpoint`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sikia.backends.audio import Audio
from sikia.backends.config import ModelConfig
from sikia.backends.models.conversion_cache import convert_and_cache_model
from sikia.backends.text.chunking import split_into_chunks
from sikia.backends.text.types import PhonemisedText, SpeechUnit
from sikia.backends.tts.base import Engine, SynthesisRequest, Voice, get_pause_duration_s, translate_load_errors
from sikia.backends.tts.metadata import VoiceMetadata
from sikia.backends.tts.phone_mapping import SymbolMapper
from sikia.backends.tts.vits.model import VitsRunner, load_vits_model

MAX_SEGMENT_SYMBOL_COUNT = 220
# The graph cycles through the noise buffer. A prime length keeps the cycle from aligning with the channel count.
NOISE_BUFFER_LENGTH = 40_009
# VITS models generate part of the pause after a sentence themselves.
PAUSE_SCALE = 0.5
# The defaults of the VITS reference implementation.
DEFAULT_NOISE_SCALE = 0.667
DEFAULT_DURATION_NOISE_SCALE = 0.8
# The relative attention of an exported torch model has a window of 4 tokens on each side, and needs a longer input.
MIN_TOKEN_COUNT = 5


@dataclass(frozen=True)
class VitsCheckpoint:
    """The files, text processing and conversion of one stored VITS model."""

    files: Sequence[Path]
    sample_rate: int
    vocabulary: Mapping[str, int]
    to_symbols: Callable[[Sequence[SpeechUnit]], str]
    to_token_ids: Callable[[str], list[int]]
    convert: Callable[[Path], None]
    """Writes the converted model into a directory, through `conversion.save_streaming_model`."""
    speaker_id: int = 0


@dataclass(frozen=True)
class VitsVoice(Voice):
    engine: VitsEngine

    def load(self) -> None:
        self._load_model(self._load_checkpoint_config())

    def list_model_files(self) -> list[Path]:
        return list(self._load_checkpoint_config().files)

    def to_model_symbols(self, phonemised_text: PhonemisedText) -> str:
        checkpoint = self._load_checkpoint_config()
        mapper = SymbolMapper(checkpoint.vocabulary, self.metadata.name)
        return mapper.map_symbols(checkpoint.to_symbols(phonemised_text.units))

    def get_symbol_substitutions(self, phonemised_text: PhonemisedText) -> dict[str, str]:
        checkpoint = self._load_checkpoint_config()
        mapper = SymbolMapper(checkpoint.vocabulary, self.metadata.name)
        mapper.map_symbols(checkpoint.to_symbols(phonemised_text.units))
        return mapper.substitutions

    def generate_chunks(self, request: SynthesisRequest) -> Iterator[Audio]:
        checkpoint = self._load_checkpoint_config()
        model = self._load_model(checkpoint)
        mapper = SymbolMapper(checkpoint.vocabulary, self.metadata.name)
        settings = self.metadata.settings
        length_scale = float(settings["length"]) / request.speed
        scales = np.array([float(settings["noise"]), length_scale, float(settings["duration_noise"])], np.float32)
        rng = np.random.default_rng(request.seed)

        leading_pause_s = 0.0
        segments = split_into_chunks(
            request.phonemised_text.units, lambda unit: len(unit.ipa) + 1, MAX_SEGMENT_SYMBOL_COUNT
        )
        for segment_index, units in enumerate(segments):
            symbols = mapper.map_symbols(checkpoint.to_symbols(units))
            token_ids = np.array([checkpoint.to_token_ids(symbols)], np.int64)
            noise = rng.standard_normal(NOISE_BUFFER_LENGTH, np.float32)
            for samples in model.stream_waveform(token_ids, scales, noise, low_latency=segment_index == 0):
                yield Audio(samples, checkpoint.sample_rate).pad_silence(leading_pause_s, 0)
                leading_pause_s = 0.0
            leading_pause_s = get_pause_duration_s(units) * PAUSE_SCALE / request.speed

    def _load_checkpoint_config(self) -> VitsCheckpoint:
        with translate_load_errors(self.metadata.name):
            return self.engine.load_checkpoint_config(self.metadata)

    def _load_model(self, checkpoint: VitsCheckpoint) -> VitsRunner:
        """Convert and load `checkpoint`. Replaced weights convert to another directory, and so are reloaded."""
        with translate_load_errors(self.metadata.name):
            model_directory = convert_and_cache_model(
                f"vits-speaker{checkpoint.speaker_id}", checkpoint.files, checkpoint.convert, self.config
            )
            return load_vits_model(model_directory, self.config)


class VitsEngine(Engine):
    @abstractmethod
    def load_checkpoint_config(self, metadata: VoiceMetadata) -> VitsCheckpoint:
        """Read the configuration of the model at `metadata.path`, without its weights.

        Every synthesis calls this method, so read JSON files with the cached `read_model_json`.
        """

    def create_voice(self, metadata: VoiceMetadata, config: ModelConfig) -> Voice:
        return VitsVoice(metadata, config, self)


def intersperse_blank(token_ids: Sequence[int], blank_id: int) -> list[int]:
    """Insert `blank_id` before, between and after `token_ids`."""
    result = [blank_id] * (2 * len(token_ids) + 1)
    result[1::2] = token_ids
    return result


def pad_token_ids(token_ids: list[int], pad_id: int) -> list[int]:
    """Right-pad `token_ids` to `MIN_TOKEN_COUNT`."""
    return token_ids + [pad_id] * (MIN_TOKEN_COUNT - len(token_ids))
