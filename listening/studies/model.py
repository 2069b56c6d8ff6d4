"""The `Study` model, and look-ups of studies, links and stimuli."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.errors import NotFoundError, StaleVersionError
from sikia.backends.filesystem import hash_repr
from sikia.backends.text.lexicon import Lexicon
from sikia.db.database import Database
from sikia.db.records import LinkKind, StoredStudy, StudyState
from sikia.db.studies import (
    find_stimulus_flac,
    find_study_by_link,
    find_study_by_name,
    list_stored_studies,
    lock_study_row,
)
from sikia.listening.i18n import resolve_string
from sikia.listening.studies.protocols import ANCHOR_CUTOFFS_HZ, Condition, ListeningProtocol
from sikia.listening.studies.scales import RatingScale, set_threshold
from sikia.listening.studies.settings import StudySettings

DEFAULT_PRACTICE_TRIAL_COUNT = 3
MIN_UTTERANCE_COUNT_FOR_PRACTICE = 15
PERSONAL_LABEL_PREFIX = "invited-"

# A field's alias is its key in the JSON of `studies.contents`.
_MANIFEST_CONFIG = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class UtteranceInfo(BaseModel):
    """One utterance's text, and the maxima over its stimuli from all systems."""

    model_config = _MANIFEST_CONFIG

    text: str
    category: str
    duration_s: float = Field(validation_alias="seconds", serialization_alias="seconds")
    flac_size_bytes: int = Field(validation_alias="size", serialization_alias="size")
    """Every stimulus of the utterance is padded to this size, so that file size does not identify the system."""


class StimulusManifest(BaseModel):
    """A summary of a study's preprocessed stimuli."""

    model_config = _MANIFEST_CONFIG

    systems: list[str]
    """Excludes generated stimuli: the MUSHRA anchors and the degraded stimulus."""
    utterances: dict[str, UtteranceInfo]
    """By utterance id."""
    sample_rate: int
    loudness_lufs: float
    warnings: list[str] = Field(validation_alias="notes", serialization_alias="notes")

    # The defaults below read manifests of format 0001, which may lack these keys.
    lexicon: Lexicon = {}
    """In a transcription test, a snapshot of the user's lexicon from when the study was created."""
    anchors: list[str] = list(ANCHOR_CUTOFFS_HZ)
    """In a MUSHRA test, the anchors whose cut-off is below the reference's Nyquist frequency."""
    without_reference: list[str] = []
    """The ids of the utterances that have no reference recording."""


@dataclass(frozen=True)
class Study:
    """A stored listening study, with the trial counts and conditions that follow from its settings."""

    id: int
    name: str
    state: StudyState
    settings: StudySettings
    manifest: StimulusManifest
    created_at: float = 0.0
    published_at: float | None = None

    @property
    def version(self) -> str:
        """A hash for optimistic concurrency control. A state change, revision, replacement or re-creation alters it."""
        return hash_repr(
            (self.created_at, self.state, self.settings.model_dump_json(), self.manifest.model_dump_json())
        )

    @property
    def title(self) -> str:
        """The title that listeners and visitors see. `name` is private, because it may reveal a system."""
        return resolve_string(self.settings.languages[0], self.settings.strings, "title")

    @property
    def conditions(self) -> list[Condition]:
        anchors = self.manifest.anchors if self.settings.protocol.has_anchors else []
        return _build_cached_conditions(self.settings.protocol, (*self.manifest.systems, *anchors))

    def has_stimuli(self, utterance_id: str, systems: Iterable[str]) -> bool:
        """Return whether each of `systems` has a stimulus for `utterance_id`. Only the reference may lack one."""
        return REFERENCE_SYSTEM not in systems or utterance_id not in self.manifest.without_reference

    @property
    def rating_scales(self) -> list[RatingScale]:
        protocol = self.settings.protocol
        scales = [scale for question in self.settings.questions for scale in protocol.build_scales(question)]
        return set_threshold(scales, self.settings.threshold)

    @property
    def error_rate_scorer(self) -> ErrorRateScorer:
        return ErrorRateScorer(self.settings.lang or "en", self.manifest.lexicon)

    @property
    def practice_trial_count(self) -> int:
        """The `practice` setting if given, otherwise up to the default count from the utterances left unused."""
        settings = self.settings
        if settings.practice is not None:
            return settings.practice
        utterance_count = len(self.manifest.utterances)
        if settings.trials and not settings.repeat_sentences:
            unused_count = utterance_count - settings.attention_checks - settings.trials
            return max(0, min(DEFAULT_PRACTICE_TRIAL_COUNT, unused_count))
        unused_count = utterance_count - settings.attention_checks - 1
        return max(0, min(count_default_practice_trials(utterance_count), unused_count))

    @property
    def max_test_trial_count(self) -> int:
        """The upper bound on test trials per listener. Each practice trial and attention check uses up an utterance."""
        utterance_count = len(self.manifest.utterances) - self.practice_trial_count - self.settings.attention_checks
        return utterance_count * (len(self.conditions) if self.settings.repeat_sentences else 1)

    @property
    def test_trial_count(self) -> int:
        """The number of trials per listener whose ratings enter the results."""
        return self.settings.trials or min(self.max_test_trial_count, self.settings.protocol.default_trial_count)


