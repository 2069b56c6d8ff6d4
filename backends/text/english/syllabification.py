"""Syllabification of English words, in both graphemes and phones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sikia.backends.text.english.arpabet import VOWELS, strip_stress
from sikia.backends.text.english.grapheme_alignment import VOWEL_LETTERS, align_graphemes, segment_graphones

# Spellings of a vowel and its schwa off-glide, which form one nucleus.
CENTRING_DIPHTHONG_SPELLINGS = ("air", "are", "ear", "eer", "eir", "ere", "oor", "our", "ure")
# A two-consonant onset is one of these obstruents followed by an approximant.
ONSET_OBSTRUENTS = ("P", "B", "T", "D", "K", "G", "F", "TH")
APPROXIMANTS = ("L", "R", "W", "Y")


@dataclass(frozen=True)
class Syllable:
    graphemes: str
    phone_indices: range


def syllabify_word(word: str, phones: Sequence[str]) -> list[Syllable]:
    """Divide `word` and its ARPAbet `phones` into syllables, which together cover every letter and phone."""
    nucleus_indices = _find_nucleus_indices(word, phones)
    onset_indices = [_find_onset_index(phones, previous, current) for previous, current in pairwise(nucleus_indices)]
    spellings = [""] * (len(onset_indices) + 1)
    next_phone_index = 0
    for graphone in segment_graphones(word, phones):
        # A silent letter belongs to the preceding phone.
        phone_index = next_phone_index if graphone.phone_count else max(next_phone_index - 1, 0)
        syllable_index = sum(onset_index <= phone_index for onset_index in onset_indices)
        graphemes = graphone.graphemes
        if syllable_index and not spellings[syllable_index] and _is_double_consonant(graphemes):
            # A doubled consonant is divided between the syllables: hap-py.
            spellings[syllable_index - 1] += graphemes[0]
            graphemes = graphemes[1:]
        spellings[syllable_index] += graphemes
        next_phone_index += graphone.phone_count
    phone_ranges = [range(start, stop) for start, stop in pairwise([0, *onset_indices, len(phones)])]
    return [Syllable(spelling, phone_range) for spelling, phone_range in zip(spellings, phone_ranges, strict=True)]


def _find_nucleus_indices(word: str, phones: Sequence[str]) -> list[int]:
    """Return the indices of the vowels in `phones`, except the off-glide before r in "fire" and "near"."""
    graphemes = align_graphemes(word, phones)
    vowel_indices = [index for index, phone in enumerate(phones) if strip_stress(phone) in VOWELS]

    def is_off_glide(index: int) -> bool:
        if index - 1 not in vowel_indices or phones[index] not in ("AH0", "ER0"):
            return False
        spelling = graphemes[index - 1] + graphemes[index]
        return graphemes[index].startswith("r") or spelling in CENTRING_DIPHTHONG_SPELLINGS

    return [index for index in vowel_indices if not is_off_glide(index)]


def _find_onset_index(phones: Sequence[str], previous_nucleus_index: int, nucleus_index: int) -> int:
    """Return the index of the first phone of the syllable whose nucleus is at `nucleus_index`."""
    consonants = phones[previous_nucleus_index + 1 : nucleus_index]
    if not consonants or consonants[-1] == "NG":
        return nucleus_index
    if len(consonants) >= 2 and consonants[-1] in APPROXIMANTS and consonants[-2] in ONSET_OBSTRUENTS:
        return nucleus_index - 2
    return nucleus_index - 1


def _is_double_consonant(graphemes: str) -> bool:
    return len(graphemes) >= 2 and graphemes[0] not in VOWEL_LETTERS and graphemes[0] == graphemes[1]
