"""Elastic bunch-graph matching (2.1), and the incremental building of a bunch graph (4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from edgeface.features.gabor import JET
from edgeface.features.view import FaceView
from edgeface.kernel import kernel
from edgeface.matching import head
from edgeface.picture import Floats, Ints
from edgeface.vision import alignment

_REACH = 2
"""Grid steps that a node may move from its start."""
_SIDE = 2 * _REACH + 1
_LANES = 32
_STIFFNESS = 0.001
_SOFTNESS = 0.003
_BUNCH = 4
_SEEDS = 4
_YAW_NOISE = 0.12


class BunchGraph(Struct, frozen=True):
    """One situation's nodes, and a (nodes, bunch, 40) bunch of unit jets for them.

    Each jet is the mean of models that look alike at that node. `trust` is the share of a face's own
    turn, beyond the situation's `yaw`, that its starting positions follow.
    """

    nodes: Ints
    yaw: float
    trust: float
    coupling: Floats
    bunch: Floats

    def __post_init__(self) -> None:
        count = len(self.nodes)
        if self.bunch.shape[::2] != (count, JET) or self.coupling.shape != (count, count):
            raise ValueError("a bunch graph's arrays disagree")
        if not count or self.nodes.min() < 0 or self.nodes.max() >= head.NODES:
            raise ValueError("a bunch graph has unknown nodes")

    def start(self, view: FaceView) -> Floats:
        return head.positions(self.nodes, self.yaw + self.trust * (alignment.yaw(view.points) - self.yaw))


@dataclass(frozen=True)
class Graph:
    """A face's (nodes, 2) grid positions, its (nodes, 40) jets there, and their mean similarity to the bunch."""

    positions: Floats
    jets: Floats
    fit: float


def match(graph: BunchGraph, view: FaceView) -> Graph:
    positions = graph.start(view)
    fit = _match(view.amplitudes, graph.bunch, graph.coupling, positions)
    return Graph(positions, jets_at(view.amplitudes, positions), float(fit))


def jets_at(amplitudes: Floats, positions: Floats) -> Floats:
    """(nodes, 40) jets, interpolated between grid points."""
    jets = np.empty((len(positions), JET), np.float32)
    _interpolate(amplitudes, positions, jets)
    return jets


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1."""
    return np.asarray(
        vectors / (np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)) + 1e-12), np.float32
    )


def build(views: Sequence[FaceView], all_nodes: bool = False) -> BunchGraph:
    """Seed a bunch with the most typical views, then keep doubling it with those that it matches best."""
    yaws = np.array([alignment.yaw(view.points) for view in views])
    yaw, spread = float(np.median(yaws)), float(yaws.var())
    nodes = head.visible(0 if all_nodes else yaw)
    trust = spread / (spread + _YAW_NOISE**2)
    graph = BunchGraph(nodes, yaw, trust, head.coupling(nodes), np.ones((len(nodes), 1, JET), np.float32))
    jets = unit(np.stack([jets_at(view.amplitudes, graph.start(view)) for view in views]))
    fits = (jets * unit(jets.mean(axis=0))).sum(axis=(1, 2))
    members = _SEEDS
    while True:
        best = np.argsort(-fits, kind="stable")[:members]
        graph = BunchGraph(nodes, yaw, trust, graph.coupling, _condense(jets[best]))
        if members >= len(views):
            return graph
        matches = [match(graph, view) for view in views]
        jets, fits = unit(np.stack([one.jets for one in matches])), np.array([one.fit for one in matches])
        members *= 2


def _condense(jets: Floats) -> Floats:
    """Sort each node's (members, nodes, 40) jets along their main axis of variation, and average runs of them."""
    by_node = jets.transpose(1, 0, 2)
    main_axis = np.linalg.svd(by_node - by_node.mean(axis=1, keepdims=True), full_matrices=False)[0][:, :, 0]
    ordered = np.take_along_axis(by_node, np.argsort(main_axis, axis=1)[:, :, None], axis=1)
    runs = np.array_split(ordered, min(max(len(jets) // 8, 1), _BUNCH), axis=1)
    return unit(np.stack([run.mean(axis=1) for run in runs], axis=1))


@kernel
def _match(amplitudes: Floats, bunch: Floats, coupling: Floats, positions: Floats) -> float:
    """Move `positions` to where the bunch's best jets fit, each node pulled along by its neighbours."""
    # Loops of a constant length would be unrolled on ARM, and then not vectorised.
    (wavelets, columns, rows), count = amplitudes.shape, len(positions)
    fits = np.zeros((count, _LANES), np.float32)
    patch, sums = np.empty((_SIDE * _SIDE, JET), np.float32), np.empty(_LANES, np.float32)
    for node in range(count):
        left = min(max(round(positions[node, 0]) - _REACH, 0), columns - _SIDE)
        top = min(max(round(positions[node, 1]) - _REACH, 0), rows - _SIDE)
        positions[node, 0], positions[node, 1] = left + _REACH, top + _REACH
        for j in range(JET):
            for x in range(_SIDE):
                for y in range(_SIDE):
                    patch[x * _SIDE + y, j] = amplitudes[j, np.uint64(left + x), np.uint64(top + y)]
        for place in range(_SIDE * _SIDE):
            length, most = np.float32(1e-12), np.float32(0)
            for j in range(wavelets):
                length += patch[place, j] * patch[place, j]
            for member in range(bunch.shape[1]):
                product = np.float32(0)
                for j in range(wavelets):
                    product += bunch[node, member, j] * patch[place, j]
                most = max(most, product)
            fits[node, place] = most / np.sqrt(length)
    fit = 0.0
    for node in range(count):
        sums[:] = 0
        for other in range(count):
            weight = coupling[node, other]
            for place in range(_LANES):
                sums[place] += weight * fits[other, place]
        best = np.float32(-1)
        for place in range(_SIDE * _SIDE):
            sums[place] -= _STIFFNESS * ((place // _SIDE - _REACH) ** 2 + (place % _SIDE - _REACH) ** 2)
            best = max(best, sums[place])
        total, dx, dy = 0.0, 0.0, 0.0
        for place in range(_SIDE * _SIDE):  # A soft maximum lands between grid points.
            share = np.exp((sums[place] - best) * np.float32(1 / _SOFTNESS))
            total += share
            dx += share * (place // _SIDE - _REACH)
            dy += share * (place % _SIDE - _REACH)
        positions[node, 0] += dx / total
        positions[node, 1] += dy / total
        fit += float(best)
    return fit / count


@kernel
def _interpolate(amplitudes: Floats, positions: Floats, jets: Floats) -> None:
    _, columns, rows = amplitudes.shape
    for node in range(len(positions)):
        x = min(max(int(positions[node, 0]), 0), columns - 2)
        y = min(max(int(positions[node, 1]), 0), rows - 2)
        right = np.float32(min(max(positions[node, 0] - x, 0), 1))
        down = np.float32(min(max(positions[node, 1] - y, 0), 1))
        for j in range(JET):
            upper = amplitudes[j, x, y] + right * (amplitudes[j, x + 1, y] - amplitudes[j, x, y])
            lower = amplitudes[j, x, y + 1] + right * (amplitudes[j, x + 1, y + 1] - amplitudes[j, x, y + 1])
            jets[node, j] = upper + down * (lower - upper)
