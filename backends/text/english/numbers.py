"""English number verbalisation."""

import re

from sikia.backends.text.normalisation.semiotic_classes import Number
from sikia.backends.text.normalisation.verbaliser import join_words

NAMES_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
# Indexed by the tens digit.
TENS_NAMES = "- - twenty thirty forty fifty sixty seventy eighty ninety".split()
MAGNITUDE_NAMES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
IRREGULAR_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth",
    "twelve": "twelfth",
}  # fmt: skip
IRREGULAR_DENOMINATORS = {2: "half", 4: "quarter"}
ORDINAL_SUFFIXES = ("st", "nd", "rd", "th")


def verbalise_cardinal(value: int) -> str:
    for magnitude, name in MAGNITUDE_NAMES.items():
        if value >= magnitude:
            multiplier, remainder = divmod(value, magnitude)
            return join_words(verbalise_cardinal(multiplier), name, verbalise_cardinal(remainder) if remainder else "")
    if value < 20:
        return NAMES_BELOW_TWENTY[value]
    tens, ones = divmod(value, 10)
    return join_words(TENS_NAMES[tens], NAMES_BELOW_TWENTY[ones] if ones else "")


def verbalise_ordinal(value: int) -> str:
    *leading_words, last_word = verbalise_cardinal(value).split()
    return join_words(*leading_words, IRREGULAR_ORDINALS.get(last_word) or _add_suffix(last_word, "th"))


def verbalise_digits(digits: str) -> str:
    return " ".join(NAMES_BELOW_TWENTY[int(digit)] for digit in digits)


def verbalise_year(value: int) -> str:
    """Verbalise a year or a model number in pairs of digits: "nineteen eighty four", "ten eighty"."""
    if not 1000 < value < 10_000 or value % 1000 < 10:
        return verbalise_cardinal(value)
    century, year_of_century = divmod(value, 100)
    if year_of_century == 0:
        return join_words(verbalise_cardinal(century), "hundred")
    zero = "oh" if year_of_century < 10 else ""
    return join_words(verbalise_cardinal(century), zero, verbalise_cardinal(year_of_century))


def verbalise_number(number: Number) -> str:
    words = ["minus"] if number.is_negative else []
    if number.is_digit_sequence:
        words.append(verbalise_digits(number.integer_part))
    elif number.integer_part:
        words.append(verbalise_cardinal(int(number.integer_part)))
    if number.decimal_part:
        words += ["point", verbalise_digits(number.decimal_part)]
    if number.fraction:
        if number.integer_part:
            words.append("and")
        words.append(_verbalise_fraction(*number.fraction))
    return join_words(*words)


def verbalise_label(label: str) -> str:
    """Verbalise the number of a name, with any trailing letters: 11, 16.8, 4G, 1080p, 21st or 1990s."""
    numeric_part, letters = re.findall("([0-9.]+)(.*)", label)[0]
    if letters.lower() in ORDINAL_SUFFIXES and numeric_part.isdigit() and len(numeric_part) < 10:
        return verbalise_ordinal(int(numeric_part))
    verbalised = " point ".join(map(_verbalise_label_component, numeric_part.split(".")))
    if letters == "s" and numeric_part.endswith("0"):
        return _add_suffix(verbalised, "s")
    return join_words(verbalised, *letters.upper())


def _verbalise_label_component(digits: str) -> str:
    is_zero_padded = len(digits) > 1 and digits[0] == "0"
    return verbalise_digits(digits) if is_zero_padded or len(digits) > 4 else verbalise_year(int(digits))


def _verbalise_fraction(numerator: int, denominator: int) -> str:
    if not numerator < denominator <= 10:
        return f"{verbalise_cardinal(numerator)} over {verbalise_cardinal(denominator)}"
    denominator_name = IRREGULAR_DENOMINATORS.get(denominator) or verbalise_ordinal(denominator)
    plural_suffix = "s" if numerator > 1 else ""
    return f"{verbalise_cardinal(numerator)} {denominator_name}{plural_suffix}"


def _add_suffix(word: str, suffix: str) -> str:
    """Append `suffix`, changing a final y to ie: "twentieth", "nineties"."""
    return re.sub("y$", "ie", word) + suffix
