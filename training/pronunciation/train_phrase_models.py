"""Training the heads for phrases. The phone recognisers are fine-tuned from those for isolated words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from sikia.backends.pronunciation.features import PER_PHONE_INPUT_NAMES, HeadInputs, build_phrase_regressor_inputs
from sikia.backends.pronunciation.forced_alignment import force_align
from sikia.backends.pronunciation.posteriors import PhonePosteriors
from training.pronunciation.dataset import LabelledPhrase, LabelledWord
from training.pronunciation.feature_cache import FOLD_COUNT, EncodedPhrase, EncodedWord
from training.pronunciation.optimisation import ScheduledOptimiser, build_bucketed_batches, pad_batch
from training.pronunciation.phrase_models import PhraseRegressorEnsemble, PhraseScoreRegressor, export_phrase_regressors
from training.pronunciation.train_recognisers import (
    ACCENT_ROBUST_CONFIG,
    DISCRIMINATIVE_CONFIG,
    train_recogniser_ensemble,
)
from training.pronunciation.train_word_models import (
    ENSEMBLE_SIZE,
    OTHER_WORD_SCORE,
    REGRESSOR_EPOCH_COUNT,
    REGRESSOR_LEARNING_RATE,
    SQUARED_ERROR_DIVISOR,
    get_regression_target,
    train_detector_ensemble,
)
from training.pronunciation.training_examples import TrainingExample, build_training_examples
from training.pronunciation.word_models import RecogniserEnsemble, Standardiser, export_detectors, export_recognisers

# Few sentences have only correct phones, so `min_phone_score` is lower than for words.
PHRASE_DISCRIMINATIVE_CONFIG = replace(DISCRIMINATIVE_CONFIG, min_phone_score=60, batch_size=12, epoch_count=4)
PHRASE_ACCENT_ROBUST_CONFIG = replace(ACCENT_ROBUST_CONFIG, min_phone_score=20, batch_size=12, epoch_count=4)
PHRASE_BATCH_SIZE = 32
# The probability that a recording is also paired with a prompt in which words are replaced, and that pair's weight.
MISMATCHED_PROMPT_PROBABILITY = 0.3
MISMATCHED_PROMPT_WEIGHT = 0.15
WORD_REPLACEMENT_PROBABILITIES = (0.2, 0.5, 1.0)
SYNTHETIC_WEIGHT = 0.3


@dataclass(frozen=True)
class PhraseTrainingExample:
    inputs: HeadInputs
    phrase_score: float
    weight: float
    word_scores: np.ndarray
    phone_scores: np.ndarray
    """NaN where the score is unknown."""
    is_other_word: np.ndarray
    """1 for each word of the prompt that is not in the recording, and otherwise 0."""


def train_phrase_heads(
    recordings: Sequence[EncodedPhrase], word_recognisers: RecogniserEnsemble, output_directory: Path
) -> RecogniserEnsemble:
    """Train and export the three phrase heads, and return the recognisers."""
    standardiser = word_recognisers.standardiser
    recognisers = train_recogniser_ensemble(
        [recording.to_encoded_word() for recording in recordings],
        standardiser,
        PHRASE_DISCRIMINATIVE_CONFIG,
        PHRASE_ACCENT_ROBUST_CONFIG,
        pretrained_ensemble=word_recognisers,
    )
    detector_examples, regressor_examples = build_phrase_examples(recordings, recognisers)
    detectors = train_detector_ensemble(detector_examples, standardiser)
    regressors = PhraseRegressorEnsemble(
        standardiser, [train_phrase_regressor(regressor_examples, standardiser, seed) for seed in range(ENSEMBLE_SIZE)]
    )
    export_recognisers(recognisers, output_directory / "phrase_phone_recogniser.onnx")
    export_detectors(detectors, output_directory / "phrase_mispronunciation_detector.onnx")
    export_phrase_regressors(regressors, FOLD_COUNT, output_directory / "phrase_score_regressor.onnx")
    return recognisers


def align_labelled_words(
    posteriors: PhonePosteriors, words: Sequence[LabelledWord]
) -> Iterator[tuple[LabelledWord, slice]]:
    """Yield each of `words` that forced alignment does not skip, with its frames."""
    alignments = force_align(posteriors.ensemble_log_probs, [[word.phones] for word in words])
    for word, alignment in zip(words, alignments, strict=True):
        if alignment.frames:
            yield word, alignment.frames


def build_phrase_examples(
    recordings: Sequence[EncodedPhrase], recognisers: RecogniserEnsemble
) -> tuple[list[TrainingExample], list[PhraseTrainingExample]]:
    """Return the word examples for the detector, and the phrase examples for the regressor."""
    rng = np.random.default_rng(0)
    word_pool = [word for recording in recordings for word in recording.phrase.words]
    distractor_pronunciations = [word.phones for word in word_pool if len(word.phones) >= 2]
    detector_examples, regressor_examples = [], []
    for recording in recordings:
        spoken_words = recording.phrase.words
        if len(spoken_words) < 2:
            continue
        fold = recording.to_encoded_word().fold
        posteriors = recognisers.compute_out_of_fold_posteriors(fold, recording.encoder_features)
        for prompt_words in _sample_prompts(spoken_words, word_pool, rng):
            word_examples = []
            for word, frames in align_labelled_words(posteriors, prompt_words):
                word_recording = EncodedWord(word, recording.is_augmented, recording.encoder_features[frames])
                seed = int(rng.integers(2**31))
                examples = list(
                    build_training_examples(
                        word_recording, posteriors.slice_frames(frames), distractor_pronunciations, seed
                    )
                )
                is_spoken = any(word is spoken_word for spoken_word in spoken_words)
                word_examples.append(examples[0] if is_spoken else replace(examples[0], relation="other word"))
                if prompt_words is spoken_words:
                    detector_examples += examples
            if word_examples:
                regressor_examples.append(_merge_word_examples(recording.phrase, posteriors, word_examples))
    return detector_examples, regressor_examples


def train_phrase_regressor(
    examples: Sequence[PhraseTrainingExample], standardiser: Standardiser, seed: int
) -> PhraseScoreRegressor:
    """Minimise the squared error of the phrase, word and phone scores, plus the other-word cross-entropy."""
    torch.manual_seed(seed)
    model = PhraseScoreRegressor()
    phone_counts = [len(example.phone_scores) for example in examples]
    batches = build_bucketed_batches(phone_counts, PHRASE_BATCH_SIZE, REGRESSOR_EPOCH_COUNT, seed)
    optimiser = ScheduledOptimiser(model, len(batches), REGRESSOR_LEARNING_RATE)
    for batch_indices in batches:
        batch = [examples[index] for index in batch_indices]
        outputs = model(**_collate_inputs(batch, standardiser))
        weights = torch.tensor([[example.weight] for example in batch])
        phrase_targets = torch.tensor([[example.phrase_score] for example in batch])
        word_targets = pad_batch([example.word_scores for example in batch], torch.nan)
        phone_targets = pad_batch([example.phone_scores for example in batch], torch.nan)
        squared_error = (
            _compute_masked_mse(outputs.phrase_scores[:, None], phrase_targets, weights)
            + _compute_masked_mse(outputs.word_scores, word_targets, weights)
            + _compute_masked_mse(outputs.phone_scores, phone_targets, weights)
        )
        is_other_word = pad_batch([example.is_other_word for example in batch], torch.nan)
        non_padding_mask = ~is_other_word.isnan()
        other_word_loss = nn.functional.binary_cross_entropy_with_logits(
            outputs.other_word_logits[non_padding_mask], is_other_word[non_padding_mask]
        )
        optimiser.step(squared_error / SQUARED_ERROR_DIVISOR + other_word_loss)
    return model.eval()


def _sample_prompts(
    spoken_words: list[LabelledWord], word_pool: Sequence[LabelledWord], rng: np.random.Generator
) -> list[list[LabelledWord]]:
    """Return `spoken_words`, and sometimes a second prompt with some or all words replaced from `word_pool`."""
    replacement_probability = rng.choice(WORD_REPLACEMENT_PROBABILITIES)
    mismatched_words = []
    for word in spoken_words:
        replacement = word_pool[rng.integers(len(word_pool))]
        is_replaced = rng.random() < replacement_probability and replacement.text != word.text
        mismatched_words.append(replace(replacement, group=word.group) if is_replaced else word)
    has_replacement = [word.text for word in mismatched_words] != [word.text for word in spoken_words]
    if rng.random() < MISMATCHED_PROMPT_PROBABILITY and has_replacement:
        return [spoken_words, mismatched_words]
    return [spoken_words]


def _merge_word_examples(
    phrase: LabelledPhrase, posteriors: PhonePosteriors, word_examples: Sequence[TrainingExample]
) -> PhraseTrainingExample:
    """Build a phrase example whose score moves towards `OTHER_WORD_SCORE` with the fraction of replaced words."""
    is_other_word = np.array([example.relation == "other word" for example in word_examples], np.float32)
    targets = [get_regression_target(example) for example in word_examples]
    word_inputs = [example.regressor_inputs for example in word_examples if example.regressor_inputs]
    group_weight = SYNTHETIC_WEIGHT if phrase.group == "synthetic" else 1.0
    return PhraseTrainingExample(
        inputs=build_phrase_regressor_inputs(posteriors.encoder_features, word_inputs),
        phrase_score=float(phrase.score + is_other_word.mean() * (OTHER_WORD_SCORE - phrase.score)),
        weight=MISMATCHED_PROMPT_WEIGHT if is_other_word.any() else group_weight,
        word_scores=np.array([target.word_score for target in targets], np.float32),
        phone_scores=np.concatenate([target.phone_scores for target in targets]),
        is_other_word=is_other_word,
    )


def _collate_inputs(batch: Sequence[PhraseTrainingExample], standardiser: Standardiser) -> dict[str, Tensor]:
    phone_counts = [len(example.phone_scores) for example in batch]
    inputs = {name: pad_batch([example.inputs[name] for example in batch]) for name in PER_PHONE_INPUT_NAMES}
    word_phone_masks = [
        np.pad(example.inputs["word_phone_mask"], [(0, 0), (0, max(phone_counts) - phone_count)])
        for example, phone_count in zip(batch, phone_counts, strict=True)
    ]
    return inputs | {
        "utterance_embedding": standardiser(pad_batch([example.inputs["utterance_embedding"] for example in batch])),
        "word_phone_mask": pad_batch(word_phone_masks),
        "phone_counts": torch.tensor(phone_counts),
    }


def _compute_masked_mse(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted mean squared error over the `targets` that are not NaN."""
    is_known = ~targets.isnan()
    return ((predictions - targets.nan_to_num()) ** 2 * weights)[is_known].sum() / is_known.sum().clamp(min=1)
