"""The organiser's operations on stored studies: listing, revision, state changes, exclusions and deletion.

The optional `version` parameter is the `Study.version` that the user last saw. If the study has changed since, the
operation raises `StaleVersionError` and changes nothing.
"""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from sikia.backends.errors import InputError, NotFoundError
from sikia.backends.filesystem import truncate_file_stem
from sikia.db.database import Database
from sikia.db.listeners import (
    delete_all_listeners,
    delete_preview_listeners,
    find_listener_by_name,
    update_exclusion,
)
from sikia.db.records import ExclusionCategory, Listener, RejectionReason, StudyState
from sikia.db.studies import delete_study_rows, list_stored_studies, update_study_definition, update_study_state
from sikia.db.tombstones import unblock_external_id
from sikia.db.trials import has_ratings
from sikia.listening.studies.creation import add_default_plan, validate_no_listeners_in_progress, validate_study_design
from sikia.listening.studies.listener_deletion import erase_listener
from sikia.listening.studies.model import (
    Study,
    format_study_state,
    get_study,
    get_study_for_update,
    parse_stored_study,
    validate_study_version,
)
from sikia.listening.studies.progress import get_stopping_advice
from sikia.listening.studies.settings import PATH_SETTINGS, RawSettings, StudySettings, parse_study_settings

# A subdirectory of the data directory.
EXPORT_DIRECTORY_NAME = "exports"
MAX_REASON_CHARACTERS = 200

# These keys may change after the first rating, because they do not affect the stimuli, questions or screening.
REVISABLE_SETTINGS = ("public", "strings", "crowd", "comments", "most_listeners", "close_when_enough")
# Changing one of these keys requires preprocessing the stimuli again.
STIMULUS_SETTINGS = (*PATH_SETTINGS, "voices", "test", "sample_rate", "attention_checks")
# A revision is merged into these tables key by key. It replaces every other value whole.
MERGED_TABLES = ("crowd", "screening")

# A transition to the current state is also allowed, so that requests are idempotent. A study returns to DRAFT only by
# being replaced.
STATE_TRANSITIONS = {
    StudyState.DRAFT: {StudyState.OPEN, StudyState.CLOSED},
    StudyState.OPEN: {StudyState.CLOSED},
    StudyState.CLOSED: {StudyState.OPEN, StudyState.PUBLISHED},
    StudyState.PUBLISHED: {StudyState.OPEN, StudyState.CLOSED},
}


def list_studies(database: Database) -> list[Study]:
    """Return every study, newest first."""
    with database.open_connection() as connection:
        return [parse_stored_study(stored) for stored in list_stored_studies(connection)]


def load_study(database: Database, name: str, version: str | None = None) -> Study:
    """Return the study called `name`. Raise `NotFoundError` if there is none."""
    with database.open_connection() as connection:
        study = get_study(connection, name)
    validate_study_version(study, version)
    return study


def revise_study(
    database: Database, name: str, changes: RawSettings, version: str | None = None, *, restart_listeners: bool = False
) -> Study:
    """Apply `changes` to a study's settings, and return the revised study.

    A change outside `REVISABLE_SETTINGS` is allowed only before the first rating, and deletes all listeners.

    Raises:
        ListenersInProgressError: Unfinished listeners would be deleted, and `restart_listeners` is false.
        InputError: The new settings are invalid, are frozen by ratings, or include one of `STIMULUS_SETTINGS`.
    """
    with database.begin_transaction() as connection:
        study = get_study_for_update(connection, name, version)
        settings = _merge_settings(study.settings, changes)
        # A study of format 0001 or 0002 has no plan, and stays fixed-sample unless it is to close itself.
        if study.settings.planned_listeners is not None or settings.close_when_enough:
            settings = add_default_plan(settings, study.manifest)
        changed_keys = _list_design_changes(study.settings, settings)
        if changed_keys and has_ratings(connection, study.id):
            raise InputError(
                f"{name} has ratings, so its {', '.join(changed_keys)} can no longer change. Create a new study."
            )
        if stimulus_keys := [key for key in changed_keys if key in STIMULUS_SETTINGS]:
            raise InputError(
                f"Changing {stimulus_keys[0]} requires new clips. Create the study again, and choose to replace it."
            )
        validate_study_design(settings, study.manifest)
        if changed_keys:
            if not restart_listeners:
                validate_no_listeners_in_progress(connection, study.id, name)
            delete_all_listeners(connection, study.id)  # Their trials were assigned under the old settings.
        update_study_definition(connection, study.id, settings.model_dump_json(), study.manifest.model_dump_json())
        return get_study(connection, name)


