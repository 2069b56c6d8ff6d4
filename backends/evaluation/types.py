"""The options of an evaluation, and the metrics of one clip. A metric is None if it is unavailable or inapplicable."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sikia.backends.asr.error_rates import ErrorRates
from sikia.backends.asr.loader import DEFAULT_RECOGNISER
from sikia.backends.asr.types import Transcript
from sikia.backends.config import DEFAULT_SEED
from sikia.backends.sentence_lists import Sentence


@dataclass(frozen=True)
class EvaluationOptions:
    """What to evaluate. The field names and values are hashed into the name of the run directory."""

    lang: str
    texts: Path | None = None
    """A sentence list. Defaults to the built-in stress test."""
    voices: Sequence[str] = ()
    seeds: Sequence[int] = (DEFAULT_SEED,)
    """Each stochastic voice is run with every seed, and the results are pooled."""
    clips: Sequence[Path] = ()
    """One directory per system, of audio files named by sentence id."""
    reference: Path | None = None
    """A directory of human recordings, named by sentence id."""
    recogniser: str = DEFAULT_RECOGNISER
    use_ipa: bool = False
    """Synthesise from the sentence list's `ipa` column instead of its text."""
    quick: bool = False
    """Compute only error rates, quality flags and synthesis speed."""
    utmos: Path | None = None
    """A local copy of the SpeechMOS repository."""
    checkpoints: Path | None = None
    """A training directory. Each checkpoint in it is evaluated as a voice."""
    sweep: Sequence[str] = ()
    """Voice settings to sweep, each like "noise=0.3,0.667". Every voice is run with every combination."""


def get_stress_test_path(lang: str) -> Path:
    """Return the built-in list of difficult prompts for `lang`."""
    return Path(__file__).with_name("prompts") / f"{lang}.tsv"


@dataclass(frozen=True)
class F0Metrics:
    """Agreement between two F0 contours. The field names are keys in the result cache."""

    correlation: float | None = None
    rmse_hz: float | None = None


@dataclass(frozen=True)
class ReferenceMetrics:
    """Metrics that compare a clip with the reference recordings."""

    speaker_similarity: float | None = None
    duration_ratio: float | None = None
    mel_cepstral_distortion_db: float | None = None
    f0: F0Metrics = F0Metrics()


@dataclass(frozen=True)
class DnsmosScores:
    """DNSMOS P.835 predictions (OVRL, SIG and BAK), from 1 to 5. The field names are keys in the result cache."""

    overall: float | None = None
    speech: float | None = None
    background: float | None = None


@dataclass(frozen=True)
class SynthesisTiming:
    """The synthesis speed of one clip. The field names are keys in the result cache."""

    real_time_factor: float | None = None
    """Wall-clock time divided by the clip's duration."""
    real_time_factor_of_model: float | None = None
    """The real-time factor without the text front end."""
    first_audio_s: float | None = None
    """Latency to the first audio chunk."""
    latency_s: float | None = None
    """Latency to the last audio chunk."""


@dataclass(frozen=True)
class ClipMetrics:
    """Every metric of one system's clip for one sentence and seed."""

    system: str
    sentence: Sentence
    flags: tuple[str, ...]
    """Keys of `quality_checks.QUALITY_FLAG_DESCRIPTIONS`."""
    audio_path: Path | None = None
    duration_s: float | None = None
    error: str | None = None
    """The synthesis or decoding error, for a missing clip."""
    transcript: Transcript | None = None
    error_rates: ErrorRates | None = None
    """None if there is no transcript, or it is a hallucination."""
    reference_metrics: ReferenceMetrics = ReferenceMetrics()
    dnsmos: DnsmosScores = DnsmosScores()
    utmos: float | None = None
    timing: SynthesisTiming = SynthesisTiming()
    seed: int | None = None

    @property
    def has_hallucination(self) -> bool:
        return self.transcript is not None and self.transcript.is_hallucination

    @property
    def transcript_text(self) -> str | None:
        """The ASR hypothesis, unless it is missing or a hallucination."""
        return self.transcript.text if self.transcript and not self.has_hallucination else None

    @property
    def character_error_rate(self) -> float | None:
        return self.error_rates.character_error_rate if self.error_rates else None
