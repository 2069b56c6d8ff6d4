"""Parsing a teacher's free-form list of words and phrases. Teachers read the error messages of this module."""

import re
from dataclasses import dataclass

from sikia.backends.errors import InputError
from sikia.backends.pronunciation.canonical_pronunciation import build_phrase_prompt

# The list is shared in a URL, and some proxies reject longer URLs.
MAX_WORD_LIST_CHARACTERS = 4000
MAX_ITEM_COUNT = 100
MAX_TITLE_CHARACTERS = 60
MAX_REPORTED_ERROR_COUNT = 3
_LIST_MARKER_PATTERN = re.compile(
    r"""
    (?: ^ | (?<= \s ) )
    (?: \(? [0-9]{1,3} [.)] (?! [0-9] )   # 1.  2)  (3)
      | \(? [A-Za-z] \)                   # a)  (b)
      | [*•·▪◦✓] )
    | ^ \s* (?: [-–—+>] | [a-z]\. | [0-9]{1,3} \s* [-–:] ) \s
    """,
    re.VERBOSE,
)
# "Week 3: cat, dog", but not a time such as "3:30".
_TITLE_PATTERN = re.compile(r"(?P<title> [^:,]{1,60} ) : (?! [0-9] ) (?P<body> .* )", re.VERBOSE)
_SENTENCE_PATTERN = re.compile(r"[A-Z“\"].* \s .* [.?!][”\"]?", re.VERBOSE)
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[.?!])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)\s+(?=[A-Z])")
# A comma that is not a thousands separator, another delimiter, or a run of spaces.
_ITEM_DELIMITER_PATTERN = re.compile(r"(?<![0-9]),|,(?![0-9]{3})|[;\t|/]|\s{2,}")


@dataclass(frozen=True)
class WordList:
    title: str
    items: list[str]
    item_errors: list[str]
    """One message for each item that was excluded because it cannot be scored."""


def parse_word_list(raw_text: str) -> WordList:
    """Split `raw_text` into items at line breaks, list markers and delimiters. A sentence is not split at commas."""
    if len(raw_text) > MAX_WORD_LIST_CHARACTERS:
        raise InputError(f"The list is longer than {MAX_WORD_LIST_CHARACTERS:,} characters. Divide it.")
    title = ""
    items = []
    for line in raw_text.splitlines():
        for entry in _LIST_MARKER_PATTERN.split(line):
            body = entry
            if title_match := _TITLE_PATTERN.fullmatch(entry.strip()):
                title = title or title_match["title"].strip()
                body = title_match["body"]
            items += _split_items(body.strip())
    return build_word_list(title, items)


def build_word_list(title: str, items: list[str]) -> WordList:
    """Normalise and deduplicate `items`. An item that cannot be scored is reported in `item_errors`.

    Raises:
        InputError: There are more than `MAX_ITEM_COUNT` items, or no valid item.
    """
    items = [item for item in items if item.strip()]
    if len(items) > MAX_ITEM_COUNT:
        raise InputError(f"The list has {len(items)} items. Use up to {MAX_ITEM_COUNT}.")
    valid_items: dict[str, str] = {}
    item_errors = []
    for item in items:
        try:
            prompt = build_phrase_prompt(item)
        except InputError as error:
            item_errors.append(str(error))
            continue
        is_alphabetic_word = len(prompt.words) == 1 and not re.search("[0-9]", item)
        display_text = prompt.words[0].word if is_alphabetic_word else prompt.text
        valid_items.setdefault(display_text.lower(), display_text)
    if not valid_items:
        instruction = "Give English words or phrases, with commas or new lines between them."
        raise InputError(" ".join([instruction, *item_errors[:MAX_REPORTED_ERROR_COUNT]]))
    return WordList(title[:MAX_TITLE_CHARACTERS], list(valid_items.values()), item_errors)


def _split_items(text: str) -> list[str]:
    if _SENTENCE_PATTERN.fullmatch(text) and not _is_enumeration(text):
        return _SENTENCE_BOUNDARY_PATTERN.split(text)
    items = [item.strip(" .") for item in _ITEM_DELIMITER_PATTERN.split(text)]
    if len(items) > 2:
        items[-1] = re.sub(r"^(and|&)\s+", "", items[-1])
    return [item for item in items if item]


def _is_enumeration(text: str) -> bool:
    """Return whether `text` is a list that is punctuated like a sentence, such as "Cat, dog, ice cream."."""
    clauses = text.split(",")
    return len(clauses) > 2 and all(len(clause.split()) <= 2 for clause in clauses)
