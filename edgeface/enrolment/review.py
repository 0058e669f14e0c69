"""What a user should know of an enrolment: poor and misfiled photos, look-alikes, and what to add."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeface.enrolment.agreement import majority
from edgeface.enrolment.findings import View
from edgeface.enrolment.likeness import LEANING, Faces, Likeness
from edgeface.enrolment.lookalikes import look_alikes
from edgeface.enrolment.survey import Result

POSES = ("left profile", "left", "front", "right", "right profile")
"""Left and right as in the picture."""

_POSE_EDGES = (-1.0, -0.3, 0.3, 1.0)
_MISFILED_RATE = 1e-4
_ENOUGH_VIEWS = 3


def pose_of(view: View) -> str:
    return POSES[int(np.searchsorted(_POSE_EDGES, view.quality.yaw))]


@dataclass(frozen=True)
class Person:
    name: str
    results: list[Result]

    @property
    def views(self) -> list[View]:
        return [view for result in self.results for view in result.finding.used]

    @property
    def poses(self) -> list[str]:
        """Those that a good view covers."""
        seen = {pose_of(view) for view in self.views if view.quality.grade != "poor"}
        return [pose for pose in POSES if pose in seen]

    @property
    def advice(self) -> str | None:
        """The one photo that would help most."""
        poses = self.poses
        if "front" not in poses:
            return "add a sharp, well-lit photo of them alone, facing the camera"
        if sides := [side for side in ("left", "right") if side not in poses]:
            return (
                f"add a photo with the head turned halfway to the picture's {' and one to its '.join(sides)}"
            )
        return "add a photo from another day" if len(self.views) <= _ENOUGH_VIEWS else None


@dataclass(frozen=True)
class Pair:
    """Two people who could be confused, by their most alike views."""

    results: tuple[Result, Result]
    views: tuple[View, View]
    ratio: float


def review(people: Sequence[Person], likeness: Likeness) -> list[Pair]:
    """Give each result its warnings, and return the pairs who could be confused."""
    enrolled = [person for person in people if person.views]
    used = [
        (result, view) for person in enrolled for result in person.results for view in result.finding.used
    ]
    if not used:
        return []
    faces = likeness.faces([view for _, view in used])
    owners = np.repeat(np.arange(len(enrolled), dtype=np.int32), [len(person.views) for person in enrolled])
    names = np.array([result.photo.person for result, _ in used], object)
    for person in enrolled:
        results = [result for result in person.results if result.finding.used]
        agreed = majority(likeness, [result.finding.used for result in results])
        # Where most photos clearly agree, less evidence sets one apart.
        limit = LEANING if 2 * sum(agreed) > len(agreed) else -LEANING
        for result, agrees in zip(results, agreed, strict=True):
            view = result.finding.used[0]
            warnings = [f"the face is {view.quality.flaw}"] if view.quality.grade == "poor" else []
            if view.doubtful and not (warnings or (agrees and len(results) > 1)):
                warnings.append("the face is unclear, or not a person's")
            if not agrees and view.quality.usable:
                others = [other for one in results if one is not result for other in one.finding.used]
                warnings += _misfiled(result, others, limit, likeness, faces, names)
            result.warnings = tuple(warnings)
    return [
        Pair((used[one.first][0], used[one.second][0]), (used[one.first][1], used[one.second][1]), one.ratio)
        for one in look_alikes(likeness, faces, owners)
    ]


def _misfiled(
    result: Result,
    others: list[View],
    limit: float,
    likeness: Likeness,
    faces: Faces,
    names: NDArray[np.object_],
) -> list[str]:
    """For a file outside its person's majority. A profile often is, so that alone is no warning."""
    own = likeness.faces(result.finding.used)
    ratios = likeness.ratios(own, faces).max(axis=0)
    ratios[names == result.photo.person] = -np.inf
    if ratios.max() >= likeness.threshold(_MISFILED_RATE, len(names)):
        return [f"looks misfiled: it looks like {names[ratios.argmax()]}"]
    clear = result.finding.used[0].quality.grade == "clear" and any(
        one.quality.grade == "clear" for one in others
    )
    if clear and likeness.ratios(own, likeness.faces(others)).max() < limit:
        return ["looks misfiled: it does not look like this person's other photos"]
    return []
