"""What edgeface tells its users: faces in images, and events from cameras."""

from datetime import datetime, timezone
from typing import Literal

from msgspec import Struct

Box = tuple[int, int, int, int]
Status = Literal["known", "unknown", "undecided"]
EventType = Literal["identified", "unknown", "entered", "left", "camera"]


def rfc3339(time_s: float) -> str:
    """Unix time as UTC text, to the millisecond."""
    return (
        datetime.fromtimestamp(time_s, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    )


class Candidate(Struct, frozen=True):
    """An enrolled person, and the natural log of the likelihood ratio that a face is theirs."""

    person: str
    score: float


class Face(Struct, frozen=True, kw_only=True):
    """One face in an image. `person` and `confidence` are None unless it is known."""

    box: Box
    status: Status
    person: str | None
    confidence: float | None
    situation: str | None
    tags: tuple[str, ...]
    spikes: int
    candidates: tuple[Candidate, ...]
    reason: str | None = None
    """Why an undecided face is undecided."""


class Event(Struct, frozen=True, kw_only=True):
    """Something that happened at a camera. docs/events.md says which types fill which fields."""

    type: EventType
    id: str = ""
    camera: str
    track: int | None = None
    frame: int | None = None
    time: str
    person: str | None = None
    confidence: float | None = None
    box: Box | None = None
    zones: tuple[str, ...] = ()
    situation: str | None = None
    tags: tuple[str, ...] = ()
    outcome: Status | None = None
    duration_s: float | None = None
    reason: str | None = None
    online: bool | None = None
    start: str = ""
    """Names one run of a worker; `seq` counts that run's events from 1."""
    seq: int = 0
    history: bool = False
    """True for an event that a subscriber caught up on. Never act on one."""


class TrackView(Struct, frozen=True, kw_only=True):
    """The present state of one visit."""

    camera: str
    track: int
    box: Box
    status: Status
    person: str | None
    confidence: float | None
    zones: tuple[str, ...]
    situation: str | None
    reason: str | None
    candidates: tuple[Candidate, ...]
    nodes: tuple[tuple[float, float], ...] = ()
    """Graph nodes, in pixels."""
    race: dict[str, tuple[float, ...]] = {}
    """The leading candidates' activity after each spike."""
