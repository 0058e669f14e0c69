"""The two papers' methods on their own: raw scores and each person's best entry, with no calibration."""

from collections.abc import Iterator, Sequence

import numpy as np

from edgeface.evaluation.bench import Bench, by_person, progress
from edgeface.evaluation.metrics import Scores
from edgeface.evaluation.protocols import Photo, Protocol, people_of
from edgeface.features import texture
from edgeface.features.texture import ExemplarSettings
from edgeface.matching import decoder
from edgeface.matching.exemplars import average_model, score_exemplars
from edgeface.matching.modelset import ModelSet
from edgeface.matching.ranklists import Landmarked, RankLister, RankSettings
from edgeface.matching.spikes import Timing
from edgeface.picture import Bytes, Floats

ALL_SPIKES = 10_000


class RankTrial:
    """A gallery and probes, landmarked once in a model set, to be scored under any settings."""

    def __init__(
        self,
        bench: Bench,
        protocol: Protocol,
        probes: Sequence[Photo] | None = None,
        modelset: ModelSet | None = None,
        settings: RankSettings | None = None,
    ) -> None:
        self.modelset = modelset or bench.modelset(protocol)
        self.settings, self.photos = settings or RankSettings(), probes or protocol.main_probes
        self._people = people_of(protocol.gallery)
        self.people = len(self._people)
        lister, layout = RankLister(self.modelset, self.settings), bench.layout(protocol)

        def landmark(photo: Photo) -> Landmarked | None:
            return lister.landmark(crop.view()) if (crop := bench.crop(photo, layout)) else None

        self._gallery = [(photo.person, face) for photo in protocol.gallery if (face := landmark(photo))]
        self.faces = [landmark(photo) for photo in progress(self.photos, "Matching graphs")]

    def spikes(self, settings: RankSettings | None = None, timing: Timing | None = None) -> Scores:
        lister = RankLister(self.modelset, settings or self.settings)
        gallery = decoder.wire(lister, [decoder.encode(lister, face) for _, face in self._gallery])
        network = decoder.Decoder(lister, gallery, timing)
        return self._scores([network.score(face).standard if face else None for face in self.faces])

    def direct(self, settings: RankSettings | None = None) -> Scores:
        lister = RankLister(self.modelset, settings or self.settings)
        found = [face for face in self.faces if face]
        rows: Iterator[Floats] = iter(
            lister.direct(found, [face for _, face in self._gallery]) if found else []
        )
        return self._scores([next(rows) if face else None for face in self.faces])

    def _scores(self, rows: list[Floats | None]) -> Scores:
        return by_person(rows, [person for person, _ in self._gallery], self.photos, self._people)


class ExemplarTrial:
    """Exemplars of photos under one setting. Each photo is described once."""

    def __init__(self, bench: Bench, settings: ExemplarSettings, cropped: bool) -> None:
        self._bench, self._settings, self._cropped = bench, settings, cropped
        self._exemplars: dict[Photo, Bytes | None] = {}

    def exemplar(self, photo: Photo) -> Bytes | None:
        if photo not in self._exemplars:
            picture = self._bench.picture(photo)
            face = None if self._cropped else self._bench.face(photo, picture)
            self._exemplars[photo] = (
                texture.describe_exemplar(picture, face.points if face else None, self._settings)
                if face or self._cropped
                else None
            )
        return self._exemplars[photo]

    def table(self, gallery: Sequence[Photo], probes: Sequence[Photo]) -> Floats:
        """(probes, gallery) by Eq. 7; -inf where either has no face."""
        return self._compare([self.exemplar(photo) for photo in gallery], probes)

    def scores(self, gallery: Sequence[Photo], probes: Sequence[Photo]) -> Scores:
        people = people_of(gallery)
        if self._settings.model == "exemplar":
            return by_person(
                list(self.table(gallery, probes)), [one.person for one in gallery], probes, people
            )
        averages = []
        for person in people:
            own = [
                one
                for photo in gallery
                if photo.person == person and (one := self.exemplar(photo)) is not None
            ]
            averages.append(average_model(np.stack(own)) if own else None)
        return by_person(list(self._compare(averages, probes)), people, probes, people)

    def _compare(self, entries: list[Bytes | None], probes: Sequence[Photo]) -> Floats:
        table = np.full((len(probes), len(entries)), -np.inf, np.float32)
        present = np.flatnonzero([entry is not None for entry in entries])
        gallery = np.array([entry for entry in entries if entry is not None])
        for row, photo in zip(table, progress(probes, "Comparing exemplars"), strict=True):
            if len(present) and (exemplar := self.exemplar(photo)) is not None:
                probe = texture.perturb(exemplar, self._settings, aligned=not self._cropped)
                row[present] = score_exemplars(
                    probe, gallery, np.arange(len(present), dtype=np.int32), self._settings
                )
        return table
