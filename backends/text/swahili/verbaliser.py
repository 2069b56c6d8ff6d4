"""Swahili verbalisation of numbers, money, measures, dates, times and Bible references."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sikia.backends.text.cleaners import collapse_repeated_letters
from sikia.backends.text.english.g2p import phonemise_english_word
from sikia.backends.text.normalisation.patterns import MERIDIEM, NUMBER_SIGN, ROMAN_NUMERAL, UNAMBIGUOUS_ROMAN_NUMERAL
from sikia.backends.text.normalisation.regex_utils import (
    NUMBER_END,
    WORD_END,
    build_alternation,
    get_left_context,
    get_right_context,
    to_verbose_pattern,
)
from sikia.backends.text.normalisation.semiotic_classes import (
    Date,
    Number,
    Quantity,
    Time,
    Verse,
    parse_roman_numeral,
    parse_time,
)
from sikia.backends.text.normalisation.units import POWER_BY_SYMBOL, UNIT_BY_SYMBOL
from sikia.backends.text.normalisation.verbaliser import Rule, Verbaliser, compile_rule, join_words
from sikia.backends.text.swahili import data, numbers
from sikia.backends.text.swahili.code_mixing import segment_code_mixed_word
from sikia.backends.text.swahili.g2p import phonemise_swahili_affix, phonemise_swahili_word
from sikia.backends.text.swahili.language_id import is_english_word
from sikia.backends.text.swahili.noun_classes import infer_noun_class, is_ordinal_context
from sikia.backends.text.swahili.numbers import verbalise_cardinal, verbalise_number, verbalise_ordinal
from sikia.backends.text.swahili.time_expressions import (
    DAY_PERIOD_AFTER,
    SAA_BEFORE,
    is_on_swahili_clock,
    verbalise_swahili_time,
)
from sikia.backends.text.types import Word

_TIME = to_verbose_pattern(rf"""
    (?P<hour>[0-9]{{1,2}})
    (?: (?P<separator>[:.h]) (?P<minute>[0-9]{{2}}) | h )    # 7:30, 7.30, or in French notation 7h30 and 7h
    {NUMBER_END} (?![a-z]) (?!{MERIDIEM})
""")
_HOUR_AFTER_SAA = r"(?<=[Ss]aa )(?P<hour>[0-9]{1,2})(?= )"
_DAY_AND_MONTH = to_verbose_pattern(rf"""
    (?P<day>[0-3]?[0-9]) [ ] (?P<month>(?i:{build_alternation(data.MONTHS)})) {WORD_END}
    (?: ,?[ ] (?P<year>[12][0-9]{{3}}) {NUMBER_END} )?
""")
_MONTH = build_alternation([*data.MONTHS, *data.MONTH_ABBREVIATIONS])
_MONTH_ABBREVIATION = rf"(?P<month>{build_alternation(data.MONTH_ABBREVIATIONS)})\.(?= ?[0-9])"
_WEEKDAY_OR_MONTH = f"(?i:{build_alternation([*data.WEEKDAYS, *data.WEEKDAY_ABBREVIATIONS])}|{_MONTH})"
# "karne ya XX". A single V or X is more likely a letter.
_ROMAN_NUMERAL_AFTER_LINKER = rf"(?<= (?:wa|ya) )(?=..){ROMAN_NUMERAL}{WORD_END}(?<! [VX])"
# "sura I-III"
_NOUN_WITH_ROMAN_NUMERALS = to_verbose_pattern(rf"""
    (?P<noun>(?i:{build_alternation(data.LINKER_BY_NUMBERED_NOUN)})) [ ] (?:(?P<linker>ya|la|cha|wa) [ ])?
    (?P<first>{ROMAN_NUMERAL}) (?: (?:[ ]?-[ ]?|[ ]hadi[ ]) (?P<last>{ROMAN_NUMERAL}) )? {WORD_END}
""")
# "km 5" and "m² 40", but not the km of "5 km 6"
_UNIT_BEFORE_NUMBER = to_verbose_pattern(r"""
    (?<![0-9]) (?<![0-9][ ]) (?P<unit>km|kg|cm|sm|mm|ml|mg|gm|m|g) (?P<power>[²³])? \.? (?=[ ][0-9])
