"""Compute the metrics of each clip, in two passes.

The first pass runs ASR and the speaker encoder on every clip. The second needs those results for the reference
recordings, which set the CER threshold and the speaker centroid.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

from sikia.backends.asr.error_rates import ErrorRates, ErrorRateScorer
from sikia.backends.asr.loader import Recogniser
from sikia.backends.asr.types import Transcript
from sikia.backends.audio import Audio
from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.errors import InputError
from sikia.backends.evaluation.acoustic_metrics import compute_f0_metrics, compute_mel_cepstral_distortion
from sikia.backends.evaluation.clip_collection import CollectedClip
from sikia.backends.evaluation.mos_predictors import UTMOS_METRIC_NAME, load_utmos, predict_dnsmos
from sikia.backends.evaluation.quality_checks import (
    CerThreshold,
    detect_quality_flags,
    is_empty_clip,
    measure_speech_duration_s,
)
from sikia.backends.evaluation.result_cache import OptionalMetricRunner, ResultCache, transcribe_with_cache
from sikia.backends.evaluation.speaker_similarity import compute_speaker_embedding, compute_speaker_similarity
from sikia.backends.evaluation.types import ClipMetrics, DnsmosScores, EvaluationOptions, F0Metrics, ReferenceMetrics


@dataclass(frozen=True)
class ClipAnalysis:
    """The first-pass results for one clip."""

    clip: CollectedClip
    transcript: Transcript | None = None
    error_rates: ErrorRates | None = None
    speaker_embedding: list[float] | None = None


@dataclass(frozen=True)
class ClipEvaluator:
    options: EvaluationOptions
    recogniser: Recogniser | None
    """None if the ASR model failed to load. Error rates are then not computed."""
    scorer: ErrorRateScorer
    cache: ResultCache
    metric_runner: OptionalMetricRunner

    def analyse_batch(self, clips: Sequence[CollectedClip]) -> list[ClipAnalysis]:
        """Run the first pass. A clip that cannot be decoded is returned as missing, with the decoding error."""
        analyses: dict[CollectedClip, ClipAnalysis] = {}
        audio_by_clip: dict[CollectedClip, Audio] = {}
        for clip in clips:
            if not clip.path:
                analyses[clip] = ClipAnalysis(clip)
                continue
            try:
                audio_by_clip[clip] = clip.load_audio()
            except InputError as error:
                analyses[clip] = ClipAnalysis(replace(clip, path=None, error=str(error)))

        transcripts: Sequence[Transcript | None] = [None] * len(audio_by_clip)
        if self.recogniser:
            transcripts = transcribe_with_cache(self.recogniser, list(audio_by_clip.values()), self.cache)
        for (clip, audio), transcript in zip(audio_by_clip.items(), transcripts, strict=True):
            analyses[clip] = self._analyse_clip(clip, audio, transcript)
        return [analyses[clip] for clip in clips]

    def compute_metrics(
        self, analysis: ClipAnalysis, references: Mapping[str, ClipAnalysis], cer_threshold: CerThreshold
    ) -> ClipMetrics:
        """Run the second pass. `references` holds the analyses of the reference recordings by sentence id."""
        clip = analysis.clip
        if not clip.path:
            return ClipMetrics(clip.system, clip.sentence, flags=("missing",), error=clip.error, seed=clip.seed)
        audio = clip.load_audio()
        words = self.scorer.get_words(clip.sentence.text)
        metrics = ClipMetrics(
            system=clip.system,
            sentence=clip.sentence,
            flags=detect_quality_flags(audio, words, analysis.error_rates, cer_threshold),
            audio_path=clip.path,
            duration_s=audio.duration_s,
            transcript=analysis.transcript,
            error_rates=analysis.error_rates,
            timing=clip.timing,
            seed=clip.seed,
        )
        if not self._needs_all_metrics(audio):
            return metrics
        return replace(
            metrics,
            dnsmos=self._predict_dnsmos(audio) or DnsmosScores(),
            utmos=self._predict_utmos(audio),
            reference_metrics=self._compare_with_references(analysis, audio, references),
        )

    def _needs_all_metrics(self, audio: Audio) -> bool:
        return not self.options.quick and not is_empty_clip(audio)

    def _analyse_clip(self, clip: CollectedClip, audio: Audio, transcript: Transcript | None) -> ClipAnalysis:
        error_rates = None
        if transcript and not transcript.is_hallucination:
            error_rates = self.scorer.compute_error_rates(clip.sentence.text, transcript.text)
        speaker_embedding = None
        if self.options.reference and self._needs_all_metrics(audio):
            speaker_embedding = self.metric_runner.run(
                "speaker similarity",
                input_key=audio.content_hash,
                value_type=list[float],
                compute=lambda: compute_speaker_embedding(audio),
                get_model_version=lambda: version("resemblyzer"),
            )
        return ClipAnalysis(clip, transcript, error_rates, speaker_embedding)

    def _predict_dnsmos(self, audio: Audio) -> DnsmosScores | None:
        return self.metric_runner.run(
            "DNSMOS",
            input_key=audio.content_hash,
            value_type=DnsmosScores,
            compute=lambda: predict_dnsmos(audio),
            get_model_version=lambda: version("speechmos"),
        )

    def _predict_utmos(self, audio: Audio) -> float | None:
        return self.metric_runner.run(
            UTMOS_METRIC_NAME,
            input_key=audio.content_hash,
            value_type=float,
            compute=lambda: load_utmos(self.options.utmos).predict(audio),
            get_model_version=lambda: load_utmos(self.options.utmos).weights_hash,
        )

    def _compare_with_references(
        self, analysis: ClipAnalysis, audio: Audio, references: Mapping[str, ClipAnalysis]
    ) -> ReferenceMetrics:
        sentence_id = analysis.clip.sentence.id
        # Leave out the same sentence, or a reference recording would be part of its own centroid.
        reference_embeddings = [
            reference.speaker_embedding
            for reference_id, reference in references.items()
            if reference_id != sentence_id and reference.speaker_embedding
        ]
        similarity = None
        if analysis.speaker_embedding and reference_embeddings:
            similarity = compute_speaker_similarity(analysis.speaker_embedding, reference_embeddings)

        if analysis.clip.system == REFERENCE_SYSTEM or sentence_id not in references:
            return ReferenceMetrics(similarity)
        recording = references[sentence_id].clip.load_audio()
        if is_empty_clip(recording):
            return ReferenceMetrics(similarity)
        pair_key = (audio.content_hash, recording.content_hash)
        mcd_db = self.metric_runner.run(
            "MCD", pair_key, float, lambda: compute_mel_cepstral_distortion(audio, recording)
        )
        f0_metrics = self.metric_runner.run("F0", pair_key, F0Metrics, lambda: compute_f0_metrics(audio, recording))
        return ReferenceMetrics(
            speaker_similarity=similarity,
            duration_ratio=measure_speech_duration_s(audio) / measure_speech_duration_s(recording),
            mel_cepstral_distortion_db=mcd_db,
            f0=f0_metrics or F0Metrics(),
        )
