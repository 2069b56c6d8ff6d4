"""Queries on the `trials` and `ratings` tables."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache

from sqlalchemy import ColumnElement, Connection, Text, and_, bindparam, cast, func, insert, or_, select, update

from sikia.db.listeners import IS_ELIGIBLE, is_study_participant
from sikia.db.records import (
    AnswerRow,
    DesignCell,
    HeadphoneExample,
    HeadphoneRound,
    SpeechTrial,
    Trial,
    TrialResult,
    TrialRole,
    VolumeStep,
)
from sikia.db.schema import listeners, ratings, trials

# In the order of the parameters of `_build_trial`.
_SELECT_TRIALS = select(*trials.c["role", "utterance", "systems", "correct_burst", "is_retry"])
_RATING_JOIN_CONDITION = and_(ratings.c.listener_id == trials.c.listener_id, ratings.c.position == trials.c.position)

# Built once, because every answer and audio request runs these statements. The bind parameters have a prefix because
# UPDATE reserves the column names for its SET clause.
_HAS_TRIAL_KEY = and_(
    trials.c.listener_id == bindparam("key_listener_id"), trials.c.position == bindparam("key_position")
)
_SELECT_TRIAL = _SELECT_TRIALS.where(_HAS_TRIAL_KEY)
_UPDATE_TRIAL = update(trials).where(_HAS_TRIAL_KEY)
_ADVANCE_LISTENER = update(listeners).where(
    listeners.c.id == bindparam("key_listener_id"), listeners.c.answered == bindparam("key_position")
)
_INSERT_RATINGS = insert(ratings)


def insert_trials(
    connection: Connection, listener_id: int, new_trials: Sequence[Trial], first_position: int = 0
) -> None:
    """Insert `new_trials` at consecutive positions. The caller keeps `listeners.total` consistent."""
    # A bulk insert needs the same keys in every row, and each trial type has different fields.
    defaults = {"utterance": None, "systems": None, "correct_burst": None, "is_retry": False}
    rows = [
        defaults | asdict(trial) | {"listener_id": listener_id, "position": position, "role": trial.role}
        for position, trial in enumerate(new_trials, first_position)
    ]
    if rows:
        connection.execute(insert(trials), rows)


def append_trial(connection: Connection, listener_id: int, trial: Trial) -> None:
    """Add `trial` to the end of the listener's test, and increment their trial count."""
    statement = update(listeners).where(listeners.c.id == listener_id).values(total=listeners.c.total + 1)
    trial_count = connection.execute(statement.returning(listeners.c.total)).scalar_one()
    insert_trials(connection, listener_id, [trial], first_position=trial_count - 1)


def get_trial(connection: Connection, listener_id: int, position: int) -> Trial:
    return _build_trial(*connection.execute(_SELECT_TRIAL, _build_trial_key(listener_id, position)).one())


def list_trials(connection: Connection, listener_id: int) -> list[Trial]:
    """Return the listener's trials, sorted by position."""
    query = _SELECT_TRIALS.where(trials.c.listener_id == listener_id).order_by(trials.c.position)
    return [_build_trial(*row) for row in connection.execute(query)]


def _build_trial_key(listener_id: int, position: int) -> dict[str, int]:
    return {"key_listener_id": listener_id, "key_position": position}


def _build_trial(role: TrialRole, utterance: str, systems: list[str], correct_burst: int, is_retry: bool) -> Trial:
    match role:
        case TrialRole.VOLUME:
            return VolumeStep()
        case TrialRole.HEADPHONE_EXAMPLE:
            return HeadphoneExample()
        case TrialRole.HEADPHONES:
            return HeadphoneRound(correct_burst)
        case _:
            return SpeechTrial(role, utterance, tuple(systems), is_retry)


def save_trial_result(connection: Connection, listener_id: int, position: int, result: TrialResult) -> bool:
    """Store `result` if `position` is the listener's next unanswered trial, and return whether it was stored.

    The check is a compare-and-swap on `listeners.answered`, so exactly one of several concurrent requests succeeds.
    """
    now = time.time()
    trial_key = _build_trial_key(listener_id, position)
    if not connection.execute(_ADVANCE_LISTENER, trial_key | {"answered": position + 1, "seen_at": now}).rowcount:
        return False
    trial_values = {
        "answered_at": now,
        "answer_id": result.answer_id,
        "chosen_burst": result.chosen_burst,
        "unplayable": result.is_unplayable,
        "comment": result.comment,
        "plays": result.play_count,
        "seconds": result.response_time_s,
    }
    connection.execute(_UPDATE_TRIAL, trial_key | trial_values)
    if result.ratings:
        rows = [{"listener_id": listener_id, "position": position, **asdict(rating)} for rating in result.ratings]
        connection.execute(_INSERT_RATINGS, rows)
    return True


