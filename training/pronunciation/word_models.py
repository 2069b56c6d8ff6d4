"""The scorer's heads for isolated words, their ensembles, and their ONNX export.

`backends/pronunciation/features.py` documents the input tensors.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sikia.backends.pronunciation.features import PER_PHONE_INPUT_NAMES
from sikia.backends.pronunciation.gop import CTC_SYMBOLS
from sikia.backends.pronunciation.phone_edits import TOP_EDIT_COUNT
from sikia.backends.pronunciation.posteriors import PhonePosteriors
from sikia.backends.pronunciation.whisper_encoder import FEATURE_SIZE, HIDDEN_SIZE
from training.onnx_export import export_onnx

SYMBOL_COUNT = len(CTC_SYMBOLS)
RECOGNISER_TYPE_COUNT = 2
PHONE_FEATURE_COUNT = 9
EDIT_FEATURE_COUNT = 6
EDIT_FLAG_COUNT = 5
# The encoder features that each type of recogniser reads: the last three of `OUTPUT_LAYERS`, or the first two.
DISCRIMINATIVE_FEATURE_SLICE = slice(HIDDEN_SIZE, FEATURE_SIZE)
ACCENT_ROBUST_FEATURE_SLICE = slice(0, 2 * HIDDEN_SIZE)


class Standardiser(nn.Module):
    """Normalises encoder features with the per-dimension mean and standard deviation of `sample_frames`."""

    mean: Tensor
    std: Tensor

    def __init__(self, sample_frames: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(sample_frames.mean(axis=0)))
        self.register_buffer("std", torch.tensor(sample_frames.std(axis=0)))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.std


class CachedDropout(nn.Module):
    """Dropout that slices its masks from one precomputed buffer. Sampling them takes half of CPU training time."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.mask_buffer = (torch.rand(2**23) > probability) / (1 - probability)

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return inputs
        offset = int(torch.randint(len(self.mask_buffer) - inputs.numel(), ()))
        return inputs * self.mask_buffer[offset : offset + inputs.numel()].view(inputs.shape).to(inputs.dtype)


class PhoneRecogniser(nn.Module):
    """A CTC phone recogniser. Its context is only three frames: more would let it learn words and mask errors."""

    def __init__(self, feature_slice: slice, hidden_size: int = 256) -> None:
        super().__init__()
        input_size = feature_slice.stop - feature_slice.start
        self.projection = nn.Sequential(nn.Linear(input_size, hidden_size), nn.GELU(), CachedDropout(0.2))
        self.context = nn.Sequential(nn.Conv1d(hidden_size, hidden_size, 3, padding=1), nn.GELU(), CachedDropout(0.2))
        self.output_layer = nn.Linear(hidden_size, SYMBOL_COUNT)

    def forward(self, features: Tensor) -> Tensor:
        """Map (batch, frames, features) to log posteriors with shape (batch, frames, symbols)."""
        hidden_states = self.projection(features)
        hidden_states = hidden_states + self.context(hidden_states.transpose(1, 2)).transpose(1, 2)
        return self.output_layer(hidden_states).float().log_softmax(-1)


