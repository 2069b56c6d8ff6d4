"""English G2P: CMUdict look-up, rules for acronyms and camelCase, and a neural model for OOV words."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from sikia.backends.text.cleaners import collapse_repeated_letters
from sikia.backends.text.english import data
from sikia.backends.text.english.arpabet import has_stress_digit, to_ipa
from sikia.backends.text.english.cmudict import Pronunciation, get_cmudict_pronunciations
from sikia.backends.text.english.word_frequency import get_frequency_rank
from sikia.backends.text.g2p_model import load_g2p_model
from sikia.backends.text.types import Word

MODEL_PATH = Path(__file__).with_name("g2p.onnx")
MIN_COMPOUND_COMPONENT_LENGTH = 4
# An upper-case word up to this length is an initialism even if it is in the dictionary, as US is.
MAX_SHORT_INITIALISM_LENGTH = 3
VOWELLESS_INTERJECTIONS = ("hmm", "mm", "shh")
# ARPAbet stress digits in ascending prominence: unstressed, secondary, primary.
STRESS_DIGITS = "021"

_CAMEL_CASE_COMPONENT = re.compile(
    r"""
      [A-Z]{2,} s (?![a-z])    # URLs
    | [A-Z]+ (?![a-z])         # the XML of XMLParser
    | [A-Z]? [a-z']+
    """,
    re.VERBOSE,
)
# An acronym that satisfies English phonotactics, such as NASA.
_PRONOUNCEABLE_ACRONYM = re.compile(
    r"""
    (?: [^aeiouy] | [bcfgp][lr] | [dt]r | s[cklmnptw] | [cst]h )?    # a legal onset
    (?: [aeiouy]{1,2} [^aeiouy]{1,2} )* [aeiouy]{1,2}
    (?: [^aeiouy]s? | n[dgkt] | mp | l[dfkmpt] | r[^aeiouy] | s[hkpt] | c[hkt] | th | ft )?    # a legal coda
    """,
    re.VERBOSE,
)


def strip_diacritics(word: str) -> str:
    """Fold accented Latin letters to ASCII. A letter that has no ASCII equivalent is unchanged."""
    decomposed = unicodedata.normalize("NFD", word.translate(data.ASCII_FOLDING))
    return "".join(character for character in decomposed if not unicodedata.combining(character))


@lru_cache(maxsize=50_000)
def phonemise_english_word(raw_word: str, is_all_caps_text: bool = False) -> list[Word]:
    """Convert one orthographic word to IPA.

    An initialism gives one `Word` per letter, and a camelCase identifier one per component. A word with letters that
    cannot be folded to ASCII gives an empty list. `is_all_caps_text` means that a neighbouring word is upper case too.
    """
    word = strip_diacritics(raw_word)
    if not word.isascii():
        return []

    is_plural_acronym = len(word) > 2 and re.fullmatch("[A-Z]+'?s", word)
    if is_plural_acronym:
        *leading_words, last_word = phonemise_english_word(word[:-1].rstrip("'"), is_all_caps_text)
        suffix_phones = to_ipa(_get_plural_suffix(last_word.ipa))
        return [*leading_words, replace(last_word, text=last_word.text + "'s", phones=last_word.phones + suffix_phones)]

    # Expressive lengthening, as in "sooo goood": select the more frequent of the single and the doubled spelling.
    doubled_spelling = collapse_repeated_letters(word, 2)
    if doubled_spelling != word and not word.isupper() and len(set(word.lower())) > 1:
        spelling = max(collapse_repeated_letters(word, 1), doubled_spelling, key=_estimate_frequency)
        return phonemise_english_word(spelling, is_all_caps_text)

    if _is_initialism(word, is_all_caps_text):
        return [Word(letter, "en", to_ipa(_get_letter_name(letter))) for letter in word.upper() if letter != "'"]

    components = _CAMEL_CASE_COMPONENT.findall(word)
    if len(components) > 1 and "'" not in word and not get_dictionary_pronunciations(word):
        return [component_word for component in components for component_word in phonemise_english_word(component)]

    pronunciations, is_oov = get_pronunciations(word)
    phones = pronunciations[0]
    if word.lower() in data.UNSTRESSED_FUNCTION_WORDS:
        phones = tuple(phone.replace("1", "0") for phone in phones)
    return [Word(raw_word, "en", to_ipa(phones), is_oov)]


def get_dictionary_pronunciations(word: str) -> list[Pronunciation]:
    """Return the supplementary lexicon's entry for `word`, if any, followed by CMUdict's entries."""
    pronunciations = get_cmudict_pronunciations(word)
    if supplementary_entry := data.SUPPLEMENTARY_LEXICON.get(word.lower()):
        return [tuple(supplementary_entry.split()), *pronunciations]
    return pronunciations


def get_pronunciations(word: str) -> tuple[list[Pronunciation], bool]:
    """Return the ARPAbet pronunciations of the ASCII `word`, and whether it is out of vocabulary (OOV).

    A dictionary word, or its plural or possessive, is in vocabulary. An OOV word gets one pronunciation: that of a
    compound of two dictionary words, or else the G2P model's.
    """
    word = word.lower()
    if pronunciations := get_dictionary_pronunciations(word):
        return pronunciations, False
    if word.endswith("s") and (stems := get_dictionary_pronunciations(word[:-1].rstrip("'"))):
        return [(*stem, *_get_plural_suffix("".join(to_ipa(stem)))) for stem in stems], False
    return [_pronounce_compound(word) or predict_pronunciation(word)], True


def predict_pronunciation(word: str) -> Pronunciation:
    """Predict the ARPAbet phones of the lower-case `word` with the G2P model."""
    phones = load_g2p_model(MODEL_PATH).predict_phones(word) or list(_get_letter_name(word[0]))
    # The model labels each letter independently, but a word must have exactly one primary stress.
    vowel_indices = [index for index, phone in enumerate(phones) if has_stress_digit(phone)]
    primary_index = max(vowel_indices, key=lambda index: STRESS_DIGITS.index(phones[index][-1]), default=None)
    return tuple(
        phone[:-1] + "1" if index == primary_index else phone.replace("1", "2") for index, phone in enumerate(phones)
    )


def _pronounce_compound(word: str) -> Pronunciation | None:
    """Split `word` into two dictionary words, preferring a long first component, which keeps the primary stress."""
    for split_index in range(len(word) - MIN_COMPOUND_COMPONENT_LENGTH, MIN_COMPOUND_COMPONENT_LENGTH - 1, -1):
        first_pronunciations = get_dictionary_pronunciations(word[:split_index])
        second_pronunciations = get_dictionary_pronunciations(word[split_index:])
        if first_pronunciations and second_pronunciations:
            return (*first_pronunciations[0], *(phone.replace("1", "2") for phone in second_pronunciations[0]))
    return None


def _get_letter_name(letter: str) -> Pronunciation:
    return get_cmudict_pronunciations(f"{letter}.")[0]


def _estimate_frequency(word: str) -> float:
    """Estimate a relative frequency by Zipf's law. An uncommon word gets 0."""
    rank = get_frequency_rank(word.lower())
    return 0 if rank is None else 1 / (rank + 1)


def _is_initialism(word: str, is_all_caps_text: bool) -> bool:
    """Return whether `word` is pronounced letter by letter."""
    lowercase_word = word.lower()
    if len(word) == 1:
        is_article = word == "a" or (word == "A" and is_all_caps_text)
        return not is_article
    has_nucleus = re.search("[aeiouy]", lowercase_word) or lowercase_word in VOWELLESS_INTERJECTIONS
    if lowercase_word in data.INITIALISMS or not has_nucleus:
        return True
    if not word.isupper() or lowercase_word in data.WORD_ACRONYMS or lowercase_word in data.SUPPLEMENTARY_LEXICON:
        return False
    if len(word) <= MAX_SHORT_INITIALISM_LENGTH:
        return not (is_all_caps_text and get_dictionary_pronunciations(word))
    return not (get_dictionary_pronunciations(word) or _PRONOUNCEABLE_ACRONYM.fullmatch(lowercase_word))


def _get_plural_suffix(stem_ipa: str) -> Pronunciation:
    """Select the allomorph of -s: /ɪz/ after a sibilant, /s/ after a voiceless consonant, and otherwise /z/."""
    if stem_ipa[-1] in "szʃʒ":
        return ("IH0", "Z")
    return ("S",) if stem_ipa[-1] in "ptkfθ" else ("Z",)
