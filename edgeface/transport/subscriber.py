"""Receiving a worker's events. Subscribers may start before the worker, and outlive its restarts."""

import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
import zmq
from msgspec import Struct

from edgeface.config import Endpoints
from edgeface.errors import EdgefaceError
from edgeface.records import Event
from edgeface.transport import messages
from edgeface.transport.control import Control, NoAnswerError
from edgeface.transport.lateness import Lateness
from edgeface.transport.messages import Stamp, event_id, split_id
from edgeface.transport.sockets import RECONNECT_S, connect, reconnect

_log = logging.getLogger(__name__)
_POLL_S = 0.25
_SILENCE_S = 4 * messages.STATE_EVERY_S
Self = TypeVar("Self", bound="_Inbox")


class Gap(Struct, frozen=True):
    """Events after the id `after`, up to and including `until`, were missed or came too late to act on."""

    after: str
    until: str
    missed: int | None
    """None when the worker restarted, as the end of its last run is not known."""


class _Inbox:
    """All that the two subscribers share: everything but how they wait."""

    def __init__(
        self,
        events: str | None = None,
        *,
        control: str | None = None,
        key: Path | str | None = None,
        on_gap: Callable[[Gap], object] | None = None,
        catch_up: bool = False,
        after: str | None = None,
        max_age_s: float = 10,
    ) -> None:
        """Connect to the `events` endpoint, by default the local worker's.

        An event that waited longer than `max_age_s` to be read counts as missed. `on_gap` hears of
        missed events, which are otherwise logged. With `catch_up` they are fetched from the journal
        and delivered in order, marked as `history`; `after` does that from the id of an earlier event.
        """
        self.endpoints = Endpoints(
            events=events or Endpoints().events, control=control, key=Path(key) if key else None
        )
        self._journal = Control.at(self.endpoints) if catch_up or after else None
        self._on_gap, self._max_age_s = on_gap, max_age_s
        self._position = split_id(after) if after else None
        self._ready: deque[tuple[Event, float]] = deque()
        self._gap: Gap | None = None
        self._unanswered = "", 0.0
        self._lateness = Lateness()
        self._empty_s = self._looked_s = self._connected_s = time.monotonic()
        self._heard_s = self._read_s = float("-inf")
        self._socket = connect(
            zmq.SUB, self.endpoints.events, self.endpoints.key, messages.MAX_REPLY_BYTES, 1000
        )
        # In this order, any state message proves that the worker has our subscription to events.
        self._socket.subscribe(messages.EVENT_TOPIC)
        self._socket.subscribe(messages.STATE_TOPIC)

    @property
    def attached(self) -> bool:
        """Whether a ready worker has been heard lately. It is kept fresh by receiving."""
        return time.monotonic() - self._heard_s < _SILENCE_S

    @property
    def start(self) -> str | None:
        """The run of the worker that was heard last."""
        return self._position[0] if self._position else None

    def close(self) -> None:
        self._socket.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _waits(self, done: Callable[[], bool], timeout_s: float | None) -> Iterator[int | Gap]:
        """Read until done. Yields what would block: milliseconds to poll for, or a gap to fetch."""
        deadline_s = time.monotonic() + (float("inf") if timeout_s is None else timeout_s)
        while True:
            if self._gap is not None:
                yield self._gap
            if done():
                return
            now_s = time.monotonic()
            try:
                self._take(self._socket.recv_multipart(zmq.DONTWAIT))
            except zmq.Again:
                # One look behind: after a stall, ZeroMQ's thread may not have caught up yet.
                self._empty_s, self._looked_s = self._looked_s, now_s
                if self._empty_s - max(self._read_s, self._connected_s) > RECONNECT_S:
                    self._connected_s = now_s
                    reconnect(self._socket, self.endpoints.events)
                if now_s >= deadline_s:
                    return
                yield 1 + int(1000 * min(_POLL_S, deadline_s - now_s))

    def _take(self, parts: list[bytes]) -> None:
        try:
            stamp = msgspec.json.decode(parts[1], type=Stamp)
            event = msgspec.json.decode(parts[2], type=Event) if parts[0] == messages.EVENT_TOPIC else None
        except (IndexError, msgspec.DecodeError, UnicodeDecodeError):
            _log.warning("dropped a message that is not an edgeface event")
            return
        now_s = self._read_s = time.monotonic()
        sent_s = now_s - self._lateness.age_s(stamp.start, stamp.clock_s, self._empty_s, now_s)
        if stamp.start == self._unanswered[0] and sent_s < self._unanswered[1]:
            return
        before = stamp.start, stamp.seq - (event is not None)
        last, self._position, self._heard_s = self._position, (stamp.start, stamp.seq), sent_s
        if event is not None:
            self._ready.append((event, sent_s))
        if last is not None and last != before:
            gap = Gap(
                event_id(*last), event_id(*before), before[1] - last[1] if last[0] == before[0] else None
            )
            self._report(gap)
            self._gap = gap if self._journal else None

    def _has_event(self) -> bool:
        while self._ready:
            event, sent_s = self._ready[0]
            if event.history or time.monotonic() - sent_s <= self._max_age_s:
                return True
            self._ready.popleft()
            if self._journal:
                self._ready.appendleft((msgspec.structs.replace(event, history=True), sent_s))
            self._report(Gap(event_id(event.start, event.seq - 1), event.id, 1))
        return False

    def _report(self, gap: Gap) -> None:
        if self._on_gap is not None:
            self._on_gap(gap)
        elif gap.missed is None:
            _log.warning("the worker restarted; events after %s may have been missed", gap.after)
        else:
            _log.warning("missed %d event(s) after %s", gap.missed, gap.after)

    def _fetch(self, gap: Gap) -> list[Event] | EdgefaceError:
        assert self._journal is not None
        try:
            return list(self._journal.history(gap.after, gap.until))
        except EdgefaceError as error:
            return error

    def _fill(self, missed: list[Event] | EdgefaceError) -> None:
        """The event that showed a gap comes after it, and others may be waiting before it."""
        gap, self._gap = self._gap, None
        assert self._position is not None and gap is not None
        showed = [self._ready.pop()] if event_id(*self._position) != gap.until else []
        if isinstance(missed, NoAnswerError) and self._unanswered[0] != self._position[0]:
            # The worker may have just died. Go back, and try again when we next hear from one.
            self._unanswered, self._position = (self._position[0], time.monotonic()), split_id(gap.after)
        elif isinstance(missed, EdgefaceError):
            _log.warning("cannot catch up: %s", missed)
            self._ready.extend(showed)
        else:
            self._ready.extend([(event, 0.0) for event in missed] + showed)