def is_duplicate_result(connection: Connection, listener_id: int, position: int, result: TrialResult) -> bool:
    """Return whether `result` is a retransmission of the answer stored at `position`, by its idempotency key."""
    query = select(trials.c.answer_id, trials.c.seconds).where(_HAS_TRIAL_KEY)
    stored = connection.execute(query, _build_trial_key(listener_id, position)).first()
    if stored is None:
        return False
    if stored.answer_id is None or result.answer_id is None:
        # Answers from before format 0003, stored or still queued in a browser, have no id. Their key is the response
        # time, which has millisecond resolution.
        return bool(stored.seconds == result.response_time_s)
    return bool(stored.answer_id == result.answer_id)


def count_failed_headphone_rounds(connection: Connection, listener_id: int) -> int:
    """Count the answered headphone rounds in which the chosen burst is wrong or missing."""
    is_answered_round = and_(trials.c.role == TrialRole.HEADPHONES, trials.c.answered_at.is_not(None))
    is_wrong = trials.c.chosen_burst.is_distinct_from(trials.c.correct_burst)
    return _count_trials(connection, listener_id, is_answered_round, is_wrong)


def count_failed_retries(connection: Connection, listener_id: int) -> int:
    """Count the trials whose audio failed to play on the retry too."""
    return _count_trials(connection, listener_id, trials.c.is_retry, trials.c.unplayable)


def get_unplayable_play_counts(connection: Connection, listener_id: int) -> dict[Trial, int]:
    """Return the play count of each trial that the listener reported as unplayable at its first presentation."""
    query = _SELECT_TRIALS.add_columns(trials.c.plays).where(
        trials.c.listener_id == listener_id, trials.c.unplayable, ~trials.c.is_retry
    )
    return {_build_trial(*columns): play_count for *columns, play_count in connection.execute(query)}


def _count_trials(connection: Connection, listener_id: int, *filters: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(trials.c.listener_id == listener_id, *filters)).scalar_one()


def has_ratings(connection: Connection, study_id: int) -> bool:
    query = select(ratings.c.score).join(listeners).where(is_study_participant(study_id)).limit(1)
    return connection.execute(query).first() is not None


def count_rated_trials(connection: Connection, study_id: int) -> int:
    """Count the test trials that eligible listeners have rated."""
    query = (
        select(func.count())
        .select_from(trials.join(listeners))
        .where(is_study_participant(study_id), IS_ELIGIBLE, trials.c.role == TrialRole.TEST, ~trials.c.unplayable)
    )
    return connection.execute(query).scalar_one()


def count_ratings_per_cell(connection: Connection, study_id: int, active_since: float) -> dict[DesignCell, int]:
    """Count each design cell's test trials from eligible listeners, both rated and pending.

    A pending trial counts only if its listener was last seen at or after `active_since` (Unix time).
    """
    is_rated = ~trials.c.unplayable  # NULL, and so not true, while the trial is unanswered.
    is_pending = and_(trials.c.answered_at.is_(None), listeners.c.seen_at >= active_since)
    # `systems` is fetched as text and parsed through a cache: in a large study, parsing the JSON of every cell would
    # take longer than the query.
    cell_columns = trials.c.utterance, cast(trials.c.systems, Text)
    query = (
        select(*cell_columns, func.count())
        .select_from(trials.join(listeners))
        .where(is_study_participant(study_id), IS_ELIGIBLE, trials.c.role == TrialRole.TEST, or_(is_rated, is_pending))
        .group_by(*cell_columns)
    )
    return {
        DesignCell(utterance, _parse_systems(systems_json)): count
        for utterance, systems_json, count in connection.execute(query)
    }


@lru_cache(maxsize=100_000)
def _parse_systems(systems_json: str) -> tuple[str, ...]:
    return tuple(json.loads(systems_json))


def list_systems_by_mean_score(connection: Connection, study_id: int, question_id: str) -> list[str]:
    """Return the systems that have ratings for `question_id`, by ascending mean score."""
    query = (
        select(ratings.c.system)
        .join(listeners)
        .where(is_study_participant(study_id), ratings.c.question == question_id)
        .group_by(ratings.c.system)
        .order_by(func.avg(ratings.c.score))
    )
    return list(connection.scalars(query))


def list_answer_rows(connection: Connection, study_id: int) -> list[AnswerRow]:
    """Return one row per rating, and one row for each answered trial that has no rating."""
    columns = {"listener": listeners.c.name, **ratings.c, **trials.c}
    query = (
        select(*(columns[name] for name in AnswerRow._fields))
        .select_from(listeners.join(trials).outerjoin(ratings, _RATING_JOIN_CONDITION))
        .where(is_study_participant(study_id), trials.c.answered_at.is_not(None))
        .order_by(listeners.c.id, trials.c.position, ratings.c.question, ratings.c.system)
    )
    return [AnswerRow(*row) for row in connection.execute(query)]
