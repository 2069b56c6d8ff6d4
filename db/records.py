"""The records that queries accept and return. `schema.py` defines their tables.

Enum values are stored in the database, so changing one needs a migration. Timestamps (`*_at`) are Unix times.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class StudyState(StrEnum):
    """A study's lifecycle state. `listening.studies.management.STATE_TRANSITIONS` lists the allowed transitions."""

    DRAFT = "draft"
    OPEN = "open"
    CLOSED = "closed"
    PUBLISHED = "published"


class LinkKind(StrEnum):
    SHARED = "shared"
    """One link for any number of listeners."""
    PERSONAL = "personal"
    """Identifies one listener, who can resume in any browser."""
    PREVIEW = "preview"
    """Works in every study state, and stores no ratings."""


class TrialRole(StrEnum):
    """The purpose of a trial. Only ratings of `TEST` trials enter the results."""

    TEST = "test"
    PRACTICE = "practice"
    ATTENTION = "attention"
    REPEAT = "repeat"
    VOLUME = "volume"
    HEADPHONE_EXAMPLE = "headphone example"
    HEADPHONES = "headphones"


class RejectionReason(StrEnum):
    """Why a listener's test ended early. Each value is also the locale key of the message that the listener sees."""

    NOT_QUALIFIED = "not_qualified"
    NO_HEADPHONES = "no_headphones"
    NOT_PLAYED = "not_played"


class ExclusionCategory(StrEnum):
    """Why the organiser excluded a listener. Public outputs state the category, and never the free-text reason."""

    INELIGIBLE = "ineligible"
    INATTENTIVE = "inattentive"
    TECHNICAL = "technical"
    DUPLICATE = "duplicate"
    TEST = "test"
    OTHER = "other"

    @property
    def description(self) -> str:
        """A phrase that completes "The listener was excluded for ..."."""
        return _EXCLUSION_DESCRIPTIONS[self]


_EXCLUSION_DESCRIPTIONS = {
    ExclusionCategory.INELIGIBLE: "not meeting the eligibility criteria",
    ExclusionCategory.INATTENTIVE: "inattentive answers",
    ExclusionCategory.TECHNICAL: "a technical problem",
    ExclusionCategory.DUPLICATE: "taking part more than once",
    ExclusionCategory.TEST: "being a test run",
    ExclusionCategory.OTHER: "another reason",
}


@dataclass(frozen=True)
class StoredStudy:
    """A row of `studies`, with its JSON columns unparsed."""

    id: int
    name: str
    state: StudyState
    settings_json: str
    manifest_json: str
    created_at: float
    published_at: float | None


@dataclass(frozen=True)
class StudyCounts:
    """The size of one study in a database or backup, excluding previews."""

    name: str
    listener_count: int
    """The listeners who started: those whom the questionnaire rejected are not counted."""
    rating_count: int
    withdrawn_count: int = 0
    """After a restore: the backup's listeners who were left out because they had withdrawn or been forgotten."""


@dataclass(frozen=True)
class StoredLink:
    """A row of `links`. `code` is the random part of the URL path `/l/CODE`."""

    code: str
    kind: LinkKind
    label: str = ""
    """Identifies the owner of a personal link, and becomes that listener's `external_id`."""


@dataclass(frozen=True)
class Stimulus:
    """One system's preprocessed audio for one utterance: a row of `clips`."""

    system: str
    utterance_id: str
    metadata: Mapping[str, str | float]
    """Provenance and preprocessing parameters, which are exported as a row of clips.csv."""
    flac: bytes


@dataclass(frozen=True)
class NewListener:
    name: str
    """A random pseudonym, which identifies the listener in exports."""
    token: str
    """The secret that the listener's browser authenticates with."""
    external_id: str | None
    """A crowdsourcing platform's worker id, or the label of a personal link."""
    is_preview: bool
    language: str
    about: Mapping[str, str]
    """The listener's questionnaire answers, by question id."""


@dataclass(frozen=True)
class Listener(NewListener):
    id: int
    joined_at: float
    seen_at: float
    """The time of the latest answer, or of joining if there is none."""
    answered_count: int
    trial_count: int
    rejection_reason: RejectionReason | None
    exclusion_reason: str | None
    """Private free text. Set if the organiser excluded this listener from the results."""
    exclusion_category: ExclusionCategory | None
    """Set whenever `exclusion_reason` is."""

    @property
    def has_finished(self) -> bool:
        return self.answered_count == self.trial_count


@dataclass(frozen=True)
class SpeechTrial:
    """A trial in which the listener rates one utterance from one or more systems."""

    role: TrialRole
    utterance: str
    systems: tuple[str, ...]
    """In presentation order."""
    is_retry: bool = False
    """Whether this trial repeats one whose audio failed to play."""


@dataclass(frozen=True)
class VolumeStep:
    """A trial in which the listener sets the playback volume."""

    role = TrialRole.VOLUME


@dataclass(frozen=True)
class HeadphoneRound:
    """One round of the headphone check: three noise bursts, of which one contains a Huggins pitch."""

    correct_burst: int
    role = TrialRole.HEADPHONES


@dataclass(frozen=True)
class HeadphoneExample:
    """A demonstration round of the headphone check, in which the listener is told the answer."""

    correct_burst = 2
    role = TrialRole.HEADPHONE_EXAMPLE


Trial = SpeechTrial | VolumeStep | HeadphoneExample | HeadphoneRound


@dataclass(frozen=True)
class Rating:
    """One score for one system. The field names are the column names of `ratings`."""

    question: str
    system: str
    score: float
    against: str | None = None
    """The other system of a paired comparison. A higher score favours `system`."""
    text: str | None = None
    """The transcript in a transcription test, or the marked words in a word-marking test."""


@dataclass(frozen=True)
class TrialResult:
    """The stored form of a listener's answer to one trial."""

    answer_id: str | None
    """The client's idempotency key. Clients before format 0003 sent none."""
    ratings: tuple[Rating, ...]
    chosen_burst: int | None
    is_unplayable: bool
    comment: str
    play_count: int
    response_time_s: float


class DesignCell(NamedTuple):
    """One utterance in one condition: the unit over which trial assignment balances ratings."""

    utterance: str
    systems: tuple[str, ...]


class AnswerRow(NamedTuple):
    """An answered trial joined with one of its ratings. The last five fields are None if the trial has no rating.

    The field names are the column names in SQL and in exports.
    """

    listener: str
    position: int
    role: TrialRole
    utterance: str | None
    systems: list[str] | None
    is_retry: bool
    correct_burst: int | None
    chosen_burst: int | None
    answered_at: float
    unplayable: bool
    comment: str
    plays: int
    seconds: float
    question: str | None
    system: str | None
    against: str | None
    score: float | None
    text: str | None
