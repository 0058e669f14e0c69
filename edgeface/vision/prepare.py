"""Turn the published OpenCV Zoo files into models that onnxruntime runs at any size, and fast."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_Weights = dict[str, NDArray[Any]]

_OPSET = 13
_IR_VERSION = 7


def prepare_yunet(model: bytes) -> bytes:
    """YuNet for any height and width that are multiples of 32."""
    net = onnx.load_from_string(model)
    height, width = net.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    for output in net.graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = f"cells_{output.name.rpartition('_')[2]}"
    del net.graph.value_info[:]
    return bytes(net.SerializeToString())


def prepare_sface(model: bytes) -> bytes:
    """SFace with float weights and `data` as its only input."""
    graph = onnx.load_from_string(model).graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            weights[node.output[0]] = _dequantize(node, weights)
        elif node.op_type == "Reshape" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
        elif node.op_type == "PRelu":
            nodes += _as_convolutions(node, weights)
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    prepared = helper.make_graph(
        nodes,
        "sface",
        [entry for entry in graph.input if entry.name == "data"],
        graph.output,
        [numpy_helper.from_array(value, name) for name, value in weights.items() if name in used],
    )
    net = helper.make_model(prepared, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return bytes(net.SerializeToString())


def _dequantize(node: onnx.NodeProto, weights: _Weights) -> NDArray[Any]:
    settings = {attribute.name: attribute.i for attribute in node.attribute}
    values, scales, zeros = (weights[name].astype(np.float32) for name in node.input)
    axis = settings["axis"]
    blocks = np.arange(values.shape[axis]) // settings["block_size"]
    return np.asarray((values - zeros.take(blocks, axis)) * scales.take(blocks, axis))


def _as_convolutions(node: onnx.NodeProto, weights: _Weights) -> list[onnx.NodeProto]:
    """PRelu as a*x + (1-a)*relu(x), which stays in onnxruntime's blocked memory layout."""
    source, result = node.input[0], node.output[0]
    slopes = weights[node.input[1]].reshape(-1, 1, 1, 1)
    weights[f"{result}.a"], weights[f"{result}.b"] = slopes, 1 - slopes
    return [
        helper.make_node("Relu", [source], [f"{result}.relu"]),
        helper.make_node("Conv", [source, f"{result}.a"], [f"{result}.linear"], group=len(slopes)),
        helper.make_node("Conv", [f"{result}.relu", f"{result}.b"], [f"{result}.bent"], group=len(slopes)),
        helper.make_node("Add", [f"{result}.linear", f"{result}.bent"], [result]),
    ]
