"""Training the CTC phone recognisers, with one pair per cross-validation fold."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sikia.backends.pronunciation.endpointing import SEGMENT_MARGIN_S, SEGMENT_PADDING_S
from sikia.backends.pronunciation.gop import phones_to_ids
from sikia.backends.pronunciation.whisper_encoder import ENCODER_FRAME_S
from sikia.backends.text.english.cmudict import Pronunciation
from training.pronunciation.dataset import CORRECT_PHONE_THRESHOLD, NATIVE_GROUPS, LabelledWord
from training.pronunciation.error_simulation import sample_error
from training.pronunciation.feature_cache import COMPUTE_DTYPE, FOLD_COUNT, HAS_BF16, EncodedWord
from training.pronunciation.optimisation import ScheduledOptimiser, build_bucketed_batches, pad_batch
from training.pronunciation.word_models import (
    ACCENT_ROBUST_FEATURE_SLICE,
    DISCRIMINATIVE_FEATURE_SLICE,
    PhoneRecogniser,
    RecogniserEnsemble,
    Standardiser,
)

MAX_LEARNING_RATE = 1.5e-3
CHANNEL_DROPOUT_PROBABILITY = 0.25
# The log-likelihood by which the realised pronunciation should exceed its competitor.
LOSS_MARGIN_NATS = 3.0
# The non-speech frames at each end of a preprocessed word.
EDGE_FRAME_COUNT = round((SEGMENT_PADDING_S + SEGMENT_MARGIN_S) / ENCODER_FRAME_S)


@dataclass(frozen=True)
class RecogniserTrainingConfig:
    """The inputs, data and loss of one type of recogniser. `GopFeaturePair` explains why there are two types."""

    feature_slice: slice
    min_phone_score: float
    """Recordings with a lower phone score are excluded: they would train the model to label a learner's /s/ as /θ/."""
    use_margin_loss: bool
    batch_size: int = 32
    epoch_count: int = 6


DISCRIMINATIVE_CONFIG = RecogniserTrainingConfig(
    DISCRIMINATIVE_FEATURE_SLICE, min_phone_score=CORRECT_PHONE_THRESHOLD, use_margin_loss=True
)
ACCENT_ROBUST_CONFIG = RecogniserTrainingConfig(ACCENT_ROBUST_FEATURE_SLICE, min_phone_score=70, use_margin_loss=False)


def train_recogniser_ensemble(
    recordings: Sequence[EncodedWord],
    standardiser: Standardiser,
    discriminative_config: RecogniserTrainingConfig = DISCRIMINATIVE_CONFIG,
    accent_robust_config: RecogniserTrainingConfig = ACCENT_ROBUST_CONFIG,
    pretrained_ensemble: RecogniserEnsemble | None = None,
) -> RecogniserEnsemble:
    """Train each fold's pair of recognisers on the other folds, optionally by fine-tuning `pretrained_ensemble`."""
    discriminative_members, accent_robust_members = [], []
    for fold in range(FOLD_COUNT):
        print(f"Training the recognisers of fold {fold + 1} of {FOLD_COUNT}", flush=True)
        training_set = [recording for recording in recordings if recording.fold != fold]
        pretrained_pair = pretrained_ensemble.member_pairs[fold] if pretrained_ensemble else (None, None)
        discriminative_members.append(
            train_recogniser(training_set, standardiser, discriminative_config, fold, pretrained_pair[0])
        )
        accent_robust_members.append(
            train_recogniser(training_set, standardiser, accent_robust_config, fold, pretrained_pair[1])
        )
    return RecogniserEnsemble(standardiser, discriminative_members, accent_robust_members)


