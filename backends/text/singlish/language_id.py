"""Word-level language identification: whether each Latin-script word of a Sinhala text is Sinhala or English.

The model is a hidden Markov model. A word's emission likelihood in each language comes from its frequency if it is
known, and otherwise from character trigrams. Viterbi decoding adds context: "one" is Sinhala in "mata kanna one".
"""

import math
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from sikia.backends.text.english import data as english_data
from sikia.backends.text.english.g2p import get_dictionary_pronunciations
from sikia.backends.text.english.word_frequency import get_frequency_rank
from sikia.backends.text.normalisation.patterns import ELECTRONIC
from sikia.backends.text.normalisation.regex_utils import LATIN_LETTERS, SINHALA_CHARACTERS
from sikia.backends.text.normalisation.units import CURRENCY_BY_SYMBOL, UNIT_BY_SYMBOL
from sikia.backends.text.singlish.data import NUMBER_SUFFIXES
from sikia.backends.text.singlish.transliteration import normalise_romanised_word, transliterate_word
from sikia.backends.text.sinhala.g2p import INDEPENDENT_VOWELS, INHERENT_VOWEL, VOWEL_SIGNS, decompose_sinhala_word

TRIGRAMS_PATH = Path(__file__).with_name("trigrams.npz")

# The HMM's states. `ROMANISED` and `ENGLISH` are also the keys of the trigram file.
START = "start"
ROMANISED = "romanised"
ENGLISH = "english"
SINHALA_SCRIPT = "script"
# An author who has a Sinhala keyboard uses Latin letters mostly for English.
TRANSITION_PROBABILITIES = {
    START: {ROMANISED: 0.3, ENGLISH: 0.4, SINHALA_SCRIPT: 0.3},
    ROMANISED: {ROMANISED: 0.83, ENGLISH: 0.15, SINHALA_SCRIPT: 0.02},
    ENGLISH: {ROMANISED: 0.12, ENGLISH: 0.5, SINHALA_SCRIPT: 0.38},
    SINHALA_SCRIPT: {ROMANISED: 0.005, ENGLISH: 0.1, SINHALA_SCRIPT: 0.895},
}
# Normalises the counts of the Sinhala vocabulary.
CORPUS_WORD_COUNT = 100_000

# Log priors of the trigram and acronym models. An acronym is a uniformly random string of letters.
OOV_SINHALA_LOG_PRIOR = -1.5
OOV_ENGLISH_LOG_PRIOR = -3.0
LOWERCASE_ACRONYM_LOG_PRIOR = -3.0
UPPERCASE_ACRONYM_LOG_PRIOR = 1.0
# For an inflected common word, or a listed technical term.
UNCOMMON_ENGLISH_LOG_PROBABILITY = -10.0
# For any other CMUdict word that is not in the list of common words, such as a name.
RARE_ENGLISH_LOG_PROBABILITY = -15.0
OMITTED_VOWEL_LOG_PROBABILITY = -2.0
ZERO_LOG_PROBABILITY = -1000.0
# In nats. Common English words are more frequent in chat than in the encyclopedic training corpus.
COMMON_ENGLISH_BONUS = 1.8

# Text-level detection. A Swahili word can resemble a rare Sinhala word, but seldom a common one.
KNOWN_SINHALA_LOG_THRESHOLD = -12.5
COMMON_SINHALA_LOG_THRESHOLD = -10.5
MAX_SAMPLED_WORD_COUNT = 20

_ENGLISH_SUFFIXES = ("s", "r", "er", "d", "ed", "ing")
_SINHALA_VOWEL = re.compile(f"[{VOWEL_SIGNS}{INHERENT_VOWEL}{INDEPENDENT_VOWELS}]")
# Lower case, title case or upper case. Mixed case indicates an identifier.
_ROMANISED_SPELLING = re.compile("[A-Za-z][a-z]{0,39}|[A-Z]{1,40}")
# A URL or an e-mail address matches without a named group, so that its parts are skipped.
_WORD = re.compile(
    rf"{ELECTRONIC}|(?P<sinhala>[{SINHALA_CHARACTERS}]+)|(?P<latin>[{LATIN_LETTERS}]+(?:['_.][{LATIN_LETTERS}]{{2,}})*)"
)


