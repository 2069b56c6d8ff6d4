"""The plots and LaTeX tables of an evaluation."""

import math
from itertools import compress

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.evaluation.aggregation import PairedDifference
from sikia.backends.evaluation.metrics import METRICS, Metric
from sikia.backends.evaluation.pipeline import Evaluation
from sikia.backends.paired_statistics import mark_adjacent_pairs
from sikia.backends.reports.formatting import format_p_value
from sikia.backends.reports.latex import LATEX_PREAMBLE, render_latex_table
from sikia.backends.reports.plots import PlotEstimate, PlotPanel

# With more systems, reports compare each system only with the next.
MAX_SYSTEMS_FOR_ALL_PAIRS = 4


def list_computed_metrics(evaluation: Evaluation) -> list[Metric]:
    """Return the metrics that have a value for at least one system."""
    return [metric for metric in METRICS if any(metric.key in system.metrics for system in evaluation.systems.values())]


def select_displayed_pairs(evaluation: Evaluation) -> list[PairedDifference]:
    """Return all pairs for up to `MAX_SYSTEMS_FOR_ALL_PAIRS` systems, and otherwise the adjacent pairs."""
    if len(evaluation.systems) <= MAX_SYSTEMS_FOR_ALL_PAIRS:
        return evaluation.pairs
    is_adjacent = mark_adjacent_pairs([(pair.a, pair.b) for pair in evaluation.pairs], evaluation.systems)
    return list(compress(evaluation.pairs, is_adjacent))


def build_plot_panels(evaluation: Evaluation) -> tuple[PlotPanel, ...]:
    """Return every metric's training curve if checkpoints were evaluated, else the headline metrics' interval plots."""
    metrics = list_computed_metrics(evaluation)
    step_by_system_by_variant: dict[str, dict[str, int]] = {}
    for name, system in evaluation.systems.items():
        if system.voice and system.voice.step is not None:
            step_by_system_by_variant.setdefault(system.voice.variant, {})[name] = system.voice.step
    panels = [
        _build_panel(evaluation, metric, list(step_by_system), variant, step_by_system)
        for variant, step_by_system in step_by_system_by_variant.items()
        if len(step_by_system) > 1
        for metric in metrics
    ]
    if not panels:
        panels = [
            _build_panel(evaluation, metric, list(evaluation.systems)) for metric in metrics if metric.is_headline
        ]
    return tuple(panel for panel in panels if panel.estimates)


def render_evaluation_latex(evaluation: Evaluation) -> str:
    """Return a table of means by metric and system, and a table of the headline metrics' displayed pairs."""
    mean_rows = []
    pair_rows = []
    displayed_pairs = select_displayed_pairs(evaluation)
    for metric in list_computed_metrics(evaluation):
        for name, system in evaluation.systems.items():
            if estimate := system.metrics.get(metric.key):
                mean = metric.format_value(estimate.mean)
                mean_rows.append([metric.title, name, mean, metric.format_interval(estimate), estimate.n])
        for pair in displayed_pairs:
            if pair.metric_key == metric.key and metric.is_headline:
                difference = metric.format_value(pair.difference.mean, signed=True)
                interval = metric.format_interval(pair.difference)
                pair_rows.append([metric.title, pair.a, pair.b, difference, interval, format_p_value(pair.p_holm)])

    mean_headers = ["Metric", "System", "Mean", "95% CI", "Sentences"]
    tables = [render_latex_table(evaluation.title, mean_headers, mean_rows, label_column_count=2)]
    if pair_rows:
        pair_headers = ["Metric", "A", "B", "A minus B", "95% CI", "p (Holm)"]
        tables.append(
            render_latex_table("Paired t tests over sentences", pair_headers, pair_rows, label_column_count=3)
        )
    return LATEX_PREAMBLE + "\n".join(tables)


def _build_panel(
    evaluation: Evaluation,
    metric: Metric,
    systems: list[str],
    variant: str = "",
    step_by_system: dict[str, int] | None = None,
) -> PlotPanel:
    estimate_by_system = {
        system: PlotEstimate(
            label="real recordings" if system == REFERENCE_SYSTEM else system,
            mean=estimate.mean,
            low=math.nan if estimate.low is None else estimate.low,
            high=math.nan if estimate.high is None else estimate.high,
            formatted_mean=metric.format_value(estimate.mean),
        )
        for system in systems
        if (estimate := evaluation.systems[system].metrics.get(metric.key))
    }
    return PlotPanel(
        title=", ".join(filter(None, [metric.title, variant, f"{metric.better} is better"])),
        estimates=tuple(estimate_by_system.values()),
        is_percent=metric.is_rate,
        steps=tuple(step_by_system[system] for system in estimate_by_system) if step_by_system else (),
    )
