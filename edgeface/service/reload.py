"""Keeps a warm recognizer for the newest whole bundle at a path."""

import logging
import threading
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.recognition.recognizer import Recognizer
from edgeface.service import heap
from edgeface.tuning import RecognitionSettings

_log = logging.getLogger(__name__)
_LOOK_EVERY_S = 0.25


class Reloader:
    """Loads in a thread of its own when the file has changed and come to rest, or `hang_up` is set."""

    def __init__(self, path: Path, settings: RecognitionSettings, hang_up: threading.Event) -> None:
        self._path, self._settings, self._hang_up = path, settings, hang_up
        self._tried = self._signature()
        heap.map_large_blocks()
        self.recognizer = self._load()
        self.refused = 0
        self.swapped = threading.Event()
        """Set this once nothing uses the recognizer before."""

    def watch(self, stop: threading.Event) -> None:
        seen = self._tried
        while not stop.wait(_LOOK_EVERY_S):
            if self.swapped.is_set():
                self.swapped.clear()
                heap.release()
            before, seen = seen, self._signature()
            if self._hang_up.is_set() or before == seen != self._tried:
                self._hang_up.clear()
                self._tried = seen
                try:
                    self.recognizer = self._load()
                except Exception as error:  # Whatever is wrong with the new one, the old one serves on.
                    self.refused += 1
                    cause = error if isinstance(error, EdgefaceError | OSError) else repr(error)
                    _log.warning("keeping the bundle in use: %s", cause)

    def _load(self) -> Recognizer:
        recognizer = Recognizer(self._path, self._settings)
        recognizer.warm_up()
        return recognizer

    def _signature(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
