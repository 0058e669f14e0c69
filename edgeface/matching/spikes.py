"""The spiking network (section 3): model neurons fire, and one neuron a gallery entry adds up their spikes."""

from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgeface.kernel import kernel
from edgeface.picture import Bytes, Floats, Ints

WEIGHT_SCALE = 255
"""A weight λ^rank is stored as a byte."""

_VOLLEY_TIME = 3.0
_LEAST_INTERVAL = 1e-3


class Timing(Struct, frozen=True, kw_only=True):
    """Disturbances of the continuous-time network. `noise` is a standard deviation in units of Eq. 24."""

    noise: float = 0.0
    distribution: Literal["uniform", "gaussian"] = "gaussian"
    volleys: bool = False
    seed: int = 0


def weights(ranks: Ints, decay: float) -> Bytes:
    """Eq. 21, without its constant."""
    table = np.rint(WEIGHT_SCALE * decay ** np.arange(ranks.max(initial=0) + 1)).astype(np.uint8)
    return np.asarray(table[ranks])


def fire(similarities: Floats, count: int, timing: Timing, random: np.random.Generator) -> Ints:
    """(lists, count): whose spike arrives first, second and so on in continuous time (Eq. 24-26); -1 for none."""
    times = 1 - similarities.astype(np.float64)
    intervals = np.maximum(times, _LEAST_INTERVAL) if timing.volleys else np.full_like(times, np.inf)
    if timing.distribution == "gaussian":
        times += random.normal(0, timing.noise, times.shape)
    else:
        times += random.uniform(-1, 1, times.shape) * timing.noise * np.sqrt(3)
    order = np.full((len(times), count), -1, np.int32)
    _arrivals(times, intervals, order)
    return order


def decode(order: Ints, lists: Ints, weights: Bytes, decay: float) -> Floats:
    """Each entry's activity (Eq. 22), summed over rank lists.

    `order` is (rows, spikes) models, `lists` says which of the gallery's lists each row is, and `weights`
    is (lists, models, entries). Only the rows of the models that fired are read.
    """
    activity = np.zeros(weights.shape[2], np.float32)
    _decode(
        order,
        lists,
        weights,
        (decay ** np.arange(order.shape[1]) / WEIGHT_SCALE).astype(np.float32),
        activity,
    )
    return activity


@kernel
def _arrivals(times: NDArray[np.float64], intervals: NDArray[np.float64], order: Ints) -> None:
    for row in range(len(times)):
        due = times[row]
        for spike in range(order.shape[1]):
            model = np.argmin(due)
            if due[model] == np.inf:
                break
            order[row, spike] = model
            due[model] += intervals[row, model]
            if due[model] > _VOLLEY_TIME:
                due[model] = np.inf


@kernel
def _decode(order: Ints, lists: Ints, weights: Bytes, gains: Floats, activity: Floats) -> None:
    """Four spikes at a time, so that the activities are read and written a quarter as often."""
    last = order.shape[1] - 1
    rows, shares = np.empty(4, np.int32), np.empty(4, np.float32)
    for row in range(len(order)):
        synapses = weights[lists[row]]
        for start in range(0, last + 1, 4):
            for i in range(4):
                spike = min(start + i, last)
                rows[i] = max(order[row, spike], 0)
                shares[i] = gains[spike] if start + i <= last and order[row, spike] >= 0 else 0
            a, b, c, d = synapses[rows[0]], synapses[rows[1]], synapses[rows[2]], synapses[rows[3]]
            p, q, r, s = shares[0], shares[1], shares[2], shares[3]
            for entry in range(len(activity)):
                near = p * np.float32(a[entry]) + q * np.float32(b[entry])
                activity[entry] += near + r * np.float32(c[entry]) + s * np.float32(d[entry])
