"""An ONNX graph with its large weight matrices rounded to 8 bits."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lineside.recording import Array

# For each kind of layer, the axis of its weights along which the outputs lie.
_OUTPUT_AXES = {"MatMul": -1, "Gemm": 0, "Conv": 0, "LSTM": 1, "GRU": 1}
# Smaller matrices save little, and in I-Swin they would double the error.
_FEWEST_WEIGHTS, _LEAST_SHARE = 1024, 0.005
_STEPS = 127


def in_int8(graph: bytes) -> bytes:
    """The graph with one scale for each output of a layer, in standard ``DequantizeLinear`` nodes.

    OpenVINO rounds the activations as it runs, where that is faster, so no data is needed here.
    """
    model = onnx.load_from_string(graph)
    nodes, tensors = model.graph.node, model.graph.initializer
    axes = {
        name: _OUTPUT_AXES[node.op_type]
        for node in nodes
        if node.op_type in _OUTPUT_AXES
        for name in node.input[1:3]
    }
    fewest = max(_FEWEST_WEIGHTS, _LEAST_SHARE * sum(np.prod(tensor.dims) for tensor in tensors))
    for tensor in list(tensors):
        name = tensor.name
        if name not in axes or len(tensor.dims) < 2 or np.prod(tensor.dims) < fewest:
            continue
        axis = axes[name] % len(tensor.dims)
        parts = dict(zip(("int8", "scale", "zero"), _rounded(tensor, axis), strict=True))
        stored = [numpy_helper.from_array(part, f"{name}.{kind}") for kind, part in parts.items()]
        tensor.CopyFrom(stored[0])
        tensors.extend(stored[1:])
        inputs = [one.name for one in stored]
        nodes.insert(0, helper.make_node("DequantizeLinear", inputs, [name], axis=axis))
    return model.SerializeToString()


def _rounded(tensor: onnx.TensorProto, axis: int) -> tuple[Array, Array, Array]:
    weights = numpy_helper.to_array(tensor)
    others = tuple(other for other in range(weights.ndim) if other != axis)
    scale = np.maximum(np.abs(weights).max(axis=others, keepdims=True), 1e-30) / _STEPS
    return np.rint(weights / scale).astype(np.int8), scale.ravel(), np.zeros(scale.size, np.int8)
