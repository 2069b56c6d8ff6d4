"""Rules for identifiers that are verbalised digit by digit: PINs, till numbers, USSD codes and reference numbers."""

import re
from dataclasses import dataclass

from sikia.backends.text.english import numbers as english_numbers
from sikia.backends.text.normalisation.regex_utils import (
    ALPHANUMERIC_END,
    get_left_context,
    get_right_context,
    to_verbose_pattern,
)
from sikia.backends.text.normalisation.verbaliser import Rule, Verbaliser, compile_rule, join_words, mark_as_english

# *150*00#
USSD_CODE = r"[*#]{1,2}[0-9]{1,16}(?:\*{1,2}[0-9]{1,16}){0,8}#"
# XXXX 1234
MASKED_NUMBER = to_verbose_pattern(rf"""
    (?= [Xx*\ -]{{2,68}}+ [0-9] )    # rejects a run with no digit after it, on which the next line would backtrack
    (?: [Xx*]{{2,16}} [ -]? ){{1,4}} (?P<digits>[0-9]{{2,6}}) {ALPHANUMERIC_END}
""")
# Alternating capitals and digits, as on a mobile-money receipt: QGH7XK2L9P
REFERENCE_NUMBER = rf"(?=[A-Z0-9]{{7,24}}{ALPHANUMERIC_END})[0-9]*(?:[A-Z]+[0-9]+){{2,12}}[A-Z]*"
# The older format of Sri Lanka's national identity card: 123456789V
NATIONAL_ID = rf"(?P<digits>[0-9]{{9}}) ?(?P<letter>[VvXx]){ALPHANUMERIC_END}"
# Any groups of digits. They are a code only next to a cue word, such as "PIN".
DIGIT_GROUPS = to_verbose_pattern(r"""
    (?= [0-9 -]{3} ) [0-9]{2,20} (?: [ -] [0-9]{3,10} ){0,4}
    (?! [0-9A-Za-z%] | [.,:/][0-9=-] )
""")
# Other codes of a list, which may separate a code from its cue word, as in "dial 116 or 1195".
_PRECEDING_CODES = r"(?:[0-9]{3,12}(?:,| \w{1,3}) ){0,3}"
_FOLLOWING_CODES = r"(?:(?:,| \S{1,3}) [0-9]{3,12}){0,3}"


@dataclass(frozen=True)
class DigitSequenceRules:
    verbaliser: Verbaliser

    def build_rules(self) -> list[Rule]:
        return [
            compile_rule("code", USSD_CODE, self._verbalise_ussd_code),
            compile_rule("code", MASKED_NUMBER, self._verbalise_masked_number),
            compile_rule("code", REFERENCE_NUMBER, self._verbalise_reference_number),
            compile_rule("code", NATIONAL_ID, self._verbalise_national_id),
            compile_rule("code", DIGIT_GROUPS, self._verbalise_cued_code),
        ]

    def _verbalise_ussd_code(self, match: re.Match[str]) -> str:
        symbol_names = self.verbaliser.keypad_symbol_names
        segments = re.findall("[0-9]+|.", match[0])
        return join_words(
            *(symbol_names.get(segment) or self.verbaliser.verbalise_digits(segment) for segment in segments)
        )

    def _verbalise_masked_number(self, match: re.Match[str]) -> str:
        """Replace the mask with a pause, and verbalise the visible digits in English."""
        return ", " + mark_as_english(english_numbers.verbalise_digits(match["digits"]))

    def _verbalise_reference_number(self, match: re.Match[str]) -> str:
        character_names = [
            english_numbers.verbalise_digits(character) if character.isdigit() else character for character in match[0]
        ]
        return mark_as_english(join_words(*character_names))

    def _verbalise_national_id(self, match: re.Match[str]) -> str:
        return join_words(self.verbaliser.verbalise_digits(match["digits"]), mark_as_english(match["letter"].upper()))

    def _verbalise_cued_code(self, match: re.Match[str]) -> str | None:
        verbaliser = self.verbaliser
        left_cue = rf"(?<!\w)(?i:{verbaliser.code_left_cue_pattern}){_PRECEDING_CODES}$"
        right_cue = _FOLLOWING_CODES + verbaliser.code_right_cue_pattern
        has_cue = re.search(left_cue, get_left_context(match)) or re.match(right_cue, get_right_context(match))
        if not has_cue or verbaliser.is_amount(match):
            return None
        return verbaliser.verbalise_code(re.findall("[0-9]+", match[0]))
