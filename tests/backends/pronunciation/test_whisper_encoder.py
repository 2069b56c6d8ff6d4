import numpy as np
import pytest

from sikia.backends.pronunciation.whisper_encoder import (
    HIDDEN_SIZE,
    OUTPUT_LAYERS,
    WHISPER_ENCODER_MODEL,
    compute_encoder_features,
)

pytestmark = pytest.mark.model

DURATION_S = 2
FRAME_COUNT = 50 * DURATION_S


@pytest.fixture
def compute_reference_features():
    """A function that runs transformers' Whisper encoder, with its fixed input length reduced to `DURATION_S`."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    encoder = WhisperModel.from_pretrained(WHISPER_ENCODER_MODEL.repo).encoder
    encoder.config.max_source_positions = FRAME_COUNT
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:FRAME_COUNT])
    encoder.layer_norm = torch.nn.Identity()  # Otherwise the last hidden state includes a learnt scale and bias.

    @torch.no_grad()
    def compute_features(samples):
        inputs = WhisperFeatureExtractor(chunk_length=DURATION_S)(samples, sampling_rate=16_000, return_tensors="pt")
        hidden_states = encoder(inputs.input_features, output_hidden_states=True).hidden_states
        layer_outputs = [torch.nn.functional.layer_norm(hidden_states[n][0], [HIDDEN_SIZE]) for n in OUTPUT_LAYERS]
        return torch.cat(layer_outputs, 1).numpy()

    return compute_features


def test_compute_encoder_features_matches_transformers(config, compute_reference_features):
    samples = np.random.default_rng(0).normal(0, 0.1, DURATION_S * 16_000).astype(np.float32)
    errors = compute_encoder_features(samples, config.models) - compute_reference_features(samples)
    assert np.abs(errors).mean() < 1e-4
