"""Frame-level phone posteriors from the recogniser ensembles, and their comparison with a canonical pronunciation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.pronunciation.forced_alignment import VARIANT_PENALTY_NATS
from sikia.backends.pronunciation.gop import (
    GopFeaturePair,
    GopFeatures,
    compute_gop_features,
    ctc_greedy_decode,
    phones_to_ids,
)
from sikia.backends.text.english.cmudict import Pronunciation


@dataclass(frozen=True)
class WordSegment:
    """The frames of one word, with their GOP features for one canonical pronunciation."""

    encoder_features: Samples
    canonical_phones: Pronunciation
    member_gop_features: list[GopFeaturePair]
    """One pair per member of the recogniser ensembles."""

    @cached_property
    def mean_gop_features(self) -> GopFeaturePair:
        return GopFeaturePair(
            GopFeatures.from_ensemble([pair.discriminative for pair in self.member_gop_features]),
            GopFeatures.from_ensemble([pair.accent_robust for pair in self.member_gop_features]),
        )


@dataclass(frozen=True)
class PhonePosteriors:
    """The output of both recogniser ensembles for one speech segment. `GopFeaturePair` describes the two types."""

    encoder_features: Samples
    """Shape (frames, features)."""
    discriminative_log_probs: Samples
    """Shape (members, frames, symbols)."""
    accent_robust_log_probs: Samples
    """Shape (members, frames, symbols)."""

    @property
    def phone_count(self) -> int:
        """The median length of the discriminative recognisers' greedy decodings."""
        return int(np.median([len(ctc_greedy_decode(log_probs)) for log_probs in self.discriminative_log_probs]))

    @property
    def ensemble_log_probs(self) -> Samples:
        """The log of the mean probability over all members, with shape (frames, symbols).

        The members' CTC peaks differ by about a frame, so averaging in the log domain would suppress them.
        """
        member_probs = np.exp([*self.discriminative_log_probs, *self.accent_robust_log_probs])
        log_probs: Samples = np.log(member_probs.mean(axis=0) + 1e-12)
        return log_probs

    def slice_frames(self, frames: slice) -> PhonePosteriors:
        return PhonePosteriors(
            self.encoder_features[frames],
            self.discriminative_log_probs[:, frames],
            self.accent_robust_log_probs[:, frames],
        )

    def match_pronunciation(self, variants: Sequence[Pronunciation]) -> WordSegment:
        """Compute GOP features for the best-fitting of `variants`. Each variant after the first is penalised."""
        variant_ids = [phones_to_ids(phones) for phones in variants]
        features_by_variant = [
            [compute_gop_features(log_probs, phone_ids) for log_probs in self.discriminative_log_probs]
            for phone_ids in variant_ids
        ]
        variant_nllrs = np.mean([[features.nllr for features in members] for members in features_by_variant], axis=1)
        variant_nllrs[1:] += VARIANT_PENALTY_NATS
        best_index = int(variant_nllrs.argmin())
        member_gop_features = [
            GopFeaturePair(discriminative_features, compute_gop_features(log_probs, variant_ids[best_index]))
            for discriminative_features, log_probs in zip(
                features_by_variant[best_index], self.accent_robust_log_probs, strict=True
            )
        ]
        return WordSegment(self.encoder_features, variants[best_index], member_gop_features)
