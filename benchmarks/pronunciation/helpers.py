"""Synthesis and formatting that the pronunciation benchmarks share."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

import sikia
from sikia.backends.audio import Audio
from sikia.backends.pronunciation.canonical_pronunciation import WordPrompt
from sikia.backends.text.english.cmudict import Pronunciation
from sikia.backends.text.english.word_frequency import load_common_words
from training.pronunciation.dataset import is_held_out_word

COMMON_WORD_COUNT = 3000
# A recording of different words is expected to score below this value.
MISMATCH_SCORE_THRESHOLD = 40


def format_rate(outcomes: Iterable[bool]) -> str:
    """Format the percentage of `outcomes` that are true, with their count."""
    outcomes = list(outcomes)
    return f"{np.mean(outcomes):.1%} of {len(outcomes)}"


def list_held_out_common_words(min_length: int) -> list[str]:
    common_words = load_common_words()[:COMMON_WORD_COUNT]
    return [word for word in common_words if len(word) >= min_length and is_held_out_word(word)]


def synthesise_pronunciation(prompt: WordPrompt, phones: Pronunciation) -> Audio:
    """Synthesise `prompt` as `phones`, with the built-in English voice, which is not in the scorer's training data."""
    return sikia.speak(replace(prompt, pronunciations=[phones]).to_phonemised_text(), "en")
