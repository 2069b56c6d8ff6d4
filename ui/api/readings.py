"""POST /v1/readings: text normalisation and G2P, without synthesis."""

from dataclasses import asdict, dataclass, replace
from functools import partial

from fastapi import APIRouter, Request

from sikia.backends.text.pronunciation_variants import PronunciationVariant, list_pronunciation_variants
from sikia.backends.text.types import PhonemisedText, PhonemisedTextSummary, Token
from sikia.backends.tts.service import SpeechOptions, SynthesisService
from sikia.ui.api.scheduling import SpeechAdmission
from sikia.ui.api.schemas import ReadingRequest

# Phonemisation is scheduled like a request for this much speech.
READING_COST_S = 1


@dataclass(frozen=True)
class WordDetail:
    text: str
    ipa: str
    lang: str
    guessed: bool
    """Whether the word is out of vocabulary, so that a G2P model predicted its phones."""


@dataclass(frozen=True)
class TokenDetail:
    """One span of the input, the words that it is verbalised as, and its other possible pronunciations."""

    raw_text: str
    semiotic_class: str
    words: list[WordDetail]
    alternatives: list[PronunciationVariant]


@dataclass(frozen=True)
class VoiceDetail:
    name: str
    about: str
    resource_warning: str
    symbols: str
    """The text in the voice's own input symbols."""
    is_cached: bool
    """Whether the audio can be served without loading the model."""


@dataclass(frozen=True)
class DetailedReading(PhonemisedTextSummary):
    """The reply to a request that names `voices`. The Speak tab displays it."""

    lang: str
    tokens: list[TokenDetail]
    voices: list[VoiceDetail]


def create_readings_router(synthesis: SynthesisService, admission: SpeechAdmission) -> APIRouter:
    router = APIRouter()

    @router.post("/readings")
    async def create_reading(
        reading_request: ReadingRequest, request: Request
    ) -> DetailedReading | PhonemisedTextSummary:
        """Return the normalised text and its phones in IPA."""
        build_reply = partial(_build_reading, synthesis, reading_request)
        return await admission.run_request(request, admission.scheduler.speech, READING_COST_S, build_reply)

    return router


def _build_reading(synthesis: SynthesisService, reading_request: ReadingRequest) -> PhonemisedTextSummary:
    options = reading_request.to_speech_options()
    phonemised_text = synthesis.phonemise(options)
    summary = phonemised_text.to_summary(reading_request.input)
    if not reading_request.voices:
        return summary
    lang = phonemised_text.lang
    return DetailedReading(
        **asdict(summary),
        lang=lang,
        tokens=[_describe_token(token, lang) for token in phonemised_text.tokens if token.words],
        voices=[
            _describe_voice(synthesis, replace(options, lang=lang, voice_name=name), phonemised_text)
            for name in reading_request.voices
        ],
    )


def _describe_token(token: Token, lang: str) -> TokenDetail:
    words = [WordDetail(word.text, word.ipa, word.lang, word.is_oov) for word in token.words]
    return TokenDetail(token.raw_text, token.semiotic_class, words, list_pronunciation_variants(token, lang))


def _describe_voice(
    synthesis: SynthesisService, options: SpeechOptions, phonemised_text: PhonemisedText
) -> VoiceDetail:
    voice = synthesis.resolve_voice(options.voice_name, phonemised_text.lang)
    return VoiceDetail(
        name=voice.metadata.name,
        about=voice.metadata.about,
        resource_warning=voice.get_resource_warning(),
        symbols=voice.to_model_symbols(phonemised_text),
        is_cached=synthesis.has_cached_example(options),
    )
