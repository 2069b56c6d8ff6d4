"""The public JSON form of an evaluation: evaluation.json, the command's JSON output and the rows of items.csv."""

from dataclasses import asdict

from sikia.backends.audio_files import REFERENCE_SYSTEM
from sikia.backends.evaluation.aggregation import ErrorSummary, PairedDifference, SystemSummary
from sikia.backends.evaluation.clip_collection import VoiceRunInfo
from sikia.backends.evaluation.findings import build_evaluation_findings
from sikia.backends.evaluation.metrics import METRICS
from sikia.backends.evaluation.pipeline import Evaluation
from sikia.backends.evaluation.types import ClipMetrics

# These keys of a clip are written as null when they have no value. Any other key is then omitted.
REQUIRED_CLIP_KEYS = ("transcript", "wer", "cer", "per")

JsonObject = dict[str, object]


def serialise_evaluation(evaluation: Evaluation) -> JsonObject:
    return {
        "items": [serialise_clip_metrics(clip) for clip in evaluation.clips if clip.system != REFERENCE_SYSTEM],
        "references": [serialise_clip_metrics(clip) for clip in evaluation.clips if clip.system == REFERENCE_SYSTEM],
        "summary": {
            "lang": evaluation.lang,
            "conclusion": " ".join(finding.claim for finding in build_evaluation_findings(evaluation)),
            "recogniser": evaluation.recogniser,
            "recogniser_weights": evaluation.recogniser_weights,
            "error_limit": evaluation.cer_threshold.character_error_rate,
            "error_limit_basis": evaluation.cer_threshold.basis,
            "systems": {name: _serialise_system(system) for name, system in evaluation.systems.items()},
            "pairs": [_serialise_pair(pair) for pair in evaluation.pairs],
            "not_measured": evaluation.not_measured,
        },
    }


def serialise_clip_metrics(clip: ClipMetrics) -> JsonObject:
    fields: JsonObject = {
        "id": clip.sentence.id,
        "system": clip.system,
        "seed": clip.seed,
        "text": clip.sentence.text,
        "category": clip.sentence.category,
        "transcript": clip.transcript_text,
        **{metric.key: metric.get_value(clip) for metric in METRICS},
        "latency_s": clip.timing.latency_s,
        "audio": str(clip.audio_path) if clip.audio_path else None,
        "seconds": clip.duration_s,
        "recogniser_looped": clip.has_hallucination,
        "flags": list(clip.flags),
        "error": clip.error,
    }
    return {key: value for key, value in fields.items() if value is not None or key in REQUIRED_CLIP_KEYS}


def _serialise_system(system: SystemSummary) -> JsonObject:
    fields = _serialise_voice_info(system.voice) if system.voice else {}
    fields |= _serialise_error_summary(system.error_summary)
    fields |= {
        "metrics": {key: asdict(estimate) for key, estimate in system.metrics.items()},
        "flags": system.flag_counts,
        "recogniser_looped": system.hallucination_count,
        "categories": {name: _serialise_error_summary(summary) for name, summary in system.categories.items()},
        "confusions": [
            {"phone": confusion.reference_phone, "heard": confusion.hypothesis_phone, "count": count}
            for confusion, count in system.confusions
        ],
    }
    if system.latency:
        fields |= {"latency_median_s": system.latency.median_s, "latency_p95_s": system.latency.p95_s}
    return fields


def _serialise_voice_info(voice: VoiceRunInfo) -> JsonObject:
    fields: JsonObject = {
        **asdict(voice.provenance),
        "missing_symbols": voice.missing_symbols,
        "unread": voice.unread,
        "seeds": voice.seeds,
        "step": voice.step,
    }
    if voice.ipa_agreement:
        fields["ipa_agreement"] = {"same": voice.ipa_agreement.match_count, "of": voice.ipa_agreement.sentence_count}
    if voice.cold_start:
        fields |= asdict(voice.cold_start)
    return fields


def _serialise_error_summary(summary: ErrorSummary) -> JsonObject:
    return {
        "n": summary.clip_count,
        "flagged": summary.flagged_count,
        "cer": summary.character_error_rate,
        "per": summary.phone_error_rate,
    }


def _serialise_pair(pair: PairedDifference) -> JsonObject:
    return {"a": pair.a, "b": pair.b, "metric": pair.metric_key, **asdict(pair.difference), "p": pair.p_holm}
