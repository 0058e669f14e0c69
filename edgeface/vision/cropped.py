"""Landmarks for images that are each one face, cut out already."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from edgeface.picture import Floats, Picture
from edgeface.vision.alignment import fit_similarity
from edgeface.vision.detection import Detection
from edgeface.vision.pixels import from_rgb, warp

_SURE_SCORE = 0.8
_MIN_SURE = 4
_DETECTOR_SCATTER = 0.05
_FAR = 0.15
_CUT_PX = (100, 120)


class CropLayout(Struct, frozen=True):
    """A collection's mean landmarks, as fractions of an image's width and height.

    `whole` says that they were measured on a cropped gallery, whose exemplars are whole images.
    In a `registered` collection the faces stray from these by no more than the detector errs.
    """

    points: tuple[tuple[float, float], ...] = (
        (0.27, 0.33),
        (0.73, 0.33),
        (0.5, 0.55),
        (0.31, 0.73),
        (0.69, 0.73),
    )
    registered: bool = False
    whole: bool = False

    def face(self, picture: Picture, found: Sequence[Detection]) -> Detection:
        """The image's one face: the largest that the detector found, unless the mean landmarks are the better guess."""
        size = np.array([picture.width, picture.height], np.float32)
        mean = np.array(self.points, np.float32)
        if found and not self.registered:
            return found[0]
        if found and found[0].score >= _SURE_SCORE and _distance(found[0].points / size, mean) > _FAR:
            return found[0]
        return Detection(np.concatenate([size * 0, size]), mean * size, 1.0 if self.registered else 0.0)

    def cut(self, picture: Picture, points: Floats) -> Picture:
        """A face from a larger picture, cropped as the collection's are."""
        matrix = fit_similarity(points, np.array(self.points, np.float32) * np.array(_CUT_PX, np.float32))
        return from_rgb(warp(picture, matrix, _CUT_PX, colour=True))


def relative_points(picture: Picture, found: Sequence[Detection]) -> Floats | None:
    """What `measure_layout` needs of one image; None unless the detector is sure of its face."""
    if not found or found[0].score < _SURE_SCORE:
        return None
    return np.asarray(found[0].points / [picture.width, picture.height], np.float32)


def measure_layout(collection: Sequence[Floats | None]) -> CropLayout:
    sure = [points for points in collection if points is not None]
    if len(sure) < _MIN_SURE:
        return CropLayout(whole=True)
    mean = np.median(sure, axis=0)
    scatter = float(np.median([_distance(points, mean) for points in sure]))
    # Only crops so tight that the detector struggles are better served by their mean.
    tight = mean[1, 0] - mean[0, 0] > 0.47
    return CropLayout(
        tuple((x, y) for x, y in mean.tolist()), bool(tight and scatter < _DETECTOR_SCATTER), whole=True
    )


def _distance(points: Floats, mean: Floats) -> float:
    return float(np.linalg.norm(points - mean, axis=1).mean())
