"""Aggregate clip metrics into per-system means and paired comparisons.

The unit of analysis is the sentence: the seeds of each sentence are averaged first.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sikia.backends.asr.error_rates import PhoneConfusion
from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.evaluation.clip_collection import VoiceRunInfo
from sikia.backends.evaluation.metrics import CER_METRIC, METRICS, PER_METRIC, Metric
from sikia.backends.evaluation.quality_checks import QUALITY_FLAG_DESCRIPTIONS
from sikia.backends.evaluation.types import ClipMetrics
from sikia.backends.paired_statistics import (
    MeanEstimate,
    apply_holm_correction,
    compute_paired_t_p_value,
    estimate_mean,
)

MAX_CONFUSION_COUNT = 10


@dataclass(frozen=True)
class ErrorSummary:
    """The flag count and mean error rates of a group of clips."""

    clip_count: int
    flagged_count: int
    character_error_rate: float | None
    phone_error_rate: float | None


@dataclass(frozen=True)
class LatencySummary:
    median_s: float
    p95_s: float


@dataclass(frozen=True)
class SystemSummary:
    error_summary: ErrorSummary
    categories: dict[str, ErrorSummary]
    """By sentence category."""
    metrics: dict[str, MeanEstimate]
    """By `Metric.key`, for the metrics that were computed."""
    flag_counts: dict[str, int]
    hallucination_count: int
    confusions: list[tuple[PhoneConfusion, int]]
    """The most frequent phone substitutions, with their counts."""
    latency: LatencySummary | None
    voice: VoiceRunInfo | None


@dataclass(frozen=True)
class PairedDifference:
    """System `a` minus system `b` on one metric, over the sentences that have a value for both."""

    a: str
    b: str
    metric_key: str
    difference: MeanEstimate
    """Its confidence interval is not corrected for multiple comparisons."""
    p_holm: float | None
    """The Holm-adjusted p-value of a paired t test. None with a single sentence."""


def summarise_systems(
    clips: Sequence[ClipMetrics], voices: Mapping[str, VoiceRunInfo | None]
) -> dict[str, SystemSummary]:
    """Summarise each system in `clips`. `voices` maps every system name to its voice metadata, if it has any."""
    return {
        system: _summarise_system(system_clips, voices[system])
        for system, system_clips in _group_by_system(clips).items()
    }


def compare_systems(clips: Sequence[ClipMetrics]) -> list[PairedDifference]:
    """Run a paired t test over sentences for every pair of systems on every metric.

    Holm's correction is applied within each metric. The reference recordings are a baseline, so their pairs form a
    separate family and do not reduce the power of the comparisons between the other systems.
    """
    clips_by_system = _group_by_system(clips)
    sentence_means = {
        (system, metric.key): _average_by_sentence(system_clips, metric)
        for system, system_clips in clips_by_system.items()
        for metric in METRICS
    }
    differences: dict[tuple[str, str, str], list[float]] = {}
    families = defaultdict(list)
    for a, b in combinations(clips_by_system, 2):
        for metric in METRICS:
            means_a, means_b = sentence_means[a, metric.key], sentence_means[b, metric.key]
            if shared_ids := [sentence_id for sentence_id in means_a if sentence_id in means_b]:
                comparison = (a, b, metric.key)
                differences[comparison] = [means_a[sentence_id] - means_b[sentence_id] for sentence_id in shared_ids]
                families[metric.key, REFERENCE_SYSTEM in (a, b)].append(comparison)

    adjusted_p_values = {}
    for comparisons in families.values():
        p_values = np.array([compute_paired_t_p_value(differences[comparison]) for comparison in comparisons])
        for comparison, p_holm in zip(comparisons, apply_holm_correction(p_values).tolist(), strict=True):
            adjusted_p_values[comparison] = None if math.isnan(p_holm) else p_holm
    return [
        PairedDifference(*comparison, estimate_mean(values), adjusted_p_values[comparison])
        for comparison, values in differences.items()
    ]


def _group_by_system(clips: Sequence[ClipMetrics]) -> dict[str, list[ClipMetrics]]:
    clips_by_system = defaultdict(list)
    for clip in clips:
        clips_by_system[clip.system].append(clip)
    return clips_by_system


def _summarise_system(clips: Sequence[ClipMetrics], voice: VoiceRunInfo | None) -> SystemSummary:
    categories = dict.fromkeys(clip.sentence.category for clip in clips if clip.sentence.category)
    confusions = Counter(confusion for clip in clips if clip.error_rates for confusion in clip.error_rates.confusions)
    return SystemSummary(
        error_summary=_summarise_errors(clips),
        categories={
            category: _summarise_errors([clip for clip in clips if clip.sentence.category == category])
            for category in categories
        },
        metrics={
            metric.key: estimate_mean(list(means.values()), metric.bounds)
            for metric in METRICS
            if (means := _average_by_sentence(clips, metric))
        },
        flag_counts={flag: sum(flag in clip.flags for clip in clips) for flag in QUALITY_FLAG_DESCRIPTIONS},
        hallucination_count=sum(clip.has_hallucination for clip in clips),
        confusions=confusions.most_common(MAX_CONFUSION_COUNT),
        latency=_summarise_latency(clips),
        voice=voice,
    )


def _summarise_errors(clips: Sequence[ClipMetrics]) -> ErrorSummary:
    return ErrorSummary(
        clip_count=len(clips),
        flagged_count=sum(bool(clip.flags) for clip in clips),
        character_error_rate=_average_over_sentences(clips, CER_METRIC),
        phone_error_rate=_average_over_sentences(clips, PER_METRIC),
    )


def _summarise_latency(clips: Sequence[ClipMetrics]) -> LatencySummary | None:
    latencies_s = [clip.timing.latency_s for clip in clips if clip.timing.latency_s is not None]
    if not latencies_s:
        return None
    return LatencySummary(float(np.median(latencies_s)), float(np.percentile(latencies_s, 95)))


def _average_by_sentence(clips: Sequence[ClipMetrics], metric: Metric) -> dict[str, float]:
    """Return the mean of `metric` over seeds, by sentence id. Sentences without a value are omitted."""
    values_by_sentence = defaultdict(list)
    for clip in clips:
        if (value := metric.get_value(clip)) is not None:
            values_by_sentence[clip.sentence.id].append(value)
    return {sentence_id: sum(values) / len(values) for sentence_id, values in values_by_sentence.items()}


def _average_over_sentences(clips: Sequence[ClipMetrics], metric: Metric) -> float | None:
    means = _average_by_sentence(clips, metric)
    return float(np.mean(list(means.values()))) if means else None
