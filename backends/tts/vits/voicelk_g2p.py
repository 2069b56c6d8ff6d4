"""G2P in the IPA conventions of VoiceLK's training data.

These rules are less accurate than the text front end's, but the model was trained on their output.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sikia.backends.models.runtime import cache_until_modified
from sikia.backends.text.cleaners import strip_zero_width_joiners
from sikia.backends.text.english import arpabet
from sikia.backends.text.english.cmudict import get_cmudict_pronunciations
from sikia.backends.text.english.g2p import phonemise_english_word
from sikia.backends.text.sinhala.g2p import (
    CONSONANTS,
    INDEPENDENT_LETTERS,
    INHERENT_VOWEL,
    VOWEL_SIGNS,
    decompose_sinhala_word,
)
from sikia.backends.text.types import RAW_IPA_LANG, STRESS_MARKS, Pause, SpeechUnit, Word

IPA_BY_SINHALA_GRAPHEME = dict(
    zip(
        CONSONANTS + INDEPENDENT_LETTERS + VOWEL_SIGNS,
        """k k g g ŋg tʃ tʃ dʒ dʒ ɲ gn ʈ ʈ ɖ ɖ ɳ ɳɖ t̪ t̪ d̪ d̪ n nd̪ p p b b m mb j r l ʋ ʃ ʃ s h ɭ f
        a aː æ æː i iː u uː ru e eː ai o oː au ŋ h
        aː æ æː i iː u uː ru ruː e eː ai o oː au""".split(),
        strict=True,
    )
)
# The front end's phones, where VoiceLK's symbols differ. The Sinhala table applies to pronunciations from a lexicon.
SINHALA_SYMBOLS = {
    "əː": "ə", "ᵑg": "ŋg", "c": "tʃ", "ɟ": "dʒ", "ⁿɖ": "ɳɖ", "t": "t̪", "d": "d̪", "ⁿd": "nd̪", "ᵐb": "mb", "w": "ʋ",
}  # fmt: skip
ENGLISH_SYMBOLS = {"ʌ": "ə", "ɝ": "ər", "ɚ": "ər", "ɹ": "r"}
LETTER_NAMES = {"a": "eɪ", "w": "dʌbəlju"}
PUNCTUATION_SYMBOLS = {";": ",", ":": ","}

# The longest suffix of a consonant cluster that VoiceLK's front end accepts as an English syllable onset.
_MAXIMAL_ONSET = re.compile(
    r"""
    ( s[ptk][rlwj]? | s[mnlwf]
    | [pbkgf][rlj] | [tdθʃ]r | [kg]w | [mvh]j
    | tʃ | dʒ | [^ŋ]
    )? $
    """,
    re.VERBOSE,
)
# The inherent vowel is /a/ in these three contexts, and a schwa elsewhere.
_CONSONANT = f"[{CONSONANTS}]"
_VOWEL_IN_FIRST_SYLLABLE = re.compile(rf"^({_CONSONANT}+){INHERENT_VOWEL}")
_VOWEL_IN_CLOSED_SYLLABLE = re.compile(rf"{INHERENT_VOWEL}(?=[ංඃහ]|{_CONSONANT}(?:{_CONSONANT}|$))")
_VOWEL_AFTER_R_CLUSTER = re.compile(rf"(?<={_CONSONANT}ර){INHERENT_VOWEL}")


@cache_until_modified
def load_voicelk_lexicon(path: Path) -> dict[str, str]:
    """Return the IPA of each word in VoiceLK's lexicon.json. The result is cached and shared."""
    tables = json.loads(path.read_text(encoding="utf-8"))
    entries = tables.get("en_lexicon", {}) | tables.get("si_lexicon", {})
    return {_to_lexicon_key(word): entry["ipa"] for word, entry in entries.items() if entry.get("ipa")}


def to_voicelk_symbols(units: Sequence[SpeechUnit], lexicon: Mapping[str, str] | None = None) -> str:
    """Return the model's input for `units`. The user's pronunciations override `lexicon`, which overrides the rules."""
    return " ".join(
        PUNCTUATION_SYMBOLS.get(unit.text, unit.text) if isinstance(unit, Pause) else _convert_word(unit, lexicon or {})
        for unit in units
    )


def _to_lexicon_key(word: str) -> str:
    return strip_zero_width_joiners(word).lower()


def _convert_word(word: Word, lexicon: Mapping[str, str]) -> str:
    if word.lang == RAW_IPA_LANG:
        return word.ipa
    if not word.has_explicit_phones and (lexicon_ipa := lexicon.get(_to_lexicon_key(word.text))):
        return lexicon_ipa
    if word.lang == "si":
        return word.to_model_symbols(SINHALA_SYMBOLS) if word.has_explicit_phones else _apply_sinhala_rules(word.text)
    return LETTER_NAMES.get(word.text.lower()) or _convert_english_word(word)


def _apply_sinhala_rules(text: str) -> str:
    graphemes = _VOWEL_IN_FIRST_SYLLABLE.sub(r"\1a", decompose_sinhala_word(text))
    graphemes = _VOWEL_IN_CLOSED_SYLLABLE.sub("a", graphemes)
    graphemes = _VOWEL_AFTER_R_CLUSTER.sub("a", graphemes)
    ipa = "".join(IPA_BY_SINHALA_GRAPHEME.get(grapheme, grapheme) for grapheme in graphemes)
    return ipa.replace(INHERENT_VOWEL, "ə")


def _convert_english_word(word: Word) -> str:
    """Select the CMUdict variant that VoiceLK was trained on: the last in sort order, or a contraction's full form."""
    has_default_pronunciation = len(word.text) > 1 and phonemise_english_word(word.text, is_all_caps_text=True) == [
        word
    ]
    variants = get_cmudict_pronunciations(word.text) if has_default_pronunciation else []
    if "'" in word.text:
        variants = variants[:1]
    pronunciations = [arpabet.to_ipa(variant) for variant in variants] or [word.phones]
    return max(_format_english_phones(phones) for phones in pronunciations)


def _format_english_phones(phones: Sequence[str]) -> str:
    """Join `phones`, moving each stress mark before the onset of its syllable. A monosyllable has no stress mark."""
    consonants = set(arpabet.CONSONANTS.values())
    syllable_count = sum(phone.lstrip(STRESS_MARKS) not in consonants for phone in phones)
    ipa = ""
    cluster = ""
    for phone in phones:
        unstressed_phone = phone.lstrip(STRESS_MARKS)
        symbol = ENGLISH_SYMBOLS.get(unstressed_phone, unstressed_phone)
        if unstressed_phone in consonants:
            cluster += symbol
            continue
        onset = _MAXIMAL_ONSET.search(cluster) if ipa else None
        onset_start = onset.start() if onset else 0
        stress_mark = phone.removesuffix(unstressed_phone) if syllable_count > 1 else ""
        ipa += cluster[:onset_start] + stress_mark + cluster[onset_start:] + symbol
        cluster = ""
    return ipa + cluster
