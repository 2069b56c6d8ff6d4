"""`sikia voices`: listing, adding and managing text-to-speech voices."""

import sys
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sikia.backends.config import Config
from sikia.ui.cli.options import DataOption, JsonOption
from sikia.ui.cli.output import append_remedy, print_result

if TYPE_CHECKING:
    from sikia.backends.tts.registry import VoiceAction

app = typer.Typer()
VoiceName = Annotated[str, typer.Argument(metavar="NAME")]


@app.callback(invoke_without_command=True)
def list_voices(context: typer.Context, data_directory: DataOption = None, as_json: JsonOption = False) -> None:
    """List or manage the voices."""
    if context.invoked_subcommand:
        return
    from sikia.backends.tts.registry import VoiceRegistry

    registry = VoiceRegistry(Config.from_environment(data_directory))
    voices = [voice.metadata.redact_secrets() for voice in registry.list_voices()]
    lines = [f"{voice.name} ({', '.join(voice.languages)}; {voice.licence}): {voice.about}" for voice in voices]
    print_result(as_json, [asdict(voice) for voice in voices], "\n".join(lines))


@app.command("add")
def install_voice(
    name: VoiceName,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="SOURCE",
            description="A directory, a checkpoint, a hub id or an Orpheus server's URL. "
            "Omit it if NAME is in the catalogue, or is a Piper voice.",
        ),
    ] = None,
    lang: Annotated[
        str | None, typer.Option("--lang", description="sw, si or en, if the model does not declare it.")
    ] = None,
    licence: Annotated[str | None, typer.Option("--licence", description="The licence to show with the voice.")] = None,
    is_public: Annotated[bool, typer.Option("--public", description="Offer the voice to every visitor.")] = False,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", description="KEY=VALUE, such as noise=0.5. Repeatable.")
    ] = None,
    assume_yes: Annotated[bool, typer.Option("--yes", description="Confirm a download of several gigabytes.")] = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a voice. Its format is detected, and it is saved only if a test synthesis succeeds."""
    from sikia.backends.tts.installation import DownloadNotConfirmedError, add_voice
    from sikia.backends.tts.registry import VoiceRegistry

    registry = VoiceRegistry(Config.from_environment(data_directory))
    settings = {key: value for key, _, value in (assignment.partition("=") for assignment in assignments or ())}
    confirm_download = partial(_confirm_download, assume_yes=assume_yes)
    with append_remedy(DownloadNotConfirmedError, "Pass --yes to confirm it."):
        voice = add_voice(registry, name, source, lang, licence, is_public, settings, confirm_download)
    hint = "" if is_public else f" To offer it in the Speak tab: sikia voices show {name}"
    message = f"Added {name} ({voice.engine}; licence: {voice.licence}).{hint}"
    print_result(as_json, [asdict(voice.redact_secrets())], message)


def _confirm_download(warning: str, *, assume_yes: bool) -> bool:
    return assume_yes or (sys.stdin.isatty() and typer.confirm(f"{warning} Continue?", err=True))


@app.command("catalogue")
def list_catalogue(data_directory: DataOption = None, as_json: JsonOption = False) -> None:
    """List the native voices that can be added by name, with their sizes and licences."""
    from sikia.backends.tts.catalogue import CATALOGUE

    lines = [f"{name} ({entry.megabytes:,} MB; {entry.licence}): {entry.about}" for name, entry in CATALOGUE.items()]
    print_result(as_json, [{"name": name} | asdict(entry) for name, entry in CATALOGUE.items()], "\n".join(lines))


def _register_action_command(action: VoiceAction, description: str) -> None:
    @app.command(action, description=description)
    def apply_action(name: VoiceName, data_directory: DataOption = None, as_json: JsonOption = False) -> None:
        from sikia.backends.tts.registry import VoiceRegistry

        VoiceRegistry(Config.from_environment(data_directory)).apply_action(name, action)
        print_result(as_json, {"name": name, "done": action}, "Done.")


_register_action_command("default", "Make a voice the default for its languages.")
_register_action_command("show", "Offer an added voice to every visitor.")
_register_action_command("hide", "Hide an added voice from visitors.")
_register_action_command("remove", "Unregister an added voice. Its files are not deleted.")