def _merge_settings(settings: StudySettings, changes: RawSettings) -> StudySettings:
    current_values = settings.model_dump()
    merged_values = current_values | changes
    for table in MERGED_TABLES:
        if isinstance(changes.get(table), dict):
            merged_values[table] = current_values[table] | changes[table]
    return parse_study_settings(merged_values)


def _list_design_changes(old_settings: StudySettings, new_settings: StudySettings) -> list[str]:
    """Return the keys whose values differ, except those in `REVISABLE_SETTINGS`."""
    old_values = old_settings.model_dump()
    new_values = new_settings.model_dump()
    return [key for key, value in new_values.items() if value != old_values[key] and key not in REVISABLE_SETTINGS]


def set_study_state(database: Database, name: str, state: StudyState, version: str | None = None) -> Study:
    """Move a study to `state`, delete its preview sessions, and return the study.

    Reopening a study that needs no more listeners turns `close_when_enough` off, so that the study stays open.

    Raises:
        InputError: `STATE_TRANSITIONS` does not allow the change, or a study without ratings would be published.
    """
    # The analysis is slow, so it runs before the transaction takes the write lock.
    would_close_again = state is StudyState.OPEN and _would_close_again(database, load_study(database, name))
    with database.begin_transaction() as connection:
        study = get_study_for_update(connection, name, version)
        _validate_state_transition(study, state)
        if would_close_again:
            settings = study.settings.model_copy(update={"close_when_enough": False})
            update_study_definition(connection, study.id, settings.model_dump_json(), study.manifest.model_dump_json())
        delete_preview_listeners(connection, study.id)
        if state is StudyState.PUBLISHED and not has_ratings(connection, study.id):
            raise InputError(f"{name} has no ratings, so there are no results to publish.")
        update_study_state(connection, study.id, state)
        return get_study(connection, name)


def _would_close_again(database: Database, study: Study) -> bool:
    if not study.settings.close_when_enough or study.state is StudyState.OPEN:
        return False
    # An open study counts the answers that arrived after publishing.
    return get_stopping_advice(database, replace(study, published_at=None)).should_stop


def describe_state_change(old_study: Study, new_study: Study) -> str:
    """Describe the effect of `set_study_state`, given the study before and after the call."""
    message = f"{new_study.name} is now {new_study.state}."
    if old_study.settings.close_when_enough and not new_study.settings.close_when_enough:
        message += " It already has enough listeners, so it will no longer close by itself."
    return message


def _validate_state_transition(study: Study, target_state: StudyState) -> None:
    allowed_states = STATE_TRANSITIONS[study.state]
    if target_state == study.state or target_state in allowed_states:
        return
    if target_state == StudyState.PUBLISHED:
        raise InputError(f"Close {study.name} before you publish it: visible results would bias later listeners.")
    raise InputError(
        f"{study.name} is {format_study_state(study.state)}. It can become {' or '.join(sorted(allowed_states))}, "
        f"but not {target_state}."
    )


