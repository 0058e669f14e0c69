"""From a face to its similarities with the models of its situation, which rank lists put in order."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from edgeface.features import lgbphs
from edgeface.features.view import FaceView
from edgeface.matching import bunch, head, similarities
from edgeface.matching.modelset import ModelSet, Situation, unpack_jets
from edgeface.matching.situation import Estimator, ReferenceEstimator
from edgeface.picture import Bytes, Floats, Ints

Similarity = Literal["abs", "canb", "manh", "lgbphs"]


class RankSettings(Struct, frozen=True, kw_only=True):
    """`decay` is λ; None follows the length of the lists. `standardise` off gives Eq. 3 on raw amplitudes."""

    similarities: Annotated[tuple[Similarity, ...], Meta(min_length=1)] = ("abs",)
    decay: Annotated[float, Meta(gt=0, lt=1)] | None = None
    spikes: Annotated[int, Meta(ge=1)] = 20
    standardise: bool = True
    estimator: Literal["fast", "reference"] = "fast"

    def decay_for(self, models: int) -> float:
        return self.decay or min(max(1 - 4 / models, 0.9), 0.97)


@dataclass(frozen=True)
class Landmarked:
    """A face's graph in one situation: (nodes, 2) grid positions, (nodes, 40) jets, (nodes, 640) histograms."""

    situation: int
    positions: Floats
    jets: Floats
    histograms: Bytes


class RankLister:
    """Holds a model set in the form that the similarity kernels read."""

    def __init__(self, modelset: ModelSet, settings: RankSettings) -> None:
        self.modelset, self.settings = modelset, settings
        self._estimator = (Estimator if settings.estimator == "fast" else ReferenceEstimator)(modelset)
        self._models = [
            self._columns(one, unpack_jets(one.jets), one.histograms) for one in modelset.situations
        ]
        self._starts = [np.unique(one.owners, return_index=True)[1] for one in modelset.situations]

    def landmark(self, view: FaceView, situation: int | None = None) -> Landmarked:
        """Estimate the situation, unless it is given, and match its bunch graph."""
        situation = self._estimator.estimate(view) if situation is None else situation
        graph = bunch.match(self.modelset.situations[situation].graph, view)
        return Landmarked(
            situation, graph.positions, graph.jets, lgbphs.histograms(view.amplitudes, graph.positions)
        )

    def similarities(self, face: Landmarked) -> Floats:
        """(lists, models) against the situation's models; `lists` says what each row is."""
        situation, starts = self.modelset.situations[face.situation], self._starts[face.situation]
        result = self._compare(situation, face, self._models[face.situation], len(situation.owners))
        return result if len(starts) == result.shape[1] else np.maximum.reduceat(result, starts, axis=1)

    def lists(self, situation: int) -> Ints:
        """The situation's rank lists, numbered by similarity and then by node, alike in all situations."""
        first = np.arange(len(self.settings.similarities), dtype=np.int32) * head.NODES
        return np.asarray(
            (first[:, None] + self.modelset.situations[situation].graph.nodes).ravel(), np.int32
        )

    def direct(self, probes: list[Landmarked], gallery: list[Landmarked]) -> Floats:
        """(probes, gallery) by Eq. 1: the same features and similarities, over shared nodes, with no rank lists."""
        columns = [self._scatter(face) for face in gallery]
        merged = [np.concatenate(parts, axis=2) for parts in zip(*columns, strict=True)]
        seen = np.zeros((len(self.settings.similarities) * head.NODES, len(gallery)), np.float32)
        for column, face in enumerate(gallery):
            seen[self.lists(face.situation), column] = 1
        scores = []
        for face in probes:
            situation, shared = self.modelset.situations[face.situation], seen[self.lists(face.situation)]
            local = self._compare(
                situation, face, [part[situation.graph.nodes] for part in merged], len(gallery)
            )
            scores.append((local * shared).sum(axis=0) / np.maximum(shared.sum(axis=0), 1))
        return np.stack(scores)

    def _scatter(self, face: Landmarked) -> list[NDArray[Any]]:
        situation = self.modelset.situations[face.situation]
        result = []
        for part in self._columns(situation, face.jets[:, None], face.histograms[:, None]):
            result.append(np.zeros((head.NODES, *part.shape[1:]), part.dtype))
            result[-1][situation.graph.nodes] = part
        return result

    def _prepare(self, name: Similarity, situation: Situation, jets: Floats) -> Floats:
        if name == "abs":
            return bunch.unit(situation.standardise(jets) if self.settings.standardise else jets)
        return (
            jets
            if name == "canb"
            else np.asarray(jets / (jets.sum(axis=2, keepdims=True) + 1e-12), np.float32)
        )

    def _columns(self, situation: Situation, jets: Floats, histograms: Bytes) -> list[NDArray[Any]]:
        return [
            np.ascontiguousarray(
                (histograms if name == "lgbphs" else self._prepare(name, situation, jets)).transpose(0, 2, 1)
            )
            for name in self.settings.similarities
        ]

    def _compare(
        self, situation: Situation, face: Landmarked, columns: list[NDArray[Any]], count: int
    ) -> Floats:
        if any(models.shape[2] != count for models in columns):
            raise ValueError("the model set lacks its histograms")
        result = np.empty((len(columns), len(face.jets), count), np.float32)
        for name, models, out in zip(self.settings.similarities, columns, result, strict=True):
            if name == "lgbphs":
                similarities.intersection(face.histograms, models, out)
                continue
            jets = self._prepare(name, situation, face.jets[:, None]).reshape(face.jets.shape)
            if name == "abs":
                similarities.cosine(jets, models, 0.5 if self.settings.standardise else 0.0, out)
            else:
                (similarities.canberra if name == "canb" else similarities.manhattan)(jets, models, out)
        return result.reshape(-1, count)
