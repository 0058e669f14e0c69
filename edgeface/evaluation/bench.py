"""Photos seen through one set of nets. Each is detected and embedded once, however many tables use it."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import rich.progress
from rich.console import Console

from edgeface.bundle.contents import Recipe
from edgeface.enrolment.compiler import Sample, compile_modelset
from edgeface.evaluation.metrics import Scores
from edgeface.evaluation.protocols import Photo, Protocol
from edgeface.features.view import Crop, crop_face
from edgeface.matching.modelset import ModelSet
from edgeface.picture import Floats, Picture
from edgeface.recognition.describer import Describer, Description
from edgeface.vision.cropped import CropLayout, measure_layout, relative_points
from edgeface.vision.detection import Detection, Detector
from edgeface.vision.nets import Net
from edgeface.vision.netsets import NetSet
from edgeface.vision.photos import read_photo

Item = TypeVar("Item")


def progress(items: Sequence[Item], task: str) -> Iterable[Item]:
    """A bar on stderr, if that is a terminal."""
    console = Console(stderr=True)
    return rich.progress.track(items, task, console=console, transient=True) if console.is_terminal else items


def by_person(
    rows: Sequence[Floats | None], owners: Sequence[str], probes: Sequence[Photo], people: Sequence[str]
) -> Scores:
    """From each probe's scores for the entries of `owners` to each person's best (Eq. 8). None is no face."""
    columns = {person: column for column, person in enumerate(people)}
    places = np.array([columns[owner] for owner in owners])
    table = np.full((len(probes), len(people)), -np.inf, np.float32)
    for best, row in zip(table, rows, strict=True):
        if row is not None:
            np.maximum.at(best, places, row)
    return Scores(table, np.array([columns.get(photo.person, -1) for photo in probes]))


class Bench:
    """A photo's face is its largest. A `layout` says that the photo is cropped; None, that it is not."""

    def __init__(self, nets: NetSet) -> None:
        self.nets = nets
        self._detector = Detector(Net(nets.detector.tobytes()), nets.threshold)
        self._found: dict[Photo, list[Detection]] = {}
        self._crops: dict[tuple[Photo, CropLayout | None], Crop | None] = {}
        self._embeddings: dict[tuple[Photo, bytes], dict[str, Floats]] = {}
        self._modelsets: dict[tuple[Photo, ...], ModelSet] = {}

    def picture(self, photo: Photo) -> Picture:
        picture = read_photo(photo.path)
        if photo.effect and (face := self.face(replace(photo, effect=None), picture)):
            seed = zlib.crc32(f"{photo.person}/{photo.path.name}".encode())
            return photo.effect(picture, face, np.random.default_rng(seed))
        return picture

    def face(self, photo: Photo, picture: Picture, layout: CropLayout | None = None) -> Detection | None:
        found = self._detect(photo, picture)
        return layout.face(picture, found) if layout else found[0] if found else None

    def layout(self, protocol: Protocol) -> CropLayout | None:
        """Measured on the gallery, as `build --cropped` does."""
        if not protocol.cropped:
            return None
        pictures = ((photo, self.picture(photo)) for photo in protocol.gallery)
        return measure_layout([relative_points(one, self._detect(photo, one)) for photo, one in pictures])

    def crop(self, photo: Photo, layout: CropLayout | None = None) -> Crop | None:
        if (photo, layout) not in self._crops:
            face = self.face(photo, picture := self.picture(photo), layout)
            self._crops[photo, layout] = crop_face(picture, face.points) if face else None
        return self._crops[photo, layout]

    def samples(self, photos: Sequence[Photo], layout: CropLayout | None = None) -> list[Sample]:
        crops = ((photo, self.crop(photo, layout)) for photo in progress(photos, "Finding models' faces"))
        return [Sample(photo.person, photo.label, crop) for photo, crop in crops if crop]

    def modelset(self, protocol: Protocol) -> ModelSet:
        """Compiled from the protocol's models."""
        if (key := tuple(protocol.models)) not in self._modelsets:
            self._modelsets[key] = compile_modelset(self.samples(protocol.models, self.layout(protocol)))
        return self._modelsets[key]

    def describe(self, photo: Photo, describer: Describer, cropped: bool = False) -> Description | None:
        """With every embedding, unless that channel is off; None if there is no face."""
        recipe: Recipe = describer.recipe
        face = self.face(photo, picture := self.picture(photo), recipe.layout if cropped else None)
        if face is None:
            return None
        if "embedding" not in recipe.channels:
            return describer.describe(picture, face, cropped)
        known = self._embeddings.setdefault((photo, face.points.tobytes()), {})
        description = describer.describe(picture, face, cropped, known.get(describer.cheapest))
        description.embeddings.update(known)
        known.update(describer.deepen(picture, description).embeddings)
        return description

    def _detect(self, photo: Photo, picture: Picture) -> list[Detection]:
        if photo not in self._found:
            self._found[photo] = self._detector.detect(picture)
        return self._found[photo]
