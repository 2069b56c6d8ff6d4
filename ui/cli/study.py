"""`sikia study`: creating and managing listening studies."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sikia.backends.config import Config
from sikia.db.records import ExclusionCategory, LinkKind, StudyState
from sikia.ui.cli.options import DEFAULT_PORT, DataOption, JsonOption, PublicUrlOption, ThresholdOption
from sikia.ui.cli.output import append_remedy, print_diagnostic, print_result, track_progress

if TYPE_CHECKING:
    from sikia.db.database import Database
    from sikia.listening.studies.model import Study

LOCAL_LINK_WARNING = "These open only on this computer, while Sikia runs. For links to send, pass --public-url."

app = typer.Typer(description="Create and manage listening studies.")
StudyName = Annotated[str, typer.Argument(metavar="NAME")]
ListenerName = Annotated[str, typer.Argument(metavar="LISTENER", description="The listener's number or crowd id.")]
RestartOption = Annotated[
    bool,
    typer.Option(
        "--restart-listeners", description="Proceed although listeners are in progress. They must start again."
    ),
]


@app.command("create")
def run_create_command(
    name: StudyName,
    clips_path: Annotated[
        Path | None, typer.Option("--clips", description="A directory or zip file with one directory per system.")
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(
            "--test",
            description="mos, similarity, preference, cmos, mushra, sliders, abx, xab, words or transcription.",
        ),
    ] = None,
    settings_path: Annotated[
        Path | None, typer.Option("--config", description="A settings file. See `sikia study template`.")
    ] = None,
    sentences_path: Annotated[
        Path | None, typer.Option("--sentences", description="Sentences to synthesise, in place of --clips.")
    ] = None,
    voice_names: Annotated[
        list[str] | None, typer.Option("--voice", description="A voice that synthesises --sentences. Repeatable.")
    ] = None,
    recordings_directory: Annotated[
        Path | None, typer.Option("--recordings", description="A directory of human recordings of --sentences.")
    ] = None,
    lang: Annotated[str | None, typer.Option("--lang", description="The language of the speech: sw, si or en.")] = None,
    questions: Annotated[
        list[str] | None, typer.Option("--question", description="A question preset. Repeatable.")
    ] = None,
    trial_count: Annotated[int | None, typer.Option("--trials", description="Test trials per listener.")] = None,
    planned_listener_count: Annotated[
        int | None,
        typer.Option(
            "--planned-listeners",
            description="The plan of the sequential analysis, or 0 for fixed-sample. Default: proposed.",
        ),
    ] = None,
    threshold: ThresholdOption = None,
    close_when_enough: Annotated[
        bool, typer.Option("--close-when-enough", description="Close the study once it needs no more listeners.")
    ] = False,
    sample_rate: Annotated[
        str | None, typer.Option("--sample-rate", description="highest or lowest: the rate to use if systems differ.")
    ] = None,
    is_draft: Annotated[
        bool, typer.Option("--draft", description="Admit no listeners until `sikia study open`.")
    ] = False,
    should_replace: Annotated[
        bool, typer.Option("--replace", description="Replace a study that has no ratings yet.")
    ] = False,
    restart_listeners: RestartOption = False,
    public_url: PublicUrlOption = "",
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate and preprocess the stimuli, create the study, and print its invitation link."""
    from sikia.listening.studies.creation import ReplaceOptions, create_study
    from sikia.listening.studies.settings import parse_study_settings, read_settings_file

    overrides = {
        "clips": clips_path,
        "test": test,
        "sentences": sentences_path,
        "voices": voice_names,
        "recordings": recordings_directory,
        "lang": lang,
        "questions": questions,
        "trials": trial_count,
        "sample_rate": sample_rate,
        "planned_listeners": planned_listener_count,
        "threshold": threshold,
        "close_when_enough": close_when_enough or None,
    }
    file_settings = read_settings_file(settings_path) if settings_path else {}
    settings = parse_study_settings(
        file_settings | {key: value for key, value in overrides.items() if value is not None}
    )
    database = _open_database(data_directory)
    with _suggest_restart():
        study = create_study(
            Config.from_environment(data_directory),
            database,
            name,
            settings,
            StudyState.DRAFT if is_draft else StudyState.OPEN,
            replace=ReplaceOptions(restart_listeners=restart_listeners) if should_replace else None,
            progress=track_progress,
        )
    for warning in study.manifest.warnings:
        print_diagnostic(warning)
    print_result(as_json, *_describe_study(database, study, public_url))


