"""The interface that a language implements for text normalisation.

`rules.py` tags spans by semiotic class and parses them. A `Verbaliser` converts each parsed value to words. In its
output a comma is a pause, and {braces} enclose English words.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sikia.backends.text.english.data import CHAT_ABBREVIATIONS
from sikia.backends.text.normalisation.regex_utils import NEVER_MATCH
from sikia.backends.text.normalisation.semiotic_classes import Date, Quantity, Time, Verse
from sikia.backends.text.types import Word

# Returns the words for a match, or None to defer to the next rule.
VerbaliseFunction = Callable[[re.Match[str]], str | None]


@dataclass(frozen=True)
class Rule:
    """A tagging pattern and the function that verbalises its matches."""

    semiotic_class: str
    pattern: re.Pattern[str]
    verbalise: VerbaliseFunction


def compile_rule(semiotic_class: str, pattern: str, verbalise: VerbaliseFunction) -> Rule:
    return Rule(semiotic_class, re.compile(pattern), verbalise)


def join_words(*phrases: str | None) -> str:
    """Join the non-empty `phrases` with spaces."""
    return " ".join(phrase for phrase in phrases if phrase)


def mark_as_english(phrase: str) -> str:
    """Enclose `phrase` in braces, which selects English G2P for its words."""
    return "{" + phrase + "}"


class Verbaliser(ABC):
    """A language's normalisation tables, and its verbalisation of each semiotic class.

    Methods that take `match` receive the span being verbalised, and use it to inspect the surrounding text.
    """

    lang: str
    unit_names: Mapping[str, str]
    """Names of the units and currencies of `units.py`, by id."""
    symbol_names: Mapping[str, str]
    url_symbol_names: Mapping[str, str]
    """Names of punctuation inside URLs and e-mail addresses."""
    keypad_symbol_names: Mapping[str, str]
    """Names of * and # in USSD codes."""
    abbreviations: Mapping[str, str]
    chat_abbreviations: Mapping[str, str] = {
        abbreviation: mark_as_english(expansion) for abbreviation, expansion in CHAT_ABBREVIATIONS.items()
    }
    """Expansions of SMS spellings. The keys are lower case."""
    bible_books: frozenset[str]
    bible_book_abbreviations: Mapping[str, str] = {}
    range_word: str
    ratio_word: str
    minus_word: str
    scale_by_word: Mapping[str, str] = {}
    """Scale ids, such as "million", by the language's own word."""
    currency_by_symbol: Mapping[str, str] = {}
    """Language-specific additions to `units.CURRENCY_BY_SYMBOL`."""
    code_left_cue_pattern: str
    """Matches words that mark the following number as a digit sequence, such as "PIN"."""
    code_right_cue_pattern = NEVER_MATCH
    """Matches words that mark the preceding number as a digit sequence."""
    number_suffix_pattern = re.compile(NEVER_MATCH)
    """Matches a suffix that inflects the last word of a number. See `inflect_number`."""
    accepts_french_numbers = False
    """Whether a decimal comma, and a space or a dot as the thousands separator, are recognised."""

    def __init__(self, unit_name_overrides: Mapping[str, str]) -> None:
        """`unit_name_overrides` come from the user lexicon and take precedence over `unit_names`."""
        self.unit_names = {**self.unit_names, **unit_name_overrides}

    @abstractmethod
    def build_rules(self) -> list[Rule]:
        """Build the language-specific rules, which are tried before the shared rules."""

    @abstractmethod
    def phonemise_word(self, raw_word: str, is_all_caps_text: bool) -> list[Word]:
        """Apply G2P to one Latin-script word. `is_all_caps_text` means that a neighbouring word is upper case too."""

    @abstractmethod
    def verbalise_digits(self, digits: str) -> str:
        """Verbalise `digits` one digit at a time."""

    @abstractmethod
    def verbalise_quantity(self, quantity: Quantity, match: re.Match[str]) -> str: ...

    @abstractmethod
    def verbalise_date(self, date: Date, match: re.Match[str]) -> str: ...

    @abstractmethod
    def verbalise_time(self, time: Time, match: re.Match[str]) -> str: ...

    @abstractmethod
    def verbalise_verse(self, verse: Verse) -> str: ...

    def verbalise_telephone(self, digit_groups: Sequence[str], is_international: bool) -> str:
        plus_word = self.symbol_names["+"] if is_international else ""
        return join_words(plus_word, ", ".join(map(self.verbalise_digits, digit_groups)))

    def verbalise_code(self, digit_groups: Sequence[str]) -> str:
        """Verbalise a digit sequence with a pause between groups. A single group is split into threes if possible."""
        if len(digit_groups) == 1 and len(digit_groups[0]) % 3 == 0:
            digit_groups = re.findall("...", digit_groups[0])
        return ", ".join(map(self.verbalise_digits, digit_groups))

    def inflect_number(self, verbalised: str, suffix_match: re.Match[str]) -> str:
        """Attach the suffix that `number_suffix_pattern` matched to the number `verbalised`."""
        return verbalised

    def is_amount(self, match: re.Match[str]) -> bool:
        """Return whether the context shows that the matched number is an amount, and not a code or a year."""
        return False

    def is_number_in_english_name(self, name: str, match: re.Match[str]) -> bool:
        """Return whether the number matched after the Latin-script word `name` is English, as in "Windows 11"."""
        return False
