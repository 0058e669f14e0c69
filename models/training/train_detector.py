"""Teach the grafted detector, on degraded luma, to give YuNet's features and answers for the clean window."""

from functools import partial
from pathlib import Path

import onnx
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from . import degrade, loop
from .degrade import sometimes, uniform
from .graft import JOINT, NECKS, GraftedNet, YunetCopy
from .loop import DEVICE, Losses
from .windows import Windows

_STEM_ONLY = 0.15
"""The share of the schedule in which only the stem learns."""


def _error(ours: Tensor, theirs: Tensor) -> Tensor:
    return (ours - theirs).square().mean() / theirs.square().mean()


def answers(ours: list[Tensor], theirs: list[Tensor]) -> Losses:
    """From the twelve raw heads. Boxes and landmarks count where YuNet sees a face, in units of its size."""

    def kinds(heads: list[Tensor]) -> list[Tensor]:
        return [
            torch.cat([level.flatten(2) for level in heads[first : first + 3]], 2) for first in (0, 3, 6, 9)
        ]

    (classes, objects, boxes, points), (their_classes, their_objects, their_boxes, their_points) = (
        kinds(ours),
        kinds(theirs),
    )
    faces = their_objects.sigmoid()
    total = faces.sum() + 1
    entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    doubt = entropy(objects, faces) - entropy(their_objects, faces)
    score = (doubt + 0.3 * faces * (classes - their_classes).abs()).sum() / total
    sides = their_boxes[:, 2:].mean(1, keepdim=True).exp().clamp(min=2)
    box = (faces * (boxes - their_boxes).abs().mean(1, keepdim=True)).sum() / total
    marks = (faces * (points - their_points).abs().mean(1, keepdim=True) / sides).sum() / total
    return {"score": score, "box": box, "points": marks}


def main() -> None:
    parser = loop.arguments(__doc__, batch=16)
    parser.add_argument("--yunet", type=Path, required=True, help="the published file")
    parser.add_argument("--loaders", type=int, default=0, help="processes that cut windows; for a GPU")
    args = parser.parse_args()
    yunet = onnx.load(args.yunet).graph
    trainer = loop.Trainer(partial(GraftedNet, yunet), args, rate=1e-2, decay=0.0)
    net, teacher = trainer.net, YunetCopy(yunet, yunet.input[0].name)
    assert isinstance(net, GraftedNet)
    teacher.settle()
    teacher.requires_grad_(False).to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    windows = Windows(args.data, args.batch, trainer.seed)
    batches = iter(DataLoader(windows, batch_size=None, num_workers=args.loaders))

    def losses() -> Losses:
        settled = trainer.progress > _STEM_ONLY
        view, inside = (part.to(DEVICE).float() for part in next(batches))
        theirs = teacher((view * inside).expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last))
        hard = len(view) // 4 if settled else 0
        if hard:
            soft = degrade.soften(
                degrade.relight(view[:hard], 0.4, 5), sometimes(0.3, 1.5 * uniform(hard) ** 2)
            )
            view[:hard] = degrade.record(soft, 0.5)
        view = (view * inside).contiguous(memory_format=torch.channels_last)
        if not settled:
            return {"loss": _error(net.stem(view), theirs[JOINT])}
        values = net(view)
        stem = _error(values[JOINT][hard:], theirs[JOINT][hard:])
        necks = torch.stack([_error(values[name], theirs[name]) for name in NECKS]).mean()
        terms = answers(*([maps[name] for name in teacher.raw_heads] for maps in (values, theirs)))
        loss = stem + 2 * necks + terms["score"] + terms["box"] + 12 * terms["points"]
        return {"loss": loss, "stem": stem, "necks": necks, **terms}

    trainer.run(losses)


if __name__ == "__main__":
    main()
