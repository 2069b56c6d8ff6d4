"""The words that listeners marked as wrong most often, in a word-marking test."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

MAX_LISTED_WORD_COUNT = 30
PUNCTUATION = "\"'.,;:!?()[]«»“”‘’…"


def count_marked_words(rows: pd.DataFrame, texts: Mapping[str, str]) -> pd.DataFrame:
    """Return the most marked words, ignoring case and surrounding punctuation.

    Args:
        rows: Ratings whose `text` holds the marked words, separated by spaces.
        texts: The text of each utterance, by id.

    Returns:
        The columns system, word, marked_count, and occurrence_count, the number of times that listeners heard the word.
    """
    marked_counts: Counter[tuple[str, str]] = Counter()
    occurrence_counts: Counter[tuple[str, str]] = Counter()
    for system, utterance_id, marked_text in zip(rows["system"], rows["utterance"], rows["text"], strict=True):
        marked_counts.update((system, word) for word in _split_words(marked_text))
        occurrence_counts.update((system, word) for word in _split_words(texts[utterance_id]))
    records = [(*key, count, occurrence_counts[key]) for key, count in marked_counts.items()]
    table = pd.DataFrame(records, columns=["system", "word", "marked_count", "occurrence_count"])
    # Of words that were marked equally often, the less frequent one has the higher error rate.
    table = table.sort_values(["marked_count", "occurrence_count", "word"], ascending=[False, True, True])
    return table.head(MAX_LISTED_WORD_COUNT)


def _split_words(text: str) -> list[str]:
    return [word.strip(PUNCTUATION).lower() or word for word in text.split()]
