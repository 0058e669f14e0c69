"""Questions to a running worker."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
import zmq

from edgeface.config import Endpoints
from edgeface.errors import EdgefaceError
from edgeface.records import Event
from edgeface.transport import messages
from edgeface.transport.endpoints import control_beside, is_local
from edgeface.transport.messages import Present, Preview, WorkerStatus
from edgeface.transport.sockets import connect

T = TypeVar("T")


class NoAnswerError(EdgefaceError):
    """The worker is not running, not ready or not reachable."""


class RefusedError(EdgefaceError):
    """The worker answered that it cannot do this."""


class Control:
    """A client of the worker's control socket. It holds nothing open, and threads may share it.

    A request waits for a worker that is still starting, so `status()` returning means it is ready.
    """

    def __init__(
        self, endpoint: str | None = None, key: Path | str | None = None, timeout_s: float = 3
    ) -> None:
        self.endpoint = endpoint or control_beside(Endpoints().events)
        self._key = Path(key) if key else None
        self._timeout_ms = round(1000 * timeout_s)

    @classmethod
    def at(cls, endpoints: Endpoints, timeout_s: float = 3) -> "Control":
        """The client for a settings file's `[endpoints]`."""
        if endpoints.control is None and not is_local(endpoints.events):
            raise EdgefaceError(f"{endpoints.events} is on another machine; name its control endpoint too")
        return cls(endpoints.control or control_beside(endpoints.events), endpoints.key, timeout_s)

    def status(self) -> WorkerStatus:
        return self._ask(messages.AskStatus(), WorkerStatus)

    def present(self) -> Present:
        return self._ask(messages.AskPresent(), Present)

    def preview(self, camera: str) -> Preview:
        """Raises `RefusedError` while that camera has no picture."""
        return self._ask(messages.AskPreview(camera), Preview)

    def recent(self, count: int) -> list[Event]:
        """The journal's last events, oldest first and marked as history."""
        return self._ask(messages.AskHistory(last=count), list[Event])

    def history(self, after: str | None = None, until: str | None = None) -> Iterator[Event]:
        """The journalled events after one id and up to another, by default all, marked as history."""
        while page := self._ask(messages.AskHistory(after, until), list[Event]):
            yield from page
            after = page[-1].id

    def _ask(self, request: messages.Request, answer: type[T]) -> T:
        # A socket of its own, so that a late reply is never taken for the next one.
        with connect(zmq.REQ, self.endpoint, self._key, messages.MAX_REPLY_BYTES, 1) as socket:
            socket.sndtimeo = socket.rcvtimeo = self._timeout_ms
            try:
                socket.send(msgspec.json.encode(request))
                verdict, body = socket.recv_multipart()
                if verdict != messages.OK:
                    raise RefusedError(msgspec.json.decode(body, type=str))
                return msgspec.json.decode(body, type=answer)
            except zmq.Again:
                raise NoAnswerError(
                    f"no worker answers at {self.endpoint}; check that it is running"
                ) from None
            except (ValueError, msgspec.DecodeError):
                raise NoAnswerError(
                    f"{self.endpoint} gave a strange answer; check the worker's version"
                ) from None
