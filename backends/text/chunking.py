"""Splitting an utterance to fit a TTS model's input limit: at sentences, then at clauses, then between words."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from sikia.backends.text.types import SENTENCE_END_PUNCTUATION, Pause, SpeechUnit

# A split costs its distance from the centre, as a fraction of the span. With this penalty, a pause anywhere in the
# central 80% is preferred to a boundary between two words.
NO_PAUSE_PENALTY = 0.4
# The audio of the first chunk must last until the second chunk is synthesised.
MIN_FIRST_CHUNK_RATIO = 0.25


def split_into_chunks(
    units: Sequence[SpeechUnit],
    get_size: Callable[[SpeechUnit], int],
    max_size: int,
    first_chunk_size: int | None = None,
) -> Iterator[Sequence[SpeechUnit]]:
    """Yield one chunk per sentence, bisecting recursively any sentence that exceeds `max_size`.

    Args:
        units: The words and pauses of the utterance.
        get_size: Returns the length of a unit in model symbols.
        max_size: The maximum total size of a chunk. A single word is never split.
        first_chunk_size: A first sentence above this size is also split at an early pause, which lowers the latency
            to the first audio.
    """
    cumulative_sizes = [0, *accumulate(map(get_size, units))]
    boundaries = [
        index + 1
        for index, unit in enumerate(units[:-1])
        if isinstance(unit, Pause) and unit.text in SENTENCE_END_PUNCTUATION
    ]
    boundaries.append(len(units))

    first_sentence_size = cumulative_sizes[boundaries[0]]
    if first_chunk_size and first_sentence_size > first_chunk_size:
        min_size = first_sentence_size * MIN_FIRST_CHUNK_RATIO
        for index in range(1, boundaries[0]):
            if isinstance(units[index - 1], Pause) and cumulative_sizes[index] > min_size:
                boundaries.insert(0, index)
                break

    def bisect_span(start: int, end: int) -> Iterator[Sequence[SpeechUnit]]:
        span_size = cumulative_sizes[end] - cumulative_sizes[start]
        word_indices = [index for index in range(start + 1, end) if not isinstance(units[index], Pause)]
        if span_size <= max_size or not word_indices:
            yield units[start:end]
            return

        def compute_split_cost(index: int) -> float:
            distance_from_centre = abs((cumulative_sizes[index] - cumulative_sizes[start]) / span_size - 0.5)
            return distance_from_centre + (0 if isinstance(units[index - 1], Pause) else NO_PAUSE_PENALTY)

        split_index = min(word_indices, key=compute_split_cost)
        yield from bisect_span(start, split_index)
        yield from bisect_span(split_index, end)

    for start, end in pairwise([0, *boundaries]):
        yield from bisect_span(start, end)
