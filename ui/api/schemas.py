"""Request bodies of /v1/readings and /v1/audio/speech."""

from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from sikia.backends.audio_encoding import AudioFormat
from sikia.backends.config import DEFAULT_SEED
from sikia.backends.errors import InputError
from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt
from sikia.backends.text.types import LanguageCode
from sikia.backends.tts.base import MAX_SPEED, MIN_SPEED
from sikia.backends.tts.registry import VoiceRegistry
from sikia.backends.tts.service import SpeechOptions

MAX_TEXT_CHARACTERS = 5000
MAX_COMPARED_VOICE_COUNT = 2
# Many OpenAI clients offer only these names. Each selects the language's default voice.
OPENAI_VOICES = set("alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split())


class TextRequest(BaseModel, frozen=True):
    """The fields that phonemisation and synthesis share."""

    input: str = Field(description="Up to 5,000 characters.")
    lang: LanguageCode | None = Field(None, description="Detected from the text if omitted.")
    lexicon: str = Field("", description="Custom pronunciations, one per line, as: word = respelling")
    plain_numbers: bool = Field(False, description="Turn off noun-class agreement of Swahili numerals.")
    speed: float = Field(1.0, ge=0.25, le=4)
    seed: int = DEFAULT_SEED

    @field_validator("input")
    @classmethod
    def _strip_lone_surrogates(cls, text: str) -> str:
        """JavaScript produces a lone surrogate when it truncates a string inside an emoji."""
        return text.encode(errors="ignore").decode()

    def to_speech_options(self) -> SpeechOptions:
        """Convert the request, clamping `speed` to the range that voices support.

        Raises:
            InputError: `input` is longer than `MAX_TEXT_CHARACTERS`.
        """
        if len(self.input) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"The text must have at most {MAX_TEXT_CHARACTERS:,} characters, got {len(self.input):,}. "
                "Shorten it, or use the command `sikia speak --file`."
            )
        return SpeechOptions(
            text=self.input,
            lang=self.lang,
            seed=self.seed,
            speed=min(max(self.speed, MIN_SPEED), MAX_SPEED),
            plain_numbers=self.plain_numbers,
            lexicon_text=self.lexicon,
        )


class ReadingRequest(TextRequest, frozen=True):
    voices: tuple[str | None, ...] = Field(
        (),
        max_length=MAX_COMPARED_VOICE_COUNT,
        description="Voices to describe, with null for the default. Adds `lang`, `tokens` and `voices` to the reply.",
    )


class VoiceId(BaseModel, frozen=True):
    id: str


class SpeechRequest(TextRequest, frozen=True):
    model: str = Field("", description="Ignored: the voice determines the model.")
    voice: str | VoiceId | None = Field(None, description="One of /v1/audio/voices. An OpenAI name means the default.")
    response_format: AudioFormat = Field("mp3", description="pcm is headerless 16-bit little-endian mono at 24 kHz.")
    stream_format: Literal["audio"] = "audio"
    phones: str = Field("", description="For one English word: its pronunciation in ARPAbet.")

    def to_synthesis_options(self, registry: VoiceRegistry) -> SpeechOptions:
        """Extend `to_speech_options` with `voice` and `phones`."""
        options = replace(self.to_speech_options(), voice_name=self._get_voice_name(registry))
        if not self.phones:
            return options
        if self.lang not in (None, "en"):
            raise InputError(f"`phones` requires lang 'en', got {self.lang!r}.")
        return replace(options, text=build_word_prompt(self.input, self.phones).to_phonemised_text(), lang="en")

    def _get_voice_name(self, registry: VoiceRegistry) -> str | None:
        """Return the requested name, or None for the default. A public voice takes precedence over an OpenAI name."""
        name = self.voice.id if isinstance(self.voice, VoiceId) else self.voice
        if name and name.lower() in OPENAI_VOICES:
            public_names = {voice.metadata.name for voice in registry.list_voices(public_only=True)}
            return name if name in public_names else None
        return name or None
