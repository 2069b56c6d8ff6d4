"""Build the frequency-ranked list of common English words, which language identification and feedback use.

    python -m training.word_frequency /usr/share/dict/american-english-small

The argument is SCOWL's small list, from Debian's wamerican-small. Words that are a single token of Whisper's BPE
vocabulary come first, ordered by token id, which approximates frequency. The remaining short words follow.
"""

import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from sikia.backends.text.english.cmudict import get_cmudict_pronunciations
from sikia.backends.text.english.word_frequency import COMMON_WORDS_PATH

MAX_UNRANKED_WORD_LENGTH = 5
# Byte-level BPE encodes the space before a word as this character.
WORD_START_MARKER = "Ġ"


def rank_words(scowl_words: list[str], token_ids: dict[str, int]) -> list[str]:
    """Select the lower-case CMUdict words of `scowl_words`, in descending frequency."""
    words = [
        word
        for word in scowl_words
        if len(word) > 1 and word.isalpha() and word.islower() and get_cmudict_pronunciations(word)
    ]
    ranks = {word: token_ids[WORD_START_MARKER + word] for word in words if WORD_START_MARKER + word in token_ids}
    unranked_words = [word for word in words if word not in ranks and len(word) <= MAX_UNRANKED_WORD_LENGTH]
    return sorted(ranks, key=ranks.__getitem__) + unranked_words


def main() -> None:
    scowl_words = Path(sys.argv[1]).read_text(encoding="utf-8").split()
    vocabulary_path = Path(hf_hub_download("openai/whisper-small.en", "vocab.json"))
    token_ids = json.loads(vocabulary_path.read_text(encoding="utf-8"))
    COMMON_WORDS_PATH.write_text("\n".join(rank_words(scowl_words, token_ids)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
