"""Interval plots and training curves, as SVG for a page or PDF for a paper.

Plots have the width of one column of a paper, which also fits a phone screen.
"""

import io
import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

from sikia.backends.reports.formatting import sanitise_label

PlotFormat = Literal["svg", "pdf"]

FIGURE_WIDTH_INCHES = 3.4
ROW_HEIGHT_INCHES = 0.165
TITLE_HEIGHT_INCHES = 0.24
TITLE_BASELINE_INCHES = 0.14
X_AXIS_HEIGHT_INCHES = 0.26
CURVE_HEIGHT_INCHES = 1.3
# Horizontal sizes, as fractions of the figure width.
LABEL_CHARACTER_WIDTH = 0.019
GROUP_BAR_SPACING = 0.015
MAX_GROUP_BARS_WIDTH = 0.15
MAX_LABEL_CHARACTERS = 24
MAX_TITLE_CHARACTERS = 52
ACCENT_COLOUR = "#14958a"
# `render_inline_svg` replaces this colour with the page's text colour.
FOREGROUND_COLOUR = "#1a1a1b"
SINHALA_FONTS = ("Noto Sans Sinhala", "Iskoola Pota", "Nirmala UI", "Sinhala Sangam MN")

# Matplotlib's rcParams are global to the process.
_matplotlib_lock = threading.Lock()


@dataclass(frozen=True)
class PlotEstimate:
    """A mean and its confidence bounds. `low` and `high` are NaN if there is no interval."""

    label: str
    mean: float
    low: float
    high: float
    formatted_mean: str = ""


@dataclass(frozen=True)
class PlotPanel:
    """An interval plot with a row per estimate, or a training curve if `steps` is given."""

    title: str
    estimates: tuple[PlotEstimate, ...]
    x_limits: tuple[float, float] | None = None
    is_percent: bool = False
    null_value: float | None = None
    """The value under the null hypothesis, marked with a dotted line."""
    nonsignificant_groups: tuple[range, ...] = ()
    """Ranges of rows without a significant difference. A vertical bar joins each range."""
    steps: tuple[int, ...] = ()
    """The training step of each estimate."""


@lru_cache(maxsize=32)
def render_plot(panels: tuple[PlotPanel, ...], file_format: PlotFormat) -> bytes:
    """Return an SVG or PDF file with `panels` stacked vertically."""
    from matplotlib.figure import Figure

    panel_heights = [_get_panel_height_inches(panel) for panel in panels]
    total_height = sum(panel_heights)
    buffer = io.BytesIO()
    with _apply_plot_style():
        figure = Figure((FIGURE_WIDTH_INCHES, total_height or TITLE_HEIGHT_INCHES))
        panel_bottom = total_height
        for panel, panel_height in zip(panels, panel_heights, strict=True):
            panel_bottom -= panel_height
            title_y = (panel_bottom + panel_height - TITLE_BASELINE_INCHES) / total_height
            figure.text(0.01, title_y, _truncate_middle(panel.title, MAX_TITLE_CHARACTERS), weight="bold")

            left_margin, right_margin = _get_margins(panel)
            axes_bottom = (panel_bottom + X_AXIS_HEIGHT_INCHES) / total_height
            axes_height = (panel_height - TITLE_HEIGHT_INCHES - X_AXIS_HEIGHT_INCHES) / total_height
            axes = figure.add_axes((left_margin, axes_bottom, 1 - left_margin - right_margin, axes_height))
            if panel.steps:
                _draw_training_curve(axes, panel)
            else:
                _draw_intervals(axes, panel)
        # Omitting the date makes the output reproducible.
        metadata = {"Date": None} if file_format == "svg" else {"CreationDate": None}
        figure.savefig(buffer, format=file_format, transparent=True, metadata=metadata)
    return buffer.getvalue()


def render_inline_svg(panel: PlotPanel) -> str:
    """Return `panel` as a responsive `<svg>` element that follows the page's text colour."""
    document = render_plot((panel,), "svg").decode()
    view_box = document.partition('viewBox="')[2].partition('"')[0]
    # Everything after the metadata, including the closing tag.
    content = document.partition("</metadata>")[2].replace(FOREGROUND_COLOUR, "currentColor")
    label = "Means and 95% intervals, as in the table"
    return f'<svg class="plot" viewBox="{view_box}" role="img" aria-label="{label}">{content}'


@contextmanager
def _apply_plot_style() -> Iterator[None]:
    import matplotlib

    colour_keys = ["text.color", "axes.edgecolor", "xtick.color", "ytick.color", "grid.color"]
    rc_params: Any = {
        "font.family": ["DejaVu Sans", *_list_installed_sinhala_fonts(), "sans-serif"],
        "font.size": 7.5,
        "text.parse_math": False,
        "svg.fonttype": "none",  # Keep text as text, so that the browser shapes complex scripts.
        "svg.hashsalt": "sikia",
        "pdf.fonttype": 42,  # Publishers reject the default, Type 3 fonts.
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.5,
        "grid.alpha": 0.15,
        "grid.linewidth": 0.5,
        **dict.fromkeys(colour_keys, FOREGROUND_COLOUR),
    }
    with _matplotlib_lock, matplotlib.rc_context(rc_params), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


