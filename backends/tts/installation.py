"""Voice installation from a local path, a hub id, a server URL or the catalogue: download, validate and register."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.config import ModelConfig
from sikia.backends.errors import InputError, ModelError
from sikia.backends.models.hub import download_repository_files
from sikia.backends.text.frontend import phonemise_text
from sikia.backends.text.types import LANGUAGE_NAMES
from sikia.backends.tts.base import Engine, Voice
from sikia.backends.tts.catalogue import CATALOGUE, CatalogueEntry
from sikia.backends.tts.engines import ENGINES, detect_engine
from sikia.backends.tts.metadata import SECRET_SETTING, ModelInfo, VoiceMetadata, VoiceSettings
from sikia.backends.tts.registry import VoiceRegistry
from sikia.backends.tts.vits.piper import PIPER_VOICES_REPO, get_piper_hub_source

MAX_VOICE_NAME_LENGTH = 40
SMOKE_TEST_TEXTS = {"sw": "Habari.", "si": "ආයුබෝවන්.", "en": "Hello."}
# owner/name, optionally followed by the path of one ONNX model in a repository that holds many.
_HUB_SOURCE = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+)(?:[/:](?P<file>.+\.onnx))?")


class DownloadNotConfirmedError(InputError):
    """The user has not confirmed a multi-gigabyte download. Each interface adds how to confirm it."""


def get_or_download_voice(registry: VoiceRegistry, name: str | None, lang: str) -> Voice:
    """Return a voice of `registry`. An auto-downloadable catalogue voice is first installed as a public voice."""
    if name in CATALOGUE and name in list_auto_downloadable_voices(registry, lang):
        add_voice(registry, name, public=True)
    return registry.get_voice(name, lang)


def list_auto_downloadable_voices(registry: VoiceRegistry, lang: str) -> dict[str, CatalogueEntry]:
    """Return the catalogue voices for `lang` that are not installed and need no confirmation, by name.

    The result is empty if downloads are disabled, as they are for the visitors of a shared server.
    """
    if not registry.config.models.allow_download:
        return {}
    installed_voices = [voice.metadata for voice in registry.list_voices()]
    names_and_sources = {key for metadata in installed_voices for key in (metadata.name, metadata.source)}
    return {
        name: entry
        for name, entry in CATALOGUE.items()
        if entry.lang == lang and entry.is_auto_downloadable and names_and_sources.isdisjoint({name, entry.source})
    }


def add_voice(
    registry: VoiceRegistry,
    name: str,
    source: str | None = None,
    lang: str | None = None,
    licence: str | None = None,
    public: bool = False,
    settings: Mapping[str, str] | None = None,
    confirm_download: Callable[[str], bool] = lambda _: False,
) -> VoiceMetadata:
    """Install a voice, and register it only if it loads and synthesises one word.

    Args:
        registry: The registry to add the voice to.
        name: The name of the new voice.
        source: A local path, a hub id, an inference server's URL, or the name of a catalogue or Piper voice.
            Defaults to `name`.
        lang: Overrides the language in the model's files.
        licence: Overrides the licence in the catalogue or the engine's default.
        public: Whether the public app and the HTTP API offer the voice.
        settings: Overrides of the engine's default settings, as strings.
        confirm_download: Called with a warning before a multi-gigabyte download. Returns whether to proceed.
    """
    _validate_voice_name(name, registry)
    voice = create_voice(name, source, lang, settings or {}, registry.config.models, confirm_download)
    metadata = replace(voice.metadata, public=public, licence=licence or voice.metadata.licence)
    voice.load()
    if not voice.requires_gpu:  # On a CPU, such a voice would take minutes for one word.
        primary_lang = metadata.languages[0]
        voice.synthesise(phonemise_text(SMOKE_TEST_TEXTS[primary_lang], primary_lang))
    registry.save_voice(metadata)
    return metadata


def create_voice(
    name: str,
    source: str | None,
    lang: str | None,
    settings: Mapping[str, str],
    config: ModelConfig,
    confirm_download: Callable[[str], bool] = lambda _: False,
) -> Voice:
    """Download a model and return its voice, without loading or registering it. The arguments are `add_voice`'s."""

    def require_confirmation(warning: str) -> None:
        if not confirm_download(warning):
            raise DownloadNotConfirmedError(f"{warning} The download was not confirmed.")

    source, catalogue_entry = _resolve_source(name, source)
    engine, model_path, model_info = _inspect_source(source, require_confirmation)
    if catalogue_entry:
        model_info = replace(model_info, licence=catalogue_entry.licence, description=catalogue_entry.about)
    languages = (lang,) if lang else model_info.languages
    if languages[0] not in LANGUAGE_NAMES:
        raise InputError(
            f"The voice's language must be one of {', '.join(LANGUAGE_NAMES)}, got {languages[0]!r}. "
            "If the model speaks one of those, specify the language."
        )
    metadata = VoiceMetadata(
        name=name,
        languages=languages,
        engine=engine.name,
        licence=model_info.licence,
        about=model_info.description,
        source=source,
        path=str(model_path or ""),
        public=False,
        settings=engine.prepare(override_settings(model_info.settings, settings), source, config, require_confirmation),
    )
    return engine.create_voice(metadata, config)


