"""Output types of the text front end: tokens of raw text, with their normalised words and IPA phones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from sikia.backends.errors import InputError

LanguageCode = Literal["sw", "si", "en"]
LANGUAGE_NAMES = {"sw": "Swahili", "si": "Sinhala-English", "en": "English"}
# The `Word.lang` of IPA input, which bypasses G2P and is already in the conventions of the target voice.
RAW_IPA_LANG = "ipa"
PRIMARY_STRESS = "ˈ"
SECONDARY_STRESS = "ˌ"
STRESS_MARKS = PRIMARY_STRESS + SECONDARY_STRESS
SENTENCE_END_PUNCTUATION = (".", "?", "!")
PAUSE_PUNCTUATION = ".?!,;:"


def validate_language(lang: str) -> None:
    """Raise `InputError` unless `lang` is a key of `LANGUAGE_NAMES`."""
    if lang not in LANGUAGE_NAMES:
        raise InputError(f"The language {lang!r} is not known. Choose sw, si or en.")


def map_phone(phone: str, symbol_by_phone: Mapping[str, str]) -> str:
    """Map `phone` to a model's symbol, keeping its stress mark. A phone absent from `symbol_by_phone` is unchanged."""
    unstressed_phone = phone.lstrip(STRESS_MARKS)
    stress_mark = phone.removesuffix(unstressed_phone)
    return stress_mark + symbol_by_phone.get(unstressed_phone, unstressed_phone)


@dataclass(frozen=True)
class Word:
    """A normalised word and its pronunciation."""

    # pydantic stores a study's lexicon in `studies.contents`, where the two flags have the aliases below. They are
    # declared as plain dictionaries, so that the text front end does not import pydantic.
    __pydantic_config__: ClassVar = {"serialize_by_alias": True}

    text: str
    lang: str
    phones: tuple[str, ...]
    """IPA. A stressed vowel is prefixed with its stress mark."""
    is_oov: bool = field(default=False, metadata={"alias": "guessed"})
    """Whether the word is out of vocabulary, so that `phones` were predicted."""
    has_explicit_phones: bool = field(default=False, metadata={"alias": "dictated"})
    """Whether a voice that has its own G2P must use `phones`, and not derive them again from `text`."""

    @classmethod
    def from_explicit_phones(cls, text: str, lang: str, phones: Sequence[str], is_oov: bool = False) -> Word:
        return cls(text, lang, tuple(phones), is_oov, has_explicit_phones=True)

    @property
    def ipa(self) -> str:
        return "".join(self.phones)

    def to_model_symbols(self, symbol_by_phone: Mapping[str, str]) -> str:
        """Concatenate the phones after applying `map_phone` to each."""
        return "".join(map_phone(phone, symbol_by_phone) for phone in self.phones)


@dataclass(frozen=True)
class Pause:
    """A prosodic break between words."""

    text: str
    """One character of `PAUSE_PUNCTUATION`."""

    @property
    def ipa(self) -> str:
        return self.text


SpeechUnit = Word | Pause


def join_units(units: Sequence[SpeechUnit], form: Literal["text", "ipa"]) -> str:
    """Join the text or the IPA of `units`, with a space before each word and none before a pause."""
    strings = []
    for unit in units:
        if isinstance(unit, Word):
            strings.append(" ")
        strings.append(unit.text if form == "text" else unit.ipa)
    return "".join(strings).lstrip()


@dataclass(frozen=True)
class Token:
    """A span of the input text and its verbalisation."""

    raw_text: str
    semiotic_class: str
    """A label such as "word", "date" or "number", which the Speak tab displays. "unread" marks unsupported text."""
    units: tuple[SpeechUnit, ...]

    @property
    def words(self) -> list[Word]:
        return [unit for unit in self.units if isinstance(unit, Word)]


@dataclass(frozen=True)
class PhonemisedTextSummary:
    """The JSON of `sikia read --json` and `/v1/readings`."""

    text: str
    spoken: str
    ipa: str
    unread: list[str]


@dataclass(frozen=True)
class PhonemisedText:
    """A text after normalisation and G2P: the input of every TTS engine."""

    text: str
    lang: str
    tokens: tuple[Token, ...]

    @property
    def units(self) -> list[SpeechUnit]:
        """All words and pauses in order. Leading pauses are dropped, and consecutive pauses are merged."""
        units: list[SpeechUnit] = []
        for unit in (unit for token in self.tokens for unit in token.units):
            if isinstance(unit, Word) or (units and isinstance(units[-1], Word)):
                units.append(unit)
            elif units and unit.text in SENTENCE_END_PUNCTUATION and units[-1].text not in SENTENCE_END_PUNCTUATION:
                units[-1] = unit  # A sentence boundary replaces a clause boundary.
        return units

    @property
    def spoken(self) -> str:
        """The normalised text, with numbers, symbols and abbreviations expanded to words."""
        return join_units(self.units, "text")

    @property
    def ipa(self) -> str:
        return join_units(self.units, "ipa")

    @property
    def unread(self) -> list[str]:
        """The distinct spans that have no pronunciation, such as emoji or an unsupported script."""
        return list(dict.fromkeys(token.raw_text for token in self.tokens if token.semiotic_class == "unread"))

    def to_summary(self, original_text: str) -> PhonemisedTextSummary:
        return PhonemisedTextSummary(original_text, self.spoken, self.ipa, self.unread)
