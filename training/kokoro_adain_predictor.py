"""Fit the AdaIN statistics predictor that lets Kokoro stream. Run after changing a built-in voice.

    python -m training.kokoro_adain_predictor DATA_DIRECTORY

The built-in voices synthesise random spans of running text, at many lengths and speeds. A reduced-rank ridge regression
then maps first-stage features to the statistics of the second vocoder stage. It stores nothing of the text.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rich.progress import track

import sikia
from sikia.backends.config import Config
from sikia.backends.errors import InputError
from sikia.backends.text.types import PhonemisedText
from sikia.backends.tts.base import SynthesisRequest
from sikia.backends.tts.kokoro.engine import BUILT_IN_VOICES, KokoroVoice, load_kokoro_model
from sikia.backends.tts.kokoro.model import ADAIN_PREDICTOR_PATH
from sikia.backends.tts.kokoro.vocoder import AdainStatisticsRecorder
from training.datasets import read_tsv_rows

CORPUS_FILES = {"sw": "text/sw_news_ntrex.tsv", "si": "text/si_en_news_wiki.tsv", "en": "speechocean762/sentences.tsv"}
UTTERANCES_PER_STYLE = 400
# Each of these is sampled uniformly, so a repeated value is more frequent.
WORD_COUNTS = (1, 1, 1, 2, 2, 3, 4, 5, 6, 8, 10, 14, 20)
SPEEDS = (0.5, 0.7, 0.85, 1, 1, 1, 1, 1, 1, 1.2, 1.5, 2)
FINAL_PUNCTUATION = ("", ".", ".", ".", ",", "?", "!")
RIDGE_PENALTY = 100
RANK = 80
FEATURE_STD_EPSILON = 1e-4


def sample_texts(data_directory: Path, lang: str, rng: random.Random) -> Iterator[PhonemisedText]:
    """Yield random word spans of the corpus of `lang`, without end."""
    corpus = " ".join(row["text"].capitalize() for row in read_tsv_rows(data_directory / CORPUS_FILES[lang]))
    words = corpus.replace(".", "").split()
    while True:
        start = rng.randrange(len(words))
        text = " ".join(words[start : start + rng.choice(WORD_COUNTS)]) + rng.choice(FINAL_PUNCTUATION)
        try:
            yield sikia.read(text, lang)
        except InputError:
            continue


def collect_training_examples(data_directory: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return features [utterances, features] and measured second-stage statistics [utterances, layers, 2, channels]."""
    config = Config.from_environment().models
    model = load_kokoro_model(config)
    rng = random.Random(0)
    features = []
    statistics = []
    for metadata in BUILT_IN_VOICES:
        voice = KokoroVoice(metadata, config)
        for lang in metadata.languages:
            texts = sample_texts(data_directory, lang, rng)
            for _ in track(range(UTTERANCES_PER_STYLE), f"{metadata.name}, {lang}"):
                request = SynthesisRequest(next(texts), speed=rng.choice(SPEEDS))
                first_stage, _ = next(voice.encode_segments(request))
                recorder = AdainStatisticsRecorder()
                model.decode_waveform(first_stage, range(len(first_stage.hidden_states)), recorder)
                features.append(first_stage.adain_features)
                statistics.append(recorder.layer_statistics)
    return np.array(features, np.float64), np.array(statistics, np.float64)


def fit_predictor(features: np.ndarray, statistics: np.ndarray) -> dict[str, np.ndarray]:
    """Fit a reduced-rank ridge regression, and return the arrays that `predict_adain_statistics` loads."""
    feature_mean = features.mean(axis=0)
    feature_std = features.std(axis=0) + FEATURE_STD_EPSILON
    inputs = (features - feature_mean) / feature_std

    # An error in a channel's mean is measured relative to that channel's standard deviation.
    target_mean = statistics.mean(axis=0)
    channel_stds = np.exp(target_mean[:, 1])
    target_scales = np.stack([channel_stds, np.ones_like(channel_stds)], axis=1)
    targets = ((statistics - target_mean) / target_scales).reshape(len(inputs), -1)

    # The dual form, because there are fewer utterances than features.
    weights = inputs.T @ np.linalg.solve(inputs @ inputs.T + RIDGE_PENALTY * np.eye(len(inputs)), targets)
    components = np.linalg.svd(inputs @ weights, full_matrices=False).Vh[:RANK]
    return {
        "feature_mean": feature_mean.astype(np.float32),
        "feature_deviation": feature_std.astype(np.float32),
        "encoder": (components @ weights.T).astype(np.float16),
        "decoder": (components.reshape(RANK, *target_mean.shape) * target_scales).astype(np.float16),
        "mean": target_mean.astype(np.float32),
    }


if __name__ == "__main__":
    np.savez(ADAIN_PREDICTOR_PATH, allow_pickle=False, **fit_predictor(*collect_training_examples(Path(sys.argv[1]))))
