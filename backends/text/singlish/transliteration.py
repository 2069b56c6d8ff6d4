"""Transliteration of romanised Sinhala words to Sinhala script.

A neural tagger gives a distribution over Sinhala symbols for each Latin letter. A beam search constrained to a
vocabulary then decodes it, and word counts act as a unigram prior. `training/transliteration.py` builds both.
"""

import gzip
import math
import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sikia.backends.text.cleaners import collapse_repeated_letters
from sikia.backends.text.g2p_model import load_g2p_model
from sikia.backends.text.singlish.data import COLLOQUIAL_WORD_COUNT, TRANSLITERATION_EXCEPTIONS
from sikia.backends.text.singlish.phonetic_keys import to_phonetic_key, to_sinhala_script

MODEL_PATH = Path(__file__).with_name("transliteration.onnx")
WORD_COUNTS_PATH = Path(__file__).with_name("word_counts.tsv.gz")
BEAM_WIDTH = 16
MAX_CANDIDATE_COUNT = 4

# All scores are in nats. An emission below this log probability is pruned.
MIN_EMISSION_LOG_PROBABILITY = -6.0
IN_VOCABULARY_BONUS = 5.0
LOG_COUNT_WEIGHT = 0.8
# The training data has typing errors, so without this penalty the search deletes consonants to reach a known word.
DELETION_PENALTY = 4.0
# Letters that need not produce a symbol: vowels, and one letter of a digraph.
_DELETABLE_LETTER = re.compile("[aeiouhy]|[mn][bdg]|ck|cch|tth|ddh|(?<=n)g")


class _Emission(NamedTuple):
    """The phonetic-key symbols that one Latin letter may produce."""

    symbols: str
    log_probability: float


@dataclass(frozen=True)
class TransliterationCandidate:
    word: str
    """In Sinhala script."""
    log_probability: float
    """Under the neural tagger alone."""
    corpus_count: float
    """0 for an out-of-vocabulary word."""


@dataclass(frozen=True)
class SinhalaVocabulary:
    """Word counts, indexed by phonetic key. Entries are parsed on access, which keeps loading fast."""

    sorted_keys: list[str]
    raw_entries: list[str]
    """For each key, its most frequent spelling and its count, separated by a space."""

    def has_prefix(self, key_prefix: str) -> bool:
        index = bisect_left(self.sorted_keys, key_prefix)
        return index < len(self.sorted_keys) and self.sorted_keys[index].startswith(key_prefix)

    def get_entry(self, phonetic_key: str) -> tuple[str, float] | None:
        """Return the spelling and the corpus count of `phonetic_key`, or None if it is out of vocabulary."""
        index = bisect_left(self.sorted_keys, phonetic_key)
        if index == len(self.sorted_keys) or self.sorted_keys[index] != phonetic_key:
            return None
        spelling, corpus_count = self.raw_entries[index].split()
        return spelling, float(corpus_count)


@cache
def load_vocabulary() -> SinhalaVocabulary:
    fields = gzip.decompress(WORD_COUNTS_PATH.read_bytes()).decode().replace("\n", "\t").split("\t")
    return SinhalaVocabulary(sorted_keys=fields[0:-1:2], raw_entries=fields[1::2])


def normalise_romanised_word(raw_word: str) -> str:
    """Lower-case `raw_word` and remove expressive lengthening, as the models expect."""
    return collapse_repeated_letters(raw_word.lower(), 1)


@lru_cache(maxsize=50_000)
def transliterate_word(romanised_word: str) -> list[TransliterationCandidate]:
    """Return up to `MAX_CANDIDATE_COUNT` candidates with distinct phonetic keys, the best first.

    `romanised_word` must contain only the letters a to z. The list is empty if no letter produces a symbol.
    """
    lattice = _build_emission_lattice(romanised_word)

    # The greedy path is the fallback for an out-of-vocabulary word.
    greedy_key = "".join(emissions[0].symbols for emissions in lattice)
    greedy_log_probability = sum(emissions[0].log_probability for emissions in lattice)
    greedy_candidate = TransliterationCandidate(to_sinhala_script(greedy_key), greedy_log_probability, corpus_count=0)
    candidates = [greedy_candidate] if greedy_candidate.word else []
    for phonetic_key, log_probability in _search_vocabulary(lattice).items():
        if entry := load_vocabulary().get_entry(phonetic_key):
            spelling, corpus_count = entry
            candidates.append(TransliterationCandidate(spelling, log_probability, corpus_count))
    candidates.sort(key=_score_candidate, reverse=True)
    if spelling_override := TRANSLITERATION_EXCEPTIONS.get(romanised_word):
        candidates.insert(0, TransliterationCandidate(spelling_override, 0, COLLOQUIAL_WORD_COUNT))

    best_by_key: dict[str, TransliterationCandidate] = {}
    for candidate in candidates:
        best_by_key.setdefault(to_phonetic_key(candidate.word), candidate)
    return list(best_by_key.values())[:MAX_CANDIDATE_COUNT]


def _score_candidate(candidate: TransliterationCandidate) -> float:
    if not candidate.corpus_count:
        return candidate.log_probability
    return candidate.log_probability + IN_VOCABULARY_BONUS + LOG_COUNT_WEIGHT * math.log(candidate.corpus_count)


def _build_emission_lattice(romanised_word: str) -> list[list[_Emission]]:
    """Return the unpruned emissions of each letter, by descending log probability."""
    model = load_g2p_model(MODEL_PATH)
    log_probabilities = model.compute_log_probabilities(romanised_word)
    lattice: list[list[_Emission]] = [[] for _ in romanised_word]
    for letter_index, chunk_index in np.argwhere(log_probabilities > MIN_EMISSION_LOG_PROBABILITY).tolist():
        symbols = "".join(model.chunks[chunk_index])
        log_probability = float(log_probabilities[letter_index, chunk_index])
        if not symbols and not _DELETABLE_LETTER.match(romanised_word, letter_index):
            log_probability -= DELETION_PENALTY
        lattice[letter_index].append(_Emission(symbols, log_probability))
    return [sorted(emissions, key=lambda emission: -emission.log_probability) for emissions in lattice]


def _search_vocabulary(lattice: list[list[_Emission]]) -> dict[str, float]:
    """Run a beam search over prefixes of vocabulary keys. Return the final beam, with its log probabilities."""
    vocabulary = load_vocabulary()
    beam = {"": 0.0}
    for emissions in lattice:
        hypotheses = [
            (prefix_log_probability + log_probability, prefix + symbols)
            for prefix, prefix_log_probability in beam.items()
            for symbols, log_probability in emissions
        ]
        beam = {}
        for log_probability, prefix in sorted(hypotheses, reverse=True):
            if prefix not in beam and vocabulary.has_prefix(prefix):
                beam[prefix] = log_probability
                if len(beam) == BEAM_WIDTH:
                    break
    return beam
