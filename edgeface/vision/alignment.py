"""Maps from a picture to the standard views of a face, as (2, 3) similarity transforms."""

import numpy as np

from edgeface.picture import Floats

EMBEDDING_PX = 112
EMBEDDING_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]],
    np.float32,
)
"""Where SFace expects the five landmarks in its 112 x 112 input."""


def fit_similarity(source: Floats, target: Floats) -> Floats:
    """The least-squares rotation, scale and shift that takes (n, 2) points onto others."""
    a, b = source @ np.array([1, 1j]), target @ np.array([1, 1j])
    centred = a - a.mean()
    turn = np.vdot(centred, b) / max(np.vdot(centred, centred).real, 1e-9)
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]], np.float32)


def for_embedding(points: Floats, size_px: int = EMBEDDING_PX) -> Floats:
    """Onto SFace's field of view, sampled at `size_px`."""
    return fit_similarity(points, (EMBEDDING_POINTS + 0.5) * np.float32(size_px / EMBEDDING_PX) - 0.5)


def transform(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def invert(matrix: Floats) -> Floats:
    return np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))[:2].astype(np.float32)