@app.command("template")
def run_template_command(
    print_locale: Annotated[
        bool, typer.Option("--language", description="Print the listener page's strings instead, for translation.")
    ] = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a settings file that documents every setting."""
    from sikia.listening.i18n import get_locale_path
    from sikia.listening.studies.settings import EXAMPLE_SETTINGS_PATH

    toml = (get_locale_path("en") if print_locale else EXAMPLE_SETTINGS_PATH).read_text(encoding="utf-8")
    print_result(as_json, {"toml": toml}, toml)


@app.command("list")
def run_list_command(
    public_url: PublicUrlOption = "", data_directory: DataOption = None, as_json: JsonOption = False
) -> None:
    """List every study, with its links, its progress, and whether it needs more listeners."""
    from sikia.listening.studies.management import list_studies

    database = _open_database(data_directory)
    descriptions = [_describe_study(database, study, public_url) for study in list_studies(database)]
    listing = "\n".join(text for _, text in descriptions) or "There are no studies yet."
    print_result(as_json, [fields for fields, _ in descriptions], listing)


def _register_state_command(command_name: str, state: StudyState, description: str) -> None:
    @app.command(command_name, description=description)
    def run_transition_command(name: StudyName, data_directory: DataOption = None, as_json: JsonOption = False) -> None:
        from sikia.listening.studies.management import describe_state_change, load_study, set_study_state

        database = _open_database(data_directory)
        old_study = load_study(database, name)
        new_study = set_study_state(database, name, state)
        if new_study.settings != old_study.settings:
            print_diagnostic(describe_state_change(old_study, new_study))
        print_result(as_json, *_describe_study(database, new_study))


_register_state_command("open", StudyState.OPEN, "Admit listeners.")
_register_state_command("close", StudyState.CLOSED, "Admit no new listeners, and take down published results.")
_register_state_command("publish", StudyState.PUBLISHED, "Show a closed study's aggregates in the public Results tab.")


@app.command("revise")
def run_revise_command(
    name: StudyName,
    settings_path: Annotated[Path, typer.Option("--config", description="A file of the settings to change.")],
    restart_listeners: RestartOption = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a study's settings. The first rating freezes those that affect the results."""
    from sikia.listening.studies.management import revise_study
    from sikia.listening.studies.settings import read_settings_file

    database = _open_database(data_directory)
    with _suggest_restart():
        study = revise_study(database, name, read_settings_file(settings_path), restart_listeners=restart_listeners)
    print_result(as_json, *_describe_study(database, study))


@app.command("invite")
def run_invite_command(
    name: StudyName,
    new_link_count: Annotated[
        int, typer.Option("--count", ge=0, description="The number of personal links to add.")
    ] = 0,
    public_url: PublicUrlOption = "",
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add personal links, and list them all. A personal link resumes in any browser, and counts once."""
    from sikia.listening.studies.invitations import ensure_personal_links

    database = _open_database(data_directory)
    existing_count = len(ensure_personal_links(database, name, 0))
    paths = ensure_personal_links(database, name, existing_count + new_link_count)
    rows = [{"label": label, "link": public_url.rstrip("/") + path} for label, path in paths.items()]
    lines = [f"{label},{_get_base_url(public_url)}{path}" for label, path in paths.items()]
    print_result(as_json, rows, "\n".join(lines))
    if not (public_url or as_json):
        print_diagnostic(LOCAL_LINK_WARNING)


@app.command("export")
def run_export_command(
    name: StudyName,
    output_path: Annotated[Path, typer.Option("-o", "--out", description="A .csv file.")],
    include_all_roles: Annotated[
        bool, typer.Option("--all", description="Include practice trials, checks and failed playbacks.")
    ] = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the ratings as CSV."""
    from sikia.listening.analysis.exports import export_study_file

    export_name = "every-answer.csv" if include_all_roles else "ratings.csv"
    output_path.write_bytes(export_study_file(_open_database(data_directory), name, export_name))
    print_result(as_json, {"name": name, "file": str(output_path)}, f"Wrote {output_path}.")


@app.command("exclude")
def run_exclude_command(
    name: StudyName,
    listener_name: ListenerName,
    category: Annotated[
        ExclusionCategory, typer.Option("--category", description="The reason that reports and exports state.")
    ] = ExclusionCategory.OTHER,
    reason: Annotated[str, typer.Option("--reason", description="A private note, which only the organiser sees.")] = "",
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Exclude one listener from the results. Nothing is deleted."""
    from sikia.listening.studies.management import set_listener_exclusion

    outcome = set_listener_exclusion(_open_database(data_directory), name, listener_name, reason, category=category)
    print_result(as_json, {"name": name, "excluded": listener_name, "category": category}, outcome.message)


@app.command("include")
def run_include_command(
    name: StudyName, listener_name: ListenerName, data_directory: DataOption = None, as_json: JsonOption = False
) -> None:
    """Undo `exclude`, or let a listener join again who was rejected and whose answers were deleted."""
    from sikia.listening.studies.management import set_listener_exclusion

    outcome = set_listener_exclusion(_open_database(data_directory), name, listener_name, None)
    fields = {"name": name, "included": listener_name, "still_excluded": outcome.is_excluded}
    print_result(as_json, fields, outcome.message)


@app.command("forget")
def run_forget_command(
    name: StudyName, listener_name: ListenerName, data_directory: DataOption = None, as_json: JsonOption = False
) -> None:
    """Delete one listener and all of their answers."""
    from sikia.listening.studies.management import forget_listener

    forget_listener(_open_database(data_directory), name, listener_name)
    print_result(as_json, {"name": name, "deleted": listener_name}, f"Deleted all data of {listener_name}.")


@app.command("delete")
def run_delete_command(
    name: StudyName,
    confirmation: Annotated[
        str | None, typer.Option("--confirm", description="The study's name again. Prompted for if omitted.")
    ] = None,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Export a study's answers, then delete the study."""
    from sikia.listening.studies.management import EXPORT_DIRECTORY_NAME, delete_study, load_study

    database = _open_database(data_directory)
    load_study(database, name)  # Report an unknown name before prompting.
    if confirmation is None:
        confirmation = typer.prompt("Type the study's name to delete it", err=True)
    export_directory = Config.from_environment(data_directory).data_directory / EXPORT_DIRECTORY_NAME
    export_path = delete_study(database, name, confirmation, export_directory)
    message = f"Deleted {name}. Its answers are saved in {export_path}."
    print_result(as_json, {"name": name, "export": str(export_path)}, message)


def _open_database(data_directory: Path | None) -> Database:
    from sikia.listening.database import open_database

    return open_database(Config.from_environment(data_directory))


def _suggest_restart() -> AbstractContextManager[None]:
    from sikia.listening.studies.creation import ListenersInProgressError

    return append_remedy(ListenersInProgressError, "Wait for them, or pass --restart-listeners.")


def _get_base_url(public_url: str) -> str:
    return public_url.rstrip("/") or f"http://127.0.0.1:{DEFAULT_PORT}"


def _describe_study(database: Database, study: Study, public_url: str = "") -> tuple[dict[str, object], str]:
    """Return the state, links and progress of `study`, as JSON fields and as text."""
    from sikia.listening.studies.invitations import get_link_path
    from sikia.listening.studies.progress import get_stopping_advice, get_study_progress

    invitation_path = get_link_path(database, study)
    preview_path = get_link_path(database, study, LinkKind.PREVIEW)
    progress = get_study_progress(database, study)
    advice = get_stopping_advice(database, study) if study.settings.planned_listeners else None
    base_url = _get_base_url(public_url)
    fields: dict[str, object] = {
        "name": study.name,
        "state": study.state,
        "test": study.settings.test,
        "link": invitation_path,
        "preview": preview_path,
        "trials": study.test_trial_count,
        "planned_listeners": study.settings.planned_listeners or None,
        "close_when_enough": study.settings.close_when_enough,
        "progress": progress.to_json(),
        "stopping": advice.to_json() if advice else None,
        "notes": study.manifest.warnings,
    }
    lines = [
        f"{study.name} is {study.state}: {len(study.manifest.systems)} systems, "
        f"{len(study.manifest.utterances)} sentences, {study.test_trial_count} trials each. "
        f"{progress.counts.finished_count} of {progress.counts.started_count} listeners have finished.",
        *([f"  {advice.finding.claim} {advice.finding.evidence}"] if advice else []),
        f"  Invitation: {base_url}{invitation_path}",
        f"  Preview:    {base_url}{preview_path}",
    ]
    if public_url:
        fields["url"] = base_url + invitation_path
    else:
        lines.append(f"  {LOCAL_LINK_WARNING}")
    return fields, "\n".join(lines)
