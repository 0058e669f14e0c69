"""The four local similarities (Eq. 3-5 and 7), each in [0, 1].

Each compares a face's nodes with every model at once, and fills (nodes, models). Model jets are
(nodes, 40, models), so that the inner loop runs over the models.
"""

import numpy as np

from edgeface.features.gabor import JET
from edgeface.features.lgbphs import HISTOGRAM, TOTAL
from edgeface.kernel import kernel
from edgeface.picture import Bytes, Floats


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
    """LGBPHS, Eq. 7 over its maximum, for (nodes, models, 640) models.

    Histograms all have one sum, so this is one less half their L1 distance, which CPUs add up in one step.
    """
    for node in range(len(histograms)):
        own = histograms[node]
        for m in range(models.shape[1]):
            other = models[node, m]
            distance = np.int32(0)
            for i in range(HISTOGRAM):
                distance = np.int32(distance + np.int32(abs(np.int32(np.int32(own[i]) - np.int32(other[i])))))
            result[node, m] = np.float32(1) - np.float32(distance) * np.float32(0.5 / TOTAL)
