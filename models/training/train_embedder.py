"""Prune SFace, then tune it to predict SFace's embedding of a clean colour face from degraded luma."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgeface.vision.alignment import EMBEDDING_PX

from . import degrade, loop, records
from .degrade import axis, normal, uniform
from .lessons import BlendedFaces, colour_of, luma_of
from .loop import Losses
from .prune import PrunedNet, prune

_PRUNING_FACES = 256
_VALIDATION_FACES = 200
_LEAST_WEIGHT = 0.45


def camera_view(luma: Tensor) -> Tensor:
    """Misaligned, mirrored, lit from a side and cut off by the picture's edge; a third also small and noisy."""
    count = len(luma)
    x, y = axis(EMBEDDING_PX).expand(EMBEDDING_PX, -1), axis(EMBEDDING_PX)[:, None].expand(-1, EMBEDDING_PX)
    error = uniform(count, 0, 0.03)
    zoom, roll = 1 + error * normal(count), error * normal(count)
    across = (x * zoom - y * roll + error * normal(count)) * normal(count).sign()
    grid = torch.cat([across, y * zoom + x * roll + error * normal(count)], 1).permute(0, 2, 3, 1)
    view = functional.grid_sample(luma, grid, padding_mode="border", align_corners=False)
    view = 255 * (view / 255 + 1e-4) ** (0.2 * normal(count)).exp() * (0.2 * normal(count) * x).exp()
    third, side = count // 3, int(torch.randint(28, 80, ()))
    small = functional.interpolate(degrade.relight(view[:third], uniform(third), 4), side, mode="area")
    small = small + torch.randn_like(small) * uniform(third, 0, 5)
    view[:third] = functional.interpolate(small, EMBEDDING_PX, mode="bilinear")
    inside = (x.abs() < uniform(count, 0.7, 1.1)) & (y > -uniform(count, 0.65, 1.2))
    return view.clamp(0, 255) * (inside | (uniform(count) > 0.3))


def distillation(directions: Tensor, logits: Tensor, targets: Tensor) -> Losses:
    """Match each target, and its likeness to the other targets, and say how well that went."""
    cosines = (directions * targets).sum(1)
    trust = 0.5 + logits[:, 0].detach().sigmoid()
    trust = trust / trust.mean()
    # Regression alone drifts towards the commonest faces, which makes strangers look alike.
    pairs = ((directions @ directions.T - targets @ targets.T).square().mean(1) * trust).mean()
    matching = ((1 - cosines) * trust).mean()
    calibration = functional.binary_cross_entropy_with_logits(logits[:, 0], cosines.detach().clamp(0, 1))
    return {"loss": matching + 8 * pairs + 0.3 * calibration, "cosine": cosines.mean(), "pairs": pairs.sqrt()}


def main() -> None:
    parser = loop.arguments(__doc__, batch=32)
    parser.add_argument("--sface", type=Path, required=True, help="the published file")
    args = parser.parse_args()
    published = args.sface.read_bytes()
    crops = records.read(loop.packed(args.data, "crops"), colour=True)
    crops = [crop for crop in crops if crop.weight > _LEAST_WEIGHT]
    crops = [crops[place] for place in np.random.default_rng(0).permutation(len(crops))]
    unseen, crops = crops[:_VALIDATION_FACES], crops[_VALIDATION_FACES:]
    first = colour_of(crops[:_PRUNING_FACES])
    begun = args.checkpoint.exists() or args.start_from
    make = PrunedNet if begun else partial(prune, published, first, luma_of(first))
    trainer = loop.Trainer(make, args, rate=1.6e-3, decay=0.03)
    faces = BlendedFaces(crops, published, args.batch)
    unseen_rgb = colour_of(unseen).to(loop.DEVICE)
    unseen_luma, unseen_targets = (
        luma_of(unseen_rgb),
        torch.cat([faces.teacher(part) for part in unseen_rgb.split(8)]),
    )
    student = torch.compile(trainer.net)

    def losses() -> Losses:
        luma, targets = faces.draw(args.batch)
        view = camera_view(luma)
        with loop.mixed_precision():
            directions, logits = student(view)
        return distillation(directions, logits, targets)

    @torch.no_grad()
    def validate() -> Losses:
        directions, _ = trainer.net.eval()(unseen_luma)
        trainer.net.train()
        return {"unseen": (directions * unseen_targets).sum(1).mean()}

    trainer.run(losses, validate)


if __name__ == "__main__":
    main()
