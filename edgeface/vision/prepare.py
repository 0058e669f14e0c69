"""Turn the published OpenCV Zoo files into models that onnxruntime runs at any size, and fast."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgeface.picture import Floats

_OPSET = 13
_IR_VERSION = 7
_LEAST_BEND = 1e-3


@dataclass(frozen=True)
class Layer:
    """A convolution, padded to keep its size, and the slopes of the PRelu after it."""

    weight: Floats
    bias: Floats
    slopes: Floats
    stride: int
    groups: int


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
    """SFace with float weights, `data` as its only input, and no PRelu.

    A PRelu makes onnxruntime leave its blocked memory layout. With slope a and b = 1 - a it equals
    sign(b) * (relu(z) + z * a / b), where z = |b| * x. The layer before takes the factor |b| and the
    layer after takes the sign, which leaves a Relu and a depthwise 1x1 convolution with a fused Add.
    """
    published = onnx.load_from_string(model).graph
    layers, matrix, offset = sface_layers(published)
    nodes: list[onnx.NodeProto] = []
    tensors: list[onnx.TensorProto] = []

    def add(operator: str, sources: list[str], *constants: Floats, **attributes: Any) -> str:
        name = f"{operator}_{len(nodes)}"
        names = [f"{name}.{index}" for index in range(len(constants))]
        tensors.extend(map(numpy_helper.from_array, constants, names))
        nodes.append(helper.make_node(operator, sources + names, [name], **attributes))
        return name

    x = add("Sub", ["data"], np.array(127.5, np.float32))
    signs = np.full(3, 1 / 128, np.float32)
    for layer in layers:
        bends = np.where(np.abs(1 - layer.slopes) < _LEAST_BEND, np.float32(_LEAST_BEND), 1 - layer.slopes)
        weight = layer.weight * _per_output(np.abs(bends))
        weight *= _per_output(signs) if layer.groups > 1 else signs[:, None, None]
        shape = {"strides": [layer.stride] * 2, "pads": [weight.shape[2] // 2] * 4}
        z = add("Conv", [x], weight, layer.bias * np.abs(bends), group=layer.groups, **shape)
        bent = add("Relu", [z])
        x = add("Add", [add("Conv", [z], _per_output(layer.slopes / bends), group=len(bends)), bent])
        signs = np.sign(bends)
    add("Gemm", [add("Flatten", [x])], matrix * signs.repeat(matrix.shape[1] // len(signs)), offset, transB=1)
    nodes[-1].output[0] = published.output[0].name
    inputs = [entry for entry in published.input if entry.name == "data"]
    graph = helper.make_graph(nodes, "sface", inputs, published.output, tensors)
    net = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return bytes(net.SerializeToString())


def sface_layers(graph: onnx.GraphProto) -> tuple[list[Layer], Floats, Floats]:
    """SFace's convolutions, then its last matrix and offset, with the batch norms folded in.

    The first layer takes (RGB - 127.5) / 128.
    """
    weights = _float_weights(graph)
    nodes = {
        kind: [node for node in graph.node if node.op_type == kind] for kind in ("Conv", "PRelu", "Gemm")
    }
    *norms, (before_gain, before_shift), (after_gain, after_shift) = (
        _gain_and_shift(node, weights) for node in graph.node if node.op_type == "BatchNormalization"
    )
    layers = []
    for conv, (gain, shift), prelu in zip(nodes["Conv"], norms, nodes["PRelu"], strict=True):
        weight, slopes = weights[conv.input[1]] * _per_output(gain), weights[prelu.input[1]].ravel()
        stride, groups = (
            helper.get_node_attr_value(conv, "strides")[0],
            helper.get_node_attr_value(conv, "group"),
        )
        layers.append(Layer(weight, shift, slopes, stride, groups))
    matrix, offset = (weights[name] for name in nodes["Gemm"][0].input[1:])
    places = matrix.shape[1] // len(before_gain)
    offset = (offset + matrix @ before_shift.repeat(places)) * after_gain + after_shift
    return layers, matrix * before_gain.repeat(places) * after_gain[:, None], offset


def _per_output(values: Floats) -> Floats:
    return values.reshape(-1, 1, 1, 1)


def _float_weights(graph: onnx.GraphProto) -> dict[str, Floats]:
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            values, scales, zeros = (weights[name].astype(np.float32) for name in node.input)
            axis = helper.get_node_attr_value(node, "axis")
            blocks = np.arange(values.shape[axis]) // helper.get_node_attr_value(node, "block_size")
            weights[node.output[0]] = (values - zeros.take(blocks, axis)) * scales.take(blocks, axis)
        elif node.op_type == "Reshape":
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
    return weights


def _gain_and_shift(norm: onnx.NodeProto, weights: dict[str, Floats]) -> tuple[Floats, Floats]:
    gamma, beta, mean, variance = (weights[name] for name in norm.input[1:])
    gain = gamma / np.sqrt(variance + np.float32(helper.get_node_attr_value(norm, "epsilon")))
    return gain, beta - mean * gain
