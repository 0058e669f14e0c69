"""Runs the parts of a settings file in the foreground, and restarts those that fail."""

import logging
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.service.parts import Part

_log = logging.getLogger(__name__)
_RESTART_S = 2.0
_STARTING_S = 60.0
_STOPPING_S = 10.0


def supervise(parts: list[Part], path: Path, stop: threading.Event, hang_up: threading.Event) -> None:
    """Until `stop` is set or all have finished. A part that refuses to start ends them all."""
    started_s = time.monotonic()
    due_s = dict.fromkeys(parts, started_s)
    running: dict[Part, subprocess.Popen[bytes]] = {}
    try:
        while (running or due_s) and not stop.is_set():
            now_s = time.monotonic()
            for part in [part for part in due_s if due_s[part] <= now_s]:
                running[part] = _start(part, path)
                del due_s[part]
            if hang_up.is_set():
                hang_up.clear()
                if worker := running.get(Part("worker")):
                    worker.send_signal(signal.SIGHUP)
            for part in [part for part in running if running[part].poll() is not None]:
                if (code := running.pop(part).returncode) > 0 and now_s - started_s < _STARTING_S:
                    raise EdgefaceError(
                        f"the {part} did not start; see its message above, or run `edgeface doctor`"
                    )
                if code != 0:
                    _log.warning("the %s ended with status %d, and will be restarted", part, code)
                    due_s[part] = now_s + _RESTART_S
            stop.wait(0.2)
    finally:
        for process in running.values():
            process.terminate()
        for process in running.values():
            try:
                process.wait(_STOPPING_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _start(part: Part, path: Path) -> subprocess.Popen[bytes]:
    name = [] if part.camera is None else [f"--name={part.camera}"]
    command = [sys.executable, "-m", "edgeface", part.command, f"--config={path}", *name]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL)
