"""Migration of format 0002, and compatibility with the JSON that its release stored and served.

format-0002/ was written by commit 4350039:

- sikia.db, a backup with six protocols and the earlier Swahili demo (with tones as its audio). Its listeners finished,
  are in progress, retried a trial, were rejected or were excluded. The trial at position N took N + 1.5 seconds.
- exports.zip, the exports of those studies.
- listener-responses.json, the bodies that the listener routes returned, without the locale strings.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest
import sqlalchemy

from sikia.db import database as database_module
from sikia.db.listeners import list_listeners
from sikia.db.records import ExclusionCategory, StudyState
from sikia.db.schema import metadata
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.backups import list_backup_studies, restore_backup
from sikia.listening.participation.schemas import AnswerRequest
from sikia.listening.participation.service import AnswerConflictError, resume_session, submit_answer
from sikia.listening.participation.study_info import get_study_info
from sikia.listening.studies.demo import get_demo_link_path
from sikia.listening.studies.management import list_studies, load_study, set_study_state
from tests.helpers.factories import get_link_code, simulate_listener
from tests.helpers.released_databases import (
    EXPORT_FILENAMES,
    assert_export_matches,
    build_valid_responses,
    copy_released_database,
    finish_session,
    get_fixture_directory,
    open_released_database,
    read_current_export,
    read_released_export,
)

VERSION = "0002"
BACKUP_PATH = get_fixture_directory(VERSION) / "sikia.db"
RELEASED_RESPONSES = json.loads(BACKUP_PATH.with_name("listener-responses.json").read_text(encoding="utf-8"))
STUDY_NAMES = ("mos", "cmos", "mushra", "abx", "words", "transcription")
EARLIER_DEMO_NAME = "Sikia demo, sw, old and new"
# Choice indices that qualify for the "mos" study. The other studies ignore them.
QUESTIONNAIRE = {"native": "0"}
# The settings that the release did not have, as pydantic's `exclude` argument.
ADDED_SETTINGS = {
    "planned_listeners": True,
    "threshold": True,
    "close_when_enough": True,
    "crowd": {"screened_out_code", "screened_out_redirect"},
}


@pytest.fixture(params=["sqlite", "postgres"])
def migrated_database(request, data_directory):
    postgres_url = request.getfixturevalue("empty_postgres") if request.param == "postgres" else None
    with closing(open_released_database(VERSION, data_directory, postgres_url)) as database:
        yield database


@pytest.fixture
def sqlite_database(data_directory):
    with closing(open_released_database(VERSION, data_directory)) as database:
        yield database


def assert_exports_match(database, filenames):
    for study_name in STUDY_NAMES:
        for filename in filenames:
            expected = read_released_export(VERSION, study_name, filename)
            assert_export_matches(read_current_export(database, study_name, filename), expected, filename)


def to_json_value(record):
    return json.loads(json.dumps(asdict(record)))


def test_migration_preserves_exports(migrated_database):
    assert_exports_match(migrated_database, EXPORT_FILENAMES)


def test_migrated_studies_accept_resuming_and_new_listeners(migrated_database):
    for study_name in STUDY_NAMES:
        study = set_study_state(migrated_database, study_name, StudyState.OPEN)
        code = get_link_code(migrated_database, study)
        with migrated_database.open_connection() as connection:
            unfinished = [listener for listener in list_listeners(connection, study.id) if not listener.has_finished]
        assert len(unfinished) == 2
        for listener in unfinished:
            finish_session(migrated_database, study, code, listener)
        session = simulate_listener(migrated_database, study, code, build_valid_responses, about=QUESTIONNAIRE)
        has_finished = load_study_responses(migrated_database, study_name).listeners["has_finished"]
        assert has_finished[[session.name, *(listener.name for listener in unfinished)]].all()


def test_restore_backup_preserves_exports(database):
    restore_backup(database, BACKUP_PATH)
    assert_exports_match(database, ["every-answer.csv", "clips.csv"])


def test_list_backup_studies_does_not_migrate_original_file(tmp_path):
    path = copy_released_database(VERSION, tmp_path)
    assert [study.name for study in list_backup_studies(path)] == [*STUDY_NAMES, EARLIER_DEMO_NAME]
    assert path.read_bytes() == BACKUP_PATH.read_bytes()


def test_list_backup_studies_accepts_backup_without_table_that_migration_adds(monkeypatch, request):
    added_table = sqlalchemy.Table("added_later", metadata, sqlalchemy.Column("study_id", sqlalchemy.Integer))
    request.addfinalizer(lambda: metadata.remove(added_table))
    upgrade_schema = database_module.upgrade_schema

    def upgrade_and_add_table(connection, version):
        upgrade_schema(connection, version)
        added_table.create(connection)

    monkeypatch.setattr(database_module, "upgrade_schema", upgrade_and_add_table)
    assert len(list_backup_studies(BACKUP_PATH)) == 7


def test_schema_keeps_every_released_table_and_column(tmp_path):
    with closing(sqlite3.connect(copy_released_database(VERSION, tmp_path))) as connection:
        released_columns = set(
            connection.execute(
                "SELECT tables.name, columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS "
                "columns WHERE tables.type = 'table' AND tables.name != 'alembic_version'"
            )
        )
    current_columns = {(table.name, column.name) for table in metadata.tables.values() for column in table.c}
    assert current_columns == released_columns | {
        ("trials", "answer_id"),
        ("listeners", "exclusion_category"),
        ("withdrawals", "hash"),
        ("blocked_ids", "hash"),
    }


def test_settings_and_manifest_serialise_to_released_json(sqlite_database):
    with sqlite_database.open_connection() as connection:
        rows = connection.exec_driver_sql("SELECT name, settings, contents FROM studies").all()
    assert len(rows) == 7
    for name, settings_json, manifest_json in rows:
        study = load_study(sqlite_database, name)
        assert json.loads(study.settings.model_dump_json(exclude=ADDED_SETTINGS)) == json.loads(settings_json)
        assert json.loads(study.manifest.model_dump_json()) == json.loads(manifest_json)


def test_released_settings_keys_populate_renamed_fields(sqlite_database):
    settings = load_study(sqlite_database, "mos").settings
    screening = settings.screening
    assert (settings.max_plays, settings.max_listeners) == (3, 50)
    assert (screening.max_failed_checks, screening.max_repeat_difference, screening.min_headphone_answers) == (
        1,
        0.5,
        4,
    )
    assert [question.min_score for question in settings.questions] == [1, 0]


def test_study_info_matches_released_response(sqlite_database):
    for responses in RELEASED_RESPONSES.values():
        study_info = to_json_value(get_study_info(sqlite_database, responses["code"], ["en"]))
        assert study_info.pop("strings")["next"] == "Next"
        assert study_info == responses["study"]


def test_sessions_match_released_responses(sqlite_database):
    for responses in RELEASED_RESPONSES.values():
        for expected in (responses["in_progress"], responses["finished"]):
            session = to_json_value(resume_session(sqlite_database, responses["code"], expected["token"]))
            for trial in session["trials"]:
                del trial["plays_used"]  # The release did not have this field.
            assert session == expected


def test_migration_gives_existing_exclusions_category_other(migrated_database):
    with migrated_database.open_connection() as connection:
        listeners = list_listeners(connection, load_study(migrated_database, "mos").id)
    assert {(bool(listener.exclusion_reason), listener.exclusion_category) for listener in listeners} == {
        (True, ExclusionCategory.OTHER),
        (False, None),
    }


def test_submit_answer_deduplicates_queued_answers_without_id_by_response_time(migrated_database):
    code = RELEASED_RESPONSES["abx"]["code"]
    token = RELEASED_RESPONSES["abx"]["in_progress"]["token"]
    # The body that the released page keeps in its outbox. Position 0 was stored by the released server.
    body = {"responses": {"identity": 1}, "unplayable": False, "comment": "", "plays": 1}
    for position, seconds in [(0, 1.5), (1, 2.5), (1, 2.5)]:
        submit_answer(migrated_database, code, token, position, AnswerRequest(**body, seconds=seconds))
    assert resume_session(migrated_database, code, token).answered == 2
    with pytest.raises(AnswerConflictError):
        submit_answer(migrated_database, code, token, 0, AnswerRequest(**body, seconds=9.9))


def test_earlier_demo_study_stays_usable_beside_current_demo(sqlite_database):
    study = load_study(sqlite_database, EARLIER_DEMO_NAME)
    code = get_link_code(sqlite_database, study)
    assert get_demo_link_path(sqlite_database, "sw") != f"/l/{code}"
    simulate_listener(sqlite_database, study, code)
    assert len(load_study_responses(sqlite_database, EARLIER_DEMO_NAME).rows) == 2
    assert "kokoro-male-before" in study.manifest.systems
    assert len(list_studies(sqlite_database)) == 8
