"""Numbers events, journals them and then publishes them."""

import logging
import secrets
import time
from collections import Counter

import msgspec

from edgeface.config import JournalSettings
from edgeface.records import Event
from edgeface.service.journal import Journal
from edgeface.transport.messages import EVENT_TOPIC, STATE_EVERY_S, STATE_TOPIC, Present, Stamp, event_id
from edgeface.transport.sockets import Socket, waiting

_log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, socket: Socket, journal: JournalSettings, worker: str) -> None:
        self.start, self.seq = secrets.token_hex(8), 0
        self.journal = Journal(journal, worker, self.start)
        self.counts: Counter[str] = Counter()
        self._socket = socket
        self._present: dict[tuple[str, int | None], Event] = {}
        self._state_s = float("-inf")

    def publish(self, events: list[Event]) -> None:
        for bare in events:
            self.seq += 1
            event = msgspec.structs.replace(
                bare, id=event_id(self.start, self.seq), start=self.start, seq=self.seq
            )
            stamp = self._stamp()  # Before the write, so that time spent on a slow disk counts as lateness.
            self.journal.append(event)
            self._socket.send_multipart([EVENT_TOPIC, stamp, msgspec.json.encode(event)])
            self.counts[event.type] += 1
            if event.type == "camera":
                _log.info(
                    "camera %s is %s", event.camera, "online" if event.online else f"offline: {event.reason}"
                )
            elif event.type == "left":
                self._present.pop((event.camera, event.track), None)
            else:
                self._present[event.camera, event.track] = msgspec.structs.replace(event, history=True)

    def greet(self) -> None:
        """Answer new subscribers at once, so that they know that they are attached."""
        if any(bytes(parts[0][:1]) == b"\x01" for parts in list(waiting(self._socket, 1))):
            self._send_state()

    def tick(self, now_s: float) -> None:
        self.journal.tick(now_s)
        if now_s - self._state_s >= STATE_EVERY_S:
            self._send_state()

    def present(self) -> Present:
        return Present(start=self.start, seq=self.seq, visits=tuple(self._present.values()))

    def _send_state(self) -> None:
        self._state_s = time.monotonic()
        self._socket.send_multipart([STATE_TOPIC, self._stamp()])

    def _stamp(self) -> bytes:
        return msgspec.json.encode(Stamp(self.start, self.seq, time.monotonic()))
