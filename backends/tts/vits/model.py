"""Inference for converted VITS models. The flow and the vocoder are convolutional, so they can run in chunks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from pydantic import TypeAdapter

from sikia.backends.audio import Samples
from sikia.backends.config import ModelConfig
from sikia.backends.models.runtime import cache_recent_models
from sikia.backends.tts.inference.streaming import GraphRunner, load_graph_runner, schedule_chunks
from sikia.backends.tts.inference.thread_pool import get_thread_pool
from sikia.backends.tts.vits.vocoder import HifiGanVocoder, VocoderSpec

MAX_LOADED_MODEL_COUNT = 6
FIRST_CHUNK_FRAMES = 24
MAX_CHUNK_FRAMES = 512
# A shorter utterance, such as one word, is decoded in one pass, which takes little longer than a first chunk would.
MIN_STREAMED_FRAMES = 100

# The files of a converted model. An unsplit model has only the last.
SPEC_FILE = "model.json"
PRIOR_ENCODER_FILE = "prior_encoder.onnx"
FLOW_FILE = "flow.onnx"
CONV_PRE_FILE = "conv_pre.onnx"
VOCODER_WEIGHTS_FILE = "vocoder.npz"
UNSPLIT_MODEL_FILE = "unsplit.onnx"


@dataclass(frozen=True)
class VitsModelSpec:
    """The contents of `SPEC_FILE`. Increase `CONVERSION_VERSION` after changing a field here or in `VocoderSpec`."""

    vocoder: VocoderSpec
    flow_receptive_field: int
    """One-sided, in latent frames."""
    conv_pre_receptive_field: int


class VitsRunner(Protocol):
    def stream_waveform(
        self, token_ids: np.ndarray, scales: Samples, noise: Samples, low_latency: bool
    ) -> Iterator[Samples]:
        """Yield the waveform of one utterance in chunks.

        Args:
            token_ids: [1, tokens].
            scales: The noise scale, the length scale and the duration noise scale.
            noise: Standard normal values, from which the graph takes all of its random samples.
            low_latency: Whether to make the first chunk short.
        """
        ...


@dataclass(frozen=True)
class StreamingVitsModel:
    """A VITS model in four parts. Latent tensors have the shape [1, channels, frames]."""

    run_prior_encoder: GraphRunner
    """The text encoder and the duration predictor, which return a sample of the prior."""
    run_flow: GraphRunner
    run_conv_pre: GraphRunner
    """The first convolution of the vocoder, with any speaker conditioning."""
    vocoder: HifiGanVocoder
    flow_receptive_field: int
    vocoder_receptive_field: int

    def stream_waveform(
        self, token_ids: np.ndarray, scales: Samples, noise: Samples, low_latency: bool
    ) -> Iterator[Samples]:
        (prior,) = self.run_prior_encoder(token_ids, scales, noise)
        frame_count = prior.shape[-1]
        first_chunk_frames = (
            FIRST_CHUNK_FRAMES if low_latency and frame_count > MIN_STREAMED_FRAMES else MAX_CHUNK_FRAMES
        )
        chunks = list(schedule_chunks(range(frame_count), first_chunk_frames, MAX_CHUNK_FRAMES))

        # For a long utterance, the first chunk comes sooner if the flow first runs on only the frames that it needs.
        # The flow then runs twice on those frames, which is worthwhile only if they are under half of the utterance.
        prefix_frame_count = chunks[0].stop + self.vocoder_receptive_field + self.flow_receptive_field
        if frame_count > 2 * prefix_frame_count:
            (latent_prefix,) = self.run_flow(prior[..., :prefix_frame_count])
            yield self._decode_waveform(latent_prefix, chunks.pop(0))
        (latent,) = self.run_flow(prior)
        for frames in chunks:
            yield self._decode_waveform(latent, frames)

    def _decode_waveform(self, latent: np.ndarray, frames: range) -> Samples:
        context_start = max(0, frames.start - self.vocoder_receptive_field)
        context_stop = frames.stop + self.vocoder_receptive_field
        (hidden_states,) = self.run_conv_pre(latent[..., context_start:context_stop])
        return self.vocoder(hidden_states[0], frames.start - context_start, frames.stop - context_start)


@dataclass(frozen=True)
class UnsplitVitsModel:
    """A model that cannot be split, such as a quantised one. Each utterance is one chunk."""

    run_model: GraphRunner

    def stream_waveform(
        self, token_ids: np.ndarray, scales: Samples, noise: Samples, low_latency: bool
    ) -> Iterator[Samples]:
        yield self.run_model(token_ids, scales, noise)[0].ravel()


@cache_recent_models(MAX_LOADED_MODEL_COUNT)
def load_vits_model(model_directory: Path, config: ModelConfig) -> VitsRunner:
    """Load the files that the `conversion` module wrote to `model_directory`."""
    if (model_directory / UNSPLIT_MODEL_FILE).exists():
        return UnsplitVitsModel(load_graph_runner(model_directory / UNSPLIT_MODEL_FILE, config))
    spec = TypeAdapter(VitsModelSpec).validate_json((model_directory / SPEC_FILE).read_bytes())
    vocoder = HifiGanVocoder(spec.vocoder, np.load(model_directory / VOCODER_WEIGHTS_FILE), get_thread_pool(config))
    return StreamingVitsModel(
        run_prior_encoder=load_graph_runner(model_directory / PRIOR_ENCODER_FILE, config),
        run_flow=load_graph_runner(model_directory / FLOW_FILE, config),
        run_conv_pre=load_graph_runner(model_directory / CONV_PRE_FILE, config),
        vocoder=vocoder,
        flow_receptive_field=spec.flow_receptive_field,
        vocoder_receptive_field=spec.conv_pre_receptive_field + vocoder.receptive_field,
    )
