"""Sinhala number verbalisation. Only the last word of a number takes its full form; the earlier words are stems."""

from itertools import pairwise

from sikia.backends.text.normalisation.semiotic_classes import Number
from sikia.backends.text.normalisation.verbaliser import join_words

# The full form and the stem of each number that has a one-word name.
NUMBER_NAMES = {
    0: ("බින්දුව", "බින්දු"), 1: ("එක", "එක්"), 2: ("දෙක", "දෙ"), 3: ("තුන", "තුන්"), 4: ("හතර", "හාර"),
    5: ("පහ", "පන්"), 6: ("හය", "හය"), 7: ("හත", "හත්"), 8: ("අට", "අට"), 9: ("නවය", "නව"), 10: ("දහය", "දස"),
    11: ("එකොළහ", "එකොළොස්"), 12: ("දොළහ", "දොළොස්"), 13: ("දහතුන", "දහතුන්"), 14: ("දහහතර", "දහහතර"),
    15: ("පහළොව", "පහළොස්"), 16: ("දහසය", "දහසය"), 17: ("දහහත", "දහහත්"), 18: ("දහඅට", "දහඅට"),
    19: ("දහනවය", "දහනව"), 20: ("විස්ස", "විසි"), 30: ("තිහ", "තිස්"), 40: ("හතලිහ", "හතලිස්"), 50: ("පනහ", "පනස්"),
    60: ("හැට", "හැට"), 70: ("හැත්තෑව", "හැත්තෑ"), 80: ("අසූව", "අසූ"), 90: ("අනූව", "අනූ"),
    100: ("සියය", "සිය"), 1000: ("දහස", "දහස්"), 10**5: ("ලක්ෂය", "ලක්ෂ"), 10**7: ("කෝටිය", "කෝටි"),
}  # fmt: skip
STEM_BY_FULL_FORM = dict(NUMBER_NAMES.values())
FULL_FORM_BY_STEM = {stem: full_form for full_form, stem in NUMBER_NAMES.values()}
ORDINAL_STEM_BY_FULL_FORM = STEM_BY_FULL_FORM | {"හතර": "හතර", "පහ": "පස්"}
SCALE_NAMES = {
    "thousand": "දහස්",
    "million": "මිලියන",
    "billion": "බිලියන",
    "trillion": "ට්‍රිලියන",
    "lakh": "ලක්ෂ",
    "crore": "කෝටි",
}
FRACTION_NAMES = {(1, 2): "භාගය", (1, 4): "කාල", (3, 4): "තුන්කාල"}
CONJUNCTIVE_SUFFIX = "යි"
MINUS_WORD = "ඍණ"


def verbalise_cardinal(value: int) -> str:
    if value in NUMBER_NAMES:
        full_form, _ = NUMBER_NAMES[value]
        return full_form
    # Unlike the native magnitudes, these loanwords precede their multiplier.
    for magnitude, scale in ((10**12, "trillion"), (10**9, "billion")):
        if value >= magnitude:
            multiplier, remainder = divmod(value, magnitude)
            leading_phrase = f"{SCALE_NAMES[scale]} {verbalise_cardinal(multiplier)}"
            return conjoin_phrases(leading_phrase, verbalise_cardinal(remainder) if remainder else "")
    components = _decompose_number(value)
    stems = []
    for component, next_component in pairwise(components):
        full_form, stem = NUMBER_NAMES[component]
        # One hundred is එක සිය, with the full form, whereas one thousand is එක් දහස්.
        stems.append(full_form if (component, next_component) == (1, 100) else stem)
    return join_words(*stems, verbalise_cardinal(components[-1]))


def verbalise_digits(digits: str) -> str:
    return conjoin_phrases(*(verbalise_cardinal(int(digit)) for digit in digits))


def verbalise_number(number: Number) -> str:
    integer_phrase = ""
    if number.is_digit_sequence:
        integer_phrase = verbalise_digits(number.integer_part)
    elif number.integer_part:
        integer_phrase = verbalise_cardinal(int(number.integer_part))
    decimal_phrase = f"දශම {verbalise_digits(number.decimal_part)}" if number.decimal_part else ""
    fraction_phrase = ""
    if integer_phrase and number.fraction == (1, 2):
        integer_phrase += "හමාර"  # "And a half" is a suffix.
    elif number.fraction:
        fraction_phrase = FRACTION_NAMES.get(number.fraction) or " යට ".join(map(verbalise_cardinal, number.fraction))
    sign = MINUS_WORD if number.is_negative else ""
    return join_words(sign, conjoin_phrases(integer_phrase, decimal_phrase, fraction_phrase))


def conjoin_phrases(*phrases: str) -> str:
    """Join the non-empty parts of a decimal, a time or a price. Each but the last takes `CONJUNCTIVE_SUFFIX`."""
    return f"{CONJUNCTIVE_SUFFIX} ".join(phrase for phrase in phrases if phrase)


def to_locative(cardinal: str) -> str:
    """Inflect `cardinal` for the locative case, which a year takes inside a date."""
    return cardinal + "ේ"


def to_ordinal_stem(cardinal: str) -> str:
    """Replace the last word of `cardinal` with the stem that precedes වන (ordinal) or දෙනා (persons)."""
    *leading_words, last_word = cardinal.split()
    return join_words(*leading_words, ORDINAL_STEM_BY_FULL_FORM.get(last_word, last_word))


def to_ordinal(cardinal: str, ordinal_marker: str = "වන") -> str:
    *leading_words, last_word = cardinal.split()
    # "First" is suppletive, except at the end of a compound number such as 21.
    is_compound = bool(leading_words) and leading_words[-1] in FULL_FORM_BY_STEM
    if last_word == "එක" and not is_compound:
        return join_words(*leading_words, "පළමු", ordinal_marker)
    return join_words(to_ordinal_stem(cardinal), ordinal_marker)


def to_animate_form(cardinal: str, case_suffix: str) -> str:
    """Inflect `cardinal` to count people or animals. `case_suffix` is the inanimate ක්, කට or කගේ."""
    stem = {"එක": "එක්කෙනෙ", "දෙක": "දෙන්නෙ"}.get(cardinal.strip()) or f"{to_ordinal_stem(cardinal)} දෙනෙ"
    return stem + ("ක්" if case_suffix == "ක්" else f"කු{case_suffix[1:]}")


def to_counting_form(cardinal: str) -> str:
    """Move a final lakh or crore before its multiplier, as colloquial counting does: පන් ලක්ෂය becomes ලක්ෂ පහ."""
    *leading_words, last_word = cardinal.split()
    multiplier_stems = [word for word in leading_words[-2:] if word in FULL_FORM_BY_STEM]
    has_complex_multiplier = bool({"කෝටි", "සිය"} & set(leading_words[-3:]))
    if last_word not in ("ලක්ෂය", "කෝටිය") or not multiplier_stems or has_complex_multiplier:
        return cardinal
    return join_words(
        *leading_words[: -len(multiplier_stems)],
        STEM_BY_FULL_FORM[last_word],
        *multiplier_stems[:-1],
        FULL_FORM_BY_STEM[multiplier_stems[-1]],
    )


def _decompose_number(value: int) -> list[int]:
    """Return keys of `NUMBER_NAMES` in spoken order: 2345 gives [2, 1000, 3, 100, 40, 5]."""
    for magnitude in (10**7, 10**5, 1000, 100):
        if value >= magnitude:
            multiplier, remainder = divmod(value, magnitude)
            return [*_decompose_number(multiplier), magnitude, *_decompose_number(remainder)]
    components = [value] if value < 20 else [value - value % 10, value % 10]
    return [component for component in components if component]
