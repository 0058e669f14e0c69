"""One camera as the worker sees it: its newest frame, its visits and its health."""

import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from edgeface.errors import EdgefaceError
from edgeface.picture import Picture
from edgeface.recognition.recognizer import Recognizer
from edgeface.recognition.visits import Visits
from edgeface.records import Event, rfc3339
from edgeface.transport import frames
from edgeface.transport.frames import Header, Layout, Part, Receipt
from edgeface.transport.lateness import Lateness
from edgeface.transport.messages import CameraStatus, Preview
from edgeface.tuning import ViewSettings

STALE_S = 1.0
SILENCE_S = 5.0
_PREVIEW_PX = 1280
_RATE_WINDOW_S = 5.0

Route = list[memoryview]
"""The way back to a client of the control socket."""


@dataclass(frozen=True)
class Arrival:
    layout: Layout
    parts: Sequence[Part]
    arrived_s: float


class Feed:
    """The worker's loop calls `receive`, `receipt` and `status` at any time, the rest between jobs."""

    def __init__(
        self, name: str, view: ViewSettings, recognizer: Recognizer, track_ids: Iterator[int]
    ) -> None:
        self.name = name
        self.heard_s = time.monotonic()
        self.online: bool | None = None
        self.undecided = False
        self.hurried = False
        """What the camera was last told of `undecided`."""
        self.previews: deque[Route] = deque(maxlen=8)
        self.previewed = False
        self._peer: Part = b""
        self._seq = 0
        self._view, self._recognizer, self._track_ids = view, recognizer, track_ids
        self._start = ""
        self._retired: deque[str] = deque(maxlen=8)
        self._lateness = Lateness()
        # In order of arrival: at most one frame, and the reasons for going offline on either side of it.
        self._inbox: deque[Arrival | str] = deque()
        self._visits: Visits | None = None
        self._last: tuple[Arrival, Picture] | None = None
        self._now_s = self._ahead_s = 0.0
        self._reason: str | None = "no frame yet"
        self._size = 0, 0
        self._frames = self._dropped = 0
        self._lag_s = self._busy_s = 0.0
        self._stage_s: dict[str, float] = {}
        self._earlier_stage_s: dict[str, float] = {}
        self._recent_s: deque[float] = deque(maxlen=1000)

    def receive(
        self, peer: Part, header: Header, parts: Sequence[Part], empty_s: float, now_s: float
    ) -> str | None:
        """Take a checked message, or say why its sender is refused. A name goes to its newest user."""
        if header.start != self._start:
            if header.start in self._retired:
                return "a newer camera took this name; give each camera its own"
            if self._start:
                self._retired.append(self._start)
                self.end("the camera restarted")
            self._start = header.start
        self.heard_s, self._peer, self._seq = now_s, peer, header.seq
        self._dropped += header.dropped
        age_s = self._lateness.age_s(header.start, header.clock_s, empty_s, now_s)
        if header.frame is not None:
            self._dropped += any(isinstance(item, Arrival) for item in self._inbox)
            ending = [item for item in self._inbox if isinstance(item, str)][:1]
            self._inbox = deque([*ending, Arrival(header.frame, parts, now_s - age_s)])
        elif header.kind != "heartbeat":
            self.end(header.reason or "the source is down")
        return None

    def receipt(self) -> tuple[Part, bytes]:
        """The message that tells the camera how far we have read, and whether to hurry."""
        self.hurried = self.undecided
        return self._peer, msgspec.json.encode(Receipt(self._seq, self.hurried))

    def end(self, reason: str) -> None:
        """Go offline, after any frame that is waiting."""
        if not (self._inbox and isinstance(self._inbox[-1], str)):
            self._inbox.append(reason)

    @property
    def waiting(self) -> bool:
        return bool(self._inbox)

    def take(self) -> Arrival:
        """The waiting frame. Call `settle` first."""
        arrival = self._inbox.popleft()
        assert isinstance(arrival, Arrival)
        return arrival

    def settle(self, now_s: float) -> list[Event]:
        """Do all that needs no analysis, so that what is left waiting is a fresh frame."""
        events: list[Event] = []
        if self.online is not False and now_s - self.heard_s > SILENCE_S:
            self.end("no word from the camera")
        while self._inbox:
            if isinstance(item := self._inbox[0], str):
                events += self.go_offline(item)
            elif now_s - item.arrived_s > STALE_S:
                self._dropped += 1
            else:
                return events
            self._inbox.popleft()
        if self._visits is not None and self._last is not None:
            last = self._last[0]
            if (quiet_s := now_s - last.arrived_s) > 0.5:
                self._now_s = max(self._now_s, last.layout.stream_s + self._ahead_s + quiet_s)
                events += self._visits.expire(self._now_s, last.layout.time_s + quiet_s)
                self.undecided = self._visits.undecided
        return events

    def analyse(self, arrival: Arrival) -> list[Event]:
        """The costly step. Raises `JunkError` for a damaged JPEG."""
        layout, began_s, events = arrival.layout, time.monotonic(), []
        picture = frames.unpack(layout, arrival.parts)
        if self._last is not None and layout.index <= self._last[0].layout.index:
            events += self.go_offline("the source was reopened")
        if self._visits is None:
            self._visits = Visits(self._recognizer, self.name, self._view, self._track_ids)
            self.online, self._reason = True, None
            time_text = rfc3339(layout.time_s)
            events.append(
                Event(type="camera", camera=self.name, frame=layout.index, time=time_text, online=True)
            )
        # A pause may have run the visits' clock past the stream's. It goes on from there.
        self._ahead_s = max(self._ahead_s, self._now_s - layout.stream_s)
        self._now_s = max(self._now_s, layout.stream_s + self._ahead_s)
        events += self._visits.update(picture, layout.index, self._now_s, layout.time_s)
        self._last, self._size = (arrival, picture), (layout.width, layout.height)
        self.undecided, self._stage_s = self._visits.undecided, dict(self._visits.stage_s)
        done_s = time.monotonic()
        self._frames += 1
        self._lag_s, self._busy_s = done_s - arrival.arrived_s, self._busy_s + done_s - began_s
        self._recent_s.append(done_s)
        return events

    def go_offline(self, reason: str) -> list[Event]:
        time_s = time.time()
        events = self._visits.close(time_s) if self._visits is not None else []
        if self.online is not False:
            events.append(
                Event(type="camera", camera=self.name, time=rfc3339(time_s), online=False, reason=reason)
            )
        self._stage_s, self._earlier_stage_s = {}, self._all_stage_s()
        self.online, self._reason, self.undecided = False, reason, False
        self._visits = self._last = None
        self._now_s = self._ahead_s = 0.0
        return events

    def swap(self, recognizer: Recognizer) -> list[Event]:
        self._recognizer = recognizer
        return self._visits.swap(recognizer, time.time()) if self._visits is not None else []

    def preview(self) -> Preview:
        if self._visits is None or self._last is None:
            raise EdgefaceError(f"camera {self.name} has no picture: {self._reason}")
        layout, picture = self._last[0].layout, self._last[1]
        return Preview(
            camera=self.name,
            frame=layout.index,
            time=rfc3339(layout.time_s),
            width=layout.width,
            height=layout.height,
            jpeg=frames.to_jpeg(picture, _PREVIEW_PX),
            tracks=tuple(self._visits.views(detail=True)),
            zones=self._view.zones,
            masks=self._view.masks,
        )

    def status(self, now_s: float) -> CameraStatus:
        return CameraStatus(
            name=self.name,
            online=bool(self.online),
            reason=self._reason,
            width=self._size[0],
            height=self._size[1],
            fps=sum(now_s - done_s < _RATE_WINDOW_S for done_s in list(self._recent_s)) / _RATE_WINDOW_S,
            lag_s=self._lag_s,
            frames=self._frames,
            dropped=self._dropped,
            busy_s=self._busy_s,
            stage_s=self._all_stage_s(),
        )

    def _all_stage_s(self) -> dict[str, float]:
        total = Counter(self._earlier_stage_s)
        total.update(self._stage_s)
        return dict(total)
