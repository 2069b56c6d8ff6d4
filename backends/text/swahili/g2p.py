"""Rule-based Swahili G2P. The orthography is phonemic, and stress falls on the penultimate syllable."""

import re
from functools import lru_cache

from sikia.backends.text.english.g2p import strip_diacritics
from sikia.backends.text.types import PRIMARY_STRESS, STRESS_MARKS, Word

PHONES_BY_GRAPHEME = {
    "ng'": "ŋ", "ng": "ŋ g", "ngh": "ŋ ɣ", "ny": "ɲ", "ch": "tʃ", "sh": "ʃ", "th": "θ", "dh": "ð", "gh": "ɣ", "kh": "x",
    "a": "a", "e": "ɛ", "i": "i", "o": "ɔ", "u": "u", "j": "dʒ", "y": "j", "c": "k", "q": "k", "x": "k s", "'": "",
} | {letter: letter for letter in "bdfghklmnprstvwz"}  # fmt: skip
PHONE_INVENTORY = {phone for phones in PHONES_BY_GRAPHEME.values() for phone in phones.split()}
VOWELS = frozenset("aɛiɔu")
# Phones that are absent from this table are spelled with their IPA symbol.
GRAPHEME_BY_PHONE = {
    "ŋ": "ng'", "ɲ": "ny", "tʃ": "ch", "ʃ": "sh", "θ": "th", "ð": "dh", "ɣ": "gh", "x": "kh", "ɛ": "e", "ɔ": "o",
    "dʒ": "j", "j": "y",
}  # fmt: skip
_GRAPHEME = re.compile("|".join(sorted(PHONES_BY_GRAPHEME, key=len, reverse=True)))


@lru_cache(maxsize=50_000)
def phonemise_swahili_word(word: str) -> Word:
    graphemes = _GRAPHEME.findall(strip_diacritics(word).lower())
    phones = [phone for grapheme in graphemes for phone in PHONES_BY_GRAPHEME[grapheme].split()]
    stress_index = _find_stress_index(phones)
    if stress_index is not None:
        phones[stress_index] = PRIMARY_STRESS + phones[stress_index]
    return Word(word, "sw", tuple(phones))


def phonemise_swahili_affix(affix: str) -> Word:
    """Phonemise a prefix or a suffix without stress, which belongs to the stem."""
    phones = [phone.lstrip(PRIMARY_STRESS) for phone in phonemise_swahili_word(affix).phones]
    return Word.from_explicit_phones(affix, "sw", phones)


def to_swahili_spelling(word: Word) -> str:
    """Invert G2P: return a spelling of `word.phones`, for models whose input is graphemes."""
    spelling = re.sub(f"[{STRESS_MARKS}]", "", word.to_model_symbols(GRAPHEME_BY_PHONE))
    # Before g or k, /ŋ/ is spelled "n".
    return re.sub("ng'(?=[gk])", "n", spelling)


def _find_stress_index(phones: list[str]) -> int | None:
    """Return the index of the penultimate syllable's nucleus, or None for a monosyllable."""
    vowel_indices = [index for index, phone in enumerate(phones) if phone in VOWELS]
    if len(vowel_indices) > 1:
        return vowel_indices[-2]
    # An initial nasal is syllabic before a consonant other than a glide: mtu, nchi, mbwa.
    has_initial_cluster = bool(vowel_indices) and vowel_indices[0] > 1
    is_followed_by_glide = phones[1:-1] in (["w"], ["j"])
    if has_initial_cluster and phones[0] in "mnŋ" and not is_followed_by_glide:
        return 0
    return None
