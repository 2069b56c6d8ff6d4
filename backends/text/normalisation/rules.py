"""Language-independent normalisation rules: each parses a match of `patterns.py` and passes it to a `Verbaliser`."""

import re
from dataclasses import dataclass
from functools import partial

from sikia.backends.text.cleaners import strip_zero_width_joiners
from sikia.backends.text.english import numbers as english_numbers
from sikia.backends.text.normalisation import patterns
from sikia.backends.text.normalisation.digit_sequences import DigitSequenceRules
from sikia.backends.text.normalisation.regex_utils import (
    ALPHANUMERIC_END,
    LATIN_LETTERS,
    WORD_END,
    build_alternation,
    get_left_context,
    get_matched_entry,
    get_right_context,
)
from sikia.backends.text.normalisation.semiotic_classes import Number, Quantity, Verse, parse_date, parse_time
from sikia.backends.text.normalisation.units import (
    CURRENCY_BY_SYMBOL,
    PER_UNIT_BY_SYMBOL,
    POWER_BY_SYMBOL,
    SCALE_BY_SYMBOL,
    UNIT_BY_SYMBOL,
)
from sikia.backends.text.normalisation.verbaliser import Rule, Verbaliser, compile_rule, join_words, mark_as_english

MIN_TELEPHONE_DIGIT_COUNT = 9
MAX_TELEPHONE_DIGIT_COUNT = 15


def parse_number(text: str, is_negative: bool = False) -> Number:
    """Parse a match of `patterns.build_number_pattern`."""
    if "/" in text:
        *integer_part, numerator, denominator = re.split("[ /]", text)
        return Number("".join(integer_part), is_negative=is_negative, fraction=(int(numerator), int(denominator)))
    decimal_separator = "," if re.fullmatch(patterns.FRENCH_NUMBER, text) else "."
    grouped_integer, _, decimal_part = text.partition(decimal_separator)
    return Number(re.sub(r"\D", "", grouped_integer) or "0", decimal_part, is_negative)


