"""Whisper encoder features of clean and augmented recordings, computed once and cached on disk."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch.nn.functional import gelu, layer_norm
from transformers import WhisperModel
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from sikia.backends.audio import Audio, Samples
from sikia.backends.mel import compute_whisper_log_mel
from sikia.backends.pronunciation.endpointing import detect_speech_segments, detect_speech_span, normalise_segment
from sikia.backends.pronunciation.whisper_encoder import FEATURE_SIZE, HIDDEN_SIZE, OUTPUT_LAYERS, WHISPER_ENCODER_MODEL
from training.pronunciation.augmentation import Augmenter, generate_coloured_noise
from training.pronunciation.dataset import (
    EMPTY_AUDIO,
    LEARNER_GROUPS,
    SAMPLE_RATE_HZ,
    LabelledPhrase,
    LabelledWord,
    hash_to_bucket,
)

FOLD_COUNT = 3
NOISE_EXAMPLE_COUNT = 900
MAX_WORD_DURATION_S = 2.5
ENCODER_BATCH_SIZE = 32
# Batches are padded to a multiple of four encoder frames, because each new input length recompiles the CPU kernels.
PADDING_MULTIPLE_SAMPLES = 4 * 320
# bfloat16 is faster on CPUs that support it, and is not required.
HAS_BF16 = torch.ops.mkldnn._is_mkldnn_bf16_supported() and torch.cpu._is_avx512_bf16_supported()
COMPUTE_DTYPE = torch.bfloat16 if HAS_BF16 else torch.float32


@dataclass(frozen=True)
class AugmentationPolicy:
    """The copies to make of each recording of a speaker group."""

    clean_word_probability: float
    mean_augmented_word_count: float
    max_speed_factor: float
    augmented_phrase_probability: float = 0.0


AUGMENTATION_POLICIES = {
    "child": AugmentationPolicy(1, 0.6, max_speed_factor=1.08, augmented_phrase_probability=0.25),
    "adult": AugmentationPolicy(1, 0.6, max_speed_factor=1.2, augmented_phrase_probability=0.25),
    "synthetic": AugmentationPolicy(0.35, 1.8, max_speed_factor=1.35, augmented_phrase_probability=0.8),
    "home": AugmentationPolicy(1, 3, max_speed_factor=1.3),
    "studio": AugmentationPolicy(1, 3, max_speed_factor=1.3),
}


@dataclass(frozen=True)
class EncodedWord:
    word: LabelledWord | None
    """The labels, without audio. None for a non-speech example."""
    is_augmented: bool
    encoder_features: np.ndarray
    """float16, with shape (frames, `FEATURE_SIZE`)."""

    @property
    def fold(self) -> int:
        """The cross-validation fold: by speaker for learners, and by word for groups with few words or few speakers."""
        if not self.word:
            key = str(len(self.encoder_features))
        elif self.word.group in LEARNER_GROUPS:
            key = self.word.speaker
        else:
            key = self.word.text
        return hash_to_bucket(f"{key} fold", FOLD_COUNT)


@dataclass(frozen=True)
class EncodedPhrase:
    phrase: LabelledPhrase
    """The labels, with the encoder's input as the audio."""
    is_augmented: bool
    encoder_features: np.ndarray

    def to_encoded_word(self) -> EncodedWord:
        """Merge the words into one, which is the input format of recogniser training."""
        words = self.phrase.words
        merged_word = replace(
            words[0],
            text=" ".join(word.text for word in words),
            phones=self.phrase.phones,
            phone_scores=tuple(score for word in words for score in word.phone_scores),
            score=self.phrase.score,
        )
        return EncodedWord(merged_word, self.is_augmented, self.encoder_features)


def encode_words(words: Sequence[LabelledWord], augmenter: Augmenter) -> list[EncodedWord]:
    """Encode clean and augmented copies of `words`, according to `AUGMENTATION_POLICIES`."""
    rng = np.random.default_rng(0)
    copies = []
    for word in track(words, "Augmenting"):
        policy = AUGMENTATION_POLICIES[word.group]
        if rng.random() < policy.clean_word_probability:
            copies.append((word, False, _preprocess_word(word.audio)))
        for _ in range(int(policy.mean_augmented_word_count + rng.random())):
            copies.append((word, True, _preprocess_word(augmenter.augment(word.audio, policy.max_speed_factor, rng))))
    all_features = encode_waveforms([samples for _, _, samples in copies])
    return [
        EncodedWord(replace(word, audio=EMPTY_AUDIO), is_augmented, features)
        for (word, is_augmented, _), features in zip(copies, all_features, strict=True)
    ]


def encode_phrases(phrases: Sequence[LabelledPhrase], augmenter: Augmenter) -> list[EncodedPhrase]:
    """Encode a clean copy of each phrase, and sometimes an augmented copy."""
    rng = np.random.default_rng(2)
    copies = []
    for phrase in track(phrases, "Augmenting"):
        policy = AUGMENTATION_POLICIES[phrase.group]
        copies.append((replace(phrase, audio=_preprocess_phrase(phrase.audio)), False))
        if rng.random() < policy.augmented_phrase_probability:
            augmented_audio = augmenter.augment(phrase.audio, policy.max_speed_factor, rng)
            copies.append((replace(phrase, audio=_preprocess_phrase(augmented_audio)), True))
    all_features = encode_waveforms([phrase.audio.samples for phrase, _ in copies])
    return [
        EncodedPhrase(phrase, is_augmented, features)
        for (phrase, is_augmented), features in zip(copies, all_features, strict=True)
    ]


