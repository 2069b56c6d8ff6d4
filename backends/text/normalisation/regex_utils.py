"""Character classes, pattern builders and match-context accessors that all normalisation rules share."""

import re
from collections.abc import Collection, Mapping

from sikia.backends.text.cleaners import strip_zero_width_joiners

# Contents of character classes, for use between square brackets.
LATIN_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏ"
SINHALA_CHARACTERS = "\u0d81-\u0ddf\u0df2\u0df3\u200d"

WORD_END = f"(?![{LATIN_LETTERS}{SINHALA_CHARACTERS}])"
ALPHANUMERIC_END = f"(?![{LATIN_LETTERS}0-9])"
NUMBER_END = r"(?![0-9]|[.,:/][0-9])"
NEVER_MATCH = "(?!)"
# Bounding the context keeps normalisation linear in the length of the text.
MAX_CONTEXT_CHARACTERS = 60

_VIRAMA = "\u0dca"


def to_verbose_pattern(pattern: str) -> str:
    """Wrap `pattern` in a group with `re.VERBOSE` semantics, which can be embedded in any other pattern."""
    return f"(?x:{pattern}\n)"


def build_alternation(literals: Collection[str]) -> str:
    """Build a group that matches any of `literals`, longest first. Sinhala zero-width joiners are optional."""
    if not literals:
        return NEVER_MATCH
    longest_first = sorted(set(literals), key=lambda literal: (-len(literal), literal))
    alternatives = "|".join(re.escape(strip_zero_width_joiners(literal)) for literal in longest_first)
    return "(?:" + alternatives.replace(_VIRAMA, f"{_VIRAMA}\u200d?") + ")"


def get_matched_entry(table: Mapping[str, str], matched_text: str) -> str:
    """Return the value whose key `build_alternation(table)` matched, ignoring zero-width joiners."""
    if value := table.get(matched_text):
        return value
    matched_key = strip_zero_width_joiners(matched_text)
    return next(value for key, value in table.items() if strip_zero_width_joiners(key) == matched_key)


def get_left_context(match: re.Match[str]) -> str:
    """Return up to `MAX_CONTEXT_CHARACTERS` characters that precede `match`."""
    return match.string[max(0, match.start() - MAX_CONTEXT_CHARACTERS) : match.start()]


def get_right_context(match: re.Match[str]) -> str:
    """Return up to `MAX_CONTEXT_CHARACTERS` characters that follow `match`."""
    return match.string[match.end() : match.end() + MAX_CONTEXT_CHARACTERS]
