"""What the sections of the accuracy page share: the data, and the work already done on it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from edgeface.evaluation import protocols
from edgeface.evaluation.bench import Bench
from edgeface.evaluation.peers import PeerNets, to_bgr
from edgeface.evaluation.protocols import Photo, Protocol
from edgeface.evaluation.rig import Rig
from edgeface.picture import Floats
from edgeface.vision.netsets import NetsName, load_nets


class Study:
    def __init__(self, data: Path, strangers: Path | None) -> None:
        self._data = data
        self.strangers: Sequence[Photo] = protocols.read_strangers(strangers) if strangers else []
        self._benches: dict[NetsName, Bench] = {}
        self._rigs: dict[NetsName, Rig] = {}
        self._peer_embeddings: dict[Photo, Floats | None] = {}

    def protocol(self, name: str, seed: int | None = None) -> Protocol:
        return protocols.named(name, self._data, seed)

    def photos(self, folder: str) -> list[Photo]:
        return protocols.read_people(self._data / folder)

    def bench(self, nets: NetsName = "opencv") -> Bench:
        if nets not in self._benches:
            self._benches[nets] = Bench(load_nets(nets))
        return self._benches[nets]

    def rig(self, nets: NetsName = "opencv") -> Rig:
        """The recogniser as it ships, with cfp-open's gallery."""
        if nets not in self._rigs:
            self._rigs[nets] = Rig(self.bench(nets), self.protocol("cfp-open"))
        return self._rigs[nets]

    @cached_property
    def peer_nets(self) -> PeerNets:
        return PeerNets()

    def peer_embedding(self, photo: Photo) -> Floats | None:
        """Of the largest face that the peer finds."""
        if photo not in self._peer_embeddings:
            faces = self.peer_nets.still(to_bgr(self.bench().picture(photo)))
            self._peer_embeddings[photo] = faces[0].embedding if faces else None
        return self._peer_embeddings[photo]
