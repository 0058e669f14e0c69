"""The one image type, and the array types.

Everywhere x runs right and y runs down, a pixel's centre has whole coordinates, and a box is
(x, y, width, height) in pixels of the full picture.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Picture:
    """BT.601 YCbCr planes. They may be read-only views with padded rows.

    `y` is (height, width). `u` and `v` cover the same scene at any one size (half, for YUV 4:2:0), or
    are None in a grey picture. Video is usually limited to 16-235; photos and MJPEG are `full_range`.
    """

    y: Bytes
    u: Bytes | None = None
    v: Bytes | None = None
    full_range: bool = True

    @property
    def width(self) -> int:
        return int(self.y.shape[1])

    @property
    def height(self) -> int:
        return int(self.y.shape[0])
