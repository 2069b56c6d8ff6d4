"""The Orpheus engine and voice, whether the language model runs in this process or on a server."""

import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from sikia.backends.audio import Audio, concatenate_audio
from sikia.backends.config import ModelConfig
from sikia.backends.errors import InputError, SynthesisError
from sikia.backends.filesystem import hash_repr
from sikia.backends.models.conversion_cache import hash_file_stats
from sikia.backends.models.hub import resolve_model_directory
from sikia.backends.models.runtime import cache_model, cache_recent_models
from sikia.backends.text.types import PhonemisedText
from sikia.backends.tts.base import (
    Engine,
    SynthesisRequest,
    Voice,
    get_model_directory,
    read_model_config,
    reject_ipa_input,
    translate_load_errors,
)
from sikia.backends.tts.metadata import SECRET_SETTING, ModelInfo, VoiceMetadata, VoiceSettings
from sikia.backends.tts.orpheus.prompts import build_text_prompts
from sikia.backends.tts.orpheus.remote_model import InferenceServer, RemoteModel, connect_to_model
from sikia.backends.tts.orpheus.settings import (
    DEFAULT_REMOTE_SETTINGS,
    DEFAULT_SETTINGS,
    get_sampling_parameters,
    validate_orpheus_settings,
)
from sikia.backends.tts.orpheus.tokens import SamplingParameters

if TYPE_CHECKING:
    from sikia.backends.tts.orpheus.snac_decoder import SnacDecoder

SAMPLE_RATE_HZ = 24_000
PAUSE_BETWEEN_PROMPTS_S = 0.2
SNAC_FILE_NAMES = ("config.json", "pytorch_model.bin")
MODEL_FILE_PATTERNS = ("*.json", "model*.safetensors", "adapter_model.safetensors")
ADAPTER_CONFIG_FILE_NAME = "adapter_config.json"

DOWNLOAD_WARNING = "Orpheus is a download of 6.6 GB. It needs a GPU with 14 GB, or runs slowly in 8 GB of RAM."
CPU_WARNING = (
    "There is no GPU, so Orpheus will run on the CPU: expect 8 GB of memory and tens of seconds per second of speech."
)
GENERIC_DESCRIPTION = "An Orpheus model: a Llama that generates SNAC audio codes."
# These two describe the catalogue's model alone. Nothing in a checkpoint or a server's metadata identifies it.
SWAHILI_LICENCE = "CC BY-SA 4.0, with the terms of the Llama 3.2 licence"
SWAHILI_DESCRIPTION = (
    "Orpheus-3B, trained on Swahili Bible narration (open.bible, Biblica). Its accent is coastal, also when it reads "
    "Congo spellings. Its default narrator never read poetry or prophecy, and it was not trained on "
    "conversation or English."
)


class OrpheusLanguageModel(Protocol):
    def tokenise(self, text: str) -> list[int]:
        """Return the token ids of `text`, in which the name of a control token is ordinary text."""
        ...

    def generate_audio(
        self,
        prompts: Sequence[list[int]],
        seeds: Sequence[int],
        sampling: SamplingParameters,
        snac_decoder: SnacDecoder,
    ) -> Generator[tuple[int, np.ndarray | SynthesisError]]:
        """Yield (prompt index, chunk of samples). A prompt that fails yields its error last."""
        ...


