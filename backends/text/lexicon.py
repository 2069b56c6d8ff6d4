"""User pronunciation lexicons: tables with the columns `word` and `say`, and optionally `lang`.

`say` is a respelling, or space-separated IPA phones between slashes.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.tabular import read_table
from sikia.backends.text.cleaners import clean_text, strip_zero_width_joiners
from sikia.backends.text.english import arpabet
from sikia.backends.text.sinhala import g2p as sinhala_g2p
from sikia.backends.text.swahili import g2p as swahili_g2p
from sikia.backends.text.types import LANGUAGE_NAMES, STRESS_MARKS, Word, validate_language

PHONE_INVENTORIES = {
    "en": {*arpabet.PHONES.values(), *arpabet.REDUCED_VOWELS.values()},
    "si": sinhala_g2p.PHONE_INVENTORY,
    "sw": swahili_g2p.PHONE_INVENTORY,
}
MAX_HEADWORD_CHARACTERS = 60
MAX_PRONUNCIATION_CHARACTERS = 3 * MAX_HEADWORD_CHARACTERS
REQUIRED_COLUMN_ALIASES = {"word": ("word", "written"), "say": ("say", "pronunciation", "ipa")}
OPTIONAL_COLUMN_ALIASES = {"lang": ("lang", "language")}

# Maps `to_lexicon_key(headword)` to a respelling, or to a word with explicit phones.
Lexicon = dict[str, str | Word]


class _RawEntry(NamedTuple):
    headword: str
    pronunciation: str
    location: str
    """The file and row, for error messages."""


def to_lexicon_key(headword: str) -> str:
    return strip_zero_width_joiners(headword).lower()


def load_user_lexicon(config: Config, lang: str, override_path: str | Path | None = None) -> Lexicon:
    """Load lexicon.csv from the data directory, if present, and overlay the entries of `override_path`."""
    validate_language(lang)
    default_path = config.data_directory / "lexicon.csv"
    lexicon = _load_cached_lexicon(default_path, default_path.stat().st_mtime_ns, lang) if default_path.exists() else {}
    if override_path:
        return lexicon | load_lexicon(Path(override_path), lang)
    return lexicon


@lru_cache(maxsize=len(LANGUAGE_NAMES))
def _load_cached_lexicon(path: Path, mtime_ns: int, lang: str) -> Lexicon:
    # `mtime_ns` is only a cache key, so that an edited file is reloaded.
    return load_lexicon(path, lang)


def load_lexicon(path: Path, lang: str) -> Lexicon:
    """Load the rows of the table at `path` whose `lang` column is empty or equal to `lang`."""
    table = read_table(path, REQUIRED_COLUMN_ALIASES, OPTIONAL_COLUMN_ALIASES)
    entries = [
        _RawEntry(row["word"], row["say"], location)
        for location, row in table.iterate_rows()
        if row.get("lang", "").lower() in ("", lang)
    ]
    return _build_lexicon(entries, lang)


def parse_lexicon(text: str, lang: str) -> Lexicon:
    """Parse lines of `word = say`, the format of the Speak tab and the HTTP API."""
    entries = []
    for line_number, line in enumerate(text.splitlines(), 1):
        if line.strip():
            headword, _, pronunciation = line.partition("=")
            entries.append(_RawEntry(headword, pronunciation.strip(), f"Your lexicon, line {line_number}"))
    return _build_lexicon(entries, lang)


def set_lexicon_entry(text: str, headword: str, pronunciation: str) -> str:
    """Append `headword = pronunciation` to the lexicon `text`, removing any previous entry for `headword`."""
    key = to_lexicon_key(headword)
    other_lines = [
        line for line in text.splitlines() if line.strip() and to_lexicon_key(clean_text(line.partition("=")[0])) != key
    ]
    return "\n".join([*other_lines, f"{headword} = {pronunciation}"])


def _build_lexicon(entries: Iterable[_RawEntry], lang: str) -> Lexicon:
    lexicon: Lexicon = {}
    for raw_headword, pronunciation, location in entries:
        headword = clean_text(raw_headword)
        if not (
            0 < len(headword) <= MAX_HEADWORD_CHARACTERS and 0 < len(pronunciation) <= MAX_PRONUNCIATION_CHARACTERS
        ):
            raise InputError(f"{location}: give a word of up to {MAX_HEADWORD_CHARACTERS} letters, and how to say it.")
        if not re.fullmatch("/.+/", pronunciation):
            lexicon[to_lexicon_key(headword)] = pronunciation
        elif word := _parse_ipa_entry(headword, pronunciation, lang, location):
            lexicon[to_lexicon_key(headword)] = word
    return lexicon


def _parse_ipa_entry(headword: str, ipa: str, lang: str, location: str) -> Word | None:
    """Parse `/ipa/` against the phone inventories, trying `lang` and English first.

    Return None if the phones belong to another supported language, so that one lexicon can serve all languages.
    Raise `InputError` if no inventory contains them.
    """
    phones = ipa.strip("/").replace("ɡ", "g").split()
    unstressed_phones = {phone.lstrip(STRESS_MARKS) for phone in phones}
    for entry_lang in (lang, "en", *PHONE_INVENTORIES):
        if phones and unstressed_phones <= PHONE_INVENTORIES[entry_lang]:
            return Word.from_explicit_phones(headword, entry_lang, phones) if entry_lang in (lang, "en") else None
    inventory = " ".join(sorted(PHONE_INVENTORIES[lang]))
    raise InputError(f"{location}: {ipa} is not a list of phones with spaces between. This language has: {inventory}.")
