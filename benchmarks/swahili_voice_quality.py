"""Swahili intelligibility and prosody of the built-in voices, against a native speaker's held-out recordings.

    python -m benchmarks.swahili_voice_quality DATA_DIRECTORY [WHISPER_MODEL [F0_MODEL.onnx]]

The voices were selected with whisper-small, so confirm the results with openai/whisper-large-v3-turbo. To measure how
the F0 predictor generalises to an unseen speaker, pass one that training/swahili_f0_predictor.py trained on speaker b.
"""

import sys
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer

import sikia
from benchmarks.helpers.timing import MODEL_CONFIG, get_data_directory
from sikia.backends.asr.error_rates import ErrorRateScorer
from sikia.backends.asr.loader import DEFAULT_RECOGNISER, find_recogniser_checkpoint
from sikia.backends.asr.whisper import convert_whisper
from sikia.backends.audio import Audio, decode_audio
from sikia.backends.evaluation.mos_predictors import predict_dnsmos
from sikia.backends.sentence_lists import read_sentences
from sikia.backends.tts.kokoro import f0_predictor
from training.swahili_forced_alignment import AlignedUtterance, align_utterance

VOICE_NAMES = ("kokoro-female", "kokoro-male")
NATIVE_SPEAKER = "native speaker"
WHISPER_SAMPLE_RATE_HZ = 16_000
MAX_TRANSCRIPT_TOKEN_COUNT = 440
MAX_RECORDING_DURATION_S = 60
DNSMOS_WINDOW_S = 9


@dataclass(frozen=True)
class VoiceQualityMetrics:
    """The correlations are per phone, with the native speaker's recording of the same sentence."""

    probability_of_swahili: float
    character_error_rate: float
    duration_correlation: float
    f0_correlation: float
    phones_per_s: float
    dnsmos: float


class WhisperLanguageScorer:
    """Runs language identification and transcription on one pass of Whisper's encoder."""

    def __init__(self, model_name: str) -> None:
        checkpoint = find_recogniser_checkpoint(model_name, "sw", MODEL_CONFIG)
        model_directory = convert_whisper(checkpoint.directory, checkpoint.files, MODEL_CONFIG)
        self._whisper = WhisperModel(
            str(model_directory), "cpu", compute_type="auto", cpu_threads=MODEL_CONFIG.requested_thread_count
        )
        self._tokeniser = Tokenizer(self._whisper.hf_tokenizer, multilingual=True, task="transcribe", language="sw")

    def identify_and_transcribe(self, audio: Audio) -> tuple[float, str]:
        """Return the probability that `audio` is Swahili, and its greedy Swahili transcript."""
        features = self._whisper.feature_extractor(audio.resample(WHISPER_SAMPLE_RATE_HZ).samples)
        encoder_output = self._whisper.encode(pad_or_trim(features))
        prompt = [*self._tokeniser.sot_sequence, self._tokeniser.no_timestamps]
        model = self._whisper.model
        (result,) = model.generate(encoder_output, [prompt], beam_size=1, max_length=MAX_TRANSCRIPT_TOKEN_COUNT)
        (language_probabilities,) = model.detect_language(encoder_output)
        return dict(language_probabilities)["<|sw|>"], self._tokeniser.decode(result.sequences_ids[0])


def compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return Pearson's r over the elements where neither array is NaN."""
    is_valid = ~np.isnan(first + second)
    return float(np.corrcoef(first[is_valid], second[is_valid])[0, 1])


def compute_metrics(
    scorer: WhisperLanguageScorer, audio: Audio, text: str, reference: AlignedUtterance | None
) -> VoiceQualityMetrics:
    """Measure one utterance. The prosody metrics are NaN if `audio` or the reference could not be aligned."""
    probability_of_swahili, transcript = scorer.identify_and_transcribe(audio)
    error_rates = ErrorRateScorer("sw").compute_error_rates(text, transcript)
    aligned = align_utterance(audio, sikia.read(text, "sw"))
    duration_correlation = f0_correlation = phones_per_s = np.nan
    if aligned and reference:
        duration_correlation = compute_correlation(aligned.phone_durations_s, reference.phone_durations_s)
        f0_correlation = compute_correlation(aligned.f0_semitones, reference.f0_semitones)
        phones_per_s = 1 / aligned.phone_durations_s.mean()
    return VoiceQualityMetrics(
        probability_of_swahili=probability_of_swahili,
        character_error_rate=min(1, error_rates.character_error_rate),
        duration_correlation=duration_correlation,
        f0_correlation=f0_correlation,
        phones_per_s=phones_per_s,
        dnsmos=predict_dnsmos(audio.slice_seconds(0, DNSMOS_WINDOW_S)).overall,
    )


def main() -> None:
    corpus_directory = get_data_directory() / "swahili-speech"
    scorer = WhisperLanguageScorer(sys.argv[2] if len(sys.argv) > 2 else DEFAULT_RECOGNISER)
    if len(sys.argv) > 3:
        f0_predictor.F0_MODEL_PATH = Path(sys.argv[3])

    metrics_by_system: dict[str, list[VoiceQualityMetrics]] = {name: [] for name in (NATIVE_SPEAKER, *VOICE_NAMES)}
    for sentence in read_sentences(corpus_directory / "transcripts.tsv"):
        recording = decode_audio(corpus_directory / f"{sentence.id}.flac", sentence.id, MAX_RECORDING_DURATION_S)
        reference = align_utterance(recording, sikia.read(sentence.text, "sw"))
        for system, metrics in metrics_by_system.items():
            audio = recording if system == NATIVE_SPEAKER else sikia.speak(sentence.text, "sw", system)
            metrics.append(compute_metrics(scorer, audio, sentence.text, reference))
    for system, metrics in metrics_by_system.items():
        means = np.nanmean([astuple(utterance_metrics) for utterance_metrics in metrics], axis=0)
        print(system, VoiceQualityMetrics(*means.round(3).tolist()))


if __name__ == "__main__":
    main()
