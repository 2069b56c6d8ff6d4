"""Monitoring of data collection: counts of a study's listeners and ratings, and advice on when to stop.

The analysis is imported inside functions, because the listener routes load this module and do not need pandas.
"""

from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from sikia.backends.filesystem import hash_repr
from sikia.db.database import Database
from sikia.db.listeners import count_unfinished_listeners, list_listeners
from sikia.listening.participation.eligibility import get_activity_cutoff
from sikia.listening.studies.model import Study

if TYPE_CHECKING:
    from sikia.backends.reports.formatting import Finding
    from sikia.listening.analysis.responses import ParticipationCounts, StudyResponses
    from sikia.listening.analysis.stopping import StoppingAdvice

RESULTS_CACHE_SIZE = 64


@dataclass(frozen=True)
class StudyProgress:
    counts: ParticipationCounts
    """The counts that the report states."""
    active_count: int
    """Unfinished listeners who were last seen within the inactivity timeout."""
    min_ratings_per_cell: int
    """Over the design cells, of the trials in `counts.counted_trial_count`."""
    max_ratings_per_cell: int

    def to_json(self) -> dict[str, int]:
        """Return the `progress` object of the study commands' JSON output."""
        return {
            "turned_away": self.counts.turned_away_count,
            "joined": self.counts.started_count,
            "finished": self.counts.finished_count,
            "active": self.active_count,
            "excluded": self.counts.excluded_count,
            "counted": self.counts.counted_listener_count,
            "trials": self.counts.counted_trial_count,
            "fewest_per_cell": self.min_ratings_per_cell,
            "most_per_cell": self.max_ratings_per_cell,
        }


@dataclass(frozen=True)
class StudyAdvice:
    """Whether a study needs more listeners."""

    finding: Finding
    """The advice in words, as the report gives it."""
    stopping: StoppingAdvice | None
    """None if the analysis is fixed-sample."""
    should_stop: bool

    def to_json(self) -> dict[str, object] | None:
        """Return the `stopping` object of the study commands' JSON output."""
        return asdict(self.stopping) | {"advice": self.finding.claim} if self.stopping else None


@dataclass(frozen=True)
class _ResultsKey:
    """A cache key that compares by `results_version` alone, and carries the arguments of the cached computation."""

    results_version: str
    database: Database = field(compare=False)
    study: Study = field(compare=False)

    @classmethod
    def from_study(cls, database: Database, study: Study) -> _ResultsKey:
        return cls(get_results_version(database, study), database, study)

    def load_responses(self) -> StudyResponses:
        from sikia.listening.analysis.responses import query_study_responses

        with self.database.open_connection() as connection:
            return query_study_responses(connection, self.study)


def get_results_version(database: Database, study: Study) -> str:
    """Return a hash that changes with the study, and with each join, answer, exclusion and deletion."""
    with database.open_connection() as connection:
        listeners = list_listeners(connection, study.id)
    # `seen_at` distinguishes the answers given after a restore from those that the restore discarded.
    listener_states = [
        (
            listener.name,
            listener.answered_count,
            listener.seen_at,
            listener.exclusion_reason,
            listener.exclusion_category,
        )
        for listener in listeners
    ]
    return hash_repr((study.version, study.published_at, listener_states))


def get_study_progress(database: Database, study: Study) -> StudyProgress:
    """Count the listeners and trials of `study`. Only `active_count` is recomputed while the results are unchanged."""
    counts, cell_counts = _count_responses(_ResultsKey.from_study(database, study))
    return StudyProgress(counts, count_recent_listeners(database, study), min(cell_counts), max(cell_counts))


@lru_cache(maxsize=RESULTS_CACHE_SIZE)
def _count_responses(key: _ResultsKey) -> tuple[ParticipationCounts, frozenset[int]]:
    """Return the participation counts, and the distinct numbers of counted trials that the design cells have."""
    study = key.study
    responses = key.load_responses()
    trials = responses.get_ratings().frame.drop_duplicates(["listener", "position"])
    trial_counts = Counter(map(_build_cell_key, trials["utterance"], trials["shown"], strict=True))
    return responses.counts, frozenset(
        trial_counts[_build_cell_key(utterance_id, ", ".join(condition))]
        for utterance_id in study.manifest.utterances
        for condition in study.conditions
        if study.has_stimuli(utterance_id, condition)
    )


def _build_cell_key(utterance_id: str, shown_systems: str) -> tuple[str, frozenset[str]]:
    """Identify a design cell regardless of presentation order. `shown_systems` is the `shown` column's value."""
    return utterance_id, frozenset(shown_systems.split(", "))


def count_recent_listeners(database: Database, study: Study) -> int:
    """Count the unfinished listeners who were last seen within the inactivity timeout."""
    with database.open_connection() as connection:
        return count_unfinished_listeners(connection, study.id, active_since=get_activity_cutoff())


def count_in_progress_listeners(database: Database, study: Study) -> int:
    """Count the listeners with unanswered trials, who must restart if the study's design changes."""
    with database.open_connection() as connection:
        return count_unfinished_listeners(connection, study.id)


def get_stopping_advice(database: Database, study: Study) -> StudyAdvice:
    """Analyse the screened ratings of `study`. The result is cached until `get_results_version` changes."""
    return _compute_stopping_advice(_ResultsKey.from_study(database, study))


@lru_cache(maxsize=RESULTS_CACHE_SIZE)
def _compute_stopping_advice(key: _ResultsKey) -> StudyAdvice:
    from sikia.listening.analysis.findings import describe_stopping
    from sikia.listening.analysis.stopping import StoppingStatus
    from sikia.listening.analysis.summary import summarise_ratings

    summary = summarise_ratings(key.load_responses().get_ratings())
    should_stop = summary.stopping is not None and summary.stopping.status is not StoppingStatus.CONTINUE
    return StudyAdvice(describe_stopping(summary), summary.stopping, should_stop)
