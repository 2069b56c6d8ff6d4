"""Measure the transliteration and language identification of romanised Sinhala, on Dakshina's held-out sentences.

    python -m benchmarks.transliteration_accuracy DATA_DIRECTORY [validation]

The test fold is used for neither training nor tuning. `validation` selects the tuning fold instead. A word is correct
if it gets the same phones as its original in Sinhala script.
"""

import random
import re
import sys
import time
from pathlib import Path

import numpy as np

import sikia
from benchmarks.helpers.timing import get_data_directory
from sikia.backends.text.english.word_frequency import load_common_words
from sikia.backends.text.sinhala.g2p import phonemise_sinhala_word
from training.datasets import read_tsv_rows
from training.g2p import TEST_FOLD, get_fold
from training.transliteration import (
    SINHALA_WORD,
    VALIDATION_FOLD,
    VOWEL_DROPOUTS,
    VowelDropout,
    extract_word_pairs,
    sample_dropped_indices,
)

CODE_SWITCH_PROBABILITY = 0.15
# The frequency ranks from which code-switched English words are sampled uniformly.
CODE_SWITCH_RANKS = slice(100, 5000)

# The words of one sentence, each in Sinhala script and romanised.
WordPairs = list[tuple[str, str]]


def format_accuracy(outcomes: list[bool]) -> str:
    return f"{np.mean(outcomes):.1%} of {len(outcomes)} words"


def report_transliteration_accuracy(condition: str, sentences: list[WordPairs]) -> None:
    outcomes = []
    durations_s = []
    for word_pairs in sentences:
        start_time = time.perf_counter()
        tokens = sikia.read(" ".join(romanised for _, romanised in word_pairs), "si").tokens
        durations_s.append(time.perf_counter() - start_time)
        ipa_by_raw_text = {token.raw_text: "".join(word.ipa for word in token.words) for token in tokens}
        outcomes += [
            ipa_by_raw_text.get(romanised) == phonemise_sinhala_word(word).ipa
            for word, romanised in word_pairs
            if SINHALA_WORD.fullmatch(word)
        ]
    print(f"{condition}: {format_accuracy(outcomes)}; median {np.median(durations_s) * 1e3:.1f} ms per sentence")


def drop_vowels(romanised_word: str, dropout: VowelDropout, rng: random.Random) -> str:
    dropped_indices = sample_dropped_indices(romanised_word, dropout, rng)
    return "".join(letter for index, letter in enumerate(romanised_word) if index not in dropped_indices)


def report_english_recall_in_romanised_text(sentences: list[WordPairs], rng: random.Random) -> None:
    """Replace random words with English ones, and print the fraction of those that are identified as English."""
    english_words = load_common_words()[CODE_SWITCH_RANKS]
    outcomes = []
    for word_pairs in sentences:
        replacements = {
            index: rng.choice(english_words)
            for index in range(len(word_pairs))
            if rng.random() < CODE_SWITCH_PROBABILITY
        }
        text = " ".join(replacements.get(index, romanised) for index, (_, romanised) in enumerate(word_pairs))
        tokens = sikia.read(text, "si").tokens
        outcomes += [token.words[0].lang == "en" for token in tokens if token.raw_text in replacements.values()]
    print(f"English recall in romanised Sinhala: {format_accuracy(outcomes)}")


def report_english_recall_in_native_text(data_directory: Path) -> None:
    """Evaluate on the Sinhala translation of React's documentation, whose Latin words are all English or code."""
    rows = read_tsv_rows(data_directory / "text" / "si_en_tech_react.tsv")
    tokens = [token for row in rows for token in sikia.read(row["text"], "si").tokens if token.words]
    outcomes = [token.semiotic_class != "romanised" for token in tokens if re.fullmatch("[A-Za-z]+", token.raw_text)]
    print(f"English recall in Sinhala script: {format_accuracy(outcomes)}")


def main() -> None:
    data_directory = get_data_directory()
    fold = VALIDATION_FOLD if "validation" in sys.argv else TEST_FOLD
    rng = random.Random(0)
    rows = [
        row for row in read_tsv_rows(data_directory / "singlish" / "sentences.tsv") if get_fold(row["sinhala"]) == fold
    ]
    sentences = [word_pairs for word_pairs in map(extract_word_pairs, rows) if word_pairs]
    print(f"{len(sentences)} of {len(rows)} sentences have equal word counts in both scripts.")

    sikia.read("mama yanawa office ekata", "si")  # Load the models before timing.
    report_transliteration_accuracy("Full romanisation", sentences)
    for dropout in VOWEL_DROPOUTS:
        abbreviated_sentences = [
            [(word, drop_vowels(romanised, dropout, rng)) for word, romanised in word_pairs] for word_pairs in sentences
        ]
        condition = (
            f"Dropping {dropout.a_probability:.0%} of a and {dropout.other_vowel_probability:.0%} of other vowels"
        )
        report_transliteration_accuracy(condition, abbreviated_sentences)
    report_english_recall_in_romanised_text(sentences, rng)
    report_english_recall_in_native_text(data_directory)


if __name__ == "__main__":
    main()
