"""Turn the published OpenCV Zoo files into models that onnxruntime runs at any size, and fast."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from edgeface.picture import Floats

_OPSET = 13
_RUNTIME_DOMAIN = "com.microsoft"
_IR_VERSION = 7
_FLOAT_LAYERS = 9
"""SFace's first layers have the widest ranges, and lose the most as bytes."""
_BYTE_ZERO = np.uint8(128)
_SUMMED_WEIGHT_LEVELS = 64
"""AVX2 adds two products in 16 bits, and 2 * 255 * 64 just fits."""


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


def prepare_sface(model: bytes, ranges: Floats | None = None) -> bytes:
    """SFace with `data` as its only input, and without PRelu, which onnxruntime runs slowly.

    Without `ranges` it answers as published. With them (the shipped sface-ranges.npy: each channel's
    largest activation) its later layers work on bytes, which only the CPU provider supports.
    """
    published = onnx.load_from_string(model).graph
    layers, matrix, offset = sface_layers(published)
    graph = _Graph()
    x = _Tensor(graph.add("Sub", "data", np.float32(127.5)), np.full(3, 1 / 128, np.float32))
    for layer in layers if ranges is None else layers[:_FLOAT_LAYERS]:
        x = _float_layer(graph, x, layer)
    if ranges is None:
        weight = _unscaled(matrix, x)
        graph.add("Gemm", graph.add("Flatten", x.name), weight, offset, transB=1)
    else:
        units = np.split(
            (ranges.astype(float) / 127).astype(np.float32),
            np.cumsum([len(layer.bias) for layer in layers[:-1]]),
        )
        x = _to_bytes(graph, x, units[_FLOAT_LAYERS - 1])
        for layer, unit in zip(layers[_FLOAT_LAYERS:], units[_FLOAT_LAYERS:], strict=True):
            x = _byte_layer(graph, x, layer, unit)
        levels, steps = _quantize(_unscaled(matrix, x), _SUMMED_WEIGHT_LEVELS)
        sums = graph.add("MatMulInteger", graph.add("Flatten", x.name), levels.T, _BYTE_ZERO)
        graph.add("Add", graph.add("Mul", graph.add("Cast", sums, to=onnx.TensorProto.FLOAT), steps), offset)
    graph.nodes[-1].output[0] = published.output[0].name
    inputs = [entry for entry in published.input if entry.name == "data"]
    whole = helper.make_graph(graph.nodes, "sface", inputs, published.output, graph.constants)
    opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
    net = helper.make_model(whole, opset_imports=opsets, ir_version=_IR_VERSION)
    return bytes(net.SerializeToString())


def sface_layers(graph: onnx.GraphProto) -> tuple[list[Layer], Floats, Floats]:
    """SFace's convolutions, then its last matrix and offset, with the batch norms folded in.

    The first layer takes (RGB - 127.5) / 128.
    """
    weights = float_weights(graph)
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


def float_weights(graph: onnx.GraphProto) -> dict[str, Floats]:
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


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """Append a node and name its output. Each input is an earlier output's name, or a constant."""
        name = f"{operator}_{len(self.nodes)}"
        names = [one if isinstance(one, str) else f"{name}.{index}" for index, one in enumerate(inputs)]
        for one, own in zip(inputs, names, strict=True):
            if not isinstance(one, str):
                self.constants.append(numpy_helper.from_array(np.asarray(one), own))
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name


@dataclass(frozen=True)
class _Tensor:
    """A value in the new graph. Times `unit`, channel by channel, it is the published net's value."""

    name: str
    unit: Floats


def _unscaled(matrix: Floats, x: _Tensor) -> Floats:
    return matrix * x.unit.repeat(matrix.shape[1] // len(x.unit))


def _between(layer: Layer, source: Floats, result: Floats) -> tuple[Floats, Floats, dict[str, Any]]:
    """The weight, bias and attributes of a layer's convolution, from one set of units to another."""
    weight = layer.weight * (_per_output(source) if layer.groups > 1 else source[:, None, None])
    shape = {"group": layer.groups, "strides": [layer.stride] * 2, "pads": [weight.shape[2] // 2] * 4}
    return weight / _per_output(result), layer.bias / result, shape


def _float_layer(graph: _Graph, x: _Tensor, layer: Layer) -> _Tensor:
    """With slope a and b = 1 - a, PRelu is sign(b) * (relu(z) + z * a / b), where z = |b| * x.

    That is a Relu and a depthwise convolution with a fused Add, which keep onnxruntime's blocked layout.
    """
    bends = (1 - layer.slopes).astype(np.float32)
    weight, bias, shape = _between(layer, x.unit, np.reciprocal(np.abs(bends)))
    z = graph.add("Conv", x.name, weight, bias, **shape)
    bent = graph.add("Relu", z)
    linear = graph.add("Conv", z, _per_output(layer.slopes / bends), group=len(bends))
    return _Tensor(graph.add("Add", linear, bent), np.sign(bends))


def _to_bytes(graph: _Graph, x: _Tensor, unit: Floats) -> _Tensor:
    scaled = graph.add("Conv", x.name, _per_output(x.unit / unit), group=len(unit))
    return _Tensor(graph.add("QuantizeLinear", scaled, np.float32(1), _BYTE_ZERO), unit)


def _byte_layer(graph: _Graph, x: _Tensor, layer: Layer, unit: Floats) -> _Tensor:
    """With slope a, PRelu is x + relu((a - 1) * x) if a <= 1, and otherwise the same of -x, negated.

    Bytes whose zero is 0 saturate, which is that relu. Max would do too, but JetPack's onnxruntime has
    none for bytes.
    """
    one = np.float32(1)

    def convolve(source: str, weight: Floats, bias: Floats, shape: dict[str, Any], zero: np.uint8) -> str:
        levels, steps = _quantize(weight, 127 if shape["group"] > 1 else _SUMMED_WEIGHT_LEVELS)
        shift = np.rint(bias / steps).astype(np.int32)
        constants = one, _BYTE_ZERO, levels, steps, np.int8(0), one, zero, shift
        return graph.add("QLinearConv", source, *constants, **shape)

    unit = np.where(layer.slopes > 1, -unit, unit)
    z = convolve(x.name, *_between(layer, x.unit, unit), _BYTE_ZERO)
    bend = convolve(z, _per_output(layer.slopes - 1), np.zeros_like(unit), {"group": len(unit)}, np.uint8(0))
    inputs = z, one, _BYTE_ZERO, bend, one, np.uint8(0), one, _BYTE_ZERO
    return _Tensor(graph.add("QLinearAdd", *inputs, domain=_RUNTIME_DOMAIN), unit)


def _quantize(weight: Floats, most: int) -> tuple[NDArray[np.int8], Floats]:
    rows = weight.reshape(len(weight), -1)
    steps = (np.maximum(np.abs(rows).max(1), 1e-6) / most).astype(np.float32)
    return np.rint(rows / steps[:, None]).astype(np.int8).reshape(weight.shape), steps
