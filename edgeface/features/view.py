"""The standard view of a face that situation, landmarks and rank lists all work on."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgeface.features import gabor
from edgeface.picture import Bytes, Floats, Picture
from edgeface.vision import alignment
from edgeface.vision.pixels import warp

SIZE_PX = (96, 128)
EYES_PX = (47.5, 48.0)
EYE_TO_MOUTH_PX = 40.0

_DARK_SHARE = 0.07


@dataclass(frozen=True)
class FaceView:
    """`image` is (128, 96) log luma, `amplitudes` its (40, 48, 64) Gabor grid, `points` its five landmarks."""

    image: Floats
    amplitudes: Floats
    points: Floats


@dataclass(frozen=True)
class Crop:
    """A view before filtering: (128, 96) luma and its five landmarks."""

    luma: Bytes
    points: Floats

    def mirrored(self) -> "Crop":
        return Crop(self.luma[:, ::-1].copy(), alignment.mirrored(self.points, SIZE_PX[0]))

    def view(self) -> FaceView:
        """The logarithm turns light and shade into an offset, which Gabor wavelets ignore."""
        floor = _DARK_SHARE * cv2.mean(self.luma[32:104, 20:76])[0] + 1
        image = np.log(self.luma + np.float32(floor), dtype=np.float32)
        image -= np.float32(cv2.mean(image[32:104, 20:76])[0])
        return FaceView(image, gabor.amplitudes(image), self.points)


def crop_face(picture: Picture, points: Floats) -> Crop:
    matrix = alignment.upright(points, EYES_PX, EYE_TO_MOUTH_PX)
    return Crop(warp(picture, matrix, SIZE_PX, colour=False), alignment.transform(matrix, points))


def in_picture(places: Floats, points: Floats) -> Floats:
    """Where (n, 2) pixels of the view lie in the picture whose face has these five landmarks."""
    return alignment.transform(alignment.invert(alignment.upright(points, EYES_PX, EYE_TO_MOUTH_PX)), places)
