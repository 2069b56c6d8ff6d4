"""Progress reporting for long loops, independent of the interface that displays it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

# Takes the items and a description of the step, and yields the same items, like `rich.progress.track`.
ProgressTracker = Callable[[list[Any], str], Iterable[Any]]


def ignore_progress(items: list[Any], _description: str) -> list[Any]:
    return items


def iterate_batches[Item](
    items: Sequence[Item], batch_size: int, track_progress: ProgressTracker, description: str
) -> Iterator[list[Item]]:
    """Yield `items` in lists of at most `batch_size`, reporting progress per item."""
    remaining_items = iter(track_progress(list(items), description))
    while batch := list(islice(remaining_items, batch_size)):
        yield batch
