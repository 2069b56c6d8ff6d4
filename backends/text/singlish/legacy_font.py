"""Detection of Sinhala in a pre-Unicode font encoding, such as FM Abhaya's. Such text looks like `Y%S ,xldj`."""

import re
import unicodedata

from sikia.backends.text.english.g2p import get_dictionary_pronunciations
from sikia.backends.text.singlish.phonetic_keys import to_phonetic_key
from sikia.backends.text.singlish.transliteration import load_vocabulary

# The glyphs of the most frequent code points of FM Abhaya.
FM_ABHAYA_TO_UNICODE = str.maketrans(
    dict(zip("wbBWtTlL.pcgGvK;:oOkmnNuUhr,jYIiy<*", "අඉඊඋඑඔකඛගචජටඨඩණතථදධනපබභමඹයරලවශෂසහළෆ", strict=True))
    | dict(zip("aAdeEsSqQ=+Dfx", "්්ාැෑිීුූුූෘෙං", strict=True))
    | {"%": "්ර", "H": "්ය", "ï": "ම්", "ñ": "මි", "ú": "වි", "ù": "වී", "õ": "ව්", "§": "දී", "È": "දි", "ß": "රි"}
)
# The font stores the vowel sign e in visual order, before its consonant.
_VOWEL_SIGN_BEFORE_CONSONANT = re.compile("ෙ([ක-ෆ](?:්[යර])?)")
MAX_SAMPLED_WORD_COUNT = 40
# Shorter matches occur by chance.
MIN_MATCHED_CHARACTERS = 5


def is_legacy_font_text(text: str) -> bool:
    """Return whether most of the first words of `text` are not English, and decode to known Sinhala words."""
    first_words = text.split(maxsplit=MAX_SAMPLED_WORD_COUNT)[:MAX_SAMPLED_WORD_COUNT]
    words = [word.rstrip("'\"?!") for word in first_words]
    words = [word for word in words if len(word) > 2 and re.search("[A-Za-z]", word)]
    matched_words = [
        word for word in words if _is_legacy_font_word(word) and not get_dictionary_pronunciations(word.strip(".,;:"))
    ]
    return len(matched_words) > len(words) / 2 and sum(map(len, matched_words)) >= MIN_MATCHED_CHARACTERS


def _is_legacy_font_word(word: str) -> bool:
    decoded_word = _VOWEL_SIGN_BEFORE_CONSONANT.sub(r"\1ෙ", word.translate(FM_ABHAYA_TO_UNICODE))
    decoded_word = unicodedata.normalize("NFC", decoded_word)
    is_sinhala_script = re.fullmatch("[\u0d80-\u0dff]+", decoded_word)
    return bool(is_sinhala_script and load_vocabulary().get_entry(to_phonetic_key(decoded_word)))
