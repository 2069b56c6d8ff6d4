"""Kokoro inference that streams audio from inside a sentence.

The stock model cannot stream, because its AdaIN layers normalise by statistics of the complete utterance. Here the
first vocoder stage still measures its statistics. Those of the second stage, which is half of all compute, are
predicted from the first stage's by low-rank ridge regression (`training/kokoro_adain_predictor.py`). The second stage
can therefore run one chunk at a time, and skip the leading and trailing silence.

There are three time axes: 40 frames/s for durations, 80 values/s for the F0 and energy contours, and 800 steps/s for
the output of the first vocoder stage.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.config import ModelConfig
from sikia.backends.tts.inference.streaming import load_graph_runner, schedule_chunks
from sikia.backends.tts.inference.thread_pool import get_thread_pool
from sikia.backends.tts.kokoro.vocoder import (
    UPSAMPLE_STRIDES,
    AdainStatisticsProvider,
    AdainStatisticsRecorder,
    IstftNetVocoder,
    compute_adain_statistics,
)

ADAIN_PREDICTOR_PATH = Path(__file__).with_name("assets") / "adain_predictor.npz"
SAMPLE_RATE = 24_000
SAMPLES_PER_STEP = 30
CONTOUR_VALUES_PER_FRAME = 2
FIRST_CHUNK_STEPS = 320
MAX_CHUNK_STEPS = 2400
# The one-sided receptive field of the second stage and the inverse STFT.
RECEPTIVE_FIELD_STEPS = 24
SILENCE_MARGIN_STEPS = 40
# On the model's energy scale, where a vowel is about 10. The threshold is about 50 dB below a vowel.
SILENCE_ENERGY_THRESHOLD = -3.0
# The opening boundary token, the last phone, the final punctuation and the closing boundary token. They are never
# lengthened, because the model would fill the extra frames with a vowel.
EDGE_TOKEN_INDICES = [0, -3, -2, -1]


@dataclass(frozen=True)
class Prosody:
    """The output of the text encoder and of the duration, F0 and energy predictors."""

    durations: Samples
    """[tokens], in contour values."""
    f0: Samples
    """[contour values], in Hz."""
    energy: Samples
    """[contour values]."""
    text_features: Samples
    """[1, 512, frames]: each token's encoding, repeated for its duration."""
    style: Samples
    """[1, 256]."""


@dataclass(frozen=True)
class FirstStageOutput:
    """A complete utterance after the first vocoder stage."""

    hidden_states: Samples
    """[steps, channels]."""
    harmonic_source: Samples
    """[6 * steps + 1, channels]: the F0 excitation for the second stage."""
    style: Samples
    """[128]: the half of the style vector that conditions AdaIN."""
    speech_steps: range
    """The steps between the leading and the trailing silence."""
    adain_features: Samples
    """The input of `predict_adain_statistics`."""