@dataclass(frozen=True)
class NormalisationRules:
    """The shared rules, bound to one language. A `_verbalise_` method returns None to defer to the next rule."""

    verbaliser: Verbaliser

    def build_rules(self) -> list[Rule]:
        """Build the rules in priority order, the most specific first."""
        verbaliser = self.verbaliser
        book_abbreviation = rf"(?P<book>{build_alternation(verbaliser.bible_book_abbreviations)})\.(?= ?[0-9])"
        abbreviation = build_alternation(verbaliser.abbreviations) + rf"(?:(?<=[./])|{WORD_END})"
        chat_abbreviation = rf"(?=.[^A-Z])(?i:{build_alternation(verbaliser.chat_abbreviations)}){ALPHANUMERIC_END}"
        currency_sign = patterns.build_currency_pattern(verbaliser) + rf"(?<![{LATIN_LETTERS}])"
        return [
            compile_rule("address", patterns.ELECTRONIC, self._verbalise_electronic),
            compile_rule("verse", patterns.build_verse_pattern(verbaliser), self._verbalise_verse),
            compile_rule("abbreviation", book_abbreviation, self._expand_book_name),
            compile_rule("abbreviation", abbreviation, self._expand_abbreviation),
            compile_rule("chat spelling", chat_abbreviation, self._expand_chat_abbreviation),
            compile_rule("ratio", patterns.FERTILISER_GRADE, partial(self._verbalise_series, "[:-]", ",")),
            compile_rule("date", patterns.DATE, self._verbalise_date),
            compile_rule("time", patterns.TIME_WITH_MERIDIEM, self._verbalise_time),
            compile_rule("time", patterns.TIME, self._verbalise_time),
            compile_rule("telephone", patterns.TELEPHONE, self._verbalise_telephone),
            compile_rule("telephone", patterns.AMERICAN_TELEPHONE, self._verbalise_telephone),
            *DigitSequenceRules(verbaliser).build_rules(),
            compile_rule("name", patterns.NUMBER_IN_NAME, self._verbalise_number_in_name),
            compile_rule("version", patterns.VERSION, self._verbalise_version),
            compile_rule("ratio", patterns.RATIO, partial(self._verbalise_series, ":", verbaliser.ratio_word)),
            compile_rule(
                "size", patterns.DIMENSIONS, partial(self._verbalise_series, "[x×*]", verbaliser.symbol_names["×"])
            ),
            compile_rule("years", patterns.YEAR_PAIR, self._verbalise_year_pair),
            compile_rule("number", patterns.build_quantity_pattern(verbaliser), self._verbalise_quantity),
            compile_rule("name", patterns.NUMBER_WITH_LETTERS, self._verbalise_english_label),
            compile_rule("number", patterns.build_number_pattern(verbaliser), self._verbalise_number),
            compile_rule("symbol", patterns.MINUS_IN_EQUATION, lambda _: verbaliser.minus_word),
            compile_rule("range", patterns.DASH_BETWEEN_NUMBERS, self._verbalise_dash),
            compile_rule("symbol", currency_sign, self._verbalise_currency_sign),
            compile_rule("symbol", patterns.HASHTAG_SIGN, lambda _: mark_as_english("hash tag")),
            compile_rule("symbol", build_alternation(verbaliser.symbol_names), self._verbalise_symbol),
        ]

    def _verbalise_electronic(self, match: re.Match[str]) -> str:
        address = re.sub(r"https?://", "", match[0]).rstrip("/")
        words = []
        for segment in re.findall(r"[^\W\d_]+|[0-9]+|.", address):
            if segment.isdigit():
                words.append(self.verbaliser.verbalise_digits(segment))
            else:
                words.append(self.verbaliser.url_symbol_names.get(segment, segment))
        return " ".join(words)

    def _expand_abbreviation(self, match: re.Match[str]) -> str:
        return get_matched_entry(self.verbaliser.abbreviations, match[0])

    def _expand_chat_abbreviation(self, match: re.Match[str]) -> str | None:
        is_unit = match[0] in UNIT_BY_SYMBOL and re.search("[0-9] ?$", get_left_context(match))
        return None if is_unit else self.verbaliser.chat_abbreviations[match[0].lower()]

    def _expand_book_name(self, match: re.Match[str]) -> str:
        return self.verbaliser.bible_book_abbreviations.get(match["book"], match["book"])

    def _verbalise_verse(self, match: re.Match[str]) -> str:
        verse = Verse(
            book=self._expand_book_name(match),
            book_number=int(match["book_number"] or 0) or None,
            chapter=int(match["chapter"]),
            first_verse=int(match["first_verse"]),
            last_verse=int(match["last_verse"] or 0) or None,
        )
        return self.verbaliser.verbalise_verse(verse)

    def _verbalise_date(self, match: re.Match[str]) -> str | None:
        first, separator, middle, last = match.group("first", "separator", "middle", "last")
        if len(first) == 4 or (len(first) == len(last) == 2 and int(first) > 31):
            date = parse_date(year=first, month=middle, day=last, is_year_first=True)
        elif len(last) == 4 or (len(last) == 2 and (separator != "." or len(first) == len(middle) == 2)):
            # Day first, as in Sri Lanka and East Africa, unless only the American order gives a valid date.
            date = parse_date(year=last, month=middle, day=first) or parse_date(year=last, month=first, day=middle)
        else:
            date = None
        return self.verbaliser.verbalise_date(date, match) if date else None

    def _verbalise_time(self, match: re.Match[str]) -> str | None:
        time = parse_time(match["hour"], match["minute"], match["second"], match.groupdict().get("meridiem"))
        return self.verbaliser.verbalise_time(time, match) if time else None

    def _verbalise_telephone(self, match: re.Match[str]) -> str | None:
        digit_groups = re.findall("[0-9]+", match[0])
        if not MIN_TELEPHONE_DIGIT_COUNT <= sum(map(len, digit_groups)) <= MAX_TELEPHONE_DIGIT_COUNT:
            return None
        return self.verbaliser.verbalise_telephone(digit_groups, is_international=match[0].startswith("+"))

    def _verbalise_number_in_name(self, match: re.Match[str]) -> str | None:
        """Verbalise the number of a name such as Windows 11, COVID-19 or MP3 in English."""
        name_match = re.search(r"(?P<name>[A-Za-z]+)(?P<separator>[ -]?)$", get_left_context(match))
        if not name_match:
            return None
        name = name_match["name"]
        # A long lower-case word directly before digits is a missing space, and not a name.
        is_attached = not name_match["separator"] and (len(name) < 4 or not name.islower())
        if is_attached or self.verbaliser.is_number_in_english_name(name, match):
            return self._verbalise_english_label(match)
        return None

    def _verbalise_english_label(self, match: re.Match[str]) -> str:
        return mark_as_english(english_numbers.verbalise_label(match[0]))

    def _verbalise_integer(self, digits: str, match: re.Match[str]) -> str:
        return self.verbaliser.verbalise_quantity(Quantity(Number(digits)), match)

    def _verbalise_version(self, match: re.Match[str]) -> str | None:
        if self.verbaliser.accepts_french_numbers and re.fullmatch(patterns.FRENCH_NUMBER, match[0]):
            return None
        return self._verbalise_series(r"\.", self.verbaliser.url_symbol_names["."], match)

    def _verbalise_series(self, separator_pattern: str, separator_word: str, match: re.Match[str]) -> str:
        """Verbalise integers that are delimited by `separator_pattern`, with `separator_word` between them."""
        integers = re.split(separator_pattern, match[0])
        return f" {separator_word} ".join(self._verbalise_integer(digits.strip(), match) for digits in integers)

    def _verbalise_year_pair(self, match: re.Match[str]) -> str:
        return ", ".join(self._verbalise_integer(year, match) for year in match.group("first", "second"))

    def _verbalise_quantity(self, match: re.Match[str]) -> str | None:
        groups = {name: text for name, text in match.groupdict().items() if text}
        if groups.keys() == {"amount"} and re.match("[A-Za-z]", get_right_context(match)):
            return None  # Digits followed by letters, as in 4G, are handled by `patterns.NUMBER_WITH_LETTERS`.

        if scale_word := groups.get("scale_word_before") or groups.get("scale_word_after"):
            scale = get_matched_entry(self.verbaliser.scale_by_word, scale_word)
        else:
            scale = SCALE_BY_SYMBOL.get(groups.get("scale_symbol", ""), "")
        currency_symbol = strip_zero_width_joiners(groups.get("currency_before") or groups.get("currency_after", ""))
        local_currency = self.verbaliser.currency_by_symbol.get("/=" if "currency_slash" in groups else currency_symbol)
        per_symbols = groups.get("per_units", "").split("/")[1:]
        quantity = Quantity(
            amount=parse_number(groups["amount"], is_negative="minus" in groups),
            range_end=parse_number(groups["range_end"]) if "range_end" in groups else None,
            scale=scale,
            unit=join_words(POWER_BY_SYMBOL.get(match["power"]), UNIT_BY_SYMBOL.get(match["unit"])),
            currency=local_currency or CURRENCY_BY_SYMBOL.get(currency_symbol, ""),
            per_units=tuple(PER_UNIT_BY_SYMBOL.get(symbol, symbol) for symbol in per_symbols),
        )
        return self.verbaliser.verbalise_quantity(quantity, match)

    def _verbalise_number(self, match: re.Match[str]) -> str:
        return self.verbaliser.verbalise_quantity(Quantity(parse_number(match[0])), match)

    def _verbalise_dash(self, match: re.Match[str]) -> str:
        """Verbalise a dash after a time as a range, and a dash in any other chain of numbers as a pause."""
        follows_time = re.search(r"[:.][0-9]{2}$|[Mm]$", get_left_context(match))
        return self.verbaliser.range_word if follows_time else ","

    def _verbalise_currency_sign(self, match: re.Match[str]) -> str | None:
        return self.verbaliser.unit_names.get(CURRENCY_BY_SYMBOL.get(match[0], ""))

    def _verbalise_symbol(self, match: re.Match[str]) -> str | None:
        # < and > are comparisons only before a number. Elsewhere they are brackets or arrows.
        is_bracket = match[0] in "<>" and not re.match(r" ?[0-9]", get_right_context(match))
        return None if is_bracket else self.verbaliser.symbol_names[match[0]]
