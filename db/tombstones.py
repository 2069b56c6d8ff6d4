"""Queries on `withdrawals` and `blocked_ids`: the hashes that remain after a listener's data is deleted.

Neither table stores a study, a time or a reason.
"""

import hashlib
import hmac
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection, Table, delete, select
from sqlalchemy.dialects import postgresql, sqlite

from sikia.db.records import LinkKind, Listener
from sikia.db.schema import TOMBSTONE_TABLES, blocked_ids, listeners, studies, withdrawals
from sikia.db.studies import list_links


def record_withdrawal(connection: Connection, listener: Listener) -> None:
    """Record that `listener` was deleted on request, for `delete_withdrawn_listeners`."""
    _insert_hashes(connection, withdrawals, [_hash_enrolment(listener.name, listener.token)])


def delete_withdrawn_listeners(connection: Connection) -> Counter[str]:
    """Delete every listener whose withdrawal is recorded, and count them by study name. Only a restore adds any."""
    withdrawn_hashes = set(connection.scalars(select(withdrawals.c.hash)))
    query = select(studies.c.name, *listeners.c["id", "name", "token"]).join(listeners)
    deleted_counts = Counter[str]()
    for study_name, listener_id, name, token in connection.execute(query).all():
        if _hash_enrolment(name, token) in withdrawn_hashes:
            connection.execute(delete(listeners).where(listeners.c.id == listener_id))
            deleted_counts[study_name] += 1
    return deleted_counts


def _hash_enrolment(name: str, token: str) -> str:
    """Hash a listener's pseudonym and token. Both are random, so the hash reveals nothing about the person."""
    return hashlib.sha256(f"{name}:{token}".encode()).hexdigest()


def block_external_id(connection: Connection, study_id: int, external_id: str) -> None:
    _insert_hashes(connection, blocked_ids, [_hash_external_id(connection, study_id, external_id)])


def unblock_external_id(connection: Connection, study_id: int, external_id: str) -> bool:
    """Undo `block_external_id`, and return whether `external_id` was blocked."""
    id_hash = _hash_external_id(connection, study_id, external_id)
    return bool(connection.execute(delete(blocked_ids).where(blocked_ids.c.hash == id_hash)).rowcount)


def is_external_id_blocked(connection: Connection, study_id: int, external_id: str) -> bool:
    id_hash = _hash_external_id(connection, study_id, external_id)
    return connection.scalar(select(blocked_ids.c.hash).where(blocked_ids.c.hash == id_hash)) is not None


def _hash_external_id(connection: Connection, study_id: int, external_id: str) -> str:
    """Return the HMAC-SHA256 of `external_id`, keyed by the code of the study's preview link.

    That code is random, is not given to listeners and never changes. Every server has it, as does a backup of any
    format, and it is deleted with the study, after which the hash cannot be tested against an id.
    """
    key = list_links(connection, study_id, LinkKind.PREVIEW)[0].code
    return hmac.new(key.encode(), external_id.encode(), hashlib.sha256).hexdigest()


def merge_tombstones(source: Connection, target: Connection) -> None:
    """Add every tombstone of `source` that `target` lacks."""
    for table in TOMBSTONE_TABLES:
        _insert_hashes(target, table, source.scalars(select(table.c.hash).order_by(table.c.hash)).all())


def _insert_hashes(connection: Connection, table: Table, hashes: Sequence[str]) -> None:
    if hashes:
        statement = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
        connection.execute(statement.on_conflict_do_nothing(), [{"hash": value} for value in hashes])
