"""`StorageError`, and the mapping from SQLite and PostgreSQL error codes to its messages."""

import sqlite3
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy.exc import DatabaseError

DISK_FULL_MESSAGE = "The disk is full. Free some space and try again."
LOCKED_MESSAGE = "Another program has locked the database. Close it and try again."
READ_ONLY_FILE_MESSAGE = "The database is read-only. Check the permissions of the data directory and its files."
READ_ONLY_SERVER_MESSAGE = "The database is read-only. Check the database user's privileges."
CORRUPT_MESSAGE = "The database file is corrupt. Restore a backup."
IO_ERROR_MESSAGE = "A disk I/O error occurred, or the disk is full. Check the disk and try again."
UNREACHABLE_MESSAGE = "The database server cannot be reached. Check the host, user and password in its URL."

MESSAGE_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: DISK_FULL_MESSAGE,
    sqlite3.SQLITE_BUSY: LOCKED_MESSAGE,
    sqlite3.SQLITE_LOCKED: LOCKED_MESSAGE,
    sqlite3.SQLITE_READONLY: READ_ONLY_FILE_MESSAGE,
    sqlite3.SQLITE_CANTOPEN: "The database cannot be opened. Check that the data directory is writable.",
    sqlite3.SQLITE_NOTADB: "The database file is corrupt, or is not an SQLite database. Restore a backup.",
    sqlite3.SQLITE_CORRUPT: CORRUPT_MESSAGE,
    sqlite3.SQLITE_IOERR: IO_ERROR_MESSAGE,
}
# The low byte of an SQLite extended result code is its primary result code.
SQLITE_PRIMARY_CODE_MASK = 0xFF
MESSAGE_BY_SQLSTATE = {
    "25006": READ_ONLY_SERVER_MESSAGE,  # read_only_sql_transaction
    "42501": READ_ONLY_SERVER_MESSAGE,  # insufficient_privilege
    "53100": DISK_FULL_MESSAGE,  # disk_full
    "53300": UNREACHABLE_MESSAGE,  # too_many_connections
    "55P03": LOCKED_MESSAGE,  # lock_not_available
    "58030": IO_ERROR_MESSAGE,  # io_error
    "XX001": CORRUPT_MESSAGE,  # data_corrupted
}


class StorageError(Exception):
    """The database cannot be read or written. The transaction was rolled back, and the message is safe to show.

    This is not a `SikiaError`, because `db` imports no other Sikia package. Error handlers catch both.
    """


def describe_storage_error(error: DatabaseError) -> str | None:
    """Return the user-facing message for `error`, or None for a programming error such as a constraint violation."""
    # Imported here because the CLI imports this module at start-up, for `StorageError`.
    from sqlalchemy.exc import OperationalError

    if isinstance(error.orig, sqlite3.Error):
        return MESSAGE_BY_SQLITE_CODE.get(getattr(error.orig, "sqlite_errorcode", 0) & SQLITE_PRIMARY_CODE_MASK)
    sqlstate = getattr(error.orig, "sqlstate", None)
    # A failed connection attempt has no SQLSTATE, because no server responded.
    if error.connection_invalidated or (isinstance(error, OperationalError) and sqlstate is None):
        return UNREACHABLE_MESSAGE
    return MESSAGE_BY_SQLSTATE.get(sqlstate or "")
