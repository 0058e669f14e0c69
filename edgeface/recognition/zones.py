"""Zones and masks. They are in fractions of the picture, so they fit at any size."""

import cv2
import numpy as np

from edgeface.picture import Bytes, Floats
from edgeface.tuning import ViewSettings


class Zones:
    """A face is where the centre of its box is."""

    def __init__(self, view: ViewSettings) -> None:
        self._zones = {name: np.array(polygon, np.float32) for name, polygon in view.zones.items()}
        self._masks = [np.array(polygon, np.float32) for polygon in view.masks]

    def at(self, centre: Floats, size: tuple[int, int]) -> tuple[str, ...]:
        return tuple(name for name, polygon in self._zones.items() if _holds(polygon, centre, size))

    def masked(self, centre: Floats, size: tuple[int, int]) -> bool:
        return any(_holds(polygon, centre, size) for polygon in self._masks)

    def watched(self, columns: int, rows: int) -> Bytes:
        """(rows, columns): 0 well inside a mask, 1 elsewhere."""
        cells = np.ones((rows, columns), np.uint8)
        for polygon in self._masks:
            cv2.fillPoly(cells, [np.rint(polygon * (columns, rows)).astype(np.int32)], (0,))
        return np.asarray(cv2.dilate(cells, np.ones((3, 3), np.uint8)), np.uint8)


def _holds(polygon: Floats, centre: Floats, size: tuple[int, int]) -> bool:
    x, y = np.clip(centre / size, 1e-4, 1 - 1e-4).tolist()
    return cv2.pointPolygonTest(polygon, (x, y), False) >= 0
