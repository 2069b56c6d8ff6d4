"""Opens the database that a `Config` selects: a URL if one is set, otherwise SQLite in the data directory."""

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.db.database import Database

DATABASE_FILENAME = "sikia.db"


class DatabaseNotFoundError(InputError):
    """The data directory contains no database. Each interface appends how to select another directory."""


def open_database(config: Config) -> Database:
    """Open and migrate the database, creating it and the data directory if they are missing."""
    if config.database_url:
        return Database(config.database_url)
    config.create_data_directory()
    return Database(config.data_directory / DATABASE_FILENAME)


def open_existing_database(config: Config) -> Database:
    """Open the database for a read-only command, so that a mistyped path does not create an empty database.

    Raises:
        DatabaseNotFoundError: No database URL is set, and the SQLite file does not exist.
    """
    if not config.database_url and not (config.data_directory / DATABASE_FILENAME).exists():
        raise DatabaseNotFoundError(f"The data directory {config.data_directory} contains no {DATABASE_FILENAME}.")
    return open_database(config)
