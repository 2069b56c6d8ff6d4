"""Speaker similarity from Resemblyzer's GE2E speaker embeddings."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from sikia.backends.audio import Audio
from sikia.backends.evaluation.mos_predictors import to_16khz_waveform
from sikia.backends.filesystem import create_temporary_directory
from sikia.backends.models.runtime import cache_model


def compute_speaker_embedding(audio: Audio) -> list[float]:
    """Return the 256-dimensional speaker embedding of `audio`."""
    resemblyzer, encoder = _load_speaker_encoder()
    waveform = to_16khz_waveform(audio)
    # Resemblyzer's voice activity detection (VAD) can remove all of a short or noisy clip.
    speech = resemblyzer.preprocess_wav(waveform)
    embedding: list[float] = encoder.embed_utterance(speech if len(speech) else waveform).tolist()
    return embedding


def compute_speaker_similarity(embedding: list[float], reference_embeddings: list[list[float]]) -> float:
    """Return the cosine similarity between `embedding` and the centroid of `reference_embeddings`."""
    centroid = np.mean(reference_embeddings, axis=0)
    return float(centroid @ embedding / np.linalg.norm(centroid) / np.linalg.norm(embedding))


@cache_model
def _load_speaker_encoder() -> tuple[Any, Any]:
    """Return the `resemblyzer` module and its `VoiceEncoder`."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        import resemblyzer
    # Shim for Resemblyzer 0.1.4, whose bundled checkpoint needs weights_only=False since PyTorch 2.6. VoiceEncoder does
    # not pass that argument, so it is given a copy that holds only the tensors.
    checkpoint = torch.load(Path(resemblyzer.__file__).with_name("pretrained.pt"), "cpu", weights_only=False)
    with create_temporary_directory() as temporary_directory:
        weights_path = temporary_directory / "weights.pt"
        torch.save({"model_state": checkpoint["model_state"]}, weights_path)
        return resemblyzer, resemblyzer.VoiceEncoder("cpu", verbose=False, weights_fpath=weights_path)
