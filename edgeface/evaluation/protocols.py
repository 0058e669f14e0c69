"""Which photos are models, gallery and probes: the named protocols, and a user's two folders."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edgeface.errors import EdgefaceError
from edgeface.picture import Picture
from edgeface.vision.detection import Detection
from edgeface.vision.photos import is_clutter, list_photos

Effect = Callable[[Picture, Detection, np.random.Generator], Picture]

_AXIS_DEGREES = 12


@dataclass(frozen=True)
class Photo:
    """`label` is its situation or condition. An `effect` alters the picture after it is read."""

    path: Path
    person: str
    label: str
    effect: Effect | None = None


@dataclass(frozen=True)
class Protocol:
    """Each group of `probes` is reported apart, the main one first. With no `models`, the shipped set serves.

    `calibrated_on` says that the shipped calibration saw these people, so a held-out one must be used.
    """

    name: str
    gallery: list[Photo]
    probes: dict[str, list[Photo]]
    models: list[Photo] = field(default_factory=list)
    cropped: bool = False
    calibrated_on: bool = False

    @property
    def main_probes(self) -> list[Photo]:
        return next(iter(self.probes.values()))


def read_people(folder: Path) -> list[Photo]:
    """`folder/<person>/**`, labelled by file name."""
    if not folder.is_dir():
        raise EdgefaceError(f"{folder} is not a folder: docs/evaluation.md shows the layout")
    people = sorted(path for path in folder.iterdir() if path.is_dir() and not is_clutter(path.name))
    photos = [
        Photo(path, unicodedata.normalize("NFC", person.name), path.stem)
        for person in people
        for path in list_photos(person)
    ]
    if not photos:
        raise EdgefaceError(f"{folder} has no photos: give each person a folder of their own inside it")
    return photos


def read_strangers(source: Path) -> list[Photo]:
    """A folder of photos, or a text file with a path on each line, of which the 2nd, 4th... are taken.

    The 1st, 3rd... are the ones that the calibration is fitted on.
    """
    if source.is_dir():
        paths = list_photos(source)
    else:
        paths = [
            source.parent / line for line in source.read_text(errors="replace").splitlines()[1::2] if line
        ]
    if not paths:
        raise EdgefaceError(
            f"{source} names no photos: give a folder of them, or a list with one on each line"
        )
    return [Photo(path, f"stranger {number}", "") for number, path in enumerate(paths)]


def from_folders(gallery: Path, probes: Path, cropped: bool = False) -> Protocol:
    """Probes of people who are not in the gallery are strangers."""
    protocol = Protocol(
        gallery.resolve().name, read_people(gallery), {"probes": read_people(probes)}, cropped=cropped
    )
    if not set(people_of(protocol.gallery)) & set(people_of(protocol.main_probes)):
        raise EdgefaceError(
            f"{gallery} and {probes} share no person: give a person's two folders the same name"
        )
    return protocol


def named(name: str, data: Path, seed: int | None = None) -> Protocol:
    """A protocol on the folders in `data`. A `seed` gives a random partition of the same shape."""
    if name not in PROTOCOLS:
        raise EdgefaceError(f"there is no protocol {name!r}: choose from {', '.join(PROTOCOLS)}")
    folder, make = PROTOCOLS[name]
    photos = read_people(data / folder)
    people = people_of(photos)
    if seed is not None:
        people = [people[index] for index in np.random.default_rng(seed).permutation(len(people))]
    try:
        protocol = make(name, photos, people)
    except ValueError:
        protocol = None
    if not protocol or not protocol.gallery or not all(protocol.probes.values()):
        raise EdgefaceError(f"{data / folder} lacks the files of {name}: docs/evaluation.md shows the layout")
    return reshuffled(protocol, seed) if seed is not None and name.endswith("exemplars") else protocol


def reshuffled(protocol: Protocol, seed: int) -> Protocol:
    """Deal each person's photos anew between the gallery and the probes, keeping their numbers."""
    photos, places = (
        distinct(protocol.gallery + protocol.main_probes),
        Counter(one.person for one in protocol.gallery),
    )
    gallery, probes = list[Photo](), list[Photo]()
    for index in np.random.default_rng(seed).permutation(len(photos)):
        places[photos[index].person] -= 1
        (gallery if places[photos[index].person] >= 0 else probes).append(photos[index])
    return replace(protocol, gallery=gallery, probes={next(iter(protocol.probes)): probes})


