"""Real processes and sockets for tests and benchmarks. Every wait has a deadline."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import av

from edgeface.config import load_config
from edgeface.transport.control import Control
from edgeface.transport.sender import FrameSender
from edgeface.transport.subscriber import Subscriber

DEADLINE_S = 120
"""Long, as a cold worker compiles its kernels; nothing that works waits this long."""
EDGEFACE = [sys.executable, "-m", "edgeface"]


def until(condition, timeout_s=DEADLINE_S):
    """The first true value of `condition()`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def edgeface(*arguments, **options):
    """Run a command to its end."""
    words = [*EDGEFACE, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=DEADLINE_S, **options)


def refusal(*arguments, **options):
    """The one line with which a command fails."""
    result = edgeface(*arguments, **options)
    assert result.returncode != 0 and result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def write_video(path, images, fps=15, codec="libx264"):
    """Encode RGB arrays."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, fps)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj422p" if codec == "mjpeg" else "yuv420p"
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        file.mux(stream.encode())
    return path


class Process(subprocess.Popen):
    """Collects its output as it comes: `lines` from stdout, and `log` from stderr."""

    def __init__(self, words, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        super().__init__(list(map(str, words)), text=True, env=os.environ | (env or {}), **pipes, **options)
        self.lines, self._log = [], []
        self._readers = [
            threading.Thread(target=self._collect, args=pair, daemon=True)
            for pair in ((self.stdout, self.lines), (self.stderr, self._log))
        ]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _collect(pipe, lines):
        with pipe:
            for line in pipe:
                lines.append(line)

    @property
    def log(self):
        return "".join(self._log)

    def says(self, text, times=1):
        until(lambda: self.log.count(text) >= times or not self._readers[1].is_alive())
        assert self.log.count(text) >= times, self.log

    def finish(self):
        """Wait for its end, and return its status."""
        self.wait(DEADLINE_S)
        for reader in self._readers:
            reader.join(5)
        return self.returncode

    def stop(self):
        self.terminate()
        self.send_signal(signal.SIGCONT)
        try:
            self.wait(20)
        finally:
            self.kill()
        return self.finish()

    def usage(self):
        """Resident megabytes, open descriptors and threads."""
        folder = Path(f"/proc/{self.pid}")
        pages = int((folder / "statm").read_text().split()[1])
        counts = (len(list((folder / name).iterdir())) for name in ("fd", "task"))
        return pages * os.sysconf("SC_PAGESIZE") / 1e6, *counts


class Site(ExitStack):
    """A folder with a settings file, and the processes and sockets that use it."""

    def __init__(self, bundle=None):
        super().__init__()
        # Not pytest's folder, which can be too long for a socket's path.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ef-")))
        self.path, self.bundle = self.folder / "edgeface.toml", self.folder / "gallery.efb"
        self.frames, self.events = f"ipc://{self.folder}/frames", f"ipc://{self.folder}/events"
        self.configure("")
        self.control = Control.at(self.config.endpoints, DEADLINE_S)
        if bundle is not None:
            shutil.copy(bundle, self.bundle)

    def configure(self, tables):
        self.path.write_text(
            f'bundle = "gallery.efb"\njournal.path = "journal.sqlite"\n'
            f'endpoints.frames = "{self.frames}"\nendpoints.events = "{self.events}"\n{tables}'
        )
        self.config = load_config(self.path)

    def spawn(self, *words, **options):
        process = Process(words, **options)
        self.callback(process.stop)
        return process

    def start(self, command, *arguments, **options):
        return self.spawn(*EDGEFACE, command, "--config", self.path, *arguments, **options)

    def worker(self, *arguments, **options):
        """A worker that is ready."""
        process = self.start("worker", *arguments, **options)
        process.says("ready: ")
        return process

    def subscriber(self, **options):
        """A subscriber that is attached, and patient with a busy machine."""
        subscriber = self.enter_context(Subscriber(self.events, **{"max_age_s": DEADLINE_S} | options))
        assert subscriber.wait_attached(DEADLINE_S)
        return subscriber

    def sender(self, name, endpoint=None, key=None):
        """A camera's socket that the worker has answered."""
        sender = self.enter_context(closing(FrameSender(endpoint or self.frames, name, key)))
        until(lambda: sender.send_state("heartbeat", wait_s=1))
        return sender

    def camera_status(self, name):
        return next((camera for camera in self.control.status().cameras if camera.name == name), None)


class Showing:
    """While it is entered, sends `picture` as a live camera would. Assign another to change the scene."""

    def __init__(self, sender, picture, fps=15, speed=1):
        self.picture, self.index = picture, 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._send, args=[sender, fps, speed])

    def _send(self, sender, fps, speed):
        for self.index in itertools.count():
            if not sender.send_frame(self.picture, self.index, time.time(), speed * self.index / fps):
                sender.send_state("heartbeat")
            if self._done.wait(1 / fps):
                return

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()


def events_until(subscriber, kind, **fields):
    """The events up to and including the first of this type with these fields."""
    events, deadline_s = [], time.monotonic() + DEADLINE_S
    while event := subscriber.receive(deadline_s - time.monotonic()):
        events.append(event)
        if event.type == kind and all(getattr(event, name) == value for name, value in fields.items()):
            return events
    raise AssertionError(f"no {kind} event with {fields} among {events}")


def loop_video(source, path, seconds):
    """Repeat a video's packets, without encoding them again, until it lasts this long."""
    with av.open(str(path), "w") as file:
        stream, offset = None, 0
        while True:
            with av.open(str(source)) as clip:
                original = clip.streams.video[0]
                stream = stream or file.add_stream_from_template(original)
                if offset * original.time_base >= seconds:
                    return path
                for packet in clip.demux(original):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = (
                            packet.pts + offset,
                            packet.dts + offset,
                            stream,
                        )
                        file.mux(packet)
                offset += original.duration
