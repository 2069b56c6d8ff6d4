"""An adapter for the third-party word scorer WavLM V13c2 (Jianshu001/wavlm-word-v13c2).

The model class is defined in its author's training script, so loading the model executes that script.
"""

import importlib.util
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sikia.backends.audio import Audio, Samples
from sikia.backends.errors import InputError, ModelError
from sikia.backends.pronunciation.canonical_pronunciation import PhrasePrompt, WordPrompt
from sikia.backends.pronunciation.endpointing import RecordingError, detect_speech_segments
from sikia.backends.pronunciation.types import (
    PASS_SCORE_THRESHOLD,
    PhoneScore,
    PhraseScore,
    Verdict,
    WordScore,
    clamp_score,
)
from sikia.backends.text.english.arpabet import PHONES

CHECKPOINT_FILE = "wavlm_word_v13c2.pt"
SCRIPT_FILE = "train_v13_multitask.py"
# The input format of the model card. Samples are at 16 kHz.
MAX_SAMPLE_COUNT = 40_000
PADDING_SAMPLE_COUNT = 4_800
MAX_PHONE_COUNT = 16
PAD_ID = 0
UNKNOWN_ID = 1
# The recording has several words if its other segments together outlast the main segment by more than this.
MAX_EXTRA_SPEECH_S = 0.5
# Ordered regex substitutions from ARPAbet to the model's 48 phones. The centring diphthongs ("ar", "ir", "ur") match
# the prompt's non-rhotic British variants.
PHONE_REWRITE_RULES = {
    r"EH\d AH0(?! [AEIOU])": "ar", r"I[HY][12] AH0$": "ir", r"UH\d AH0": "ur", r"AH0": "ax", r"ER0": "ax r",
    r"IY0$": "ih", r"\bT R\b": "tr", r"\bD R\b": "dr", r"\bT S$": "ts", r"\bD Z$": "dz", r"\d": "",
}  # fmt: skip
IPA_BY_PHONE = {phone.lower(): ipa for phone, ipa in PHONES.items()} | {
    "ax": "ə", "ar": "eə", "ir": "ɪə", "ur": "ʊə", "oo": "ɒ", "tr": "tɹ", "dr": "dɹ", "ts": "ts", "dz": "dz",
}  # fmt: skip


def to_wavlm_phones(pronunciation: Sequence[str]) -> tuple[str, ...]:
    """Convert an ARPAbet `pronunciation` to the model's phone set."""
    phone_string = " ".join(pronunciation)
    for pattern, replacement in PHONE_REWRITE_RULES.items():
        phone_string = re.sub(pattern, replacement, phone_string)
    return tuple(phone_string.lower().split())


@dataclass(frozen=True)
class WavLMScorer:
    """A `Scorer` for single words. It reports neither corrections nor stress."""

    model: Any
    vocabulary: list[str]

    def score_word(self, recording: Audio, prompt: WordPrompt) -> WordScore:
        """Score all variants of `prompt` in one batch, and return the result for the highest-scoring variant."""
        import torch

        variants = _get_variants(prompt)
        samples = _extract_word_samples(recording)
        device = next(self.model.parameters()).device
        waveforms = torch.tensor(samples, device=device).expand(len(variants), -1)
        phone_ids = torch.tensor([self._to_padded_ids(variant) for variant in variants], device=device)
        with torch.inference_mode():
            word_scores, phone_scores = self.model(
                waveforms, torch.ones_like(waveforms), phone_ids, (phone_ids != PAD_ID).float()
            )
        best_index = int(word_scores.argmax())
        phones = tuple(
            PhoneScore(phone, clamp_score(phone_score), IPA_BY_PHONE[phone])
            for phone, phone_score in zip(variants[best_index], phone_scores[best_index].tolist(), strict=False)
        )
        score = clamp_score(word_scores.max())
        verdict: Verdict = "well said" if score >= PASS_SCORE_THRESHOLD else "nearly"
        return WordScore(prompt.word, score, phones, guessed=prompt.is_oov, correction=None, verdict=verdict)

    def score_phrase(self, recording: Audio, prompt: PhrasePrompt) -> PhraseScore:
        raise InputError("WavLM scores one word at a time. Use the built-in scorer for a phrase.")

    def _to_padded_ids(self, phones: Sequence[str]) -> list[int]:
        id_by_phone = {phone: phone_id for phone_id, phone in enumerate(self.vocabulary)}
        return [id_by_phone.get(phone, UNKNOWN_ID) for phone in phones] + [PAD_ID] * (MAX_PHONE_COUNT - len(phones))


def load_wavlm_scorer(model_directory: Path) -> WavLMScorer:
    """Execute `SCRIPT_FILE` and unpickle `CHECKPOINT_FILE`. The caller must trust the files in `model_directory`."""
    for file_name in (CHECKPOINT_FILE, SCRIPT_FILE):
        if not (model_directory / file_name).is_file():
            raise ModelError(
                f"{model_directory} has no {file_name}. Download both files of Jianshu001/wavlm-word-v13c2 into it."
            )
    import torch

    try:
        module_spec = importlib.util.spec_from_file_location(Path(SCRIPT_FILE).stem, model_directory / SCRIPT_FILE)
        assert module_spec and module_spec.loader
        module = sys.modules[module_spec.name] = importlib.util.module_from_spec(module_spec)
        module_spec.loader.exec_module(module)
        checkpoint = torch.load(model_directory / CHECKPOINT_FILE, map_location="cpu", weights_only=False)
        model = module.V13Model(n_phones=len(checkpoint["phone_vocab"]), unfreeze_top_n=12)
        model.load_state_dict(checkpoint["model_state"])
    except Exception as error:  # Third-party code can raise any exception.
        raise ModelError(f"Cannot load WavLM from {model_directory}: {str(error)[:200]}") from error
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return WavLMScorer(model.eval().to(device), list(checkpoint["phone_vocab"]))


def _get_variants(prompt: WordPrompt) -> list[tuple[str, ...]]:
    """Return the distinct variants of `prompt` in the model's phone set that fit `MAX_PHONE_COUNT`."""
    variants = [to_wavlm_phones(pronunciation) for pronunciation in prompt.pronunciations]
    if "o" in prompt.word:  # The model has a separate phone, "oo", for the vowel of "shop", which is AA in ARPAbet.
        variants += [tuple("oo" if phone == "aa" else phone for phone in variant) for variant in variants]
    variants = [variant for variant in dict.fromkeys(variants) if len(variant) <= MAX_PHONE_COUNT]
    if not variants:
        raise InputError(
            f"“{prompt.word}” has more than {MAX_PHONE_COUNT} sounds, which is too many for WavLM. "
            "Use the built-in scorer."
        )
    return variants


def _extract_word_samples(recording: Audio) -> Samples:
    """Return the main speech segment, zero-padded and then normalised to zero mean and unit variance."""
    word_segment, *other_segments = detect_speech_segments(recording)
    if sum(segment.duration_s for segment in other_segments) > word_segment.duration_s + MAX_EXTRA_SPEECH_S:
        raise RecordingError("many_words")
    if len(word_segment.samples) > MAX_SAMPLE_COUNT:
        raise InputError("The word took more than 2.5 seconds, which is too long for WavLM. Say it a little faster.")
    samples = np.pad(word_segment.samples, PADDING_SAMPLE_COUNT)
    normalised_samples: Samples = (samples - samples.mean()) / (samples.std() + 1e-7)
    return normalised_samples
