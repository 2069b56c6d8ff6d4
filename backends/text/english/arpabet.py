"""The ARPAbet phone set of CMUdict, and its conversion to IPA."""

from collections.abc import Sequence

from sikia.backends.text.types import PRIMARY_STRESS, SECONDARY_STRESS

VOWELS = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "aʊ", "AY": "aɪ", "EH": "ɛ", "ER": "ɝ",
    "EY": "eɪ", "IH": "ɪ", "IY": "i", "OW": "oʊ", "OY": "ɔɪ", "UH": "ʊ", "UW": "u",
}  # fmt: skip
CONSONANTS = {
    "B": "b", "CH": "tʃ", "D": "d", "DH": "ð", "F": "f", "G": "g", "HH": "h", "JH": "dʒ",
    "K": "k", "L": "l", "M": "m", "N": "n", "NG": "ŋ", "P": "p", "R": "ɹ", "S": "s",
    "SH": "ʃ", "T": "t", "TH": "θ", "V": "v", "W": "w", "Y": "j", "Z": "z", "ZH": "ʒ",
}  # fmt: skip
PHONES = VOWELS | CONSONANTS
REDUCED_VOWELS = {"AH0": "ə", "ER0": "ɚ"}
STRESS_MARK_BY_DIGIT = {"1": PRIMARY_STRESS, "2": SECONDARY_STRESS}


def has_stress_digit(phone: str) -> bool:
    """Return whether `phone` ends in 0, 1 or 2, as every vowel in CMUdict does."""
    return phone[-1].isdigit()


def strip_stress(phone: str) -> str:
    return phone.rstrip("012")


def strip_all_stress(phones: Sequence[str]) -> tuple[str, ...]:
    return tuple(strip_stress(phone) for phone in phones)


def phone_to_ipa(phone: str) -> str:
    """Convert one ARPAbet phone to IPA, without a stress mark."""
    return REDUCED_VOWELS.get(phone) or PHONES[strip_stress(phone)]


def to_ipa(phones: Sequence[str]) -> tuple[str, ...]:
    """Convert ARPAbet phones to IPA, prefixing each stressed vowel with its stress mark."""
    return tuple(STRESS_MARK_BY_DIGIT.get(phone[-1], "") + phone_to_ipa(phone) for phone in phones)
