"""The `close_when_enough` setting: closes a study once the sequential analysis needs no more listeners.

Checks run on one background thread, after an answer's transaction has committed. A join waits for a check, so one that
was lost to a restart, or that another server has not completed, still takes effect before anyone else is admitted.
"""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sikia.backends.errors import NotFoundError, StaleVersionError
from sikia.db.database import Database
from sikia.db.listeners import count_finished_listeners
from sikia.db.records import StudyState
from sikia.db.trials import count_rated_trials
from sikia.listening.studies.management import load_study, set_study_state
from sikia.listening.studies.model import Study
from sikia.listening.studies.progress import get_stopping_advice

logger = logging.getLogger("sikia")

# Shorter than the listener page's request timeout. After it, the join proceeds on the study's current state.
JOIN_WAIT_TIMEOUT_S = 5


class _Checkpoint(NamedTuple):
    """The analysis is repeated only when one of these values changes."""

    study_version: str
    finished_listener_count: int
    look_count: int
    """The rated test trials, in units of one listener's test. Post-screening can put the analysis's count lower."""


_executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="stopping-check")
_queue_lock = threading.Lock()
# The checks that have not started, by database and study name.
_queued_checks: dict[tuple[Database, str], Future[None]] = {}
# The checkpoint of each study's latest completed check, by study name. Only the executor's thread accesses it.
_checkpoints: WeakKeyDictionary[Database, dict[str, _Checkpoint]] = WeakKeyDictionary()


def schedule_stopping_check(database: Database, study: Study) -> Future[None] | None:
    """Queue a check of `study`, or return the one that is queued. Return None if the study does not close itself."""
    if not _is_auto_closing(study):
        return None
    key = (database, study.name)
    with _queue_lock:
        if key not in _queued_checks:
            _queued_checks[key] = _executor.submit(_run_check, database, study.name)
        return _queued_checks[key]


def wait_for_stopping_check(database: Database, study: Study) -> None:
    """Check `study` against every answer stored so far, waiting at most `JOIN_WAIT_TIMEOUT_S`."""
    if check := schedule_stopping_check(database, study):
        wait([check], JOIN_WAIT_TIMEOUT_S)


def _is_auto_closing(study: Study) -> bool:
    return study.settings.close_when_enough and study.state is StudyState.OPEN


def _run_check(database: Database, name: str) -> None:
    with _queue_lock:
        del _queued_checks[database, name]
    try:
        # The organiser or another server may change or delete the study during the check.
        with suppress(NotFoundError, StaleVersionError):
            _close_study_if_enough(database, load_study(database, name))
    except Exception:
        logger.exception("The stopping check of a study failed, and the study stays open.")


def _close_study_if_enough(database: Database, study: Study) -> None:
    if not _is_auto_closing(study):
        return
    with database.open_connection() as connection:
        look_count = count_rated_trials(connection, study.id) // study.test_trial_count
        checkpoint = _Checkpoint(study.version, count_finished_listeners(connection, study.id), look_count)
    checkpoints = _checkpoints.setdefault(database, {})
    if not look_count or checkpoints.get(study.name) == checkpoint:
        return
    if get_stopping_advice(database, study).should_stop:
        set_study_state(database, study.name, StudyState.CLOSED, study.version)
        logger.info("Study %d has enough listeners, and was closed.", study.id)
    checkpoints[study.name] = checkpoint
