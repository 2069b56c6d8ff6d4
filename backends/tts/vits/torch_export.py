"""ONNX export of a transformers `VitsModel`. Coqui and MMS voices need torch only for this one-time conversion."""

import io
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from sikia.backends.tts.inference.onnx_graph import extract_subgraph
from sikia.backends.tts.vits.conversion import save_streaming_model

OPSET_VERSION = 17


class _VitsComponent(nn.Module):
    """Base class of the three separately exported parts of a `VitsModel`. The batch size is 1, so masks are ones."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def get_speaker_embedding(self) -> Tensor | None:
        """Return the first speaker's embedding [1, channels, 1], or None for a single-speaker model."""
        return self.model.embed_speaker.weight[:1, :, None] if self.model.config.num_speakers > 1 else None


class _PriorEncoder(_VitsComponent):
    def forward(self, token_ids: Tensor, scales: Tensor) -> Tensor:
        """Encode the text, predict durations and sample the prior, as [1, channels, frames]."""
        noise_scale, length_scale, duration_noise_scale = scales[0], scales[1], scales[2]
        mask = torch.ones_like(token_ids, dtype=torch.float32)[..., None]
        hidden_states, means, log_stds = self.model.text_encoder(token_ids, mask, return_dict=False)[:3]
        is_stochastic = self.model.config.use_stochastic_duration_prediction
        sampling_options = {"reverse": True, "noise_scale": duration_noise_scale} if is_stochastic else {}
        log_durations = self.model.duration_predictor(
            hidden_states.transpose(1, 2), mask.transpose(1, 2), self.get_speaker_embedding(), **sampling_options
        )
        end_frames = torch.ceil(log_durations.exp() * length_scale).flatten().cumsum(0)
        frame_indices = torch.arange(end_frames[-1].long())  # type: ignore[call-overload]
        token_index_by_frame = (frame_indices[:, None] >= end_frames[None]).sum(1)
        means = means[:, token_index_by_frame]
        stds = log_stds[:, token_index_by_frame].exp()
        prior: Tensor = (means + torch.randn_like(means) * stds * noise_scale).transpose(1, 2)
        return prior


class _InverseFlow(_VitsComponent):
    def forward(self, prior: Tensor) -> Tensor:
        latent: Tensor = self.model.flow(prior, torch.ones(1, 1, 1), self.get_speaker_embedding(), reverse=True)
        return latent


class _WaveformDecoder(_VitsComponent):
    def forward(self, latent: Tensor) -> Tensor:
        waveform: Tensor = self.model.decoder(latent, self.get_speaker_embedding())
        return waveform


def remove_weight_norm(model: Any) -> Any:
    """Fold weight normalisation into the weights of `model`, in place, and return it frozen for inference."""
    for module in list(model.modules()):
        if parametrize.is_parametrized(module):
            parametrize.remove_parametrizations(module, "weight")
    return model.eval().requires_grad_(False)


def export_vits_model(model: Any, output_directory: Path) -> None:
    """Convert `model`, after `remove_weight_norm`, and write it to `output_directory`."""
    example_token_ids = torch.zeros(1, 21, dtype=torch.long)
    example_scales = torch.tensor([0.0, 1.0, 0.0])
    example_latent = torch.zeros(1, model.config.flow_size, 9)
    save_streaming_model(
        prior_encoder=_trace_component(_PriorEncoder(model), example_token_ids, example_scales),
        flow=_trace_component(_InverseFlow(model), example_latent),
        vocoder=_trace_component(_WaveformDecoder(model), example_latent),
        output_directory=output_directory,
    )


def _trace_component(component: nn.Module, *example_inputs: Tensor) -> onnx.ModelProto:
    """Trace `component`. The last axis of its first input is dynamic."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # torch 2.9 made the dynamo exporter the default. `conversion` parses the node patterns of the TorchScript one.
        torch.onnx.export(
            component.eval(),
            example_inputs,
            buffer,  # type: ignore[arg-type]
            input_names=[f"input{index}" for index in range(len(example_inputs))],
            dynamic_axes={"input0": {example_inputs[0].ndim - 1: "length"}},
            opset_version=OPSET_VERSION,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    return extract_subgraph(model, {}, [model.graph.output[0].name])
