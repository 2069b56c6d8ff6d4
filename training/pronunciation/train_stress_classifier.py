"""Training the classifier that detects which vowel of a word carries primary stress.

Real speakers nearly always use the canonical stress, so with real speech alone the classifier would memorise each
word's stress. Synthetic minimal pairs, with canonical and shifted stress, force it to use acoustic cues.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from sikia.backends.pronunciation.features import HeadInputs, build_stress_inputs, get_vowel_indices
from sikia.backends.pronunciation.gop import compute_gop_features, phones_to_ids
from sikia.backends.pronunciation.posteriors import PhonePosteriors
from sikia.backends.pronunciation.whisper_encoder import FEATURE_SIZE, HIDDEN_SIZE
from training.onnx_export import export_onnx
from training.pronunciation.dataset import LabelledWord
from training.pronunciation.feature_cache import EncodedPhrase, EncodedWord
from training.pronunciation.optimisation import ScheduledOptimiser, build_bucketed_batches, pad_batch
from training.pronunciation.train_phrase_models import align_labelled_words
from training.pronunciation.word_models import CachedDropout, RecogniserEnsemble, StandardisedEnsemble, Standardiser

# Only the first two of the encoder's output layers are used: they carry more acoustic and less lexical information.
INPUT_SIZE = 2 * HIDDEN_SIZE
VOWEL_FEATURE_COUNT = 3
ENSEMBLE_SIZE = 3
EPOCH_COUNT = 6
BATCH_SIZE = 64
MAX_LEARNING_RATE = 2e-3
MIN_WORD_SCORE = 80
MINIMAL_PAIR_WEIGHT = 3.0


@dataclass(frozen=True)
class StressTrainingExample:
    inputs: HeadInputs
    stressed_vowel_index: int
    """An index into the word's vowels."""
    weight: float

    @property
    def vowel_count(self) -> int:
        return len(self.inputs["vowel_features"])


class StressClassifier(nn.Module):
    """Outputs a logit for the prominence of each vowel, relative to the word's other vowels."""

    def __init__(self, hidden_size: int = 48) -> None:
        super().__init__()
        self.projection = nn.Sequential(
            CachedDropout(0.3), nn.Linear(INPUT_SIZE, hidden_size), nn.GELU(), CachedDropout(0.2)
        )
        self.mlp = nn.Sequential(
            nn.Linear(2 * hidden_size + VOWEL_FEATURE_COUNT, hidden_size), nn.GELU(), nn.Linear(hidden_size, 1)
        )

    def forward(self, vowel_embeddings: Tensor, vowel_features: Tensor, non_padding_mask: Tensor) -> Tensor:
        hidden_states = self.projection(vowel_embeddings[..., :INPUT_SIZE] / 2) * non_padding_mask[..., None]
        word_mean = hidden_states.sum(-2, keepdim=True) / non_padding_mask.sum(-1)[..., None, None]
        logits = self.mlp(torch.cat([hidden_states, hidden_states - word_mean, vowel_features], -1))[..., 0]
        return logits - 1e4 * (1 - non_padding_mask)


class StressClassifierEnsemble(StandardisedEnsemble):
    """Averages the probabilities of `StressClassifier` members, for one word."""

    def forward(self, vowel_embeddings: Tensor, vowel_features: Tensor) -> Tensor:
        inputs = (self.standardiser(vowel_embeddings), vowel_features, torch.ones_like(vowel_features[:, 0]))
        return torch.stack([member(*inputs).softmax(-1) for member in self.members]).mean(0)


