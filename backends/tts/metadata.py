"""Records that describe a voice without loading its model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

# `int` is listed so that validation does not turn `top_k = 50` into 50.0, which would change the voice's cache key.
type VoiceSettings = Mapping[str, str | int | float]
SECRET_SETTING = "api_key"


@dataclass(frozen=True)
class ModelInfo:
    """The defaults that an engine reads from a model's files when a voice is installed."""

    languages: tuple[str, ...]
    description: str
    settings: VoiceSettings
    licence: str = "see the model's own card"


@dataclass(frozen=True)
class Provenance:
    """How a clip was synthesised, for attribution and reproduction.

    The field names are serialised: in `clips.record` in the database, clips.csv, manifest.json and evaluation.json.
    """

    voice: str
    engine: str
    about: str
    licence: str
    front_end: str
    """The version of the text front end, or "given IPA" if the front end was bypassed."""
    seed: int
    settings: str
    weights: str
    """The value of `Voice.hash_weights`."""


@dataclass(frozen=True)
class VoiceMetadata:
    """The identity, licence and settings of a voice.

    The field names are serialised: in voices.toml and in the output of `sikia voices --json`.
    """

    name: str
    languages: tuple[str, ...]
    """Language codes. For an installed voice, the first is the language that it was trained on."""
    engine: str
    licence: str
    about: str
    """A description for users."""
    source: str = ""
    """The hub id, local path or server URL that the voice was installed from."""
    path: str = ""
    """The local model file or directory. Empty for built-in and remote voices."""
    public: bool = True
    """Whether the public app and the HTTP API offer the voice."""
    settings: VoiceSettings = field(default_factory=dict)

    def redact_secrets(self) -> VoiceMetadata:
        """Return a copy without the API key."""
        return replace(self, settings={key: value for key, value in self.settings.items() if key != SECRET_SETTING})

    def build_provenance(self, seed: int, from_ipa: bool = False, weights_hash: str = "") -> Provenance:
        # Settings that are absolute paths are omitted, so that a published report reveals no local path.
        settings = [
            f"{key} {value}"
            for key, value in self.redact_secrets().settings.items()
            if not Path(str(value)).is_absolute()
        ]
        return Provenance(
            voice=self.name,
            engine=self.engine,
            about=self.about,
            licence=self.licence,
            front_end="given IPA" if from_ipa else f"sikia {version('sikia')}",
            seed=seed,
            settings=", ".join(settings),
            weights=weights_hash,
        )