@dataclass(frozen=True)
class RomanisedSpan:
    start: int
    end: int
    transliteration: str


def find_romanised_spans(text: str, excluded_words: Container[str]) -> Iterator[RomanisedSpan]:
    """Yield the romanised Sinhala words and number suffixes of `text`, in order, with their transliterations.

    A word whose lower case is in `excluded_words` is neither tagged nor used as context.
    """
    if not re.search("[A-Za-z]", text):
        return
    matches = [match for match in _WORD.finditer(text) if match.lastgroup and match[0].lower() not in excluded_words]
    tags = _decode_language_tags([_compute_emissions_in_context(match) for match in matches])
    for index, (match, tag) in enumerate(zip(matches, tags, strict=True)):
        word = match[0]
        if tag == ROMANISED:
            yield RomanisedSpan(*match.span(), transliterate_word(normalise_romanised_word(word))[0].word)
        elif word in NUMBER_SUFFIXES and text[match.start() - 1 : match.start()].isdigit():
            # After a currency, as in "Rs 500k", k means a thousand.
            is_scale_symbol = word == "k" and index > 0 and matches[index - 1][0] in CURRENCY_BY_SYMBOL
            has_romanised_neighbour = ROMANISED in tags[max(0, index - 2) : index + 2]
            if has_romanised_neighbour and not is_scale_symbol:
                yield RomanisedSpan(*match.span(), NUMBER_SUFFIXES[word])


def is_romanised_sinhala(text: str) -> bool:
    """Return whether `text`, whose language is unknown, is mostly romanised Sinhala.

    Short words and common English words are ignored, because Swahili text has them too.
    """
    raw_words = re.findall(r"\b[A-Za-z]{4,40}\b", text)[:MAX_SAMPLED_WORD_COUNT]
    log_likelihoods = [
        _score_sinhala_vocabulary(word)
        for word in map(normalise_romanised_word, raw_words)
        if get_frequency_rank(word) is None and transliterate_word(word)
    ]
    known_word_count = sum(log_likelihood > KNOWN_SINHALA_LOG_THRESHOLD for log_likelihood in log_likelihoods)
    return known_word_count > max(1, len(log_likelihoods) / 2) and max(log_likelihoods) > COMMON_SINHALA_LOG_THRESHOLD


def to_trigram_ids(word: str) -> list[int]:
    """Encode the letters a to z as 1 to 26, padded with the word-boundary id 0."""
    return [0, 0, *(ord(letter) - ord("a") + 1 for letter in word), 0]


def _compute_emissions_in_context(match: re.Match[str]) -> dict[str, float]:
    """Return the log-likelihood of the matched word under each state that can emit it."""
    if match["sinhala"]:
        return {SINHALA_SCRIPT: 0.0}
    word = match[0]
    is_abbreviation = (
        word in CURRENCY_BY_SYMBOL
        or word in english_data.UNDOTTED_ABBREVIATIONS
        or word.lower() in english_data.CHAT_ABBREVIATIONS
    )
    if is_abbreviation or _is_part_of_number_or_code(match) or not _ROMANISED_SPELLING.fullmatch(word):
        return {ENGLISH: 0.0}
    return _compute_emissions(word)


def _is_part_of_number_or_code(match: re.Match[str]) -> bool:
    word = match[0]
    previous_characters = match.string[max(0, match.start() - 2) : match.start()]
    next_character = match.string[match.end() : match.end() + 1]
    return bool(
        re.search("[0-9#@<]$", previous_characters)
        or re.match("[0-9(=>]", next_character)
        or (word in UNIT_BY_SYMBOL and re.search("[0-9][ /]$|[a-z]/$", previous_characters))
        or (word.lower() in ("am", "pm") and re.search("[0-9] $", previous_characters))
    )


