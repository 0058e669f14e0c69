"""The looks of a visit, each at its share, keep a stranger within the false-name rate."""

from statistics import NormalDist

import numpy as np
import pytest

from edgeface.recognition.dossier import share_of_look
from edgeface.vision.quality import GRADES

RATE, STRANGERS, LOOKS = 0.003, 1_000_000, 8
APPROACHES = {
    "standing": np.ones(LOOKS),
    "approaching slowly": np.minimum(0.4 * 1.2 ** np.arange(LOOKS), 1),
    "from the poorest clear view": np.minimum(0.25 * 1.5 ** np.arange(LOOKS), 1),
    "from 44 px to 112 px in four looks": np.minimum(0.39 * 1.37 ** np.arange(LOOKS), 1),
}


@pytest.fixture(scope="module")
def draws():
    return np.random.default_rng(0).standard_normal((LOOKS + 1, STRANGERS), np.float32)


@pytest.mark.parametrize("approach", APPROACHES)
@pytest.mark.parametrize("correlation", [0, 0.6, 0.8, 0.95, 1])
def test_a_running_average_of_looks_keeps_the_rate(draws, approach, correlation):
    scores = correlation**0.5 * draws[0] + (1 - correlation) ** 0.5 * draws[1:]
    whole = sum(share_of_look(grade, 0) for grade in GRADES) / share_of_look("clear", 0)
    bars = [-NormalDist().inv_cdf(RATE * whole * share_of_look("clear", look)) for look in range(LOOKS)]
    excess = (scores - np.float32(bars)[:, None]) * np.float32(APPROACHES[approach] ** 4)[:, None]
    named = np.any([excess[max(look - 3, 0) : look + 1].sum(0) > 0 for look in range(LOOKS)], 0)
    assert 0.4 * RATE < named.mean() < RATE


def test_late_looks_share_a_twentieth_of_the_rate():
    assert sum(share_of_look(grade, look) for grade in GRADES for look in range(4, 10_000)) < 0.05
