"""Render an evaluation as HTML."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from sikia.backends.audio import decode_audio
from sikia.backends.audio_files import MAX_CLIP_DURATION_S
from sikia.backends.evaluation.findings import build_evaluation_findings
from sikia.backends.evaluation.pipeline import Evaluation
from sikia.backends.evaluation.quality_checks import QUALITY_FLAG_DESCRIPTIONS
from sikia.backends.evaluation.report_figures import build_plot_panels, list_computed_metrics, select_displayed_pairs
from sikia.backends.evaluation.types import ClipMetrics
from sikia.backends.filesystem import to_data_url
from sikia.backends.reports.formatting import format_p_value
from sikia.backends.reports.plots import render_inline_svg
from sikia.backends.reports.templating import create_template_environment, render_standalone_page

# The standalone report embeds this many clips, worst first, and links to the others in the run directory.
MAX_EMBEDDED_CLIP_COUNT = 200

_templates = create_template_environment(Path(__file__).with_name("templates"))


def render_evaluation_html(evaluation: Evaluation, get_clip_url: Callable[[Path], str]) -> str:
    """Return the report as an HTML fragment. `get_clip_url` receives a path relative to the run directory."""
    return _templates.get_template("evaluation.html").render(
        evaluation=evaluation,
        findings=build_evaluation_findings(evaluation),
        metrics=list_computed_metrics(evaluation),
        pairs=select_displayed_pairs(evaluation),
        plots=[Markup(render_inline_svg(panel)) for panel in build_plot_panels(evaluation)],
        clips=_sort_worst_first(evaluation.clips),
        get_audio_url=lambda path: get_clip_url(evaluation.get_relative_path(path)),
        flag_descriptions=QUALITY_FLAG_DESCRIPTIONS,
        format_p_value=format_p_value,
    )


def render_evaluation_page(evaluation: Evaluation) -> str:
    """Return the report as a standalone HTML page, to be saved in the run directory."""
    worst_clips = _sort_worst_first(evaluation.clips)[:MAX_EMBEDDED_CLIP_COUNT]
    embedded_paths = {evaluation.get_relative_path(clip.audio_path) for clip in worst_clips if clip.audio_path}

    def get_clip_url(relative_path: Path) -> str:
        if relative_path not in embedded_paths:
            return quote(relative_path.as_posix())
        audio = decode_audio(evaluation.directory / relative_path, relative_path.name, MAX_CLIP_DURATION_S)
        return to_data_url(audio.encode_as("mp3"), "audio/mpeg")

    return render_standalone_page(evaluation.title, render_evaluation_html(evaluation, get_clip_url))


def _sort_worst_first(clips: list[ClipMetrics]) -> list[ClipMetrics]:
    """Put flagged clips first, then order by descending character error rate."""
    return sorted(clips, key=lambda clip: (bool(clip.flags), clip.character_error_rate or 0), reverse=True)