@dataclass(frozen=True)
class StudyLink:
    """An invitation link, with the study that it opens."""

    code: str
    kind: LinkKind
    label: str
    study: Study

    @property
    def is_open(self) -> bool:
        """Whether the link admits new listeners. A listener who has joined can finish in any state."""
        return self.study.state is StudyState.OPEN or self.kind is LinkKind.PREVIEW


def count_default_practice_trials(utterance_count: int) -> int:
    return DEFAULT_PRACTICE_TRIAL_COUNT if utterance_count >= MIN_UTTERANCE_COUNT_FOR_PRACTICE else 0


def parse_stored_study(stored: StoredStudy) -> Study:
    settings, manifest = _parse_json_columns(stored.settings_json, stored.manifest_json)
    return Study(stored.id, stored.name, stored.state, settings, manifest, stored.created_at, stored.published_at)


# Both functions are cached because every listener request loads its study again.
@lru_cache(maxsize=64)
def _parse_json_columns(settings_json: str, manifest_json: str) -> tuple[StudySettings, StimulusManifest]:
    return StudySettings.model_validate_json(settings_json), StimulusManifest.model_validate_json(manifest_json)


@lru_cache(maxsize=64)
def _build_cached_conditions(protocol: ListeningProtocol, systems: tuple[str, ...]) -> list[Condition]:
    return protocol.build_conditions(systems)


def get_study(connection: Connection, name: str) -> Study:
    """Return the study called `name`. Raise `NotFoundError`, listing the existing names, if there is none."""
    if stored := find_study_by_name(connection, name):
        return parse_stored_study(stored)
    existing_names = ", ".join(stored.name for stored in list_stored_studies(connection))
    hint = f"There are: {existing_names}." if existing_names else "There are none yet."
    raise NotFoundError(f"There is no study called {name!r}. {hint}")


def get_study_for_update(connection: Connection, name: str, expected_version: str | None = None) -> Study:
    """Lock the study called `name` until the transaction ends, check `expected_version`, and return the study."""
    lock_study_row(connection, get_study(connection, name).id)
    study = get_study(connection, name)  # Read again: another transaction may have committed before the lock.
    validate_study_version(study, expected_version)
    return study


def validate_study_version(study: Study, expected_version: str | None) -> None:
    """Raise `StaleVersionError` unless `expected_version`, the version that the user last saw, is None or current."""
    if expected_version and expected_version != study.version:
        raise StaleVersionError(
            f"{study.name} has changed since this page showed it, and is {format_study_state(study.state)} now. "
            "Nothing was done."
        )


def format_study_state(state: StudyState) -> str:
    """Return the words that complete the sentence "The study is ..."."""
    return "a draft" if state is StudyState.DRAFT else state


def get_study_link(connection: Connection, code: str) -> StudyLink:
    """Return the link with `code`. Raise `NotFoundError`, with a message for listeners, if there is none."""
    if row := find_study_by_link(connection, code):
        stored_study, link = row
        return StudyLink(link.code, link.kind, link.label, parse_stored_study(stored_study))
    raise NotFoundError("This link does not lead to a test. Check that you copied all of it.")


def load_stimulus_flac(database: Database, study: Study, system: str, utterance_id: str) -> bytes:
    """Return one stimulus as an unblinded FLAC file, for the organiser. Raise `NotFoundError` if it does not exist."""
    flac = None
    if "\0" not in system + utterance_id:  # PostgreSQL rejects NUL in a text parameter.
        with database.open_connection() as connection:
            flac = find_stimulus_flac(connection, study.id, system, utterance_id)
    if flac is None:
        raise NotFoundError(f"{study.name} has no clip for system {system!r} and utterance {utterance_id!r}.")
    return flac