def encode_noises(augmenter: Augmenter) -> list[EncodedWord]:
    """Encode non-speech examples that pass the level checks, for which the recogniser must output only blanks."""
    rng = np.random.default_rng(1)
    waveforms = [_preprocess_word(noise) for noise in _generate_noises(augmenter, rng)]
    return [EncodedWord(None, True, features) for features in encode_waveforms(waveforms)]


@torch.inference_mode()
def encode_waveforms(waveforms: Sequence[Samples]) -> list[np.ndarray]:
    """Compute `compute_encoder_features` with torch, in batches of similar length, and return float16 arrays."""
    encoder = _load_torch_encoder()
    all_features = [np.zeros(0)] * len(waveforms)
    sorted_indices = np.argsort([len(waveform) for waveform in waveforms])
    for start in track(range(0, len(waveforms), ENCODER_BATCH_SIZE), "Encoding"):
        batch_indices = sorted_indices[start : start + ENCODER_BATCH_SIZE]
        batch = [waveforms[index] for index in batch_indices]
        padded_length = int(np.ceil(len(batch[-1]) / PADDING_MULTIPLE_SAMPLES)) * PADDING_MULTIPLE_SAMPLES
        padded_batch = [np.pad(waveform, (0, padded_length - len(waveform))) for waveform in batch]
        log_mels = torch.from_numpy(np.stack([compute_whisper_log_mel(waveform) for waveform in padded_batch]))

        hidden_states = gelu(encoder.conv2(gelu(encoder.conv1(log_mels.to(encoder.dtype))))).transpose(1, 2)
        hidden_states = hidden_states + encoder.embed_positions.weight[: hidden_states.shape[1]]
        layer_outputs = []
        for layer_number, layer in enumerate(encoder.layers[: max(OUTPUT_LAYERS)], 1):
            hidden_states = layer(hidden_states, None)
            if layer_number in OUTPUT_LAYERS:
                layer_outputs.append(layer_norm(hidden_states.float(), [HIDDEN_SIZE]).half())
        for index, features in zip(batch_indices, torch.cat(layer_outputs, 2).numpy(), strict=True):
            all_features[index] = features.copy()
    return all_features


def load_or_encode[Encoded: (EncodedWord, EncodedPhrase)](
    cache_path: Path, encode: Callable[[], list[Encoded]]
) -> list[Encoded]:
    """Load the records cached at `cache_path`, calling `encode` on a cache miss.

    The features take gigabytes, so they are stored in a separate file, which is memory-mapped.
    """
    index_path = cache_path.with_suffix(".pickle")
    features_path = cache_path.with_suffix(".float16")
    if not index_path.exists():
        records = encode()
        with features_path.open("wb") as file:
            for record in records:
                record.encoder_features.tofile(file)
        index = [(replace(record, encoder_features=np.zeros(0)), len(record.encoder_features)) for record in records]
        index_path.write_bytes(pickle.dumps(index))
    index = pickle.loads(index_path.read_bytes())
    all_frames = np.asarray(np.memmap(features_path, np.float16, "c")).reshape(-1, FEATURE_SIZE)
    end_offsets = np.cumsum([frame_count for _, frame_count in index])
    return [
        replace(record, encoder_features=all_frames[end_offset - frame_count : end_offset])
        for (record, frame_count), end_offset in zip(index, end_offsets, strict=True)
    ]


def _generate_noises(augmenter: Augmenter, rng: np.random.Generator) -> Iterator[Audio]:
    """Yield alternately synthetic and recorded noise bursts, on a stationary noise floor."""
    for index in range(NOISE_EXAMPLE_COUNT):
        sample_count = int(SAMPLE_RATE_HZ * rng.uniform(0.15, 2))
        burst = augmenter.sample_noise(sample_count, rng) if index % 2 else _generate_noise_burst(sample_count, rng)
        samples = np.pad(burst, SAMPLE_RATE_HZ // 3)
        noise_floor = generate_coloured_noise(len(samples), rng) * 10 ** rng.uniform(-4, -1.5)
        yield Audio((0.1 * (samples + noise_floor)).astype(np.float32), SAMPLE_RATE_HZ)


def _generate_noise_burst(sample_count: int, rng: np.random.Generator) -> np.ndarray:
    """Generate coloured noise, sometimes mixed with a tone, under a random piecewise-linear envelope."""
    sample_indices = np.arange(sample_count)
    tone = np.sin(2 * np.pi * np.exp(rng.uniform(4, 8)) * sample_indices / SAMPLE_RATE_HZ)
    burst = generate_coloured_noise(sample_count, rng) * rng.uniform(0.01, 1) + (tone if rng.random() < 0.3 else 0)
    burst *= np.interp(sample_indices, np.linspace(0, sample_count, 6), rng.random(6) ** rng.uniform(0, 3))
    return burst


def _preprocess_word(recording: Audio) -> Samples:
    return normalise_segment(detect_speech_segments(recording)[0].slice_seconds(0, MAX_WORD_DURATION_S)).samples


def _preprocess_phrase(recording: Audio) -> Audio:
    return normalise_segment(recording.slice_seconds(*detect_speech_span(recording)))


@cache
def _load_torch_encoder() -> WhisperEncoder:
    return WhisperModel.from_pretrained(WHISPER_ENCODER_MODEL.repo).encoder.to(COMPUTE_DTYPE).eval()
