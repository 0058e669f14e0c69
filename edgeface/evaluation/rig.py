"""The whole recogniser on described photos, with any gallery and any of its channels."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from edgeface.bundle.contents import Bundle, Channel, Gallery, Recipe, read_modelset, shipped_calibration
from edgeface.errors import EdgefaceError
from edgeface.evaluation.bench import Bench, by_person, progress
from edgeface.evaluation.metrics import Scores
from edgeface.evaluation.protocols import Photo, Protocol, people_of
from edgeface.matching.bunch import unit
from edgeface.matching.decoder import Decoder
from edgeface.matching.evidence import fold_of
from edgeface.matching.modelset import ModelSet
from edgeface.matching.spikes import Timing
from edgeface.picture import Floats
from edgeface.recognition.describer import Describer, Description, Entry
from edgeface.recognition.recognizer import Recognizer
from edgeface.recognition.scorer import Scorer, assemble

Channels = tuple[Channel, ...]


@dataclass(eq=False)
class Household:
    """Some enrolled people, and the recognisers that have been made for them."""

    gallery: Gallery
    recognizers: dict[tuple[Channels, int | None], Recognizer]


class Rig:
    """One recipe and model set. Its recognisers share their nets, so one more gallery costs little."""

    def __init__(
        self,
        bench: Bench,
        protocol: Protocol,
        recipe: Recipe | None = None,
        modelset: ModelSet | None = None,
        timing: Timing | None = None,
    ) -> None:
        recipe = recipe or Recipe()
        if "spikes" in recipe.channels and not modelset:
            modelset = bench.modelset(protocol) if protocol.models else read_modelset()
        self.bench, self.protocol, self._modelset, self._timing = bench, protocol, modelset, timing
        self.recipe = replace(recipe, layout=bench.layout(protocol) or recipe.layout)
        self.describer = Describer(bench.nets, self.recipe, modelset)
        self._calibration = shipped_calibration(bench.nets.name)
        self._descriptions: dict[Photo, Description | None] = {}
        self._entries: dict[Photo, Entry] = {}
        self._pattern: Recognizer | None = None

    def describe(self, photo: Photo) -> Description | None:
        if photo not in self._descriptions:
            self._descriptions[photo] = self.bench.describe(photo, self.describer, self.protocol.cropped)
        return self._descriptions[photo]

    def enrol(self, photos: Sequence[Photo]) -> Household:
        """A photo with no face is left out, so its person's probes become misses."""
        for photo in photos:
            if photo not in self._entries and (description := self.describe(photo)):
                self._entries[photo] = self.describer.entry(description)
        enrolled = [(photo.person, "", self._entries[photo]) for photo in photos if photo in self._entries]
        if not enrolled:
            raise EdgefaceError(
                f"no face was found in {photos[0].path}, or any other of the gallery: try --cropped"
            )
        return Household(assemble(enrolled, self.recipe, self.describer.lister), {})

    def recognizer(self, household: Household, channels: Channels, visitor: str | None = None) -> Recognizer:
        """As if built with these channels. Its calibration has not seen `visitor`, a person's name."""
        fold = fold_of(visitor) if visitor and self.protocol.calibrated_on else None
        if (channels, fold) not in household.recognizers:
            household.recognizers[channels, fold] = self._recognizer(household.gallery, channels, fold)
        return household.recognizers[channels, fold]

    def scores(self, probes: Sequence[Photo], channels: Channels | None = None) -> Scores:
        """The candidates' scores that `identify` would give, against the protocol's gallery."""
        household, rows = self.enrol(self.protocol.gallery), list[Floats | None]()
        for photo in progress(probes, f"Recognising {self.protocol.name}"):
            recognizer = self.recognizer(household, channels or self.recipe.channels, photo.person)
            description = self.describe(photo)
            rows.append(recognizer.assess(None, description).evidence.ratios if description else None)
        return by_person(rows, household.gallery.people, probes, people_of(self.protocol.gallery))

    def cosines(self, probes: Sequence[Photo], embedder: str) -> Scores:
        """One net's embeddings as they come, with nothing of ours but the detection and alignment."""

        def embedding(photo: Photo) -> Floats | None:
            return unit(one.embeddings[embedder]) if (one := self.describe(photo)) else None

        enrolled = [
            (photo.person, one) for photo in self.protocol.gallery if (one := embedding(photo)) is not None
        ]
        gallery = np.stack([one for _, one in enrolled])
        rows = [None if one is None else gallery @ one for one in map(embedding, probes)]
        return by_person(rows, [person for person, _ in enrolled], probes, people_of(self.protocol.gallery))

    def _recognizer(self, gallery: Gallery, channels: Channels, fold: int | None) -> Recognizer:
        calibration = self._calibration if fold is None else self._calibration.without(fold)
        self._pattern = self._pattern or Recognizer(
            Bundle(
                nets=self.bench.nets,
                recipe=self.recipe,
                modelset=self._modelset,
                calibration=calibration,
                gallery=gallery,
            )
        )
        recognizer, describer = copy(self._pattern), copy(self.describer)
        describer.recipe = replace(self.recipe, channels=channels)
        describer.lister = describer.lister if "spikes" in channels else None
        recognizer.describer = describer
        recognizer.scorer = Scorer(gallery, describer.recipe, describer.lister, calibration)
        if self._timing and describer.lister and gallery.spikes:
            recognizer.scorer.decoder = Decoder(describer.lister, gallery.spikes, self._timing)
        return recognizer
