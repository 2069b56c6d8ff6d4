"""Agreement of the scorer with speechocean762's expert scores, for isolated words. Run by `accuracy`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import sikia
from sikia.backends.errors import InputError
from sikia.backends.pronunciation.gop_scorer import GopScorer
from sikia.backends.pronunciation.types import PASS_SCORE_THRESHOLD, WordScore
from training.pronunciation.dataset import LabelledWord

MIN_PHONE_COUNT = 3
SCORE_BIN_WIDTH = 20


def score_words(scorer: GopScorer, words: Sequence[LabelledWord]) -> pd.DataFrame:
    """Return the expert and predicted scores of each word. A rejected recording is scored 0."""
    rows = []
    for word in words:
        row: dict[str, object] = {
            "group": word.group,
            "expert_score": word.score,
            "expert_phone_scores": word.phone_scores,
        }
        try:
            result = sikia.score(word.text, word.audio, word.phones, scorer)
            assert isinstance(result, WordScore)
            row |= {"score": result.score, "phone_scores": [phone.score for phone in result.phones], "rejected": False}
        except InputError:
            row |= {"score": 0, "phone_scores": [0] * len(word.phones), "rejected": True}
        rows.append(row)
    return pd.DataFrame(rows)


def report_expert_correlation(scorer: GopScorer, words: Sequence[LabelledWord]) -> None:
    """Print Pearson correlations by age group, and the mean absolute error by bin of expert score."""
    scores = score_words(scorer, [word for word in words if len(word.phones) >= MIN_PHONE_COUNT])
    for group, group_scores in [("all", scores), *scores.groupby("group")]:
        word_correlation = group_scores["expert_score"].corr(group_scores["score"])
        expert_phone_scores = np.concatenate(group_scores["expert_phone_scores"].tolist())
        predicted_phone_scores = np.concatenate(group_scores["phone_scores"].tolist())
        phone_correlation = np.corrcoef(expert_phone_scores, predicted_phone_scores)[0, 1]
        perfect_words = group_scores[group_scores["expert_score"] == 100]
        print(
            f"Learners, {group}: word r {word_correlation:.3f}, phone r {phone_correlation:.3f}; "
            f"true acceptance rate at expert score 100 {(perfect_words['score'] >= PASS_SCORE_THRESHOLD).mean():.1%} "
            f"({len(group_scores)} words, {len(perfect_words)} at 100, {group_scores['rejected'].sum()} rejected)"
        )
    scores["absolute_error"] = (scores["score"] - scores["expert_score"]).abs()
    scores["bin_start"] = np.minimum(scores["expert_score"] // SCORE_BIN_WIDTH * SCORE_BIN_WIDTH, 100 - SCORE_BIN_WIDTH)
    for (group, bin_start), bin_scores in scores.groupby(["group", "bin_start"]):
        print(
            f"  {group}, expert score from {bin_start:.0f}: {len(bin_scores)} words, "
            f"MAE {bin_scores['absolute_error'].mean():.1f}",
            flush=True,
        )
