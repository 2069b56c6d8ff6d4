"""The entry point of the `sikia` command."""

import io
import sys

import typer

from sikia.backends.errors import SikiaError
from sikia.db.errors import StorageError
from sikia.ui.cli import backup, evaluate, plan, read, render, score, serve, speak, study, summarise, voices
from sikia.ui.cli.output import print_diagnostic

ERROR_EXIT_STATUS = 1
USAGE_EXIT_STATUS = 2

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.callback(
    invoke_without_command=True,
    description="Text-to-speech, pronunciation scoring and listening tests. Without a command, runs `serve`.",
)(serve.start_server)
app.command("serve")(serve.start_server)
app.command("read")(read.print_phonemised_text)
app.command("speak")(speak.synthesise_to_file)
app.command("render")(render.render_script_file)
app.command("score")(score.score_recordings)
app.command("evaluate")(evaluate.evaluate_systems)
app.command("summarise")(summarise.print_rating_summary)
app.command("plan")(plan.print_study_plan)
app.command("backup")(backup.back_up_database)
app.command("restore")(backup.restore_database)
app.add_typer(study.app, name="study")
app.add_typer(voices.app, name="voices")


def run_command(arguments: list[str]) -> int:
    """Run the command line `arguments`, print any expected error as one line, and return the exit status."""
    try:
        return app(arguments, "sikia", standalone_mode=False) or 0
    except typer.Abort:
        print_diagnostic("Stopped.")
    except typer.TyperException as error:
        print_diagnostic(f"{error.format_message()} See --help.")
        return USAGE_EXIT_STATUS
    except OSError as error:
        print_diagnostic(f"{error.filename or 'A file'} cannot be written or read: {error.strerror}.")
    except (SikiaError, StorageError) as error:
        print_diagnostic(str(error))
    return ERROR_EXIT_STATUS


def run() -> None:
    # The default encoding of a Windows console or pipe cannot represent Sinhala or IPA.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    sys.exit(run_command(sys.argv[1:]))
