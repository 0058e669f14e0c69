"""The gate: which part of a camera's picture has changed."""

import cv2
import numpy as np

from edgeface.picture import Bytes, Floats

COLUMNS, ROWS = 80, 60
_SAMPLES = 4
_MIN_STEP = 5.0
_NOISE_STEPS = 8.5


class MotionGate:
    """Compares cell means with those of the last picture that changed, so slow movement adds up.

    The threshold follows the sensor's noise, and a change of exposure is divided out. Cells that
    are 0 in `watched`, (ROWS, COLUMNS), never count.
    """

    def __init__(self, watched: Bytes | None = None) -> None:
        self._watched = np.ones((ROWS, COLUMNS), np.uint8) if watched is None else watched
        self._reference: Floats | None = None
        self._shape: tuple[int, ...] = ()

    def changed(self, luma: Bytes) -> tuple[int, int, int, int] | None:
        """The (left, top, right, bottom) pixels round all that changed, or None. Costs the same at any size."""
        height, width = luma.shape
        samples = cv2.resize(luma, (COLUMNS * _SAMPLES, ROWS * _SAMPLES), interpolation=cv2.INTER_NEAREST)
        for _ in range(2):
            samples = cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        cells = samples.astype(np.float32)
        if self._reference is None or luma.shape != self._shape:
            self._reference, self._shape = cells, luma.shape
            return 0, 0, width, height
        gain = (cv2.mean(cells)[0] + 1) / (cv2.mean(self._reference)[0] + 1)
        difference = cv2.absdiff(cells, self._reference * np.float32(min(max(gain, 0.8), 1.25)))
        sample = np.sort(difference.ravel()[::23])
        noise = min(float(sample[len(sample) // 2]), 3.0)
        moved = (difference > max(_MIN_STEP, _NOISE_STEPS * noise)).view(np.uint8) & self._watched
        if cv2.countNonZero(moved) < 2:
            return None
        self._reference = cells
        x, y, w, h = cv2.boundingRect(moved)
        return (
            x * width // COLUMNS,
            y * height // ROWS,
            (x + w) * width // COLUMNS,
            (y + h) * height // ROWS,
        )
