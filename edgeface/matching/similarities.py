"""The four local similarities (Eq. 3-5 and 7), each in [0, 1].

Each compares a face's nodes with every model at once, and fills (nodes, models). Model jets are
(nodes, 40, models), so that the inner loop runs over the models.
"""

import numpy as np

from edgeface.features.gabor import JET
from edgeface.features.lgbphs import BINS, HISTOGRAM, TOTAL
from edgeface.kernel import kernel
from edgeface.picture import Bytes, Floats

_RUN = 10 * BINS


@kernel
def cosine(jets: Floats, models: Floats, offset: float, result: Floats) -> None:
    """Abs, Eq. 3, for unit jets. An offset of 0.5 maps the cosine of signed jets to (1 + cos) / 2."""
    for node in range(len(jets)):
        out = result[node]
        out[:] = offset
        for j in range(0, JET, 4):
            a, b, c, d = models[node, j], models[node, j + 1], models[node, j + 2], models[node, j + 3]
            gain = np.float32(1 - offset)
            p, q = gain * jets[node, j], gain * jets[node, j + 1]
            r, s = gain * jets[node, j + 2], gain * jets[node, j + 3]
            for m in range(len(out)):
                out[m] += p * a[m] + q * b[m] + r * c[m] + s * d[m]


@kernel
def canberra(jets: Floats, models: Floats, result: Floats) -> None:
    """Canb, Eq. 4 over K. Two terms share one division."""
    tiny = np.float32(1e-6)
    for node in range(len(jets)):
        out = result[node]
        out[:] = 1
        for j in range(0, JET, 2):
            a, b, p, q = models[node, j], models[node, j + 1], jets[node, j], jets[node, j + 1]
            for m in range(len(out)):
                first, second = p + tiny + a[m], q + tiny + b[m]
                out[m] -= (abs(p - a[m]) * second + abs(q - b[m]) * first) / (
                    np.float32(JET) * first * second
                )


@kernel
def manhattan(jets: Floats, models: Floats, result: Floats) -> None:
    """Manh, Eq. 5, for jets that sum to 1: one less half their L1 distance."""
    for node in range(len(jets)):
        out = result[node]
        out[:] = 1
        for j in range(0, JET, 2):
            a, b, p, q = models[node, j], models[node, j + 1], jets[node, j], jets[node, j + 1]
            for m in range(len(out)):
                out[m] -= np.float32(0.5) * (abs(p - a[m]) + abs(q - b[m]))


@kernel
def intersection(histograms: Bytes, models: Bytes, result: Floats) -> None:
    """LGBPHS, Eq. 7 over its maximum, for (nodes, 640, models) counts.

    Most of a face's bins are empty, and their rows are never read. Ten histograms' minima fit in a byte.
    """
    part, filled = np.empty(models.shape[2], np.uint8), np.empty(_RUN + 4, np.int64)
    for node in range(len(histograms)):
        own, rows, out = histograms[node], models[node], result[node]
        out[:] = 0
        for start in range(0, HISTOGRAM, _RUN):
            count = 0
            for i in range(start, start + _RUN):
                filled[count] = i
                count += own[i] > 0
            filled[count : count + 4] = start
            part[:] = 0
            for i in range(0, count, 4):
                a, b, c, d = rows[filled[i]], rows[filled[i + 1]], rows[filled[i + 2]], rows[filled[i + 3]]
                p, q = own[filled[i]], np.uint8(own[filled[i + 1]] * (i + 1 < count))
                r, s = (
                    np.uint8(own[filled[i + 2]] * (i + 2 < count)),
                    np.uint8(own[filled[i + 3]] * (i + 3 < count)),
                )
                for m in range(len(part)):
                    part[m] += np.uint8(min(p, a[m]) + min(q, b[m]) + min(r, c[m]) + min(s, d[m]))
            for m in range(len(part)):
                out[m] += np.float32(part[m])
        for m in range(len(part)):
            out[m] *= np.float32(1 / TOTAL)
