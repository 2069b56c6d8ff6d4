"""Conversion of VITS ONNX graphs for `model.py`.

The prior encoder and the flow stay ONNX graphs. The HiFi-GAN vocoder is parsed into a `VocoderSpec` and its weights.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, numpy_helper
from onnx.helper import get_attribute_value, make_node, make_tensor_value_info
from pydantic import TypeAdapter

from sikia.backends.tts.inference.onnx_graph import (
    add_constant,
    add_time_major_transpose,
    compute_receptive_field,
    extract_subgraph,
    replace_nodes,
)
from sikia.backends.tts.vits.model import (
    CONV_PRE_FILE,
    FLOW_FILE,
    PRIOR_ENCODER_FILE,
    SPEC_FILE,
    UNSPLIT_MODEL_FILE,
    VOCODER_WEIGHTS_FILE,
    VitsModelSpec,
)
from sikia.backends.tts.vits.vocoder import ConvLayerSpec, UpsampleStageSpec, VocoderSpec

# The default `alpha` of ONNX's LeakyRelu operator.
DEFAULT_NEGATIVE_SLOPE = 0.01


def save_streaming_model(
    prior_encoder: ModelProto, flow: ModelProto, vocoder: ModelProto, output_directory: Path
) -> None:
    """Write a `StreamingVitsModel`.

    The inputs of `prior_encoder` are token ids and scales. `flow` and `vocoder` take a [1, channels, frames] tensor.
    """
    _replace_sampling_with_noise_input(prior_encoder)
    parser = _HifiGanGraphParser(vocoder)
    vocoder_spec = parser.parse_vocoder()
    conv_pre_output = add_time_major_transpose(vocoder, parser.get_conv_pre_output_name())
    conv_pre = extract_subgraph(vocoder, {}, [conv_pre_output])
    spec = VitsModelSpec(vocoder_spec, compute_receptive_field(flow), compute_receptive_field(conv_pre))

    (output_directory / SPEC_FILE).write_bytes(TypeAdapter(VitsModelSpec).dump_json(spec))
    np.savez(output_directory / VOCODER_WEIGHTS_FILE, allow_pickle=False, **parser.weights)
    onnx.save(prior_encoder, output_directory / PRIOR_ENCODER_FILE)
    onnx.save(flow, output_directory / FLOW_FILE)
    onnx.save(conv_pre, output_directory / CONV_PRE_FILE)


def save_unsplit_model(model: ModelProto, output_directory: Path) -> None:
    """Write an `UnsplitVitsModel`. The inputs of `model` are token ids and scales."""
    _replace_sampling_with_noise_input(model)
    onnx.save(model, output_directory / UNSPLIT_MODEL_FILE)


class _HifiGanGraphParser:
    """Recovers the structure of a HiFi-GAN from its data flow, because exporters name and order nodes differently."""

    def __init__(self, vocoder: ModelProto) -> None:
        self.weights: dict[str, np.ndarray] = {}
        self._nodes: list[NodeProto] = list(vocoder.graph.node)
        self._initialisers = {tensor.name: tensor for tensor in vocoder.graph.initializer}
        self._producers = {tensor_name: node for node in self._nodes for tensor_name in node.output}
        self._consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self._nodes:
            for tensor_name in node.input:
                self._consumers[tensor_name].append(node)
        self._upsample_nodes = [node for node in self._nodes if node.op_type == "ConvTranspose"]

    def get_conv_pre_output_name(self) -> str:
        """Return the input of the first stage's activation: the first convolution, plus any speaker conditioning."""
        first_activation = self._producers[self._upsample_nodes[0].input[0]]
        return str(first_activation.input[0])

    def parse_vocoder(self) -> VocoderSpec:
        """Return the structure of the vocoder, whose layers refer to the arrays in `weights`."""
        stages = []
        for upsample_node in self._upsample_nodes:
            blocks = [self._parse_block(node) for node in self._find_next_convolutions(upsample_node)]
            stages.append(UpsampleStageSpec(self._parse_layer(upsample_node), blocks))
        conv_post_node = [node for node in self._nodes if node.op_type == "Conv"][-1]
        return VocoderSpec(stages, self._parse_layer(conv_post_node))

    def _parse_block(self, first_convolution: NodeProto) -> list[list[ConvLayerSpec]]:
        """Return the residual units from `first_convolution` to the end of its block."""
        unit_nodes = [first_convolution]
        while next_convolutions := self._find_next_convolutions(unit_nodes[-1]):
            unit_nodes += next_convolutions
        unit = [self._parse_layer(node) for node in unit_nodes]
        (residual_sum,) = self._consumers[unit_nodes[-1].output[0]]
        next_convolutions = self._find_next_convolutions(residual_sum)
        return [unit, *self._parse_block(next_convolutions[0])] if next_convolutions else [unit]

    def _find_next_convolutions(self, node: NodeProto) -> list[NodeProto]:
        """Return the convolutions that consume the output of `node` through a leaky ReLU."""
        return [
            convolution
            for activation in self._consumers[node.output[0]]
            if activation.op_type == "LeakyRelu"
            for convolution in self._consumers[activation.output[0]]
            if convolution.op_type == "Conv"
        ]

    def _parse_layer(self, node: NodeProto) -> ConvLayerSpec:
        kernel_name, *bias_names = (self._register_weight(tensor_name) for tensor_name in node.input[1:])
        return ConvLayerSpec(
            kernel_name=kernel_name,
            bias_name=bias_names[0] if bias_names else None,
            stride=_get_attribute(node, "strides", [1])[0],
            dilation=_get_attribute(node, "dilations", [1])[0],
            negative_slope=_get_attribute(self._producers[node.input[0]], "alpha", DEFAULT_NEGATIVE_SLOPE),
        )

    def _register_weight(self, tensor_name: str) -> str:
        """Copy the initialiser `tensor_name` into `weights`, and return its key there."""
        # An exporter stores equal weights once, and aliases them through Identity nodes.
        while tensor_name not in self._initialisers:
            (tensor_name,) = self._producers[tensor_name].input
        key = f"weight{len(self.weights)}"
        self.weights[key] = numpy_helper.to_array(self._initialisers[tensor_name])
        return key


