"""The synthesis service behind the CLI, the Python API, the HTTP API and the Speak tab.

The pipeline: resolve the language and the voice, run the text front end (normalisation and G2P), then synthesise.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sikia.backends.audio import Audio
from sikia.backends.config import DEFAULT_SEED, Config
from sikia.backends.text.frontend import detect_language, parse_ipa, phonemise_text
from sikia.backends.text.lexicon import load_user_lexicon, parse_lexicon
from sikia.backends.text.types import PhonemisedText, Word, validate_language
from sikia.backends.tts.audio_cache import ExampleAudioCache, MemoryAudioCache, load_example_audio, save_when_exhausted
from sikia.backends.tts.base import Voice
from sikia.backends.tts.installation import get_or_download_voice
from sikia.backends.tts.kokoro.engine import BUILT_IN_VOICES, ENGLISH_VOICE, KOKORO_MODEL
from sikia.backends.tts.registry import VoiceRegistry

MEAN_PHONE_DURATION_S = 0.085
EDGE_SILENCE_S = 0.4
# In pronunciation practice, a whole class requests the same few English words. The server caches those in memory.
MAX_CACHED_TEXT_CHARACTERS = 40
MAX_CACHED_AUDIO_S = 600


@dataclass(frozen=True)
class SpeechOptions:
    """What to synthesise, and how."""

    text: str | PhonemisedText
    """Raw text, or the output of the text front end."""
    lang: str | None = None
    """None detects the language of `text`."""
    voice_name: str | None = None
    """None selects the default voice of the language."""
    seed: int = DEFAULT_SEED
    speed: float = 1.0
    is_ipa: bool = False
    """Whether `text` is IPA, which bypasses normalisation and G2P."""
    plain_numbers: bool = False
    """Disables the noun-class agreement of Swahili numerals."""
    lexicon_path: str | Path | None = None
    """A lexicon file whose entries override those of lexicon.csv in the data directory."""
    lexicon_text: str = ""
    """Lines of `word = say`, which override both files."""

    @property
    def raw_text(self) -> str:
        return self.text if isinstance(self.text, str) else self.text.text


@dataclass(frozen=True)
class PreparedSpeech:
    """A resolved voice and its phonemised input. No model has been loaded for synthesis yet."""

    options: SpeechOptions
    voice: Voice
    phonemised_text: PhonemisedText

    def synthesise(self) -> Audio:
        return self.voice.synthesise(self.phonemised_text, self.options.seed, self.options.speed)

    def synthesise_stream(self) -> Iterator[Audio]:
        return self.voice.synthesise_stream(self.phonemised_text, self.options.seed, self.options.speed)


@dataclass(frozen=True)
class SpeechStream:
    """Audio whose first chunk is ready, so that input and load errors have already been raised."""

    first_chunk: Audio
    remaining_chunks: Iterator[Audio] | None
    """None if `first_chunk` is the complete audio."""
    expected_duration_s: float

    @classmethod
    def from_audio(cls, audio: Audio) -> Self:
        return cls(audio, None, audio.duration_s)


def estimate_duration_s(text: str) -> float:
    """Estimate the duration of `text` without running the front end, at one phone per character."""
    return len(text) * MEAN_PHONE_DURATION_S


@dataclass(frozen=True)
class SynthesisService:
    """Synthesises text with the voices of one data directory.

    By default every voice is available, small catalogue voices are downloaded on demand and no audio is cached.
    """

    config: Config
    public_only: bool = False
    example_cache: ExampleAudioCache | None = None
    memory_cache: MemoryAudioCache | None = None

    @classmethod
    def create_for_server(cls, config: Config, example_texts: Mapping[str, Collection[str]]) -> Self:
        """Create a service that offers only public voices, installs none, and caches audio.

        `example_texts` maps each language code to the sentences whose audio may be cached on disk.
        """
        return cls(
            config,
            public_only=True,
            example_cache=ExampleAudioCache(config.models.cache_directory / "examples", example_texts),
            memory_cache=MemoryAudioCache(MAX_CACHED_AUDIO_S),
        )

    @property
    def registry(self) -> VoiceRegistry:
        return VoiceRegistry(self.config)

    def resolve_voice(self, name: str | None, lang: str) -> Voice:
        """Return the voice `name` for `lang`, or the default voice of `lang` if `name` is None."""
        validate_language(lang)
        if self.public_only:
            return self.registry.get_voice(name, lang, public_only=True)
        return get_or_download_voice(self.registry, name, lang)

    def resolve_options(self, options: SpeechOptions) -> SpeechOptions:
        """Return `options` with `lang` and `voice_name` filled in. Neither the front end nor a model is run."""
        lang = self._resolve_language(options)
        return replace(options, lang=lang, voice_name=self.resolve_voice(options.voice_name, lang).metadata.name)

    def phonemise(self, options: SpeechOptions) -> PhonemisedText:
        """Run the text front end on `options.text`, with the user's lexicons."""
        if not isinstance(options.text, str):
            return options.text
        lang = self._resolve_language(options)
        if options.is_ipa:
            return parse_ipa(options.text, lang)
        lexicon = load_user_lexicon(self.config, lang, options.lexicon_path) | parse_lexicon(options.lexicon_text, lang)
        return phonemise_text(options.text, lang, lexicon, options.plain_numbers)

    def prepare_speech(self, options: SpeechOptions) -> PreparedSpeech:
        """Phonemise the text and then resolve the voice, so that invalid text is rejected before any download."""
        phonemised_text = self.phonemise(options)
        return PreparedSpeech(options, self.resolve_voice(options.voice_name, phonemised_text.lang), phonemised_text)

    def synthesise_text(self, options: SpeechOptions) -> Audio:
        return self.prepare_speech(options).synthesise()

    def stream_text(self, options: SpeechOptions) -> Iterator[Audio]:
        return self.prepare_speech(options).synthesise_stream()

    def get_cached_stream(self, options: SpeechOptions) -> SpeechStream | None:
        """Return the cached audio for `options`, if any. Only an example or a short text is phonemised to find it."""
        if not (self._is_example(options) or self._is_memory_cacheable(options)):
            return None
        return self._find_cached_stream(self.prepare_speech(options))

    def has_cached_example(self, options: SpeechOptions) -> bool:
        """Return whether `options` can be served from disk, without loading the voice's model."""
        example_path = self._get_example_path(self.prepare_speech(options)) if self._is_example(options) else None
        return example_path is not None and example_path.exists()

    def start_stream(self, options: SpeechOptions) -> SpeechStream:
        """Synthesise the first chunk for `options`, and cache the audio if it is an example or a short English text."""
        speech = self.prepare_speech(options)
        # An equal request may have filled the cache while this one was queued.
        if cached_stream := self._find_cached_stream(speech):
            return cached_stream

        example_path = self._get_example_path(speech)
        if self.memory_cache and not example_path and self._is_memory_cacheable(options):
            audio = speech.synthesise()
            self.memory_cache.put(_get_memory_cache_key(speech), audio)
            return SpeechStream.from_audio(audio)

        chunks = speech.synthesise_stream()
        if example_path:
            chunks = save_when_exhausted(chunks, example_path)
        phone_count = sum(len(unit.phones) for unit in speech.phonemised_text.units if isinstance(unit, Word))
        return SpeechStream(next(chunks), chunks, EDGE_SILENCE_S + phone_count * MEAN_PHONE_DURATION_S / options.speed)

    def _resolve_language(self, options: SpeechOptions) -> str:
        """Return the requested language, or else the detected one. The language of a named voice wins a conflict."""
        if not isinstance(options.text, str):
            return options.text.lang
        if options.lang is not None:
            return options.lang
        lang = detect_language(options.text)
        if options.voice_name is not None:
            for voice in self.registry.list_voices(public_only=self.public_only):
                if voice.metadata.name == options.voice_name and lang not in voice.metadata.languages:
                    return voice.metadata.languages[0]
        return lang

    def _is_example(self, options: SpeechOptions) -> bool:
        """Return whether `options` request an example sentence with the default seed, speed and pronunciations."""
        if not (self.example_cache and isinstance(options.text, str)):
            return False
        has_defaults = (options.seed, options.speed) == (DEFAULT_SEED, 1) and not options.lexicon_text
        return has_defaults and self.example_cache.is_example(options.text, self._resolve_language(options))

    def _is_memory_cacheable(self, options: SpeechOptions) -> bool:
        if not self.memory_cache or len(options.raw_text) > MAX_CACHED_TEXT_CHARACTERS:
            return False
        return self.resolve_voice(options.voice_name, self._resolve_language(options)).metadata == ENGLISH_VOICE

    def _get_example_path(self, speech: PreparedSpeech) -> Path | None:
        if not (self.example_cache and self._is_example(speech.options)):
            return None
        # The cache key hashes the weights, and a cache look-up must not start their download.
        if speech.voice.metadata in BUILT_IN_VOICES and not KOKORO_MODEL.is_cached:
            return None
        return self.example_cache.get_path(speech.voice, speech.phonemised_text)

    def _find_cached_stream(self, speech: PreparedSpeech) -> SpeechStream | None:
        audio = None
        if example_path := self._get_example_path(speech):
            audio = load_example_audio(example_path) if example_path.exists() else None
        elif self.memory_cache:
            audio = self.memory_cache.get(_get_memory_cache_key(speech))
        return SpeechStream.from_audio(audio) if audio else None


def _get_memory_cache_key(speech: PreparedSpeech) -> Hashable:
    return speech.voice.metadata.name, speech.phonemised_text.ipa, speech.options.speed, speech.options.seed
