"""The node table: a grid laid over a plain head, which says where a node is at any turn and if it shows."""

import numpy as np

from edgeface.features.gabor import STEP_PX
from edgeface.features.view import EYE_TO_MOUTH_PX, EYES_PX
from edgeface.picture import Floats, Ints

# Lengths are in distances from eyes to mouth; x is 0 between the eyes, and so is y.
_SPACING = 0.28
_RADII = np.array([1.25, 1.75, 1.1])
_CENTRE_Y = 0.2
_MIN_FACING = 0.3
_SMOOTHING = 0.4

_x, _y = (axis.ravel() for axis in np.meshgrid(np.arange(-3, 4) * _SPACING, np.arange(-2, 6) * _SPACING))
_height = np.sqrt(1 - np.minimum((_x / _RADII[0]) ** 2 + ((_y - _CENTRE_Y) / _RADII[1]) ** 2, 1))
_x, _y, _height = (values[_height > 0.35] for values in (_x, _y, _height))
_z = _height * _RADII[2] - 1 + 0.35 * np.exp(-((_x / 0.2) ** 2) - ((_y - 0.5) / 0.3) ** 2)  # with a nose
_normals = np.stack([_x, _y - _CENTRE_Y, _height * _RADII[2]], axis=1) / _RADII**2
_normals /= np.linalg.norm(_normals, axis=1, keepdims=True)

NODES = len(_x)


def positions(nodes: Ints, yaw: float) -> Floats:
    """(nodes, 2) places on the Gabor grid of a view whose head is turned by `yaw` radians."""
    flat = np.stack([_x[nodes] * np.cos(yaw) + _z[nodes] * np.sin(yaw), _y[nodes]], axis=1)
    return np.asarray((flat * EYE_TO_MOUTH_PX + EYES_PX) / STEP_PX, np.float32)


def visible(yaw: float) -> Ints:
    """The nodes that face the camera."""
    return np.flatnonzero(_normals @ [-np.sin(yaw), 0, np.cos(yaw)] > _MIN_FACING).astype(np.int32)


def coupling(nodes: Ints) -> Floats:
    """(nodes, nodes) elastic ties, each row summing to 1: near nodes move together."""
    ties = np.exp(
        -((_x[nodes, None] - _x[nodes]) ** 2 + (_y[nodes, None] - _y[nodes]) ** 2) / (2 * _SMOOTHING**2)
    )
    return np.asarray(ties / ties.sum(axis=1, keepdims=True), np.float32)
