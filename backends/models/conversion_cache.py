"""On-disk cache of converted models and of the content hashes of model files."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from sikia.backends.config import ModelConfig
from sikia.backends.filesystem import create_temporary_directory, hash_repr, write_atomically

# Increase whenever the output of a conversion changes, so that older conversions are not loaded.
CONVERSION_VERSION = 5
# Stat hashes are part of the names of stored evaluation runs, so this value does not follow CONVERSION_VERSION.
STAT_HASH_VERSION = 4
# In each cache entry: the paths of the files that the entry was converted from.
SOURCES_FILE = "conversion_sources.json"


def hash_file_stats(files: Sequence[Path]) -> str:
    """Hash the path, size, mtime and ctime of `files`, without reading them.

    The ctime is needed because checkpoints of one training run have equal sizes, and a copy can preserve the mtime.
    """
    stats = [(str(file.resolve()), file.stat()) for file in files]
    signatures = [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats]
    return hash_repr((STAT_HASH_VERSION, signatures))


def hash_file_contents(files: Sequence[Path], config: ModelConfig) -> str:
    """Hash the bytes of `files`. The files are read again only after their stat hash has changed."""
    hash_path = config.cache_directory / "hashes" / hash_file_stats(files)
    if not hash_path.exists():
        digests = []
        for file in files:
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
        write_atomically(hash_path, hash_repr(digests).encode())
    return hash_path.read_text(encoding="ascii")


def convert_and_cache_model(
    name: str, source_files: Sequence[Path], convert: Callable[[Path], None], config: ModelConfig
) -> Path:
    """Return the cache directory that holds the conversion of `source_files`, converting on a cache miss.

    Entries are keyed by file content, so a `chmod` or `touch` causes no second conversion. A cache miss evicts stale
    entries. An entry is renamed into place only when complete, so an interrupted conversion is never loaded.

    Args:
        name: The kind of conversion, including any option that changes its output.
        source_files: Every file that the output depends on.
        convert: Writes the converted model into the empty directory that it is called with.
        config: Supplies the cache directory.
    """
    source_paths = [str(file.resolve()) for file in source_files]
    model_key = f"{name}-{hash_repr(source_paths)}"
    content_key = hash_repr((CONVERSION_VERSION, hash_file_contents(source_files, config)))
    entry = config.cache_directory / "converted" / f"{model_key}-{content_key}"
    if entry.exists():
        return entry

    entry.parent.mkdir(parents=True, exist_ok=True)
    with create_temporary_directory(config.cache_directory) as temporary_directory:
        output_directory = temporary_directory / name
        output_directory.mkdir()
        convert(output_directory)
        (output_directory / SOURCES_FILE).write_text(json.dumps(source_paths), encoding="utf-8")
        with contextlib.suppress(OSError):  # Another process finished the same conversion first.
            output_directory.rename(entry)

    stale_entries = [
        other_entry
        for other_entry in entry.parent.iterdir()
        if other_entry != entry and (other_entry.name.startswith(f"{model_key}-") or _is_orphaned(other_entry))
    ]
    # Up to CONVERSION_VERSION 4, entries were stored at the top of the cache directory as NAME-HASH.
    stale_entries += config.cache_directory.glob(f"{name}-{'[0-9a-f]' * 16}")
    for stale_entry in stale_entries:
        shutil.rmtree(stale_entry, ignore_errors=True)
    return entry


def _is_orphaned(entry: Path) -> bool:
    """Return whether a source file of the cache entry `entry` has been deleted."""
    try:
        source_paths = json.loads((entry / SOURCES_FILE).read_text(encoding="utf-8"))
        return not all(Path(path).exists() for path in source_paths)
    except OSError, ValueError:
        return False
