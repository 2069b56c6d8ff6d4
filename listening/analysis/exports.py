"""The downloadable files of a study or an imported ratings file: CSV, LaTeX, plots and HTML reports."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from sikia.backends.errors import NotFoundError
from sikia.backends.filesystem import to_data_url
from sikia.backends.reports.formatting import format_p_value
from sikia.backends.reports.latex import LATEX_PREAMBLE, render_latex_table
from sikia.backends.tabular import encode_csv_columns
from sikia.db.database import Database
from sikia.db.records import TrialRole
from sikia.listening.analysis.report import render_report_html, render_results_plot
from sikia.listening.analysis.report_data import ReportData, ReportSection, build_study_report
from sikia.listening.analysis.responses import StudyResponses, get_sequential_plan, load_study_responses
from sikia.listening.studies.model import load_stimulus_flac
from sikia.listening.studies.scales import RatingScale, ScoreType

_RESPONSE_COLUMNS = ["listener", "system", "utterance", "score", "question", "against", "text", "comment", "category"]
_P_VALUE_HEADERS = {
    "p_adjusted": "Adjusted p",
    "p_signed_rank_holm": "Signed-rank p",
    "p_equivalence_holm": "Equivalence p",
}


class ReportExport(NamedTuple):
    title: str
    render: Callable[[ReportData], bytes]


# By filename: the files that any report provides.
REPORT_EXPORTS = {
    "report.html": ReportExport("Report", lambda report: render_report_html(report).encode()),
    "systems.csv": ReportExport("Means (CSV)", lambda report: export_table_csv(report.summary.systems)),
    "pairs.csv": ReportExport("Pairs (CSV)", lambda report: export_table_csv(report.summary.pairs)),
    "tables.tex": ReportExport("LaTeX", lambda report: export_latex_tables(report.sections).encode()),
    "plot.svg": ReportExport("Plot (SVG)", lambda report: render_results_plot(report, "svg")),
    "plot.pdf": ReportExport("Plot (PDF)", lambda report: render_results_plot(report, "pdf")),
}
# By filename: the files that `export_study_file` provides.
STUDY_EXPORT_TITLES = {
    "ratings.csv": "Ratings (CSV)",
    **{filename: export.title for filename, export in REPORT_EXPORTS.items()},
    "private-report.html": "Report with listeners, comments and clips",
    "every-answer.csv": "Every answer, with practice and checks",
    "clips.csv": "What was done to each clip",
}


def export_report_files(report: ReportData) -> dict[str, tuple[str, bytes]]:
    """Render every file of `REPORT_EXPORTS`, and return its title and content by filename."""
    return {filename: (export.title, export.render(report)) for filename, export in REPORT_EXPORTS.items()}


def export_study_file(database: Database, study_name: str, filename: str, margin: float | None = None) -> bytes:
    """Return the content of `filename`, a key of `STUDY_EXPORT_TITLES`.

    Raises:
        NotFoundError: The study or the filename is unknown.
    """
    if filename not in STUDY_EXPORT_TITLES:
        raise NotFoundError(f"The file must be one of {', '.join(STUDY_EXPORT_TITLES)}, got {filename!r}.")
    responses = load_study_responses(database, study_name)
    match filename:
        case "ratings.csv":
            return export_responses_csv(responses)
        case "every-answer.csv":
            return export_responses_csv(responses, include_all_roles=True)
        case "clips.csv":
            return export_table_csv(responses.clips)
        case "private-report.html":
            return export_private_report(database, responses, margin)
        case _:
            return REPORT_EXPORTS[filename].render(build_study_report(responses, private=False, margin=margin))


def export_private_report(database: Database, responses: StudyResponses, margin: float | None = None) -> bytes:
    """Return the standalone HTML report with listener data, and with the worst clips embedded."""

    def get_clip_url(system: str, utterance_id: str) -> str:
        return to_data_url(load_stimulus_flac(database, responses.study, system, utterance_id), "audio/flac")

    return render_report_html(build_study_report(responses, private=True, margin=margin), get_clip_url).encode()


def export_table_csv(table: pd.DataFrame) -> bytes:
    """Return `table` as CSV, with text escaped so that a spreadsheet does not run it as a formula."""
    return encode_csv_columns({str(name): column.tolist() for name, column in table.items()})


def export_responses_csv(responses: StudyResponses, include_all_roles: bool = False) -> bytes:
    """Return a CSV file with one row per test rating, including those of excluded listeners.

    `include_all_roles` adds practice trials, checks, playback failures and responses that arrived after publication.
    The file is often shared, so `excluded` gives the category of a manual exclusion, and never its free-text reason.
    """
    if include_all_roles:
        rows = pd.concat([responses.rows, responses.late_rows]).sort_index()
    else:
        rows = responses.get_ratings(screened=False).frame
    settings, scales = responses.study.settings, responses.study.rating_scales
    is_headphone_round = rows["role"] == TrialRole.HEADPHONES
    table = rows[_RESPONSE_COLUMNS].assign(
        system=rows["system"].where(rows["system"] != "", rows["shown"]),
        score=rows["score"].mask(is_headphone_round, rows["chosen_burst"]),
        question=rows["question"].mask(is_headphone_round, settings.headphone_question.id),
        scale_low=rows["question"].map({scale.id: scale.min_score for scale in scales}).astype(float),
        scale_high=rows["question"].map({scale.id: scale.max_score for scale in scales}).astype(float),
        excluded=rows["listener"].map(responses.public_exclusion_reasons),
        role=rows["role"],
        position=rows["position"] + 1,
        shown=rows["shown"],
        unplayable=rows["unplayable"],
        plays=rows["plays"],
        seconds=rows["seconds"],
        answered_at=pd.to_datetime(rows["answered_at"], unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    )
    table = table.join(responses.listeners[["external_id", "language", *settings.listener_columns]], on="listener")
    table["quantity"] = rows["question"].map({scale.id: scale.score_type for scale in scales})
    if plan := get_sequential_plan(responses.study):
        table = table.assign(planned_listeners=plan.boundary.planned_count, planned_ratings=plan.ratings_per_listener)
    if thresholds := {scale.id: scale.threshold for scale in scales if scale.threshold and (plan or scale.is_yes_no)}:
        table["planned_threshold"] = rows["question"].map(thresholds).astype(float)
    if include_all_roles and settings.headphone_check:
        table["correct_burst"] = rows["correct_burst"]
    return export_table_csv(table)


def export_latex_tables(sections: Sequence[ReportSection]) -> str:
    """Return, for each question, a table of the system means and a table of the reported pairs."""
    tables = []
    for section in sections:
        tables.append(_render_means_table(section))
        if len(section.pairs):
            tables.append(_render_pairs_table(section))
    return LATEX_PREAMBLE + "\n".join(tables)


def _render_means_table(section: ReportSection) -> str:
    scale = section.scale
    mean_header = "Share" if scale.score_type is ScoreType.PROPORTION else "Mean"
    headers = ["System", mean_header, "95% CI", "Listeners", "Utterances", "Ratings"]
    rows = [
        [
            row.system,
            scale.format_score(row.mean),
            _format_interval(row.low, row.high, scale),
            row.listeners,
            row.utterances,
            row.n,
        ]
        for row in section.summary.systems.itertuples()
    ]
    return render_latex_table(f"{scale.id}: means", headers, rows)


def _render_pairs_table(section: ReportSection) -> str:
    scale, pairs = section.scale, section.pairs
    # The signed-rank and equivalence tests do not allow for repeated looks.
    p_value_columns = ["p_adjusted"] if section.summary.stopping else [key for key in _P_VALUE_HEADERS if key in pairs]
    headers = ["A", "B", "A minus B", "Adjusted 95% CI", *(_P_VALUE_HEADERS[column] for column in p_value_columns)]
    rows = []
    for pair in pairs.itertuples():
        difference = scale.format_score(pair.difference, signed=True)
        p_values = [format_p_value(getattr(pair, column)) for column in p_value_columns]
        rows.append(
            [pair.a, pair.b, difference, _format_interval(pair.adjusted_low, pair.adjusted_high, scale), *p_values]
        )
    has_all_pairs = len(pairs) == len(section.summary.pairs)
    caption = "pairs" if has_all_pairs else "neighbours in the ranking, corrected for all pairs"
    if section.summary.stopping:
        caption += " (sequential analysis)"
    return render_latex_table(f"{scale.id}: {caption}", headers, rows, label_column_count=2)


def _format_interval(low: float, high: float, scale: RatingScale) -> str:
    return "–" if pd.isna(low) else f"{scale.format_score(low)} to {scale.format_score(high)}"