def train_stress_head(
    word_recordings: Sequence[EncodedWord],
    word_recognisers: RecogniserEnsemble,
    phrase_recordings: Sequence[EncodedPhrase],
    phrase_recognisers: RecogniserEnsemble,
    output_directory: Path,
) -> None:
    """Train and export the stress classifier ensemble."""
    examples = [
        *_build_word_examples(word_recordings, word_recognisers, weight=1.0),
        *_build_phrase_examples(phrase_recordings, word_recognisers, phrase_recognisers),
    ]
    standardiser = word_recognisers.standardiser
    members = [train_stress_classifier(examples, standardiser, seed) for seed in range(ENSEMBLE_SIZE)]
    example_inputs = {
        "vowel_embeddings": torch.zeros(3, FEATURE_SIZE),
        "vowel_features": torch.zeros(3, VOWEL_FEATURE_COUNT),
    }
    export_onnx(
        StressClassifierEnsemble(standardiser, members),
        example_inputs,
        dict.fromkeys(example_inputs, (0,)),
        ["stress_probabilities"],
        output_directory / "stress_classifier.onnx",
    )


def train_stress_classifier(
    examples: Sequence[StressTrainingExample], standardiser: Standardiser, seed: int
) -> StressClassifier:
    torch.manual_seed(seed)
    model = StressClassifier()
    batches = build_bucketed_batches([example.vowel_count for example in examples], BATCH_SIZE, EPOCH_COUNT, seed)
    optimiser = ScheduledOptimiser(model, len(batches), MAX_LEARNING_RATE)
    for batch_indices in batches:
        batch = [examples[index] for index in batch_indices]
        logits = model(
            standardiser(pad_batch([example.inputs["vowel_embeddings"] for example in batch])),
            pad_batch([example.inputs["vowel_features"] for example in batch]),
            pad_batch([np.ones(example.vowel_count, np.float32) for example in batch]),
        )
        targets = torch.tensor([example.stressed_vowel_index for example in batch])
        losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        optimiser.step((losses * torch.tensor([example.weight for example in batch])).mean())
    return model.eval()


def _build_word_examples(
    recordings: Sequence[EncodedWord], recognisers: RecogniserEnsemble, weight: float
) -> Iterator[StressTrainingExample]:
    for recording in recordings:
        if recording.word and _has_stress_label(recording.word):
            posteriors = recognisers.compute_out_of_fold_posteriors(recording.fold, recording.encoder_features)
            yield _build_example(recording.word, posteriors, weight)


def _build_phrase_examples(
    recordings: Sequence[EncodedPhrase], word_recognisers: RecogniserEnsemble, phrase_recognisers: RecogniserEnsemble
) -> Iterator[StressTrainingExample]:
    for recording in recordings:
        words = recording.phrase.words
        merged_recording = recording.to_encoded_word()
        if len(words) == 1:  # The synthetic minimal pairs are stored as one-word phrases.
            yield from _build_word_examples([merged_recording], word_recognisers, MINIMAL_PAIR_WEIGHT)
        elif any(map(_has_stress_label, words)):
            fold = merged_recording.fold
            posteriors = phrase_recognisers.compute_out_of_fold_posteriors(fold, recording.encoder_features)
            for word, frames in align_labelled_words(posteriors, words):
                if _has_stress_label(word):
                    yield _build_example(word, posteriors.slice_frames(frames), weight=1.0)


def _has_stress_label(word: LabelledWord) -> bool:
    """Return whether `word` is polysyllabic, well pronounced, and has exactly one primary stress."""
    has_one_primary_stress = sum(phone.endswith("1") for phone in word.phones) == 1
    is_well_pronounced = not word.error and word.score >= MIN_WORD_SCORE
    return is_well_pronounced and has_one_primary_stress and len(get_vowel_indices(word.phones)) > 1


def _build_example(word: LabelledWord, posteriors: PhonePosteriors, weight: float) -> StressTrainingExample:
    gop_features = compute_gop_features(posteriors.accent_robust_log_probs[0], phones_to_ids(word.phones))
    is_stressed = [word.phones[index].endswith("1") for index in get_vowel_indices(word.phones)]
    inputs = build_stress_inputs(posteriors.encoder_features, gop_features, word.phones)
    return StressTrainingExample(inputs, is_stressed.index(True), weight)
