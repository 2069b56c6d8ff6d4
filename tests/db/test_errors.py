"""Storage failures raise `StorageError` with a clear cause, and lose no acknowledged rating."""

import socket
import sqlite3
import time
from contextlib import closing

import pytest
from sqlalchemy import event

from sikia.db import database as database_module
from sikia.db.database import Database
from sikia.db.errors import StorageError
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.database import open_database
from sikia.listening.participation.schemas import AnswerRequest
from sikia.listening.participation.service import submit_answer, withdraw_listener
from tests.helpers.factories import create_tone_study, join_new_listener, simulate_listener

# The comment makes the database file grow.
LARGE_ANSWER = AnswerRequest(responses={"naturalness": 3}, comment="x" * 2000)
WAL_TRUNCATION_TIMEOUT_S = 30


def execute_on_checkout(database, statement):
    """Run `statement` on every connection that `database` takes from its pool."""
    event.listen(database.engine, "checkout", lambda connection, *_: connection.execute(statement))


@pytest.mark.parametrize(
    ("pragma", "message"), [("max_page_count = 1", "disk is full"), ("query_only = ON", "read-only")]
)
def test_submit_answer_can_be_retried_after_storage_error(database, config, tmp_path, pragma, message):
    study, code = create_tone_study(database, tmp_path, sentence_count=8)
    token = join_new_listener(database, code).token
    with closing(open_database(config)) as failing_database, pytest.raises(StorageError, match=message):
        execute_on_checkout(failing_database, f"PRAGMA {pragma}")
        for position in range(8):
            submit_answer(failing_database, code, token, position, LARGE_ANSWER)
    assert len(load_study_responses(database, study.name).rows) == position
    submit_answer(database, code, token, position, LARGE_ANSWER)
    assert len(load_study_responses(database, study.name).rows) == position + 1


def test_join_study_reports_lock_held_by_other_program(config, data_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(database_module, "LOCK_TIMEOUT_S", 0)
    with closing(open_database(config)) as database:
        _, code = create_tone_study(database, tmp_path)
        with closing(sqlite3.connect(data_directory / "sikia.db", isolation_level=None)) as other_connection:
            other_connection.execute("BEGIN IMMEDIATE")
            with pytest.raises(StorageError, match="locked"):
                join_new_listener(database, code)
        assert join_new_listener(database, code).answered == 0


def test_cli_reports_corrupt_database_in_one_line(cli, data_directory):
    data_directory.mkdir()
    (data_directory / "sikia.db").write_text("not a database, but longer than an SQLite header" * 9)
    result = cli("study", "list", check=False)
    assert result.returncode != 0
    assert result.stderr == "The database file is corrupt, or is not an SQLite database. Restore a backup.\n"


@pytest.mark.postgres
def test_database_reports_unreachable_postgres_server():
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))  # Bound but not listening, so connections are refused.
        with pytest.raises(StorageError, match="cannot be reached"):
            Database(f"postgresql://sikia@127.0.0.1:{bound_socket.getsockname()[1]}/none")


def test_join_study_reports_read_only_postgres_server(postgres, tmp_path):
    with closing(Database(postgres)) as database:
        _, code = create_tone_study(database, tmp_path)
        execute_on_checkout(database, "SET default_transaction_read_only = on; COMMIT")
        with pytest.raises(StorageError, match="read-only"):
            join_new_listener(database, code)


def test_withdraw_listener_defers_wal_truncation_until_reader_finishes(database, data_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(database_module, "CHECKPOINT_RETRY_INTERVAL_S", 0.05)
    study, code = create_tone_study(database, tmp_path)
    token = simulate_listener(database, study, code, comment="secretzq").token
    wal_path = data_directory / "sikia.db-wal"
    with database.open_connection() as reader:
        reader.exec_driver_sql("BEGIN")
        reader.exec_driver_sql("SELECT count(*) FROM ratings").all()
        withdraw_listener(database, code, token)
        simulate_listener(database, study, code)
        assert wal_path.stat().st_size
    deadline = time.monotonic() + WAL_TRUNCATION_TIMEOUT_S
    while wal_path.stat().st_size and time.monotonic() < deadline:
        time.sleep(0.02)
    assert wal_path.stat().st_size == 0
    assert b"secretzq" not in (data_directory / "sikia.db").read_bytes()
