"""Frequency ranks of common English words, and reverse look-up by pronunciation."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from sikia.backends.text.english.arpabet import strip_all_stress
from sikia.backends.text.english.cmudict import get_cmudict_pronunciations

COMMON_WORDS_PATH = Path(__file__).with_name("common_words.txt")
# Near-homophones of everyday words, which pronunciation feedback must not display or play to a child. Model-written.
PROFANITIES = """arse ass bastard bitch cock crap cum cunt damn dick dyke fag faggot fuck fucked fucker fucking nigga
nigger penis piss pissed porn prick pussy rape sex shit shits shitty slut spic tit tits turd twat wank whore""".split()


def load_common_words() -> list[str]:
    """Load the list that `training/word_frequency.py` builds, in descending frequency."""
    return COMMON_WORDS_PATH.read_text(encoding="utf-8").split()


def get_frequency_rank(word: str) -> int | None:
    """Return the zero-based frequency rank of the lower-case `word`, or None if it is not a common word."""
    return _build_rank_index().get(word)


def find_word_by_pronunciation(phones: Sequence[str]) -> str | None:
    """Return the most frequent word whose primary pronunciation is the ARPAbet `phones`, ignoring stress."""
    return _build_pronunciation_index().get(strip_all_stress(phones))


def is_profanity(phones: Sequence[str]) -> bool:
    """Return whether the ARPAbet `phones` are a pronunciation of a word in `PROFANITIES`, ignoring stress."""
    unstressed_phones = strip_all_stress(phones)
    return any(
        strip_all_stress(pronunciation) == unstressed_phones
        for word in PROFANITIES
        for pronunciation in get_cmudict_pronunciations(word)
    )


@cache
def _build_rank_index() -> dict[str, int]:
    # The list has no one-letter words.
    return {word: rank for rank, word in enumerate(["a", "i", *load_common_words()])}


@cache
def _build_pronunciation_index() -> dict[tuple[str, ...], str]:
    # In reverse order, so that the most frequent homophone overwrites the others.
    return {strip_all_stress(get_cmudict_pronunciations(word)[0]): word for word in reversed(load_common_words())}
