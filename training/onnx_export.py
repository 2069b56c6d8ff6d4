"""Export of small torch models to the ONNX files that ship in the package."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch


def export_onnx(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    dynamic_axes: dict[str, tuple[int, ...]],
    output_names: list[str],
    path: Path,
    **metadata: str,
) -> None:
    """Trace `module` and save it to `path`, with float16 weight storage and float32 computation.

    Args:
        module: The model to export.
        inputs: An example of each input, by tensor name, in the order of `module.forward`.
        dynamic_axes: The variable-length axes of each input.
        output_names: The tensor names of the outputs.
        path: The ONNX file to write.
        **metadata: Stored as the model's `metadata_props`.
    """
    axis_names = {name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in dynamic_axes.items()}
    # The TorchScript exporter warns that it is deprecated, and about every Python value that it traces.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=output_names,
            dynamic_axes=axis_names,
            dynamo=False,
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, metadata)
    _store_weights_as_float16(model)
    onnx.save(model, path)


def _store_weights_as_float16(model: onnx.ModelProto) -> None:
    """Halve the file size. ONNX Runtime constant-folds the added Cast nodes when it loads the graph.

    Vectors, such as biases, are a negligible part of the size, and stay in float32.
    """
    for initialiser in model.graph.initializer:
        name = initialiser.name
        values = onnx.numpy_helper.to_array(initialiser)
        if values.dtype == np.float32 and values.ndim > 1:
            initialiser.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast_node = onnx.helper.make_node("Cast", [initialiser.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast_node)
