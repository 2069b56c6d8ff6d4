"""Comparing the detected lexical stress of a word with its canonical stress."""

from collections.abc import Sequence

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.pronunciation.canonical_pronunciation import WordPrompt
from sikia.backends.pronunciation.types import Stress
from sikia.backends.text.english.syllabification import Syllable, syllabify_word

# The minimum probability at which a syllable is reported as stressed. Tuned on the training speakers.
STRESS_CONFIDENCE_THRESHOLD = 0.75


def detect_stress(prompt: WordPrompt, phones: Sequence[str], stress_probabilities: Samples) -> Stress | None:
    """Return the canonical and detected stress, or None if the word is monosyllabic or has no primary stress.

    Args:
        prompt: The word. The stress of any variant with the same number of syllables is accepted.
        phones: The variant that was scored.
        stress_probabilities: For each of `phones`, the probability that it is the stressed vowel.
    """
    syllables = syllabify_word(prompt.word, phones)
    accepted_indices = _get_stressed_syllable_indices(syllables, phones)
    if len(syllables) < 2 or not accepted_indices:
        return None
    for variant in prompt.stress_variants:
        variant_syllables = syllabify_word(prompt.word, variant)
        if len(variant_syllables) == len(syllables):
            accepted_indices += _get_stressed_syllable_indices(variant_syllables, variant)

    syllable_probabilities = np.array([stress_probabilities[syllable.phone_indices].sum() for syllable in syllables])
    best_index = int(syllable_probabilities.argmax())
    is_confident = syllable_probabilities[best_index] >= STRESS_CONFIDENCE_THRESHOLD
    return Stress(
        syllables=tuple(syllable.graphemes for syllable in syllables),
        expected=best_index if is_confident and best_index in accepted_indices else accepted_indices[0],
        heard=best_index if is_confident else None,
    )


def _get_stressed_syllable_indices(syllables: Sequence[Syllable], phones: Sequence[str]) -> list[int]:
    return [
        syllable_index
        for syllable_index, syllable in enumerate(syllables)
        if any(phones[phone_index].endswith("1") for phone_index in syllable.phone_indices)
    ]
