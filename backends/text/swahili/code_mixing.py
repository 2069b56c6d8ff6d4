"""Segmentation of code-mixed (Sheng) words: Swahili affixes on an English stem, as in nitakucall or nimeshadownload."""

import re
from typing import NamedTuple

from sikia.backends.text.english.g2p import get_dictionary_pronunciations
from sikia.backends.text.english.word_frequency import get_frequency_rank
from sikia.backends.text.swahili.language_id import FOREIGN_SPELLING, NATIVE_SPELLING, is_english_word

MAX_PREFIX_LENGTH = 12
MIN_STEM_LENGTH = 3
# A short stem occurs in many words by chance, so it must also be a frequent English word.
MAX_SHORT_STEM_LENGTH = 4
SHORT_STEM_RANK_LIMIT = 6000

_PREFIX_CHAIN = re.compile(
    r"""
    (?: (?: ha )? (?: ni|u|a|tu|m|mu|wa|i|zi|ki|vi|li|ya|si|ha|hu )        # subject marker
        (?: na|li|ta|me|mesha|sha|lisha|ki|ka|nge|ngeli|ja|si|ku|sipo )?    # tense marker
        (?: ye|o|yo|cho|vyo|lo|zo|po|kuwa )?                                # relative marker
      | ku | kuto | ma | ka | nta | nli | nme | na                          # infinitive, plural, contracted "I"
    )
    (?: ni|ku|m|mw|tu|wa|ki|vi|li|ya|zi|ji|i|u )?                           # object marker
    """,
    re.VERBOSE,
)
_INFINITIVE_OR_TENSED_PREFIX = re.compile("ku|.{1,2}(?:na|li|ta|me|sha|nge)")
_OPTIONAL_SUFFIX = re.compile("(?:iana|iwa|ia|ie|ini|ni|i|a)?")


class CodeMixedWord(NamedTuple):
    prefix: str
    english_stem: str
    suffix: str
    """May be empty."""


def segment_code_mixed_word(raw_word: str) -> CodeMixedWord | None:
    """Segment `raw_word` with the shortest prefix and then the longest stem. Return None if it is not code-mixed."""
    word = raw_word.lower()
    if raw_word.isupper() or get_dictionary_pronunciations(word):
        return None
    has_native_spelling = bool(NATIVE_SPELLING.fullmatch(word))
    for stem_start in range(1, min(MAX_PREFIX_LENGTH, len(word) - MIN_STEM_LENGTH) + 1):
        if not _PREFIX_CHAIN.fullmatch(word, 0, stem_start):
            continue
        # A native verb ends in -e only in the subjunctive, such as "wasitake", which has no tense or infinitive prefix.
        # That distinguishes it from "kusave".
        if has_native_spelling and not _INFINITIVE_OR_TENSED_PREFIX.match(word[:stem_start]):
            continue
        min_stem_end = len(word) if has_native_spelling else stem_start + MIN_STEM_LENGTH
        for stem_end in range(len(word), min_stem_end - 1, -1):
            if _OPTIONAL_SUFFIX.fullmatch(word, stem_end) and _is_english_stem(word, stem_start, stem_end):
                return CodeMixedWord(raw_word[:stem_start], raw_word[stem_start:stem_end], raw_word[stem_end:])
    return None


def _is_english_stem(word: str, stem_start: int, stem_end: int) -> bool:
    stem = word[stem_start:stem_end]
    has_suffix = stem_end < len(word)
    is_long_stem = len(stem) > MAX_SHORT_STEM_LENGTH
    rank = get_frequency_rank(stem)
    if rank is None:
        has_english_spelling = FOREIGN_SPELLING.search(stem) or (
            stem.endswith("e") and not NATIVE_SPELLING.fullmatch(stem)
        )
        return is_long_stem and not has_suffix and bool(has_english_spelling and get_dictionary_pronunciations(stem))
    if has_suffix and not is_english_word(word):
        return False  # The word may be an assimilated loanword, such as "mafundi".
    return (is_long_stem or rank < SHORT_STEM_RANK_LIMIT) and is_english_word(stem)
