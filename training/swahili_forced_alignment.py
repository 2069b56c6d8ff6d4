"""Phone-level forced alignment (PocketSphinx) and F0 extraction (Praat) for Swahili recordings."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import parselmouth
from pocketsphinx import Decoder

from sikia.backends.audio import Audio
from sikia.backends.text.english import arpabet
from sikia.backends.text.types import STRESS_MARKS, PhonemisedText, Word
from sikia.backends.tts.kokoro.f0_predictor import F0_TARGET_POSITIONS

SAMPLE_RATE_HZ = 16_000
FRAMES_PER_S = 100
PADDING_S = 0.2
# The acoustic model was not trained on digital silence, so the audio is dithered.
DITHER_STD = 3e-4
FINAL_PAUSE_S = 1.0
MIN_F0_HZ = 70
MAX_F0_HZ = 450
# A larger distance from the median is an octave error of the pitch tracker.
MAX_F0_DEVIATION_SEMITONES = 9
# PocketSphinx's acoustic model is English, so each phone is aligned as the nearest ARPAbet phone.
ARPABET_BY_IPA = {ipa: symbol for symbol, ipa in (arpabet.PHONES | arpabet.REDUCED_VOWELS).items()} | {
    "a": "AA", "ɔ": "AO", "r": "R", "ɲ": "N", "ɣ": "G", "x": "HH", "ə": "AH", "ɚ": "ER",
}  # fmt: skip


@dataclass(frozen=True)
class AlignedUtterance:
    phonemised_text: PhonemisedText
    phone_durations_s: np.ndarray
    """[phones]."""
    f0_semitones: np.ndarray
    """[phones, len(F0_TARGET_POSITIONS)], relative to the recording's median. NaN where unvoiced."""
    pause_durations_s: list[float]
    """The silence after each word."""
    log_likelihood_per_frame: float
    """Low if the transcript does not match the audio."""


def align_utterance(audio: Audio, phonemised_text: PhonemisedText) -> AlignedUtterance | None:
    """Force-align `audio` with `phonemised_text`. Return None if the alignment fails."""
    decoder = _load_decoder()
    entry_names = [_add_dictionary_entry(decoder, unit) for unit in phonemised_text.units if isinstance(unit, Word)]
    samples = audio.resample(SAMPLE_RATE_HZ).pad_silence(PADDING_S, PADDING_S).samples
    dither = np.random.default_rng(0).normal(0, DITHER_STD, len(samples)).astype(np.float32)
    audio = Audio(samples + dither, SAMPLE_RATE_HZ)
    try:
        # The first pass aligns words, and the second aligns their phones.
        decoder.set_align_text(" ".join(entry_names))
        _decode_utterance(decoder, audio)
        decoder.set_alignment()
        _decode_utterance(decoder, audio)
    except RuntimeError:
        return None

    # For each word, one row of (start frame, frame count, log-likelihood) per phone. Silences are omitted.
    word_alignments = [
        np.array([(phone.start, phone.duration, phone.score) for phone in word])
        for word in decoder.get_alignment()
        if word.name in entry_names
    ]
    if len(word_alignments) != len(entry_names):
        return None

    word_spans = [(phones[0, 0], phones[-1, 0] + phones[-1, 1]) for phones in word_alignments]
    pause_durations_s = [float(next_start - end) / FRAMES_PER_S for (_, end), (next_start, _) in pairwise(word_spans)]
    start_frames, frame_counts, log_likelihoods = np.concatenate(word_alignments).T
    target_times_s = (start_frames[:, None] + frame_counts[:, None] * F0_TARGET_POSITIONS) / FRAMES_PER_S
    return AlignedUtterance(
        phonemised_text=phonemised_text,
        phone_durations_s=frame_counts / FRAMES_PER_S,
        f0_semitones=_extract_f0_semitones(audio, target_times_s),
        pause_durations_s=[*pause_durations_s, FINAL_PAUSE_S],
        log_likelihood_per_frame=log_likelihoods.sum() / frame_counts.sum(),
    )


def _add_dictionary_entry(decoder: Decoder, word: Word) -> str:
    """Add the pronunciation of `word` to the decoder's dictionary, and return the name of its entry."""
    phones = [ARPABET_BY_IPA[phone.lstrip(STRESS_MARKS)].rstrip("012") for phone in word.phones]
    entry_name = "_".join(phones)
    if not decoder.lookup_word(entry_name):
        decoder.add_word(entry_name, " ".join(phones), update=False)
    return entry_name


def _extract_f0_semitones(audio: Audio, times_s: np.ndarray) -> np.ndarray:
    sound = parselmouth.Sound(audio.samples, audio.sample_rate)
    pitch = sound.to_pitch(1 / FRAMES_PER_S, pitch_floor=MIN_F0_HZ, pitch_ceiling=MAX_F0_HZ)
    f0_hz = pitch.selected_array["frequency"]
    is_voiced = f0_hz > 0
    contour = 12 * np.log2(np.where(is_voiced, f0_hz, np.nan) / np.median(f0_hz[is_voiced]))
    contour[np.abs(contour) > MAX_F0_DEVIATION_SEMITONES] = np.nan
    return np.interp(times_s, pitch.xs(), contour)


def _decode_utterance(decoder: Decoder, audio: Audio) -> None:
    decoder.start_utt()
    decoder.process_raw(audio.to_pcm16().tobytes(), full_utt=True)
    decoder.end_utt()


@cache
def _load_decoder() -> Decoder:
    return Decoder(lm=None, bestpath=False, beam=1e-120, wbeam=1e-100, pbeam=1e-120, loglevel="FATAL")
