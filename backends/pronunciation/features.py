"""The input tensors of the scorer's heads, shared by training and inference. Each key is an ONNX input name."""

from collections.abc import Sequence

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.pronunciation.gop import BLANK_ID, CTC_SYMBOL_IDS, GopFeaturePair, GopFeatures, phones_to_ids
from sikia.backends.pronunciation.phone_edits import PhoneEdit, compute_residual_nllr, get_reduced_vowel_mask
from sikia.backends.text.english.arpabet import CONSONANTS, VOWELS, strip_stress

HeadInputs = dict[str, np.ndarray]
# The inputs of the score regressors that have one row per phone.
PER_PHONE_INPUT_NAMES = ("substitution_llrs", "phone_features", "canonical_phone_ids")
# CTC emits a peak per phone, so a vowel's frames are pooled under a Gaussian window with this standard deviation.
VOWEL_WINDOW_STD_FRAMES = 2.5


def build_detector_inputs(
    encoder_features: Samples, gop_features: GopFeaturePair, canonical_phones: Sequence[str], edits: Sequence[PhoneEdit]
) -> HeadInputs:
    """Return the mispronunciation detector's inputs, with one row for each of `edits`, from `get_top_edits`.

    The word's other phones are withheld, or the detector would memorise which words exist.
    """
    phone_count = len(canonical_phones)
    phone_ids = phones_to_ids(canonical_phones)
    reduced_vowel_mask = get_reduced_vowel_mask(canonical_phones)
    best_llr = edits[0].llr
    llr_range = best_llr - edits[-1].llr
    residual_nllr = compute_residual_nllr(edits, gop_features.discriminative)
    robust_features = gop_features.accent_robust

    edit_features, edit_flags, edited_phone_ids = [], [], []
    for edit in edits:
        is_insertion = edit.kind == "insertion"
        robust_llrs = robust_features.insertion_llrs if is_insertion else robust_features.substitution_llrs
        robust_llr = robust_llrs[edit.position, CTC_SYMBOL_IDS[edit.realised_phone]]
        edit_features.append([edit.llr, edit.llr - best_llr, residual_nllr, llr_range, phone_count, robust_llr])
        is_initial = edit.position == 0
        is_final = edit.slot_index >= 2 * phone_count - 1
        is_reduction = not is_insertion and reduced_vowel_mask[edit.position] and edit.realised_phone not in CONSONANTS
        edit_flags.append([is_insertion, edit.kind == "deletion", is_initial, is_final, is_reduction])
        edited_phone_ids.append(BLANK_ID if is_insertion else phone_ids[edit.position])
    return {
        "edit_features": np.array(edit_features, np.float32),
        "edit_flags": np.array(edit_flags, np.float32),
        "canonical_phone_ids": np.array(edited_phone_ids, np.int64),
        "realised_phone_ids": phones_to_ids([edit.realised_phone for edit in edits]),
        "utterance_embedding": encoder_features.mean(axis=0),
    }


def build_word_regressor_inputs(
    encoder_features: Samples, gop_features: GopFeaturePair, canonical_phones: Sequence[str]
) -> HeadInputs:
    """Return the word score regressor's inputs. The GOP tensors have shape (phones, 2 recogniser types, features)."""
    features_by_type = (gop_features.discriminative, gop_features.accent_robust)
    return {
        "substitution_llrs": np.stack([features.substitution_llrs for features in features_by_type], axis=1),
        "utterance_embedding": encoder_features.mean(axis=0),
        "phone_features": np.stack([_compute_phone_features(features) for features in features_by_type], axis=1),
        "canonical_phone_ids": phones_to_ids(canonical_phones),
    }


def build_phrase_regressor_inputs(encoder_features: Samples, word_inputs: Sequence[HeadInputs]) -> HeadInputs:
    """Concatenate each word's `build_word_regressor_inputs` along the phone axis.

    `word_phone_mask` has shape (words, phones), and is 1 where the phone is part of the word.
    """
    phone_inputs = {name: np.concatenate([inputs[name] for inputs in word_inputs]) for name in PER_PHONE_INPUT_NAMES}
    phone_counts = [len(inputs["canonical_phone_ids"]) for inputs in word_inputs]
    word_phone_mask = np.repeat(np.eye(len(word_inputs), dtype=np.float32), phone_counts, axis=1)
    return phone_inputs | {"utterance_embedding": encoder_features.mean(axis=0), "word_phone_mask": word_phone_mask}


def get_vowel_indices(phones: Sequence[str]) -> list[int]:
    return [index for index, phone in enumerate(phones) if strip_stress(phone) in VOWELS]


def build_stress_inputs(encoder_features: Samples, gop_features: GopFeatures, phones: Sequence[str]) -> HeadInputs:
    """Return the stress classifier's inputs, with one row per vowel. They do not reveal the canonical stress.

    `vowel_embeddings` holds the pooled encoder features. `vowel_features` holds the distances to the adjacent phones,
    and whether the vowel is word-final.
    """
    vowel_indices = get_vowel_indices(phones)
    centre_frames = _compute_centre_frames(gop_features)
    frame_offsets = np.arange(len(encoder_features)) - centre_frames[vowel_indices, None] - 1
    log_weights = -0.5 * (frame_offsets / VOWEL_WINDOW_STD_FRAMES) ** 2
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    intervals = _compute_intervals(centre_frames)
    is_final = np.arange(len(phones)) == len(phones) - 1
    phone_features = np.column_stack([np.arcsinh(intervals[:-1]), np.arcsinh(intervals[1:]), is_final])
    return {
        "vowel_embeddings": np.einsum("vt,tf->vf", weights, encoder_features),
        "vowel_features": phone_features[vowel_indices].astype(np.float32),
    }


def _compute_phone_features(gop_features: GopFeatures) -> Samples:
    """Return scalar features with shape (phones, 9), compressed with arcsinh.

    The columns are the phone's duration, its distance to each adjacent phone, the highest insertion LLR on each side,
    and the word's NLLR, NLLR per phone, frame count and phone count.
    """
    phone_count, frame_count = gop_features.occupancy.shape
    intervals = _compute_intervals(_compute_centre_frames(gop_features))
    max_insertion_llrs = gop_features.insertion_llrs[:, BLANK_ID + 1 :].max(axis=1)
    word_features = [gop_features.nllr, gop_features.nllr / phone_count, frame_count, phone_count]
    columns = [
        _compute_durations(gop_features),
        intervals[:-1],
        intervals[1:],
        max_insertion_llrs[:-1],
        max_insertion_llrs[1:],
        np.tile(word_features, (phone_count, 1)),
    ]
    phone_features: Samples = np.arcsinh(np.column_stack(columns)).astype(np.float32)
    return phone_features


def _compute_durations(gop_features: GopFeatures) -> Samples:
    """Return each phone's expected duration in frames, offset so that it can be a divisor."""
    durations: Samples = gop_features.occupancy.sum(axis=1) + 1e-6
    return durations


def _compute_centre_frames(gop_features: GopFeatures) -> Samples:
    """Return each phone's occupancy-weighted mean frame index."""
    frame_indices = np.arange(gop_features.occupancy.shape[1])
    weighted_sums = np.einsum("pt,t->p", gop_features.occupancy, frame_indices)
    centre_frames: Samples = weighted_sums / _compute_durations(gop_features)
    return centre_frames


def _compute_intervals(centre_frames: Samples) -> Samples:
    """Return the distances between consecutive phones, with 0 at both word boundaries: shape (phones + 1,)."""
    return np.diff(centre_frames, prepend=centre_frames[0], append=centre_frames[-1])