""")
# "(b)", "(iii)", or "b)" at the start of a line
_LIST_LABEL = rf"\((?P<label>[a-z]|{ROMAN_NUMERAL.lower()})\)|(?<![^\n])(?P<line_label>[a-z])\)"
# "2x3" on a prescription: two tablets, three times a day
_DOSAGE = r"(?P<amount>[1-9]) ?[x×*] ?(?P<frequency>[1-6])(?![0-9]| ?[x×*=])"
# "pole2" is the SMS spelling of "polepole".
_REDUPLICATION = r"(?P<word>[A-Za-z][a-z]{2,7}[aeiou])[2²](?![0-9A-Za-z]|[.,:][0-9])"
_PROPER_NAME_BEFORE = re.compile(r"[A-Z]\w+ $")
_PROPER_NAME_AFTER = re.compile(" [A-Z]")


class SwahiliVerbaliser(Verbaliser):
    lang = "sw"
    unit_names = data.UNIT_NAMES
    symbol_names = data.SYMBOL_NAMES
    url_symbol_names = data.URL_SYMBOL_NAMES
    keypad_symbol_names = data.KEYPAD_SYMBOL_NAMES
    abbreviations = data.ABBREVIATIONS
    chat_abbreviations = dict(Verbaliser.chat_abbreviations) | data.CHAT_ABBREVIATIONS
    bible_books = data.BIBLE_BOOKS
    bible_book_abbreviations = data.BIBLE_BOOK_ABBREVIATIONS
    range_word = "hadi"
    ratio_word = "kwa"
    minus_word = "toa"
    scale_by_word = data.SCALE_BY_WORD
    currency_by_symbol = data.CURRENCY_BY_SYMBOL
    code_left_cue_pattern = data.CODE_LEFT_CUE_PATTERN
    accepts_french_numbers = True

    def __init__(self, unit_name_overrides: Mapping[str, str], use_agreement: bool = True) -> None:
        """`use_agreement` enables the noun-class agreement of numerals."""
        super().__init__(unit_name_overrides)
        self.use_agreement = use_agreement

    def build_rules(self) -> list[Rule]:
        return [
            # Two rules share one pattern, so that the token's label shows whether the hour was converted.
            compile_rule("time, as written", _TIME, partial(_verbalise_numeric_time, expect_swahili_clock=True)),
            compile_rule(
                "time, on the Swahili clock", _TIME, partial(_verbalise_numeric_time, expect_swahili_clock=False)
            ),
            compile_rule("time, on the Swahili clock", _HOUR_AFTER_SAA, _verbalise_western_hour),
            compile_rule("date", _DAY_AND_MONTH, self._verbalise_day_and_month),
            compile_rule("date", rf"0?1{NUMBER_END}", _verbalise_first_of_month),
            compile_rule("abbreviation", _MONTH_ABBREVIATION, lambda match: data.MONTH_ABBREVIATIONS[match["month"]]),
            compile_rule("range", rf"-(?= ?{_WEEKDAY_OR_MONTH}{WORD_END})", self._verbalise_date_range_dash),
            compile_rule("number", _NOUN_WITH_ROMAN_NUMERALS, self._verbalise_numbered_noun),
            compile_rule("letter", _LIST_LABEL, _verbalise_list_label),
            compile_rule("dose", _DOSAGE, self._verbalise_dosage),
            compile_rule("chat spelling", _REDUPLICATION, _expand_reduplication),
            compile_rule("number", _ROMAN_NUMERAL_AFTER_LINKER, lambda match: _verbalise_roman_ordinal(match[0])),
            compile_rule("number", rf"(?<=[a-z] ){UNAMBIGUOUS_ROMAN_NUMERAL}{WORD_END}", _verbalise_roman_numeral),
            compile_rule("symbol", rf"{NUMBER_SIGN}|N[ao]\.(?= ?[0-9])|[Nn]°", lambda _: "namba"),
            compile_rule("abbreviation", _UNIT_BEFORE_NUMBER, self._expand_unit_symbol),
        ]

    def phonemise_word(self, raw_word: str, is_all_caps_text: bool) -> list[Word]:
        if code_mixed_word := segment_code_mixed_word(raw_word):
            prefix, english_stem, suffix = code_mixed_word
            words = [phonemise_swahili_affix(prefix), *phonemise_english_word(english_stem)]
            return [*words, phonemise_swahili_affix(suffix)] if suffix else words
        # Expressive lengthening, as in "poaaaa", must not make a Swahili word look English.
        collapsed_word = collapse_repeated_letters(raw_word, 1)
        if is_english_word(raw_word, is_all_caps_text) and is_english_word(collapsed_word, is_all_caps_text):
            return phonemise_english_word(raw_word, is_all_caps_text)
        return [phonemise_swahili_word(collapsed_word)]

    def is_number_in_english_name(self, name: str, match: re.Match[str]) -> bool:
        is_hyphenated = get_left_context(match).endswith("-")
        return name.lower() in data.ENGLISH_PRODUCT_NAMES or (is_hyphenated and is_english_word(name))

    def verbalise_digits(self, digits: str) -> str:
        return numbers.verbalise_digits(digits)

    def verbalise_telephone(self, digit_groups: Sequence[str], is_international: bool) -> str:
        """Split an ungrouped number so that it ends in two groups of three digits."""
        if len(digit_groups) == 1:
            digits = digit_groups[0]
            digit_groups = [digits[:-6], digits[-6:-3], digits[-3:]]
        return super().verbalise_telephone(digit_groups, is_international)

    def verbalise_quantity(self, quantity: Quantity, match: re.Match[str]) -> str:
        per_unit_names = [self.unit_names.get(unit, unit) for unit in quantity.per_units]
        denominators = [f"kwa {data.PER_UNIT_NAMES.get(name, name)}" for name in per_unit_names]
        return join_words(self._verbalise_amount(quantity, match), *denominators)

    def verbalise_date(self, date: Date, match: re.Match[str]) -> str:
        follows_tarehe = re.search(r"tarehe (?:ya |[0-9]{1,2}(?: ?- ?| na | hadi ))?$", get_left_context(match).lower())
        return join_words(
            "" if follows_tarehe else "tarehe",
            "mosi" if date.day == 1 else verbalise_cardinal(date.day or 0),
            f"mwezi wa {verbalise_ordinal(date.month)}",
            f"mwaka {verbalise_cardinal(date.year)}" if date.year else "",
        )

    def verbalise_time(self, time: Time, match: re.Match[str]) -> str:
        return verbalise_swahili_time(time, match)

    def verbalise_verse(self, verse: Verse) -> str:
        return join_words(
            verse.book,
            f"wa {verbalise_ordinal(verse.book_number)}" if verse.book_number else "",
            f"sura ya {verbalise_ordinal(verse.chapter)} mstari wa {verbalise_ordinal(verse.first_verse)}",
            f"hadi wa {verbalise_ordinal(verse.last_verse)}" if verse.last_verse else "",
        )

    def _verbalise_day_and_month(self, match: re.Match[str]) -> str:
        month = data.MONTHS.index(match["month"].title()) + 1
        year = int(match["year"]) if match["year"] else None
        return self.verbalise_date(Date(year, month, int(match["day"])), match)

    def _verbalise_date_range_dash(self, match: re.Match[str]) -> str | None:
        return self.range_word if re.search(rf"\b{_WEEKDAY_OR_MONTH} ?$", get_left_context(match)) else None

    def _verbalise_numbered_noun(self, match: re.Match[str]) -> str:
        linker = match["linker"] or data.LINKER_BY_NUMBERED_NOUN[match["noun"].lower()]
        ordinals = [
            f"{linker} {_verbalise_roman_ordinal(numeral)}" for numeral in match.group("first", "last") if numeral
        ]
        return join_words(match["noun"], f" {self.range_word} ".join(ordinals))

    def _verbalise_dosage(self, match: re.Match[str]) -> str | None:
        """Verbalise 2x3 as a dosage only after a noun that the amount agrees with."""
        amount = int(match["amount"])
        noun_class = infer_noun_class(get_left_context(match), is_singular=amount == 1) if self.use_agreement else ""
        if not noun_class:
            return None
        return f"{verbalise_cardinal(amount, noun_class)} mara {verbalise_cardinal(int(match['frequency']))}"

    def _expand_unit_symbol(self, match: re.Match[str]) -> str:
        return self._get_unit_name(join_words(POWER_BY_SYMBOL.get(match["power"]), UNIT_BY_SYMBOL[match["unit"]]))

    def _get_unit_name(self, unit: str) -> str:
        """Return the name of `unit`. A power follows its base unit: "square metre" is "mita za mraba"."""
        power, _, base_unit = unit.partition(" ")
        return self.unit_names.get(unit) or join_words(self.unit_names.get(base_unit), self.unit_names.get(power))

    def _verbalise_amount(self, quantity: Quantity, match: re.Match[str]) -> str:
        """Verbalise `quantity` without its `per_units`. The unit and the scale precede the number."""
        amount = quantity.amount
        range_end = quantity.range_end
        left_context = get_left_context(match)
        unit_name, _, unit_suffix = self._get_unit_name(quantity.currency or quantity.unit).partition(" … ")
        # In "asilimia 5%" and "dola $5", the preceding word already names the unit.
        unit_prefix = "" if left_context.lower().rstrip().endswith(unit_name) else unit_name

        if quantity.cents is not None:
            major = join_words(unit_prefix, verbalise_number(amount.drop_decimal_part()))
            if not quantity.cents:
                return major
            minor = join_words("peni" if quantity.currency == "gbp" else "senti", verbalise_cardinal(quantity.cents))
            return f"{major} na {minor}" if int(amount.integer_part) else minor

        # A measure, a signed number, a ratio and a dimension do not modify the preceding noun.
        modifies_noun = not unit_name and match[0][0].isdigit() and not re.search("[:x×*]", match[0])
        if modifies_noun and amount.is_cardinal and not range_end and is_ordinal_context(left_context):
            return verbalise_ordinal(int(amount.integer_part))

        is_between_team_names = bool(
            range_end
            and _PROPER_NAME_BEFORE.search(left_context)
            and _PROPER_NAME_AFTER.match(get_right_context(match))
        )
        noun_class = ""
        if self.use_agreement and modifies_noun and not (quantity.scale or is_between_team_names):
            noun_class = infer_noun_class(left_context, is_singular=amount == Number("1") and not range_end)
        phrase = verbalise_number(amount, noun_class)
        if range_end:
            is_sports_score = quantity.is_sports_score or (is_between_team_names and len(range_end.integer_part) < 3)
            separator_word = self.ratio_word if is_sports_score else self.range_word
            phrase = join_words(phrase, separator_word, verbalise_number(range_end, noun_class))
        return join_words(unit_prefix, numbers.SCALE_NAMES.get(quantity.scale), phrase, unit_suffix)


def _verbalise_numeric_time(match: re.Match[str], expect_swahili_clock: bool) -> str | None:
    """Verbalise a match of `_TIME`, unless it is on the other clock or is not a time of day."""
    time = parse_time(match["hour"], match["minute"])
    has_time_cue = SAA_BEFORE.search(get_left_context(match)) or DAY_PERIOD_AFTER.match(get_right_context(match))
    is_decimal = match["separator"] == "." and not has_time_cue
    if not time or is_decimal or is_on_swahili_clock(match) != expect_swahili_clock:
        return None
    is_french_notation = "h" in match[0]
    if is_french_notation and time.hour == 24 and not match["minute"]:
        return None  # 24h is a duration.
    return verbalise_swahili_time(replace(time, is_24_hour=time.is_24_hour or is_french_notation), match)


def _verbalise_western_hour(match: re.Match[str]) -> str | None:
    """Convert the 10 of "saa 10 asubuhi": on the Swahili clock, that hour is never in the morning."""
    time = parse_time(match["hour"])
    if not time or not DAY_PERIOD_AFTER.match(get_right_context(match)) or is_on_swahili_clock(match):
        return None
    return verbalise_swahili_time(time, match)


def _verbalise_first_of_month(match: re.Match[str]) -> str | None:
    return "mosi" if re.search(rf"\b(?i:tarehe|tar\.|{_MONTH}\.?) $", get_left_context(match)) else None


def _verbalise_list_label(match: re.Match[str]) -> str | None:
    label = match["label"] or match["line_label"]
    # (i), (v) and (x) are letters only if they continue an alphabetical list, after (h), (u) or (w).
    is_roman_numeral = len(label) > 1 or (label in "ivx" and not re.search(r"\([huw]\)", get_left_context(match)))
    if is_roman_numeral:
        return verbalise_cardinal(parse_roman_numeral(label.upper()))
    return data.LETTER_NAMES.get(label)


def _expand_reduplication(match: re.Match[str]) -> str | None:
    word = match["word"]
    return None if is_english_word(word) or word.lower() in data.ENGLISH_PRODUCT_NAMES else word + word.lower()


def _verbalise_roman_ordinal(numeral: str) -> str:
    return verbalise_ordinal(parse_roman_numeral(numeral))


def _verbalise_roman_numeral(match: re.Match[str]) -> str:
    """Verbalise a regnal ordinal after a name, and otherwise a cardinal."""
    if re.search("[A-Z][a-z]+ $", get_left_context(match)):
        return f"wa {_verbalise_roman_ordinal(match[0])}"
    return verbalise_cardinal(parse_roman_numeral(match[0]))