def override_settings(defaults: VoiceSettings, overrides: Mapping[str, str]) -> VoiceSettings:
    """Return `defaults` with `overrides` applied. An override of a numeric setting is parsed as a number."""
    settings = dict(defaults)
    for key, text in overrides.items():
        if key not in defaults:
            accepted = ", ".join(f"{name}={value}" for name, value in defaults.items() if name != SECRET_SETTING)
            remedy = f"This voice's settings are {accepted}." if defaults else "This voice has no settings."
            raise InputError(f"Unknown setting {key!r}. {remedy}")
        if isinstance(defaults[key], str):
            settings[key] = text
            continue
        # The type of the default is no guide: a model's JSON may hold `"length_scale": 1`.
        parse, expected = (int, "an integer") if key == "top_k" else (float, "a number")
        try:
            settings[key] = parse(text)
        except ValueError:
            raise InputError(f"{key} must be {expected}, got {text!r}.") from None
    return settings


def _validate_voice_name(name: str, registry: VoiceRegistry) -> None:
    is_well_formed = len(name) <= MAX_VOICE_NAME_LENGTH and re.fullmatch(r"\w[\w.-]*", name)
    if not is_well_formed or name.lower() == REFERENCE_SYSTEM:
        raise InputError(
            f"The voice's name must be up to {MAX_VOICE_NAME_LENGTH} letters, digits, dots and dashes, "
            f"other than {REFERENCE_SYSTEM!r}, got {name!r}."
        )
    if any(voice.metadata.name == name for voice in registry.list_voices()):
        raise InputError(f"There is already a voice called {name}. Remove it first, or choose another name.")


def _resolve_source(name: str, source: str | None) -> tuple[str, CatalogueEntry | None]:
    """Expand a Piper or catalogue voice name to a hub source. Also return the source's catalogue entry, if any."""
    if not (source and Path(source).exists()):
        source = get_piper_hub_source(source or name) or source
    entries_by_source = {entry.source: entry for entry in CATALOGUE.values()}
    if entry := CATALOGUE.get(source or name) or entries_by_source.get(source or ""):
        return entry.source, entry
    if not source:
        raise InputError(
            f"{name!r} is neither a Piper voice's name nor in the catalogue ({', '.join(CATALOGUE)}). "
            "Give its source: a directory or a hub id."
        )
    return source, None


def _inspect_source(source: str, require_confirmation: Callable[[str], None]) -> tuple[Engine, Path | None, ModelInfo]:
    """Return the engine of `source`, the local path of its model (None for a server) and the model's defaults."""
    if re.match("https?://", source):
        for engine in ENGINES.values():
            if engine.remote_model_info:
                return engine, None, engine.remote_model_info

    local_path = Path(source).expanduser()
    path = local_path.absolute() if local_path.exists() else _download_model(source, require_confirmation)
    engine = detect_engine(path)
    model_path = engine.locate_model(path)
    try:
        return engine, model_path, engine.read_model_info(model_path)
    except (OSError, ValueError, KeyError) as error:
        raise ModelError(
            f"{source} looks like a {engine.name} voice, but a file or setting is missing: {error}."
        ) from None


def _download_model(source: str, require_confirmation: Callable[[str], None]) -> Path:
    """Download the hub source `source`, and return the model file or the snapshot directory."""
    match = _HUB_SOURCE.fullmatch(source)
    if not match:
        raise InputError(f"source must be an existing path or a hub id such as owner/name, got {source!r}.")
    repo, file = match["repo"], match["file"]
    if file:
        return download_repository_files(repo, [file, f"{file}.json"]) / file
    if repo == PIPER_VOICES_REPO:
        raise InputError(f"{repo} holds many voices. Give the name of one, such as en_US-ljspeech-medium.")
    # The JSON files identify the engine, and so the download size, before any weights are downloaded.
    engine = detect_engine(download_repository_files(repo, ["*.json"]))
    if engine.download_warning:
        require_confirmation(engine.download_warning)
    return download_repository_files(repo, ["*.json", *engine.weight_patterns])
