"""English verbalisation of numbers, money, measures, dates, times and Bible references."""

import re

from sikia.backends.text.english import data
from sikia.backends.text.english.g2p import phonemise_english_word
from sikia.backends.text.english.numbers import (
    verbalise_cardinal,
    verbalise_digits,
    verbalise_number,
    verbalise_ordinal,
    verbalise_year,
)
from sikia.backends.text.normalisation.patterns import NUMBER_SIGN, ROMAN_NUMERAL
from sikia.backends.text.normalisation.regex_utils import (
    WORD_END,
    build_alternation,
    get_left_context,
    get_right_context,
)
from sikia.backends.text.normalisation.semiotic_classes import Date, Number, Quantity, Time, Verse, parse_roman_numeral
from sikia.backends.text.normalisation.verbaliser import Rule, Verbaliser, compile_rule, join_words, mark_as_english
from sikia.backends.text.types import Word

# The dot inside an identifier, such as this.state, is pronounced.
IDENTIFIER_DOT_RULE = compile_rule("symbol", r"(?<=[A-Za-z)]{2})\.(?=[a-z]{2})", lambda _: mark_as_english("dot"))
# #5 or No. 5
NUMBER_ABBREVIATION = rf"{NUMBER_SIGN}|No\.(?= ?[0-9])"

_MONTH = f"(?P<month>{build_alternation(data.MONTHS)})"
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
# A sentence-initial "A" is the article, and not the name of the letter.
_CAPITALISED_ARTICLE = r"A(?= [a-z])(?<![a-z,] A)"
_ARTICLE_BEFORE = re.compile(r"\b[Aa]n? $")
_YEAR_CUE_BEFORE = re.compile(r"\b(?:in|since|until|the|year|of|from|[A-Z][a-z]+,?) $")
_PLURAL_NOUN_AFTER = re.compile(r" (?:people|children|men|women|(?!was|has|is|as|his|its|this)[a-z]{2,}[^su]s)\b")
_YEAR_DIGITS = re.compile("(1[1-9]|20)..")
# The end of the head noun of a unit name, which takes the plural: "miles per hour".
_UNIT_HEAD_END = re.compile("( per | of | Celsius| Fahrenheit|$)")


