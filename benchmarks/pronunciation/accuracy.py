"""Measure the scorer's accuracy on held-out speakers and words, and its latency against a WavLM-Large encoder.

    python -m benchmarks.pronunciation.accuracy DATA_DIRECTORY HEADS_DIRECTORY

HEADS_DIRECTORY is the output of `python -m training.pronunciation.train --hold-out`.
"""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

import sikia
from benchmarks.helpers.timing import MODEL_CONFIG, measure_median_times
from benchmarks.pronunciation.expert_correlation import report_expert_correlation
from benchmarks.pronunciation.helpers import (
    MISMATCH_SCORE_THRESHOLD,
    format_rate,
    list_held_out_common_words,
    synthesise_pronunciation,
)
from benchmarks.pronunciation.phrases_and_stress import report_phrases_and_stress
from sikia.backends.audio import Audio
from sikia.backends.errors import InputError
from sikia.backends.pronunciation.canonical_pronunciation import build_word_prompt
from sikia.backends.pronunciation.endpointing import validate_recording
from sikia.backends.pronunciation.gop_scorer import GopScorer
from sikia.backends.pronunciation.posteriors import PhonePosteriors
from sikia.backends.pronunciation.types import PASS_SCORE_THRESHOLD, WordScore
from sikia.backends.text.english.arpabet import CONSONANTS, strip_all_stress
from sikia.backends.text.english.cmudict import Pronunciation, get_cmudict_pronunciations, load_cmudict
from sikia.backends.text.english.word_frequency import load_common_words
from training.pronunciation import dataset
from training.pronunciation.augmentation import TEST_NOISE_FOLD, Augmenter, add_noise, generate_coloured_noise
from training.pronunciation.dataset import SAMPLE_RATE_HZ, LabelledWord
from training.pronunciation.error_simulation import list_learner_errors, list_substitutions

MAX_PROMPTS_PER_EDIT_KIND = 3
LEARNER_WORD_COUNT = 400
OTHER_WORD_COUNT = 200
SENTENCE_COUNT = 150
SYNTHETIC_WORD_COUNT = 50
NOISE_SNR_DB = 10


def compute_posteriors(scorer: GopScorer, audio: Audio) -> list[PhonePosteriors]:
    """Run the prompt-independent part of `sikia.score`. A rejected recording has no posteriors."""
    try:
        validate_recording(audio)
    except InputError:
        return []
    return scorer.compute_posteriors(audio.resample(SAMPLE_RATE_HZ))


def score_posteriors(
    scorer: GopScorer, posteriors: Sequence[PhonePosteriors], text: str, phones: Pronunciation | None = None
) -> WordScore | None:
    """Return the score for the prompt `text`, or None if the recording or the prompt is rejected."""
    try:
        return scorer.score_posteriors(posteriors, build_word_prompt(text, phones))
    except InputError:
        return None


def score_audio(scorer: GopScorer, audio: Audio, text: str, phones: Pronunciation | None = None) -> WordScore | None:
    return score_posteriors(scorer, compute_posteriors(scorer, audio), text, phones)


def is_accepted(result: WordScore | None) -> bool:
    return bool(result and result.score >= PASS_SCORE_THRESHOLD and not result.correction)


def is_accepted_variant(phones: Pronunciation, text: str) -> bool:
    return strip_all_stress(phones) in map(strip_all_stress, build_word_prompt(text).pronunciations)


def find_minimal_pairs(
    realised_phones: Pronunciation, word_by_pronunciation: Mapping[Pronunciation, str]
) -> dict[str, list[tuple[str, int]]]:
    """Return, by edit kind, each word of which `realised_phones` is a mispronunciation, with the error position."""
    phone_count = len(realised_phones)
    candidates_by_kind = {
        "substitution": [(error.realised_phones, error.position) for error in list_substitutions(realised_phones)],
        "deletion": [
            ((*realised_phones, consonant), phone_count) for consonant in CONSONANTS if consonant != realised_phones[-1]
        ],
        "insertion": [(realised_phones[1:], 0), (realised_phones[:-1], phone_count - 2)],
    }
    minimal_pairs = defaultdict(list)
    for kind, candidates in candidates_by_kind.items():
        for canonical_phones, position in candidates:
            text = word_by_pronunciation.get(strip_all_stress(canonical_phones))
            if text and len(canonical_phones) >= 2 and not is_accepted_variant(realised_phones, text):
                minimal_pairs[kind].append((text, position))
    return minimal_pairs


