"""What every source yields, and how it fails."""

from dataclasses import dataclass

import numpy as np

from edgeface.errors import EdgefaceError
from edgeface.picture import Bytes, Picture


class SourceError(EdgefaceError):
    """A source cannot be read, now at least. The message never holds a URL, which may hold a password."""


@dataclass(frozen=True)
class Frame:
    picture: Picture
    index: int
    """The source's own count, from 0."""
    stream_s: float
    """Seconds since the first frame; it never decreases."""


def rotated(picture: Picture, clockwise_degrees: int) -> Picture:
    """Turn by a multiple of 90 degrees."""
    turns = -clockwise_degrees // 90 % 4
    if turns == 0:
        return picture

    def turn(plane: Bytes) -> Bytes:
        return np.ascontiguousarray(np.rot90(plane, turns))

    if picture.u is None or picture.v is None:
        return Picture(turn(picture.y), full_range=picture.full_range)
    return Picture(turn(picture.y), turn(picture.u), turn(picture.v), picture.full_range)
