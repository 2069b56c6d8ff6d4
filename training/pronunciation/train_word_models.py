"""Training the phone recognisers, mispronunciation detectors and score regressors for isolated words."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from sikia.backends.pronunciation.gop import phones_to_ids
from training.pronunciation.dataset import LEARNER_GROUPS, NATIVE_GROUPS
from training.pronunciation.error_simulation import list_substitutions
from training.pronunciation.feature_cache import FOLD_COUNT, EncodedWord
from training.pronunciation.optimisation import ScheduledOptimiser, build_bucketed_batches, pad_batch
from training.pronunciation.train_recognisers import train_recogniser_ensemble
from training.pronunciation.training_examples import TrainingExample, build_training_examples
from training.pronunciation.word_models import (
    DetectorEnsemble,
    MispronunciationDetector,
    RecogniserEnsemble,
    Standardiser,
    WordRegressorEnsemble,
    WordScoreRegressor,
    export_detectors,
    export_recognisers,
    export_word_regressors,
)

ENSEMBLE_SIZE = 4
# The standardiser is fitted on every n-th recording.
STANDARDISER_SAMPLE_STRIDE = 41
# Label cleaning: the worst-fitting percentage of real native recordings, and the highest edit LLR of a synthetic one.
NATIVE_OUTLIER_PERCENT = 2
MAX_SYNTHETIC_EDIT_LLR_NATS = 1.5

DETECTOR_EPOCH_COUNT = 6
DETECTOR_BATCH_SIZE = 256
DETECTOR_LEARNING_RATE = 5e-3
# Real native speech has the most reliable labels, and is the scarcest.
DETECTOR_GROUP_WEIGHTS = {"home": 4.0, "studio": 2.0, "synthetic": 1.0, "child": 0.6, "adult": 0.6}
# A final consonant is often weak in correct speech, so a deletion must require stronger evidence.
DELETION_WEIGHT = 0.3
# A "correct" label is not trusted if a typical substitution has at least this LLR.
SUSPECT_LABEL_LLR_NATS = 2.5

REGRESSOR_EPOCH_COUNT = 4
REGRESSOR_BATCH_SIZE = 128
REGRESSOR_LEARNING_RATE = 3e-3
NATIVE_WEIGHT = 0.2
OTHER_WORD_WEIGHT = 0.1
OTHER_WORD_SCORE = 10.0
# The weight of the phone scores in a word's regression target.
PHONE_SCORE_BLEND_RATIO = 0.4
# The divisors of the summed phone errors, and of all squared errors relative to the other-word cross-entropy.
PHONE_LOSS_DIVISOR = 200
SQUARED_ERROR_DIVISOR = 600


class RegressionTarget(NamedTuple):
    word_score: float
    phone_scores: np.ndarray
    """NaN where the score is unknown."""
    weight: float


def train_word_heads(recordings: Sequence[EncodedWord], output_directory: Path) -> RecogniserEnsemble:
    """Train and export the three word heads, and return the recognisers.

    The detector and the regressor train on out-of-fold posteriors, so the recogniser has not seen the speaker or the
    word, as at inference time.
    """
    sample_frames = np.concatenate(
        [recording.encoder_features for recording in recordings[::STANDARDISER_SAMPLE_STRIDE]]
    )
    standardiser = Standardiser(sample_frames.astype(np.float32))
    recognisers = train_recogniser_ensemble(recordings, standardiser)
    examples = remove_mislabelled_recordings(_build_out_of_fold_examples(recordings, recognisers))
    detectors = train_detector_ensemble(examples, standardiser)
    regressors = WordRegressorEnsemble(
        standardiser, [train_word_regressor(examples, standardiser, seed) for seed in range(ENSEMBLE_SIZE)]
    )
    export_recognisers(recognisers, output_directory / "word_phone_recogniser.onnx")
    export_detectors(detectors, output_directory / "word_mispronunciation_detector.onnx")
    export_word_regressors(regressors, FOLD_COUNT, output_directory / "word_score_regressor.onnx")
    return recognisers


def remove_mislabelled_recordings(examples: Sequence[TrainingExample]) -> list[TrainingExample]:
    """Remove all examples of the native and synthetic recordings that do not fit their own transcript.

    Some real words are truncated or mispronounced. Kokoro often realises a similar phone, which is detectable in the
    copy without augmentation.
    """
    same_word_examples = [example for example in examples if example.relation == "same word"]
    outliers = [
        example
        for example in same_word_examples
        if example.word.group == "synthetic"
        and not example.recording.is_augmented
        and example.top_edits[0].llr > MAX_SYNTHETIC_EDIT_LLR_NATS
    ]
    for group in NATIVE_GROUPS:
        group_examples = [example for example in same_word_examples if example.word.group == group]
        max_nllr = np.percentile([example.nllr for example in group_examples], 100 - NATIVE_OUTLIER_PERCENT)
        outliers += [example for example in group_examples if example.nllr > max_nllr]
    excluded_recording_ids = {id(example.recording) for example in outliers}
    return [example for example in examples if id(example.recording) not in excluded_recording_ids]


def train_detector_ensemble(examples: Sequence[TrainingExample], standardiser: Standardiser) -> DetectorEnsemble:
    members = [train_detector(examples, standardiser, seed) for seed in range(ENSEMBLE_SIZE)]
    return DetectorEnsemble(standardiser, members)


def train_detector(
    examples: Sequence[TrainingExample], standardiser: Standardiser, seed: int
) -> MispronunciationDetector:
    """Minimise the cross-entropy over the candidate edits and "no error", marginalised over the correct edits."""
    torch.manual_seed(seed)
    examples = [example for example in examples if example.error_slots is not None and not _has_suspect_label(example)]
    model = MispronunciationDetector()
    inputs = {
        name: torch.from_numpy(np.stack([example.detector_inputs[name] for example in examples]))
        for name in examples[0].detector_inputs
    }
    inputs["utterance_embedding"] = standardiser(inputs["utterance_embedding"])
    has_error = torch.tensor([bool(example.error_slots) for example in examples])
    is_target_edit = torch.tensor(
        [[edit.slot_index in (example.error_slots or ()) for edit in example.top_edits] for example in examples]
    )
    # If no candidate is in an error slot, every candidate is a target, so the example still teaches detection.
    is_target_edit |= ~is_target_edit.any(1, keepdim=True)
    weights = torch.tensor([DETECTOR_GROUP_WEIGHTS[example.word.group] for example in examples])
    weights[[example.relation == "deletion" for example in examples]] *= DELETION_WEIGHT

    batches = build_bucketed_batches([1] * len(examples), DETECTOR_BATCH_SIZE, DETECTOR_EPOCH_COUNT, seed)
    optimiser = ScheduledOptimiser(model, len(batches), DETECTOR_LEARNING_RATE)
    for batch_indices in batches:
        edit_logits = model(**{name: tensor[batch_indices] for name, tensor in inputs.items()})
        target_edit_logits = edit_logits.masked_fill(~is_target_edit[batch_indices], -1e4)
        target_logits = target_edit_logits.logsumexp(1) * has_error[batch_indices]  # "No error" has a logit of 0.
        losses = nn.functional.softplus(edit_logits.logsumexp(1)) - target_logits
        optimiser.step((losses * weights[batch_indices]).mean())
    return model.eval()


def get_regression_target(example: TrainingExample) -> RegressionTarget:
    word = example.recording.word
    if example.relation == "other word" or not word:
        is_in_recording = np.isin(phones_to_ids(example.canonical_phones), phones_to_ids(word.phones if word else ()))
        phone_scores = np.where(is_in_recording, np.nan, 0).astype(np.float32)
        return RegressionTarget(OTHER_WORD_SCORE, phone_scores, OTHER_WORD_WEIGHT)
    if word.group not in LEARNER_GROUPS:
        return RegressionTarget(100.0, np.full(len(example.canonical_phones), 100, np.float32), NATIVE_WEIGHT)
    # The experts' median word score is nearly always 100 or 30. Their phone scores are more finely graded.
    phone_scores = np.array(word.phone_scores, np.float32)
    phone_based_score = max(0, 100 - 0.5 * (100 - phone_scores.min()) - 0.8 * (100 - phone_scores.mean()))
    word_score = (1 - PHONE_SCORE_BLEND_RATIO) * word.score + PHONE_SCORE_BLEND_RATIO * phone_based_score
    return RegressionTarget(word_score, phone_scores, 1.0)


def train_word_regressor(
    examples: Sequence[TrainingExample], standardiser: Standardiser, seed: int
) -> WordScoreRegressor:
    """Minimise the squared error of the word and phone scores, plus the cross-entropy of the other-word output."""
    torch.manual_seed(seed)
    model = WordScoreRegressor()
    all_inputs = [example.regressor_inputs for example in examples if example.regressor_inputs]
    examples = [example for example in examples if example.regressor_inputs]
    targets = [get_regression_target(example) for example in examples]
    word_targets = torch.tensor([target.word_score for target in targets]).float()
    weights = torch.tensor([target.weight for target in targets])
    is_other_word = torch.tensor([example.relation == "other word" for example in examples]).float()
    phone_counts = torch.tensor([len(example.canonical_phones) for example in examples])

    batches = build_bucketed_batches((phone_counts + 2).tolist(), REGRESSOR_BATCH_SIZE, REGRESSOR_EPOCH_COUNT, seed)
    optimiser = ScheduledOptimiser(model, len(batches), REGRESSOR_LEARNING_RATE)
    for batch_indices in batches:
        inputs = {name: pad_batch([all_inputs[index][name] for index in batch_indices]) for name in all_inputs[0]}
        inputs["utterance_embedding"] = standardiser(inputs["utterance_embedding"])
        word_scores, phone_scores, other_word_logits = model(**inputs, phone_counts=phone_counts[batch_indices])

        word_loss = ((word_scores - word_targets[batch_indices]) ** 2 * weights[batch_indices]).mean()
        phone_targets = pad_batch([targets[index].phone_scores for index in batch_indices], torch.nan)
        phone_errors = (phone_scores - phone_targets.nan_to_num()) ** 2 * ~phone_targets.isnan()
        phone_loss = (phone_errors * weights[batch_indices, None]).sum() / PHONE_LOSS_DIVISOR
        other_word_loss = nn.functional.binary_cross_entropy_with_logits(
            other_word_logits, is_other_word[batch_indices]
        )
        optimiser.step((word_loss + phone_loss) / SQUARED_ERROR_DIVISOR + other_word_loss)
    return model.eval()


def _build_out_of_fold_examples(
    recordings: Sequence[EncodedWord], recognisers: RecogniserEnsemble
) -> list[TrainingExample]:
    distractor_pronunciations = [
        recording.word.phones for recording in recordings if recording.word and len(recording.word.phones) >= 2
    ]
    examples = []
    for index, recording in enumerate(recordings):
        posteriors = recognisers.compute_out_of_fold_posteriors(recording.fold, recording.encoder_features)
        examples += build_training_examples(recording, posteriors, distractor_pronunciations, seed=index)
    return examples


def _has_suspect_label(example: TrainingExample) -> bool:
    """Return whether a recording that is labelled correct probably contains a typical substitution.

    Experts often accept a learner's /s/ for /θ/, and Kokoro makes some such substitutions. The detector must not.
    """
    best_edit = example.top_edits[0]
    if example.error_slots or example.word.group in NATIVE_GROUPS or best_edit.llr < SUSPECT_LABEL_LLR_NATS:
        return False
    realised_phones = best_edit.apply(example.canonical_phones)
    return any(error.realised_phones == realised_phones for error in list_substitutions(example.canonical_phones))
