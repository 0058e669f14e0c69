"""What cameras do to luma, drawn at random for each image of a batch (n, 1, h, w) in 0-255."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from .loop import DEVICE


def uniform(count: int, low: float = 0, high: float = 1) -> Tensor:
    return torch.empty(count, 1, 1, 1, device=DEVICE).uniform_(low, high)


def normal(count: int) -> Tensor:
    return torch.randn(count, 1, 1, 1, device=DEVICE)


def sometimes(share: float | Tensor, amount: Tensor) -> Tensor:
    return amount * (torch.rand_like(amount) < share)


@cache
def axis(size: int) -> Tensor:
    """Pixel centres, from -1 to 1."""
    return (torch.arange(size, device=DEVICE) * 2 + 1) / size - 1


@cache
def _spread(cells: int, size: int) -> Tensor:
    weights = torch.exp(-(((axis(size)[:, None] - axis(cells)) * cells / 2) ** 2) / 0.8)
    return functional.normalize(weights, dim=1)


def field(count: int, channels: int, cells: int, size: int) -> Tensor:
    """Smooth noise of unit variance, with about `cells` features a side."""
    spread = _spread(cells, size)
    return spread @ torch.randn(count, channels, cells, cells, device=DEVICE) @ spread.T


def blur(images: Tensor, across_px: Tensor, down_px: Tensor) -> Tensor:
    def matrix(size: int, sigma: Tensor) -> Tensor:
        distance = (axis(size)[:, None] - axis(size)) * (size / 2)
        return torch.softmax(-0.5 * (distance / (sigma + 0.05)) ** 2, -1)

    return matrix(images.shape[2], down_px) @ images @ matrix(images.shape[3], across_px).mT


def soften(images: Tensor, sigma_px: Tensor) -> Tensor:
    """Defocus, low resolution or motion."""
    stretch = torch.exp(0.3 * normal(len(images)))
    return blur(images, sigma_px * stretch, sigma_px / stretch)


def relight(images: Tensor, share: float | Tensor, cells: int) -> Tensor:
    """Uneven light with soft or hard shadows, then gamma and exposure."""
    count, size = len(images), images.shape[2]
    slope = 2.5 * normal(count) * (axis(size) + 0.15 * normal(count)) + normal(count) * axis(size)[:, None]
    shadow = torch.sigmoid((slope + field(count, 1, cells, size) * uniform(count)) * uniform(count, 0.7, 5))
    lit = images * (1 - sometimes(share, uniform(count, 0.2, 0.93)) * shadow) / 255
    lit = lit.clamp(1e-4, 1) ** torch.exp(sometimes(share + 0.3, 0.3 * normal(count)))
    exposure = torch.exp(0.15 * normal(count) - sometimes(share * 0.6, uniform(count, -0.5, 1.9)))
    haze = sometimes(share * 0.5, uniform(count, 0, 0.3))
    return (255 * (lit * exposure * (1 - haze) + haze * uniform(count))).clamp(0, 255)


@cache
def _block_cosines(size: int) -> tuple[Tensor, Tensor]:
    order = torch.arange(8, device=DEVICE)
    basis = functional.normalize(torch.cos(torch.pi * order[:, None] * (order + 0.5) / 8), dim=1)
    frequency = order.repeat(size // 8)
    return torch.kron(torch.eye(size // 8, device=DEVICE), basis), 1 + 0.45 * (frequency[:, None] + frequency)


def record(images: Tensor, share: float | Tensor) -> Tensor:
    """Sensor noise, JPEG's quantisation and rounding to bytes."""
    count = len(images)
    level = (images.mean((2, 3), keepdim=True) / 128 + 0.1).sqrt()
    images = images + torch.randn_like(images) * (0.5 + sometimes(share, 14 * uniform(count) ** 2)) * level
    basis, coarseness = _block_cosines(images.shape[2])
    step = (0.1 + sometimes(share, 18 * uniform(count) ** 2) * level) * coarseness
    return (basis.T @ ((basis @ images @ basis.T / step).round() * step) @ basis).clamp(0, 255).round()
