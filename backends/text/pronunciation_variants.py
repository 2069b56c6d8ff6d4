"""Alternative pronunciations of a token, which the Speak tab offers as user lexicon entries."""

from dataclasses import dataclass

from sikia.backends.text.english.arpabet import to_ipa
from sikia.backends.text.english.g2p import get_pronunciations, strip_diacritics
from sikia.backends.text.singlish.transliteration import normalise_romanised_word, transliterate_word
from sikia.backends.text.swahili.g2p import phonemise_swahili_word
from sikia.backends.text.types import LANGUAGE_NAMES, Token

MAX_ENGLISH_VARIANT_COUNT = 3


@dataclass(frozen=True)
class PronunciationVariant:
    title: str
    """The label to display."""
    say: str
    """The value for the lexicon's `say` column: a respelling, or IPA between slashes."""


def list_pronunciation_variants(token: Token, lang: str) -> list[PronunciationVariant]:
    """List the pronunciations of `token`, in a text of language `lang`, other than the selected one.

    Only a token of Latin letters has variants: Sinhala transliterations, Swahili G2P and CMUdict entries.
    """
    ascii_word = strip_diacritics(token.raw_text)
    if not (ascii_word.isascii() and ascii_word.isalpha() and token.words):
        return []

    selected_word = token.words[0]
    variants = []
    if lang == "si":
        for candidate in transliterate_word(normalise_romanised_word(ascii_word)):
            if candidate.word != selected_word.text:
                variants.append(PronunciationVariant(title=candidate.word, say=candidate.word))
    if lang == "sw" and (selected_word.lang != "sw" or len(token.words) > 1):
        variants.append(_build_ipa_variant("sw", phonemise_swahili_word(ascii_word).phones))
    english_pronunciations, _ = get_pronunciations(ascii_word)
    for phones in map(to_ipa, english_pronunciations[:MAX_ENGLISH_VARIANT_COUNT]):
        if phones != selected_word.phones:
            variants.append(_build_ipa_variant("en", phones))
    return variants


def _build_ipa_variant(lang: str, phones: tuple[str, ...]) -> PronunciationVariant:
    return PronunciationVariant(title=f"{LANGUAGE_NAMES[lang]}: {''.join(phones)}", say=f"/{' '.join(phones)}/")
