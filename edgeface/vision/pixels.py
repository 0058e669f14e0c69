"""Conversions and warps of pictures. Only the pixels that are asked for are ever converted."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeface.picture import Bytes, Floats, Picture

# Our calls are small, and the worker spreads cameras over the cores itself.
cv2.setNumThreads(0)

_LEVELS = np.arange(256)
_LUMA_TO_FULL = np.clip(np.rint((_LEVELS - 16) * 255 / 219), 0, 255).astype(np.uint8)
_CHROMA_TO_FULL = np.clip(np.rint((_LEVELS - 128) * 255 / 224 + 128), 0, 255).astype(np.uint8)


def as_bytes(array: Any) -> Bytes:
    """Give an OpenCV result its type."""
    return np.asarray(array, np.uint8)


def from_rgb(image: Bytes) -> Picture:
    """A picture from (height, width, 3) RGB or (height, width) grey."""
    if image.ndim == 2:
        return Picture(image)
    y, v, u = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
    return Picture(as_bytes(y), as_bytes(u), as_bytes(v))


def to_rgb(picture: Picture) -> Bytes:
    """The whole picture as (height, width, 3) RGB."""
    return crop(picture, (0, 0, picture.width, picture.height), (picture.width, picture.height), colour=True)


def crop(picture: Picture, window: tuple[int, int, int, int], size: tuple[int, int], colour: bool) -> Bytes:
    """The pixels from (left, top) up to (right, bottom), resized to (width, height): RGB or full-range luma."""
    left, top, right, bottom = window

    def cut(plane: Bytes) -> Bytes:
        sy, sx = plane.shape[0] / picture.height, plane.shape[1] / picture.width
        rows = slice(int(top * sy), max(round(bottom * sy), int(top * sy) + 1))
        columns = slice(int(left * sx), max(round(right * sx), int(left * sx) + 1))
        part = plane[rows, columns]
        while part.shape[1] >= 2 * size[0] and part.shape[0] >= 2 * size[1]:
            part = _halve(part)
        return as_bytes(cv2.resize(part, size, interpolation=cv2.INTER_LINEAR))

    return _assemble(picture, cut, colour)


def warp(picture: Picture, matrix: Floats, size: tuple[int, int], colour: bool, black: bool = False) -> Bytes:
    """Resample to (width, height) by a (2, 3) map from picture to result: RGB or full-range luma.

    Beyond the picture its edge is repeated, unless `black` is asked for.
    """

    def resample(plane: Bytes) -> Bytes:
        fill = (0 if plane is picture.y else 128) if black else None
        return _warp_plane(plane, _after_scaling(matrix, picture.width / plane.shape[1]), size, fill)

    return _assemble(picture, resample, colour)


def _assemble(picture: Picture, take: Callable[[Bytes], Bytes], colour: bool) -> Bytes:
    def full(plane: Bytes, table: Bytes) -> Bytes:
        return as_bytes(take(plane) if picture.full_range else cv2.LUT(take(plane), table))

    y = full(picture.y, _LUMA_TO_FULL)
    if not colour:
        return y
    if picture.u is None or picture.v is None:
        return as_bytes(cv2.cvtColor(y, cv2.COLOR_GRAY2RGB))
    planes = [y, full(picture.v, _CHROMA_TO_FULL), full(picture.u, _CHROMA_TO_FULL)]
    return as_bytes(cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2RGB))


def _halve(plane: Bytes) -> Bytes:
    height, width = plane.shape[0] // 2, plane.shape[1] // 2
    return as_bytes(
        cv2.resize(plane[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    )


def _after_scaling(matrix: NDArray[Any], step: float, origin: tuple[int, int] = (0, 0)) -> NDArray[Any]:
    """The same map, for a plane that starts at `origin` and whose pixels are `step` times as large."""
    shift = matrix[:, :2] @ (np.array(origin) + (step - 1) / 2) + matrix[:, 2]
    return np.column_stack([matrix[:, :2] * step, shift])


def _warp_plane(plane: Bytes, matrix: NDArray[Any], size: tuple[int, int], fill: int | None) -> Bytes:
    scale = float(np.hypot(matrix[0, 0], matrix[1, 0]))
    if scale < 0.5:  # Bilinear sampling would skip pixels, so average the face's part of the plane first.
        corners = np.array([[0, 0, 1], [size[0], 0, 1], [0, size[1], 1], [*size, 1]])
        corners = corners @ cv2.invertAffineTransform(matrix).T
        limit = np.array(plane.shape[::-1])
        left, top = np.clip(corners.min(0) - 2 / scale, 0, limit - 1).astype(int)
        right, bottom = np.clip(corners.max(0) + 2 / scale, (left + 1, top + 1), limit).astype(int)
        plane, step = plane[top:bottom, left:right], 1
        while scale * step < 0.5 and min(plane.shape) > 1:
            plane, step = _halve(plane), 2 * step
        matrix = _after_scaling(matrix, step, (left, top))
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return as_bytes(cv2.warpAffine(plane, matrix, size, borderMode=border, borderValue=(fill or 0,)))
