"""SFace as a torch module, so that it can label each new training image on the GPU."""

import onnx
import torch
from torch import Tensor, nn

from edgeface.vision.prepare import sface_layers


class Teacher(nn.Module):
    """RGB 0-255 to the unit mean of SFace's embeddings of a face and of its mirror image."""

    def __init__(self, published: bytes) -> None:
        super().__init__()
        layers, matrix, offset = sface_layers(onnx.load_from_string(published).graph)
        self.body = nn.Sequential()
        for layer in layers:
            outputs, inputs, kernel, _ = layer.weight.shape
            conv = nn.Conv2d(
                inputs * layer.groups, outputs, kernel, layer.stride, kernel // 2, 1, layer.groups
            )
            conv.load_state_dict({"weight": torch.tensor(layer.weight), "bias": torch.tensor(layer.bias)})
            bend = nn.PReLU(outputs)
            bend.load_state_dict({"weight": torch.tensor(layer.slopes)})
            self.body.extend([conv, bend])
        self.head = nn.Linear(*matrix.shape[::-1])
        self.head.load_state_dict({"weight": torch.tensor(matrix), "bias": torch.tensor(offset)})
        self.requires_grad_(False)

    def forward(self, rgb: Tensor) -> Tensor:
        both = (torch.cat([rgb, rgb.flip(3)]) - 127.5) / 128
        both = both.to(self.head.weight.dtype, memory_format=torch.channels_last)
        units = nn.functional.normalize(self.head(self.body(both).flatten(1)).float())
        return nn.functional.normalize(units[: len(rgb)] + units[len(rgb) :])