class OrpheusEngine(Engine):
    name = "orpheus"
    weight_patterns = MODEL_FILE_PATTERNS
    download_warning = DOWNLOAD_WARNING
    remote_model_info = ModelInfo(("sw",), GENERIC_DESCRIPTION, DEFAULT_REMOTE_SETTINGS)

    def matches(self, path: Path) -> bool:
        is_adapter = (get_model_directory(path) / ADAPTER_CONFIG_FILE_NAME).exists()
        return is_adapter or read_model_config(path).get("model_type") == "llama"

    def read_model_info(self, path: Path) -> ModelInfo:
        settings = dict(DEFAULT_SETTINGS)
        adapter_config_path = path / ADAPTER_CONFIG_FILE_NAME
        if adapter_config_path.exists() and not (path / "config.json").exists():
            settings["base"] = json.loads(adapter_config_path.read_text(encoding="utf-8"))["base_model_name_or_path"]
        return ModelInfo(("sw",), GENERIC_DESCRIPTION, settings)

    def prepare(
        self, settings: VoiceSettings, source: str, config: ModelConfig, require_confirmation: Callable[[str], None]
    ) -> VoiceSettings:
        """Validate `settings`, resolve `snac` and `base` to local directories, and `model` to a name on the server."""
        validate_orpheus_settings(settings)
        if "base" in settings and not Path(str(settings["base"])).is_dir():
            require_confirmation(DOWNLOAD_WARNING)
        resolved_settings = dict(settings)
        for name, patterns in {"snac": SNAC_FILE_NAMES, "base": MODEL_FILE_PATTERNS}.items():
            if name in settings:
                resolved_settings[name] = str(resolve_model_directory(str(settings[name]), patterns, config).absolute())
        if "model" in settings:
            resolved_settings["model"] = _connect_to_server(source, settings).name
        return resolved_settings

    def create_voice(self, metadata: VoiceMetadata, config: ModelConfig) -> Voice:
        return OrpheusVoice(metadata, config)


class OrpheusVoice(Voice):
    """A voice whose language model is in `metadata.path` or, if that is empty, on the server at `metadata.source`."""

    requires_gpu = True
    batch_size = 16
    recommended_recogniser = "openai/whisper-large-v3-turbo"

    def runs_on_accelerator(self) -> bool:
        if not self.metadata.path:
            return False
        from sikia.backends.tts.orpheus.devices import select_device

        return select_device().type != "cpu"

    def get_resource_warning(self) -> str:
        return CPU_WARNING if self.metadata.path and not self.runs_on_accelerator() else ""

    def load(self) -> None:
        self._get_language_model()
        self._get_snac_decoder()

    def list_model_files(self) -> list[Path]:
        """Return the files of the codec and, unless it is on a server, of the language model."""
        paths = self._list_snac_files()
        for directory in filter(None, (self.metadata.path, self.metadata.settings.get("base"))):
            paths += sorted(path for pattern in MODEL_FILE_PATTERNS for path in Path(str(directory)).glob(pattern))
        return paths

    def hash_weights(self) -> str:
        if self.metadata.path:
            return super().hash_weights()
        remote_model = _connect_to_server(self.metadata.source, self._settings)
        return hash_repr((super().hash_weights(), remote_model.probe_identity()))

    def to_model_symbols(self, phonemised_text: PhonemisedText) -> str:
        return phonemised_text.spoken

    def generate_chunks(self, request: SynthesisRequest) -> Iterator[Audio]:
        for prompt_index, prompt_ids in enumerate(self._build_prompts(request)):
            with closing(self._generate_audio([prompt_ids], [request.seed + prompt_index])) as outputs:
                yield from _to_audio_chunks((output for _, output in outputs), prompt_index)

    def synthesise_batch(self, requests: Sequence[SynthesisRequest]) -> list[Audio | SynthesisError]:
        """Send all prompts of all `requests` through the language model together."""
        prompts_by_request = [self._build_prompts(request) for request in requests]
        prompts: list[list[int]] = []
        seeds: list[int] = []
        for request, request_prompts in zip(requests, prompts_by_request, strict=True):
            prompts += request_prompts
            seeds += range(request.seed, request.seed + len(request_prompts))

        outputs_by_prompt: list[list[np.ndarray | SynthesisError]] = [[] for _ in prompts]
        for prompt_index, output in self._generate_audio(prompts, seeds):
            outputs_by_prompt[prompt_index].append(output)

        remaining_outputs = iter(outputs_by_prompt)
        return [
            _concatenate_outputs(list(islice(remaining_outputs, len(request_prompts))))
            for request_prompts in prompts_by_request
        ]

    @property
    def _settings(self) -> VoiceSettings:
        """The settings, validated on use, since a sweep or an edit of voices.toml bypasses `OrpheusEngine.prepare`."""
        validate_orpheus_settings(self.metadata.settings)
        return self.metadata.settings

    def _build_prompts(self, request: SynthesisRequest) -> list[list[int]]:
        if request.speed != 1:
            raise InputError(f"speed must be 1, got {request.speed:g}: {self.metadata.name} has no speed control.")
        reject_ipa_input(request.phonemised_text.units)
        speaker = str(self._settings["speaker"])
        return build_text_prompts(request.phonemised_text, speaker, self._get_language_model().tokenise)

    def _generate_audio(
        self, prompts: Sequence[list[int]], seeds: Sequence[int]
    ) -> Generator[tuple[int, np.ndarray | SynthesisError]]:
        sampling = get_sampling_parameters(self._settings)
        return self._get_language_model().generate_audio(prompts, seeds, sampling, self._get_snac_decoder())

    def _get_language_model(self) -> OrpheusLanguageModel:
        path, settings = self.metadata.path, self._settings
        with translate_load_errors(self.metadata.name):
            if not path:
                return _connect_to_server(self.metadata.source, settings)
            base_directory = Path(str(settings.get("base", path)))
            return _load_cached_model(Path(path), base_directory, hash_file_stats(self.list_model_files()))

    def _get_snac_decoder(self) -> SnacDecoder:
        with translate_load_errors(self.metadata.name):
            return _load_cached_snac(Path(str(self._settings["snac"])), hash_file_stats(self._list_snac_files()))

    def _list_snac_files(self) -> list[Path]:
        return [Path(str(self._settings["snac"])) / name for name in SNAC_FILE_NAMES]


