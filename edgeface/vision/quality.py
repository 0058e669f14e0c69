"""How much a view of a face can say."""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from edgeface.picture import Picture
from edgeface.vision import alignment
from edgeface.vision.detection import Detection
from edgeface.vision.pixels import warp

Grade = Literal["clear", "turned", "poor"]
GRADES: tuple[Grade, ...] = ("clear", "turned", "poor")

_SIDE = 48
_BLURS = np.stack(
    [cv2.GaussianBlur(np.eye(_SIDE, dtype=np.float32), (1, 19), 0, sigmaY=s) for s in (0.6, 1.2, 3.0)]
)
"""Gaussian blurs as matrices, which at this size are faster than filters."""
_FINE_NOISE = float(((np.outer(*_BLURS[[0, 0], 24]) - np.outer(*_BLURS[[1, 1], 24])) ** 2).sum())
"""The share of white noise's energy that counts as fine contrast."""
_WARP_GAIN = 0.8
_CLEAR_YAW = 0.6
_CLEAR_SCORE = 0.75
# The least values at which a view is clear, and at which it is judged at all.
_SIZE_PX = (44, 28)
_BRIGHTNESS = (35, 14)
_SHARPNESS = (0.32, 0.235)


@dataclass(frozen=True)
class Quality:
    """`sharpness` is fine contrast over coarse, `brightness` is mean luma, and `score` is the detector's."""

    size_px: float
    yaw: float
    sharpness: float
    brightness: float
    score: float

    @property
    def usable(self) -> bool:
        """False when a face is too small, dark or blurred to be judged either way."""
        return self._lack(1) is None

    @property
    def flaw(self) -> str | None:
        """What keeps the view from being clear."""
        if lack := self._lack(1) or self._lack(0):
            return lack
        return (
            "turned away"
            if abs(self.yaw) > _CLEAR_YAW
            else "partly hidden"
            if self.score < _CLEAR_SCORE
            else None
        )

    @property
    def grade(self) -> Grade:
        return "clear" if self.flaw is None else "turned" if self.flaw == "turned away" else "poor"

    @property
    def merit(self) -> float:
        """From 0 to 1: orders the views of one face."""
        parts = (self.size_px / 112, self.sharpness / 0.5, self.brightness / 70, self.score / 0.9)
        return float(np.minimum(parts, 1).prod() * np.exp(-(self.yaw**2)))

    def _lack(self, level: int) -> str | None:
        if self.size_px < _SIZE_PX[level]:
            return "too small"
        if self.brightness < _BRIGHTNESS[level]:
            return "too dark"
        return "too blurred" if self.sharpness < _SHARPNESS[level] else None


def _noise(picture: Picture, face: Detection) -> float:
    """The sensor's standard deviation, from the median second difference in the middle of the face."""
    x, y = (max(round(value) - 14, 0) for value in face.centre.tolist())
    patch = picture.y[y : y + 28, x : x + 28]
    if min(patch.shape) < 8:
        return 0.0
    residuals = np.sort(np.abs(cv2.Sobel(patch, cv2.CV_32F, 2, 2)[1:-1, 1:-1]).ravel())
    return float(residuals[len(residuals) // 2]) / (6 * 0.6745) * (1 if picture.full_range else 255 / 219)


def measure(picture: Picture, face: Detection) -> Quality:
    matrix = alignment.upright(face.points, (_SIDE / 2 - 0.5, _SIDE / 4), _SIDE / 2)
    luma = warp(picture, matrix, (_SIDE, _SIDE), colour=False).astype(np.float32)
    fine, middle, coarse = _BLURS[:, 6:42] @ luma @ _BLURS[:, 8:40].transpose(0, 2, 1)
    # Noise would pass for detail. A warp averages whole blocks of a large face, and smooths the rest a little.
    block = 2 ** max(int(-math.log2(float(np.hypot(*matrix[0, :2])))), 0)
    noise = (_WARP_GAIN * _noise(picture, face) / block) ** 2 * fine.size
    detail = max(cv2.norm(fine, middle) ** 2 - noise * _FINE_NOISE, 0)
    sharpness = math.sqrt(detail) / (cv2.norm(middle, coarse) + 1e-3)
    return Quality(face.size_px, alignment.yaw(face.points), sharpness, cv2.mean(fine)[0], face.score)
