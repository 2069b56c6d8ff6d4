"""Segmentation-free goodness of pronunciation (GOP), from the CTC forward-backward algorithm.

The features are log-likelihood ratios (LLRs) in nats: the CTC likelihood of the canonical phones with one edit,
divided by their likelihood without it. A positive LLR favours the edit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.text.english.arpabet import PHONES, strip_stress

# The output vocabulary of the phone recognisers. The CTC blank is the empty string.
CTC_SYMBOLS = ("", *PHONES)
CTC_SYMBOL_IDS = {symbol: symbol_id for symbol_id, symbol in enumerate(CTC_SYMBOLS)}
BLANK_ID = 0
# Floors on a symbol's probability, relative to the best symbol of its frame, and on a sequence's likelihood.
MIN_FRAME_PROBABILITY = 1e-7
MIN_LIKELIHOOD = 1e-300


@dataclass(frozen=True)
class GopFeatures:
    """The GOP features of one word, from one phone recogniser."""

    substitution_llrs: Samples
    """Shape (phones, symbols): the LLR of replacing the phone with the symbol. The blank column is deletion."""
    insertion_llrs: Samples
    """Shape (phones + 1, symbols): the LLR of inserting the symbol before phone i. The last row is after the word."""
    occupancy: Samples
    """Shape (phones, frames): the posterior probability that the frame is aligned to the phone."""
    nllr: float
    """The negative LLR of the canonical phones to the best unconstrained path. Larger means a worse fit."""

    @classmethod
    def from_ensemble(cls, member_features: Sequence[GopFeatures]) -> Self:
        """Average the features of the members of a recogniser ensemble."""
        return cls(
            substitution_llrs=np.mean([features.substitution_llrs for features in member_features], axis=0),
            insertion_llrs=np.mean([features.insertion_llrs for features in member_features], axis=0),
            occupancy=np.mean([features.occupancy for features in member_features], axis=0),
            nllr=float(np.mean([features.nllr for features in member_features])),
        )


@dataclass(frozen=True)
class GopFeaturePair:
    """GOP features from both types of recogniser. Their errors differ, so the pair is more reliable than either."""

    discriminative: GopFeatures
    """From the recogniser trained with a margin loss to separate confusable phones. It selects the candidate edits."""
    accent_robust: GopFeatures
    """From the recogniser that reads earlier encoder layers and is also trained on accented words."""


def phones_to_ids(phones: Sequence[str]) -> np.ndarray:
    """Convert ARPAbet `phones` to indices into `CTC_SYMBOLS`, ignoring stress."""
    return np.array([CTC_SYMBOL_IDS[strip_stress(phone)] for phone in phones], np.int64)


def ctc_greedy_decode(log_probs: Samples) -> np.ndarray:
    """Return the phone ids of the best path through `log_probs` (frames, symbols), without blanks or repeats."""
    best_ids = log_probs.argmax(axis=1)
    phone_ids: np.ndarray = best_ids[(best_ids != BLANK_ID) & (np.diff(best_ids, prepend=BLANK_ID) != 0)]
    return phone_ids


def compute_gop_features(log_probs: Samples, phone_ids: np.ndarray) -> GopFeatures:
    """Compute the exact LLR of every substitution, deletion and insertion, in one forward and one backward pass.

    The partial paths before and after a position do not depend on the symbol at that position, so every edit there
    reuses the same forward and backward variables.

    Args:
        log_probs: Phone log posteriors, with shape (frames, symbols).
        phone_ids: The canonical pronunciation, from `phones_to_ids`.
    """
    # Scaling each frame by its maximum prevents float64 underflow, and cancels in every ratio.
    frame_probs = np.exp((log_probs - log_probs.max(axis=1, keepdims=True)).astype(np.float64))
    frame_probs = np.maximum(frame_probs, MIN_FRAME_PROBABILITY)
    forward = _compute_forward_variables(frame_probs, phone_ids)
    backward = _compute_forward_variables(frame_probs[::-1], phone_ids[::-1])[::-1, ::-1]

    # forward_with_symbol[t, i, s]: the frames before t emit the phones before i, followed by a run of symbol s.
    forward_with_symbol = np.zeros(forward.shape)
    for t, symbol_probs in enumerate(frame_probs):
        forward_with_symbol[t + 1] = (forward_with_symbol[t] + forward[t]) * symbol_probs
    substitution_likelihoods = np.einsum("tis,tis->is", forward_with_symbol[:, :-1], backward[:, 1:])
    insertion_likelihoods = np.einsum("tis,tis->is", forward_with_symbol, backward)
    canonical_likelihood = max(substitution_likelihoods[0, phone_ids[0]], MIN_LIKELIHOOD)
    insertion_likelihoods[:, BLANK_ID] = canonical_likelihood

    # backward_after_phone[t, i]: the frames from t onwards emit the phones after i.
    # backward_from_phone[t, i]: the frames from t onwards emit a run of phone i, followed by the phones after i.
    phone_indices = np.arange(len(phone_ids))
    backward_after_phone = backward[:, phone_indices + 1, phone_ids]
    backward_from_phone = np.zeros(backward_after_phone.shape)
    for t in reversed(range(len(frame_probs))):
        backward_from_phone[t] = (backward_from_phone[t + 1] + backward_after_phone[t + 1]) * frame_probs[t, phone_ids]

    # Deleting phone i enters phone i + 1 in its place. Deleting the last phone ends the word one phone early.
    deletion_likelihoods = forward[:, phone_indices[:-1], phone_ids[1:]] * backward_from_phone[:, 1:]
    substitution_likelihoods[:-1, BLANK_ID] = deletion_likelihoods.sum(axis=0)
    substitution_likelihoods[-1, BLANK_ID] = forward[-1, -2, BLANK_ID]

    occupancy = forward_with_symbol[1:, phone_indices, phone_ids] * (backward_from_phone[1:] + backward_after_phone[1:])
    return GopFeatures(
        substitution_llrs=_compute_llrs(substitution_likelihoods, canonical_likelihood),
        insertion_llrs=_compute_llrs(insertion_likelihoods, canonical_likelihood),
        occupancy=(occupancy / canonical_likelihood).T.astype(np.float32),
        nllr=-float(np.log(canonical_likelihood)),
    )


def _compute_llrs(likelihoods: np.ndarray, canonical_likelihood: float) -> Samples:
    llrs: Samples = (np.log(np.maximum(likelihoods, MIN_LIKELIHOOD)) - np.log(canonical_likelihood)).astype(np.float32)
    return llrs


def _compute_forward_variables(frame_probs: np.ndarray, phone_ids: np.ndarray) -> np.ndarray:
    """Run the CTC forward recursion, and return an array with shape (frames + 1, phones + 1, symbols).

    Element [t, i, s] is the likelihood of the paths on which the frames before t emit the phones before i, and on
    which symbol s can start at frame t.
    """
    # Indexed by [t, i]: the paths that end in a blank, and those that end in phone i - 1.
    ends_in_blank, ends_in_phone = np.zeros((2, len(frame_probs) + 1, len(phone_ids) + 1))
    ends_in_blank[0, 0] = 1
    previous_ids = np.r_[-1, phone_ids]
    can_skip_blank = phone_ids != previous_ids[:-1]  # CTC requires a blank between repeated phones.
    phone_probs = frame_probs[:, phone_ids]
    for t, symbol_probs in enumerate(frame_probs):
        ends_in_blank[t + 1] = (ends_in_blank[t] + ends_in_phone[t]) * symbol_probs[BLANK_ID]
        from_previous_phone = np.where(can_skip_blank, ends_in_phone[t, :-1], 0)
        incoming = ends_in_phone[t, 1:] + ends_in_blank[t, :-1] + from_previous_phone
        ends_in_phone[t + 1, 1:] = incoming * phone_probs[t]
    differs_from_previous = np.arange(frame_probs.shape[1]) != previous_ids[:, None]
    return np.where(differs_from_previous, (ends_in_blank + ends_in_phone)[..., None], ends_in_blank[..., None])