def _get_attribute[Value](node: NodeProto, name: str, default: Value) -> Value:
    return next((get_attribute_value(attribute) for attribute in node.attribute if attribute.name == name), default)


def _replace_sampling_with_noise_input(model: ModelProto) -> None:
    """Make each RandomNormalLike node read from a new input, `noise`, because a graph cannot be seeded per request."""
    model.graph.input.append(make_tensor_value_info("noise", onnx.TensorProto.FLOAT, ["noise_length"]))
    range_start = add_constant(model, "noise.range_start", 0, np.int64)
    range_step = add_constant(model, "noise.range_step", 1, np.int64)

    def build_noise_lookup(node: NodeProto) -> list[NodeProto] | None:
        if node.op_type != "RandomNormalLike":
            return None
        template, output = node.input[0], node.output[0]
        # Each node starts at an offset equal to its element count, so the durations and the prior get different noise.
        return [
            make_node("Size", [template], [f"{output}.count"]),
            make_node("Size", ["noise"], [f"{output}.noise_length"]),
            make_node("Range", [range_start, f"{output}.count", range_step], [f"{output}.indices"]),
            make_node("Add", [f"{output}.indices", f"{output}.count"], [f"{output}.shifted_indices"]),
            make_node("Mod", [f"{output}.shifted_indices", f"{output}.noise_length"], [f"{output}.wrapped_indices"]),
            make_node("Gather", ["noise", f"{output}.wrapped_indices"], [f"{output}.flat"]),
            make_node("Shape", [template], [f"{output}.shape"]),
            make_node("Reshape", [f"{output}.flat", f"{output}.shape"], [output]),
        ]

    replace_nodes(model, build_noise_lookup)
