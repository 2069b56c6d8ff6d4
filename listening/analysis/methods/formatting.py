"""Format counts and lists for the sentences of a methods section."""

from collections.abc import Iterable, Mapping


def format_count(count: int, noun: str) -> str:
    """Return "1 listener" or "1,200 listeners". `noun` must have a regular plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_phrases(phrases: Iterable[str], conjunction: str = "and") -> str:
    """Join one or more `phrases` as "a, b and c". Unlike `format_name_list`, this omits none of a long list."""
    *leading_phrases, last_phrase = phrases
    return f"{', '.join(leading_phrases)} {conjunction} {last_phrase}" if leading_phrases else last_phrase


def format_frequencies(counts: Mapping[str, int]) -> str:
    """Return "Swahili (2), Gusii (1)", by descending count and then alphabetically."""
    return ", ".join(f"{label} ({counts[label]:,})" for label in sorted(counts, key=lambda key: (-counts[key], key)))
