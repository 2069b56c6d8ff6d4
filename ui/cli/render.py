"""`sikia render`: synthesis of a long script, with ASR verification of each line."""

from pathlib import Path
from typing import Annotated

import typer

from sikia.backends.config import DEFAULT_SEED, Config
from sikia.backends.errors import SikiaError
from sikia.ui.cli.options import DataOption, JsonOption, LangOption, RecogniserOption, SeedOption, VoiceOption
from sikia.ui.cli.output import print_resource_warning, print_result, track_progress


def render_script_file(
    script_path: Annotated[
        Path, typer.Argument(metavar="SCRIPT", description="A table with id and text, or plain lines.")
    ],
    lang: LangOption,
    output_directory: Annotated[
        Path, typer.Option("-o", "--out", description="The output directory. A run resumes from it.")
    ],
    voice_name: VoiceOption = None,
    seed: SeedOption = DEFAULT_SEED,
    redo_ids: Annotated[
        list[str] | None, typer.Option("--redo", description="The id of a line to synthesise again. Repeatable.")
    ] = None,
    accepted_ids: Annotated[
        list[str] | None, typer.Option("--accept", description="The id of a flagged line to pass as it is. Repeatable.")
    ] = None,
    audio_format: Annotated[str, typer.Option("--format", description="wav, flac, mp3 or opus.")] = "wav",
    recogniser: RecogniserOption = None,
    calibration_path: Annotated[
        Path | None,
        typer.Option(
            "--calibrate", description="A sentence list with recordings beside it, which set the CER threshold."
        ),
    ] = None,
    use_ipa: Annotated[bool, typer.Option("--ipa", description="Synthesise the table's ipa column.")] = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Synthesise a long script, verifying each line by speech recognition and retrying failures."""
    from sikia.backends.render.pipeline import RenderOptions, render_script
    from sikia.backends.tts.registry import VoiceRegistry

    config = Config.from_environment(data_directory)
    print_resource_warning(VoiceRegistry(config).get_voice(voice_name, lang))
    options = RenderOptions(
        script_path,
        lang,
        output_directory,
        voice_name,
        seed,
        redo_ids or (),
        recogniser,
        calibration_path,
        use_ipa,
        accepted_ids or (),
        f".{audio_format.lower()}",
    )
    manifest = render_script(config, options, track_progress)

    line_count = len(manifest.lines)
    passed_count = line_count - len(manifest.failed_lines)
    print_result(
        as_json,
        manifest.resolve_paths(output_directory.absolute()).to_json(),
        f"{passed_count} of {line_count} lines passed. See {output_directory / 'manifest.json'}.",
    )
    if manifest.failed_lines:
        failures = "; ".join(f"{line.id} ({', '.join(line.flags)})" for line in manifest.failed_lines)
        raise SikiaError(
            f"These lines did not pass: {failures}. "
            f"Listen in {output_directory / 'failed'}, and --accept any that are right."
        )
