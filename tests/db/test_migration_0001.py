"""Migration of format 0001, which Sikia 0.1.0 wrote.

format-0001/sikia.db was created by that release. It has one study per protocol, with listeners who finished, failed the
headphone check, are in progress, or only joined. exports.zip holds the same release's exports of those studies.
"""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy.exc import IntegrityError

import sikia
from sikia.db.database import Database
from sikia.db.listeners import list_listeners
from sikia.db.records import StudyState
from sikia.listening.analysis.responses import load_study_responses
from sikia.listening.backups import restore_backup
from sikia.listening.participation.service import resume_session
from sikia.listening.studies.management import delete_study, list_studies, set_study_state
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

VERSION = "0001"
STUDY_NAMES = ("mos", "similarity", "preference", "cmos", "mushra", "transcription")


@pytest.fixture(params=["sqlite", "postgres"])
def migrated_database(request, data_directory):
    postgres_url = request.getfixturevalue("empty_postgres") if request.param == "postgres" else None
    with closing(open_released_database(VERSION, data_directory, postgres_url)) as database:
        yield database


def test_migration_preserves_exports(migrated_database):
    for study_name in STUDY_NAMES:
        for filename in EXPORT_FILENAMES:
            expected = read_released_export(VERSION, study_name, filename)
            actual = read_current_export(migrated_database, study_name, filename)
            if (study_name, filename) == ("mos", "every-answer.csv"):
                # Format 0001 exported a headphone round's correct burst in the system columns.
                is_round = expected["role"] == "headphones"
                assert actual["correct_burst"][is_round].tolist() == expected["shown"][is_round].astype(int).tolist()
                expected.loc[is_round, ["system", "shown"]] = float("nan")
                expected.loc[is_round, "question"] = "hidden_tone"
            assert_export_matches(actual, expected, filename)


def test_migration_preserves_states_exclusions_and_comments(migrated_database):
    states = {study.name: study.state for study in list_studies(migrated_database)}
    assert states.items() >= {"similarity": "published", "cmos": "closed", "mos": "open"}.items()
    assert len(load_study_responses(migrated_database, "mos").exclusion_reasons) == 1
    assert load_study_responses(migrated_database, "first").rows["comment"].tolist() == ["හොඳයි"] * 4


def test_migrated_studies_accept_resuming_and_new_listeners(migrated_database):
    for study_name in STUDY_NAMES:
        study = set_study_state(migrated_database, study_name, StudyState.OPEN)
        code = get_link_code(migrated_database, study)
        with migrated_database.open_connection() as connection:
            unfinished = [listener for listener in list_listeners(connection, study.id) if not listener.has_finished]
        assert len(unfinished) == 2
        for listener in unfinished:
            assert resume_session(migrated_database, code, listener.token).answered == listener.answered_count
            finish_session(migrated_database, study, code, listener)
        simulate_listener(migrated_database, study, code, build_valid_responses)
        assert load_study_responses(migrated_database, study_name).listeners["has_finished"].tolist() == [True] * 7


def test_documented_sql_query_returns_exported_ratings(migrated_database):
    manual = (Path(__file__).parents[2] / "docs" / "results.md").read_text(encoding="utf-8")
    query = re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1].replace("'pilot'", "'mos'")
    with migrated_database.open_connection() as connection:
        rows = sorted(map(tuple, connection.exec_driver_sql(query)))
    expected = read_released_export(VERSION, "mos", "ratings.csv")
    expected = expected[["listener", "system", "utterance", "question", "score"]]
    assert rows == sorted(expected.itertuples(index=False, name=None))


def test_migration_preserves_cascading_deletes(migrated_database, tmp_path):
    for study in list_studies(migrated_database):
        delete_study(migrated_database, study.name, study.name, tmp_path)
    with migrated_database.open_connection() as connection:
        for table_name in ("links", "clips", "listeners", "trials", "ratings"):
            assert connection.exec_driver_sql(f"SELECT count(*) FROM {table_name}").scalar() == 0


def test_failed_migration_rolls_back(data_directory):
    path = copy_released_database(VERSION, data_directory)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("UPDATE trials SET role = 'invalid' WHERE position = 0")
        connection.commit()
        original_dump = list(connection.iterdump())
        with pytest.raises(IntegrityError):
            Database(path)
        assert list(connection.iterdump()) == original_dump


def test_restore_backup_accepts_format_0001(database):
    restore_backup(database, get_fixture_directory(VERSION) / "sikia.db")
    expected = read_released_export(VERSION, "mos", "ratings.csv")
    assert_export_matches(read_current_export(database, "mos", "ratings.csv"), expected, "ratings.csv")


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_summarise_reproduces_released_means_from_released_ratings(study_name):
    columns = ["question", "system", "mean", "low", "high"]
    actual = sikia.summarise(read_released_export(VERSION, study_name, "ratings.csv")).systems
    expected = read_released_export(VERSION, study_name, "systems.csv")
    pd.testing.assert_frame_equal(
        actual.sort_values("question", kind="stable", ignore_index=True)[columns],
        expected.sort_values("question", kind="stable", ignore_index=True)[columns],
        check_dtype=False,
    )
