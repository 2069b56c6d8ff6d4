"""Loaders for the databases and exports that earlier releases wrote, in tests/db/format-VERSION/."""

import io
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import sqlalchemy

from sikia.db.database import Database, upgrade_schema
from sikia.db.records import SpeechTrial
from sikia.listening.analysis.exports import export_study_file
from sikia.listening.participation.schemas import AnswerRequest
from sikia.listening.participation.service import get_trial_audio, submit_answer
from tests.helpers.factories import get_listener_trials, identify_system

EXPORT_FILENAMES = ("ratings.csv", "systems.csv", "clips.csv", "every-answer.csv")
VALID_RESPONSES = {
    "naturalness": 3,
    "accent": 1,
    "similarity": 2,
    "preference": 1,
    "comparison": -2,
    "identity": 1,
    "wrong_words": [0],
    "transcript": "watu",
}


def get_fixture_directory(version):
    return Path(__file__).parents[1] / "db" / f"format-{version}"


def copy_released_database(version, directory):
    """Copy the SQLite file of format `version` to `directory`/sikia.db, and return that path."""
    directory.mkdir(exist_ok=True)
    return Path(shutil.copy(get_fixture_directory(version) / "sikia.db", directory))


def open_released_database(version, directory, postgres_url=None):
    """Migrate and open a copy of the database of format `version`: in `directory`, or at the empty `postgres_url`."""
    path = copy_released_database(version, directory)
    if postgres_url:
        _copy_to_postgres(path, postgres_url, version)
    return Database(postgres_url or path)


def _copy_to_postgres(path, postgres_url, version):
    """Create the tables of format `version` in PostgreSQL, and copy the rows of the SQLite file at `path`."""
    source_engine = sqlalchemy.create_engine(f"sqlite:///{path}")
    target_engine = sqlalchemy.create_engine(postgres_url)
    with source_engine.connect() as source, target_engine.begin() as target:
        upgrade_schema(target, version)
        metadata = sqlalchemy.MetaData()
        metadata.reflect(target, only=lambda name, _: name != "alembic_version")
        for table in metadata.sorted_tables:
            if "systems" in table.c and isinstance(table.c.systems.type, sqlalchemy.JSON):
                table.c.systems.type.none_as_null = True  # Reflection does not recover this option.
            source_table = sqlalchemy.Table(table.name, sqlalchemy.MetaData(), autoload_with=source)
            target.execute(table.insert(), source.execute(source_table.select()).mappings().all())
        for table_name in ("studies", "listeners"):
            target.exec_driver_sql(f"SELECT setval('{table_name}_id_seq', max(id)) FROM {table_name}")
    source_engine.dispose()
    target_engine.dispose()


def read_released_export(version, study_name, filename):
    with zipfile.ZipFile(get_fixture_directory(version) / "exports.zip") as archive:
        export = pd.read_csv(io.BytesIO(archive.read(f"{study_name}/{filename}")))
    # The releases exported an exclusion's free-text reason, which is now replaced by its category.
    return export.replace({"excluded": r"by the organiser: .*"}, {"excluded": "by the organiser: other"}, regex=True)


def read_current_export(database, study_name, filename):
    return pd.read_csv(io.BytesIO(export_study_file(database, study_name, filename)))


def assert_export_matches(actual, expected, filename):
    """Assert that `actual` has every column and row of `expected`. Row order is ignored where collation sets it."""
    if filename != "systems.csv":
        keys = ["system", "utterance"] if filename == "clips.csv" else ["listener", "position", "question", "system"]
        actual = actual.sort_values(keys, ignore_index=True)
        expected = expected.sort_values(keys, ignore_index=True)
    pd.testing.assert_frame_equal(actual[expected.columns], expected)


def build_valid_responses(trial):
    """Return a valid response to every preset question, which also passes the headphone check."""
    slider_scores = [50] * len(getattr(trial, "systems", ()))
    return VALID_RESPONSES | {"quality": slider_scores, "hidden_tone": getattr(trial, "correct_burst", 1)}


def finish_session(database, study, code, listener):
    """Answer the listener's remaining trials, asserting that each serves the audio of its assigned system."""
    trials = get_listener_trials(database, study, listener.token)
    for position, trial in enumerate(trials[listener.answered_count :], listener.answered_count):
        flac = get_trial_audio(database, code, listener.token, position, slot=1)
        if isinstance(trial, SpeechTrial) and not trial.systems[0].startswith("("):
            assert identify_system(flac) == trial.systems[0]
        submit_answer(database, code, listener.token, position, AnswerRequest(responses=build_valid_responses(trial)))
