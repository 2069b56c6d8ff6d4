"""Atomic writes, temporary directories, and hashes for file names."""

import base64
import hashlib
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TEMPORARY_DIRECTORY_PREFIX = "sikia-scratch-"
LOCK_FILE_NAME = "in-use.lock"
# File systems limit a name to 255 bytes. The remainder is reserved for a date and a suffix.
MAX_STEM_BYTES = 230


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`, creating parent directories. Readers never see a partial file.

    Concurrent writers, in any thread or process, are safe: the last rename wins.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".draft-{secrets.token_hex(8)}")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def create_temporary_directory(parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary directory in `parent`, after deleting any that a killed process left there."""
    from filelock import FileLock

    parent = parent or Path(tempfile.gettempdir())
    for lock_path in parent.glob(f"{TEMPORARY_DIRECTORY_PREFIX}*/{LOCK_FILE_NAME}"):
        # A running process holds the lock of its directory, so acquiring that lock raises `Timeout`, an `OSError`.
        with suppress(OSError):
            with FileLock(lock_path, timeout=0):
                pass
            shutil.rmtree(lock_path.parent)
    with (
        tempfile.TemporaryDirectory(prefix=TEMPORARY_DIRECTORY_PREFIX, dir=parent) as directory,
        FileLock(Path(directory) / LOCK_FILE_NAME, thread_local=False),
    ):
        yield Path(directory)


def truncate_file_stem(stem: str) -> str:
    """Truncate `stem` to `MAX_STEM_BYTES` of UTF-8, at a character boundary."""
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")


def hash_repr(value: object, length: int = 16) -> str:
    """Return the first `length` hex digits of the SHA-256 digest of `repr(value)`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:length]


def to_data_url(content: bytes, media_type: str) -> str:
    """Encode `content` as a base64 `data:` URL, for embedding in a self-contained page."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
