"""`sikia plan`: power analysis for a listening test."""

from pathlib import Path
from typing import Annotated

import typer

from sikia.backends.errors import InputError
from sikia.ui.cli.options import (
    DataOption,
    JsonOption,
    ListenerColumnOption,
    ScoreColumnsOption,
    SystemColumnOption,
    ThresholdOption,
    UtteranceColumnOption,
)
from sikia.ui.cli.output import print_result, to_json_records


def print_study_plan(
    difference: Annotated[
        float | None,
        typer.Option(
            "--difference",
            description="The smallest difference to detect: in mean score, or in proportion (60% against 40% is 0.2).",
        ),
    ] = None,
    listener_count: Annotated[
        int | None, typer.Option("--listeners", description="With --sentences, in place of --difference.")
    ] = None,
    sentence_count: Annotated[int | None, typer.Option("--sentences", description="With --listeners.")] = None,
    system_count: Annotated[int, typer.Option("--systems", description="The number of systems to compare.")] = 2,
    test: Annotated[
        str, typer.Option("--test", description="mos, cmos, preference or yes-no. Ignored with --pilot.")
    ] = "mos",
    power: Annotated[
        float, typer.Option("--power", description="The probability of detecting a true difference.")
    ] = 0.8,
    max_trial_count: Annotated[
        int | None,
        typer.Option("--trials", description="The maximum number of trials per listener. Default: a study's."),
    ] = None,
    threshold: ThresholdOption = None,
    variance_preset: Annotated[
        str,
        typer.Option("--typical", description="Published variances to assume: average, vcc2020, vcc2018 or crowdmos."),
    ] = "average",
    pilot_path: Annotated[
        Path | None, typer.Option("--pilot", description="A file of ratings to estimate the variances from.")
    ] = None,
    pilot_scale: Annotated[
        str | None, typer.Option("--scale", description="The pilot's scale, if it is not detected.")
    ] = None,
    pilot_question: Annotated[
        str | None, typer.Option("--question", description="The pilot's question to plan for, if it has several.")
    ] = None,
    listener_column: ListenerColumnOption = "",
    system_column: SystemColumnOption = "",
    utterance_column: UtteranceColumnOption = "",
    score_columns: ScoreColumnsOption = None,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compute the listeners and sentences that a study needs, or the difference that a given panel can detect."""
    from sikia.listening.analysis.importers.loader import load_ratings
    from sikia.listening.analysis.power_analysis import compute_detectable_difference, plan_sample_sizes
    from sikia.listening.analysis.variance_components import estimate_pilot_variances, get_typical_variances

    if pilot_path:
        columns = {"listener": listener_column, "system": system_column, "utterance": utterance_column}
        pilot = load_ratings(pilot_path, columns, score_columns or (), pilot_scale).apply_plan(None, threshold)
        variances = estimate_pilot_variances(pilot, pilot_question)
    else:
        variances = get_typical_variances(variance_preset, test, threshold)
    if difference is not None and listener_count is None and sentence_count is None:
        designs = plan_sample_sizes(difference, system_count, power, max_trial_count, variances)
    elif difference is None and listener_count is not None and sentence_count is not None:
        designs = compute_detectable_difference(
            listener_count, sentence_count, system_count, power, max_trial_count, variances
        )
    else:
        raise InputError("Pass either --difference, or both --listeners and --sentences.")
    print_result(
        as_json, to_json_records(designs), designs.to_string(index=False, float_format="%.2f").replace("<NA>", "   -")
    )