def train_recogniser(
    recordings: Sequence[EncodedWord],
    standardiser: Standardiser,
    config: RecogniserTrainingConfig,
    seed: int,
    pretrained_model: PhoneRecogniser | None = None,
) -> PhoneRecogniser:
    """Fine-tune a copy of `pretrained_model`, or train a new model with half an epoch of flat-start targets first."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    model = deepcopy(pretrained_model).train() if pretrained_model else PhoneRecogniser(config.feature_slice)
    training_set = _select_recordings(recordings, config.min_phone_score)
    lengths = [len(recording.encoder_features) for recording in training_set]
    batches = build_bucketed_batches(lengths, config.batch_size, config.epoch_count, seed)
    flat_start_step_count = 0 if pretrained_model else len(batches) / config.epoch_count / 2
    optimiser = ScheduledOptimiser(model, len(batches), MAX_LEARNING_RATE)
    for step, batch_indices in enumerate(batches):
        batch = [training_set[index] for index in batch_indices]
        transcripts = [recording.word.phones if recording.word else () for recording in batch]
        frame_counts = [lengths[index] for index in batch_indices]
        features = _collate_features(batch, standardiser, config.feature_slice)
        with torch.autocast("cpu", enabled=HAS_BF16):
            log_probs = model(features)
        if step < flat_start_step_count:
            targets = pad_batch(list(map(_build_flat_start_targets, transcripts, frame_counts, strict=True)))
            optimiser.step(nn.functional.nll_loss(log_probs.transpose(1, 2), targets))
        else:
            competitors = [
                _sample_competitor(recording.word, rng) if config.use_margin_loss else None for recording in batch
            ]
            optimiser.step(_compute_ctc_margin_loss(log_probs, frame_counts, transcripts, competitors))
    return model.eval()


def _select_recordings(recordings: Sequence[EncodedWord], min_phone_score: float) -> list[EncodedWord]:
    """Exclude the mispronounced recordings, and include each real native recording twice."""
    selected_recordings = [
        recording
        for recording in recordings
        if not recording.word or min(recording.word.phone_scores) >= min_phone_score
    ]
    native_recordings = [
        recording for recording in selected_recordings if recording.word and recording.word.group in NATIVE_GROUPS
    ]
    return selected_recordings + native_recordings


def _collate_features(batch: Sequence[EncodedWord], standardiser: Standardiser, feature_slice: slice) -> Tensor:
    """Pad and standardise the features of `batch`, and apply channel dropout in the same multiplication."""
    features = pad_batch([recording.encoder_features[:, feature_slice] for recording in batch]).to(COMPUTE_DTYPE)
    is_retained = torch.rand(len(batch), 1, features.shape[2]) > CHANNEL_DROPOUT_PROBABILITY
    scales = is_retained / (1 - CHANNEL_DROPOUT_PROBABILITY) / standardiser.std[feature_slice]
    return features.sub_(standardiser.mean[feature_slice].to(COMPUTE_DTYPE)).mul_(scales.to(COMPUTE_DTYPE))


def _build_flat_start_targets(phones: Pronunciation, frame_count: int) -> np.ndarray:
    """Align `phones` uniformly to the speech frames. Pretraining on these targets keeps CTC peaks near their phones."""
    phone_ids = phones_to_ids(phones)
    targets = np.zeros(frame_count, np.int64)
    speech_frame_count = frame_count - 2 * EDGE_FRAME_COUNT
    if len(phone_ids) and speech_frame_count > 0:
        phone_indices = np.arange(speech_frame_count) * len(phone_ids) // speech_frame_count
        targets[EDGE_FRAME_COUNT:-EDGE_FRAME_COUNT] = phone_ids[phone_indices]
    return targets


def _sample_competitor(word: LabelledWord | None, rng: np.random.Generator) -> Pronunciation | None:
    """Sample a pronunciation that differs from that of `word` by one learner error."""
    if not word or len(word.phones) < 2:
        return None
    error = word.error if word.error and rng.random() < 0.5 else sample_error(word.phones, rng)
    return error.canonical_phones if error else None


def _compute_ctc_margin_loss(
    log_probs: Tensor,
    frame_counts: list[int],
    transcripts: Sequence[Pronunciation],
    competitors: Sequence[Pronunciation | None],
) -> Tensor:
    """Return the per-phone CTC loss, plus a softplus margin loss for each transcript that has a competitor."""

    def compute_ctc_losses(pronunciations: Sequence[Pronunciation]) -> Tensor:
        targets = torch.from_numpy(np.concatenate([phones_to_ids(phones) for phones in pronunciations]))
        target_lengths = tuple(len(phones) for phones in pronunciations)
        return nn.functional.ctc_loss(
            log_probs.transpose(0, 1),
            targets,
            torch.tensor(frame_counts),
            torch.tensor(target_lengths),
            reduction="none",
            zero_infinity=True,
        )

    transcript_losses = compute_ctc_losses(transcripts)
    competitor_losses = compute_ctc_losses([competitor or () for competitor in competitors])
    has_competitor = torch.tensor([competitor is not None for competitor in competitors])
    margin_losses = nn.functional.softplus(LOSS_MARGIN_NATS + transcript_losses - competitor_losses) * has_competitor
    phone_counts = torch.tensor([max(1, len(phones)) for phones in transcripts])
    return (transcript_losses / phone_counts + margin_losses).mean()
