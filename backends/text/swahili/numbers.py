"""Swahili number verbalisation. A magnitude precedes its multiplier, and "na" precedes the last element.

`noun_class` is a plural prefix from `noun_classes.infer_noun_class`, or "" for the uninflected forms.
"""

from sikia.backends.text.normalisation.semiotic_classes import Number
from sikia.backends.text.normalisation.verbaliser import join_words

DIGIT_NAMES = "sifuri moja mbili tatu nne tano sita saba nane tisa".split()
# Indexed by the tens digit.
TENS_NAMES = "- kumi ishirini thelathini arobaini hamsini sitini sabini themanini tisini".split()
MAGNITUDE_NAMES = {10**12: "trilioni", 10**9: "bilioni", 10**6: "milioni", 10**5: "laki", 1000: "elfu", 100: "mia"}
SCALE_NAMES = {"thousand": "elfu", "million": "milioni", "billion": "bilioni", "trillion": "trilioni"}
# The digits that take a noun-class prefix. The others are invariable.
AGREEING_STEMS = {2: "wili", 3: "tatu", 4: "nne", 5: "tano", 8: "nane"}
ONE_BY_NOUN_CLASS = {"wa": "mmoja", "mi": "mmoja", "vi": "kimoja", "ma": "moja"}
IRREGULAR_ORDINALS = {1: "kwanza", 2: "pili"}
FRACTION_NAMES = {
    (1, 2): "nusu", (1, 4): "robo", (3, 4): "robo tatu", (1, 3): "theluthi moja", (2, 3): "theluthi mbili",
}  # fmt: skip


def verbalise_cardinal(value: int, noun_class: str = "") -> str:
    """Verbalise `value`. Only its ones digit agrees with `noun_class`."""
    elements = []
    remainder = value
    for magnitude, name in MAGNITUDE_NAMES.items():
        multiplier, remainder = divmod(remainder, magnitude)
        if multiplier:
            # Without a pause, 20,005 would be a homophone of 25,000.
            is_ambiguous = multiplier % 10 == 0 and 0 < remainder < (100 if multiplier % 100 == 0 else 10)
            pause = "," if is_ambiguous else ""
            elements.append(f"{name} {verbalise_cardinal(multiplier)}{pause}")
    tens, ones = divmod(remainder, 10)
    if tens:
        elements.append(TENS_NAMES[tens])
    if ones or not elements:
        elements.append(_inflect_digit(ones, noun_class))
    if len(elements) > 1:
        elements.insert(-1, "na")
    return join_words(*elements)


def verbalise_ordinal(value: int) -> str:
    """Return the ordinal without its associative linker: the "kwanza" of "wa kwanza"."""
    return IRREGULAR_ORDINALS.get(value) or verbalise_cardinal(value)


def verbalise_digits(digits: str) -> str:
    return " ".join(DIGIT_NAMES[int(digit)] for digit in digits)


def verbalise_number(number: Number, noun_class: str = "") -> str:
    words = ["kasoro"] if number.is_negative else []
    if number.is_digit_sequence:
        words.append(verbalise_digits(number.integer_part))
    elif number.integer_part:
        words.append(verbalise_cardinal(int(number.integer_part), "" if number.decimal_part else noun_class))
    if number.decimal_part:
        words += ["nukta", verbalise_digits(number.decimal_part)]
    if number.fraction:
        if number.integer_part:
            words.append("na")
        words.append(FRACTION_NAMES.get(number.fraction) or " kwa ".join(map(verbalise_cardinal, number.fraction)))
    return join_words(*words)


def _inflect_digit(digit: int, noun_class: str) -> str:
    if noun_class and digit == 1:
        return ONE_BY_NOUN_CLASS[noun_class]
    if noun_class and digit in AGREEING_STEMS:
        return noun_class + AGREEING_STEMS[digit]
    return DIGIT_NAMES[digit]
