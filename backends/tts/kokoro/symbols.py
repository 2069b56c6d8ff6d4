"""Mapping from the front end's IPA phones to Kokoro's symbol set.

Kokoro was trained on neither Swahili nor Sinhala. Sinhala follows the conventions of its nearest language, Hindi.
"""

import re
from collections.abc import Sequence

from sikia.backends.text.types import PRIMARY_STRESS, RAW_IPA_LANG, SpeechUnit, Word, map_phone

# Only the phones whose symbols differ from the front end's are listed.
ENGLISH_SYMBOLS = {
    "eɪ": "A", "aɪ": "I", "aʊ": "W", "oʊ": "O", "ɔɪ": "Y", "ɝ": "ɜɹ", "ɚ": "əɹ", "tʃ": "ʧ", "dʒ": "ʤ", "g": "ɡ",
}  # fmt: skip
SWAHILI_SYMBOLS = {"tʃ": "ʧ", "dʒ": "ʤ", "g": "ɡ"}
SINHALA_SYMBOLS = {
    "a": "ʌ", "i": "ɪ", "u": "ʊ", "r": "ɾ", "w": "ʋ", "g": "ɡ", "ᵑg": "ŋɡ", "ⁿɖ": "nɖ", "ⁿd": "nd", "ᵐb": "mb",
}  # fmt: skip
SYMBOLS_BY_LANG = {"en": ENGLISH_SYMBOLS, "sw": SWAHILI_SYMBOLS, "si": SINHALA_SYMBOLS, RAW_IPA_LANG: {}}

_FINAL_LENGTH_MARK = re.compile("ː(?=[.?!,;:]?$)")


def to_kokoro_symbols(units: Sequence[SpeechUnit]) -> str:
    """Return the model's input string for `units`, one character per token."""
    unit_symbols = [" " + "".join(_map_phones(unit)) if isinstance(unit, Word) else unit.text for unit in units]
    symbols = "".join(unit_symbols).lstrip()
    # The model turns the final long vowel of an isolated word into an extra syllable.
    is_isolated_sinhala_word = [unit.lang for unit in units if isinstance(unit, Word)] == ["si"]
    return _FINAL_LENGTH_MARK.sub("", symbols) if is_isolated_sinhala_word else symbols


def get_phone_token_spans(units: Sequence[SpeechUnit]) -> list[range]:
    """Return the token indices of each phone in `units`. The space after a word belongs to its last phone."""
    spans = []
    offset = 1  # Index 0 is the boundary token.
    for unit, next_unit in zip(units, [*units[1:], None], strict=True):
        symbols = _map_phones(unit) if isinstance(unit, Word) else [unit.text]
        if isinstance(next_unit, Word):
            symbols[-1] += " "
        for symbol in symbols:
            if isinstance(unit, Word):
                spans.append(range(offset, offset + len(symbol)))
            offset += len(symbol)
    return spans


def _map_phones(word: Word) -> list[str]:
    # The F0 predictor realises Swahili stress. A stress mark would give the vowel a foreign quality.
    phones = [phone.lstrip(PRIMARY_STRESS) for phone in word.phones] if word.lang == "sw" else word.phones
    return [map_phone(phone, SYMBOLS_BY_LANG[word.lang]) for phone in phones]
