"""Word-level language identification in Swahili text, by phonotactics. The word lists are model-written."""

import re
from functools import lru_cache

from sikia.backends.text.english.arpabet import has_stress_digit
from sikia.backends.text.english.data import SUPPLEMENTARY_LEXICON
from sikia.backends.text.english.g2p import get_dictionary_pronunciations, strip_diacritics
from sikia.backends.text.english.word_frequency import get_frequency_rank

_CONSONANT = "(?:ch|sh|th|dh|gh|kh|ny|ng'|[bdfghjklmnprstvz])"
# Only open syllables, as in words of Bantu origin.
NATIVE_SPELLING = re.compile(f"(?:[mn]?{_CONSONANT}?[wy]?[aeiou])+")
# Loanwords from Arabic and elsewhere add clusters and closed syllables, but none contains these sequences.
FOREIGN_SPELLING = re.compile(
    r"""
      [qx] | c(?!h) | ph | wh | ck
    | [wy] (?![aeiouw])        # w or y closing a syllable
    | ([bfgprstz]) \1          # a doubled consonant
    | [^aeiou']{2} $           # two consonants at the end
    | [^aeiou'hwymn]{3}        # three consecutive consonants
    | [^a-z']
    """,
    re.VERBOSE,
)
MIN_SILENT_E_WORD_LENGTH = 4

# Swahili words and names that are also in CMUdict, which the rules would classify as English.
SWAHILI_EXCEPTIONS = frozenset(
    """afrika alfa almasi amri askari bahrain bibi darasa dar delta es salaam hassan islam kristo kristu kurani
    korona corona maalum marko martha mustafa nuru omar petro propaganda rais sabri said salim sekta sharti
    sudan sultani swastika tsunami zanzibar ezra yehova abdi fatma libya mosi aprili marta elfu milele
    wengine nyingine pengine kisumu shinde akina tele tume vile wale yule pole
    wake pale mate lake tale bake mule kite sake pane tone pike bale pate wane wade wipe mime ache
    abate awake unite alike aline atone untie wore tile""".split()
)
# English words whose spelling fits Swahili phonotactics.
ENGLISH_EXCEPTIONS = frozenset(
    """the you have are like there one here some see more time these were make into those two take she use too
    same before love give die sure life made done game side home move name hope everyone idea someone live
    line believe five house leave area sense future share value fine huge fire size gone choose anyone
    online media page role base save movie age safe alone eye rate due late episode range site lose note
    above wife shape file feature sea remove mode achieve vote wide nine rule ride hero cheese volume bike
    noise wave tea guide mobile none wire rise audio theme menu bye female zone wine tape joke route
    database remote revenue logo mouse tube module dialogue pause tune genre fee delete shine youtube mile
    shoe info league meme zoo bonus office voice nice police joe jane mike dave june lee rose wayne white
    pipe core tee chelsea georgia""".split()
)


@lru_cache(maxsize=50_000)
def is_english_word(raw_word: str, is_all_caps_text: bool = False) -> bool:
    """Return whether `raw_word` needs English G2P. An acronym does, since its letters have English names.

    `is_all_caps_text` means that a neighbouring word is upper case too, so that case is no evidence of an acronym.
    """
    word = strip_diacritics(raw_word).lower()
    has_native_spelling = bool(NATIVE_SPELLING.fullmatch(word))
    has_foreign_spelling = bool(FOREIGN_SPELLING.search(word))

    if raw_word.isupper():
        if not is_all_caps_text and (len(word) < 4 or not has_native_spelling):
            return True
        if not has_native_spelling:
            return word not in SWAHILI_EXCEPTIONS and bool(get_dictionary_pronunciations(word) or has_foreign_spelling)
    elif len(word) == 1 or re.search("[a-z][A-Z]|[A-Z]{2}s$", raw_word):
        return True  # A single letter, camelCase, or a plural acronym.

    if word in SWAHILI_EXCEPTIONS or word in ENGLISH_EXCEPTIONS:
        return word in ENGLISH_EXCEPTIONS
    if not has_native_spelling and (has_foreign_spelling or word.endswith("'s")):
        return True
    pronunciations = get_dictionary_pronunciations(word)
    if not pronunciations:
        return False

    is_common_word = get_frequency_rank(word) is not None
    if has_native_spelling:
        has_silent_e = word.endswith("e") and not has_stress_digit(pronunciations[0][-1])
        return has_silent_e and is_common_word and len(word) >= MIN_SILENT_E_WORD_LENGTH
    # CMUdict has many vowel-final names, such as Israeli, that take a Swahili pronunciation.
    return word[-1] not in "aiou" or is_common_word or word in SUPPLEMENTARY_LEXICON
