"""Save an evaluation to its run directory, load it back, and list the saved runs."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from sikia.backends.errors import NotFoundError
from sikia.backends.evaluation.aggregation import compare_systems, summarise_systems
from sikia.backends.evaluation.clip_collection import VoiceRunInfo
from sikia.backends.evaluation.pipeline import Evaluation
from sikia.backends.evaluation.quality_checks import CerThreshold
from sikia.backends.evaluation.report import render_evaluation_page
from sikia.backends.evaluation.report_figures import build_plot_panels, render_evaluation_latex
from sikia.backends.evaluation.result_cache import CACHE_DIRECTORY_NAME
from sikia.backends.evaluation.serialisation import serialise_clip_metrics, serialise_evaluation
from sikia.backends.evaluation.types import ClipMetrics
from sikia.backends.filesystem import write_atomically
from sikia.backends.reports.plots import render_plot
from sikia.backends.tabular import encode_csv_rows

EVALUATION_FILE_TITLES = {
    "report.html": "Report",
    "items.csv": "Every clip (CSV)",
    "evaluation.json": "JSON",
    "tables.tex": "LaTeX",
    "plot.svg": "Plot (SVG)",
    "plot.pdf": "Plot (PDF)",
}
# The `Evaluation` as JSON. The field names of that class, and of every dataclass inside it, are the stored keys.
_RECORD_PATH = Path(CACHE_DIRECTORY_NAME) / "record.json"
# A copy of the title, so that listing runs does not parse their records.
_TITLE_PATH = Path(CACHE_DIRECTORY_NAME) / "title.txt"


@dataclass(frozen=True)
class EvaluationRecord:
    """An entry in the list of saved evaluations."""

    name: str
    """The name of the run directory."""
    title: str
    created_at: datetime
    has_record: bool
    """Whether `load_evaluation` can load the run. Otherwise only its report files can be opened."""


def save_evaluation(evaluation: Evaluation) -> None:
    """Write the record and the files of `EVALUATION_FILE_TITLES` to `evaluation.directory`."""
    panels = build_plot_panels(evaluation)
    rows = [serialise_clip_metrics(clip) | {"flags": " ".join(clip.flags)} for clip in evaluation.clips]
    contents = {
        _RECORD_PATH: TypeAdapter(Evaluation).dump_json(evaluation, by_alias=True),
        _TITLE_PATH: evaluation.title.encode(),
        Path("items.csv"): encode_csv_rows(rows),
        Path("evaluation.json"): json.dumps(serialise_evaluation(evaluation), ensure_ascii=False, indent=1).encode(),
        Path("tables.tex"): render_evaluation_latex(evaluation).encode(),
        Path("plot.svg"): render_plot(panels, "svg"),
        Path("plot.pdf"): render_plot(panels, "pdf"),
        # Written last, because `list_evaluations` takes this file as the sign of a complete run.
        Path("report.html"): render_evaluation_page(evaluation).encode(),
    }
    for relative_path, content in contents.items():
        write_atomically(evaluation.directory / relative_path, content)


def load_evaluation(run_directory: Path) -> Evaluation:
    """Load the evaluation saved in `run_directory`, which may have been moved since.

    Raises:
        NotFoundError: The directory has no record.
    """
    record_path = run_directory / _RECORD_PATH
    if not record_path.exists():
        raise NotFoundError(f"The evaluation {run_directory.name} has no saved record. Run the evaluation again.")
    record = json.loads(record_path.read_bytes())
    is_version_1 = "measurements" in record
    evaluation = _parse_version_1_record(record) if is_version_1 else TypeAdapter(Evaluation).validate_python(record)
    clips = [
        replace(clip, audio_path=run_directory / evaluation.get_relative_path(clip.audio_path))
        if clip.audio_path
        else clip
        for clip in evaluation.clips
    ]
    return replace(evaluation, clips=clips, directory=run_directory)


def list_evaluations(evaluations_directory: Path) -> list[EvaluationRecord]:
    """Return the runs saved directly under `evaluations_directory`, newest first."""
    records = []
    for report_path in evaluations_directory.glob("*/report.html"):
        run_directory = report_path.parent
        # The earliest format has only the report files, without title.txt or record.json.
        title_path = run_directory / _TITLE_PATH
        records.append(
            EvaluationRecord(
                name=run_directory.name,
                title=title_path.read_text(encoding="utf-8") if title_path.exists() else run_directory.name,
                created_at=datetime.fromtimestamp(report_path.stat().st_mtime),
                has_record=(run_directory / _RECORD_PATH).exists(),
            )
        )
    return sorted(records, key=lambda record: record.created_at, reverse=True)


def _parse_version_1_record(record: dict[str, Any]) -> Evaluation:
    """Parse the first format of record.json, which lists the clips under "measurements".

    The summaries and pairs are recomputed from the clips, because that format's pairs have the Bonferroni correction.
    """
    clips = [_parse_version_1_clip(clip) for clip in record["measurements"]]
    voices = {
        name: _parse_version_1_voice(system["voice"]) if system["voice"] else None
        for name, system in record["systems"].items()
    }
    return Evaluation(
        title=record["title"],
        lang=record["lang"],
        recogniser=record["recogniser"],
        recogniser_weights=record["recogniser_weights"],
        cer_threshold=CerThreshold(**record["limit"]),
        clips=clips,
        systems=summarise_systems(clips, voices),
        pairs=compare_systems(clips),
        not_measured=record["not_measured"],
        directory=Path(record["folder"]),
    )


def _parse_version_1_clip(clip: dict[str, Any]) -> ClipMetrics:
    recognition = clip["recognition"]
    fields = clip | {
        "sentence": clip["line"],
        "audio_path": clip["audio"],
        "duration_s": clip["seconds"],
        "reference_metrics": clip["likeness"] | {"f0": clip["likeness"]["pitch"]},
    }
    if recognition["looped"]:
        fields["transcript"] = {"text": "", "looped": True}
    elif recognition["transcript"] is not None:
        confusions = [
            {"reference_phone": confusion["phone"], "hypothesis_phone": confusion["heard"]}
            for confusion in recognition["confusions"]
        ]
        fields["transcript"] = {"text": recognition["transcript"]}
        fields["error_rates"] = recognition | {"confusions": confusions}
    return TypeAdapter(ClipMetrics).validate_python(fields)


def _parse_version_1_voice(voice: dict[str, Any]) -> VoiceRunInfo:
    fields = voice | {"missing_symbols": voice["lacks"]}
    if agreement := voice["ipa_agreement"]:
        fields["ipa_agreement"] = {"match_count": agreement["same"], "sentence_count": agreement["of"]}
    return TypeAdapter(VoiceRunInfo).validate_python(fields)
