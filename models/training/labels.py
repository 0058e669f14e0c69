"""Face labels: the data sets' own boxes, and YuNet's landmarks averaged over several views."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from edgeface.picture import Floats, Picture
from edgeface.vision.detection import Detection, Detector, overlap
from edgeface.vision.pixels import from_rgb, to_rgb

from .records import BOX, COLUMNS, MIRRORED_POINTS, POINTS, SCORE

_VIEWS = ((False, 60, 96), (True, 66, 96), (False, 88, 128), (True, 80, 128))
"""Mirrored or not, the face's size and the window's size."""


def wider_boxes(labels: Path) -> dict[str, Floats]:
    """Corners (n, 4) by file name, from labelv2.txt."""
    boxes = {}
    for entry in labels.read_text().split("# ")[1:]:
        title, *lines = entry.strip().splitlines()
        rows = [line.split()[:4] for line in lines]
        boxes[Path(title.split()[0]).name] = np.array(rows, np.float32).reshape(-1, 4)
    return boxes


def voc_boxes(annotation: Path) -> Floats:
    boxes = ElementTree.parse(annotation).iter("bndbox")
    rows = [[box.findtext(name) for name in ("xmin", "ymin", "xmax", "ymax")] for box in boxes]
    return np.array(rows, np.float32).reshape(-1, 4)


def corners_of(face: Detection) -> Floats:
    return np.concatenate([face.box[:2], face.box[:2] + face.box[2:]])


def box_of(corners: Floats) -> Floats:
    return np.concatenate([corners[:2], corners[2:4] - corners[:2]])


def unconfirmed(corners: Floats, score: float = 0) -> Floats:
    row = np.zeros(COLUMNS, np.float32)
    row[BOX], row[SCORE] = corners, score
    return row


class Labeller:
    """Asks YuNet about the faces of one picture."""

    def __init__(self, yunet: Detector, picture: Picture) -> None:
        self._yunet = yunet
        self._pictures = (picture, from_rgb(np.ascontiguousarray(to_rgb(picture)[:, ::-1])))

    def label(self, corners: Floats) -> Floats:
        """The mean of what YuNet sees near a box. A view that finds nothing lowers the score."""
        views = [self._view(corners, *view) for view in _VIEWS]
        rows = [row for row in views if row is not None]
        if not rows:
            return unconfirmed(corners)
        mean: Floats = np.mean(rows, axis=0)
        mean[SCORE] *= len(rows) / len(views)
        return mean

    def _view(self, corners: Floats, mirrored: bool, face_px: int, window_px: int) -> Floats | None:
        near = Detection(
            box_of(self._mirror(unconfirmed(corners), mirrored)), np.zeros((5, 2), np.float32), 1
        )
        for face in self._yunet.follow(self._pictures[mirrored], near, face_px, window_px, 0.3):
            if overlap(face.box, near.box) > 0.35:
                row = unconfirmed(corners_of(face), face.score)
                row[POINTS] = face.points.ravel()
                return self._mirror(row, mirrored)
        return None

    def _mirror(self, row: Floats, mirrored: bool) -> Floats:
        if mirrored:
            row[0:14:2] = self._pictures[0].width - row[0:14:2]
            row[[0, 2]] = row[[2, 0]]
            row[POINTS] = row[POINTS].reshape(5, 2)[MIRRORED_POINTS].ravel()
        return row
