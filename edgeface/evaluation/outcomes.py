"""What was said of each photo or visit, at galleries of several sizes, by us and by the peer."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeface.bundle.contents import CHANNELS
from edgeface.evaluation.metrics import Estimate, share, threshold_at
from edgeface.evaluation.peers import PeerGallery
from edgeface.evaluation.protocols import Photo
from edgeface.evaluation.rig import Channels, Household, Rig
from edgeface.evaluation.study import Study
from edgeface.picture import Floats
from edgeface.tuning import RecognitionSettings
from edgeface.vision.netsets import NetsName

SIZES = (1, 10, 100)
RATE = RecognitionSettings().false_name_rate
DEFAULT = "edgeface"
SYSTEMS: dict[str, tuple[NetsName, Channels]] = {
    DEFAULT: ("opencv", CHANNELS),
    "`embedded` nets": ("embedded", CHANNELS),
    **{f"{channel} alone": ("opencv", (channel,)) for channel in CHANNELS},
}


@dataclass(frozen=True)
class Outcome:
    """The names given to one photo or visit, and its `unknown` reports. Delays count from its first frame."""

    person: str
    names: tuple[str, ...] = ()
    unknowns: int = 0
    named_s: float = math.inf
    unknown_s: float = math.inf


@dataclass(frozen=True)
class Guess:
    """The peer's nearest person at one moment, before any threshold."""

    name: str
    cosine: float
    track: int | None = None


def named_once(outcomes: Sequence[Outcome]) -> Estimate:
    return share([one.names == (one.person,) for one in outcomes])


def misnamed(outcomes: Sequence[Outcome]) -> Estimate:
    return share([any(name != one.person for name in one.names) for one in outcomes])


def reported_once(outcomes: Sequence[Outcome]) -> Estimate:
    return share([one.unknowns == 1 and not one.names for one in outcomes])


def peer_outcome(person: str, guesses: Sequence[Guess], threshold: float) -> Outcome:
    """The peer gives each name once a track, or once a visit where it has no tracks."""
    passed = [guess for guess in guesses if guess.cosine > threshold]
    names = tuple(name for name, _ in dict.fromkeys((guess.name, guess.track) for guess in passed))
    return Outcome(person, names)


def hindsight(strangers: Sequence[Sequence[Guess]]) -> float:
    """The lowest threshold at which the peer keeps our false-name rate on these very strangers."""
    return threshold_at(
        np.array([max((guess.cosine for guess in own), default=-1) for own in strangers]), RATE
    )


class Homes:
    """Galleries of `size` people that between them hold all `residents`, filled up from `others`.

    A resident visits a gallery that they are in. A stranger visits one, so that each trial is a new face.
    """

    def __init__(
        self, study: Study, residents: Sequence[Photo], size: int, others: Sequence[Photo] = ()
    ) -> None:
        pool = [*residents, *others]
        self._study = study
        self._galleries = [(pool[start:] + pool[:start])[:size] for start in range(0, len(residents), size)]
        self._own = {photo.person: index // size for index, photo in enumerate(residents)}
        self._households: dict[tuple[Rig, int], Household] = {}

    def has(self, person: str) -> bool:
        return person in self._own

    def household(self, rig: Rig, photo: Photo) -> Household | None:
        """None if these nets find no face in any photo of the gallery."""
        key = rig, self._number(photo)
        if key not in self._households:
            if not any(map(rig.describe, self._galleries[key[1]])):
                return None
            self._households[key] = rig.enrol(self._galleries[key[1]])
        return self._households[key]

    def guess(self, photo: Photo, embedding: Floats) -> tuple[str, float]:
        """The peer's nearest person, in the gallery that the photo's person visits."""
        embedded = (
            (one.person, self._study.peer_embedding(one)) for one in self._galleries[self._number(photo)]
        )
        enrolled = [(person, one) for person, one in embedded if one is not None]
        return PeerGallery(enrolled).nearest(embedding) if enrolled else ("", -1.0)

    def _number(self, photo: Photo) -> int:
        return self._own.get(
            photo.person, zlib.crc32(f"{photo.person}/{photo.label}".encode()) % len(self._galleries)
        )
