"""`sikia evaluate`: objective evaluation of voices or of directories of clips."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sikia.backends.config import DEFAULT_SEED, Config
from sikia.db.records import StudyState
from sikia.ui.cli.options import DataOption, JsonOption, LangOption, RecogniserOption
from sikia.ui.cli.output import print_diagnostic, print_resource_warning, print_result, track_progress

if TYPE_CHECKING:
    from sikia.backends.evaluation.aggregation import ErrorSummary
    from sikia.backends.evaluation.pipeline import Evaluation


def evaluate_systems(
    lang: LangOption,
    texts_path: Annotated[
        Path | None,
        typer.Option("--texts", description="A table with id and text, or plain lines. Default: the stress test."),
    ] = None,
    voice_names: Annotated[
        list[str] | None, typer.Option("--voice", description="A voice to evaluate. Repeatable.")
    ] = None,
    clip_directories: Annotated[
        list[Path] | None, typer.Option("--clips", description="A directory of clips named by id. Repeatable.")
    ] = None,
    reference_directory: Annotated[
        Path | None, typer.Option("--reference", description="A directory of human recordings named by id.")
    ] = None,
    checkpoint_directory: Annotated[
        Path | None,
        typer.Option("--checkpoints", description="A training directory. Every checkpoint in it is evaluated."),
    ] = None,
    sweep: Annotated[
        list[str] | None, typer.Option("--set", description="A voice setting to sweep, as noise=0.3,0.667. Repeatable.")
    ] = None,
    seeds: Annotated[
        list[int] | None, typer.Option("--seed", description="Repeatable. A voice's seeds are pooled.")
    ] = None,
    recogniser: RecogniserOption = None,
    use_ipa: Annotated[bool, typer.Option("--ipa", description="Synthesise the table's ipa column.")] = False,
    quick: Annotated[bool, typer.Option("--quick", description="Measure only error rates, flags and speed.")] = False,
    utmos_directory: Annotated[
        Path | None, typer.Option("--utmos", description="A copy of tarepan/SpeechMOS. This runs its author's code.")
    ] = None,
    output_directory: Annotated[
        Path | None,
        typer.Option("-o", "--out", description="The directory for clips and reports. A run resumes from it."),
    ] = None,
    study_name: Annotated[
        str | None,
        typer.Option("--study", description="Also create a blinded listening study of the clips, with this name."),
    ] = None,
    test: Annotated[str, typer.Option("--test", description="The test protocol of --study.")] = "mos",
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure intelligibility, speaker similarity, prosody, predicted MOS and speed."""
    from sikia.backends.asr.loader import DEFAULT_RECOGNISER
    from sikia.backends.evaluation.findings import build_evaluation_findings
    from sikia.backends.evaluation.mos_predictors import UTMOS_METRIC_NAME
    from sikia.backends.evaluation.pipeline import run_evaluation
    from sikia.backends.evaluation.serialisation import serialise_evaluation
    from sikia.backends.evaluation.storage import save_evaluation
    from sikia.backends.evaluation.types import EvaluationOptions
    from sikia.backends.tts.registry import VoiceRegistry

    config = Config.from_environment(data_directory)
    for voice_name in voice_names or ():
        print_resource_warning(VoiceRegistry(config).get_voice(voice_name, lang))
    options = EvaluationOptions(
        lang=lang,
        texts=texts_path,
        voices=voice_names or (),
        seeds=seeds or (DEFAULT_SEED,),
        clips=clip_directories or (),
        reference=reference_directory,
        recogniser=recogniser or DEFAULT_RECOGNISER,
        use_ipa=use_ipa,
        quick=quick,
        utmos=utmos_directory,
        checkpoints=checkpoint_directory,
        sweep=sweep or (),
    )
    evaluation = run_evaluation(config, options, output_directory, track_progress)
    save_evaluation(evaluation)
    for metric, reason in evaluation.not_measured.items():
        needs_utmos_option = metric == UTMOS_METRIC_NAME and not utmos_directory
        remedy = " Name a copy of SpeechMOS with --utmos." if needs_utmos_option else ""
        print_diagnostic(f"Not measured: {metric}, because {reason}.{remedy}")

    locations = {"report": str(evaluation.directory / "report.html")}
    if study_name:
        locations["link"] = _create_listening_study(config, evaluation, study_name, test)
    lines = [_format_error_summary(name, system.error_summary) for name, system in evaluation.systems.items()]
    lines += [finding.claim for finding in build_evaluation_findings(evaluation)]
    lines += [f"{label.title()}: {location}" for label, location in locations.items()]
    print_result(as_json, serialise_evaluation(evaluation) | locations, "\n".join(lines))


def _create_listening_study(config: Config, evaluation: Evaluation, study_name: str, test: str) -> str:
    """Create an open study of the clips of `evaluation`, and return the path of its invitation link."""
    from sikia.listening.database import open_database
    from sikia.listening.studies.creation import create_study_from_evaluation
    from sikia.listening.studies.invitations import get_link_path

    database = open_database(config)
    study = create_study_from_evaluation(config, database, study_name, evaluation, StudyState.OPEN, test)
    return get_link_path(database, study)


def _format_error_summary(system_name: str, summary: ErrorSummary) -> str:
    line = f"{system_name}: {summary.flagged_count} of {summary.clip_count} flagged"
    if summary.character_error_rate is not None:
        line += f", character error rate {summary.character_error_rate:.3f}"
    return line
