"""`sikia backup` and `sikia restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sikia.backends.config import Config
from sikia.db.records import StudyCounts
from sikia.ui.cli.options import DataOption, JsonOption
from sikia.ui.cli.output import append_remedy, print_result

if TYPE_CHECKING:
    from sikia.db.database import Database


def back_up_database(
    backup_path: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", description="Default: sikia-DATE.db in the working directory.", show_default=False
        ),
    ] = None,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the database, including the audio, into one SQLite file. The server may keep running."""
    from sikia.listening.backups import build_backup_filename, create_backup, format_study_counts

    backup_path = backup_path or Path(build_backup_filename())
    studies = create_backup(require_database(data_directory), backup_path)
    print_result(as_json, _to_json(backup_path, studies), f"Wrote {backup_path}, with {format_study_counts(studies)}.")


def restore_database(
    backup_path: Annotated[Path, typer.Argument(metavar="FILE")],
    study_name: Annotated[
        str | None, typer.Option("--study", description="Restore only this study, beside the existing ones.")
    ] = None,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Restore one study from a backup, or every study into an empty database."""
    from sikia.listening.backups import DatabaseNotEmptyError, describe_withdrawals, format_study_counts, restore_backup
    from sikia.listening.database import open_database

    with append_remedy(DatabaseNotEmptyError, "Name one with --study."):
        studies = restore_backup(open_database(Config.from_environment(data_directory)), backup_path, study_name)
    fields = _to_json(backup_path, studies) | {"withdrawn": sum(study.withdrawn_count for study in studies)}
    message = f"Restored {format_study_counts(studies)} from {backup_path}. {describe_withdrawals(studies)}"
    print_result(as_json, fields, message.rstrip())


def require_database(data_directory: Path | None) -> Database:
    """Open the database for a read-only command, which must not create an empty one at a mistyped path."""
    from sikia.listening.database import DatabaseNotFoundError, open_existing_database

    with append_remedy(DatabaseNotFoundError, "Check --data, or SIKIA_DATA."):
        return open_existing_database(Config.from_environment(data_directory))


def _to_json(backup_path: Path, studies: list[StudyCounts]) -> dict[str, object]:
    return {"file": str(backup_path), "studies": len(studies), "ratings": sum(study.rating_count for study in studies)}
