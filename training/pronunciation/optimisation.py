"""The optimiser and the batching that all heads are trained with."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

WEIGHT_DECAY = 0.05
WARM_UP_FRACTION = 0.1
MAX_GRADIENT_NORM = 1.0
# Lengths are scaled by a random factor in this range before sorting, so that each epoch has different batches.
LENGTH_JITTER_RANGE = (0.85, 1.18)


class ScheduledOptimiser:
    """AdamW with a one-cycle learning-rate schedule and gradient clipping."""

    def __init__(self, model: nn.Module, step_count: int, max_learning_rate: float) -> None:
        self.model = model
        self.optimiser = torch.optim.AdamW(model.parameters(), max_learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
        # `step` also advances the scheduler after the final update, so the schedule has one extra step.
        self.scheduler = torch.optim.lr_scheduler.OneCycleLR(
            self.optimiser, max_learning_rate, total_steps=step_count + 1, pct_start=WARM_UP_FRACTION
        )

    def step(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
        self.optimiser.step()
        self.scheduler.step()


def build_bucketed_batches(lengths: Sequence[float], batch_size: int, epoch_count: int, seed: int) -> list[np.ndarray]:
    """Return shuffled batches of indices for all epochs. Sorting by jittered `lengths` reduces padding."""
    rng = np.random.default_rng(seed)
    batches = []
    for _ in range(epoch_count):
        sorted_indices = np.argsort(np.array(lengths) * rng.uniform(*LENGTH_JITTER_RANGE, len(lengths)))
        batch_starts = rng.permutation(np.arange(0, len(sorted_indices), batch_size))
        batches += [sorted_indices[start : start + batch_size] for start in batch_starts]
    return batches


def pad_batch(arrays: Sequence[np.ndarray], padding_value: float = 0.0) -> Tensor:
    """Pad `arrays` along their first axis and stack them."""
    return pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True, padding_value=padding_value)
