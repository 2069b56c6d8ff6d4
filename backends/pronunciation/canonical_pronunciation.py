"""Prompts: the word or phrase that a learner is asked to say, with its canonical pronunciations.

Learners and teachers read the error messages of this module.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sikia.backends.errors import InputError
from sikia.backends.text.cleaners import clean_text
from sikia.backends.text.english.arpabet import PHONES, strip_all_stress, strip_stress, to_ipa
from sikia.backends.text.english.british_variants import derive_british_variants
from sikia.backends.text.english.cmudict import Pronunciation
from sikia.backends.text.english.g2p import get_pronunciations, strip_diacritics
from sikia.backends.text.frontend import phonemise_text
from sikia.backends.text.types import PhonemisedText, Token, Word

MAX_WORD_CHARACTERS = 45
MAX_PHONE_COUNT = 40
MAX_PHRASE_WORD_COUNT = 20
_WORD_PATTERN = re.compile(r"[a-z]+(?:['-][a-z]+)*")
_SURROUNDING_PUNCTUATION = ".,!?\"' "


@dataclass(frozen=True)
class WordPrompt:
    word: str
    pronunciations: list[Pronunciation]
    """The accepted variants, in order of preference. Of variants that differ only in stress, the first is kept."""
    is_oov: bool = False
    """Whether the word is out of vocabulary, so that G2P predicted its pronunciation."""
    stress_variants: tuple[Pronunciation, ...] = ()
    """Every accepted variant, including those that differ only in stress."""

    def to_phonemised_text(self) -> PhonemisedText:
        """Return the first pronunciation as TTS input, for synthesising a reference that the learner can play."""
        word = Word(self.word, "en", to_ipa(self.pronunciations[0]), self.is_oov)
        return PhonemisedText(self.word, "en", (Token(self.word, "word", (word,)),))


@dataclass(frozen=True)
class PhrasePrompt:
    text: str
    words: list[WordPrompt]


def build_word_prompt(raw_text: str, phones: str | Sequence[str] | None = None) -> WordPrompt:
    """Look up the canonical pronunciations of one word: its CMUdict or G2P variants, then their British variants.

    Args:
        raw_text: One English word, optionally with surrounding punctuation.
        phones: An ARPAbet pronunciation that replaces all other variants.

    Raises:
        InputError: `raw_text` is not a single English word, or `phones` is not valid ARPAbet.
    """
    word = _normalise_word(clean_text(raw_text[: 10 * MAX_WORD_CHARACTERS]))
    if not word:
        raise InputError("Type or pick the English word first.")
    if not _WORD_PATTERN.fullmatch(word) or len(word) > MAX_WORD_CHARACTERS:
        raise InputError(
            f"“{raw_text[:MAX_WORD_CHARACTERS]}” is not one English word. Type a single word, in letters from A to Z."
        )
    if phones:
        pronunciation = _parse_arpabet(phones)
        return WordPrompt(word, [pronunciation], stress_variants=(pronunciation,))

    american_variants, is_oov = _get_american_variants(word)
    british_variants = [
        british_variant
        for american_variant in american_variants
        for british_variant in derive_british_variants(word, american_variant)
    ]
    variants = (*american_variants, *british_variants)
    distinct_variants: dict[Pronunciation, Pronunciation] = {}
    for variant in variants:
        distinct_variants.setdefault(strip_all_stress(variant), variant)
    return WordPrompt(word, list(distinct_variants.values()), is_oov, stress_variants=variants)


def build_phrase_prompt(raw_text: str, phones: str | Sequence[str] | None = None) -> PhrasePrompt:
    """Build a prompt for each word of `raw_text`, after text normalisation: "1st" becomes "first".

    Raises:
        InputError: `raw_text` is not English or has too many words, or `phones` is given for more than one word.
    """
    text = " ".join(clean_text(raw_text[: MAX_PHRASE_WORD_COUNT * MAX_WORD_CHARACTERS]).split())
    if phones or not text or _WORD_PATTERN.fullmatch(_normalise_word(text)):
        return PhrasePrompt(text, [build_word_prompt(raw_text, phones)])
    excerpt = text[:MAX_WORD_CHARACTERS]
    if not all(character.isascii() for character in strip_diacritics(text) if character.isalpha()):
        raise InputError(f"“{excerpt}” is not all English. Write it in letters from A to Z.")
    words = [_build_in_context_prompt(word) for token in phonemise_text(text, "en").tokens for word in token.words]
    if not 1 <= len(words) <= MAX_PHRASE_WORD_COUNT:
        raise InputError(f"“{excerpt}” has {len(words)} words. Use from 1 to {MAX_PHRASE_WORD_COUNT}.")
    return PhrasePrompt(text, words)


def _normalise_word(text: str) -> str:
    return strip_diacritics(text).lower().strip(_SURROUNDING_PUNCTUATION)


def _get_american_variants(word: str) -> tuple[Sequence[Pronunciation], bool]:
    """Return the variants of `word`, and whether it is out of vocabulary.

    A hyphenated word has one variant, which concatenates the first variant of each component.
    """
    if "-" not in word:
        return get_pronunciations(word)
    components = [get_pronunciations(component) for component in word.split("-")]
    phones = tuple(phone for variants, _ in components for phone in variants[0])
    return [phones], any(is_oov for _, is_oov in components)


def _build_in_context_prompt(word: Word) -> WordPrompt:
    """Build a prompt whose first variant is the front end's choice, which resolves heteronyms such as "read"."""
    prompt = build_word_prompt(word.text)
    variants = sorted(prompt.pronunciations, key=lambda phones: to_ipa(phones) != word.phones)
    return replace(prompt, pronunciations=variants)


def _parse_arpabet(phones: str | Sequence[str]) -> Pronunciation:
    symbols = phones.replace(",", " ").split() if isinstance(phones, str) else phones
    pronunciation = tuple(symbol.upper() for symbol in symbols)
    for phone in pronunciation:
        if strip_stress(phone) not in PHONES:
            raise InputError(f"{phone} is not an ARPAbet phone. Use these, separated by spaces: {' '.join(PHONES)}.")
    if not 1 <= len(pronunciation) <= MAX_PHONE_COUNT:
        raise InputError(f"phones must have from 1 to {MAX_PHONE_COUNT} ARPAbet phones, got {len(pronunciation)}.")
    return pronunciation
