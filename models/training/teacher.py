"""SFace as a torch module, so that it can label each new training image."""

import onnx
import torch
from torch import Tensor, nn

from edgeface.vision.prepare import sface_layers


class Teacher(nn.Module):
    """RGB 0-255 to SFace's unit embedding."""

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
        scaled = ((rgb - 127.5) / 128).to(self.head.weight.dtype, memory_format=torch.channels_last)
        return nn.functional.normalize(self.head(self.body(scaled).flatten(1)).float())
