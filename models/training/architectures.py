"""The two nets. They use only Conv, Relu and Add, which onnxruntime fuses in its blocked layout."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDES = (8, 16, 32)
EMBEDDER_PX = 64


def conv(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    layers = [
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    return nn.Sequential(*layers, *([nn.ReLU()] if relu else []))


def separable(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True
) -> nn.Sequential:
    return nn.Sequential(
        conv(inputs, inputs, kernel, stride, inputs, False), conv(inputs, outputs, relu=relu)
    )


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module, relu: bool = False) -> None:
        super().__init__()
        self.branch = nn.Sequential(*layers)
        self.after = nn.ReLU() if relu else nn.Identity()
        norms = [layer for layer in self.branch.modules() if isinstance(layer, nn.BatchNorm2d)]
        nn.init.constant_(norms[-1].weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.after(self.branch(x) + x)
        return result


def inverted(channels: int, wide: int) -> Residual:
    return Residual(conv(channels, wide), conv(wide, wide, 3, groups=wide), conv(wide, channels, relu=False))


def light(channels: int, kernel: int = 3) -> Residual:
    return Residual(separable(channels, channels, kernel, relu=False), relu=True)


class DetectorNet(nn.Module):
    """Luma 0-255 to one map a stride, of 15 channels: the score's logit, the box and the landmarks."""

    def __init__(self) -> None:
        super().__init__()
        self.to_8 = nn.Sequential(conv(1, 16, 5, 4), conv(16, 32, 3, 2), light(32), light(32))
        self.to_16 = nn.Sequential(separable(32, 64, 3, 2), *(light(64) for _ in range(4)))
        self.to_32 = nn.Sequential(separable(64, 96, 3, 2), light(96), light(96, 5), light(96, 5))
        self.from_32, self.from_16 = conv(96, 64, relu=False), conv(64, 32, relu=False)
        self.mix_16, self.mix_8 = nn.Sequential(light(64), light(64)), light(32)
        self.heads = nn.ModuleList(nn.Conv2d(channels, 15, 1) for channels in (32, 64, 96))
        for name, parameter in self.heads.named_parameters():
            parameter.data *= 0.1
            if name.endswith("bias"):
                parameter.data[0] = -4

    def forward(self, luma: Tensor) -> list[Tensor]:
        fine = self.to_8(luma)
        middle = self.to_16(fine)
        coarse = self.to_32(middle)
        middle = self.mix_16(middle + functional.interpolate(self.from_32(coarse), scale_factor=2.0))
        fine = self.mix_8(fine + functional.interpolate(self.from_16(middle), scale_factor=2.0))
        with torch.autocast(luma.device.type, enabled=False):
            return [head(x.float()) for head, x in zip(self.heads, (fine, middle, coarse), strict=True)]


class EmbedderNet(nn.Module):
    """Luma 0-255 to a direction in SFace's space, and the logit of its expected cosine to SFace's own."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv(1, 32, 5, 2),
            conv(32, 64, 3, 2),
            *(inverted(64, 128) for _ in range(2)),
            conv(64, 128, 3, 2, relu=False),
            *(inverted(128, 384) for _ in range(6)),
            conv(128, 256, 3, 2, relu=False),
            *(inverted(256, 768) for _ in range(3)),
            conv(256, 384),
        )
        self.head = nn.Linear(384 * (EMBEDDER_PX // 16) ** 2, 129, bias=False)
        self.norm = nn.BatchNorm1d(129)

    def forward(self, luma: Tensor) -> tuple[Tensor, Tensor]:
        # Standardising each face removes exposure and contrast, so dark faces need no filters of their own.
        centred = luma - luma.mean((2, 3), keepdim=True)
        standard = centred / ((centred * centred).mean((2, 3), keepdim=True) + 4).sqrt()
        output = self.norm(self.head(self.body(standard).flatten(1)).float())
        direction = output[:, :128]
        return direction / (direction * direction).sum(1, keepdim=True).sqrt(), output[:, 128:]