class Subscriber(_Inbox):
    """Iterate over it for events. Use it from one thread."""

    def wait_attached(self, timeout_s: float | None = None) -> bool:
        """Wait until the worker is ready and knows of us. No event after that is lost to a slow start."""
        return self._wait(lambda: self.attached, timeout_s)

    def receive(self, timeout_s: float | None = None) -> Event | None:
        """The next event, or None when the time is up."""
        return self._ready.popleft()[0] if self._wait(self._has_event, timeout_s) else None

    def __iter__(self) -> Iterator[Event]:
        return iter(self.receive, None)

    def _wait(self, done: Callable[[], bool], timeout_s: float | None) -> bool:
        for step in self._waits(done, timeout_s):
            if isinstance(step, Gap):
                self._fill(self._fetch(step))
            else:
                self._socket.poll(step)
        return done()


class AsyncSubscriber(_Inbox):
    """`Subscriber` for asyncio: use `async for`. Cancelling a wait loses no event."""

    async def wait_attached(self, timeout_s: float | None = None) -> bool:
        return await self._wait(lambda: self.attached, timeout_s)

    async def receive(self, timeout_s: float | None = None) -> Event | None:
        return self._ready.popleft()[0] if await self._wait(self._has_event, timeout_s) else None

    async def __aiter__(self) -> AsyncIterator[Event]:
        while True:
            if event := await self.receive():
                yield event

    async def __aenter__(self) -> "AsyncSubscriber":
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def _wait(self, done: Callable[[], bool], timeout_s: float | None) -> bool:
        import asyncio

        import zmq.asyncio

        poller = zmq.asyncio.Poller()
        poller.register(self._socket, zmq.POLLIN)
        for step in self._waits(done, timeout_s):
            if isinstance(step, Gap):
                self._fill(await asyncio.to_thread(self._fetch, step))
            else:
                await poller.poll(step)
        return done()


def subscribe(events: str | None = None, *, key: Path | str | None = None) -> Iterator[Event]:
    """Yield live events for ever, from the local worker by default."""
    with Subscriber(events, key=key) as subscriber:
        yield from subscriber
