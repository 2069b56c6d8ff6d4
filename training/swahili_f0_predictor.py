"""Train the Swahili F0 predictor on force-aligned read speech.

    python -m training.swahili_f0_predictor DATA_DIRECTORY [SPEAKERS MODEL.onnx]

SPEAKERS is a, b or ab. A single-speaker model measures how well the intonation generalises to the other speaker: see
benchmarks/swahili_voice_quality.py. F0 is relative to each recording's median, in standard deviations of its speaker.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rich.progress import track
from torch import nn
from torch.nn.utils.rnn import pad_sequence

import sikia
from sikia.backends.audio import decode_audio
from sikia.backends.text.types import Pause, SpeechUnit, Word
from sikia.backends.tts.kokoro.f0_predictor import F0_MODEL_PATH, F0_TARGET_POSITIONS, compute_phone_features
from training.datasets import read_tsv_rows
from training.onnx_export import export_onnx
from training.swahili_forced_alignment import AlignedUtterance, align_utterance

# The utterances with the lowest alignment likelihood include those with wrong transcripts.
DISCARDED_QUANTILE = 0.1
# A longer phone is an alignment error.
MAX_PHONE_DURATION_S = 0.6
MIN_PAUSE_DURATION_S = 0.12
MAX_RECORDING_DURATION_S = 120
HIDDEN_SIZE = 48
BATCH_SIZE = 12
EPOCH_COUNT = 14


class F0Example(NamedTuple):
    features: torch.Tensor
    """[phones, features]."""
    f0_targets: torch.Tensor
    """[phones, len(F0_TARGET_POSITIONS)]. NaN where unvoiced."""


class F0Predictor(nn.Module):
    """A bidirectional GRU from phone features to F0 targets."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.input_projection = nn.Linear(feature_count, HIDDEN_SIZE)
        self.gru = nn.GRU(HIDDEN_SIZE, HIDDEN_SIZE, num_layers=2, batch_first=True, bidirectional=True, dropout=0.2)
        self.output_projection = nn.Linear(2 * HIDDEN_SIZE, len(F0_TARGET_POSITIONS))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden_states, _ = self.gru(self.input_projection(features))
        return self.output_projection(hidden_states)


def get_realised_units(utterance: AlignedUtterance) -> list[SpeechUnit]:
    """Return the words of `utterance` with the pauses that the speaker made, instead of those of the punctuation."""
    units = utterance.phonemised_text.units
    pause_durations_s = iter(utterance.pause_durations_s)
    realised_units: list[SpeechUnit] = []
    for unit, next_unit in zip(units, [*units[1:], None], strict=True):
        if isinstance(unit, Word):
            realised_units.append(unit)
            if next(pause_durations_s) >= MIN_PAUSE_DURATION_S:
                realised_units.append(next_unit if isinstance(next_unit, Pause) else Pause(","))
    return realised_units


def build_training_examples(utterances: list[AlignedUtterance]) -> list[F0Example]:
    """Discard the misaligned `utterances` of one speaker, and standardise the F0 of the rest."""
    threshold = np.quantile([utterance.log_likelihood_per_frame for utterance in utterances], DISCARDED_QUANTILE)
    utterances = [
        utterance
        for utterance in utterances
        if utterance.log_likelihood_per_frame > threshold and utterance.phone_durations_s.max() < MAX_PHONE_DURATION_S
    ]
    f0_std = np.nanstd(np.concatenate([utterance.f0_semitones for utterance in utterances]))
    return [
        F0Example(
            features=torch.from_numpy(compute_phone_features(get_realised_units(utterance))),
            f0_targets=torch.from_numpy(utterance.f0_semitones / f0_std).float(),
        )
        for utterance in utterances
    ]


def train_predictor(examples: list[F0Example], output_path: Path) -> None:
    torch.manual_seed(0)
    examples = sorted(examples, key=lambda example: len(example.features))  # Bucketing by length limits padding.
    batches = []
    for start in range(0, len(examples), BATCH_SIZE):
        batch = examples[start : start + BATCH_SIZE]
        features = pad_sequence([example.features for example in batch], batch_first=True)
        targets = pad_sequence([example.f0_targets for example in batch], batch_first=True, padding_value=torch.nan)
        batches.append((features, targets))

    model = F0Predictor(examples[0].features.shape[1])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=1e-2, total_steps=EPOCH_COUNT * len(batches))
    for _ in range(EPOCH_COUNT):
        for batch_index in torch.randperm(len(batches)):
            features, targets = batches[batch_index]
            is_voiced = ~targets.isnan()
            optimiser.zero_grad()
            nn.functional.huber_loss(model(features)[is_voiced], targets[is_voiced]).backward()
            nn.utils.clip_grad_norm_(model.parameters(), max_norm=1)
            optimiser.step()
            scheduler.step()
    export_onnx(model, {"phones": examples[0].features[None]}, {"phones": (1,)}, ["pitch"], output_path)


def main(corpus_directory: Path, speakers: str, output_path: Path) -> None:
    examples = []
    for speaker in speakers:
        rows = [row for row in read_tsv_rows(corpus_directory / "transcripts.tsv") if row["speaker"] == speaker]
        utterances = []
        for row in track(rows, f"Aligning speaker {speaker}"):
            audio = decode_audio(corpus_directory / row["audio"], row["audio"], MAX_RECORDING_DURATION_S)
            if utterance := align_utterance(audio, sikia.read(row["text"], "sw")):
                utterances.append(utterance)
        examples += build_training_examples(utterances)
    train_predictor(examples, output_path)


if __name__ == "__main__":
    selected_speakers, model_path = sys.argv[2:] or ("ab", F0_MODEL_PATH)
    main(Path(sys.argv[1]) / "swahili-read", selected_speakers, Path(model_path))
