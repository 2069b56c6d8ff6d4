"""An on-disk cache of expensive results, so that an interrupted run resumes and a later run reuses them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from sikia.backends.asr.loader import Recogniser
from sikia.backends.asr.types import Transcript
from sikia.backends.audio import Audio
from sikia.backends.errors import ModelError
from sikia.backends.evaluation.quality_checks import is_empty_clip
from sikia.backends.filesystem import hash_repr, write_atomically

CACHE_DIRECTORY_NAME = ".results"
CACHE_KEY_LENGTH = 24


@dataclass(frozen=True)
class ResultCache:
    """JSON values in `run_directory/.results`.

    A key must contain everything that its value depends on. Files are named by a hash of the key's `repr`, so build
    keys from strings, numbers and tuples: the name of any other class would become part of the stored format.
    """

    run_directory: Path

    def get_path(self, key: object, suffix: str = ".json") -> Path:
        return self.run_directory / CACHE_DIRECTORY_NAME / f"{hash_repr(key, CACHE_KEY_LENGTH)}{suffix}"

    def get[Value](self, key: object, value_type: type[Value]) -> Value | None:
        """Return the value stored under `key`, or None on a cache miss."""
        path = self.get_path(key)
        return TypeAdapter(value_type).validate_json(path.read_bytes()) if path.exists() else None

    def put[Value](self, key: object, value_type: type[Value], value: Value) -> None:
        write_atomically(self.get_path(key), TypeAdapter(value_type).dump_json(value, by_alias=True))


class OptionalMetricRunner:
    """Computes and caches the metrics whose model or library may be missing, and records why one is unavailable."""

    def __init__(self, cache: ResultCache) -> None:
        self._cache = cache
        self.unavailable_reasons: dict[str, str] = {}

    def run[Value](
        self,
        metric_name: str,
        input_key: object,
        value_type: type[Value],
        compute: Callable[[], Value],
        get_model_version: Callable[[], str] = lambda: "",
    ) -> Value | None:
        """Return the cached or newly computed value, or None if the metric is unavailable.

        Args:
            metric_name: Part of the cache key, and the key in `unavailable_reasons`. A metric that failed once is not
                tried again.
            input_key: Identifies the inputs of `compute`.
            value_type: The type that `compute` returns.
            compute: Called on a cache miss.
            get_model_version: Returns the release or weights hash of the metric's model.
        """
        if metric_name in self.unavailable_reasons:
            return None
        try:
            key = (metric_name, get_model_version(), input_key)
            value = self._cache.get(key, value_type)
            if value is None:
                value = compute()
                self._cache.put(key, value_type, value)
        except ImportError as error:
            self.unavailable_reasons[metric_name] = (
                f"it needs {error.name}. Install Sikia with the extra `evaluate`, as docs/evaluate.md shows"
            )
            return None
        except ModelError as error:
            self.unavailable_reasons[metric_name] = str(error)
            return None
        return value


def transcribe_with_cache(recogniser: Recogniser, clips: Sequence[Audio], cache: ResultCache) -> list[Transcript]:
    """Return one transcript per clip, running ASR in one batch on the cache misses. An empty clip has empty text."""
    keys = {
        clip: (recogniser.weights_hash, recogniser.lang, recogniser.use_broad_phones, clip.content_hash)
        for clip in clips
    }
    transcripts = {clip: cache.get(key, Transcript) for clip, key in keys.items()}
    uncached_clips = [clip for clip in keys if transcripts[clip] is None and not is_empty_clip(clip)]
    if uncached_clips:
        for clip, transcript in zip(uncached_clips, recogniser.transcribe(uncached_clips), strict=True):
            cache.put(keys[clip], Transcript, transcript)
            transcripts[clip] = transcript
    return [transcripts[clip] or Transcript("") for clip in clips]