class EnglishVerbaliser(Verbaliser):
    lang = "en"
    unit_names = data.UNIT_NAMES
    symbol_names = data.SYMBOL_NAMES
    url_symbol_names = data.URL_SYMBOL_NAMES
    keypad_symbol_names = data.KEYPAD_SYMBOL_NAMES
    abbreviations = data.ABBREVIATIONS
    bible_books = data.BIBLE_BOOKS
    bible_book_abbreviations = data.BIBLE_BOOK_ABBREVIATIONS
    range_word = "to"
    ratio_word = "to"
    minus_word = "minus"
    code_left_cue_pattern = data.CODE_LEFT_CUE_PATTERN

    def build_rules(self) -> list[Rule]:
        return [
            IDENTIFIER_DOT_RULE,
            compile_rule("date", rf"{_MONTH} {_DAY}(?![0-9a-z:])", self._verbalise_month_day),
            compile_rule("date", rf"{_DAY} (?:of )?{_MONTH}\b", self._verbalise_day_month),
            compile_rule("symbol", NUMBER_ABBREVIATION, lambda _: "number"),
            compile_rule("number", rf"(?<=[a-z] ){ROMAN_NUMERAL}{WORD_END}", self._verbalise_roman_numeral),
            compile_rule("word", _CAPITALISED_ARTICLE, lambda _: "a"),
        ]

    def phonemise_word(self, raw_word: str, is_all_caps_text: bool) -> list[Word]:
        return phonemise_english_word(raw_word, is_all_caps_text)

    def is_amount(self, match: re.Match[str]) -> bool:
        has_plural_noun = bool(_PLURAL_NOUN_AFTER.match(get_right_context(match)))
        return has_plural_noun and not _YEAR_CUE_BEFORE.search(get_left_context(match))

    def verbalise_digits(self, digits: str) -> str:
        return verbalise_digits(digits)

    def verbalise_quantity(self, quantity: Quantity, match: re.Match[str]) -> str:
        denominators = [f"per {self.unit_names.get(unit, unit)}" for unit in quantity.per_units]
        return join_words(self._verbalise_amount(quantity, match), *denominators)

    def verbalise_date(self, date: Date, match: re.Match[str]) -> str:
        day = f"{verbalise_ordinal(date.day)} of" if date.day else ""
        year = verbalise_year(date.year) if date.year else ""
        return join_words(day, data.MONTHS[date.month - 1], year)

    def verbalise_time(self, time: Time, match: re.Match[str]) -> str:
        words = [verbalise_cardinal(time.hour % 12 or 12)]
        if time.minute >= 10:
            words.append(verbalise_cardinal(time.minute))
        elif time.minute:
            words += ["oh", verbalise_cardinal(time.minute)]
        elif not time.is_24_hour:
            words.append("o'clock")
        if time.second:
            words += ["and", self._verbalise_measure(Number(str(time.second)), "second")]
        if time.is_24_hour:
            words.append("P M" if 12 <= time.hour < 24 else "A M")
        return join_words(*words)

    def verbalise_verse(self, verse: Verse) -> str:
        return join_words(
            verbalise_ordinal(verse.book_number) if verse.book_number else "",
            f"{verse.book} chapter {verbalise_cardinal(verse.chapter)}",
            "verses" if verse.last_verse else "verse",
            verbalise_cardinal(verse.first_verse),
            f"to {verbalise_cardinal(verse.last_verse)}" if verse.last_verse else "",
        )

    def _verbalise_month_day(self, match: re.Match[str]) -> str:
        return f"{match['month']} {verbalise_ordinal(int(match['day']))}"

    def _verbalise_day_month(self, match: re.Match[str]) -> str:
        return f"{verbalise_ordinal(int(match['day']))} of {match['month']}"

    def _verbalise_roman_numeral(self, match: re.Match[str]) -> str | None:
        """Verbalise a cardinal after a noun such as "Chapter", and a regnal ordinal after a name."""
        previous_word = get_left_context(match).split()[-1]
        value = parse_roman_numeral(match[0])
        if previous_word.lower() in data.NUMBERED_NOUNS and (match[0] != "I" or previous_word.istitle()):
            return verbalise_cardinal(value)
        if previous_word.istitle() and len(match[0]) > 1:
            return f"the {verbalise_ordinal(value)}"
        return None

    def _verbalise_amount(self, quantity: Quantity, match: re.Match[str]) -> str:
        """Verbalise `quantity` without its `per_units`."""
        if quantity.cents is not None:
            return self._verbalise_price(quantity.amount.drop_decimal_part(), quantity.cents, quantity.currency)

        amount = quantity.amount
        unit = quantity.currency or quantity.unit
        numbers = [amount, quantity.range_end] if quantity.range_end else [amount]
        has_year_format = all(number.is_cardinal and _YEAR_DIGITS.fullmatch(number.integer_part) for number in numbers)
        if has_year_format and not (unit or quantity.per_units or "," in match[0] or self.is_amount(match)):
            years = " to ".join(verbalise_year(int(number.integer_part)) for number in numbers)
            return join_words("minus" if amount.is_negative else "", years)

        # An attributive measure is singular: "a three millimetre gap".
        is_attributive = (
            quantity.unit
            and _ARTICLE_BEFORE.search(get_left_context(match))
            and re.match(" [a-z]", get_right_context(match))
        )
        if is_attributive:
            measure = join_words(verbalise_number(numbers[-1]), self.unit_names.get(unit, unit))
        else:
            measure = self._verbalise_measure(numbers[-1], unit, quantity.scale)
        return join_words(f"{verbalise_number(amount)} to" if quantity.range_end else "", measure)

    def _verbalise_price(self, major_amount: Number, cents: int, currency: str) -> str:
        major = self._verbalise_measure(major_amount, currency)
        if not cents:
            return major
        minor = self._verbalise_measure(Number(str(cents)), "penny" if currency == "gbp" else "cent")
        return f"{major} and {minor}" if int(major_amount.integer_part) else minor

    def _verbalise_measure(self, amount: Number, unit: str, scale: str = "") -> str:
        """Verbalise `amount`, `scale` and `unit`, pluralising the unit unless the amount is exactly one."""
        unit_name = self.unit_names.get(unit, unit)
        if unit_name and (scale or amount != Number("1")) and not unit_name.endswith("hertz"):
            head, separator, modifier = _UNIT_HEAD_END.split(unit_name, maxsplit=1)
            unit_name = data.IRREGULAR_PLURALS.get(head, head + "s") + separator + modifier
        return join_words(verbalise_number(amount), scale, unit_name)
