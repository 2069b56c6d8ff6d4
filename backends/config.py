"""Process configuration. Each entry point reads it from the environment once, and passes it down as an argument."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import platformdirs

from sikia.backends.errors import InputError

DEFAULT_SEED = 1234
# More threads would contend for the GIL, since a vocoder runs Python code between its matrix products.
MAX_THREAD_COUNT = 8


@dataclass(frozen=True)
class ModelConfig:
    """Settings for downloading and running models. A process loads each model once per distinct `ModelConfig`."""

    cache_directory: Path
    """Holds files that can be regenerated, such as converted models."""
    requested_thread_count: int = 0
    """Inference threads per model. 0 selects each runtime's default."""
    allow_download: bool = True

    @property
    def thread_count(self) -> int:
        """A positive thread count, for runtimes that have no default."""
        return self.requested_thread_count or min(MAX_THREAD_COUNT, os.process_cpu_count() or 1)


@dataclass(frozen=True)
class Config:
    """The settings of the `SIKIA_*` environment variables."""

    data_directory: Path
    """Holds user data: the database, installed voices, the lexicon and the organiser key."""
    models: ModelConfig
    database_url: str = field(default="", repr=False)
    """An SQLAlchemy URL. If empty, the database is an SQLite file in `data_directory`."""
    organiser_key: str | None = field(default=None, repr=False)
    """If None, a random key is generated and stored in `data_directory`."""
    api_key: str = field(default="", repr=False)
    """If empty, the HTTP API requires no authentication."""
    allowed_origins: tuple[str, ...] = ()
    """The origins that may make cross-origin (CORS) requests to the HTTP API."""

    @classmethod
    def from_environment(cls, data_directory: Path | None = None) -> Self:
        """Read the environment variables. `data_directory` overrides `SIKIA_DATA`."""
        thread_setting = os.environ.get("SIKIA_THREADS") or "0"
        if not thread_setting.isdecimal():
            raise InputError(f"SIKIA_THREADS must be a non-negative integer or unset, got {thread_setting!r}.")
        cache_path = os.environ.get("SIKIA_CACHE") or platformdirs.user_cache_dir("sikia", appauthor=False)
        data_path = os.environ.get("SIKIA_DATA") or platformdirs.user_data_dir("sikia", appauthor=False)
        origins = os.environ.get("SIKIA_ORIGINS", "").replace(",", " ").split()
        return cls(
            data_directory=data_directory or Path(data_path),
            models=ModelConfig(Path(cache_path), requested_thread_count=int(thread_setting)),
            database_url=os.environ.get("SIKIA_DATABASE", ""),
            organiser_key=os.environ.get("SIKIA_KEY"),
            api_key=os.environ.get("SIKIA_API_KEY", "").strip(),
            allowed_origins=tuple(origin.rstrip("/").lower() for origin in origins),
        )

    def create_data_directory(self) -> None:
        """Create `data_directory` if it is missing, with access for its owner only."""
        self.data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
