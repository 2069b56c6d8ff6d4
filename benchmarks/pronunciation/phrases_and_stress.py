"""Accuracy and latency of phrase scoring, and accuracy of lexical stress detection. Run by `accuracy`."""

import random
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import sikia
from benchmarks.pronunciation.helpers import (
    MISMATCH_SCORE_THRESHOLD,
    format_rate,
    list_held_out_common_words,
    synthesise_pronunciation,
)
from sikia.backends.errors import InputError
from sikia.backends.pronunciation.canonical_pronunciation import PhrasePrompt, WordPrompt, build_word_prompt
from sikia.backends.pronunciation.gop_scorer import GopScorer
from sikia.backends.pronunciation.types import PASS_SCORE_THRESHOLD, Stress
from sikia.backends.text.english.syllabification import syllabify_word
from training.pronunciation.dataset import SAMPLE_RATE_HZ, LabelledPhrase, LabelledWord, load_learner_phrases
from training.pronunciation.error_simulation import list_stress_shifts

SYNTHETIC_WORD_COUNT = 60
MISMATCHED_SENTENCE_COUNT = 100
LATENCY_WORD_COUNT = 10


def build_word_prompts(phrase: LabelledPhrase) -> list[WordPrompt]:
    """Build prompts from the dictionary, as in production, and not from the corpus's own phones."""
    return [build_word_prompt(word.text) for word in phrase.words]


def has_stress_error(stress: Stress | None) -> bool:
    return bool(stress and stress.heard not in (None, stress.expected))


def report_sentence_correlation(scorer: GopScorer, phrases: Sequence[LabelledPhrase]) -> None:
    score_pairs, outcomes = defaultdict(list), defaultdict(list)
    for phrase in phrases:
        result = scorer.score_phrase(phrase.audio, PhrasePrompt("", build_word_prompts(phrase)))
        word_results = list(zip(phrase.words, result.words, strict=True))
        for group in ("all", phrase.group):
            score_pairs[group, "sentence"].append((phrase.score, result.score))
            score_pairs[group, "word"] += [(word.score, word_result.score) for word, word_result in word_results]
        for word, word_result in word_results:
            if word.score == 100:
                is_accepted = word_result.score >= PASS_SCORE_THRESHOLD
                outcomes["True acceptance rate, words in a sentence with expert score 100"].append(is_accepted)
                outcomes["False skip rate, words in a sentence with expert score 100"].append(word_result.skipped)
        if phrase.score >= 90:
            is_accepted = result.score >= PASS_SCORE_THRESHOLD
            outcomes["True acceptance rate, sentences with expert score 90 or more"].append(is_accepted)
    for (group, level), pairs in sorted(score_pairs.items()):
        print(f"In sentences, {group}: {level} r {np.corrcoef(np.transpose(pairs))[0, 1]:.3f} ({len(pairs)})")
    for metric, metric_outcomes in outcomes.items():
        print(f"{metric}: {format_rate(metric_outcomes)}", flush=True)


def report_mismatched_prompts(scorer: GopScorer, phrases: Sequence[LabelledPhrase]) -> None:
    """Score each recording against its prompt with one unspoken word inserted, and against another sentence."""
    rng = random.Random(0)
    skip_detections, mismatch_detections = [], []
    for phrase in rng.sample(phrases, MISMATCHED_SENTENCE_COUNT):
        prompts = build_word_prompts(phrase)
        other_prompts = build_word_prompts(rng.choice([candidate for candidate in phrases if candidate is not phrase]))
        insertion_index = rng.randint(0, len(prompts))
        prompts.insert(insertion_index, rng.choice(other_prompts))
        insertion_result = scorer.score_phrase(phrase.audio, PhrasePrompt("", prompts))
        mismatch_result = scorer.score_phrase(phrase.audio, PhrasePrompt("", other_prompts))
        skip_detections.append(insertion_result.words[insertion_index].skipped)
        mismatch_detections.append(mismatch_result.score < MISMATCH_SCORE_THRESHOLD)
    print("Unspoken word, marked as skipped:", format_rate(skip_detections))
    print(f"Different sentence, scored below {MISMATCH_SCORE_THRESHOLD}:", format_rate(mismatch_detections), flush=True)


