"""Simulated learner errors, as pairs of a canonical and a realised pronunciation that differ by one edit."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sikia.backends.pronunciation.phone_edits import EditKind, get_reduced_vowel_mask, get_slot_index
from sikia.backends.text.english.arpabet import CONSONANTS, VOWELS, strip_stress
from sikia.backends.text.english.cmudict import Pronunciation

# Learners may substitute any phone of a set for any other.
CONFUSION_SETS = [
    ("TH", "S", "T", "F"), ("DH", "D", "Z"), ("V", "W", "B"), ("L", "R"), ("P", "F", "B"), ("S", "Z", "SH"),
    ("CH", "SH"), ("JH", "Z"), ("IH", "IY"), ("AE", "EH", "AH"), ("UH", "UW"),
]  # fmt: skip
# Many native speakers have the cot-caught merger, so this substitution is not an error.
MERGED_VOWELS = {"AA", "AO"}
SIBILANTS = ("S", "Z", "SH", "ZH", "CH", "JH")
VOICELESS_NON_SIBILANTS = ("P", "T", "K", "F", "TH")
# Repetition weights the sampling.
CODA_CONSONANTS = "T T T D D D S S Z Z K K P N N L M V F TH G B NG CH JH SH".split()
# The cumulative probabilities of the error types in `sample_error`. The remainder is insertion.
CONFUSION_THRESHOLD = 0.45
RANDOM_SUBSTITUTION_THRESHOLD = 0.6
DELETION_THRESHOLD = 0.78
FINAL_DELETION_PROBABILITY = 0.7


@dataclass(frozen=True)
class SimulatedError:
    kind: EditKind
    position: int
    """The index of the canonical phone that is substituted or deleted, or that follows the insertion."""
    canonical_phones: Pronunciation
    realised_phones: Pronunciation

    @property
    def slot_index(self) -> int:
        return get_slot_index(self.kind, self.position)


def list_learner_errors(phones: Pronunciation) -> list[SimulatedError]:
    """Return every typical learner error for the canonical pronunciation `phones`."""
    return list_substitutions(phones) + list_deletions(phones) + list_insertions(phones) + list_onset_epentheses(phones)


def list_substitutions(phones: Pronunciation) -> list[SimulatedError]:
    """Return the substitutions within `CONFUSION_SETS`, except of reduced vowels, which native speakers also merge."""
    errors = []
    for position, (phone, is_reduced) in enumerate(zip(phones, get_reduced_vowel_mask(phones), strict=True)):
        if is_reduced:
            continue
        base_phone = strip_stress(phone)
        confusable_phones = {member for members in CONFUSION_SETS if base_phone in members for member in members}
        errors += [
            SimulatedError("substitution", position, phones, _substitute_phone(phones, position, substitute))
            for substitute in sorted(confusable_phones - {base_phone})
        ]
    return errors


def list_deletions(phones: Pronunciation) -> list[SimulatedError]:
    """Return the deletion of the final consonant, if `phones` has one."""
    if len(phones) < 2 or is_vowel(phones[-1]):
        return []
    return [SimulatedError("deletion", len(phones) - 1, phones, phones[:-1])]


def list_insertions(phones: Pronunciation) -> list[SimulatedError]:
    """Return insertions such as "streets", "deski", "ischool", "sitreet", and "heat" for "eat"."""
    end_position, final_phone = len(phones), phones[-1]
    insertions = []
    if final_phone not in SIBILANTS:
        insertions.append((end_position, "S" if final_phone in VOICELESS_NON_SIBILANTS else "Z"))
    if not is_vowel(final_phone):
        insertions += [(end_position, vowel) for vowel in ("IY0", "AH0", "UW0")]
    if is_vowel(phones[0]):
        insertions.append((0, "HH"))
    elif len(phones) > 1 and not is_vowel(phones[1]):
        insertions.append((1, "IH0"))
        if phones[0] == "S":
            insertions.append((0, "IH0"))
    return _build_insertion_errors(phones, insertions)


def list_onset_epentheses(phones: Pronunciation) -> list[SimulatedError]:
    """Return vowel insertions at an initial consonant cluster, such as "ischool", "eschool" and "sakool".

    The vowel depends on the learner's first language.
    """
    if len(phones) < 3 or is_vowel(phones[0]) or is_vowel(phones[1]):
        return []
    insertions = [(1, "IH0"), (1, "AH0")]
    if phones[0] == "S":
        insertions += [(0, vowel) for vowel in ("IH0", "IY0", "EH0", "AH0", "IH2", "EH2")]
    return _build_insertion_errors(phones, insertions)


def list_stress_shifts(phones: Pronunciation) -> list[Pronunciation]:
    """Return `phones` with primary stress moved to each unstressed vowel, if it has exactly one primary stress."""
    if sum(phone.endswith("1") for phone in phones) != 1:
        return []
    destressed_phones = [strip_stress(phone) + "0" if is_vowel(phone) else phone for phone in phones]
    return [
        (*destressed_phones[:index], strip_stress(phone) + "1", *destressed_phones[index + 1 :])
        for index, phone in enumerate(phones)
        if phone.endswith("0")
    ]


def sample_error(realised_phones: Pronunciation, rng: np.random.Generator) -> SimulatedError | None:
    """Sample a canonical pronunciation of which `realised_phones` is a mispronunciation.

    Most samples are typical learner errors, and some are arbitrary edits. Returns None if the sample is not an error.
    """
    type_sample = rng.random()
    position = int(rng.integers(len(realised_phones)))
    if type_sample < CONFUSION_THRESHOLD:
        return _sample_confusion(realised_phones, rng)
    if type_sample < RANDOM_SUBSTITUTION_THRESHOLD:
        return _sample_random_substitution(realised_phones, position, rng)
    if type_sample < DELETION_THRESHOLD:
        return _sample_deletion(realised_phones, position, rng)
    return _sample_insertion(realised_phones, position, rng)


def is_vowel(phone: str) -> bool:
    return strip_stress(phone) in VOWELS


def _sample_confusion(realised_phones: Pronunciation, rng: np.random.Generator) -> SimulatedError | None:
    # Confusions are symmetric, so the inverse of a substitution is also a learner error.
    inverse_errors = list_substitutions(realised_phones)
    if not inverse_errors:
        return None
    inverse_error = inverse_errors[rng.integers(len(inverse_errors))]
    return SimulatedError("substitution", inverse_error.position, inverse_error.realised_phones, realised_phones)


def _sample_random_substitution(
    realised_phones: Pronunciation, position: int, rng: np.random.Generator
) -> SimulatedError | None:
    realised_phone = strip_stress(realised_phones[position])
    canonical_phone = str(rng.choice(list(VOWELS if is_vowel(realised_phone) else CONSONANTS)))
    is_equivalent = canonical_phone == realised_phone or {canonical_phone, realised_phone} == MERGED_VOWELS
    if is_equivalent or get_reduced_vowel_mask(realised_phones)[position]:
        return None
    canonical_phones = _substitute_phone(realised_phones, position, canonical_phone)
    return SimulatedError("substitution", position, canonical_phones, realised_phones)


def _sample_deletion(realised_phones: Pronunciation, position: int, rng: np.random.Generator) -> SimulatedError | None:
    if rng.random() < FINAL_DELETION_PROBABILITY:
        position = len(realised_phones)
    deleted_phone = str(rng.choice(CODA_CONSONANTS if position else list(CONSONANTS)))
    if deleted_phone in realised_phones[max(0, position - 1) : position + 1]:
        return None
    canonical_phones = _insert_phone(realised_phones, position, deleted_phone)
    return SimulatedError("deletion", position, canonical_phones, realised_phones)


def _sample_insertion(realised_phones: Pronunciation, position: int, rng: np.random.Generator) -> SimulatedError | None:
    final_position = len(realised_phones) - 1
    position = int(rng.choice([0, final_position, final_position, position]))
    canonical_phones = (*realised_phones[:position], *realised_phones[position + 1 :])
    if not any(map(is_vowel, canonical_phones)):
        return None
    return SimulatedError("insertion", position, canonical_phones, realised_phones)


def _build_insertion_errors(phones: Pronunciation, insertions: Iterable[tuple[int, str]]) -> list[SimulatedError]:
    return [
        SimulatedError("insertion", position, phones, _insert_phone(phones, position, inserted_phone))
        for position, inserted_phone in insertions
    ]


def _insert_phone(phones: Pronunciation, position: int, inserted_phone: str) -> Pronunciation:
    return (*phones[:position], inserted_phone, *phones[position:])


def _substitute_phone(phones: Pronunciation, position: int, substitute: str) -> Pronunciation:
    stress_digit = phones[position].removeprefix(strip_stress(phones[position]))
    return (*phones[:position], substitute + stress_digit, *phones[position + 1 :])
