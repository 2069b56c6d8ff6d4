"""Translations of the listener's page: the built-in locale files and a study's overrides."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

BUILTIN_LOCALES = ("en", "si", "sw", "fr")
FALLBACK_LOCALE = "en"
# The key of the override table that applies to every language.
ALL_LOCALES = "*"

# Each value is one message, or the labels of a scale.
LocaleStrings = dict[str, str | list[str]]


def get_locale_path(language: str) -> Path:
    """Return the TOML file of one of `BUILTIN_LOCALES`."""
    return Path(__file__).with_name("locales") / f"{language}.toml"


@cache
def load_builtin_strings(language: str) -> LocaleStrings:
    """Return the built-in strings of `language`, or an empty table if it is not in `BUILTIN_LOCALES`."""
    if language not in BUILTIN_LOCALES:
        return {}
    return tomllib.loads(get_locale_path(language).read_text(encoding="utf-8"))


def resolve_strings(language: str, overrides: Mapping[str, LocaleStrings]) -> LocaleStrings:
    """Return every string of the page in `language`.

    In descending precedence: `overrides[language]`, `overrides["*"]`, the built-in locale, and built-in English.
    """
    # An added language without a `language_name` is listed under its code, and not as a second "English".
    builtin_strings = (
        load_builtin_strings(FALLBACK_LOCALE) | {"language_name": language} | load_builtin_strings(language)
    )
    return builtin_strings | overrides.get(ALL_LOCALES, {}) | overrides.get(language, {})


def resolve_string(language: str, overrides: Mapping[str, LocaleStrings], key: str) -> str:
    """Return the message `key` of `resolve_strings(language, overrides)`."""
    return str(resolve_strings(language, overrides)[key])
