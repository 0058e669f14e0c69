"""The embedder's starting point: SFace on luma, with two fifths of its channels and ReLU for PRelu.

Layer by layer, the channels that best predict the next layer are kept, and each 1x1 convolution is
solved by least squares to give SFace's own values from what the pruned layers before it really give.
"""

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeface.vision.prepare import Layer, sface_layers

from .layers import conv

_REPLACED = 4
"""SFace's layers at full resolution, which one strided 5x5 convolution stands in for."""
_WIDTHS = (32, 48, 96, 96, 208, 208, 208, 208, 208, 208, 352, 256)
_STRIDES = (1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1)
_PLACES = 7 * 7
_ROWS = 40_000


class PrunedNet(nn.Module):
    """112x112 luma, 0-255, to a direction in SFace's space and the logit of its expected cosine to SFace's."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(1, _WIDTHS[0], 5, 2))
        for inputs, outputs, stride in zip(_WIDTHS, _WIDTHS[1:], _STRIDES, strict=False):
            self.body.extend([conv(inputs, inputs, 3, stride, inputs), conv(inputs, outputs)])
        self.heads = nn.Linear(_WIDTHS[-1] * _PLACES, 129, bias=False)
        self.norm = nn.BatchNorm1d(129)

    def forward(self, luma: Tensor) -> tuple[Tensor, Tensor]:
        output = self.norm(self.heads(self.body(_standard(luma)).flatten(1)).float())
        direction = output[:, :128]
        return direction / (direction * direction).sum(1, keepdim=True).sqrt(), output[:, 128:]


def _standard(luma: Tensor) -> Tensor:
    """Without exposure and contrast, dark faces need no filters of their own."""
    centred = luma - luma.mean((2, 3), keepdim=True)
    return centred / ((centred * centred).mean((2, 3), keepdim=True) + 4).sqrt()


def _rows(maps: Tensor) -> Tensor:
    rows = maps.permute(0, 2, 3, 1).reshape(-1, maps.shape[1])
    return rows[:: max(len(rows) // _ROWS, 1) | 1].double()


def _solve(source: Tensor, target: Tensor) -> Tensor:
    """(outputs, inputs) weights that best give one map from another, but for a constant."""
    a, b = _rows(source), _rows(target)
    a = a - a.mean(0)
    return torch.linalg.solve(
        a.T @ a + 1e-4 * a.square().sum(0).mean() * torch.eye(a.shape[1]), a.T @ b
    ).T.float()  # type: ignore[no-any-return]


def _choose(maps: Tensor, readers: Tensor, count: int) -> list[int]:
    """Greedily, the channels that explain most of what the next layer reads."""
    residual = torch.cov(_rows(maps).T)
    read, kept = readers.double() @ residual, list[int]()
    for _ in range(count):
        gains = read.square().sum(0) / (residual.diag() + 1e-9)
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        explained = residual[best] / (residual[best, best] + 1e-9)
        read, residual = (
            read - read[:, best, None] * explained,
            residual - residual[:, best, None] * explained,
        )
    return kept


def _apply(layer: Layer, maps: Tensor) -> tuple[Tensor, Tensor]:
    """Before and after the activation."""
    weight, bias = torch.tensor(layer.weight), torch.tensor(layer.bias)
    before = functional.conv2d(maps, weight, bias, layer.stride, weight.shape[-1] // 2, 1, layer.groups)
    return before, functional.prelu(before, torch.tensor(layer.slopes))


def _set(block: nn.Module, weight: Tensor, source: Tensor, wanted: Tensor) -> Tensor:
    """Give a convolution unit filters, and its batch norm the scale and mean of `wanted` after them."""
    convolution, norm, _ = block.children()
    assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    lengths = weight.flatten(1).norm(dim=1) + 1e-9
    convolution.weight.copy_((weight.flatten(1) / lengths[:, None]).view_as(convolution.weight))
    raw = convolution(source)
    spread = raw.std((0, 2, 3)) * lengths + 1e-9
    # The next convolution undoes any scale, so every channel can start at a spread of 1.
    norm.weight.fill_(1)
    norm.bias.copy_((wanted.mean((0, 2, 3)) / spread).clamp(-4, 4))
    return functional.relu(norm(raw))


@torch.no_grad()
def prune(published: bytes, rgb: Tensor, luma: Tensor) -> PrunedNet:
    """From SFace's file and a few hundred aligned faces, in colour and as luma."""
    layers, matrix, offset = sface_layers(onnx.load_from_string(published).graph)
    net, head = PrunedNet().train(), torch.tensor(matrix).view(128, -1, _PLACES)
    theirs, ours = (rgb - 127.5) / 128, _standard(luma)
    for layer in layers[:_REPLACED]:
        theirs = torch.cat([_apply(layer, part)[1] for part in theirs.split(32)])
    for index, width in enumerate(_WIDTHS):
        mixing, *later = layers[_REPLACED + 2 * index :]
        mixed, theirs = _apply(mixing, theirs)
        if later:
            filtered, theirs = _apply(later[0], theirs)
        readers = torch.tensor(later[1].weight).flatten(1) if later else head.permute(0, 2, 1).flatten(0, 1)
        kept = _choose(theirs, readers, width)
        seen = ours if index else functional.unfold(ours, 5, padding=2, stride=2).view(len(ours), 25, 56, 56)
        ours = _set(net.body[2 * index], _solve(seen, mixed[:, kept]), ours, mixed[:, kept])
        if later:
            # A depthwise filter's offset is in SFace's units, so its input has to be too.
            scale = functional.relu(mixed[:, kept]).std((0, 2, 3)) / (ours.std((0, 2, 3)) + 1e-9)
            weight = torch.tensor(later[0].weight)[kept] * scale[:, None, None, None]
            ours = _set(net.body[2 * index + 1], weight, ours, filtered[:, kept])
    weight = torch.einsum("ocp,ck->okp", head, _solve(ours, theirs)).flatten(1)
    net.heads.weight.normal_(0, 0.3)
    net.heads.weight[:128] = 0.3 * weight / weight.std(1, keepdim=True)
    targets = functional.normalize(theirs.flatten(1) @ head.flatten(1).T + torch.tensor(offset)) * 128**0.5
    net.norm.weight.copy_(functional.pad(targets.std(0), (0, 1), value=0.1))
    net.norm.bias.copy_(functional.pad(targets.mean(0), (0, 1), value=1.0))
    return net