class MispronunciationDetector(nn.Module):
    """Outputs the log odds of each candidate edit against the canonical pronunciation."""

    def __init__(self, hidden_size: int = 48, embedding_size: int = 8, utterance_size: int = 4) -> None:
        super().__init__()
        self.canonical_embedding = nn.Embedding(SYMBOL_COUNT, embedding_size)
        self.realised_embedding = nn.Embedding(SYMBOL_COUNT, embedding_size)
        # The utterance embedding calibrates the LLRs, which are less reliable with a poor microphone or strong accent.
        self.utterance_projection = nn.Sequential(
            CachedDropout(0.5), nn.Linear(FEATURE_SIZE, utterance_size), nn.Tanh()
        )
        input_size = 2 * EDIT_FEATURE_COUNT + EDIT_FLAG_COUNT + 2 * embedding_size + utterance_size
        self.mlp = nn.Sequential(
            nn.Linear(input_size, hidden_size),
            nn.GELU(),
            nn.Linear(hidden_size, hidden_size),
            nn.GELU(),
            nn.Linear(hidden_size, 1),
        )

    def forward(
        self,
        edit_features: Tensor,
        edit_flags: Tensor,
        canonical_phone_ids: Tensor,
        realised_phone_ids: Tensor,
        utterance_embedding: Tensor,
    ) -> Tensor:
        squashed_features = [2 * (edit_features / 4).tanh(), 3 * (edit_features / 16).tanh()]
        utterance = self.utterance_projection(utterance_embedding / 8)[..., None, :].expand(*edit_flags.shape[:-1], -1)
        embeddings = [
            self.canonical_embedding(canonical_phone_ids) / 2,
            self.realised_embedding(realised_phone_ids) / 2,
        ]
        residual = self.mlp(torch.cat([*squashed_features, edit_flags, utterance, *embeddings], -1))[..., 0]
        edit_llrs = edit_features[..., 0]
        return residual + 6 * (edit_llrs / 12).tanh()


