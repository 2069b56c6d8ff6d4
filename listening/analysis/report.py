"""Render a `ReportData` as an HTML fragment, a standalone page or a plot."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd
from jinja2 import Environment
from markupsafe import Markup

from sikia.backends.reports.formatting import format_p_value
from sikia.backends.reports.plots import PlotEstimate, PlotFormat, PlotPanel, render_inline_svg, render_plot
from sikia.backends.reports.templating import create_template_environment, render_standalone_page
from sikia.listening.analysis.findings import (
    MAX_DESCRIBED_PAIR_COUNT,
    MAX_TABULATED_PAIR_COUNT,
    mark_wilcoxon_disagreements,
    select_reported_pairs,
)
from sikia.listening.analysis.report_data import ReportData, ReportSection

MAX_PLOTTED_SYSTEM_COUNT = 50

# Maps a system and an utterance id to the URL of that clip's audio.
ClipUrlBuilder = Callable[[str, str], str]


def render_results_html(report: ReportData, get_clip_url: ClipUrlBuilder | None = None) -> str:
    """Return the report as an HTML fragment. Without `get_clip_url`, the worst clips have no audio players."""
    return _get_environment().get_template("results.html").render(report=report, get_clip_url=get_clip_url)


def render_report_html(report: ReportData, get_clip_url: ClipUrlBuilder | None = None) -> str:
    """Return the report as a standalone HTML page."""
    return render_standalone_page(report.title, render_results_html(report, get_clip_url))


def render_results_plot(report: ReportData, file_format: PlotFormat) -> bytes:
    """Return a file with one interval plot per question."""
    return render_plot(tuple(map(_build_panel, report.sections)), file_format)


def _build_panel(section: ReportSection) -> PlotPanel:
    scale = section.scale
    estimates = tuple(
        PlotEstimate(row.system, row.mean, row.low, row.high, scale.format_score(row.mean))
        for row in section.summary.systems.head(MAX_PLOTTED_SYSTEM_COUNT).itertuples()
    )
    # Of the groups that are cut off at the last plotted row, keep the first, which contains the others.
    start_by_stop = {
        min(group.stop, MAX_PLOTTED_SYSTEM_COUNT): group.start for group in reversed(section.nonsignificant_groups)
    }
    groups = tuple(range(start, stop) for stop, start in sorted(start_by_stop.items()) if stop - start > 1)
    is_truncated = len(section.summary.systems) > MAX_PLOTTED_SYSTEM_COUNT
    return PlotPanel(
        title=f"The best {MAX_PLOTTED_SYSTEM_COUNT}: {scale.title}" if is_truncated else scale.title,
        estimates=estimates,
        x_limits=(scale.min_score, scale.max_score),
        is_percent=scale.is_fraction,
        null_value=scale.midpoint if scale.is_paired else scale.threshold,
        nonsignificant_groups=groups,
    )


@cache
def _get_environment() -> Environment:
    environment = create_template_environment(Path(__file__).with_name("templates"))
    environment.globals |= {
        "MAX_DESCRIBED_PAIR_COUNT": MAX_DESCRIBED_PAIR_COUNT,
        "MAX_TABULATED_PAIR_COUNT": MAX_TABULATED_PAIR_COUNT,
        "format_p_value": format_p_value,
        "has_value": pd.notna,
        "mark_wilcoxon_disagreements": mark_wilcoxon_disagreements,
        "render_section_plot": lambda section: Markup(render_inline_svg(_build_panel(section))),
        "select_reported_pairs": select_reported_pairs,
    }
    return environment
