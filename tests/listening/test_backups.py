import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.filesystem import create_temporary_directory
from sikia.db.listeners import list_listeners
from sikia.db.records import StudyCounts
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.backups import DatabaseNotEmptyError, create_backup, list_backup_studies, restore_backup
from sikia.listening.database import DatabaseNotFoundError, open_database, open_existing_database
from sikia.listening.participation.schemas import AnswerRequest
from sikia.listening.participation.service import get_trial_audio, submit_answer
from sikia.listening.studies.management import delete_study
from tests.helpers.factories import create_tone_study, simulate_listener
from tests.helpers.released_databases import copy_released_database


@pytest.fixture
def backup_path(database, tmp_path):
    """A backup of `database`, which contains the one study "studyzq"."""
    create_tone_study(database, tmp_path)
    create_backup(database, tmp_path / "backup.db")
    return tmp_path / "backup.db"


@pytest.mark.postgres
def test_backup_during_writes_restores_consistently_to_other_dialect(any_database, cli, tmp_path, request, monkeypatch):
    study, code = create_tone_study(any_database, tmp_path)
    token = simulate_listener(any_database, study, code).token
    path = tmp_path / "backup.db"
    with ThreadPoolExecutor(1) as pool:
        writers = [pool.submit(simulate_listener, any_database, study, code) for _ in range(20)]
        (counts,) = create_backup(any_database, path)
        assert all(writer.result() for writer in writers)

    if any_database.is_sqlite:
        request.getfixturevalue("postgres")
    else:
        monkeypatch.delenv("SIKIA_DATABASE")
    result = cli("restore", path, "--data", tmp_path / "restored", "--json")
    assert json.loads(result.stdout) == {
        "file": str(path),
        "studies": 1,
        "ratings": counts.rating_count,
        "withdrawn": 0,
    }
    with closing(open_database(Config.from_environment(tmp_path / "restored"))) as restored:
        assert restored.is_sqlite != any_database.is_sqlite
        with restored.open_connection() as connection:
            answered_count = sum(listener.answered_count for listener in list_listeners(connection, study.id))
        assert len(load_study_responses(restored, study.name).rows) == answered_count == counts.rating_count >= 4
        assert get_trial_audio(restored, code, token, position=0, slot=1).startswith(b"fLaC")
        assert simulate_listener(restored, study, code).answered == 0  # The id sequence continues past restored rows.


def test_restore_backup_adds_deleted_study_beside_others(any_database, tmp_path):
    name = "🎧" * 60  # The longest name, at four bytes per character.
    study, code = create_tone_study(any_database, tmp_path, name=name)
    simulate_listener(any_database, study, code, lambda _: 2)
    unfinished_session = simulate_listener(any_database, study, code, lambda _: 2, stop_after=1)
    create_backup(any_database, tmp_path / "backup.db")
    assert delete_study(any_database, name, name, tmp_path / "exports").exists()
    # SQLite reuses the deleted study's and listeners' ids for these rows.
    other_study, other_code = create_tone_study(any_database, tmp_path, name="other")
    simulate_listener(any_database, other_study, other_code, lambda _: 5)

    restored = restore_backup(any_database, tmp_path / "backup.db", name)

    assert restored == [StudyCounts(name, listener_count=2, rating_count=5)]
    submit_answer(any_database, code, unfinished_session.token, 1, AnswerRequest(responses={"naturalness": 3}))
    simulate_listener(any_database, other_study, other_code, lambda _: 5)
    assert sorted(load_study_responses(any_database, name).rows["score"]) == [2] * 5 + [3]
    assert load_study_responses(any_database, "other").rows["score"].tolist() == [5] * 8


def test_create_backup_rejects_existing_file(database, backup_path):
    with pytest.raises(InputError, match="already exists"):
        create_backup(database, backup_path)


def test_restore_backup_rejects_full_restore_into_non_empty_database(database, backup_path):
    with pytest.raises(DatabaseNotEmptyError, match=r"already contains studies.*: studyzq") as error_info:
        restore_backup(database, backup_path)
    assert "--" not in str(error_info.value)


def test_restore_command_suggests_study_option_for_non_empty_database(cli, backup_path):
    assert "--study" in cli("restore", backup_path, check=False).stderr


@pytest.mark.parametrize(
    ("study_name", "message"),
    [("pilot", "no study called pilot. It has: studyzq"), ("studyzq", "already a study called studyzq")],
)
def test_restore_backup_rejects_unknown_or_existing_study(database, backup_path, study_name, message):
    with pytest.raises(InputError, match=message):
        restore_backup(database, backup_path, study_name)


@pytest.mark.parametrize("content", ["", "listener,score\n" * 100], ids=["empty", "csv"])
def test_list_backup_studies_rejects_non_sqlite_file(tmp_path, content):
    (tmp_path / "backup.db").write_text(content)
    with pytest.raises(InputError, match="not a backup"):
        list_backup_studies(tmp_path / "backup.db")


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE studies (title)",
        "CREATE TABLE studies (contents); CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num",
    ],
    ids=["unversioned", "foreign-revision"],
)
def test_list_backup_studies_rejects_database_of_other_program(tmp_path, script):
    with closing(sqlite3.connect(tmp_path / "backup.db")) as connection:
        connection.executescript(script)
    with pytest.raises(InputError, match="not a backup"):
        list_backup_studies(tmp_path / "backup.db")


@pytest.mark.parametrize("table_name", ["trials", "ratings"], ids=["migration-fails", "migration-succeeds"])
def test_list_backup_studies_rejects_backup_with_missing_table(tmp_path, table_name):
    path = copy_released_database("0002", tmp_path)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"DROP TABLE {table_name}")
    with pytest.raises(InputError, match="not a backup"):
        list_backup_studies(path)


def test_restore_backup_rejects_truncated_file(database, backup_path):
    backup_path.write_bytes(backup_path.read_bytes()[:-8192])
    with pytest.raises(InputError, match="not a backup"):
        restore_backup(database, backup_path)


def test_restore_backup_rejects_backup_without_studies(database, tmp_path):
    create_backup(database, tmp_path / "backup.db")
    with pytest.raises(InputError, match="no studies"):
        restore_backup(database, tmp_path / "backup.db")


def test_restore_backup_rejects_missing_file(database, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        restore_backup(database, tmp_path / "backup.db")


def test_open_existing_database_raises_typed_error_without_option_name(config):
    with pytest.raises(DatabaseNotFoundError, match=r"contains no sikia\.db\.$"):
        open_existing_database(config)


def test_backup_command_does_not_create_mistyped_data_directory(cli, tmp_path):
    result = cli("backup", tmp_path / "backup.db", "--data", tmp_path / "typo", check=False)
    assert "contains no sikia.db" in result.stderr
    assert "--data" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_create_temporary_directory_removes_only_directories_of_dead_processes(tmp_path):
    crashing_program = (
        "import os, pathlib, sys\n"
        "from sikia.backends.filesystem import create_temporary_directory\n"
        "with create_temporary_directory(pathlib.Path(sys.argv[1])): os._exit(1)"
    )
    with create_temporary_directory(tmp_path) as live_directory:
        subprocess.run([sys.executable, "-c", crashing_program, tmp_path])
        assert len(list(tmp_path.iterdir())) == 2
        with create_temporary_directory(tmp_path) as new_directory:
            assert set(tmp_path.iterdir()) == {live_directory, new_directory}
