"""The voice registry: built-in voices, plus the installed voices and per-language defaults in voices.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.filesystem import write_atomically
from sikia.backends.models.runtime import cache_until_modified
from sikia.backends.text.types import LANGUAGE_NAMES
from sikia.backends.tts.base import Voice
from sikia.backends.tts.engines import ENGINES
from sikia.backends.tts.kokoro.engine import BUILT_IN_VOICES, KokoroVoice
from sikia.backends.tts.metadata import VoiceMetadata

VoiceAction = Literal["default", "show", "hide", "remove"]


@dataclass(frozen=True)
class _VoicesFile:
    """The contents of voices.toml. The field names are its top-level tables."""

    __pydantic_config__ = ConfigDict(extra="forbid")

    default: Mapping[str, str] = field(default_factory=dict)
    """Voice names by language code."""
    voices: Mapping[str, VoiceMetadata] = field(default_factory=dict)


@dataclass(frozen=True)
class VoiceRegistry:
    """Every call checks voices.toml for changes, so a running server sees what the CLI has changed."""

    config: Config

    def list_voices(self, lang: str | None = None, public_only: bool = False) -> list[Voice]:
        """Return all voices, or the voices for `lang` with its default voice first.

        The default is the configured one, or else the first public native voice, or else a built-in voice.
        """
        voices_file = self._load()
        model_config = self.config.models
        voices: list[Voice] = [KokoroVoice(metadata, model_config) for metadata in BUILT_IN_VOICES]
        voices += [
            ENGINES[metadata.engine].create_voice(metadata, model_config) for metadata in voices_file.voices.values()
        ]
        if public_only:
            voices = [voice for voice in voices if voice.metadata.public]
        if lang is not None:
            default_name = voices_file.default.get(lang)
            voices = [voice for voice in voices if lang in voice.metadata.languages]
            voices.sort(key=lambda voice: (voice.metadata.name != default_name, not _is_native_default(voice, lang)))
        return voices

    def get_voice(self, name: str | None, lang: str, public_only: bool = False) -> Voice:
        """Return the voice `name` for `lang`, or the default voice of `lang` if `name` is None."""
        voices = self.list_voices(lang, public_only)
        for voice in voices:
            if name in (None, voice.metadata.name):
                return voice
        voice_names = ", ".join(voice.metadata.name for voice in voices)
        language_name = LANGUAGE_NAMES.get(lang, lang)
        raise InputError(f"There is no voice called {name!r} for {language_name}. Choose from: {voice_names}.")

    def get_metadata(self, name: str) -> VoiceMetadata:
        metadata_by_name = {voice.metadata.name: voice.metadata for voice in self.list_voices()}
        if name not in metadata_by_name:
            raise InputError(f"There is no voice called {name!r}. Choose from: {', '.join(metadata_by_name)}.")
        return metadata_by_name[name]

    def save_voice(self, metadata: VoiceMetadata) -> None:
        """Add an installed voice to voices.toml, or replace the entry of the same name."""
        voices_file = self._load()
        self._save(replace(voices_file, voices={**voices_file.voices, metadata.name: metadata}))

    def apply_action(self, name: str, action: VoiceAction) -> None:
        """Make the voice `name` the default for its languages, make it public or private, or unregister it.

        "remove" deletes no model file. "default" does not make a private voice public.
        """
        metadata = self.get_metadata(name)
        voices_file = self._load()
        if action == "default":
            # A bilingual voice does not become the default for English, which is its second language.
            languages = [lang for lang in metadata.languages if lang != "en"] or metadata.languages
            self._save(replace(voices_file, default={**voices_file.default, **dict.fromkeys(languages, name)}))
        elif name not in voices_file.voices:
            raise InputError(f"{name} is built in and always public. Only an added voice accepts {action!r}.")
        elif action == "remove":
            defaults = {lang: voice_name for lang, voice_name in voices_file.default.items() if voice_name != name}
            voices = {voice_name: entry for voice_name, entry in voices_file.voices.items() if voice_name != name}
            self._save(_VoicesFile(defaults, voices))
        else:
            self.save_voice(replace(metadata, public=action == "show"))

    @property
    def _path(self) -> Path:
        return self.config.data_directory / "voices.toml"

    def _load(self) -> _VoicesFile:
        return _parse_voices_file(self._path) if self._path.exists() else _VoicesFile()

    def _save(self, voices_file: _VoicesFile) -> None:
        import tomlkit

        document = asdict(voices_file)
        for entry in document["voices"].values():
            del entry["name"]  # The name is the key of the entry's table.
        self.config.create_data_directory()
        write_atomically(self._path, tomlkit.dumps(document).encode())


@cache_until_modified
def _parse_voices_file(path: Path) -> _VoicesFile:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError(f"voices.toml in the data directory is not valid TOML: {error}.") from None

    try:
        tables = {"voices": document.get("voices", {})}
        entries = TypeAdapter(dict[str, dict[str, dict[str, Any]]]).validate_python(tables)["voices"]
        named_entries = {name: entry | {"name": name} for name, entry in entries.items()}
        voices_file = TypeAdapter(_VoicesFile).validate_python(
            {"default": document.get("default", {}), "voices": named_entries}
        )
    except ValidationError as error:
        # pydantic's full message would quote the entry, which may hold an API key.
        first_error = error.errors()[0]
        raise _build_entry_error(".".join(map(str, first_error["loc"])), first_error["msg"]) from None

    for name, metadata in voices_file.voices.items():
        if metadata.engine not in ENGINES:
            reason = f"Input should be one of {', '.join(ENGINES)}, got {metadata.engine!r}"
            raise _build_entry_error(f"voices.{name}.engine", reason)
        if not metadata.languages:
            raise _build_entry_error(f"voices.{name}.languages", "Input should list at least one language")
    return voices_file


def _build_entry_error(key: str, reason: str) -> InputError:
    return InputError(f"voices.toml in the data directory has an invalid entry at {key}: {reason}.")


def _is_native_default(voice: Voice, lang: str) -> bool:
    """Return whether `voice` outranks the built-in voices for `lang`. The built-in English voice is already native."""
    metadata = voice.metadata
    is_installed = metadata.engine in ENGINES
    is_native = metadata.languages[0] == lang
    return is_installed and is_native and lang != "en" and metadata.public and not voice.requires_gpu