def report_real_stress(scorer: GopScorer, words: Sequence[LabelledWord]) -> None:
    """Measure stress detection on native words and words with expert score 100, assuming canonical stress."""
    rng = random.Random(0)
    false_alarms, detections = [], []
    for word in words:
        prompt = build_word_prompt(word.text)
        shifted_pronunciations = list_stress_shifts(prompt.pronunciations[0])
        if (
            word.score < 100
            or not shifted_pronunciations
            or len(syllabify_word(word.text, prompt.pronunciations[0])) < 2
        ):
            continue
        posteriors = scorer.compute_posteriors(word.audio)
        shifted_phones = rng.choice(shifted_pronunciations)
        try:
            canonical_stress = scorer.score_posteriors(posteriors, prompt).stress
            shifted_stress = scorer.score_posteriors(posteriors, build_word_prompt(word.text, shifted_phones)).stress
        except InputError:
            canonical_stress = shifted_stress = None
        false_alarms.append(has_stress_error(canonical_stress))
        detections.append(has_stress_error(shifted_stress))
    print("Stress false alarm rate, real words:", format_rate(false_alarms))
    print("Stress error detection rate, real words against a shifted prompt:", format_rate(detections), flush=True)


def report_synthetic_stress(scorer: GopScorer) -> None:
    """Shift the stress in the audio. A classifier that memorised each word would pass only `report_real_stress`."""
    rng = random.Random(0)
    prompts = [
        prompt
        for prompt in map(build_word_prompt, list_held_out_common_words(min_length=5))
        if len(prompt.stress_variants) <= 2 and list_stress_shifts(prompt.pronunciations[0])
    ]
    false_alarms, detections = [], []
    for prompt in rng.sample(prompts, SYNTHETIC_WORD_COUNT):
        canonical_phones = prompt.pronunciations[0]
        shifted_phones = rng.choice(list_stress_shifts(canonical_phones))
        for outcomes, phones in ((false_alarms, canonical_phones), (detections, shifted_phones)):
            audio = synthesise_pronunciation(prompt, phones).resample(SAMPLE_RATE_HZ)
            outcomes.append(has_stress_error(scorer.score_word(audio, prompt).stress))
    print("Stress false alarm rate, synthetic speech:", format_rate(false_alarms))
    print("Stress error detection rate, synthetic speech:", format_rate(detections), flush=True)


def report_phrase_latency(scorer: GopScorer, phrases: Sequence[LabelledPhrase]) -> None:
    timed_phrases = [phrase for phrase in phrases if len(phrase.words) == LATENCY_WORD_COUNT]
    latencies_s = []
    for phrase in timed_phrases:
        text = " ".join(word.text for word in phrase.words)
        start_time = time.perf_counter()
        sikia.score(text, phrase.audio, scorer=scorer)
        latencies_s.append(time.perf_counter() - start_time)
    median_duration_s = np.median([phrase.audio.duration_s for phrase in timed_phrases])
    print(
        f"Latency for {len(timed_phrases)} sentences of {LATENCY_WORD_COUNT} words (median {median_duration_s:.1f} s): "
        f"median {np.median(latencies_s) * 1e3:.0f} ms, maximum {max(latencies_s) * 1e3:.0f} ms"
    )


def report_phrases_and_stress(scorer: GopScorer, data_directory: Path, words: Sequence[LabelledWord]) -> None:
    phrases = [
        phrase for phrase in load_learner_phrases(data_directory) if phrase.split == "test" and len(phrase.words) > 1
    ]
    report_sentence_correlation(scorer, phrases)
    report_mismatched_prompts(scorer, phrases)
    report_real_stress(scorer, words)
    report_synthetic_stress(scorer)
    report_phrase_latency(scorer, phrases)