def delete_study(
    database: Database, name: str, confirmation: str, export_directory: Path, version: str | None = None
) -> Path:
    """Export every answer to a CSV file in `export_directory`, then delete the study. Return the file's path.

    Args:
        confirmation: The study's name as the user retyped it. A mismatch raises `InputError`.
    """
    # Imported here because they load pandas.
    from sikia.listening.analysis.exports import export_responses_csv
    from sikia.listening.analysis.responses import query_study_responses

    if confirmation.strip() != name:
        raise InputError(f"Nothing was deleted. To delete the study, type its name: {name}")
    with database.begin_transaction() as connection:
        study = get_study_for_update(connection, name, version)
        export_directory.mkdir(parents=True, exist_ok=True)
        export_path = export_directory / f"{truncate_file_stem(name)}-{time.strftime('%Y%m%d-%H%M%S')}.csv"
        export_path.write_bytes(export_responses_csv(query_study_responses(connection, study), include_all_roles=True))
        delete_study_rows(connection, study.id)
    database.truncate_wal()
    return export_path


def validate_listener_exists(database: Database, name: str, listener_name: str) -> None:
    """Raise `NotFoundError` unless the study `name` has a listener with this pseudonym or external id."""
    with database.open_connection() as connection:
        _get_listener(connection, get_study(connection, name), listener_name)


def _get_listener(connection: Connection, study: Study, listener_name: str) -> Listener:
    if listener := find_listener_by_name(connection, study.id, listener_name):
        return listener
    raise NotFoundError(f"{study.name} has no listener {listener_name!r}.")


@dataclass(frozen=True)
class ExclusionOutcome:
    """A listener's status after `set_listener_exclusion`."""

    is_excluded: bool
    """True after an inclusion too, if the listener was rejected or a screening rule applies."""
    message: str


def set_listener_exclusion(
    database: Database,
    name: str,
    listener_name: str,
    reason: str | None,
    version: str | None = None,
    *,
    category: ExclusionCategory = ExclusionCategory.OTHER,
) -> ExclusionOutcome:
    """Exclude a listener from the results, or undo that. No rating is deleted.

    Args:
        listener_name: A pseudonym or an external id.
        reason: Private free text, which may be empty. None undoes the exclusion, or unblocks a deleted listener's id.
        category: What public outputs state in place of `reason`.
    """
    listener_name = listener_name.strip()
    if reason is not None:
        reason = " ".join(reason.split()) or category.description
        if len(reason) > MAX_REASON_CHARACTERS:
            raise InputError(f"The reason must have at most {MAX_REASON_CHARACTERS} characters, got {len(reason)}.")
    with database.begin_transaction() as connection:
        study = get_study_for_update(connection, name, version)
        if reason is None and unblock_external_id(connection, study.id, listener_name):
            return ExclusionOutcome(False, f"{listener_name} can join again. Their earlier answers stay deleted.")
        listener = _get_listener(connection, study, listener_name)
        if study.state is StudyState.PUBLISHED:
            raise InputError(f"The results of {name} are published, and cannot change. Close the study first.")
        update_exclusion(connection, listener.id, reason, category)
    if reason is not None:
        message = f"{listener_name} is excluded from the results. Reports state only “{category.description}”."
        return ExclusionOutcome(True, message)
    if rule_reason := _find_rule_exclusion(database, name, listener):
        return ExclusionOutcome(
            True, f"{listener_name} is still excluded, by a rule that was fixed beforehand: {rule_reason}."
        )
    return ExclusionOutcome(False, f"{listener_name} is back in the results.")


def _find_rule_exclusion(database: Database, name: str, listener: Listener) -> str | None:
    """Return why the questionnaire or a screening rule keeps `listener` out of the results, or None."""
    # Imported here because it loads pandas.
    from sikia.listening.analysis.responses import load_study_responses

    if listener.rejection_reason is RejectionReason.NOT_QUALIFIED:
        return "their answers to the listener questions were not accepted"
    return load_study_responses(database, name).rule_exclusion_reasons.get(listener.name)


def forget_listener(database: Database, name: str, listener_name: str, version: str | None = None) -> None:
    """Erase a listener and their answers, to fulfil a data deletion request. See `erase_listener`."""
    study = load_study(database, name, version)
    with database.open_connection() as connection:
        listener = _get_listener(connection, study, listener_name.strip())
    erase_listener(database, study, listener)
