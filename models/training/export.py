"""Write a checkpoint as the ONNX file that ships."""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from edgeface.vision.alignment import EMBEDDING_PX

from .graft import NECKS, GraftedNet
from .prune import PrunedNet

_SMALLEST_QUANTIZED = 8192


class _YunetLayout(nn.Module):
    """A stride's four heads are joined into one of 16 channels, which is a whole block for onnxruntime."""

    def __init__(self, yunet: onnx.GraphProto, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.net = GraftedNet(yunet)
        self.net.load_state_dict(weights)
        self.net.rest.settle()
        feeds = {node.output[0]: node.input[0] for node in yunet.node}
        self.heads = nn.ModuleList()
        for level in range(len(NECKS)):
            names = self.net.rest.raw_heads[level :: len(NECKS)]
            mixing, filtering = nn.Conv2d(64, 16, 1), nn.Conv2d(16, 16, 3, padding=1, groups=16)
            for joined, parts in ((mixing, [feeds[name] for name in names]), (filtering, names)):
                states = [self.net.rest.convolutions[name].state_dict() for name in parts]
                joined.load_state_dict(
                    {key: torch.cat([state[key] for state in states]) for key in states[0]}
                )
            self.heads.append(nn.Sequential(mixing, filtering))

    def forward(self, luma: Tensor) -> list[Tensor]:
        values = self.net(luma)
        maps = (head(values[neck]) for head, neck in zip(self.heads, NECKS, strict=True))
        levels = (one.permute(0, 2, 3, 1).reshape(1, -1, 16).split([1, 1, 4, 10], 2) for one in maps)
        classes, objects, boxes, points = zip(*levels, strict=True)
        return [*(logits.sigmoid() for logits in classes + objects), *boxes, *points]


class _LengthAsQuality(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = PrunedNet()

    def forward(self, luma: Tensor) -> Tensor:
        direction: Tensor
        direction, logit = self.net(luma)
        return direction * torch.sigmoid(logit)


def _trace(
    module: nn.Module, size: int, outputs: list[str], axes: dict[str, dict[int, str]]
) -> onnx.ModelProto:
    file = io.BytesIO()
    torch.onnx.export(
        module.eval(),
        (torch.zeros(1, 1, size, size),),
        file,  # type: ignore[arg-type]
        input_names=["luma"],
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=13,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


def detector(weights: dict[str, Tensor], yunet: onnx.GraphProto) -> onnx.ModelProto:
    module = _YunetLayout(yunet, weights)
    names = [output.name for output in yunet.output]
    axes = {name: {1: f"cells_{name.partition('_')[2]}"} for name in names}
    return _trace(module, 128, names, {"luma": {2: "height", 3: "width"}, **axes})


def embedder(weights: dict[str, Tensor]) -> onnx.ModelProto:
    module = _LengthAsQuality()
    module.net.load_state_dict(weights)
    model = _trace(module, EMBEDDING_PX, ["embedding"], {})
    _store_as_int8(model.graph)
    return model


def _store_as_int8(graph: onnx.GraphProto) -> None:
    """Cast and Mul are folded into float weights on loading, which DequantizeLinear would not be."""
    for tensor in list(graph.initializer):
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.size < _SMALLEST_QUANTIZED:
            continue
        step = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True) / 127 + np.float32(1e-12)
        graph.initializer.remove(tensor)
        graph.initializer.append(
            numpy_helper.from_array(np.rint(values / step).astype(np.int8), f"{name}.int8")
        )
        graph.initializer.append(numpy_helper.from_array(step, f"{name}.step"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.step"], [name]))
        graph.node.insert(
            0, helper.make_node("Cast", [f"{name}.int8"], [f"{name}.float"], to=tensor.data_type)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net", choices=["detector", "embedder"])
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--yunet", type=Path, help="the published file, for the detector")
    args = parser.parse_args()
    weights = torch.load(args.checkpoint, map_location="cpu")["net"]
    model = detector(weights, onnx.load(args.yunet).graph) if args.net == "detector" else embedder(weights)
    onnx.checker.check_model(model)
    onnx.save(model, args.out)


if __name__ == "__main__":
    main()
