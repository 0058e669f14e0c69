"""A model set: some people, as graphs, in every situation."""

import numpy as np
from msgspec import Struct

from edgeface.features.gabor import JET
from edgeface.features.lgbphs import HISTOGRAM
from edgeface.matching.bunch import BunchGraph
from edgeface.picture import Bytes, Floats, Ints

_ROOT_SCALE = 400


def pack_jets(jets: Floats) -> Bytes:
    """Amplitudes as bytes, by their square roots."""
    return np.asarray(np.clip(np.rint(np.sqrt(jets) * _ROOT_SCALE), 0, 255), np.uint8)


def unpack_jets(packed: Bytes) -> Floats:
    return np.asarray(np.square(packed / np.float32(_ROOT_SCALE)), np.float32)


class Situation(Struct, frozen=True, kw_only=True):
    """The models in one pose, light or camera.

    `jets` is (nodes, images, 40) packed, and `histograms` is (nodes, images, 640), or has no images in a
    bundle that does not use them. `owners` gives each image's model, in rising order; a model with several
    images counts by its best one (Eq. 18). `centre` and `whitening` standardise square-rooted jets.
    `look` is the mean of what the situation estimator sees, with a further row for each set merged in.
    `stranger_mean` and `stranger_spread` describe the spike scores of different people who were left out.
    """

    name: str
    graph: BunchGraph
    owners: Ints
    jets: Bytes
    histograms: Bytes
    centre: Floats
    whitening: Floats
    look: Floats
    stranger_mean: float = 0.0
    stranger_spread: float = 1.0

    def __post_init__(self) -> None:
        nodes, images = len(self.graph.nodes), len(self.owners)
        if (
            self.jets.shape != (nodes, images, JET)
            or self.histograms.shape not in ((nodes, images, HISTOGRAM), (nodes, 0, HISTOGRAM))
            or self.centre.shape != (nodes, JET)
            or self.whitening.shape != (nodes, JET, JET)
        ):
            raise ValueError("a situation's arrays disagree")

    @property
    def models(self) -> Ints:
        return np.unique(self.owners)

    def standardise(self, jets: Floats) -> Floats:
        """(nodes, images, 40) jets with the situation's mean and spread taken out. They are signed."""
        return np.asarray((np.sqrt(jets) - self.centre[:, None]) @ self.whitening, np.float32)


class ModelSet(Struct, frozen=True, kw_only=True):
    """`situations[0]` is the gallery situation. `look_scatter` is the covariance of looks within situations."""

    situations: list[Situation]
    look_scatter: Floats
    credit: str = ""

    @property
    def models(self) -> int:
        return max(int(situation.owners[-1]) for situation in self.situations) + 1
