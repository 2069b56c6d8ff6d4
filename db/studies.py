"""Queries on the `studies`, `links` and `clips` tables."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from sikia.db.records import LinkKind, Stimulus, StoredLink, StoredStudy, StudyState
from sikia.db.schema import clips, links, studies

# In the order of the fields of `StoredStudy` and `StoredLink`.
_STUDY_COLUMNS = studies.c["id", "name", "state", "settings", "contents", "created_at", "published_at"]
_LINK_COLUMNS = links.c["code", "kind", "label"]

# Built once, because every answer and audio request runs these statements.
_SELECT_BY_LINK = select(*_STUDY_COLUMNS, *_LINK_COLUMNS).join(links).where(links.c.code == bindparam("code"))
_SELECT_FLAC = select(clips.c.flac).where(*(column == bindparam(column.name) for column in clips.primary_key))


def insert_study(connection: Connection, name: str, state: StudyState, settings_json: str, manifest_json: str) -> int:
    """Insert a study and return its id."""
    statement = insert(studies).values(
        name=name, state=state, settings=settings_json, contents=manifest_json, created_at=time.time()
    )
    return int(connection.execute(statement.returning(studies.c.id)).scalar_one())


def update_study_state(connection: Connection, study_id: int, state: StudyState) -> None:
    """Set the state and `published_at`. Idempotent: publishing again keeps the original `published_at`."""
    published_at = time.time() if state is StudyState.PUBLISHED else None
    statement = update(studies).where(studies.c.id == study_id, studies.c.state != state)
    connection.execute(statement.values(state=state, published_at=published_at))


def update_study_definition(connection: Connection, study_id: int, settings_json: str, manifest_json: str) -> None:
    connection.execute(
        update(studies).where(studies.c.id == study_id).values(settings=settings_json, contents=manifest_json)
    )


def delete_study_rows(connection: Connection, study_id: int) -> None:
    """Delete the study. The deletion cascades to its links, stimuli, listeners, trials and ratings."""
    connection.execute(delete(studies).where(studies.c.id == study_id))


def list_stored_studies(connection: Connection) -> list[StoredStudy]:
    """Return every study, newest first."""
    return [StoredStudy(*row) for row in connection.execute(select(*_STUDY_COLUMNS).order_by(studies.c.id.desc()))]


def find_study_by_name(connection: Connection, name: str) -> StoredStudy | None:
    row = connection.execute(select(*_STUDY_COLUMNS).where(studies.c.name == name)).first()
    return StoredStudy(*row) if row else None


def find_study_by_link(connection: Connection, code: str) -> tuple[StoredStudy, StoredLink] | None:
    row = connection.execute(_SELECT_BY_LINK, {"code": code}).first()
    if not row:
        return None
    study_column_count = len(_STUDY_COLUMNS)
    return StoredStudy(*row[:study_column_count]), StoredLink(*row[study_column_count:])


def lock_study_row(connection: Connection, study_id: int) -> None:
    """Lock the study's row until the transaction ends, to serialise edits and joins across PostgreSQL clients."""
    connection.execute(select(studies.c.id).where(studies.c.id == study_id).with_for_update(key_share=True))


def insert_link(connection: Connection, study_id: int, link: StoredLink) -> None:
    connection.execute(insert(links).values(study_id=study_id, **asdict(link)))


def list_links(connection: Connection, study_id: int, kind: LinkKind) -> list[StoredLink]:
    """Return the study's links of one `kind`, sorted by label."""
    query = select(*_LINK_COLUMNS).where(links.c.study_id == study_id, links.c.kind == kind).order_by(links.c.label)
    return [StoredLink(*row) for row in connection.execute(query)]


def replace_stimuli(connection: Connection, study_id: int, stimuli: Iterable[Stimulus]) -> None:
    rows = [
        {
            "study_id": study_id,
            "system": stimulus.system,
            "utterance": stimulus.utterance_id,
            "record": stimulus.metadata,
            "flac": stimulus.flac,
        }
        for stimulus in stimuli
    ]
    connection.execute(delete(clips).where(clips.c.study_id == study_id))
    connection.execute(insert(clips), rows)


def find_stimulus_flac(connection: Connection, study_id: int, system: str, utterance_id: str) -> bytes | None:
    parameters = {"study_id": study_id, "system": system, "utterance": utterance_id}
    flac: bytes | None = connection.scalar(_SELECT_FLAC, parameters)
    return flac


def list_stimulus_metadata(connection: Connection, study_id: int) -> list[Mapping[str, str | float]]:
    """Return each stimulus's metadata, with the keys "system" and "utterance" added, sorted by those keys."""
    query = select(*clips.c["system", "utterance", "record"]).where(clips.c.study_id == study_id)
    rows = connection.execute(query.order_by(clips.c.system, clips.c.utterance))
    return [{"system": row.system, "utterance": row.utterance, **row.record} for row in rows]
