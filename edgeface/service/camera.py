"""The camera process: one source, sent to a worker for as long as it lasts."""

import logging
import math
import threading
import time
from contextlib import closing

from edgeface.config import MAX_FRAME_PIXELS, MAX_FRAME_SIDE, MIN_FRAME_SIDE, CameraSettings
from edgeface.picture import Picture
from edgeface.service.lifecycle import Watchdog, notify
from edgeface.service.thinning import Thinner
from edgeface.sources import Source, SourceError
from edgeface.transport.sender import FrameSender
from edgeface.vision.pixels import crop, from_rgb

_log = logging.getLogger(__name__)
_HEARTBEAT_S = 0.5
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.5, 15.0
_WORKER_SILENCE_S = 5.0
_SLIP_S = 0.25


class Camera:
    """A thread reads and sends. The caller's thread sends heartbeats and stays ready to stop."""

    def __init__(self, name: str, source: Source, settings: CameraSettings, sender: FrameSender) -> None:
        self._name, self._source, self._settings, self._sender = name, source, settings, sender
        self._done = threading.Event()
        self._failure: Exception | None = None
        self._down: str | None = None
        self._played = False
        self._progress_s = time.monotonic()

    def run(self, stop: threading.Event) -> None:
        """Returns when a file has been played, or `stop` is set. A live source is retried for ever."""
        self._done = stop
        reader = threading.Thread(target=self._read, name="source", daemon=True)
        reader.start()
        notify("READY=1")
        try:
            self._beat()
        finally:
            stop.set()
            reader.join(2.5)  # One that is waiting for a frame is left behind.
        if self._failure is not None:
            raise self._failure
        if not self._played:
            self._sender.send_state("end", "the camera was stopped", wait_s=0.5)
        elif not self._sender.send_state("end", "the stream ended", wait_s=_WORKER_SILENCE_S):
            _log.warning("camera %s: the worker did not confirm the end of the stream", self._name)

    def _beat(self) -> None:
        watchdog, started_s, heard = Watchdog(), time.monotonic(), True
        while not self._done.wait(_HEARTBEAT_S):
            now_s = time.monotonic()
            if now_s - self._progress_s < 2 * self._settings.timeout_s + _LONGEST_RETRY_S:
                watchdog.feed()
            if now_s - self._sender.sent_s >= _HEARTBEAT_S:
                down = self._down
                self._sender.send_state("down" if down else "heartbeat", down or "")
            if heard != (now_s - max(self._sender.answered_s, started_s) < _WORKER_SILENCE_S):
                heard = not heard
                news = "the worker answers" if heard else "no answer from the worker; is it running?"
                _log.info("camera %s: %s", self._name, news)

    def _read(self) -> None:
        try:
            if self._source.live:
                self._keep_streaming()
            else:
                self._stream()
                self._played = not self._done.is_set()
        except Exception as error:
            self._failure = error
        finally:
            self._done.set()

    def _keep_streaming(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._done.is_set():
            opened_s = time.monotonic()
            try:
                self._stream()
                reason = "the source closed the stream"
            except SourceError as error:
                reason = str(error)
            if self._done.is_set():
                return
            if reason != self._down:
                _log.warning("camera %s is down, and will be retried: %s", self._name, reason)
            if self._down is None and time.monotonic() - opened_s > _LONGEST_RETRY_S:
                retry_s = _FIRST_RETRY_S
            self._down, self._progress_s = reason, time.monotonic()
            self._sender.send_state("down", reason)
            self._done.wait(retry_s)
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    def _stream(self) -> None:
        thinner, zero_s = Thinner(self._settings.fps, self._sender.hurry), 0.0
        with closing(iter(self._source)) as frames:
            for frame in frames:
                if frame.index == 0:
                    _log.info(
                        "camera %s is open at %dx%d", self._name, frame.picture.width, frame.picture.height
                    )
                    self._down = None
                    if not self._source.live:
                        self._await_worker()
                    zero_s = time.monotonic()
                self._progress_s = time.monotonic()
                if not self._source.live:
                    # On a busy machine a file plays late, rather than in bursts that would be dropped.
                    zero_s = max(zero_s, self._progress_s - frame.stream_s - _SLIP_S)
                    time.sleep(max(0.0, zero_s + frame.stream_s - self._progress_s))
                if thinner.wanted(frame):
                    self._sender.send_frame(
                        _within_limits(frame.picture), frame.index, time.time(), frame.stream_s
                    )
                if self._done.is_set():
                    return

    def _await_worker(self) -> None:
        while not (self._done.is_set() or self._sender.send_state("heartbeat", wait_s=_HEARTBEAT_S)):
            self._progress_s = time.monotonic()
            time.sleep(0.01)  # Let the other thread at the socket.


def _within_limits(picture: Picture) -> Picture:
    width, height = picture.width, picture.height
    scale = min(math.sqrt(MAX_FRAME_PIXELS / (width * height)), MAX_FRAME_SIDE / max(width, height), 1)
    if scale * min(width, height) < MIN_FRAME_SIDE:
        raise SourceError(
            f"a frame of {width}x{height} is too small; send at least {MIN_FRAME_SIDE} pixels a side"
        )
    if scale == 1:
        return picture
    return from_rgb(
        crop(picture, (0, 0, width, height), (int(width * scale), int(height * scale)), colour=True)
    )
