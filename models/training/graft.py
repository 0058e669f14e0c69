"""The detector: a light luma stem of our own, grafted on a copy of YuNet's layers from stride 8 on.

YuNet spends three quarters of its time before that point.
"""

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from .layers import Residual, conv

JOINT = "206"
"""YuNet's first tensor at stride 8."""
NECKS = ("256", "246", "236")
"""The features that its heads read, at strides 8, 16 and 32."""
_COPIED_RATE = 0.1


class GraftedNet(nn.Module):
    """Luma 0-255 to each of YuNet's tensors from the joint on, by name, up to the heads' raw maps."""

    def __init__(self, yunet: onnx.GraphProto) -> None:
        super().__init__()
        # Even kernels centre each cell where YuNet's pooling does.
        self.stem = nn.Sequential(
            *(nn.Conv2d(1, 16, 8, 4, 2, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 4, 2, 1, bias=False), nn.BatchNorm2d(32), nn.ReLU()),
            Residual(32),
            Residual(32),
            conv(32, 64),
        )
        first = self.stem[0]
        assert isinstance(first, nn.Conv2d)
        first.weight.data[2:] -= first.weight.data[2:].mean((2, 3), keepdim=True)
        self.rest = YunetCopy(yunet, JOINT)

    def forward(self, luma: Tensor) -> dict[str, Tensor]:
        values: dict[str, Tensor] = self.rest(self.stem(luma))
        return values


class YunetCopy(nn.Module):
    """From the tensor named `start` to each later one, by name, up to the heads' raw maps."""

    def __init__(self, yunet: onnx.GraphProto, start: str) -> None:
        super().__init__()
        weights = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in yunet.initializer}
        self._start = start
        known, self._nodes, self.convolutions = {start}, [], nn.ModuleDict()
        for node in yunet.node:
            if node.op_type != "Transpose" and node.input[0] in known:
                known.add(node.output[0])
                self._nodes.append(node)
                if node.op_type == "Conv":
                    self.convolutions[node.output[0]] = _Copied(
                        node, weights[node.input[1]], weights[node.input[2]]
                    )
        self.raw_heads = [node.input[0] for node in yunet.node if node.op_type == "Transpose"]
        """In the order of YuNet's outputs."""

    def settle(self) -> None:
        """Fold the learned changes into plain convolutions, once training is over."""
        for name, layer in list(self.convolutions.items()):
            assert isinstance(layer, _Copied)
            self.convolutions[name] = layer.plain()

    def forward(self, first: Tensor) -> dict[str, Tensor]:
        values = {self._start: first}
        for node in self._nodes:
            x, name = values[node.input[0]], node.output[0]
            match node.op_type:
                case "Conv":
                    values[name] = self.convolutions[name](x)
                case "Relu":
                    values[name] = functional.relu(x)
                case "MaxPool":
                    values[name] = functional.max_pool2d(x, 2)
                case "Resize":
                    values[name] = functional.interpolate(x, scale_factor=2.0)
                case "Add":
                    values[name] = x + values[node.input[1]]
        return values


class _Copied(nn.Module):
    """One of YuNet's convolutions. It has no batch norm, so it learns a small change, scaled to each filter."""

    weight: Tensor
    bias: Tensor

    def __init__(self, node: onnx.NodeProto, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
        self._groups, self._stride = attributes["group"], attributes["strides"][0]
        self.register_buffer("weight", weight)
        self.register_buffer("bias", bias)
        self.change, self.shift = (
            nn.Parameter(torch.zeros(weight.numel())),
            nn.Parameter(torch.zeros_like(bias)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(
            x, *self._changed(), self._stride, self.weight.shape[-1] // 2, 1, self._groups
        )

    def plain(self) -> nn.Conv2d:
        outputs, inputs, kernel, _ = self.weight.shape
        layer = nn.Conv2d(inputs * self._groups, outputs, kernel, self._stride, kernel // 2, 1, self._groups)
        layer.load_state_dict(dict(zip(("weight", "bias"), self._changed(), strict=True)))
        return layer

    def _changed(self) -> tuple[Tensor, Tensor]:
        scale = _COPIED_RATE * self.weight.square().mean((1, 2, 3), keepdim=True).sqrt()
        return self.weight + scale * self.change.view(
            self.weight.shape
        ), self.bias + _COPIED_RATE * self.shift
