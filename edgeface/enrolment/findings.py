"""What enrolment makes of one photo or video."""

from msgspec import Struct

from edgeface.recognition.describer import Entry
from edgeface.records import Box
from edgeface.vision.quality import Quality

_SURE_SCORE = 0.8


class Spot(Struct, frozen=True):
    """Where a face is: in a photo that has been turned clockwise by `degrees`, or in a video's `frame`."""

    box: Box
    degrees: int = 0
    frame: int | None = None


class View(Struct, frozen=True):
    """One face, described for a gallery."""

    spot: Spot
    quality: Quality
    entry: Entry

    @property
    def doubtful(self) -> bool:
        """The detector is no surer of it than it can be of an animal or a print."""
        return self.quality.score < _SURE_SCORE


class Finding(Struct, frozen=True, kw_only=True):
    """The views that are enrolled, and only the places of the other faces. `remark` says why, where needed.

    `judged_by` identifies the photos that a choice rested on, if one had to be made.
    """

    used: list[View] = []
    others: list[Spot] = []
    remark: str = ""
    judged_by: str | None = None
