"""Local Gabor binary pattern histograms (Eq. 6).

A pattern's bin is its four high bits: the neighbours right, below right, below and below left.
Amplitudes are smooth, so the four opposite neighbours nearly always hold the inverse.
"""

import numpy as np

from edgeface.features.gabor import JET
from edgeface.kernel import kernel
from edgeface.picture import Bytes, Floats

BINS = 16
HISTOGRAM = JET * BINS
REGION = 5
"""Grid points along the side of the 10 x 10 pixels that one histogram counts."""
TOTAL = JET * REGION**2
"""The sum of a node's histograms, and the maximum of Eq. 7."""


def histograms(amplitudes: Floats, positions: Floats) -> Bytes:
    """(nodes, 640) counts round (nodes, 2) grid positions, from (40, columns, rows) amplitudes."""
    codes = np.empty(amplitudes.shape, np.uint8)
    _patterns(amplitudes.reshape(-1), amplitudes.shape[2], codes.reshape(-1))
    result = np.zeros((len(positions), HISTOGRAM), np.uint8)
    _count(codes, positions, result)
    return result


@kernel
def _patterns(values: Floats, rows: int, codes: Bytes) -> None:
    """Patterns on the border wrap round; `_count` never reads them."""
    here, out = values[rows:], codes[rows:]
    right, below_right, below, below_left = (
        values[2 * rows :],
        values[2 * rows + 1 :],
        values[rows + 1 :],
        values[1:],
    )
    for i in range(len(below_right)):
        centre = here[i]
        out[i] = (
            np.uint8(right[i] >= centre) << 3
            | np.uint8(below_right[i] >= centre) << 2
            | np.uint8(below[i] >= centre) << 1
            | np.uint8(below_left[i] >= centre)
        )


@kernel
def _count(codes: Bytes, positions: Floats, result: Bytes) -> None:
    _, columns, rows = codes.shape
    for node in range(len(positions)):
        left = np.uint64(min(max(round(positions[node, 0]) - REGION // 2, 1), columns - REGION - 1))
        top = np.uint64(min(max(round(positions[node, 1]) - REGION // 2, 1), rows - REGION - 1))
        for x in range(REGION):
            for y in range(REGION):
                for j in range(JET):
                    code = codes[j, left + np.uint64(x), top + np.uint64(y)]
                    result[node, np.uint64(j * BINS) + code] += np.uint8(1)
