"""Queries on the `listeners` table."""

import time

from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, func, insert, or_, select, update

from sikia.db.records import ExclusionCategory, Listener, NewListener, RejectionReason
from sikia.db.schema import listeners, trials

# Neither rejected during the test nor excluded by the organiser.
IS_ELIGIBLE = and_(listeners.c.refusal.is_(None), listeners.c.excluded_for.is_(None))

# In the order of the fields of `Listener`.
_LISTENER_COLUMNS = listeners.c[
    "name",
    "token",
    "external_id",
    "preview",
    "language",
    "about",
    "id",
    "joined_at",
    "seen_at",
    "answered",
    "total",
    "refusal",
    "excluded_for",
    "exclusion_category",
]
_SELECT_LISTENERS = select(*_LISTENER_COLUMNS)
# Built once, because every answer and audio request runs this statement.
_SELECT_BY_TOKEN = _SELECT_LISTENERS.where(
    listeners.c.token == bindparam("token"), listeners.c.study_id == bindparam("study_id")
)


def is_study_participant(study_id: int) -> ColumnElement[bool]:
    """Build the WHERE clause that selects a study's listeners, except those who joined by the preview link."""
    return and_(listeners.c.study_id == study_id, ~listeners.c.preview)


def insert_listener(connection: Connection, study_id: int, listener: NewListener, trial_count: int) -> Listener:
    now = time.time()
    statement = insert(listeners).values(
        study_id=study_id,
        name=listener.name,
        token=listener.token,
        external_id=listener.external_id,
        preview=listener.is_preview,
        language=listener.language,
        about=listener.about,
        joined_at=now,
        seen_at=now,
        answered=0,
        total=trial_count,
    )
    return Listener(*connection.execute(statement.returning(*_LISTENER_COLUMNS)).one())


def find_listener_by_token(connection: Connection, study_id: int, token: str) -> Listener | None:
    row = connection.execute(_SELECT_BY_TOKEN, {"study_id": study_id, "token": token}).first()
    return Listener(*row) if row else None


def find_listener_by_external_id(connection: Connection, study_id: int, external_id: str) -> Listener | None:
    query = _SELECT_LISTENERS.where(is_study_participant(study_id), listeners.c.external_id == external_id)
    row = connection.execute(query).first()
    return Listener(*row) if row else None


def find_listener_by_name(connection: Connection, study_id: int, name: str) -> Listener | None:
    """Return the listener whose pseudonym is `name`, or else the listener whose external id is."""
    row = connection.execute(
        _SELECT_LISTENERS.where(listeners.c.study_id == study_id, listeners.c.name == name)
    ).first()
    return Listener(*row) if row else find_listener_by_external_id(connection, study_id, name)


def list_listeners(connection: Connection, study_id: int) -> list[Listener]:
    """Return the study's listeners in order of joining, excluding previews."""
    query = _SELECT_LISTENERS.where(is_study_participant(study_id)).order_by(listeners.c.id)
    return [Listener(*row) for row in connection.execute(query)]


def count_listeners(connection: Connection, study_id: int) -> int:
    """Count the study's listeners, excluding previews."""
    return _count_matching_listeners(connection, study_id)


def count_active_listeners(connection: Connection, study_id: int, active_since: float) -> int:
    """Count the eligible listeners who have finished, or were last seen at or after `active_since` (Unix time)."""
    is_active = or_(listeners.c.answered == listeners.c.total, listeners.c.seen_at >= active_since)
    return _count_matching_listeners(connection, study_id, is_active, IS_ELIGIBLE)


def count_finished_listeners(connection: Connection, study_id: int) -> int:
    """Count the eligible listeners who have answered every trial."""
    return _count_matching_listeners(connection, study_id, listeners.c.answered == listeners.c.total, IS_ELIGIBLE)


def count_unfinished_listeners(connection: Connection, study_id: int, active_since: float = 0) -> int:
    """Count the listeners who have unanswered trials, and were last seen at or after `active_since` (Unix time)."""
    is_unfinished = listeners.c.answered < listeners.c.total
    return _count_matching_listeners(connection, study_id, is_unfinished, listeners.c.seen_at >= active_since)


def _count_matching_listeners(connection: Connection, study_id: int, *filters: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(is_study_participant(study_id), *filters)).scalar_one()


def reject_listener(connection: Connection, listener_id: int, reason: RejectionReason) -> None:
    """End the listener's test: record `reason` and delete their unanswered trials."""
    connection.execute(delete(trials).where(trials.c.listener_id == listener_id, trials.c.answered_at.is_(None)))
    connection.execute(
        update(listeners).where(listeners.c.id == listener_id).values(refusal=reason, total=listeners.c.answered)
    )


def update_exclusion(connection: Connection, listener_id: int, reason: str | None, category: ExclusionCategory) -> None:
    """Set the organiser's exclusion of a listener. A `reason` of None clears both the reason and the category."""
    values = {"excluded_for": reason, "exclusion_category": None if reason is None else category}
    connection.execute(update(listeners).where(listeners.c.id == listener_id).values(values))


def delete_listener(connection: Connection, study_id: int, token: str) -> Listener | None:
    """Delete and return the listener with `token`, if any. The deletion cascades to their trials and ratings."""
    statement = delete(listeners).where(listeners.c.study_id == study_id, listeners.c.token == token)
    row = connection.execute(statement.returning(*_LISTENER_COLUMNS)).first()
    return Listener(*row) if row else None


def delete_all_listeners(connection: Connection, study_id: int) -> None:
    connection.execute(delete(listeners).where(listeners.c.study_id == study_id))


def delete_preview_listeners(connection: Connection, study_id: int) -> None:
    connection.execute(delete(listeners).where(listeners.c.study_id == study_id, listeners.c.preview))
