"""The phrase score regressor, its ensemble, and its ONNX export."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sikia.backends.pronunciation.features import PER_PHONE_INPUT_NAMES
from training.onnx_export import export_onnx
from training.pronunciation.word_models import (
    StandardisedEnsemble,
    WordScoreRegressor,
    build_example_regressor_inputs,
    logits_to_scores,
    pool_mean_and_max,
)


class PhraseRegressorOutputs(NamedTuple):
    phrase_scores: Tensor
    """Shape (batch,)."""
    word_scores: Tensor
    """Shape (batch, words)."""
    phone_scores: Tensor
    """Shape (batch, phones)."""
    other_word_logits: Tensor
    """Shape (batch, words)."""


class PhraseScoreRegressor(nn.Module):
    """A `WordScoreRegressor` whose GRU spans the sentence, since the experts scored each word in that context."""

    def __init__(self, hidden_size: int = 64) -> None:
        super().__init__()
        self.word_regressor = WordScoreRegressor(hidden_size)
        self.phrase_head = nn.Sequential(
            nn.Linear(4 * hidden_size + 2, hidden_size), nn.GELU(), nn.Linear(hidden_size, 1)
        )

    def forward(
        self,
        substitution_llrs: Tensor,
        phone_features: Tensor,
        canonical_phone_ids: Tensor,
        utterance_embedding: Tensor,
        word_phone_mask: Tensor,
        phone_counts: Tensor | None = None,
    ) -> PhraseRegressorOutputs:
        phone_inputs = self.word_regressor.embed_phones(
            substitution_llrs, utterance_embedding, phone_features, canonical_phone_ids
        )
        hidden_states, phone_scores = self.word_regressor.score_phones(phone_inputs, phone_counts)
        word_logits = self.word_regressor.word_head(pool_mean_and_max(hidden_states, word_phone_mask))
        word_scores = logits_to_scores(word_logits[..., 0])

        non_padding_phones = word_phone_mask.amax(1, keepdim=True)
        non_padding_words = word_phone_mask.amax(2)[:, None]
        pooled_states = pool_mean_and_max(hidden_states, non_padding_phones)
        # Scores are mapped to about [-1, 1] and negated, so that max pooling selects the worst word.
        pooled_word_scores = pool_mean_and_max(1 - word_scores[..., None] / 50, non_padding_words)
        phrase_logits = self.phrase_head(torch.cat([pooled_states, pooled_word_scores], -1))[:, 0, 0]
        return PhraseRegressorOutputs(logits_to_scores(phrase_logits), word_scores, phone_scores, word_logits[..., 1])


class PhraseRegressorEnsemble(StandardisedEnsemble):
    """Averages over `PhraseScoreRegressor` members, and over the batch axis, which indexes the recogniser members."""

    def forward(
        self,
        substitution_llrs: Tensor,
        phone_features: Tensor,
        canonical_phone_ids: Tensor,
        utterance_embedding: Tensor,
        word_phone_mask: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        utterance_embedding = self.standardiser(utterance_embedding)
        inputs = (substitution_llrs, phone_features, canonical_phone_ids, utterance_embedding, word_phone_mask)
        outputs_by_field = zip(*(member(*inputs) for member in self.members), strict=True)
        phrase_score, word_scores, phone_scores, other_word_logits = (
            torch.cat(member_outputs).mean(0) for member_outputs in outputs_by_field
        )
        return phrase_score, word_scores, phone_scores, other_word_logits.sigmoid()


def export_phrase_regressors(regressors: PhraseRegressorEnsemble, fold_count: int, path: Path) -> None:
    word_count, phone_count = 2, 5
    word_inputs = build_example_regressor_inputs(fold_count, phone_count)
    example_inputs = {name: word_inputs[name] for name in (*PER_PHONE_INPUT_NAMES, "utterance_embedding")}
    example_inputs["word_phone_mask"] = torch.ones(fold_count, word_count, phone_count)
    dynamic_axes: dict[str, tuple[int, ...]] = dict.fromkeys(PER_PHONE_INPUT_NAMES, (1,))
    dynamic_axes["word_phone_mask"] = (1, 2)
    output_names = ["phrase_score", "word_scores", "phone_scores", "other_word_probabilities"]
    export_onnx(regressors, example_inputs, dynamic_axes, output_names, path)
