import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError

from sikia.db.database import FORMAT_VERSION, Database
from sikia.db.errors import StorageError
from sikia.db.records import StudyState
from sikia.db.schema import metadata
from sikia.db.studies import insert_study


@pytest.fixture(params=["sqlite", "postgres"])
def new_database(request, tmp_path):
    location = request.getfixturevalue("postgres") if request.param == "postgres" else tmp_path / "sikia.db"
    with closing(Database(location)) as database:
        yield database


def test_migrations_build_declared_schema(new_database):
    with new_database.open_connection() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == FORMAT_VERSION
        assert compare_metadata(context, metadata) == []


def test_check_constraint_rejects_unknown_study_state(new_database):
    with pytest.raises(IntegrityError), new_database.begin_transaction() as connection:
        insert_study(connection, "pilot", StudyState.OPEN, "{}", "{}")
        connection.exec_driver_sql("UPDATE studies SET state = 'invalid'")


def test_database_rejects_newer_format_without_modifying_file(tmp_path):
    path = tmp_path / "sikia.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('0999')"
        )
    original_bytes = path.read_bytes()
    with pytest.raises(StorageError, match="format 0999, from a newer Sikia"):
        Database(path)
    assert path.read_bytes() == original_bytes


def test_database_rejects_invalid_url_without_echoing_it():
    with pytest.raises(StorageError, match="URL is not valid") as error_info:
        Database("secretzq")
    assert "secretzq" not in str(error_info.value)
