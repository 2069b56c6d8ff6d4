"""Candidate mispronunciations: single-phone substitutions, deletions and insertions, ranked by their GOP features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sikia.backends.pronunciation.gop import BLANK_ID, CTC_SYMBOLS, GopFeatures, phones_to_ids
from sikia.backends.text.english.arpabet import VOWELS, strip_stress

# The number of candidate edits that the mispronunciation detector receives.
TOP_EDIT_COUNT = 12
EditKind = Literal["substitution", "deletion", "insertion"]


def get_slot_index(kind: EditKind, position: int) -> int:
    """Return the index of an edit in the interleaved sequence of gaps and phones.

    Slot 2i is the gap before phone i, and slot 2i + 1 is phone i.
    """
    return 2 * position + (0 if kind == "insertion" else 1)


@dataclass(frozen=True)
class PhoneEdit:
    """A single-phone difference between the canonical pronunciation and the realised one."""

    kind: EditKind
    position: int
    """The index of the canonical phone that is substituted or deleted, or that follows the insertion."""
    realised_phone: str
    """ARPAbet without stress. Empty for a deletion."""
    llr: float
    """The CTC log-likelihood ratio of the edited pronunciation to the canonical one, in nats."""

    @property
    def slot_index(self) -> int:
        return get_slot_index(self.kind, self.position)

    def apply(self, canonical_phones: Sequence[str]) -> tuple[str, ...]:
        """Return the realised pronunciation. A vowel inherits the stress of the vowel it replaces, or is unstressed."""
        suffix_start = self.position if self.kind == "insertion" else self.position + 1
        prefix, suffix = canonical_phones[: self.position], canonical_phones[suffix_start:]
        if self.kind == "deletion":
            return (*prefix, *suffix)
        stress_digit = ""
        if self.realised_phone in VOWELS:
            replaced_phone = canonical_phones[self.position] if self.kind == "substitution" else ""
            stress_digit = replaced_phone.removeprefix(strip_stress(replaced_phone)) or "0"
        return (*prefix, self.realised_phone + stress_digit, *suffix)


def get_top_edits(gop_features: GopFeatures, canonical_phones: Sequence[str]) -> list[PhoneEdit]:
    """Return the `TOP_EDIT_COUNT` single-phone edits of `canonical_phones`, by descending log-likelihood ratio."""
    phone_count = len(canonical_phones)
    llrs = np.concatenate([gop_features.substitution_llrs, gop_features.insertion_llrs])
    # Exclude the identity edits: substituting a phone for itself, and inserting a blank.
    llrs[np.arange(phone_count), phones_to_ids(canonical_phones)] = -np.inf
    llrs[phone_count:, BLANK_ID] = -np.inf
    edits = []
    for flat_index in np.argsort(-llrs, axis=None)[:TOP_EDIT_COUNT].tolist():
        row_index, symbol_id = divmod(flat_index, len(CTC_SYMBOLS))
        realised_phone, llr = CTC_SYMBOLS[symbol_id], llrs[row_index, symbol_id]
        if row_index >= phone_count:
            edits.append(PhoneEdit("insertion", row_index - phone_count, realised_phone, llr))
        else:
            edits.append(PhoneEdit("substitution" if realised_phone else "deletion", row_index, realised_phone, llr))
    return edits


def compute_residual_nllr(top_edits: Sequence[PhoneEdit], gop_features: GopFeatures) -> float:
    """Return the part of `gop_features.nllr`, in nats, that the most likely edit does not explain."""
    return gop_features.nllr - max(top_edits[0].llr, 0)


def get_reduced_vowel_mask(phones: Sequence[str]) -> list[bool]:
    """Flag the unstressed vowels of a polysyllabic word, whose quality varies even among native speakers."""
    is_polysyllabic = sum(strip_stress(phone) in VOWELS for phone in phones) > 1
    return [is_polysyllabic and (phone.endswith("0") or phone == "AH") for phone in phones]
