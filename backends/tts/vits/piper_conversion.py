"""Splits a Piper ONNX model into its prior encoder, flow and vocoder.

The boundaries are found through weight names, which are the same in all of Piper's releases.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, NodeProto

from sikia.backends.tts.inference.onnx_graph import TensorShape, extract_subgraph
from sikia.backends.tts.vits.conversion import save_streaming_model, save_unsplit_model

_CONV_PRE_WEIGHT = "dec.conv_pre.weight"
_FLOW_WEIGHT = "flow.flows.0.pre.weight"


def convert_piper_model(model_path: Path, speaker_id: int, output_directory: Path) -> None:
    """Convert the model at `model_path` for the one speaker `speaker_id`."""
    model = onnx.load(model_path)
    nodes: list[NodeProto] = list(model.graph.node)

    def find_consumer(tensor_name: str) -> NodeProto:
        return next(node for node in nodes if tensor_name in node.input)

    def find_last_node(op_type: str) -> NodeProto:
        return next(node for node in reversed(nodes) if node.op_type == op_type)

    conv_pre_weight = next((tensor for tensor in model.graph.initializer if tensor.name == _CONV_PRE_WEIGHT), None)
    if conv_pre_weight is None or conv_pre_weight.data_type != onnx.TensorProto.FLOAT:
        # A quantised model has no float32 vocoder weights, and is already optimised for speed.
        save_unsplit_model(_extract_unbatched_model(model, model.graph.output[0].name, speaker_id), output_directory)
        return

    # The prior is mean + noise * scale: the first Add after the last random node.
    prior_node = find_last_node("RandomNormalLike")
    while prior_node.op_type != "Add":
        prior_node = find_consumer(prior_node.output[0])
    prior_name = prior_node.output[0]
    latent_name = find_consumer(_CONV_PRE_WEIGHT).input[0]
    waveform_name = find_last_node("Tanh").output[0]

    # With a batch size of 1, the padding masks are all ones.
    flow_mask_name = find_consumer(find_consumer(_FLOW_WEIGHT).output[0]).input[1]
    latent_mask_name = next(node for node in nodes if latent_name in node.output).input[1]
    constants = _get_speaker_constants(model, speaker_id)
    constants |= dict.fromkeys([flow_mask_name, latent_mask_name], np.ones((1, 1, 1), np.float32))

    latent_shape: TensorShape = [1, conv_pre_weight.dims[1], "frames"]
    save_streaming_model(
        prior_encoder=_extract_unbatched_model(model, prior_name, speaker_id),
        flow=extract_subgraph(model, {prior_name: latent_shape}, [latent_name], constants),
        vocoder=extract_subgraph(model, {latent_name: latent_shape}, [waveform_name], constants),
        output_directory=output_directory,
    )


def _get_speaker_constants(model: ModelProto, speaker_id: int) -> dict[str, np.ndarray]:
    """Fix `sid` only if it is a graph input. In a single-speaker model, an unrelated tensor has that name."""
    return {value.name: np.array([speaker_id], np.int64) for value in model.graph.input if value.name == "sid"}


def _extract_unbatched_model(model: ModelProto, output_name: str, speaker_id: int) -> ModelProto:
    """Return the sub-graph that computes `output_name` for one utterance, from only token ids and scales."""
    subgraph = extract_subgraph(model, {}, [output_name], _get_speaker_constants(model, speaker_id))
    subgraph.graph.input.remove(next(value for value in subgraph.graph.input if value.name == "input_lengths"))
    subgraph.graph.node.insert(0, onnx.helper.make_node("Shape", ["input"], ["input_lengths"], start=1))
    return subgraph
