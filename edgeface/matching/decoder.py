"""A gallery's rank lists as synaptic weights, and a probe's score against them (Eq. 14-16)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgeface.matching import head, ranks, spikes
from edgeface.matching.ranklists import Landmarked, RankLister
from edgeface.picture import Bytes, Floats, Ints


class RankCode(Struct, frozen=True):
    """All that is kept of an enrolled face: its situation, and (lists, models) ranks there (Eq. 9)."""

    situation: int
    ranks: NDArray[np.uint16]


class Synapses(Struct, frozen=True):
    """(lists, models, entries) weights for some `entries`, over the `models` they share with some `situations`.

    When every situation has every model, one of these holds the whole gallery.
    """

    situations: list[int]
    entries: Ints
    models: Ints
    weights: Bytes


class SpikeGallery(Struct, frozen=True):
    """`situations` is each entry's own."""

    situations: Ints
    synapses: list[Synapses]


@dataclass(frozen=True)
class Activity:
    """Each entry's `score` by Eq. 16, and the same as `standard` deviations above a stranger's."""

    score: Floats
    standard: Floats
    spikes: int


def encode(lister: RankLister, face: Landmarked) -> RankCode:
    return RankCode(face.situation, ranks.ranks(lister.similarities(face)).astype(np.uint16))


def wire(lister: RankLister, codes: Sequence[RankCode]) -> SpikeGallery:
    """Turn rank codes into weights. Two lists are compared over the models that both situations have."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for index, situation in enumerate(lister.modelset.situations):
        groups.setdefault(tuple(situation.models.tolist()), []).append(index)
    situations = np.array([code.situation for code in codes], np.int32)
    lists = len(lister.settings.similarities) * head.NODES
    synapses = []
    for own_models, own_situations in groups.items():
        entries = np.flatnonzero(np.isin(situations, own_situations)).astype(np.int32)
        for probe_models, probe_situations in groups.items():
            shared, columns, _ = np.intersect1d(own_models, probe_models, return_indices=True)
            if len(shared) < 2 or not len(entries):
                continue
            weights = np.zeros((len(entries), lists, len(shared)), np.uint8)
            for row, entry in enumerate(entries.tolist()):
                own = codes[entry].ranks.astype(np.int32)
                if len(shared) < len(own_models):
                    own = own[:, columns].argsort(axis=1).argsort(axis=1).astype(np.int32)
                weights[row, lister.lists(situations[entry])] = spikes.weights(
                    own, lister.settings.decay_for(len(shared))
                )
            weights = np.ascontiguousarray(weights.transpose(1, 2, 0))
            synapses.append(Synapses(probe_situations, entries, shared.astype(np.int32), weights))
    return SpikeGallery(situations, synapses)


class Decoder:
    """Scores faces against a spike gallery. With `timing`, spikes go through the continuous-time network."""

    def __init__(
        self, lister: RankLister, gallery: SpikeGallery, timing: spikes.Timing | None = None
    ) -> None:
        self._lister, self._gallery, self._timing = lister, gallery, timing
        self._random = np.random.default_rng(timing.seed if timing else 0)
        situations = lister.modelset.situations
        self._models = [situation.models for situation in situations]
        self._lists = [lister.lists(index) for index in range(len(situations))]
        self._shared_lists = np.array(
            [[len(np.intersect1d(a, b)) for a in self._lists] for b in self._lists], np.float32
        )
        lists = len(lister.settings.similarities) * head.NODES
        for block in gallery.synapses:
            if block.weights.shape != (lists, len(block.models), len(block.entries)):
                raise ValueError("the spike weights do not fit the model set")

    def score(self, face: Landmarked, count: int | None = None) -> Activity:
        """Stop after `count` spikes of each list; None takes the settings' number."""
        count = count or self._lister.settings.spikes
        similarities, situation = (
            self._lister.similarities(face),
            self._lister.modelset.situations[face.situation],
        )
        score, standard = np.zeros((2, len(self._gallery.situations)), np.float32)
        used = 0
        for block in self._blocks(face):
            order, decay = self._fire(face, similarities, block, count)
            lists = self._shared_lists[face.situation, self._gallery.situations[block.entries]]
            mean = spikes.decode(order, self._lists[face.situation], block.weights, decay) / np.maximum(
                lists, 1
            )
            gains = decay ** np.arange(len(block.models), dtype=np.float32)
            heard = gains[: order.shape[1]]
            # What unrelated lists would give; the situation's constants allow for nodes that agree.
            chance, spread = float(heard.sum() * gains.mean()), float(np.sqrt(heard @ heard) * gains.std())
            surprise = (mean - chance) * np.sqrt(lists) / spread
            score[block.entries] = mean / (gains @ gains)
            standard[block.entries] = (surprise - situation.stranger_mean) / situation.stranger_spread
            used = max(used, order.shape[1])
        return Activity(score, standard, used)

    def race(self, face: Landmarked, entries: Ints, count: int | None = None) -> Floats:
        """(entries, spikes): the scores of some entries after each spike."""
        steps = range(1, min(count or self._lister.settings.spikes, len(self._models[face.situation])) + 1)
        return np.stack([self.score(face, step).score[entries] for step in steps], axis=1)

    def _blocks(self, face: Landmarked) -> list[Synapses]:
        return [block for block in self._gallery.synapses if face.situation in block.situations]

    def _fire(
        self, face: Landmarked, similarities: Floats, block: Synapses, count: int
    ) -> tuple[Ints, float]:
        if len(block.models) < similarities.shape[1]:
            similarities = similarities[:, np.searchsorted(self._models[face.situation], block.models)]
        decay = self._lister.settings.decay_for(len(block.models))
        if self._timing is None:
            return ranks.first(similarities, count), decay
        count = count if self._timing.volleys else min(count, len(block.models))
        return spikes.fire(similarities, count, self._timing, self._random), decay
