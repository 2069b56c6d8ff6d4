"""Conversion of Kokoro's ONNX model into four sub-graphs and the weights of the vocoder.

The slow STFT of the harmonic source is kept as exported. Rounding decides whether some of its phases are π or -π, and
another implementation changes the output by 3 dB.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from sikia.backends.tts.inference.onnx_graph import TensorShape, add_time_major_transpose, extract_subgraph

TEXT_FEATURE_COUNT = 512
SPECTRUM_CHANNEL_COUNT = 22

# Tensor and weight names in the stock model.
_VOCODER_NODE_PREFIX = "/decoder/decoder/generator/"
_VOCODER_WEIGHT_PREFIX = "decoder.decoder.generator."
_DURATIONS = "/encoder/Clip_output_0"
_TEXT_FEATURES = "/encoder/MatMul_1_output_0"
_F0 = "/encoder/F0_proj/Conv_output_0"
_ENERGY = "/encoder/N_proj/Conv_output_0"
_DECODER_OUTPUT = "/decoder/decoder/decode.3/Div_4_output_0"
_DECODER_STYLE = "/decoder/Slice_output_0"
_HARMONIC_SOURCES = [f"{_VOCODER_NODE_PREFIX}noise_convs.{stage_index}/Conv_output_0" for stage_index in (0, 1)]
_SPECTRUM = f"{_VOCODER_NODE_PREFIX}conv_post/Conv_output_0"


def convert_kokoro_model(graph_path: Path, output_directory: Path) -> None:
    """Write the files that `KokoroModel` loads into `output_directory`."""
    model = onnx.load(graph_path)
    decoder_output = add_time_major_transpose(model, _DECODER_OUTPUT)
    harmonic_sources = [add_time_major_transpose(model, name) for name in _HARMONIC_SOURCES]
    contour_shape: TensorShape = [1, 1, "steps"]
    decoder_inputs: dict[str, TensorShape] = {
        _F0: contour_shape,
        _ENERGY: contour_shape,
        _TEXT_FEATURES: [1, TEXT_FEATURE_COUNT, "frames"],
    }
    subgraphs = {
        "prosody": extract_subgraph(model, {}, [_DURATIONS, _F0, _ENERGY, _TEXT_FEATURES]),
        "harmonic_source": extract_subgraph(model, {_F0: contour_shape}, harmonic_sources),
        "decoder": extract_subgraph(model, decoder_inputs, [_DECODER_STYLE, decoder_output]),
        "inverse_stft": extract_subgraph(model, {_SPECTRUM: [1, SPECTRUM_CHANNEL_COUNT, "steps"]}, ["waveform"]),
    }
    # Accept one speed per token, instead of one per utterance.
    (speed_input,) = (value for value in subgraphs["prosody"].graph.input if value.name == "speed")
    speed_input.type.tensor_type.shape.dim[0].dim_param = "speeds"
    for name, subgraph in subgraphs.items():
        onnx.save(subgraph, output_directory / f"{name}.onnx")
    np.savez(output_directory / "vocoder.npz", allow_pickle=False, **_extract_vocoder_weights(model))


def _extract_vocoder_weights(model: onnx.ModelProto) -> dict[str, np.ndarray]:
    initialisers = {tensor.name: tensor for tensor in model.graph.initializer}
    weights = {name: tensor for name, tensor in initialisers.items() if name.startswith(_VOCODER_WEIGHT_PREFIX)}
    for node in model.graph.node:
        # The export folded weight normalisation into each kernel, which lost its name. The bias still has one.
        if node.op_type in ("Conv", "ConvTranspose") and node.input[-1].startswith(_VOCODER_WEIGHT_PREFIX):
            weights[node.input[-1].replace(".bias", ".weight")] = initialisers[node.input[1]]
    return {
        name.removeprefix(_VOCODER_WEIGHT_PREFIX): numpy_helper.to_array(tensor) for name, tensor in weights.items()
    }
