"""`sikia summarise`: statistics and reports for a study or a file of ratings."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sikia.backends.errors import InputError
from sikia.ui.cli.backup import require_database
from sikia.ui.cli.options import (
    DataOption,
    JsonOption,
    ListenerColumnOption,
    ScoreColumnsOption,
    SystemColumnOption,
    ThresholdOption,
    UtteranceColumnOption,
)
from sikia.ui.cli.output import print_diagnostic, print_json, to_json_records

if TYPE_CHECKING:
    from sikia.listening.analysis.summary import RatingSummary

PRIVATE_REPORT_FILENAME = "private-report.html"


def print_rating_summary(
    ratings_path: Annotated[
        Path | None, typer.Argument(metavar="FILE", description="CSV, TSV or xlsx.", show_default=False)
    ] = None,
    study_name: Annotated[str | None, typer.Option("--study", description="A study's name, in place of FILE.")] = None,
    listener_column: ListenerColumnOption = "",
    system_column: SystemColumnOption = "",
    utterance_column: UtteranceColumnOption = "",
    score_columns: ScoreColumnsOption = None,
    scale: Annotated[str | None, typer.Option("--scale", description="Such as 0-100. Default: detected.")] = None,
    margin: Annotated[
        float | None, typer.Option("--margin", description="Test each pair for equivalence within this difference.")
    ] = None,
    planned_listener_count: Annotated[
        int | None,
        typer.Option(
            "--planned-listeners",
            description="For FILE: the listeners planned beforehand. Selects the sequential analysis.",
        ),
    ] = None,
    threshold: ThresholdOption = None,
    output_directory: Annotated[
        Path | None, typer.Option("-o", "--out", description="A directory for the report, the plot and the tables.")
    ] = None,
    include_private: Annotated[
        bool, typer.Option("--private", description="Also write a report with listeners, comments and clips.")
    ] = False,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print each system's mean and each pair's difference, with 95% confidence intervals."""
    from sikia.listening.analysis.findings import describe_stopping
    from sikia.listening.analysis.importers.loader import load_ratings
    from sikia.listening.analysis.summary import summarise_ratings

    if (ratings_path is None) == (study_name is None):
        raise InputError("Pass exactly one of FILE and --study.")
    if ratings_path:
        columns = {"listener": listener_column, "system": system_column, "utterance": utterance_column}
        ratings = load_ratings(ratings_path, columns, score_columns or (), scale)
        ratings = ratings.apply_plan(planned_listener_count, threshold)
    elif planned_listener_count is not None or threshold is not None:
        raise InputError("--planned-listeners and --threshold apply only to FILE. A study's own are in its settings.")
    else:
        from sikia.listening.analysis.responses import load_study_responses

        database = require_database(data_directory)
        responses = load_study_responses(database, str(study_name))
        ratings = responses.get_ratings()
    summary = summarise_ratings(ratings, margin)

    if output_directory:
        from sikia.listening.analysis.exports import export_private_report, export_report_files
        from sikia.listening.analysis.report import render_report_html
        from sikia.listening.analysis.report_data import build_ratings_report, build_study_report

        if ratings_path:
            public_report = build_ratings_report(ratings_path.stem, ratings, False, margin)
        else:
            public_report = build_study_report(responses, False, margin)
        files = {filename: content for filename, (_, content) in export_report_files(public_report).items()}
        if include_private and ratings_path:
            private_report = build_ratings_report(ratings_path.stem, ratings, True, margin)
            files[PRIVATE_REPORT_FILENAME] = render_report_html(private_report).encode()
        elif include_private:
            files[PRIVATE_REPORT_FILENAME] = export_private_report(database, responses, margin)
        output_directory.mkdir(parents=True, exist_ok=True)
        for filename, content in files.items():
            (output_directory / filename).write_bytes(content)

    for message in filter(None, [summary.detected_format, *summary.notes]):
        print_diagnostic(message)
    if as_json:
        print_json(_to_json(summary))
    else:
        advice = describe_stopping(summary)
        print(f"{_format_tables(summary)}\n\n{advice.claim} {advice.evidence}")


def _to_json(summary: RatingSummary) -> dict[str, object]:
    return {
        "systems": to_json_records(summary.systems),
        "pairs": to_json_records(summary.pairs),
        "ranking": to_json_records(summary.ranking),
        "notes": summary.notes,
        "detected_format": summary.detected_format,
        "analysis": summary.analysis,
        "stopping": summary.stopping and asdict(summary.stopping),
    }


def _format_tables(summary: RatingSummary) -> str:
    from sikia.listening.analysis.findings import select_reported_pairs

    tables = [summary.systems.drop(columns=["se", "df"]), select_reported_pairs(summary), summary.ranking]
    return "\n\n".join(table.to_string(index=False, float_format="%.3f", na_rep="-") for table in tables if len(table))
