"""Parsed values of the semiotic classes: the interface between tagging and verbalisation."""

import calendar
from dataclasses import dataclass
from itertools import pairwise

MAX_CARDINAL_DIGIT_COUNT = 15
# Exclusive. A descending pair of larger numbers is more likely an abbreviated range, such as 1990-95.
MAX_SPORTS_SCORE = 200
ROMAN_DIGIT_VALUES = {"I": 1, "V": 5, "X": 10}
# Days are validated against a leap year, so that 29 February is always accepted.
LEAP_YEAR = 2000


@dataclass(frozen=True)
class Number:
    """A cardinal, decimal or fraction. Digits are strings, to preserve leading and trailing zeros."""

    integer_part: str
    """Empty for a fraction with no integer part, such as 1/2."""
    decimal_part: str = ""
    is_negative: bool = False
    fraction: tuple[int, int] | None = None
    """The numerator and the denominator."""

    @property
    def is_cardinal(self) -> bool:
        return not (self.decimal_part or self.fraction or self.is_digit_sequence)

    @property
    def is_digit_sequence(self) -> bool:
        """Whether the integer part is verbalised digit by digit: it is too long, or zero-padded like 007."""
        is_zero_padded = len(self.integer_part) > 2 and self.integer_part[0] == "0"
        return is_zero_padded or len(self.integer_part) > MAX_CARDINAL_DIGIT_COUNT

    def drop_decimal_part(self) -> Number:
        return Number(self.integer_part, is_negative=self.is_negative)


@dataclass(frozen=True)
class Quantity:
    """A number or range, optionally a measure or an amount of money. The strings are the ids defined in `units.py`."""

    amount: Number
    range_end: Number | None = None
    scale: str = ""
    """A multiplier, such as "million"."""
    unit: str = ""
    currency: str = ""
    per_units: tuple[str, ...] = ()
    """The denominator units, as in mg/kg/day, or any other words that follow a slash."""

    @property
    def is_sports_score(self) -> bool:
        """Whether the two numbers are small and not ascending, as in 2-1, and so are not a range."""
        return (
            self.range_end is not None
            and int(self.range_end.integer_part or 0) <= int(self.amount.integer_part or 0) < MAX_SPORTS_SCORE
            and not self.range_end.decimal_part
        )

    @property
    def cents(self) -> int | None:
        """The minor currency units of a price with one or two decimal digits, and None for any other quantity."""
        is_price = self.currency and not (self.scale or self.range_end) and len(self.amount.decimal_part) in (1, 2)
        return int(self.amount.decimal_part.ljust(2, "0")) if is_price else None


@dataclass(frozen=True)
class Date:
    year: int | None
    month: int
    day: int | None
    is_year_first: bool = False


@dataclass(frozen=True)
class Time:
    hour: int
    minute: int
    second: int = 0
    is_24_hour: bool = False
    """Whether `hour` is unambiguous: the text has am or pm, a leading zero or an hour above 12."""


@dataclass(frozen=True)
class Verse:
    """A Bible reference, such as 1 John 3:16-18."""

    book: str
    book_number: int | None
    chapter: int
    first_verse: int
    last_verse: int | None


def parse_roman_numeral(numeral: str) -> int:
    """Parse an upper-case numeral of the digits I, V and X."""
    values = [ROMAN_DIGIT_VALUES[digit] for digit in numeral]
    return sum(-value if value < next_value else value for value, next_value in pairwise([*values, 0]))


def parse_date(year: str, month: str, day: str, is_year_first: bool = False) -> Date | None:
    """Parse digit strings to a date. Return None if `month` or `day` is out of range."""
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= calendar.monthrange(LEAP_YEAR, int(month))[1]):
        return None
    return Date(int(year), int(month), int(day), is_year_first)


def parse_time(
    hour: str, minute: str | None = None, second: str | None = None, meridiem: str | None = None
) -> Time | None:
    """Parse digit strings to a time. Return None if a field is out of range.

    `meridiem` is the first letter of am or pm, in either case.
    """
    hour_of_day = int(hour)
    if hour_of_day > 24 or int(minute or 0) > 59 or int(second or 0) > 59:
        return None
    if meridiem and hour_of_day <= 12:
        hour_of_day = hour_of_day % 12 + (12 if meridiem.lower() == "p" else 0)
    is_24_hour = bool(meridiem) or hour[0] == "0" or hour_of_day > 12
    return Time(hour_of_day, int(minute or 0), int(second or 0), is_24_hour)