@cache
def _list_installed_sinhala_fonts() -> list[str]:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    from matplotlib.font_manager import get_font_names

    return [name for name in SINHALA_FONTS if name in get_font_names()]


def _get_panel_height_inches(panel: PlotPanel) -> float:
    axes_height = CURVE_HEIGHT_INCHES if panel.steps else ROW_HEIGHT_INCHES * max(len(panel.estimates), 1)
    return TITLE_HEIGHT_INCHES + X_AXIS_HEIGHT_INCHES + axes_height


def _get_margins(panel: PlotPanel) -> tuple[float, float]:
    """Return the margins to the left and right of the axes, as fractions of the figure width."""
    if panel.steps:
        return 0.15, 0.05
    label_lengths = [len(_truncate_middle(estimate.label, MAX_LABEL_CHARACTERS)) for estimate in panel.estimates]
    bar_column_count = max(_assign_bar_columns(panel.nonsignificant_groups), default=-1) + 1
    left_margin = 0.04 + LABEL_CHARACTER_WIDTH * max(label_lengths, default=0)
    right_margin = 0.16 + min(MAX_GROUP_BARS_WIDTH, GROUP_BAR_SPACING * bar_column_count)
    return left_margin, right_margin


def _unpack_estimates(panel: PlotPanel) -> tuple[list[float], list[float], list[float]]:
    """Return the means, lower bounds and upper bounds of `panel`."""
    return (
        [estimate.mean for estimate in panel.estimates],
        [estimate.low for estimate in panel.estimates],
        [estimate.high for estimate in panel.estimates],
    )


def _draw_intervals(axes: Any, panel: PlotPanel) -> None:
    rows = range(len(panel.estimates))
    means, lows, highs = _unpack_estimates(panel)
    axes.hlines(rows, lows, highs, ACCENT_COLOUR, linewidth=1.3)
    axes.plot(means, rows, "o", color=ACCENT_COLOUR, markersize=3.5, clip_on=False)
    axes.set(xlim=panel.x_limits, ylim=(max(len(rows), 1) - 0.5, -0.5), yticks=[])
    axes.locator_params("x", nbins=4, steps=[1, 2, 2.5, 5, 10])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    _set_tick_format(axes.xaxis, panel)
    if panel.null_value is not None:
        axes.axvline(panel.null_value, color=FOREGROUND_COLOUR, linewidth=0.7, linestyle=":")

    # In this transform, x is a fraction of the axes' width and y is a row index.
    transform = axes.get_yaxis_transform()
    axes.hlines(rows, 0, 1, FOREGROUND_COLOUR, linewidth=0.5, alpha=0.15, transform=transform)
    axes_width = axes.get_position().width
    for row, estimate in enumerate(panel.estimates):
        label = _truncate_middle(estimate.label, MAX_LABEL_CHARACTERS)
        axes.text(-0.02 / axes_width, row, label, ha="right", va="center", transform=transform)
        axes.text(1 + 0.14 / axes_width, row, estimate.formatted_mean, ha="right", va="center", transform=transform)

    bar_columns = _assign_bar_columns(panel.nonsignificant_groups)
    for group, column in zip(panel.nonsignificant_groups, bar_columns, strict=True):
        spacing = min(GROUP_BAR_SPACING, MAX_GROUP_BARS_WIDTH / (max(bar_columns) + 1))
        x = 1 + (0.165 + column * spacing) / axes_width
        y_limits = [group.start - 0.25, group.stop - 0.75]
        axes.plot([x, x], y_limits, color=FOREGROUND_COLOUR, linewidth=1.2, transform=transform, clip_on=False)


def _draw_training_curve(axes: Any, panel: PlotPanel) -> None:
    means, lows, highs = _unpack_estimates(panel)
    axes.fill_between(panel.steps, lows, highs, color=ACCENT_COLOUR, alpha=0.2, linewidth=0)
    axes.plot(panel.steps, means, "o-", color=ACCENT_COLOUR, markersize=3.5, linewidth=1)
    axes.locator_params("x", nbins=4, integer=True)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid()
    _set_tick_format(axes.yaxis, panel)


def _set_tick_format(axis: Any, panel: PlotPanel) -> None:
    axis.set_major_formatter(lambda value, _: f"{100 * value:g}%" if panel.is_percent else f"{value:g}")


def _assign_bar_columns(groups: Sequence[range]) -> list[int]:
    """Give each group's bar the first column in which it overlaps no earlier bar."""
    column_stops: list[int] = []
    columns = []
    for group in groups:
        column = next((index for index, stop in enumerate(column_stops) if stop <= group.start), len(column_stops))
        column_stops[column : column + 1] = [group.stop]
        columns.append(column)
    return columns


def _truncate_middle(text: str, max_length: int) -> str:
    """Replace the middle of a long `text` with an ellipsis. System names often differ only at their ends."""
    text = sanitise_label(text)
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2]}…{text[1 - max_length // 2 :]}"
