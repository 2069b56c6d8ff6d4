"""Sinhala G2P, in the phone set of Google's Sinhala pronunciation lexicon.

Rules decompose a word into consonant and vowel symbols. A neural model trained on the lexicon then resolves what the
orthography leaves ambiguous, mainly whether the inherent vowel is /a/ or /ə/.
"""

import re
from functools import lru_cache
from pathlib import Path

from sikia.backends.text.g2p_model import load_g2p_model
from sikia.backends.text.types import Word

MODEL_PATH = Path(__file__).with_name("g2p.onnx")
PHONE_INVENTORY = set(
    "ə əː a aː æ æː i iː u uː e eː o oː k g ŋ ᵑg c ɟ ɲ ʈ ɖ ⁿɖ t d n ⁿd p b m ᵐb j r l w ʃ s h f".split()
)
CONSONANTS = "කඛගඝඟචඡජඣඤඥටඨඩඪණඬතථදධනඳපඵබභමඹයරලවශෂසහළෆ"
INDEPENDENT_VOWELS = "අආඇඈඉඊඋඌඍඑඒඓඔඕඖ"
# The independent vowels, the anusvara and the visarga.
INDEPENDENT_LETTERS = INDEPENDENT_VOWELS + "ංඃ"
VOWEL_SIGNS = "ාැෑිීුූෘෲෙේෛොෝෞ"
VIRAMA = "්"
# The symbol for the unwritten vowel of a consonant that has neither a vowel sign nor a virama.
INHERENT_VOWEL = "_"
# After a vowel, යි and වු may be the off-glide of a diphthong. Each is one input symbol, which cannot be silent.
GLIDE_SYMBOLS = {"Y": "යි", "W": "වු"}
# The comma-separated phone sequences that each symbol of a key may produce. Training masks every other output, so the
# model cannot delete a letter or substitute an unrelated phone.
ALLOWED_PHONES = {
    "කඛ": "k", "ගඝ": "g", "ඟ": "ᵑg", "චඡ": "c", "ජඣ": "ɟ", "ඤ": "ɲ", "ඥ": "ɲ, k ɲ", "ටඨ": "ʈ", "ඩඪ": "ɖ", "ඬ": "ⁿɖ",
    "ණ": "n", "න": "n, ŋ, ɲ", "තථ": "t", "දධ": "d", "ඳ": "ⁿd", "පඵ": "p", "බභ": "b", "ම": "m", "ඹ": "ᵐb", "ය": "j",
    "ර": "r", "ලළ": "l", "ව": "w, u", "ශෂ": "ʃ", "ස": "s", "හඃ": "h", "ෆ": "f", "ං": "ŋ, ɲ, n", "Y": "j, j i, i",
    "W": "w, w u, u", "_": "ə, a, əː", "අ": "a", "ආ": "aː", "ා": "aː, a", "ඇ": "æ", "ැ": "æ, ə", "ඈෑ": "æː, æ",
    "ඉි": "i, iː", "ඊී": "iː, i", "උු": "u, uː", "ඌූ": "uː, u", "එෙ": "e", "ඒේ": "eː, e", "ඔො": "o, oː",
    "ඕෝ": "oː, o", "ඍ": "r i, i r", "ෘ": "r u, r i, u r, ə r, r ə, r uː", "ෲ": "r uː, r u",
    "ඓෛ": "a j", "ඖෞ": "a w, o w",
}  # fmt: skip

# Standard spellings for the decomposed letters of older keyboards, and for letters that are too rare to train on.
SPELLING_NORMALISATIONS = {
    "\u200d": "", "අා": "ආ", "අැ": "ඇ", "අෑ": "ඈ", "උෟ": "ඌ", "එ්": "ඒ", "ඔ්": "ඕ", "ඔෟ": "ඖ", "ෙඑ": "ඓ", "ෙෙ": "ෛ",
    "ෘෘ": "ෲ", "ේා": "ෝ", "ාෙ": "ො", "්ෙ": "ේ", "ඞ්": "ං", "ඞ": "ඩ", "ඦ": "ඤ්ජ", "ඎ": "රූ", "ඏ": "ඉලු", "ඐ": "ඉලූ",
    "ෟ": "ු", "ෳ": "ූ", "ඁ": "ං",
}  # fmt: skip
_NONSTANDARD_SPELLING = re.compile("|".join(SPELLING_NORMALISATIONS))
# A consonant with its vowel sign or virama, ignoring duplicate signs; or a letter or sign on its own.
_AKSHARA = re.compile(
    f"([{CONSONANTS}])([{VOWEL_SIGNS}{VIRAMA}]?)[{VOWEL_SIGNS}{VIRAMA}]*|[{INDEPENDENT_LETTERS}{VOWEL_SIGNS}]"
)


def decompose_sinhala_word(word: str) -> str:
    """Return one symbol per consonant and per vowel of `word`, with `INHERENT_VOWEL` made explicit."""
    word = _NONSTANDARD_SPELLING.sub(lambda match: SPELLING_NORMALISATIONS[match[0]], word)
    symbols = []
    for akshara in _AKSHARA.finditer(word):
        consonant, sign = akshara.groups()
        if not consonant:
            symbols.append(akshara[0])
        elif sign == VIRAMA:
            symbols.append(consonant)
        else:
            symbols.append(consonant + (sign or INHERENT_VOWEL))
    return "".join(symbols)


def to_g2p_symbols(word: str) -> str:
    """Return the G2P model's input: the decomposed `word`, with `GLIDE_SYMBOLS` substituted."""
    symbols = decompose_sinhala_word(word)
    # After i, as in ස්තුතියි, යි is a syllable of its own. So is වු after u.
    symbols = re.sub(f"(?<=[^{CONSONANTS}ිීඉඊ]){GLIDE_SYMBOLS['Y']}", "Y", symbols)
    return re.sub(f"(?<![{CONSONANTS}ුූඋඌ]){GLIDE_SYMBOLS['W']}", "W", symbols)


@lru_cache(maxsize=50_000)
def phonemise_sinhala_word(word: str) -> Word:
    """Convert a word in Sinhala script to IPA. The phones are empty if `word` has no consonant or vowel."""
    symbols = to_g2p_symbols(word)
    phones = load_g2p_model(MODEL_PATH).predict_phones(symbols) if symbols else []
    return Word(word, "si", tuple(phones))
