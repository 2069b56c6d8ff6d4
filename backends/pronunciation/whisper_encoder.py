"""The scorer's feature extractor: Whisper's encoder, run on the audio's own length without padding to 30 s.

The ONNX graph is built directly from the safetensors checkpoint, so scoring does not import torch.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sikia.backends.audio import Samples
from sikia.backends.config import ModelConfig
from sikia.backends.mel import MEL_BAND_COUNT, compute_whisper_log_mel
from sikia.backends.models.conversion_cache import convert_and_cache_model
from sikia.backends.models.hub import HubModel
from sikia.backends.models.runtime import cache_model, create_onnx_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

CHECKPOINT_FILE = "model.safetensors"
GRAPH_FILE = "encoder.onnx"
WHISPER_ENCODER_MODEL = HubModel(
    "The pronunciation scorer's backbone", "openai/whisper-small.en", (CHECKPOINT_FILE,), size_mb=967
)
HIDDEN_SIZE = 768
ATTENTION_HEAD_COUNT = 12
# The 1-based numbers of the transformer layers whose outputs are concatenated.
OUTPUT_LAYERS = (4, 7, 10, 12)
FEATURE_SIZE = HIDDEN_SIZE * len(OUTPUT_LAYERS)
ENCODER_FRAME_S = 0.02
# The length of Whisper's table of positional embeddings.
MAX_INPUT_DURATION_S = 30

# The graph is written in ONNX's textual syntax.
_CONVOLUTION_STEM = """
    conv1 = Conv<pads = [1, 1]>(mel, conv1_weight, conv1_bias)
    gelu1 = Gelu(conv1)
    conv2 = Conv<pads = [1, 1], strides = [2]>(gelu1, conv2_weight, conv2_bias)
    gelu2 = Gelu(conv2)
    frames = Transpose<perm = [0, 2, 1]>(gelu2)
    length = Shape<start = 1, end = 2>(frames)
    zero = Constant<value_ints = [0]>()
    positions = Slice(embed_positions_weight, zero, length)
    hidden0 = Add(frames, positions)
"""
# "@" is replaced with the layer's prefix in the checkpoint, such as "layers_0_".
_TRANSFORMER_LAYER = """
    @attention_input = LayerNormalization({input}, @self_attn_layer_norm_weight, @self_attn_layer_norm_bias)
    @q_matmul = MatMul(@attention_input, @self_attn_q_proj_weight)
    @q = Add(@q_matmul, @self_attn_q_proj_bias)
    @k = MatMul(@attention_input, @self_attn_k_proj_weight)
    @v_matmul = MatMul(@attention_input, @self_attn_v_proj_weight)
    @v = Add(@v_matmul, @self_attn_v_proj_bias)
    @attention = Attention<q_num_heads = {head_count}, kv_num_heads = {head_count}>(@q, @k, @v)
    @out_matmul = MatMul(@attention, @self_attn_out_proj_weight)
    @out = Add(@out_matmul, @self_attn_out_proj_bias)
    @residual = Add({input}, @out)
    @mlp_input = LayerNormalization(@residual, @final_layer_norm_weight, @final_layer_norm_bias)
    @fc1_matmul = MatMul(@mlp_input, @fc1_weight)
    @fc1 = Add(@fc1_matmul, @fc1_bias)
    @gelu = Gelu(@fc1)
    @fc2_matmul = MatMul(@gelu, @fc2_weight)
    @fc2 = Add(@fc2_matmul, @fc2_bias)
    {output} = Add(@residual, @fc2)
"""


def compute_encoder_features(samples: Samples, config: ModelConfig) -> Samples:
    """Return the layer-normalised outputs of `OUTPUT_LAYERS`, concatenated, with shape (frames, `FEATURE_SIZE`).

    `samples` is 16 kHz audio of at most `MAX_INPUT_DURATION_S`.
    """
    (batch_features,) = load_whisper_encoder(config).run(None, {"mel": compute_whisper_log_mel(samples)[None]})
    features: Samples = batch_features[0]
    return features


@cache_model
def load_whisper_encoder(config: ModelConfig) -> InferenceSession:
    """Load the encoder, downloading and converting the checkpoint on first use."""
    checkpoint_path = WHISPER_ENCODER_MODEL.get_file_path(CHECKPOINT_FILE, config)
    cache_name = "-".join(["encoder", *map(str, OUTPUT_LAYERS)])
    convert = partial(_convert_checkpoint, checkpoint_path)
    model_directory = convert_and_cache_model(cache_name, [checkpoint_path], convert, config)
    return create_onnx_session(model_directory / GRAPH_FILE, config.requested_thread_count)


def _build_graph_source() -> str:
    """Return the encoder's graph, without weights, in ONNX's textual syntax."""
    nodes = [_CONVOLUTION_STEM]
    for index in range(max(OUTPUT_LAYERS)):
        layer = _TRANSFORMER_LAYER.format(
            input=f"hidden{index}", output=f"hidden{index + 1}", head_count=ATTENTION_HEAD_COUNT
        )
        nodes.append(layer.replace("@", f"layers_{index}_"))
    # Whisper's hidden states have very large outliers in a few frames, which would dominate without normalisation.
    nodes += [f"normalised{number} = LayerNormalization(hidden{number}, unit_scale)" for number in OUTPUT_LAYERS]
    nodes.append(f"features = Concat<axis = 2>({', '.join(f'normalised{number}' for number in OUTPUT_LAYERS)})")
    return (
        '<ir_version: 10, opset_import: ["" : 23]> '
        f"encoder (float[1, {MEL_BAND_COUNT}, mel_frame_count] mel) "
        f"=> (float[1, frame_count, {FEATURE_SIZE}] features) {{ {' '.join(nodes)} }}"
    )


def _convert_checkpoint(checkpoint_path: Path, output_directory: Path) -> None:
    import onnx
    from safetensors import SafetensorError, safe_open

    model = onnx.parser.parse_model(_build_graph_source())
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(HIDDEN_SIZE, np.float32), "unit_scale"))
    input_names = {name for node in model.graph.node for name in node.input}
    try:
        with safe_open(checkpoint_path, "np") as checkpoint:
            for key in checkpoint.keys():  # noqa: SIM118 (not a dict)
                name = key.removeprefix("model.encoder.").replace(".", "_")
                if name not in input_names:
                    continue
                tensor = checkpoint.get_tensor(key)
                # torch stores a linear layer's weight as (out, in); MatMul needs (in, out).
                is_linear_weight = name.startswith("layers") and tensor.ndim == 2
                initializer = onnx.numpy_helper.from_array(tensor.T if is_linear_weight else tensor, name)
                model.graph.initializer.append(initializer)
    except SafetensorError as error:
        raise WHISPER_ENCODER_MODEL.build_corruption_error() from error
    onnx.save(model, output_directory / GRAPH_FILE)