def report_native_speakers(scorer: GopScorer, words: Sequence[LabelledWord]) -> None:
    """Score each native recording against its own word, against its minimal pairs, and with added noise."""
    # Of several homophones, the most frequent is inserted last and therefore kept.
    headwords = [text for text in [*load_cmudict(), *reversed(load_common_words())] if text.isalpha()]
    word_by_pronunciation = {strip_all_stress(get_cmudict_pronunciations(text)[0]): text for text in headwords}
    rng, noise_rng = random.Random(0), np.random.default_rng(0)
    outcomes = defaultdict(list)
    for word in words:
        posteriors = compute_posteriors(scorer, word.audio)
        outcomes["True acceptance rate", word.group].append(
            is_accepted(score_posteriors(scorer, posteriors, word.text))
        )
        for kind, minimal_pairs in find_minimal_pairs(word.phones, word_by_pronunciation).items():
            for text, position in rng.sample(minimal_pairs, min(len(minimal_pairs), MAX_PROMPTS_PER_EDIT_KIND)):
                result = score_posteriors(scorer, posteriors, text)
                is_localised = bool(result and result.correction and result.correction.position == position)
                outcomes[f"False acceptance rate, one {kind}", word.group].append(is_accepted(result))
                outcomes[f"Error localised, one {kind}", word.group].append(is_localised)
        padded_audio = word.audio.pad_silence(0.5, 0.5)
        noise = generate_coloured_noise(len(padded_audio.samples), noise_rng)
        result = score_audio(scorer, add_noise(padded_audio, noise, NOISE_SNR_DB), word.text)
        condition = f"stationary noise at {NOISE_SNR_DB} dB SNR"
        outcomes[f"True acceptance rate, {condition}", word.group].append(is_accepted(result))
        outcomes[f"False correction rate, {condition}", word.group].append(bool(result and result.correction))
    for metric in sorted({metric for metric, _ in outcomes}):
        studio_outcomes, home_outcomes = outcomes[metric, "studio"], outcomes[metric, "home"]
        print(
            f"{metric}: {format_rate(studio_outcomes + home_outcomes)} "
            f"(studio {format_rate(studio_outcomes)}, home {format_rate(home_outcomes)})",
            flush=True,
        )


def report_learner_errors(scorer: GopScorer, learner_words: Sequence[LabelledWord], data_directory: Path) -> None:
    """Measure false acceptance on learners, whose accents weaken the contrasts that the drills practise."""
    rng = random.Random(0)
    correct_words = [word for word in learner_words if word.is_correct and len(word.phones) >= 3]
    outcomes = []
    for word in rng.sample(correct_words, LEARNER_WORD_COUNT):
        if errors := list_substitutions(word.phones):
            outcomes.append(is_accepted(score_audio(scorer, word.audio, word.text, rng.choice(errors).realised_phones)))
    print(
        "False acceptance rate, learners' correct words against a prompt with one substitution:", format_rate(outcomes)
    )
    outcomes = [
        is_accepted(score_audio(scorer, word.audio, word.text, word.error.canonical_phones))
        for word in dataset.load_learner_vowel_insertions(data_directory)
        if word.split == "test" and word.error
    ]
    print("False acceptance rate, learners' words with 'a' before or after them:", format_rate(outcomes), flush=True)


def report_other_words(scorer: GopScorer, words: Sequence[LabelledWord]) -> None:
    """Score recordings against words that share no phone with them."""
    results = [
        score_audio(scorer, spoken_word.audio, prompt_word.text)
        for spoken_word, prompt_word in pairwise(random.Random(0).sample(words, OTHER_WORD_COUNT))
        if set(strip_all_stress(spoken_word.phones)).isdisjoint(strip_all_stress(prompt_word.phones))
    ]
    failures = [not result or result.score < MISMATCH_SCORE_THRESHOLD for result in results]
    detections = [bool(result and result.verdict == "another word") for result in results]
    print(f"Different word, rejected or scored below {MISMATCH_SCORE_THRESHOLD}:", format_rate(failures))
    print('Different word, verdict "another word":', format_rate(detections))