@lru_cache(maxsize=50_000)
def _compute_emissions(raw_word: str) -> dict[str, float]:
    """Score `raw_word` in each language by the best of that language's word models."""
    word = normalise_romanised_word(raw_word)
    acronym_log_prior = UPPERCASE_ACRONYM_LOG_PRIOR if raw_word.isupper() else LOWERCASE_ACRONYM_LOG_PRIOR
    english_log_likelihood = max(
        _score_english_vocabulary(word),
        acronym_log_prior - len(word) * math.log(26),
        OOV_ENGLISH_LOG_PRIOR + _score_trigrams(word, ENGLISH),
    )
    if not transliterate_word(word) or (raw_word.isupper() and len(word) == 1):
        return {ENGLISH: english_log_likelihood}
    sinhala_log_likelihood = max(
        _score_sinhala_vocabulary(word), OOV_SINHALA_LOG_PRIOR + _score_trigrams(word, ROMANISED)
    )
    return {ENGLISH: english_log_likelihood, ROMANISED: sinhala_log_likelihood}


def _score_english_vocabulary(word: str) -> float:
    if (rank := get_frequency_rank(word)) is not None:
        # The Zipf-Mandelbrot law. Its offset lowers the weight of the top-ranked function words.
        return COMMON_ENGLISH_BONUS + math.log(0.1 / (rank + 100))
    is_in_dictionary = bool(get_dictionary_pronunciations(word))
    is_inflected = is_in_dictionary and any(
        get_frequency_rank(word.removesuffix(suffix)) for suffix in _ENGLISH_SUFFIXES
    )
    if is_inflected or word in english_data.SUPPLEMENTARY_LEXICON or word in english_data.INITIALISMS:
        return UNCOMMON_ENGLISH_LOG_PROBABILITY
    return RARE_ENGLISH_LOG_PROBABILITY if is_in_dictionary else ZERO_LOG_PROBABILITY


def _score_sinhala_vocabulary(word: str) -> float:
    """Score the best transliteration of `word` by its frequency, its tagger score and the vowels that `word` omits."""
    candidate = transliterate_word(word)[0]
    if not candidate.corpus_count:
        return ZERO_LOG_PROBABILITY
    sinhala_vowel_count = len(_SINHALA_VOWEL.findall(decompose_sinhala_word(candidate.word)))
    omitted_vowel_count = max(0, sinhala_vowel_count - len(re.findall("[aeiou]", word)))
    log_frequency = math.log(candidate.corpus_count / CORPUS_WORD_COUNT)
    return log_frequency + candidate.log_probability + OMITTED_VOWEL_LOG_PROBABILITY * omitted_vowel_count


def _score_trigrams(word: str, tag: str) -> float:
    ids = to_trigram_ids(word)
    return float(_load_trigram_models()[tag][ids[:-2], ids[1:-1], ids[2:]].sum())


@cache
def _load_trigram_models() -> dict[str, np.ndarray]:
    """Load each language's log P(letter | two previous letters), of shape (27, 27, 27)."""
    return {tag: log_probabilities.astype(np.float32) for tag, log_probabilities in np.load(TRIGRAMS_PATH).items()}


def _decode_language_tags(emissions: list[dict[str, float]]) -> list[str]:
    """Return the most probable state of each word, by the Viterbi algorithm."""
    path_scores = {START: 0.0}
    backpointers: list[dict[str, str]] = []
    for word_emissions in emissions:
        previous_scores = path_scores
        path_scores = {}
        previous_tags = {}
        for tag, log_likelihood in word_emissions.items():
            best_score, previous_tags[tag] = max(
                (score + math.log(TRANSITION_PROBABILITIES[previous_tag][tag]), previous_tag)
                for previous_tag, score in previous_scores.items()
            )
            path_scores[tag] = best_score + log_likelihood
        backpointers.append(previous_tags)

    tags = []
    tag = max(path_scores, key=path_scores.__getitem__)
    for previous_tags in reversed(backpointers):
        tags.append(tag)
        tag = previous_tags[tag]
    return tags[::-1]