class KokoroModel:
    def __init__(self, model_directory: Path, config: ModelConfig) -> None:
        """Load the files that `conversion.convert_kokoro_model` wrote to `model_directory`."""
        self._thread_pool = get_thread_pool(config)
        self._run_prosody = load_graph_runner(model_directory / "prosody.onnx", config)
        # The source and the decoder run concurrently. The source gains nothing from a second thread.
        decoder_thread_count = max(1, self._thread_pool.thread_count - 1)
        self._run_source = load_graph_runner(model_directory / "harmonic_source.onnx", config, thread_count=1)
        self._run_decoder = load_graph_runner(model_directory / "decoder.onnx", config, decoder_thread_count)
        self._vocoder = IstftNetVocoder(np.load(model_directory / "vocoder.npz"), self._thread_pool)
        self._run_inverse_stft = load_graph_runner(model_directory / "inverse_stft.onnx", config)

    def predict_prosody(self, token_ids: np.ndarray, style: Samples, speed: Samples) -> Prosody:
        """Predict durations, F0 and energy from the output of `build_kokoro_inputs`."""
        token_speeds = np.repeat(speed, token_ids.size)
        token_speeds[EDGE_TOKEN_INDICES] = np.maximum(speed, 1)
        frame_counts, f0, energy, text_features = self._run_prosody(token_ids, style, token_speeds)
        durations = CONTOUR_VALUES_PER_FRAME * frame_counts.ravel()
        return Prosody(durations, f0.ravel(), energy.ravel(), text_features, style)

    def run_first_stage(self, prosody: Prosody) -> FirstStageOutput:
        """Run the decoder, the harmonic source and the first vocoder stage on a complete utterance."""
        f0 = prosody.f0[None, None]
        energy = prosody.energy[None, None]
        decoder_outputs, source_outputs = self._thread_pool.run_tasks(
            [
                partial(self._run_decoder, f0, energy, prosody.text_features, prosody.style),
                partial(self._run_source, f0),
            ]
        )
        style, hidden_states = (batch[0] for batch in decoder_outputs)
        first_stage_source, second_stage_source = (batch[0] for batch in source_outputs)

        recorder = AdainStatisticsRecorder()
        hidden_states = self._vocoder.first_stage(hidden_states, first_stage_source, style, recorder)
        feature_groups = [
            *recorder.layer_statistics[::2],
            compute_adain_statistics(hidden_states),
            compute_adain_statistics(second_stage_source),
            style,
        ]
        return FirstStageOutput(
            hidden_states=hidden_states,
            harmonic_source=second_stage_source,
            style=style,
            speech_steps=_find_speech_steps(prosody.energy),
            adain_features=np.concatenate([group.ravel() for group in feature_groups]),
        )

    def stream_waveform(self, first_stage: FirstStageOutput, low_latency: bool) -> Iterator[Samples]:
        """Yield the waveform of `first_stage.speech_steps` in chunks. `low_latency` makes the first chunk short."""
        layer_statistics = predict_adain_statistics(first_stage.adain_features)
        first_chunk_steps = FIRST_CHUNK_STEPS if low_latency else MAX_CHUNK_STEPS
        for steps in schedule_chunks(first_stage.speech_steps, first_chunk_steps, MAX_CHUNK_STEPS):
            yield self.decode_waveform(first_stage, steps, _create_statistics_provider(layer_statistics))

    def decode_waveform(
        self, first_stage: FirstStageOutput, steps: range, get_statistics: AdainStatisticsProvider
    ) -> Samples:
        """Run the second vocoder stage and the inverse STFT on `steps`, with context on both sides."""
        context_start = max(0, steps.start - RECEPTIVE_FIELD_STEPS)
        context_stop = steps.stop + RECEPTIVE_FIELD_STEPS
        stride = UPSAMPLE_STRIDES[1]
        hidden_states = self._vocoder.second_stage(
            first_stage.hidden_states[context_start:context_stop],
            first_stage.harmonic_source[context_start * stride : context_stop * stride + 1],
            first_stage.style,
            get_statistics,
        )
        spectrum = self._vocoder.compute_spectrum(hidden_states)
        (waveform,) = self._run_inverse_stft(np.ascontiguousarray(spectrum.T)[None])
        sample_offset = (steps.start - context_start) * SAMPLES_PER_STEP
        samples: Samples = waveform[0, sample_offset : sample_offset + len(steps) * SAMPLES_PER_STEP]
        return samples


def predict_adain_statistics(adain_features: Samples) -> Samples:
    """Predict the AdaIN statistics of the second vocoder stage, as [layers, 2, channels]."""
    predictor = _load_adain_predictor()
    standardised_features = (adain_features - predictor["feature_mean"]) / predictor["feature_deviation"]
    latent = np.einsum("rf,f->r", predictor["encoder"], standardised_features)
    statistics: Samples = predictor["mean"] + np.einsum("r,rlsc->lsc", latent, predictor["decoder"])
    return statistics


@cache
def _load_adain_predictor() -> dict[str, Samples]:
    return {name: weights.astype(np.float32) for name, weights in np.load(ADAIN_PREDICTOR_PATH).items()}


def _create_statistics_provider(layer_statistics: Samples) -> AdainStatisticsProvider:
    """Return a single-use provider that ignores its input and returns the rows of `layer_statistics` in order."""
    remaining_statistics = iter(layer_statistics)
    return lambda _hidden_states: next(remaining_statistics)


def _find_speech_steps(energy: Samples) -> range:
    """Return the steps from the first to the last non-silent value of the `energy` contour, with a margin."""
    stride = UPSAMPLE_STRIDES[0]
    speech_indices = np.flatnonzero(energy >= min(SILENCE_ENERGY_THRESHOLD, float(energy.max())))
    start = int(speech_indices[0]) * stride - SILENCE_MARGIN_STEPS
    stop = (int(speech_indices[-1]) + 1) * stride + SILENCE_MARGIN_STEPS
    return range(max(0, start), min(len(energy) * stride, stop))
