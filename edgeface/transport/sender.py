"""A camera's end of the frame socket."""

import secrets
import threading
import time
from pathlib import Path
from typing import Literal

import msgspec
import zmq

from edgeface.errors import EdgefaceError
from edgeface.picture import Bytes, Picture
from edgeface.transport import frames
from edgeface.transport.endpoints import is_local
from edgeface.transport.frames import WINDOW, Header, Layout, Receipt
from edgeface.transport.sockets import RECONNECT_S, connect, readable, reconnect, send


class FrameSender:
    """Never waits for the worker: what cannot go now is dropped. Threads may share it."""

    def __init__(self, endpoint: str, camera: str, key: Path | None = None) -> None:
        self._socket = connect(zmq.DEALER, endpoint, key, frames.MAX_HEADER_BYTES, 2 * WINDOW)
        self._endpoint, self._connected_s = endpoint, time.monotonic()
        self._jpeg = not is_local(endpoint)
        self._camera, self._start = camera, secrets.token_hex(8)
        self._lock = threading.Lock()
        self._sent = self._answered = self._dropped = 0
        self._hurry = False
        self.sent_s = self.answered_s = float("-inf")
        """When a message last left, and when a receipt last came, on the monotonic clock."""

    def send_frame(self, picture: Picture, index: int, time_s: float, stream_s: float) -> bool:
        """False if the worker is absent or behind."""
        with self._lock:
            if self._socket.closed:
                return False
            if self._sent - self._answered >= WINDOW:
                self._read_receipts()
            if self._sent - self._answered >= WINDOW:
                self._dropped += 1
                return False
            return self._send("frame", "", *frames.pack(picture, self._jpeg, index, time_s, stream_s))

    def send_state(
        self, kind: Literal["heartbeat", "down", "end"], reason: str = "", wait_s: float = 0
    ) -> bool:
        """True once the worker has read this message, and so all before it."""
        reason = "".join(c if c.isprintable() else " " for c in reason)[: frames.MAX_REASON_CHARACTERS]
        deadline_s = time.monotonic() + wait_s
        with self._lock:
            self._read_receipts()
            if time.monotonic() - max(self.answered_s, self._connected_s) > RECONNECT_S:
                self._connected_s = time.monotonic()
                reconnect(self._socket, self._endpoint)
            if not (
                self._socket.poll(round(1000 * wait_s), zmq.POLLOUT) and self._send(kind, reason, None, [])
            ):
                return False
            while self._answered < self._sent and (left_s := deadline_s - time.monotonic()) > 0:
                self._socket.poll(round(1000 * left_s) + 1)
                self._read_receipts()
            return self._answered == self._sent

    def hurry(self) -> bool:
        """Whether the worker wants every frame."""
        with self._lock:
            if not self._socket.closed:
                self._read_receipts()
            return self._hurry

    def close(self) -> None:
        with self._lock:
            self._socket.close()

    def _send(
        self,
        kind: Literal["frame", "heartbeat", "down", "end"],
        reason: str,
        layout: Layout | None,
        parts: list[Bytes],
    ) -> bool:
        now_s, seq = time.monotonic(), self._sent + 1
        header = Header(
            version=1,
            kind=kind,
            camera=self._camera,
            start=self._start,
            seq=seq,
            clock_s=now_s,
            receipt=layout is None or seq % (WINDOW // 2) == 0,
            dropped=self._dropped,
            reason=reason,
            frame=layout,
        )
        if not send(self._socket, msgspec.json.encode(header), *(part.data for part in parts)):
            return False
        self._sent, self._dropped, self.sent_s = seq, 0, now_s
        return True

    def _read_receipts(self) -> None:
        while readable(self._socket):
            try:
                receipt = msgspec.json.decode(self._socket.recv(), type=Receipt)
            except msgspec.DecodeError:
                raise EdgefaceError("that is not a worker's frame socket; check --frames") from None
            if receipt.refusal is not None:
                raise EdgefaceError(f"the worker refused camera {self._camera}: {receipt.refusal}")
            self._answered, self._hurry, self.answered_s = receipt.seq, receipt.hurry, time.monotonic()
