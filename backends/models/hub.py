"""Downloads from the Hugging Face hub, with progress reporting and actionable errors."""

import errno
import io
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sikia.backends.config import ModelConfig
from sikia.backends.errors import ModelError
from sikia.backends.filesystem import hash_repr, write_atomically

BYTES_PER_MB = 1_000_000
# A full, forbidden or read-only file system.
DISK_ERROR_NUMBERS = (errno.ENOSPC, errno.EACCES, errno.EROFS)

# Called with a status message and the fraction downloaded, or None if unknown. An empty message marks the end.
type DownloadProgressCallback = Callable[[str, float | None], None]


class ModelNotDownloadedError(ModelError):
    """A model is not in the hub cache, and `ModelConfig.allow_download` is off. Each interface adds its remedy."""


def _print_progress(message: str, _fraction: float | None) -> None:
    if sys.stderr.isatty():
        print(f"\x1b[K{message}", end="\r", file=sys.stderr, flush=True)


# A context variable, because any engine can start a download while it loads, far below the caller that shows progress.
_progress_callback: ContextVar[DownloadProgressCallback] = ContextVar("download_progress", default=_print_progress)


@contextmanager
def track_download_progress(callback: DownloadProgressCallback) -> Generator[None]:
    """Send the progress of downloads that start inside the block to `callback`, instead of to the terminal."""
    token = _progress_callback.set(callback)
    try:
        yield
    finally:
        _progress_callback.reset(token)


@dataclass(frozen=True)
class HubModel:
    """A fixed set of files in one hub repository, downloaded on first use."""

    title: str
    repo: str
    files: tuple[str, ...]
    size_mb: int

    @property
    def is_cached(self) -> bool:
        return all(self._find_cached_file(file) for file in self.files)

    def get_file_path(self, file: str, config: ModelConfig) -> Path:
        """Return the path of `file` in the hub cache, downloading the model if necessary.

        Raises:
            ModelNotDownloadedError: A file is missing and `config.allow_download` is off.
        """
        if not (config.allow_download or self.is_cached):
            raise ModelNotDownloadedError(f"{self.title} is not on this server yet.")
        return self.download() / file

    def download(self) -> Path:
        """Return the snapshot directory of the model. The network is used only if a file is missing."""
        if self.is_cached and (cached_path := self._find_cached_file(self.files[0])):
            return _get_snapshot_directory(cached_path, self.files[0])
        title = f"{self.title} ({self.size_mb} MB)"
        return download_repository_files(self.repo, self.files, title, check_connection=True)

    def build_corruption_error(self) -> ModelError:
        return ModelError(
            f"The cached copy of {self.title} is damaged. Remove it with `hf cache rm model/{self.repo}`, "
            "and it will be downloaded again."
        )

    def _find_cached_file(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        cached_path = try_to_load_from_cache(self.repo, file)
        return Path(cached_path) if isinstance(cached_path, str) else None


def resolve_model_directory(source: str, patterns: Sequence[str], config: ModelConfig) -> Path:
    """Return `source` if it is a local directory, or else the snapshot of the hub repository `source`.

    The files that match `patterns` are downloaded once. Later calls do not use the network.
    """
    if (local_directory := Path(source).expanduser()).is_dir():
        return local_directory
    pointer_file = config.cache_directory / "fetched" / hash_repr((source, patterns))
    if not (pointer_file.exists() and Path(pointer_file.read_text(encoding="utf-8")).is_dir()):
        snapshot_directory = download_repository_files(source, patterns, title=source)
        write_atomically(pointer_file, str(snapshot_directory).encode())
    return Path(pointer_file.read_text(encoding="utf-8"))


def download_repository_files(
    repo: str, files: Sequence[str], title: str = "The model", check_connection: bool = False
) -> Path:
    """Download `files` into the hub cache and return the snapshot directory.

    Args:
        repo: A hub id, `owner/name`.
        files: Paths inside the repository, or glob patterns.
        title: The name of the model in error messages.
        check_connection: Request the metadata of `files[0]` first. Offline, that fails at once, whereas a download
            retries for about 30 s.

    Raises:
        ModelError: The download failed. The message gives the cause and the remedy.
    """
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, snapshot_download

    report_progress = _progress_callback.get()
    tqdm_class = _create_tqdm_class(report_progress)
    try:
        if check_connection:
            get_hf_file_metadata(hf_hub_url(repo, files[0]))
        if any("*" in file for file in files):
            return Path(snapshot_download(repo, allow_patterns=list(files), tqdm_class=tqdm_class))
        cached_paths = [Path(hf_hub_download(repo, file, tqdm_class=tqdm_class)) for file in files]
        return _get_snapshot_directory(cached_paths[-1], files[-1])
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        raise ModelError(
            f"{title} is not on this computer and could not be downloaded from huggingface.co/{repo}. "
            f"{_describe_download_error(error)}"
        ) from error
    finally:
        report_progress("", None)


def _get_snapshot_directory(cached_path: Path, path_in_repository: str) -> Path:
    return cached_path.parents[path_in_repository.count("/")]


def _create_tqdm_class(report_progress: DownloadProgressCallback) -> Any:
    """Return a tqdm subclass that reports to `report_progress` and draws nothing.

    The hub client creates several bars for one download, so the byte bar that is furthest along is reported.
    """
    from huggingface_hub.utils.tqdm import tqdm

    byte_bars = []

    class CallbackProgressBar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options |= {"disable": False, "file": io.StringIO()}
            super().__init__(*arguments, **options)  # type: ignore[no-untyped-call]
            if self.unit == "B":
                byte_bars.append(self)

        def display(self, *_: Any, **__: Any) -> None:
            downloaded_bytes, total_bytes = max(((bar.n, bar.total or 0) for bar in byte_bars), default=(0, 0))
            if total_bytes >= BYTES_PER_MB:
                report_progress(
                    f"Downloading: {downloaded_bytes / BYTES_PER_MB:,.0f} of {total_bytes / BYTES_PER_MB:,.0f} MB",
                    downloaded_bytes / total_bytes,
                )

    return CallbackProgressBar


def _describe_download_error(error: BaseException) -> str:
    """Return the cause of `error` and its remedy. The hub client wraps the root cause, so the chain is searched."""
    from huggingface_hub import errors

    cause: BaseException | None = error
    while cause:
        status_code = getattr(getattr(cause, "response", None), "status_code", None)
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE disables downloads. Unset it, and try again."
        if isinstance(cause, errors.GatedRepoError):
            return "The repository is gated. Accept its terms on that page, run `hf auth login`, and try again."
        if isinstance(cause, errors.HFValidationError) or status_code in (401, 403, 404):
            return "The hub has no such model, or denies access to it. Check the name."
        if status_code:
            return f"The hub answered with HTTP {status_code}. Try again later."
        if isinstance(cause, OSError) and cause.errno in DISK_ERROR_NUMBERS:
            return f"The files cannot be saved: {cause.strerror}. Check the disk that holds the Hugging Face cache."
        cause = cause.__cause__
    return "The hub cannot be reached. Check your connection, and try again."
