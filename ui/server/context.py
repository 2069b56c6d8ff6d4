"""The state that all routes and tabs of one server share."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.pronunciation.types import Scorer
from sikia.backends.scheduler import Scheduler
from sikia.backends.tts.registry import VoiceRegistry
from sikia.backends.tts.service import SynthesisService
from sikia.db.database import Database
from sikia.ui.examples import EXAMPLE_SENTENCES

PUBLIC_URL_PATTERN = re.compile(r"https?://[\w.:\[\]-]+(/[\w.~-]+)*/?")
ORIGIN_PATTERN = re.compile(r"\*|[a-z-]+://[\w.:\[\]-]+")


@dataclass(frozen=True)
class AppContext:
    """One server's configuration, database, scheduler and services."""

    config: Config
    database: Database
    organiser_key: str = field(repr=False)
    public_url: str = ""
    wavlm_scorer: Scorer | None = None
    host: str = "127.0.0.1"
    """The address that the server socket is bound to."""
    scheduler: Scheduler = field(default_factory=Scheduler)

    def __post_init__(self) -> None:
        if self.public_url and not PUBLIC_URL_PATTERN.fullmatch(self.public_url):
            raise InputError(
                "The public URL must look like https://example.org or https://example.org/sikia, "
                f"got {self.public_url!r}."
            )
        for origin in self.config.allowed_origins:
            if not ORIGIN_PATTERN.fullmatch(origin):
                raise InputError(
                    f"Each origin in SIKIA_ORIGINS must look like https://example.org, with no path, got {origin!r}."
                )

    @cached_property
    def synthesis(self) -> SynthesisService:
        """The synthesis service for visitors: public voices only, with the audio caches."""
        return SynthesisService.create_for_server(self.config, EXAMPLE_SENTENCES)

    @property
    def voice_registry(self) -> VoiceRegistry:
        return self.synthesis.registry

    @property
    def path_prefix(self) -> str:
        """The path that a reverse proxy serves the app under, such as "/sikia". Empty at the root."""
        return urlsplit(self.public_url).path.rstrip("/")
