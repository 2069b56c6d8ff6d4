"""The table of metrics that are averaged over sentences and compared between systems."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sikia.backends.evaluation.types import ClipMetrics
from sikia.backends.paired_statistics import MeanEstimate

MOS_BOUNDS = (1, 5)
CORRELATION_BOUNDS = (-1, 1)


@dataclass(frozen=True)
class Metric:
    """How to read one metric from a clip's results, rank it and display it."""

    key: str
    """The name in evaluation.json and items.csv."""
    title: str
    description: str
    better: Literal["lower", "higher", "nearer 1"]
    get_value: Callable[[ClipMetrics], float | None]
    bounds: tuple[float, float] = (0, math.inf)
    """The valid range, to which confidence intervals are clipped."""
    is_rate: bool = False
    """Whether values are displayed as percentages."""
    is_headline: bool = False
    """Whether the findings and plots include this metric. Most other metrics correlate with a headline one."""

    def format_value(self, value: float, signed: bool = False) -> str:
        sign = "+" if signed else ""
        return f"{value:{sign}.1%}" if self.is_rate else f"{value:{sign}.2f}"

    def format_interval(self, estimate: MeanEstimate) -> str:
        if estimate.low is None or estimate.high is None:
            return "–"
        return f"{self.format_value(estimate.low)} to {self.format_value(estimate.high)}"

    def get_sort_key(self, value: float) -> float:
        """Return a key that sorts the best value first."""
        if self.better == "nearer 1":
            return abs(value - 1)
        return value if self.better == "lower" else -value


CER_METRIC = Metric(
    key="cer",
    title="Character error rate",
    description="Edits between the text and the ASR transcript, per character",
    better="lower",
    get_value=lambda clip: clip.character_error_rate,
    is_rate=True,
    is_headline=True,
)
PER_METRIC = Metric(
    key="per",
    title="Phone error rate",
    description="Edits per phone, so that alternative spellings are not errors",
    better="lower",
    get_value=lambda clip: clip.error_rates.phone_error_rate if clip.error_rates else None,
    is_rate=True,
)
METRICS = (
    CER_METRIC,
    PER_METRIC,
    Metric(
        key="wer",
        title="Word error rate",
        description="Edits per word, ignoring where the recogniser put its spaces",
        better="lower",
        get_value=lambda clip: clip.error_rates.word_error_rate if clip.error_rates else None,
        is_rate=True,
    ),
    Metric(
        key="speaker_similarity",
        title="Speaker similarity",
        description="Cosine similarity to the reference speaker's embedding, up to 1",
        better="higher",
        get_value=lambda clip: clip.reference_metrics.speaker_similarity,
        bounds=CORRELATION_BOUNDS,
        is_headline=True,
    ),
    Metric(
        key="duration_ratio",
        title="Duration ratio",
        description="Speech duration divided by the reference recording's",
        better="nearer 1",
        get_value=lambda clip: clip.reference_metrics.duration_ratio,
    ),
    Metric(
        key="f0_correlation",
        title="F0 correlation",
        description="Correlation of the pitch contour with the reference recording's",
        better="higher",
        get_value=lambda clip: clip.reference_metrics.f0.correlation,
        bounds=CORRELATION_BOUNDS,
        is_headline=True,
    ),
    Metric(
        key="f0_rmse_hz",
        title="F0 RMSE (Hz)",
        description="Pitch error against the reference recording",
        better="lower",
        get_value=lambda clip: clip.reference_metrics.f0.rmse_hz,
    ),
    Metric(
        key="mcd_db",
        title="Mel-cepstral distortion (dB)",
        description="Spectral distance from the reference recording",
        better="lower",
        get_value=lambda clip: clip.reference_metrics.mel_cepstral_distortion_db,
        is_headline=True,
    ),
    Metric(
        key="predicted_dnsmos_overall",
        title="Predicted: DNSMOS overall",
        description="A model's prediction of overall audio quality, from 1 to 5",
        better="higher",
        get_value=lambda clip: clip.dnsmos.overall,
        bounds=MOS_BOUNDS,
        is_headline=True,
    ),
    Metric(
        key="predicted_dnsmos_speech",
        title="Predicted: DNSMOS speech",
        description="A model's prediction of how undistorted the speech is",
        better="higher",
        get_value=lambda clip: clip.dnsmos.speech,
        bounds=MOS_BOUNDS,
    ),
    Metric(
        key="predicted_dnsmos_background",
        title="Predicted: DNSMOS background",
        description="A model's prediction of how quiet the background is",
        better="higher",
        get_value=lambda clip: clip.dnsmos.background,
        bounds=MOS_BOUNDS,
    ),
    Metric(
        key="predicted_utmos",
        title="Predicted: UTMOS",
        description="A model's prediction of naturalness, trained on English",
        better="higher",
        get_value=lambda clip: clip.utmos,
        bounds=MOS_BOUNDS,
        is_headline=True,
    ),
    Metric(
        key="rtf",
        title="Real-time factor",
        description="Synthesis time divided by the clip's duration",
        better="lower",
        get_value=lambda clip: clip.timing.real_time_factor,
    ),
    Metric(
        key="rtf_model",
        title="Real-time factor of the model",
        description="The real-time factor without the text front end",
        better="lower",
        get_value=lambda clip: clip.timing.real_time_factor_of_model,
    ),
    Metric(
        key="first_audio_s",
        title="Time to first audio (s)",
        description="Latency until playback can start",
        better="lower",
        get_value=lambda clip: clip.timing.first_audio_s,
    ),
)
