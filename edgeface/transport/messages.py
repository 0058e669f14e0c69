"""What crosses the event and control sockets, all of it JSON. docs/events.md describes the wire."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from edgeface.errors import EdgefaceError
from edgeface.records import Event, TrackView

EVENT_TOPIC, STATE_TOPIC = b"event", b"state"
STATE_EVERY_S = 1.0
MAX_REQUEST_BYTES = 4096
MAX_REPLY_BYTES = 16 * 2**20
HISTORY_PAGE = 500

Points = list[tuple[float, float]]


def event_id(start: str, seq: int) -> str:
    return f"{start}-{seq}"


def split_id(text: str) -> tuple[str, int]:
    if not (parts := re.fullmatch(r"([0-9a-f]{1,32})-([0-9]{1,18})", text)):
        raise EdgefaceError(f"{text!r} is not an event's id; take one from `edgeface watch --json`")
    return parts[1], int(parts[2])


class Stamp(Struct, frozen=True):
    """Goes with every published message: the worker's run, its latest event and its monotonic clock."""

    start: str
    seq: int
    clock_s: float


class CameraStatus(Struct, frozen=True, kw_only=True):
    """One camera's health. Counts are since the worker first heard from it."""

    name: str
    online: bool
    reason: str | None
    """Why it is offline."""
    width: int
    height: int
    fps: float
    """Frames analysed a second, lately. A still scene sends few."""
    lag_s: float
    """From the arrival of the last analysed frame to its events."""
    frames: int
    dropped: int
    busy_s: float
    stage_s: dict[str, float]


class WorkerStatus(Struct, frozen=True, kw_only=True):
    start: str
    seq: int
    uptime_s: float
    checksum: str
    people: tuple[str, ...]
    provider: str
    threads: int
    cameras: tuple[CameraStatus, ...]
    events: dict[str, int]
    """Events published, by type."""
    counts: dict[str, int]
    """junk, disconnects, refused_keys, reloads, refused_reloads and journal_errors."""


class Present(Struct, frozen=True, kw_only=True):
    """The decided visits in progress after event `seq`, each as its latest event, marked as history."""

    start: str
    seq: int
    visits: tuple[Event, ...]


class Preview(Struct, frozen=True, kw_only=True):
    """A camera's latest analysed frame. Boxes are within `width` x `height`; the JPEG may be smaller."""

    camera: str
    frame: int
    time: str
    width: int
    height: int
    jpeg: bytes
    tracks: tuple[TrackView, ...]
    zones: dict[str, Points]
    masks: list[Points]


class AskStatus(Struct, frozen=True, tag="status"):
    pass


class AskPresent(Struct, frozen=True, tag="present"):
    pass


class AskHistory(Struct, frozen=True, tag="history"):
    """The first page of the events after one id and up to another, or only the `last` few."""

    after: str | None = None
    until: str | None = None
    last: Annotated[int, Meta(ge=1, le=HISTORY_PAGE)] | None = None


class AskPreview(Struct, frozen=True, tag="preview"):
    camera: str


Request = AskStatus | AskPresent | AskHistory | AskPreview
OK, ERROR = b"ok", b"error"
"""A reply is two parts: one of these, then the JSON answer or a JSON string with the cause."""
