"""Train the detector on the packed boxes and YuNet's averaged landmarks."""

import os
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from . import degrade, loop
from .architectures import STRIDES, DetectorNet
from .degrade import sometimes, uniform
from .loop import DEVICE, Losses
from .records import BOX, CONFIRMED, POINTS, SCORE
from .windows import Windows

_FACE_PX = {8: (15, 40), 16: (30, 128), 32: (90, 1000)}
"""The sizes that each stride answers for."""


@cache
def cells(size: int) -> Tensor:
    """For each cell: the x and y that its offsets count from, its stride, and its range of face sizes."""
    rows = [
        (x, y, stride, *_FACE_PX[stride])
        for stride in STRIDES
        for y in range(0, size, stride)
        for x in range(0, size, stride)
    ]
    return torch.tensor(rows, dtype=torch.float32, device=DEVICE)


def assign(faces: Tensor, grid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's nearest face, whether the cell should report it, and whether it should report none."""
    stride, smallest, largest = grid[:, 2, None], grid[:, 3, None], grid[:, 4, None]
    sides = (faces[..., 2:4] - faces[..., :2])[:, None].clamp(min=1e-3)
    sizes = sides.prod(3).sqrt()
    # Strided, padded convolutions centre a cell's view on the pixel at its corner.
    offsets = (grid[:, None, :2] - (faces[..., :2] + faces[..., 2:4])[:, None] / 2).abs()
    distance = offsets.amax(3)
    fits = (sizes >= smallest) & (sizes <= largest) & (faces[:, None, :, SCORE] >= 0)
    reach = torch.maximum(0.7 * stride, 0.22 * sizes).minimum(1.5 * stride)
    nearest, index = torch.where(fits & (distance <= reach), distance, torch.inf).min(2)
    matched = faces.gather(1, index[..., None].expand(-1, -1, faces.shape[2]))
    unlabelled = (faces[:, None, :, SCORE] < 0) & (offsets < sides / 2 + 2).all(3) & (sizes > 1)
    borderline = (sizes > 0.75 * smallest) & (sizes < 1.25 * largest) & ~fits & (distance <= reach)
    positive = nearest.isfinite()
    return matched, positive, ~positive & ~(unlabelled | borderline).any(2)


def detection(output: Tensor, faces: Tensor, grid: Tensor) -> Losses:
    matched, positive, negative = assign(faces, grid)
    origin, stride = grid[:, :2], grid[:, 2:3]
    centres, halves = origin + output[..., 1:3] * stride, output[..., 3:5].clamp(-3, 5).exp() * stride / 2
    low, high = matched[..., BOX].split(2, -1)
    sides = (high - low).clamp(min=1)
    shared = (
        (torch.minimum(centres + halves, high) - torch.maximum(centres - halves, low)).clamp(min=0).prod(2)
    )
    overlap = shared / (4 * halves.prod(2) + sides.prod(2) - shared)
    sizes = sides.prod(2).sqrt()
    box_error = ((centres - (low + high) / 2) / sides).abs().sum(2) + (2 * halves / sides).log().abs().sum(
        2
    ) / 2

    points = origin[:, None] + output[..., 5:].unflatten(2, (5, 2)) * stride[:, None]
    misses = points - matched[..., POINTS].unflatten(2, (5, 2))
    point_error = (misses.square().sum(3) + 0.01).sqrt().mean(2) / sizes
    marked = positive * (matched[..., SCORE] > CONFIRMED) * (sizes / 48).clamp(max=1)

    # A face that YuNet cannot confirm is usually hidden or smeared, and should score less.
    certainty = (0.55 + 0.6 * matched[..., SCORE]).clamp(max=1)
    target = positive * certainty * (overlap.detach() / 0.8).clamp(max=1)
    logits = output[..., 0]
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    focus = torch.where(positive, 1, negative * 3 * logits.detach().sigmoid().clamp(min=0.02))
    total = positive.sum() + 1
    terms = {
        "score": (entropy * focus).sum() / total,
        "box": (box_error * positive).sum() / total,
        "points": (point_error * marked).sum() / (marked.sum() + 1),
    }
    return {"loss": terms["score"] + 1.5 * terms["box"] + 14 * terms["points"], **terms}


def main() -> None:
    args = loop.arguments(__doc__, batch=256).parse_args()
    trainer = loop.Trainer(DetectorNet, args, rate=4e-3, decay=0.03)
    torch.set_float32_matmul_precision("high")
    windows = Windows(args.data, args.batch, trainer.seed)
    workers = max((os.cpu_count() or 1) - 4, 0)
    batches = iter(torch.utils.data.DataLoader(windows, None, num_workers=workers, pin_memory=workers > 0))

    def losses() -> Losses:
        luma, inside, faces = (part.to(DEVICE, non_blocking=True) for part in next(batches))
        count = len(luma)
        view = degrade.relight(luma.float(), 0.3, 5)
        view = degrade.soften(view, sometimes(0.3, 2.2 * uniform(count) ** 2))
        view = degrade.record(view, 0.35) * inside
        with loop.mixed_precision():
            levels = trainer.net(view.contiguous(memory_format=torch.channels_last))
        output = torch.cat([level.flatten(2) for level in levels], 2).mT
        return detection(output, faces, cells(luma.shape[2]))

    trainer.run(losses)


if __name__ == "__main__":
    main()
