"""The default scorer: goodness of pronunciation (GOP) from small heads trained on Whisper encoder features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sikia.backends.audio import Audio
from sikia.backends.config import ModelConfig
from sikia.backends.pronunciation.canonical_pronunciation import PhrasePrompt, WordPrompt
from sikia.backends.pronunciation.decision import compute_phrase_score, decide_verdict
from sikia.backends.pronunciation.endpointing import (
    SEGMENT_PADDING_S,
    RecordingError,
    detect_speech_segments,
    detect_speech_span,
    normalise_segment,
)
from sikia.backends.pronunciation.feedback import build_correction
from sikia.backends.pronunciation.forced_alignment import force_align
from sikia.backends.pronunciation.heads import ASSETS_DIRECTORY, HeadOutputs, ScorerHeads, load_heads
from sikia.backends.pronunciation.lexical_stress import detect_stress
from sikia.backends.pronunciation.posteriors import PhonePosteriors, WordSegment
from sikia.backends.pronunciation.types import PhoneScore, PhraseScore, WordInPhrase, WordScore
from sikia.backends.pronunciation.whisper_encoder import ENCODER_FRAME_S, MAX_INPUT_DURATION_S, compute_encoder_features
from sikia.backends.text.english.arpabet import phone_to_ipa, strip_stress
from sikia.backends.text.english.cmudict import Pronunciation
from sikia.backends.text.english.grapheme_alignment import align_graphemes

# A recording that exceeds the prompt by more phones than this contains additional words, not an insertion error.
MAX_EXTRA_PHONE_COUNT = 3
# These limits suffice to distinguish a word from a sentence, and to find a word among noises. Further audio is ignored.
MAX_SEGMENT_COUNT = 5
MAX_SEGMENT_DURATION_S = 6.0
MAX_PHRASE_DURATION_S = MAX_INPUT_DURATION_S - 2 * SEGMENT_PADDING_S


@dataclass(frozen=True)
class GopScorer:
    """A `Scorer` that needs only ONNX Runtime. Models are loaded on first use and cached by the process."""

    config: ModelConfig
    heads_directory: Path = ASSETS_DIRECTORY

    def score_word(self, recording: Audio, prompt: WordPrompt) -> WordScore:
        return self.score_posteriors(self.compute_posteriors(recording), prompt)

    def compute_posteriors(self, recording: Audio) -> list[PhonePosteriors]:
        """Return the posteriors of each segment of `recording` in which at least one phone is recognised."""
        segment_posteriors = []
        for segment in detect_speech_segments(recording)[:MAX_SEGMENT_COUNT]:
            normalised_segment = normalise_segment(segment.slice_seconds(0, MAX_SEGMENT_DURATION_S))
            encoder_features = compute_encoder_features(normalised_segment.samples, self.config)
            segment_posteriors.append(self._heads.compute_word_posteriors(encoder_features))
        return [posteriors for posteriors in segment_posteriors if posteriors.phone_count]

    def score_posteriors(self, segment_posteriors: Sequence[PhonePosteriors], prompt: WordPrompt) -> WordScore:
        """Score the output of `compute_posteriors`, which can be reused for several prompts.

        Raises:
            RecordingError: The segments contain no speech, or more than one word.
        """
        if not segment_posteriors:
            raise RecordingError("no_speech")
        phone_counts = [posteriors.phone_count for posteriors in segment_posteriors]
        if sum(phone_counts) > max(map(len, prompt.pronunciations)) + MAX_EXTRA_PHONE_COUNT:
            raise RecordingError("many_words")
        # A filled pause ("um") or a cough has fewer phones than the word.
        word_posteriors = segment_posteriors[phone_counts.index(max(phone_counts))]
        segment = word_posteriors.match_pronunciation(prompt.pronunciations)
        return self._build_word_score(prompt, segment, self._heads.assess_word(segment))

    def score_phrase(self, recording: Audio, prompt: PhrasePrompt) -> PhraseScore:
        speech_start_s, speech_end_s = detect_speech_span(recording)
        speech = recording.slice_seconds(speech_start_s, min(speech_end_s, speech_start_s + MAX_PHRASE_DURATION_S))
        encoder_features = compute_encoder_features(normalise_segment(speech).samples, self.config)
        posteriors = self._heads.compute_phrase_posteriors(encoder_features)
        if not posteriors.phone_count:
            raise RecordingError("no_speech")

        alignments = force_align(posteriors.ensemble_log_probs, [word.pronunciations for word in prompt.words])
        spans = {index: alignment.frames for index, alignment in enumerate(alignments) if alignment.frames}
        word_scores = [_build_skipped_word_score(word) for word in prompt.words]
        if not spans:
            return PhraseScore(prompt.text, 0, tuple(word_scores))

        def frame_to_seconds(frame_index: int) -> float:
            time_s = speech_start_s - SEGMENT_PADDING_S + frame_index * ENCODER_FRAME_S
            return round(min(max(time_s, 0), recording.duration_s), 2)

        segments = [
            posteriors.slice_frames(span).match_pronunciation([alignments[index].phones])
            for index, span in spans.items()
        ]
        regressed_score, word_outputs = self._heads.assess_phrase(encoder_features, segments)
        for (index, span), segment, outputs in zip(spans.items(), segments, word_outputs, strict=True):
            word_score = self._build_word_score(prompt.words[index], segment, outputs)
            word_scores[index] = WordInPhrase(
                **vars(word_score),
                skipped=False,
                start_s=frame_to_seconds(span.start),
                end_s=frame_to_seconds(span.stop),
            )
        return PhraseScore(prompt.text, compute_phrase_score(regressed_score, word_scores), tuple(word_scores))

    @property
    def _heads(self) -> ScorerHeads:
        return load_heads(self.heads_directory)

    def _build_word_score(self, prompt: WordPrompt, segment: WordSegment, outputs: HeadOutputs) -> WordScore:
        decision = decide_verdict(outputs)
        correction = stress = None
        if decision.error_position is not None:
            correction = build_correction(segment.canonical_phones, decision.error_position, decision.edit)
        if decision.verdict != "another word":
            stress = detect_stress(prompt, segment.canonical_phones, self._heads.predict_stress(segment))
        return WordScore(
            word=prompt.word,
            score=decision.word_score,
            phones=_build_phone_scores(prompt.word, segment.canonical_phones, decision.phone_scores),
            guessed=prompt.is_oov,
            correction=correction,
            verdict=decision.verdict,
            stress=stress,
        )


def _build_skipped_word_score(prompt: WordPrompt) -> WordInPhrase:
    phones = prompt.pronunciations[0]
    return WordInPhrase(
        word=prompt.word,
        score=0,
        phones=_build_phone_scores(prompt.word, phones, [0] * len(phones)),
        guessed=prompt.is_oov,
        correction=None,
        verdict="skipped",
        skipped=True,
        start_s=None,
        end_s=None,
    )


def _build_phone_scores(word: str, phones: Pronunciation, scores: Sequence[int]) -> tuple[PhoneScore, ...]:
    return tuple(
        PhoneScore(strip_stress(phone), score, phone_to_ipa(phone), graphemes)
        for phone, score, graphemes in zip(phones, scores, align_graphemes(word, phones), strict=True)
    )
