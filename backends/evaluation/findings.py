"""State the conclusions of an evaluation: which system, if any, is significantly better on each headline metric."""

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.evaluation.metrics import CER_METRIC, METRICS, Metric
from sikia.backends.evaluation.pipeline import Evaluation
from sikia.backends.paired_statistics import MIN_PAIRED_SAMPLE_SIZE, is_significant
from sikia.backends.reports.formatting import Finding, format_name_list, format_p_statement


def build_evaluation_findings(evaluation: Evaluation) -> list[Finding]:
    """Return a finding for each headline metric that every system has, and a last one on the flagged clips."""
    systems = [name for name in evaluation.systems if name != REFERENCE_SYSTEM]
    headline_metrics = [
        metric
        for metric in METRICS
        if metric.is_headline and all(metric.key in evaluation.systems[name].metrics for name in systems)
    ]
    sentence_count = len({clip.sentence.id for clip in evaluation.clips})
    if len(systems) == 1:
        findings = [_describe_single_system(evaluation, systems[0], metric) for metric in headline_metrics]
    elif sentence_count < MIN_PAIRED_SAMPLE_SIZE:
        sentences = "One sentence" if sentence_count == 1 else f"{sentence_count} sentences"
        findings = [
            Finding(f"{sentences} cannot separate {format_name_list(systems)}.", "Evaluate them on 30 or more.")
        ]
    else:
        findings = [_describe_comparison(evaluation, systems, metric) for metric in headline_metrics]
    return [*findings, _describe_flagged_clips(evaluation, systems)]


def _describe_single_system(evaluation: Evaluation, system: str, metric: Metric) -> Finding:
    claim = f"{metric.title} is {_format_mean(evaluation, system, metric)}."
    return Finding(claim, _describe_baseline(evaluation, metric))


def _describe_comparison(evaluation: Evaluation, systems: list[str], metric: Metric) -> Finding:
    """Compare the best system on `metric` with each of the others."""
    best, *others = sorted(
        systems, key=lambda system: metric.get_sort_key(evaluation.systems[system].metrics[metric.key].mean)
    )
    pairs_with_best = {
        pair.b if pair.a == best else pair.a: pair
        for pair in evaluation.pairs
        if pair.metric_key == metric.key and best in (pair.a, pair.b)
    }
    significantly_worse = [
        system for system in others if system in pairs_with_best and is_significant(pairs_with_best[system].p_holm)
    ]
    not_significant = [system for system in others if system not in significantly_worse]

    claims = []
    if significantly_worse:
        predicate = "is understood better" if metric is CER_METRIC else "is better"
        claims.append(f"{best} {predicate} than {format_name_list(significantly_worse)}")
    if not_significant:
        subject = "it" if significantly_worse else best
        claims.append(f"these sentences cannot separate {subject} from {format_name_list(not_significant, 'or')}")

    runner_up = others[0]
    evidence = (
        f"{best} has {_format_mean(evaluation, best, metric)} "
        f"and {runner_up} {_format_mean(evaluation, runner_up, metric)}"
    )
    if (pair := pairs_with_best.get(runner_up)) and pair.p_holm is not None:
        evidence += f", on {pair.difference.n} sentences ({format_p_statement(pair.p_holm)})"
    return Finding(f"{metric.title}: {', but '.join(claims)}.", f"{evidence}. {_describe_baseline(evaluation, metric)}")


def _describe_baseline(evaluation: Evaluation, metric: Metric) -> str:
    """Say which direction of `metric` is better, and give the reference recordings' value if there is one."""
    direction = f"{metric.better.capitalize()} is better."
    reference = evaluation.systems.get(REFERENCE_SYSTEM)
    if reference and metric.key in reference.metrics:
        return f"{direction} The real recordings get {_format_mean(evaluation, REFERENCE_SYSTEM, metric)}."
    return direction


def _describe_flagged_clips(evaluation: Evaluation, systems: list[str]) -> Finding:
    summaries = {system: evaluation.systems[system].error_summary for system in systems}
    counts = [
        f"{summary.flagged_count} of {summary.clip_count} from {system}"
        for system, summary in summaries.items()
        if summary.flagged_count
    ]
    if not counts:
        return Finding("No clip was flagged as having gone wrong.")
    claim = f"Clips flagged as having gone wrong: {format_name_list(counts)}."
    return Finding(claim, "Listen to them below, where they come first.")


def _format_mean(evaluation: Evaluation, system: str, metric: Metric) -> str:
    return metric.format_value(evaluation.systems[system].metrics[metric.key].mean)
