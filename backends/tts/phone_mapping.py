"""Phone mapping for models with a limited inventory: fallback symbols, and loanword adaptation of English words."""

import unicodedata
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import pairwise

from sikia.backends.errors import InputError
from sikia.backends.text.types import STRESS_MARKS, Word

# Space-separated fallbacks for each symbol, the most similar first. Fallbacks are resolved recursively.
FALLBACK_SYMBOLS = {
    "ɑ": "a", "a": "ɑ ʌ", "ɐ": "ʌ a", "ɒ": "ɔ ɑ", "æ": "ɛ a", "ʌ": "ə a", "ə": "ʌ a", "ɜ": "ə", "ɝ": "ɜɹ", "ɚ": "əɹ",
    "ɛ": "e", "e": "ɛ", "ɪ": "i", "i": "ɪ", "ɨ": "ɪ", "ᵻ": "ɪ", "ɔ": "o", "o": "ɔ", "ʊ": "u", "u": "ʊ", "y": "j i",
    "g": "ɡ k", "ɡ": "g", "ɠ": "g", "ɣ": "g", "x": "h k", "q": "k", "c": "tʃ k", "ɟ": "dʒ", "ʄ": "dʒ", "ʧ": "tʃ",
    "ʤ": "dʒ", "ʃ": "ʂ s", "ʂ": "ʃ", "ʒ": "ʃ", "z": "s", "θ": "t", "ð": "d", "ʈ": "t", "ɖ": "d", "ɗ": "d", "ɓ": "b",
    "ɹ": "r", "r": "ɾ ɹ", "ɾ": "r", "ɽ": "r", "ɭ": "l", "ɫ": "l", "ɳ": "n", "ŋ": "n", "ɲ": "nj", "ⁿ": "n", "ᵑ": "ŋ",
    "ᵐ": "m", "ʋ": "v w", "v": "ʋ w", "w": "ʋ u", "j": "i", "f": "p", "ɦ": "h",
    "!": ".", "?": ".", ";": ",", ":": ",", "-": " ", "|": " ",
}  # fmt: skip
# Suprasegmentals, secondary articulations and punctuation: deleting one of these removes no phone.
DROPPABLE_SYMBOLS = frozenset("ˈˌːˑʰʲʷʔ'\".,\u200d ")

# English phones as Swahili and Sinhala adapt them in loanwords. Unlisted phones are unchanged. Model-written.
LOANWORD_PHONES = {
    "sw": {
        "ɑ": "ɔ", "æ": "a", "ʌ": "a", "ə": "a", "ɝ": "a", "ɚ": "a", "ɪ": "i", "ʊ": "u", "aʊ": "a u", "aɪ": "a i",
        "eɪ": "ɛ i", "oʊ": "ɔ", "ɔɪ": "ɔ i", "ɹ": "r", "ʒ": "ʃ",
    },
    "si": {
        "ɑ": "o", "ʌ": "a", "ɔ": "oː", "ɛ": "e", "ɝ": "əː r", "ɚ": "ə r", "ɪ": "i", "i": "iː", "ʊ": "u", "u": "uː",
        "aʊ": "a w", "aɪ": "a j", "eɪ": "eː", "oʊ": "oː", "ɔɪ": "o j", "t": "ʈ", "d": "ɖ", "θ": "t", "ð": "d",
        "tʃ": "c", "dʒ": "ɟ", "ɹ": "r", "v": "w", "z": "s", "ʒ": "ʃ",
    },
}  # fmt: skip
# American English has /ɑ/ in both "hot" and "car". Loanwords distinguish the two: this is the vowel before /ɹ/.
PRE_RHOTIC_VOWELS = {"sw": "a", "si": "aː"}


@dataclass
class SymbolMapper:
    """Replaces symbols outside a model's vocabulary with fallbacks, and records each one in `substitutions`."""

    vocabulary: Container[str]
    voice_name: str
    substitutions: dict[str, str] = field(default_factory=dict)

    def map_symbols(self, symbols: str) -> str:
        """Return `symbols` within the vocabulary. Raise `InputError` for a phone that has no fallback."""
        for symbol in set(symbols) - self.substitutions.keys():
            if symbol not in self.vocabulary:
                fallback = self._find_fallback(symbol, visited_symbols="")
                if fallback is None:
                    raise InputError(f"{self.voice_name} has no symbol for “{symbol}”, and none that is similar.")
                self.substitutions[symbol] = fallback
        return symbols.translate(str.maketrans(self.substitutions))

    def _find_fallback(self, symbol: str, visited_symbols: str) -> str | None:
        """Search `FALLBACK_SYMBOLS` depth first. Return "" for a droppable symbol, and None if the search fails."""
        if symbol in self.vocabulary:
            return symbol
        visited_symbols += symbol
        if symbol in FALLBACK_SYMBOLS:
            candidates = FALLBACK_SYMBOLS[symbol].split() or [" "]
        else:
            candidates = [unicodedata.normalize("NFD", symbol).lower()]
        # Candidates that are entirely in the vocabulary come first. The sort is stable.
        candidates.sort(key=lambda candidate: not all(character in self.vocabulary for character in candidate))
        for candidate in candidates:
            if set(candidate).isdisjoint(visited_symbols):
                fallbacks = [self._find_fallback(character, visited_symbols) for character in candidate]
                if None not in fallbacks:
                    return "".join(filter(None, fallbacks))
        is_combining_diacritic = "\u0300" <= symbol <= "\u036f"
        return "" if symbol in DROPPABLE_SYMBOLS or is_combining_diacritic else None


def adapt_loanword(word: Word, lang: str) -> Word:
    """Map an English `word` to the phones of `lang`, for a monolingual model. Stress marks are preserved."""
    if word.lang != "en" or lang not in LOANWORD_PHONES:
        return word
    adapted_phones = []
    for phone, next_phone in pairwise([*word.phones, ""]):
        unstressed_phone = phone.lstrip(STRESS_MARKS)
        stress_mark = phone.removesuffix(unstressed_phone)
        if unstressed_phone == "ɑ" and next_phone == "ɹ":
            replacement = PRE_RHOTIC_VOWELS[lang]
        else:
            replacement = LOANWORD_PHONES[lang].get(unstressed_phone, unstressed_phone)
        adapted_phones += (stress_mark + replacement).split()
    return Word.from_explicit_phones(word.text, lang, adapted_phones, word.is_oov)
