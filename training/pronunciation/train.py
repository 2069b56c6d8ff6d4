"""Train all heads of the pronunciation scorer.

    python -m training.pronunciation.train DATA_DIRECTORY SYNTHETIC_DIRECTORY WORK_DIRECTORY [--hold-out]

SYNTHETIC_DIRECTORY is the output of `training.pronunciation.synthetic_data`. WORK_DIRECTORY caches 24 GB of features.

By default, this trains on all data and overwrites the package's heads. With --hold-out, it excludes the speakers and
words that `benchmarks.pronunciation.accuracy` evaluates on, and writes the heads to WORK_DIRECTORY/held-out.
"""

import argparse
from functools import cache
from pathlib import Path

import torch

from sikia.backends.pronunciation.heads import ASSETS_DIRECTORY
from training.pronunciation import dataset
from training.pronunciation.augmentation import TRAINING_NOISE_FOLD, Augmenter
from training.pronunciation.feature_cache import (
    EncodedPhrase,
    EncodedWord,
    encode_noises,
    encode_phrases,
    encode_words,
    load_or_encode,
)
from training.pronunciation.train_phrase_models import train_phrase_heads
from training.pronunciation.train_stress_classifier import train_stress_head
from training.pronunciation.train_word_models import train_word_heads


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data_directory", "synthetic_directory", "work_directory"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--hold-out", action="store_true")
    return parser.parse_args()


def load_word_recordings(arguments: argparse.Namespace, augmenter: Augmenter) -> list[EncodedWord]:
    """Return the encoded noises and words. The corpora are read only on a cache miss."""

    @cache
    def load_words() -> list[dataset.LabelledWord]:
        return [
            *dataset.load_learner_words(arguments.data_directory),
            *dataset.load_home_words(arguments.data_directory),
            *dataset.load_studio_words(arguments.data_directory),
            *dataset.load_learner_vowel_insertions(arguments.data_directory),
            *dataset.load_synthetic_words(arguments.synthetic_directory),
        ]

    def load_split(split: dataset.DataSplit) -> list[EncodedWord]:
        return load_or_encode(
            arguments.work_directory / split,
            lambda: encode_words([word for word in load_words() if word.split == split], augmenter),
        )

    recordings = load_or_encode(arguments.work_directory / "noises", lambda: encode_noises(augmenter))
    recordings += load_split("train")
    if not arguments.hold_out:
        recordings += load_split("excluded") + load_split("test")
    return recordings


def load_phrase_recordings(arguments: argparse.Namespace, augmenter: Augmenter) -> list[EncodedPhrase]:
    """Return the encoded phrases. The corpora are read only on a cache miss."""

    def encode() -> list[EncodedPhrase]:
        learner_phrases = dataset.load_learner_phrases(arguments.data_directory)
        synthetic_phrases = dataset.load_synthetic_phrases(arguments.synthetic_directory)
        return encode_phrases([*learner_phrases, *synthetic_phrases], augmenter)

    recordings = load_or_encode(arguments.work_directory / "phrases", encode)
    return [recording for recording in recordings if recording.phrase.split == "train" or not arguments.hold_out]


def main() -> None:
    arguments = parse_arguments()
    torch.set_flush_denormal(True)
    output_directory = arguments.work_directory / "held-out" if arguments.hold_out else ASSETS_DIRECTORY
    for directory in (arguments.work_directory, output_directory):
        directory.mkdir(parents=True, exist_ok=True)
    augmenter = Augmenter.from_directory(arguments.data_directory, TRAINING_NOISE_FOLD)

    word_recordings = load_word_recordings(arguments, augmenter)
    word_recognisers = train_word_heads(word_recordings, output_directory)
    phrase_recordings = load_phrase_recordings(arguments, augmenter)
    phrase_recognisers = train_phrase_heads(phrase_recordings, word_recognisers, output_directory)
    train_stress_head(word_recordings, word_recognisers, phrase_recordings, phrase_recognisers, output_directory)


if __name__ == "__main__":
    main()
