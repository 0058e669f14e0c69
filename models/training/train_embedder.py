"""Distil SFace: from the degraded luma of a face, predict SFace's embedding of the clean colour image."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from edgeface.vision.alignment import EMBEDDING_PX

from . import degrade, loop, records
from .architectures import EMBEDDER_PX, EmbedderNet
from .degrade import axis, normal, sometimes, uniform
from .loop import DEVICE, Losses
from .morphs import Morphs
from .teacher import Teacher

_VIEWS_A_FACE = 4
_POOL_BATCHES = 1000
_VALIDATION_ONE_IN = 60
_DEGRADED_SHARE = 0.45


def luma_of(rgb: Tensor) -> Tensor:
    return 0.299 * rgb[:, :1] + 0.587 * rgb[:, 1:2] + 0.114 * rgb[:, 2:]


def camera_view(luma: Tensor) -> Tensor:
    """A face as the embedder may get it: misaligned, mirrored, hidden in part, badly lit or blurred."""
    count = len(luma)
    harsh = (uniform(count) < _DEGRADED_SHARE).float()
    x, y = axis(EMBEDDER_PX).expand(EMBEDDER_PX, -1), axis(EMBEDDER_PX)[:, None].expand(-1, EMBEDDER_PX)
    error = uniform(count, 0, 0.022) * (1 + harsh)
    zoom, roll = 1 + error * normal(count), error * normal(count)
    across = (x * zoom - y * roll + error * normal(count)) * normal(count).sign()
    grid = torch.cat([across, y * zoom + x * roll + error * normal(count)], 1).permute(0, 2, 3, 1)
    view = functional.grid_sample(luma, grid, padding_mode="border", align_corners=False)

    patch = ((x - uniform(count, -1, 1)) / uniform(count, 0.2, 0.6)) ** 4
    patch = patch + ((y - uniform(count, -1, 1)) / uniform(count, 0.15, 0.6)) ** 4
    mask = (x / 0.7) ** 4 + ((y - uniform(count, 0.65, 0.85)) / 0.55) ** 2
    hidden = (torch.where(uniform(count) < 0.25, mask, patch) < 1) & (uniform(count) < 0.2 * harsh)
    cover = uniform(count, 10, 240) + degrade.field(count, 1, 9, EMBEDDER_PX) * uniform(count, 0, 30)
    view = degrade.relight(torch.where(hidden, cover.clamp(0, 255), view), 0.5 * harsh, 4)
    sigma = uniform(count, 0, 0.5) + sometimes(0.55 * harsh, 2.2 * uniform(count) ** 2)
    view = degrade.soften(view, sigma)
    crisp = sometimes(0.25, uniform(count))
    view = view + crisp * (view - functional.avg_pool2d(view, 3, 1, 1, count_include_pad=False))
    return degrade.record(view.clamp(0, 255), 0.5 * harsh)


class Pool:
    """The latest faces and their targets. Asking SFace is costly, so each is used several times."""

    def __init__(self, size: int) -> None:
        self._luma = torch.zeros(size, 1, EMBEDDING_PX, EMBEDDING_PX, dtype=torch.uint8, device=DEVICE)
        self._targets = torch.zeros(size, 128, device=DEVICE)
        self._added = 0

    def add(self, rgb: Tensor, targets: Tensor) -> None:
        places = torch.arange(self._added, self._added + len(rgb), device=DEVICE) % len(self._luma)
        self._luma[places], self._targets[places] = luma_of(rgb).round().byte(), targets
        self._added += len(rgb)

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        places = torch.randint(min(self._added, len(self._luma)), (count,), device=DEVICE)
        return self._luma[places].float(), self._targets[places]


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
    parser = loop.arguments(__doc__, batch=1024)
    parser.add_argument("--sface", type=Path, required=True, help="the published file")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    args = parser.parse_args()
    trainer = loop.Trainer(EmbedderNet, args, rate=3e-3, decay=0.05)
    torch.set_float32_matmul_precision("high")
    crops = records.read(loop.packed(args.data, "crops"), colour=True)
    morphs = Morphs([crop for index, crop in enumerate(crops) if index % _VALIDATION_ONE_IN])
    precision = torch.float16 if DEVICE.type == "cuda" else torch.float32
    teacher = Teacher(args.sface.read_bytes())
    teacher.to(DEVICE, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
    unseen = Morphs(crops[::_VALIDATION_ONE_IN]).real()
    unseen_targets = teacher(unseen)
    unseen = functional.interpolate(luma_of(unseen), size=EMBEDDER_PX, mode="bilinear")
    label, student = (torch.compile(net, disable=not args.compile) for net in (teacher, trainer.net))
    fresh = args.batch // _VIEWS_A_FACE
    pool = Pool(fresh * _POOL_BATCHES)

    def refill() -> None:
        faces = morphs.draw(fresh)
        pool.add(faces, label(faces))

    def losses() -> Losses:
        refill()
        luma, targets = pool.draw(args.batch)
        view = camera_view(luma)
        with loop.mixed_precision():
            directions, logits = student(view)
        return distillation(directions, logits, targets)

    @torch.no_grad()
    def validate() -> Losses:
        directions, logits = trainer.net.eval()(unseen)
        trainer.net.train()
        return {"unseen": (directions * unseen_targets).sum(1).mean(), "claimed": logits.sigmoid().mean()}

    for _ in range(fresh // 4):
        refill()
    trainer.run(losses, validate)


if __name__ == "__main__":
    main()
