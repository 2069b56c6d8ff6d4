"""ONNX sub-graph extraction and rewriting."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from onnx.utils import Extractor

# A string names a dynamic dimension.
type TensorShape = Sequence[int | str]


def extract_subgraph(
    model: ModelProto,
    input_shapes: Mapping[str, TensorShape],
    output_names: Sequence[str],
    constants: Mapping[str, np.ndarray] | None = None,
) -> ModelProto:
    """Return the part of `model` that computes the float tensors `output_names`.

    Args:
        model: The source model, which is not modified.
        input_shapes: Intermediate float tensors that become inputs. The inputs of `model` that are still needed
            follow them.
        output_names: The outputs of the sub-graph.
        constants: Inputs or intermediate tensors to replace with fixed values.
    """
    constants = constants or {}
    extractor = Extractor(model)
    # Extractor requires a declared type for each tensor that it cuts at, which exporters omit for intermediates.
    boundary_shapes = {**dict.fromkeys([*output_names, *constants]), **input_shapes}
    for name, shape in boundary_shapes.items():
        extractor.value_infos[name] = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
    input_names = list(dict.fromkeys([*input_shapes, *constants, *(value.name for value in model.graph.input)]))
    subgraph = extractor.extract_model(input_names, list(output_names))

    graph = subgraph.graph
    used_names = {name for node in graph.node for name in node.input}
    for value in list(graph.input):
        if value.name in constants or value.name not in used_names:
            graph.input.remove(value)
    # The other shapes stay: with them ONNX Runtime optimises, and so rounds, as it does for the complete model.
    for value in list(graph.value_info):
        if value.name in input_names or value.name in output_names:
            graph.value_info.remove(value)
    graph.initializer.extend(numpy_helper.from_array(constants[name], name) for name in constants if name in used_names)
    return subgraph


def add_constant(model: ModelProto, name: str, values: object, dtype: type = np.float32) -> str:
    """Add an initialiser to `model` and return its name."""
    model.graph.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
    return name


def replace_nodes(model: ModelProto, get_replacement: Callable[[NodeProto], list[NodeProto] | None]) -> None:
    """Replace each node of `model` for which `get_replacement` returns nodes."""
    nodes = [new_node for node in model.graph.node for new_node in get_replacement(node) or [node]]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)


def add_time_major_transpose(model: ModelProto, tensor_name: str) -> str:
    """Add a node that transposes a [1, channels, time] tensor to [1, time, channels], and return its output name."""
    output_name = f"{tensor_name}.time_major"
    model.graph.node.append(helper.make_node("Transpose", [tensor_name], [output_name], perm=[0, 2, 1]))
    return output_name


def compute_receptive_field(model: ModelProto) -> int:
    """Return the one-sided receptive field of the first output, in frames. `model` must preserve the frame rate."""
    receptive_fields = {value.name: 0 for value in model.graph.input}
    for node in model.graph.node:
        input_fields = [receptive_fields[name] for name in node.input if name in receptive_fields]
        if not input_fields:
            continue
        frame_count = max(input_fields)
        if node.op_type == "Conv":
            attributes = {attribute.name: attribute.ints[-1] for attribute in node.attribute if attribute.ints}
            frame_count += (attributes.get("kernel_shape", 1) - 1) // 2 * attributes.get("dilations", 1)
        receptive_fields |= dict.fromkeys(node.output, frame_count)
    return receptive_fields[model.graph.output[0].name]
