"""Which of a model set's situations a face is in."""

import cv2
import numpy as np

from edgeface.features.gabor import DIRECTIONS, SCALES
from edgeface.features.view import EYE_TO_MOUTH_PX, FaceView
from edgeface.matching import bunch
from edgeface.matching.modelset import ModelSet, unpack_jets
from edgeface.picture import Floats
from edgeface.vision import alignment

_SHRINKAGE = 0.3
_POSE_VALUES = 4
_APPEARANCE_WEIGHT = 0.25
"""Cameras and people that the set has not seen change appearance far more than they move landmarks."""


def look(view: FaceView) -> Floats:
    """What the fast estimator sees: the landmarks' shape, coarse shading, and where the edges of each size are."""
    points = view.points / np.float32(EYE_TO_MOUTH_PX)
    pose = [alignment.yaw(points), *points[2].tolist(), float(points[1, 0] - points[0, 0])]
    shading = cv2.resize(view.image[28:108, 18:78], (6, 8), interpolation=cv2.INTER_AREA)
    inner = view.amplitudes[:, 10:37:3, 16:52:4].reshape(SCALES, DIRECTIONS, 3, 3, 3, 3)
    cells = np.einsum("sdxiyj->sdxy", inner) + np.float32(1e-3)
    edges = [np.log(cells.sum(axis=1)).ravel(), np.log(cells.sum(axis=0) / cells.sum(axis=(0, 1))).ravel()]
    return np.concatenate([pose, shading.ravel(), *edges]).astype(np.float32)


class Estimator:
    """Linear discriminants on `look`: one small product, where Eq. 17 matches a graph for every situation."""

    def __init__(self, modelset: ModelSet) -> None:
        scatter = modelset.look_scatter.astype(np.float64)
        scatter = (1 - _SHRINKAGE) * scatter + _SHRINKAGE * np.diag(np.diag(scatter) + 1e-3)
        pose = np.arange(len(scatter)) < _POSE_VALUES
        scatter *= np.outer(pose, pose) + np.outer(~pose, ~pose) / _APPEARANCE_WEIGHT
        means = np.vstack([situation.look for situation in modelset.situations])
        counts = [situation.look.size // len(scatter) for situation in modelset.situations]
        self._situations = np.repeat(np.arange(len(counts)), counts)
        self._weights = np.linalg.solve(scatter, means.T).T
        self._bias = -(self._weights * means).sum(axis=1) / 2

    def estimate(self, view: FaceView) -> int:
        return int(self._situations[(self._weights @ look(view) + self._bias).argmax()])


class ReferenceEstimator:
    """Eq. 17: the situation whose models are, on average, most like the face's matched graph."""

    def __init__(self, modelset: ModelSet) -> None:
        self._graphs = [situation.graph for situation in modelset.situations]
        self._means = [
            bunch.unit(unpack_jets(situation.jets)).mean(axis=1) for situation in modelset.situations
        ]

    def estimate(self, view: FaceView) -> int:
        pairs = zip(self._graphs, self._means, strict=True)
        return int(
            np.argmax(
                [(bunch.unit(bunch.match(g, view).jets) * mean).sum(axis=1).mean() for g, mean in pairs]
            )
        )
