"""Validation of backup files, and copying of studies between SQLite and PostgreSQL databases."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Table, exc, func, inspect, select

from sikia.db.database import Database
from sikia.db.records import RejectionReason, StudyCounts
from sikia.db.schema import TOMBSTONE_TABLES, clips, listeners, metadata, ratings, studies
from sikia.db.tombstones import merge_tombstones

ROW_BATCH_SIZE = 5000
# Each row of `clips` holds a FLAC file.
CLIP_BATCH_SIZE = 50


def open_backup_database(path: Path) -> Database | None:
    """Open the SQLite file at `path` and migrate it in place. Return None if it is corrupt or not a Sikia database.

    The table list is checked after migration, because an older backup lacks the tables that later formats add.
    """
    if not _is_intact_sikia_file(path):
        return None
    try:
        database = Database(path)
    except exc.DatabaseError:  # A migration failed on missing tables or invalid rows.
        return None
    if set(inspect(database.engine).get_table_names()) >= metadata.tables.keys():
        return database
    database.close()
    return None


def _is_intact_sikia_file(path: Path) -> bool:
    """Return whether `path` passes SQLite's integrity check and has a format version such as "0002"."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            # Other programs' Alembic revisions are hashes, and they have no `studies.contents` column.
            connection.execute("SELECT contents FROM studies LIMIT 0")
            version = connection.execute(
                "SELECT version_num FROM alembic_version WHERE version_num GLOB '[0-9][0-9][0-9][0-9]'"
            ).fetchone()
            return version is not None and connection.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        return False


def begin_snapshot(connection: Connection) -> None:
    """Begin a read transaction with snapshot isolation, which does not block concurrent writers."""
    is_sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def count_study_rows(connection: Connection) -> list[StudyCounts]:
    """Count each study's listeners and ratings, excluding previews. The oldest study comes first."""
    is_counted = (listeners.c.study_id == studies.c.id) & ~listeners.c.preview
    has_started = listeners.c.refusal.is_distinct_from(RejectionReason.NOT_QUALIFIED)
    listener_count = select(func.count()).select_from(listeners).where(is_counted, has_started).scalar_subquery()
    rating_count = select(func.count()).select_from(ratings.join(listeners)).where(is_counted).scalar_subquery()
    query = select(studies.c.name, listener_count, rating_count).order_by(studies.c.id)
    return [StudyCounts(*row) for row in connection.execute(query)]


def copy_studies(source: Connection, target: Connection, study_names: Sequence[str]) -> None:
    """Copy the named studies with all dependent rows, and every tombstone.

    Study and listener ids are offset past those in `target`.
    """
    is_postgres = target.dialect.name == "postgresql"
    if is_postgres:
        # Without the lock, a listener who joins during the copy could be allocated one of the offset ids.
        target.exec_driver_sql("LOCK TABLE studies, listeners IN SHARE ROW EXCLUSIVE MODE")
    id_offsets = {table: _compute_id_offset(source, target, table, study_names) for table in (studies, listeners)}

    merge_tombstones(source, target)
    for table in metadata.sorted_tables:
        if table in TOMBSTONE_TABLES:
            continue
        column_offsets = {
            "id": id_offsets.get(table, 0),
            "study_id": id_offsets[studies],
            "listener_id": id_offsets[listeners],
        }
        _copy_rows(source, target, table, study_names, column_offsets)
        if is_postgres and table in id_offsets:
            # Inserting explicit ids does not advance the id sequence.
            target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), func.max(table.c.id))))


def _compute_id_offset(source: Connection, target: Connection, table: Table, study_names: Sequence[str]) -> int:
    """Return the smallest non-negative offset that puts every copied id of `table` above the ids in `target`."""
    min_source_id = source.scalar(select(func.min(table.c.id)).where(_build_study_filter(table, study_names))) or 1
    max_target_id = target.scalar(select(func.max(table.c.id))) or 0
    return max(0, max_target_id + 1 - min_source_id)


def _copy_rows(
    source: Connection, target: Connection, table: Table, study_names: Sequence[str], column_offsets: Mapping[str, int]
) -> None:
    """Stream the studies' rows of `table` in batches, adding `column_offsets` to the columns that it names."""
    columns = [
        (column + column_offsets[column.name]).label(column.name) if column.name in column_offsets else column
        for column in table.c
    ]
    query = select(*columns).where(_build_study_filter(table, study_names))
    batch_size = CLIP_BATCH_SIZE if table is clips else ROW_BATCH_SIZE
    for batch in source.execute(query, execution_options={"yield_per": batch_size}).mappings().partitions():
        target.execute(table.insert(), [dict(row) for row in batch])


def _build_study_filter(table: Table, study_names: Sequence[str]) -> ColumnElement[bool]:
    """Build the WHERE clause that selects the named studies' rows of `table`, following foreign keys."""
    if table is studies:
        return studies.c.name.in_(study_names)
    if "study_id" in table.c:
        parent_table, foreign_key = studies, table.c.study_id
    else:
        parent_table, foreign_key = listeners, table.c.listener_id
    return foreign_key.in_(select(parent_table.c.id).where(_build_study_filter(parent_table, study_names)))
