"""Gabor amplitudes (Eq. 2): five scales by eight directions, on a grid of every second pixel.

A wavelet with a round envelope is the product of a vertical and a horizontal one, and a direction
shares both with its mirror image. The three coarse scales are filtered at half size.
"""

import cv2
import numpy as np

from edgeface.kernel import kernel
from edgeface.picture import Floats

SCALES, DIRECTIONS = 5, 8
JET = SCALES * DIRECTIONS
STEP_PX = 2
"""Pixels between grid points. Amplitudes change slowly, so nothing is lost."""

_SIGMA = 2 * np.pi
_FINE_SCALES = 2


def _taps(wave_number: float) -> Floats:
    """(5, 2, reach + 1): half of the even and the odd filter for each projection of the wave vector."""
    width = _SIGMA / wave_number
    x = np.arange(2 * round(1.25 * width) + 1)
    envelope = np.exp(-(x**2) / (2 * width**2))
    envelope[0] /= 2  # The kernel adds the centre twice.
    envelope /= 2 * envelope.sum()
    phases = wave_number * np.sin(np.arange(5) * np.pi / DIRECTIONS)[:, None] * x
    even, odd = envelope * np.cos(phases), envelope * np.sin(phases)
    # Cutting the envelope short lets a little of the mean through.
    even[2:] -= 2 * even[2:].sum(axis=1, keepdims=True) * envelope
    return np.stack([even, odd], axis=1).astype(np.float32)


_TAPS = [_taps(np.pi / 2 * 2 ** (-v / 2) * (1 if v < _FINE_SCALES else STEP_PX)) for v in range(SCALES)]


def amplitudes(image: Floats) -> Floats:
    """(40, width / 2, height / 2) amplitudes of a (height, width) image, indexed [scale * 8 + direction, x, y]."""
    height, width = image.shape
    result = np.empty((SCALES, DIRECTIONS, width // STEP_PX, height // STEP_PX), np.float32)
    half = cv2.pyrDown(image)
    for scale, taps in enumerate(_TAPS):
        source, stride = (image, STEP_PX) if scale < _FINE_SCALES else (half, 1)
        reach = taps.shape[2] - 1
        padded = cv2.copyMakeBorder(source, reach, reach, 0, 0, cv2.BORDER_REPLICATE)
        _scale(np.asarray(padded, np.float32), taps, stride, result[scale])
    return result.reshape(JET, *result.shape[2:])


@kernel
def _filter_rows(source: Floats, row: int, taps: Floats, even: Floats, odd: Floats) -> None:
    """Filter across rows, so that the inner loop runs along them."""
    centre = source[row]
    weight = np.float32(2) * taps[0, 0]
    for i in range(len(centre)):
        even[i] = weight * centre[i]
        odd[i] = 0
    for t in range(1, taps.shape[1], 2):
        a, b, c, d = source[row + t], source[row - t], source[row + t + 1], source[row - t - 1]
        even_near, even_far, odd_near, odd_far = taps[0, t], taps[0, t + 1], taps[1, t], taps[1, t + 1]
        for i in range(len(centre)):
            even[i] += even_near * (a[i] + b[i]) + even_far * (c[i] + d[i])
            odd[i] += odd_near * (a[i] - b[i]) + odd_far * (c[i] - d[i])


@kernel
def _scale(padded: Floats, taps: Floats, stride: int, result: Floats) -> None:
    reach, width = taps.shape[2] - 1, padded.shape[1]
    columns, rows = result.shape[1:]
    down = np.empty((2 * rows, width), np.float32)
    across = np.empty((width + 2 * reach, 2 * rows), np.float32)
    even, odd = np.empty(2 * rows, np.float32), np.empty(2 * rows, np.float32)
    for direction in range(5):
        for y in range(rows):
            _filter_rows(padded, reach + y * stride, taps[direction], down[y], down[rows + y])
        for x in range(width):
            for y in range(2 * rows):
                across[reach + x, y] = down[y, x]
        for x in range(reach):
            for y in range(2 * rows):
                across[x, y] = across[reach, y]
                across[reach + width + x, y] = across[reach + width - 1, y]
        even_re, even_im, odd_re, odd_im = even[:rows], even[rows:], odd[:rows], odd[rows:]
        for x in range(columns):
            _filter_rows(across, reach + x * stride, taps[4 - direction], even, odd)
            own, mirrored = result[direction, x], result[(DIRECTIONS - direction) % DIRECTIONS, x]
            for y in range(rows):
                mirrored[y] = np.sqrt((even_re[y] + odd_im[y]) ** 2 + (even_im[y] - odd_re[y]) ** 2)
            for y in range(rows):
                own[y] = np.sqrt((even_re[y] - odd_im[y]) ** 2 + (even_im[y] + odd_re[y]) ** 2)
