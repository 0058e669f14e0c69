"""Maps from a picture to the standard views of a face, as (2, 3) similarity transforms."""

import math

import numpy as np

from edgeface.picture import Floats

EMBEDDING_PX = 112
EMBEDDING_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]],
    np.float32,
)
"""Where SFace expects the five landmarks in its 112 x 112 input."""

_NOSE_DEPTH = 0.48  # of the distance from eyes to mouth


def fit_similarity(source: Floats, target: Floats) -> Floats:
    """The least-squares rotation, scale and shift that takes (n, 2) points onto others."""
    a, b = source @ np.array([1, 1j]), target @ np.array([1, 1j])
    centred = a - a.mean()
    turn = np.vdot(centred, b) / max(np.vdot(centred, centred).real, 1e-9)
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]], np.float32)


def for_embedding(points: Floats, size_px: int = EMBEDDING_PX) -> Floats:
    """Onto SFace's field of view, sampled at `size_px`."""
    return fit_similarity(
        points, np.asarray((EMBEDDING_POINTS + 0.5) * size_px / EMBEDDING_PX - 0.5, np.float32)
    )


def transform(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def invert(matrix: Floats) -> Floats:
    return np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))[:2].astype(np.float32)


def upright(points: Floats, eyes_xy: tuple[float, float], eye_to_mouth_px: float) -> Floats:
    """Put the mouth straight below the eyes. A turn of the head leaves that distance as it is."""
    x, y = eyes_xy
    axis = np.stack([points[:2].mean(axis=0), points[3:].mean(axis=0)])
    return fit_similarity(axis, np.array([[x, y], [x, y + eye_to_mouth_px]], np.float32))


def mirrored(points: Floats, width_px: int) -> Floats:
    """The five landmarks of an image that is flipped left to right."""
    return points[[1, 0, 2, 4, 3]] * np.array([-1, 1], np.float32) + np.array([width_px - 1, 0], np.float32)


def yaw(points: Floats) -> float:
    """The head's turn in radians, negative towards image-left, from the nose's offset and the eyes' spacing."""
    right, left, nose, *mouth = (complex(x, y) for x, y in points.tolist())
    eyes = (right + left) / 2
    down = (sum(mouth) / 2 - eyes) or 1j
    offset, spacing = ((nose - eyes) / down * 1j).real, ((left - right) / down * 1j).real
    return math.atan2(offset / _NOSE_DEPTH, max(spacing, 0))
