"""Entry points of the text front end: cleaning, transliteration, normalisation and G2P, in that order."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from sikia.backends.errors import InputError
from sikia.backends.sentence_lists import Sentence
from sikia.backends.text.cleaners import clean_text
from sikia.backends.text.english.heteronyms import disambiguate_heteronyms
from sikia.backends.text.english.verbaliser import EnglishVerbaliser
from sikia.backends.text.lexicon import Lexicon
from sikia.backends.text.normalisation.regex_utils import LATIN_LETTERS, SINHALA_CHARACTERS
from sikia.backends.text.normalisation.units import CURRENCY_BY_SYMBOL, UNIT_BY_SYMBOL
from sikia.backends.text.singlish.language_id import find_romanised_spans, is_romanised_sinhala
from sikia.backends.text.singlish.legacy_font import is_legacy_font_text
from sikia.backends.text.sinhala.verbaliser import SinhalaVerbaliser
from sikia.backends.text.swahili.language_id import is_english_word
from sikia.backends.text.swahili.verbaliser import SwahiliVerbaliser
from sikia.backends.text.tokeniser import Tokeniser
from sikia.backends.text.types import (
    LANGUAGE_NAMES,
    PAUSE_PUNCTUATION,
    RAW_IPA_LANG,
    Pause,
    PhonemisedText,
    Token,
    Word,
    validate_language,
)

MAX_TEXT_CHARACTERS = 200_000

# A pause or a word. The slashes and brackets that delimit a transcription are skipped.
_IPA_TOKEN = re.compile(rf"[{PAUSE_PUNCTUATION}]|[^\s{PAUSE_PUNCTUATION}/\[\]]+")


def phonemise_text(text: str, lang: str, lexicon: Lexicon | None = None, plain_numbers: bool = False) -> PhonemisedText:
    """Normalise `text` and convert it to IPA phones. The result depends only on the arguments.

    Args:
        text: Raw text, which may contain Markdown, English words and, for "si", romanised Sinhala.
        lang: "sw", "si" or "en".
        lexicon: User entries, which take precedence over normalisation rules and G2P.
        plain_numbers: Disable the noun-class agreement of Swahili numerals.

    Raises:
        InputError: `lang` is unknown, or `text` is empty, too long or mostly in an unsupported script.
    """
    validate_language(lang)
    _validate_text_length(text)
    lexicon = lexicon or {}
    tokeniser = _get_tokeniser(lang, plain_numbers, _get_unit_name_overrides(lexicon))
    tokens: Iterable[Token]
    if lang == "si":
        tokens = _transliterate_and_tokenise(tokeniser, text, lexicon)
    else:
        tokens = tokeniser.tokenise_text(clean_text(text), lexicon)
    phonemised_text = PhonemisedText(text, lang, tuple(disambiguate_heteronyms(tokens)))
    _validate_pronounceable(phonemised_text)
    return phonemised_text


def parse_ipa(ipa: str, lang: str) -> PhonemisedText:
    """Split `ipa` into words and pauses without G2P, so that a voice can be evaluated apart from the front end."""
    validate_language(lang)
    _validate_text_length(ipa)
    tokens = []
    for span in _IPA_TOKEN.findall(ipa):
        unit = Pause(span) if span in PAUSE_PUNCTUATION else Word(span, RAW_IPA_LANG, tuple(span))
        tokens.append(Token(span, "ipa", (unit,)))
    phonemised_text = PhonemisedText(ipa, lang, tuple(tokens))
    _validate_pronounceable(phonemised_text)
    return phonemised_text


def phonemise_sentence(sentence: Sentence, lang: str, lexicon: Lexicon, use_ipa: bool) -> PhonemisedText:
    """Phonemise `sentence.text`, or parse `sentence.ipa` if `use_ipa` is set."""
    return parse_ipa(sentence.ipa, lang) if use_ipa else phonemise_text(sentence.text, lang, lexicon)


def detect_language(text: str) -> str:
    """Return "si" for Sinhala in either script, "en" if most words are English, and otherwise "sw"."""
    if re.search(f"[{SINHALA_CHARACTERS}]", text) or is_romanised_sinhala(text):
        return "si"
    words = re.findall(f"[{LATIN_LETTERS}']{{2,40}}", text)
    english_word_count = sum(is_english_word(word.lower()) for word in words)
    return "en" if english_word_count > len(words) / 2 else "sw"


@lru_cache(maxsize=32)
def _get_tokeniser(lang: str, plain_numbers: bool, unit_name_overrides: tuple[tuple[str, str], ...]) -> Tokeniser:
    overrides = dict(unit_name_overrides)
    if lang == "sw":
        return Tokeniser(SwahiliVerbaliser(overrides, use_agreement=not plain_numbers))
    if lang == "si":
        return Tokeniser(SinhalaVerbaliser(overrides))
    return Tokeniser(EnglishVerbaliser(overrides))


def _get_unit_name_overrides(lexicon: Lexicon) -> tuple[tuple[str, str], ...]:
    """Return (unit, name) for entries such as `kg = kilo`, which apply wherever a rule verbalises the unit."""
    entries = [
        (unit, lexicon[symbol]) for symbol, unit in (UNIT_BY_SYMBOL | CURRENCY_BY_SYMBOL).items() if symbol in lexicon
    ]
    entries += [
        (currency, lexicon[symbol.lower()])
        for symbol, currency in CURRENCY_BY_SYMBOL.items()
        if symbol.lower() in lexicon
    ]
    return tuple((unit, entry.text if isinstance(entry, Word) else entry) for unit, entry in entries)


def _transliterate_and_tokenise(tokeniser: Tokeniser, text: str, lexicon: Lexicon) -> list[Token]:
    """Tokenise Sinhala `text` after transliterating its romanised words, so that the rules see only Sinhala script.

    Each token's `raw_text` is then restored to the Latin-script source.
    """
    if is_legacy_font_text(text):
        raise InputError(
            "This Sinhala is in an old font's own encoding, such as FM Abhaya's. Convert it to Unicode, and try again."
        )
    source_text = clean_text(text)
    transliterated_text, source_offsets = _transliterate_text(source_text, lexicon)

    tokens = []
    end = 0
    for token in tokeniser.tokenise_text(transliterated_text, lexicon):
        start = transliterated_text.index(token.raw_text, end)
        end = start + len(token.raw_text)
        raw_text = source_text[source_offsets[start] : source_offsets[end]]
        if raw_text != token.raw_text:
            semiotic_class = "romanised" if token.semiotic_class == "word" else token.semiotic_class
            token = replace(token, raw_text=raw_text, semiotic_class=semiotic_class)
        tokens.append(token)
    return tokens


def _transliterate_text(source_text: str, lexicon: Lexicon) -> tuple[str, list[int]]:
    """Replace the romanised Sinhala words of `source_text`, except headwords of `lexicon`, with Sinhala script.

    Return the new text, and for each of its offsets (the end included) the corresponding offset in `source_text`.
    """
    lexicon_words = {word for headword in lexicon for word in headword.split()}
    segments: list[str] = []
    source_offsets: list[int] = []
    previous_end = 0
    for span in find_romanised_spans(source_text, lexicon_words):
        segments += [source_text[previous_end : span.start], span.transliteration]
        source_offsets += range(previous_end, span.start)
        source_offsets += [span.start] * len(span.transliteration)
        previous_end = span.end
    segments.append(source_text[previous_end:])
    source_offsets += range(previous_end, len(source_text) + 1)
    return "".join(segments), source_offsets


def _validate_text_length(text: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. Split it up."
        )
    if not text.strip():
        raise InputError("The text is empty. Type something to say.")


def _validate_pronounceable(phonemised_text: PhonemisedText) -> None:
    """Raise `InputError` if there is no word, or if most characters are in a script that has no G2P."""
    unsupported_spans = [
        token.raw_text
        for token in phonemised_text.tokens
        if token.semiotic_class == "unread" and any(map(str.isalpha, token.raw_text))
    ]
    pronounceable_character_count = sum(len(token.raw_text) for token in phonemised_text.tokens if token.words)
    if sum(map(len, unsupported_spans)) > pronounceable_character_count:
        example = unsupported_spans[0][:30]
        is_sinhala_script = "\u0d80" <= example[0] <= "\u0dff"
        remedy = "Choose Sinhala-English for it." if is_sinhala_script else "Check the language."
        language_name = LANGUAGE_NAMES[phonemised_text.lang]
        raise InputError(f"“{example}” is in a script that {language_name} cannot read. {remedy}")
    if not pronounceable_character_count:
        raise InputError("The text has no words or numbers to say.")
