"""The server's caches of synthesised audio. Text that a visitor types is never written to disk."""

import threading
from collections.abc import Collection, Generator, Hashable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sikia.backends.audio import Audio, concatenate_audio, decode_audio
from sikia.backends.filesystem import hash_repr, write_atomically
from sikia.backends.text.types import PhonemisedText
from sikia.backends.tts.base import Voice

MAX_EXAMPLE_DURATION_S = 60


@dataclass(frozen=True)
class ExampleAudioCache:
    """FLAC files of the app's example sentences, so that even a slow engine plays an example at once."""

    directory: Path
    texts_by_lang: Mapping[str, Collection[str]]

    def is_example(self, text: str, lang: str) -> bool:
        return text in self.texts_by_lang.get(lang, ())

    def get_path(self, voice: Voice, phonemised_text: PhonemisedText) -> Path:
        """Return the cache file of an example. Its name changes with the phones, the weights and the settings."""
        return self.directory / f"{hash_repr((phonemised_text.ipa, voice.get_cache_key()))}.flac"


def load_example_audio(path: Path) -> Audio:
    return decode_audio(path, "The example", MAX_EXAMPLE_DURATION_S)


def save_when_exhausted(chunks: Iterator[Audio], path: Path) -> Iterator[Audio]:
    """Yield `chunks`, then save their concatenation to `path`. An abandoned stream saves nothing."""
    yielded_chunks = []
    try:
        for chunk in chunks:
            yielded_chunks.append(chunk)
            yield chunk
    finally:
        if isinstance(chunks, Generator):
            chunks.close()  # An engine may hold a row of a GPU batch until its generator is closed.
    write_atomically(path, concatenate_audio(yielded_chunks).encode("FLAC"))


class MemoryAudioCache:
    """A thread-safe FIFO cache that holds at most `max_duration_s` of audio in total."""

    def __init__(self, max_duration_s: float) -> None:
        self._max_duration_s = max_duration_s
        self._entries: dict[Hashable, Audio] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Audio | None:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Hashable, audio: Audio) -> None:
        with self._lock:
            self._entries[key] = audio
            while sum(entry.duration_s for entry in self._entries.values()) > self._max_duration_s:
                del self._entries[next(iter(self._entries))]