def people_of(photos: Iterable[Photo]) -> list[str]:
    return sorted({photo.person for photo in photos})


def select(photos: Iterable[Photo], labels: str = ".*", people: Iterable[str] | None = None) -> list[Photo]:
    """The photos whose whole label matches a regular expression, of some people or of all."""
    chosen = None if people is None else set(people)
    return [
        one for one in photos if re.fullmatch(labels, one.label) and (chosen is None or one.person in chosen)
    ]


def distinct(photos: Iterable[Photo]) -> list[Photo]:
    """Drop byte-identical copies of an earlier photo."""
    first: dict[bytes, Photo] = {}
    for photo in photos:
        first.setdefault(photo.path.read_bytes(), photo)
    return list(first.values())


def light_degrees(photo: Photo) -> float:
    """The angle between an Extended Yale B light and the camera's axis."""
    azimuth, elevation = (math.radians(int(angle)) for angle in re.findall(r"[+-]\d+", photo.label))
    return math.degrees(math.acos(math.cos(azimuth) * math.cos(elevation)))


def london_pose(name: str, photos: list[Photo], people: list[str]) -> Protocol:
    tested = select(photos, people=people[1::2])
    probes = {
        "three-quarter": select(tested, "neutral_.*_3quarter"),
        "smiling three-quarter": select(tested, "smiling_.*_3quarter"),
        "profile": select(tested, "neutral_.*_profile"),
    }
    models = select(photos, "neutral_.*", people[::2])
    return Protocol(name, select(tested, "neutral_front"), probes, models, calibrated_on=True)


def _yaleb_light(name: str, photos: list[Photo], people: list[str]) -> Protocol:
    tested = select(photos, people=people[1::2])
    probes = {"other lights": [one for one in tested if light_degrees(one)]}
    gallery = [one for one in tested if not light_degrees(one)]
    return Protocol(name, gallery, probes, select(photos, people=people[::2]), cropped=True)


def _yaleb_exemplars(name: str, photos: list[Photo], people: list[str]) -> Protocol:
    gallery = [one for one in photos if light_degrees(one) <= _AXIS_DEGREES]
    probes = {"other lights": [one for one in photos if light_degrees(one) > _AXIS_DEGREES]}
    return Protocol(name, gallery, probes, cropped=True)


def _orl_exemplars(name: str, photos: list[Photo], people: list[str]) -> Protocol:
    return Protocol(name, select(photos, "[1-5]"), {"images 6-10": select(photos, "[6-9]|10")}, cropped=True)


def _yale_exemplars(name: str, photos: list[Photo], people: list[str]) -> Protocol:
    first = sorted({one.label for one in photos})[:5]
    gallery = [one for one in photos if one.label in first]
    enrolled = {one.path.read_bytes() for one in gallery}
    return Protocol(
        name, gallery, {"other conditions": [p for p in photos if p.path.read_bytes() not in enrolled]}
    )


def _cfp_open(name: str, photos: list[Photo], people: list[str]) -> Protocol:
    probes = {"frontal": select(photos, "frontal_0[2-4]"), "profile": select(photos, "profile_.*")}
    return Protocol(name, select(photos, "frontal_01", people[::2]), probes, calibrated_on=True)


def _pointing_turn(name: str, photos: list[Photo], people: list[str]) -> Protocol:
    pans = {"0-15 degrees": "0|15", "30-45 degrees": "30|45", "60-90 degrees": "60|75|90"}
    probes = {group: select(photos, rf"person\d\d2\d\d\+0[+-]({pan})") for group, pan in pans.items()}
    return Protocol(name, select(photos, r"person\d\d146.*", people[:6]), probes, calibrated_on=True)


PROTOCOLS: dict[str, tuple[str, Callable[[str, list[Photo], list[str]], Protocol]]] = {
    "london-pose": ("london", london_pose),
    "yaleb-light": ("extyaleb", _yaleb_light),
    "yaleb-exemplars": ("extyaleb", _yaleb_exemplars),
    "orl-exemplars": ("orl", _orl_exemplars),
    "yale-exemplars": ("yale", _yale_exemplars),
    "cfp-open": ("cfp", _cfp_open),
    "pointing-turn": ("pointing04", _pointing_turn),
}
"""Each protocol's folder, and how to make it from that folder's photos and an order of its people."""