def _to_audio_chunks(outputs: Iterable[np.ndarray | SynthesisError], prompt_index: int) -> Iterator[Audio]:
    """Yield one prompt's `outputs` as audio, after a pause unless it is the first prompt. An error is raised."""
    pause_s = PAUSE_BETWEEN_PROMPTS_S if prompt_index else 0
    for output in outputs:
        if isinstance(output, SynthesisError):
            raise output
        yield Audio(output, SAMPLE_RATE_HZ).pad_silence(pause_s, 0)
        pause_s = 0


def _concatenate_outputs(outputs_by_prompt: Sequence[Sequence[np.ndarray | SynthesisError]]) -> Audio | SynthesisError:
    """Return the audio of one request's prompts, or their first error."""
    chunks: list[Audio] = []
    try:
        for prompt_index, outputs in enumerate(outputs_by_prompt):
            chunks += _to_audio_chunks(outputs, prompt_index)
    except SynthesisError as error:
        return error
    return concatenate_audio(chunks)


def _connect_to_server(base_url: str, settings: VoiceSettings) -> RemoteModel:
    """Query the server's model list. It is not cached, since the server may be restarted with another model."""
    timeout_s = float(settings.get("timeout_s", DEFAULT_REMOTE_SETTINGS["timeout_s"]))
    server = InferenceServer(base_url, timeout_s, str(settings.get(SECRET_SETTING, "")))
    return connect_to_model(server, str(settings.get("model", "")))


@cache_recent_models(1)
def _load_cached_model(model_directory: Path, base_directory: Path, stat_hash: str) -> OrpheusLanguageModel:
    """Load a local model. `stat_hash` is only a cache key, so that replaced weights are loaded again."""
    from sikia.backends.tts.orpheus.local_model import load_local_model

    return load_local_model(model_directory, base_directory)


@cache_model
def _load_cached_snac(model_directory: Path, stat_hash: str) -> SnacDecoder:
    from sikia.backends.tts.orpheus.snac_decoder import load_snac_decoder

    return load_snac_decoder(model_directory)
