"""Connections, transactions and schema migration, for SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, inspect, make_url, select, text

from sikia.db.errors import StorageError, describe_storage_error

# The Alembic revision of `schema.py`.
FORMAT_VERSION = "0003"
POOL_SIZE = 8
POOL_MAX_OVERFLOW = 32
LOCK_TIMEOUT_S = 10
CHECKPOINT_TIMEOUT_MS = 50
CHECKPOINT_RETRY_INTERVAL_S = 1
# Key of the PostgreSQL advisory lock that serialises migrations across servers.
MIGRATION_LOCK_KEY = 0x51C1A


class Database:
    """A connection pool to a database that has been migrated to `FORMAT_VERSION`.

    Args:
        location: The path of an SQLite file, which is created if missing, or a database URL.

    Raises:
        StorageError: The URL is invalid, the database cannot be opened, or its format is newer than this release's.
    """

    def __init__(self, location: Path | str) -> None:
        self.engine = _create_engine(location)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._is_closed = False
        # SQLite allows one writer. Queueing on a lock is fairer and faster than its sleep-and-retry busy handler.
        self._write_lock: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        try:
            self._migrate_schema()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def open_connection(self) -> Iterator[Connection]:
        """Yield a pooled connection for reading. Driver errors with an external cause become `StorageError`."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.DatabaseError as error:
            if message := describe_storage_error(error):
                raise StorageError(message) from error
            raise

    @contextmanager
    def begin_transaction(self) -> Iterator[Connection]:
        """Yield a connection in a write transaction, which commits durably on exit and rolls back on an exception."""
        with self._write_lock, self.open_connection() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def close(self) -> None:
        self._is_closed = True
        self.engine.dispose()

    def truncate_wal(self) -> None:
        """Checkpoint and truncate SQLite's write-ahead log, which retains deleted rows and rolled-back writes.

        An open read transaction, such as a backup's, blocks the checkpoint. Waiting for the reader would block every
        writer, so the checkpoint is retried on a timer. Does nothing on PostgreSQL.
        """
        if not self.is_sqlite or self._is_closed:
            return
        with self._write_lock, self.open_connection() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {CHECKPOINT_TIMEOUT_MS}")
            try:
                is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_TIMEOUT_S * 1000}")
        if is_busy:
            retry_timer = threading.Timer(CHECKPOINT_RETRY_INTERVAL_S, self.truncate_wal)
            retry_timer.daemon = True
            retry_timer.start()

    def _migrate_schema(self) -> None:
        with self.open_connection() as connection:
            has_version = inspect(connection).has_table("alembic_version")
            version = connection.scalar(text("SELECT version_num FROM alembic_version")) if has_version else None
            if version and version > FORMAT_VERSION:
                raise StorageError(
                    f"The database has format {version}, from a newer Sikia; this release reads up to "
                    f"{FORMAT_VERSION}. It was not modified. Upgrade Sikia."
                )
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        if version == FORMAT_VERSION:
            return
        with self.open_connection() as connection:
            if self.is_sqlite:
                # SQLite alters a table by copying it and dropping the original, and the drop would cascade.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK_KEY)))
            upgrade_schema(connection, FORMAT_VERSION)
            connection.commit()
        self.engine.dispose()  # Discard the pooled connection that has foreign keys disabled.


def upgrade_schema(connection: Connection, version: str) -> None:
    """Run the Alembic migrations up to `version`, inside the current transaction of `connection`."""
    from alembic import command, config

    alembic_config = config.Config()
    migration_directory = Path(__file__).with_name("migrations")
    # Alembic's ConfigParser interpolates "%".
    alembic_config.set_main_option("script_location", str(migration_directory).replace("%", "%%"))
    alembic_config.attributes["connection"] = connection
    command.upgrade(alembic_config, version)


def _create_engine(location: Path | str) -> Engine:
    try:
        url = URL.create("sqlite", database=str(location)) if isinstance(location, Path) else make_url(location)
        is_sqlite = url.get_backend_name() == "sqlite"
        if not is_sqlite:
            url = url.set(drivername="postgresql+psycopg")
        engine = create_engine(
            url, pool_size=POOL_SIZE, max_overflow=POOL_MAX_OVERFLOW, pool_pre_ping=not is_sqlite, hide_parameters=True
        )
    except exc.ArgumentError:
        # The message omits the URL, which may contain a password.
        raise StorageError("The database URL is not valid. Expected postgresql://user:password@host/name.") from None
    except ImportError:
        raise StorageError("The PostgreSQL driver is not installed. Install Sikia with the extra `postgres`.") from None
    if is_sqlite:
        event.listen(engine, "connect", _configure_sqlite_connection)
    return engine


def _configure_sqlite_connection(connection: sqlite3.Connection, _connection_record: object) -> None:
    # Disable the driver's implicit BEGIN: `Database.begin_transaction` issues BEGIN IMMEDIATE.
    connection.isolation_level = None
    with closing(connection.cursor()) as cursor:
        for pragma in (
            f"busy_timeout = {LOCK_TIMEOUT_S * 1000}",
            "synchronous = FULL",
            "foreign_keys = ON",
            "secure_delete = ON",
        ):
            cursor.execute(f"PRAGMA {pragma}")