def report_sentences_and_noises(scorer: GopScorer, data_directory: Path) -> None:
    """Score recordings that are not a single word, and should be rejected."""
    rng = random.Random(0)
    test_sentences = [sentence for sentence in dataset.load_sentences(data_directory) if sentence.split == "test"]
    results = [
        score_audio(scorer, sentence.audio, rng.choice(sentence.words).strip("'"))
        for sentence in rng.sample(test_sentences, SENTENCE_COUNT)
    ]
    print("Complete sentence, scored as one of its words:", format_rate(result is not None for result in results))
    noises = Augmenter.from_directory(data_directory, TEST_NOISE_FOLD).noise_recordings
    noise_posteriors = [compute_posteriors(scorer, Audio(noise, SAMPLE_RATE_HZ)) for noise in noises]
    acceptances = [is_accepted(score_posteriors(scorer, posteriors, "stop")) for posteriors in noise_posteriors]
    print("Noise only, rejected as no speech:", format_rate(not posteriors for posteriors in noise_posteriors))
    print("False acceptance rate, noise only:", format_rate(acceptances), flush=True)


def report_non_words(scorer: GopScorer) -> None:
    """Measure acceptance of errors that form no real word. The corpora have none, so they are synthesised."""
    rng = random.Random(0)
    outcomes = defaultdict(list)
    texts = list_held_out_common_words(min_length=4)
    for text in rng.sample(texts, SYNTHETIC_WORD_COUNT):
        prompt = build_word_prompt(text)
        phones_by_condition = {"no error": prompt.pronunciations[0]}
        errors = list_learner_errors(prompt.pronunciations[0])
        for error in rng.sample(errors, len(errors)):
            if not is_accepted_variant(error.realised_phones, text):
                phones_by_condition[f"one {error.kind}"] = error.realised_phones
        for condition, phones in phones_by_condition.items():
            outcomes[condition].append(is_accepted(score_audio(scorer, synthesise_pronunciation(prompt, phones), text)))
    s_cluster_texts = [text for text in texts if re.match("s[ckmnpt](?!h)", text)]
    for text in rng.sample(s_cluster_texts, SYNTHETIC_WORD_COUNT // 2):
        prompt = build_word_prompt(text)
        audio = synthesise_pronunciation(prompt, (rng.choice(["IH0", "IY0", "EH0"]), *prompt.pronunciations[0]))
        outcomes["vowel prothesis, as in 'ischool'"].append(is_accepted(score_audio(scorer, audio, text)))
    for condition, condition_outcomes in sorted(outcomes.items()):
        print(f"Acceptance rate, synthetic speech, {condition}: {format_rate(condition_outcomes)}", flush=True)


def report_word_latency(scorer: GopScorer, word: LabelledWord) -> None:
    """Time the complete scorer against only the encoder of WavLM-Large, which has random weights here."""
    import torch
    from transformers import WavLMConfig, WavLMModel

    wavlm_config = WavLMConfig(
        hidden_size=1024,
        num_hidden_layers=24,
        num_attention_heads=16,
        intermediate_size=4096,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
    )
    wavlm = WavLMModel(wavlm_config).eval()

    @torch.inference_mode()
    def run_wavlm() -> None:
        wavlm(torch.from_numpy(word.audio.samples)[None])

    scorer_time_s, wavlm_time_s = measure_median_times(
        lambda: sikia.score(word.text, word.audio, scorer=scorer), run_wavlm
    )
    print(
        f"Latency for a {word.audio.duration_s:.1f} s recording: {scorer_time_s * 1e3:.0f} ms; "
        f"WavLM-Large encoder {wavlm_time_s * 1e3:.0f} ms ({wavlm_time_s / scorer_time_s:.1f}x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("heads_directory", type=Path)
    arguments = parser.parse_args()
    data_directory = arguments.data_directory
    scorer = GopScorer(MODEL_CONFIG, arguments.heads_directory)
    native_words = [
        word
        for word in (*dataset.load_studio_words(data_directory), *dataset.load_home_words(data_directory))
        if word.split == "test"
    ]
    learner_words = [word for word in dataset.load_learner_words(data_directory) if word.split == "test"]
    report_native_speakers(scorer, native_words)
    report_learner_errors(scorer, learner_words, data_directory)
    report_other_words(scorer, native_words)
    report_sentences_and_noises(scorer, data_directory)
    report_non_words(scorer)
    report_expert_correlation(scorer, learner_words)
    report_phrases_and_stress(scorer, data_directory, [*learner_words, *native_words])
    report_word_latency(scorer, native_words[0])


if __name__ == "__main__":
    main()
