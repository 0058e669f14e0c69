"""New identities, made by warping real faces of one pose to a common shape and blending their parts."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgeface.vision.alignment import EMBEDDING_PX

from .degrade import axis, blur, field, normal, sometimes, uniform
from .loop import DEVICE
from .records import CROP_PX, MIRRORED_POINTS, POINTS, Record

_PARENTS = 3
_UNMIXED_SHARE = 0.3
_VIEW = EMBEDDING_PX / CROP_PX
_COARSE_PX = 28
"""Warps and masks are smooth, so they are worked out at this size."""
_POSE_NEIGHBOURS = 0.06


def _enlarge(coarse: Tensor) -> Tensor:
    return functional.interpolate(coarse, size=EMBEDDING_PX, mode="bilinear", align_corners=True)


class Morphs:
    """Holds the crops on the device, all turned the same way and sorted by how far."""

    def __init__(self, crops: list[Record]) -> None:
        points = np.stack([crop.faces[0, POINTS].reshape(5, 2) for crop in crops]) * 2 / CROP_PX - 1
        extents = np.stack([crop.extent for crop in crops]) * np.float32(CROP_PX / 2)
        extents[:, :, 2] = extents[:, :, 2] * 2 / CROP_PX + extents[:, :, :2].sum(2)
        yaw = points[:, 2, 0] - points[:, [0, 1, 3, 4], 0].mean(1)
        turn = yaw < 0
        points[turn] = points[turn][:, MIRRORED_POINTS] * [-1, 1]
        extents[turn, :, 0] *= -1
        order = np.argsort(np.abs(yaw))
        images = [torch.from_numpy(crops[index].image).to(DEVICE) for index in order]
        images = [
            one.flip(1, 2) if turned else one.flip(2) for one, turned in zip(images, turn[order], strict=True)
        ]
        self._images = torch.stack(images).permute(0, 3, 1, 2)
        self._points = torch.tensor(points[order], device=DEVICE)
        self._extents = torch.tensor(extents[order], device=DEVICE)
        weights = torch.tensor([crops[index].weight for index in order], device=DEVICE).float()
        self._shares = weights.cumsum(0) / weights.sum()
        line = torch.linspace(-1, 1, _COARSE_PX, device=DEVICE) * (_VIEW - 1 / CROP_PX)
        self._grid = torch.stack(torch.meshgrid(line, line, indexing="xy"))

    def draw(self, count: int) -> Tensor:
        """RGB (count, 3, 112, 112) in 0-255."""
        place = uniform(count).view(-1, 1) + _POSE_NEIGHBOURS * torch.randn(count, _PARENTS, device=DEVICE)
        chosen = torch.searchsorted(self._shares, 1 - (1 - place.abs()).abs()).clamp(0, len(self._shares) - 1)
        mixed = (uniform(count) > _UNMIXED_SHARE).float()
        grids = self._warps(self._points[chosen], mixed)
        extents = self._extents[chosen]
        source = torch.einsum("npij,npjhw->npihw", extents[..., :2], grids) + extents[..., 2, None, None]
        shares = self._masks(source, mixed)
        parents = functional.grid_sample(
            self._images[chosen.flatten()].float(),
            _enlarge(grids.flatten(0, 1)).permute(0, 2, 3, 1),
            padding_mode="border",
            align_corners=False,
        )
        return self._blend(parents, shares) * self._inside_photo(source[:, 0])

    def _warps(self, points: Tensor, mixed: Tensor) -> Tensor:
        """Where to sample each parent (count, parents, 2, h, w), so that their landmarks meet."""
        count = len(points)
        shape = points[:, :1] + mixed * uniform(count, 0, 0.8) * (points[:, 1:2] - points[:, :1])
        distances = (self._grid - shape[:, 0, :, :, None, None]).square().sum(2)
        pull = 1 / (distances + 0.004) ** 2
        pull = pull / (pull.sum(1, keepdim=True) + 30)
        meet = torch.einsum("npkc,nkhw->npchw", points - shape, pull)
        broad, local = field(count, 2, 4, _COARSE_PX), field(count, 2, 9, _COARSE_PX)
        reshape = broad * uniform(count, 0, 0.03) + local * uniform(count, 0, 0.012)
        across, down = reshape.unbind(1)
        mirrored = torch.stack([-across.flip(2), down.flip(2)], 1)
        reshape = sometimes(0.6 + 0.3 * mixed, torch.ones_like(mixed)) * (reshape + 0.7 * mirrored)
        x, y = self._grid
        zoom, roll = 1 + 0.02 * normal(count), 0.02 * normal(count)
        return meet + (self._grid * zoom + torch.stack([-y, x]) * roll + reshape)[:, None]

    def _masks(self, source: Tensor, mixed: Tensor) -> Tensor:
        """Each parent's share of each pixel, from an even morph to parts with sharp borders."""
        count = len(source)
        regions = field(count, _PARENTS, 5, _COARSE_PX)
        regions = (regions + regions.flip(3)) * 0.7 + 0.25 * field(count, _PARENTS, 4, _COARSE_PX)
        logits = regions * 7 * uniform(count) ** 1.5 + torch.randn(count, _PARENTS, 1, 1, device=DEVICE)
        logits[:, :1] += 60 * (1 - mixed)
        outside = ((source.abs().amax(2) - 0.9) * 10).clamp(0, 1)
        return torch.softmax(logits - outside * sometimes(0.8, 20 + 60 * (1 - mixed)), 1)

    def _blend(self, parents: Tensor, shares: Tensor) -> Tensor:
        """Colour is blended more gradually than detail, and detail keeps its contrast."""
        count = len(shares)
        sigma = torch.full((1, 1, 1, 1), 2.5, device=DEVICE)
        tones = blur(functional.avg_pool2d(parents, 4), sigma, sigma).unflatten(0, (count, _PARENTS))
        tone = (tones * blur(shares, 1.5 * sigma, 1.5 * sigma)[:, :, None]).sum(1)
        boosted = shares * shares.square().sum(1, keepdim=True) ** -uniform(count, 0.1, 0.5)
        tone = tone - (tones * boosted[:, :, None]).sum(1)
        detail = (parents.unflatten(0, (count, _PARENTS)) * _enlarge(boosted)[:, :, None]).sum(1)
        return (detail + _enlarge(tone)).clamp(0, 255)

    def _inside_photo(self, source: Tensor) -> Tensor:
        """Alignment leaves black where the photo ends: at the first parent's edge, or at a tight crop's."""
        count = len(source)
        past_parent = _enlarge(source).abs().amax(1, keepdim=True) > 1
        x, y, roll = axis(EMBEDDING_PX), axis(EMBEDDING_PX)[:, None], 0.12 * normal(count)
        across, down = x - y * roll + 0.08 * normal(count), y + x * roll
        past_crop = (across.abs() > uniform(count, 0.65, 1.1)) | (down > uniform(count, 0.85, 1.3))
        past_crop |= down < -uniform(count, 0.65, 1.2)
        kind = uniform(count)
        return ~((past_parent & (kind < 0.2)) | (past_crop & (kind > 0.72)))