class WordScoreRegressor(nn.Module):
    """A bidirectional GRU over per-phone GOP features that predicts expert scores."""

    def __init__(self, hidden_size: int = 64, embedding_size: int = 24, utterance_size: int = 8) -> None:
        super().__init__()
        self.phone_embedding = nn.Embedding(SYMBOL_COUNT, embedding_size)
        self.utterance_projection = nn.Sequential(
            CachedDropout(0.5), nn.Linear(FEATURE_SIZE, utterance_size), nn.Tanh(), nn.Dropout(0.2)
        )
        gop_size = RECOGNISER_TYPE_COUNT * (2 * SYMBOL_COUNT + 2 + PHONE_FEATURE_COUNT)
        self.input_projection = nn.Sequential(
            nn.Linear(gop_size + embedding_size + utterance_size, 2 * hidden_size), nn.GELU(), CachedDropout(0.1)
        )
        self.context = nn.GRU(2 * hidden_size, hidden_size, batch_first=True, bidirectional=True)
        self.phone_head = nn.Sequential(nn.Linear(4 * hidden_size, hidden_size), nn.GELU(), nn.Linear(hidden_size, 1))
        self.word_head = nn.Sequential(nn.Linear(4 * hidden_size, hidden_size), nn.GELU(), nn.Linear(hidden_size, 2))

    def forward(
        self,
        substitution_llrs: Tensor,
        utterance_embedding: Tensor,
        phone_features: Tensor,
        canonical_phone_ids: Tensor,
        phone_counts: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the word scores (batch,), the phone scores (batch, phones) and the other-word logits (batch,)."""
        phone_inputs = self.embed_phones(substitution_llrs, utterance_embedding, phone_features, canonical_phone_ids)
        hidden_states, phone_scores = self.score_phones(phone_inputs, phone_counts)
        non_padding_mask = (canonical_phone_ids > 0)[:, None].float()
        word_logits = self.word_head(pool_mean_and_max(hidden_states, non_padding_mask))[:, 0]
        return logits_to_scores(word_logits[..., 0]), phone_scores, word_logits[..., 1]

    def embed_phones(
        self,
        substitution_llrs: Tensor,
        utterance_embedding: Tensor,
        phone_features: Tensor,
        canonical_phone_ids: Tensor,
    ) -> Tensor:
        """Return the GRU's input. The GOP tensors have shape (batch, phones, recogniser types, features)."""
        competitor_llrs = substitution_llrs - 100 * nn.functional.one_hot(canonical_phone_ids, SYMBOL_COUNT)[:, :, None]
        llr_summary = torch.stack([competitor_llrs.amax(-1), substitution_llrs.logsumexp(-1)], -1)
        scaled_features = [
            substitution_llrs.softmax(-1),
            (substitution_llrs / 8).tanh(),
            (llr_summary / 6).tanh() * 2,
            phone_features / 2 - 1,
        ]
        gop_features = torch.cat(scaled_features, -1).flatten(2)
        # Without the scaling, the model overfits the embedding's thousands of dimensions before it uses the LLRs.
        utterance = self.utterance_projection(utterance_embedding / 8)[:, None]
        utterance = utterance.expand(-1, canonical_phone_ids.shape[1], -1)
        return self.input_projection(
            torch.cat([gop_features, self.phone_embedding(canonical_phone_ids), utterance], -1)
        )

    def score_phones(self, phone_inputs: Tensor, phone_counts: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the GRU's hidden states and the phone scores. `phone_counts` is needed for a padded batch."""
        if phone_counts is None:
            hidden_states = self.context(phone_inputs)[0]
        else:
            packed_inputs = pack_padded_sequence(phone_inputs, phone_counts, batch_first=True, enforce_sorted=False)
            hidden_states = pad_packed_sequence(self.context(packed_inputs)[0], batch_first=True)[0]
        phone_logits = self.phone_head(torch.cat([hidden_states, phone_inputs], -1))[..., 0]
        return hidden_states, logits_to_scores(phone_logits)


def pool_mean_and_max(hidden_states: Tensor, group_mask: Tensor) -> Tensor:
    """Pool `hidden_states` (batch, steps, size), in about [-1, 1], over each group of steps.

    `group_mask` has shape (batch, groups, steps). The result has shape (batch, groups, 2 * size).
    """
    means = group_mask @ hidden_states / group_mask.sum(2, keepdim=True).clamp(min=1)
    maxima = (hidden_states[:, None] + 2 * group_mask[..., None] - 2).amax(2)
    return torch.cat([means, maxima], -1)


def logits_to_scores(logits: Tensor) -> Tensor:
    """Map `logits` to (-2, 102), so that scores of 0 and 100 are attainable."""
    return 104 * logits.sigmoid() - 2


class RecogniserEnsemble(nn.Module):
    """One recogniser of each type per fold. Member i was trained on every fold except i."""

    def __init__(
        self,
        standardiser: Standardiser,
        discriminative: Sequence[PhoneRecogniser],
        accent_robust: Sequence[PhoneRecogniser],
    ) -> None:
        super().__init__()
        self.standardiser = standardiser
        self.discriminative = nn.ModuleList(discriminative)
        self.accent_robust = nn.ModuleList(accent_robust)
        # Unlike a `ModuleList`, the list retains the members' type.
        self.member_pairs = list(zip(discriminative, accent_robust, strict=True))

    def compute_out_of_fold_posteriors(self, fold: int, encoder_features: np.ndarray) -> PhonePosteriors:
        """Run only the pair of members that was not trained on `fold`."""
        discriminative_member, accent_robust_member = self.member_pairs[fold]
        member_pair = RecogniserEnsemble(self.standardiser, [discriminative_member], [accent_robust_member])
        encoder_features = encoder_features.astype(np.float32)
        with torch.no_grad():
            discriminative_log_probs, accent_robust_log_probs = member_pair(torch.from_numpy(encoder_features))
        return PhonePosteriors(encoder_features, discriminative_log_probs.numpy(), accent_robust_log_probs.numpy())

    def forward(self, encoder_features: Tensor) -> tuple[Tensor, Tensor]:
        """Map (frames, features) to the log posteriors of each type, with shape (members, frames, symbols)."""
        features = self.standardiser(encoder_features)[None]
        return (
            torch.cat([member(features[..., DISCRIMINATIVE_FEATURE_SLICE]) for member in self.discriminative]),
            torch.cat([member(features[..., ACCENT_ROBUST_FEATURE_SLICE]) for member in self.accent_robust]),
        )


class StandardisedEnsemble(nn.Module):
    """The base class of ensembles whose members differ only in their seed, and share one `Standardiser`."""

    def __init__(self, standardiser: Standardiser, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.standardiser = standardiser
        self.members = nn.ModuleList(members)


class DetectorEnsemble(StandardisedEnsemble):
    """Averages the log odds of `MispronunciationDetector` members, and outputs the probability of each edit."""

    def forward(
        self,
        edit_features: Tensor,
        edit_flags: Tensor,
        canonical_phone_ids: Tensor,
        realised_phone_ids: Tensor,
        utterance_embedding: Tensor,
    ) -> Tensor:
        utterance_embedding = self.standardiser(utterance_embedding)
        inputs = (edit_features, edit_flags, canonical_phone_ids, realised_phone_ids, utterance_embedding)
        edit_logits = torch.stack([member(*inputs) for member in self.members]).mean(0)
        no_error_logit = torch.zeros_like(edit_logits[..., :1])
        return torch.cat([edit_logits, no_error_logit], -1).softmax(-1)[..., :-1]


class WordRegressorEnsemble(StandardisedEnsemble):
    """Averages over `WordScoreRegressor` members, and over the batch axis, which indexes the recogniser members."""

    def forward(
        self,
        substitution_llrs: Tensor,
        utterance_embedding: Tensor,
        phone_features: Tensor,
        canonical_phone_ids: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        inputs = (substitution_llrs, self.standardiser(utterance_embedding), phone_features, canonical_phone_ids)
        word_scores, phone_scores, other_word_logits = zip(*(member(*inputs) for member in self.members), strict=True)
        other_word_probability = torch.cat(other_word_logits).mean().sigmoid()
        return torch.cat(word_scores).mean(), torch.cat(phone_scores).mean(0), other_word_probability


def export_recognisers(recognisers: RecogniserEnsemble, path: Path) -> None:
    example_inputs = {"encoder_features": torch.zeros(9, FEATURE_SIZE)}
    output_names = ["discriminative_log_probs", "accent_robust_log_probs"]
    export_onnx(recognisers, example_inputs, {"encoder_features": (0,)}, output_names, path)


def export_detectors(detectors: DetectorEnsemble, path: Path) -> None:
    example_inputs = {
        "edit_features": torch.zeros(TOP_EDIT_COUNT, EDIT_FEATURE_COUNT),
        "edit_flags": torch.zeros(TOP_EDIT_COUNT, EDIT_FLAG_COUNT),
        "canonical_phone_ids": torch.ones(TOP_EDIT_COUNT).long(),
        "realised_phone_ids": torch.ones(TOP_EDIT_COUNT).long(),
        "utterance_embedding": torch.zeros(FEATURE_SIZE),
    }
    export_onnx(detectors, example_inputs, {}, ["edit_probabilities"], path)


def export_word_regressors(regressors: WordRegressorEnsemble, fold_count: int, path: Path) -> None:
    example_inputs = build_example_regressor_inputs(fold_count, phone_count=5)
    dynamic_axes: dict[str, tuple[int, ...]] = dict.fromkeys(PER_PHONE_INPUT_NAMES, (1,))
    export_onnx(
        regressors, example_inputs, dynamic_axes, ["word_score", "phone_scores", "other_word_probability"], path
    )


def build_example_regressor_inputs(fold_count: int, phone_count: int) -> dict[str, Tensor]:
    """Return placeholder inputs for tracing a score regressor, in the order of its `forward` parameters."""
    return {
        "substitution_llrs": torch.zeros(fold_count, phone_count, RECOGNISER_TYPE_COUNT, SYMBOL_COUNT),
        "utterance_embedding": torch.zeros(fold_count, FEATURE_SIZE),
        "phone_features": torch.zeros(fold_count, phone_count, RECOGNISER_TYPE_COUNT, PHONE_FEATURE_COUNT),
        "canonical_phone_ids": torch.ones(fold_count, phone_count).long(),
    }
