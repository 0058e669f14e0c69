"""Building blocks of both nets. onnxruntime fuses Conv, Relu and Add in its blocked layout."""

import torch
from torch import Tensor, nn


class _FullPrecision(nn.Conv2d):
    """In bfloat16, the gradient of a strided depthwise convolution takes a CPU twenty times as long."""

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.float()).to(x.dtype)


def conv(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    kind = _FullPrecision if stride > 1 and groups > 1 else nn.Conv2d
    layers = [
        kind(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    return nn.Sequential(*layers, *([nn.ReLU()] if relu else []))


class Residual(nn.Module):
    """A separable 3x3 convolution, added to its input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        depthwise, mixing = (
            conv(channels, channels, 3, 1, channels, False),
            conv(channels, channels, relu=False),
        )
        self.branch = nn.Sequential(nn.Sequential(depthwise, mixing))
        nn.init.constant_(list(mixing.parameters())[1], 0.3)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = (self.branch(x) + x).relu()
        return result
