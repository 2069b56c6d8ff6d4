"""Backup and restore. A backup is one SQLite file with every study, whether the live database is SQLite or not."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from sikia.backends.errors import InputError
from sikia.backends.filesystem import create_temporary_directory
from sikia.db.backup import begin_snapshot, copy_studies, count_study_rows, open_backup_database
from sikia.db.database import Database
from sikia.db.records import StudyCounts
from sikia.db.tombstones import delete_withdrawn_listeners


class DatabaseNotEmptyError(InputError):
    """A full restore was requested into a database that has studies. Each interface appends how to select one study."""


def build_backup_filename() -> str:
    """Return a default file name with the local time, such as sikia-20270109-153000.db."""
    return time.strftime("sikia-%Y%m%d-%H%M%S.db")


def create_backup(database: Database, path: Path) -> list[StudyCounts]:
    """Atomically write a consistent snapshot of `database` to the new file `path`. Return the studies' sizes."""
    if path.exists():
        raise InputError(f"{path} already exists, and was not overwritten. Choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"The directory {path.parent} does not exist.")
    with create_temporary_directory(path.parent) as temporary_directory:
        temporary_path = temporary_directory / "backup.db"
        with closing(Database(temporary_path)) as backup, database.open_connection() as source:
            begin_snapshot(source)
            studies = count_study_rows(source)
            with backup.begin_transaction() as target:
                copy_studies(source, target, [study.name for study in studies])
        temporary_path.rename(path)
    return studies


def list_backup_studies(path: Path) -> list[StudyCounts]:
    """Return the name and size of each study in the backup at `path`."""
    with _open_backup(path) as (_, studies):
        return studies


def restore_backup(database: Database, path: Path, study_name: str | None = None) -> list[StudyCounts]:
    """Copy studies from the backup at `path` into `database`, in one transaction. Return the restored studies' sizes.

    A listener is left out if `database` or the backup records that they withdrew or were forgotten.

    Args:
        study_name: The one study to restore, beside any existing ones. None restores all, into an empty database.

    Raises:
        DatabaseNotEmptyError: `study_name` is None and `database` has studies.
        InputError: `path` is not a valid backup, or `study_name` is missing from it or already in `database`.
    """
    with _open_backup(path) as (source, backup_studies):
        selected_studies = [study for study in backup_studies if study_name in (None, study.name)]
        if not selected_studies:
            raise InputError(f"{path.name} has no study called {study_name}. It has: {_join_names(backup_studies)}.")
        with database.begin_transaction() as target:
            existing_names = [study.name for study in count_study_rows(target)]
            if existing_names and study_name is None:
                raise DatabaseNotEmptyError(
                    "The database already contains studies, so nothing was restored. Restore into an empty database, "
                    f"or restore one of the backup's studies: {_join_names(backup_studies)}."
                )
            if study_name in existing_names:
                raise InputError(f"There is already a study called {study_name}, so nothing was restored.")
            selected_names = [study.name for study in selected_studies]
            copy_studies(source, target, selected_names)
            withdrawn_counts = delete_withdrawn_listeners(target)
            restored_studies = [study for study in count_study_rows(target) if study.name in selected_names]
    database.truncate_wal()
    return [replace(study, withdrawn_count=withdrawn_counts[study.name]) for study in restored_studies]


def describe_withdrawals(restored_studies: Sequence[StudyCounts]) -> str:
    """Return a sentence that counts the listeners whom `restore_backup` left out, or "" if there are none."""
    withdrawn_count = sum(study.withdrawn_count for study in restored_studies)
    if not withdrawn_count:
        return ""
    subject = "1 listener was" if withdrawn_count == 1 else f"{withdrawn_count} listeners were"
    return f"{subject} left out, because their answers were deleted after the backup."


def format_study_counts(studies: Sequence[StudyCounts]) -> str:
    """Return the totals as a phrase, such as "2 studies and 140 ratings"."""
    rating_count = sum(study.rating_count for study in studies)
    study_noun = "study" if len(studies) == 1 else "studies"
    rating_noun = "rating" if rating_count == 1 else "ratings"
    return f"{len(studies)} {study_noun} and {rating_count} {rating_noun}"


@contextmanager
def _open_backup(path: Path) -> Iterator[tuple[Connection, list[StudyCounts]]]:
    """Yield a connection to a temporary copy of the backup, so that migration does not modify the user's file."""
    if not path.is_file():
        raise InputError(f"The file {path} does not exist.")
    with create_temporary_directory() as temporary_directory:
        copy_path = temporary_directory / "backup.db"
        shutil.copyfile(path, copy_path)
        # A live database that was copied by hand has its latest transactions in the write-ahead log.
        if (wal_path := Path(f"{path}-wal")).exists():
            shutil.copyfile(wal_path, f"{copy_path}-wal")
        backup = open_backup_database(copy_path)
        if backup is None:
            raise InputError(f"{path.name} is not a backup of a Sikia database, or is corrupt. Nothing was restored.")
        with closing(backup), backup.open_connection() as connection:
            studies = count_study_rows(connection)
            if not studies:
                raise InputError(f"{path.name} contains no studies. Nothing was restored.")
            yield connection, studies


def _join_names(studies: Sequence[StudyCounts]) -> str:
    return ", ".join(study.name for study in studies)
