"""The manifest of a render.

The fields of `RenderedLine`, `LineTimestamps` and `RenderedChapter` are keys in manifest.json. Their `audio` paths are
relative to the output directory.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from sikia.backends.evaluation.quality_checks import CerThreshold
from sikia.backends.tts.metadata import Provenance


@dataclass(frozen=True)
class RenderedLine:
    """The best attempt at one line of the script."""

    id: str
    text: str
    audio: str | None
    passed: bool
    attempts: int
    """The number of attempts in the last run that synthesised the line."""
    flags: tuple[str, ...]
    transcript: str | None
    error: str | None
    """Why the line has no audio."""
    cer: float | None
    unread: tuple[str, ...]
    """Text that the front end could not verbalise."""
    accepted: bool = False
    """Whether the user passed the line despite its flags."""


@dataclass(frozen=True)
class LineTimestamps:
    """The position of a line's speech in its chapter's audio file."""

    id: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class RenderedChapter:
    chapter: str
    audio: str | None
    passed: bool
    times: tuple[LineTimestamps, ...] = ()


@dataclass(frozen=True)
class RenderManifest:
    provenance: Provenance
    lang: str
    recogniser: str
    recogniser_weights: str
    cer_threshold: CerThreshold
    chapters: list[RenderedChapter]
    lines: list[RenderedLine]

    @property
    def failed_lines(self) -> list[RenderedLine]:
        return [line for line in self.lines if not line.passed]

    def resolve_paths(self, output_directory: Path) -> Self:
        """Return a copy in which every audio path is prefixed with `output_directory`."""

        def resolve_path(relative_path: str | None) -> str | None:
            return str(output_directory / relative_path) if relative_path else None

        return replace(
            self,
            chapters=[replace(chapter, audio=resolve_path(chapter.audio)) for chapter in self.chapters],
            lines=[replace(line, audio=resolve_path(line.audio)) for line in self.lines],
        )

    def to_json(self) -> dict[str, object]:
        return {
            **asdict(self.provenance),
            "lang": self.lang,
            "recogniser": self.recogniser,
            "recogniser_weights": self.recogniser_weights,
            "error_limit": self.cer_threshold.character_error_rate,
            "error_limit_basis": self.cer_threshold.basis,
            "failed": [line.id for line in self.failed_lines],
            "chapters": [asdict(chapter) for chapter in self.chapters],
            "lines": [asdict(line) for line in self.lines],
        }
