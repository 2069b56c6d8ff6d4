"""G2P for Piper voices, which are trained on the output of espeak-ng."""

import threading
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from sikia.backends.errors import ModelError
from sikia.backends.models.runtime import cache_model
from sikia.backends.text.types import SpeechUnit, Word, join_units
from sikia.backends.tts.phone_mapping import adapt_loanword

# The front end's phones, where espeak-ng's symbols differ.
ESPEAK_SYMBOLS_BY_LANG = {
    "sw": {"ɛ": "e", "ɔ": "o", "g": "ɡ", "dʒ": "ɟ", "x": "h"},
    "si": {"a": "ɐ", "r": "ɹ", "g": "ɡ", "ᵑg": "ᵑɡ", "c": "tʃ", "ɟ": "dʒ", "ⁿɖ": "ɳɖ"},
    "en": {"ɑ": "ɑː", "ɔ": "ɔː", "i": "iː", "u": "uː", "ɝ": "ɜː", "g": "ɡ"},
}
# The current language of espeak-ng is process-wide state.
_ESPEAK_LOCK = threading.Lock()


def to_espeak_symbols(espeak_voice: str, units: Sequence[SpeechUnit]) -> str:
    """Return the model's input for `units`, in NFD.

    Runs of words in the language of `espeak_voice` go through espeak-ng. Foreign words and the user's pronunciations
    are mapped from the front end's phones.
    """
    lang = espeak_voice[:2]

    def is_espeak_word(unit: SpeechUnit) -> bool:
        # espeak-ng treats the apostrophe of Swahili ng' (as in ng'ombe) as a word boundary.
        has_velar_nasal = lang == "sw" and "'" in unit.text
        return isinstance(unit, Word) and unit.lang == lang and not (unit.has_explicit_phones or has_velar_nasal)

    segments = []
    for use_espeak, group in groupby(units, is_espeak_word):
        if use_espeak:
            segments.append(" " + _phonemise_with_espeak(espeak_voice, [word.text for word in group]))
        else:
            segments += [" " + _map_phones(unit, lang) if isinstance(unit, Word) else unit.text for unit in group]
    return unicodedata.normalize("NFD", "".join(segments).strip())


def to_piper_graphemes(units: Sequence[SpeechUnit]) -> str:
    """Return the input of a model whose `phoneme_type` is "text": lower-case normalised text, in NFD."""
    return unicodedata.normalize("NFD", join_units(units, "text").lower())


def _map_phones(word: Word, lang: str) -> str:
    word = adapt_loanword(word, lang)
    return word.to_model_symbols(ESPEAK_SYMBOLS_BY_LANG.get(word.lang, {}))


def _phonemise_with_espeak(espeak_voice: str, words: list[str]) -> str:
    # Without the hyphen, espeak-ng pronounces the letter A as the article when other words are present.
    text = " ".join(f"{word}-" if word == "A" and len(words) > 1 else word for word in words)
    with _ESPEAK_LOCK:
        return " ".join("".join(sentence) for sentence in _load_phonemiser().phonemize(espeak_voice, text))


@cache_model
def _load_phonemiser() -> Any:
    try:
        from piper_tts.phonemize_espeak import EspeakPhonemizer
    except ImportError:
        raise ModelError(
            "Piper voices need the espeak-ng phonemiser (GPL). Install Sikia with the extra `piper`."
        ) from None
    return EspeakPhonemizer()
