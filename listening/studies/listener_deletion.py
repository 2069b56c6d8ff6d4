"""Deletion of one listener's data, at the request of the listener or of the organiser."""

import logging

from sikia.db.database import Database
from sikia.db.listeners import delete_listener
from sikia.db.records import Listener
from sikia.db.studies import lock_study_row
from sikia.db.tombstones import block_external_id, record_withdrawal
from sikia.listening.studies.model import Study

logger = logging.getLogger("sikia")


def erase_listener(database: Database, study: Study, listener: Listener) -> None:
    """Delete `listener` and their answers, from the write-ahead log too, and leave tombstones. Idempotent.

    The withdrawal is recorded, so that a restore leaves the listener out. If they were rejected or excluded, their
    external id is also blocked, so that deletion does not give them a second attempt.
    """
    has_failed_screening = _has_failed_screening(database, study, listener)
    with database.begin_transaction() as connection:
        # With the lock, a concurrent join sees either the listener or the blocked id.
        lock_study_row(connection, study.id)
        deleted_listener = delete_listener(connection, study.id, listener.token)
        if deleted_listener and not deleted_listener.is_preview:
            record_withdrawal(connection, deleted_listener)
            is_blocked = has_failed_screening or deleted_listener.rejection_reason or deleted_listener.exclusion_reason
            if deleted_listener.external_id and is_blocked:
                block_external_id(connection, study.id, deleted_listener.external_id)
    database.truncate_wal()


def _has_failed_screening(database: Database, study: Study, listener: Listener) -> bool:
    """Return whether a post-screening rule excludes `listener`. False without analysis if no id could be blocked."""
    if not listener.external_id or not listener.answered_count:
        return False
    try:
        # Imported here because it loads pandas.
        from sikia.listening.analysis.responses import load_study_responses

        return listener.name in load_study_responses(database, study.name).rule_exclusion_reasons
    except Exception:
        # The right to deletion does not depend on the analysis.
        logger.exception("Screening failed in study %d, so a deleted listener's id may not be blocked.", study.id)
        return False
