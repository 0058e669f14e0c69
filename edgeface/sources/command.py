"""Programs that write raw frames: `rpicam-vid`, `gst-launch-1.0`, or the user's own."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from io import FileIO

import cv2
import numpy as np

from edgeface.config import RawFormat
from edgeface.picture import Bytes, Picture
from edgeface.sources.frame import Frame, SourceError
from edgeface.vision.pixels import as_bytes, from_rgb

FRAME_FD = "fd={}"
"""As an argument, this becomes a pipe of its own, for a program that logs to its standard output."""
_BYTES_PER_PIXEL = {"yuv420p": 1.5, "yuvj420p": 1.5, "nv12": 1.5, "yuyv422": 2, "gray": 1}
_BYTES_PER_PIXEL |= {"rgb24": 3, "bgr24": 3, "bgr0": 4}


def rpicam_command(number: int, width: int, height: int, fps: float) -> list[str]:
    return (
        f"rpicam-vid -t 0 -n -v 0 --flush --camera {number} --codec yuv420"
        f" --width {width} --height {height} --framerate {fps:g} -o -"
    ).split()


def argus_command(number: int, width: int, height: int, fps: float) -> list[str]:
    return (
        f"gst-launch-1.0 -q nvarguscamerasrc sensor-id={number}"
        f" ! video/x-raw(memory:NVMM),framerate={round(fps)}/1"
        f" ! nvvidconv ! video/x-raw,format=I420,width={width},height={height}"
        f" ! queue leaky=downstream max-size-buffers=2 ! fdsink sync=false {FRAME_FD}"
    ).split()


def run(
    command: list[str], width: int, height: int, layout: RawFormat, timeout_s: float
) -> Generator[Frame, None, None]:
    """Frames until the program ends or falls silent. Closing the iterator ends the program."""
    frame_read, frame_write = os.pipe()
    log_read, log_write = os.pipe()
    with FileIO(frame_read) as pipe, FileIO(log_read) as log:
        try:
            process = subprocess.Popen(
                [word.format(frame_write) if word == FRAME_FD else word for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log_write if FRAME_FD in command else frame_write,
                stderr=log_write,
                pass_fds=[frame_write],
                start_new_session=True,
            )
        except OSError as error:
            raise SourceError(f"{command[0]}: {error.strerror}; install it, or check the source") from None
        finally:
            os.close(frame_write)
            os.close(log_write)
        try:
            size = int(width * height * _BYTES_PER_PIXEL[layout])
            for index, data in enumerate(_read(pipe, log, size, timeout_s, command[0])):
                yield Frame(_to_picture(data, width, height, layout), index, 0.0)
        finally:
            _end(process)


def _read(pipe: FileIO, log: FileIO, size: int, timeout_s: float, program: str) -> Iterator[Bytes]:
    watched, said = [log, pipe], b""

    def failure(cause: str) -> SourceError:
        # A word with a URL's punctuation may hold a password.
        words = said.decode(errors="replace").strip().rpartition("\n")[2].split()
        last = " ".join("..." if set(word) & set("@?=") or "://" in word else word for word in words)
        return SourceError(f"{program} {cause}{f' ({last[-120:]})' if last else ''}; try it by hand")

    while True:
        data, filled, deadline_s = np.empty(size, np.uint8), 0, time.monotonic() + timeout_s
        while filled < size:
            ready = select.select(watched, [], [], max(0.0, deadline_s - time.monotonic()))[0]
            if log in ready:
                if not (text := log.read(65536)):
                    watched.remove(log)
                said = (said + text)[-4096:]
            if pipe in ready:
                if not (count := pipe.readinto(data[filled:].data)):
                    raise failure("ended")
                filled += count
            elif time.monotonic() >= deadline_s:
                raise failure(f"wrote no frame for {timeout_s:g} s")
        yield data


def _end(process: subprocess.Popen[bytes]) -> None:
    """End its whole group, politely first: a camera's driver may need to be released."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)


def _to_picture(data: Bytes, width: int, height: int, layout: RawFormat) -> Picture:
    pixels = width * height
    if layout == "gray":
        return Picture(data.reshape(height, width))
    if layout == "yuyv422":
        pairs = data.reshape(height, width // 2, 4)
        y, u, v = data[::2].reshape(height, width), pairs[::2, :, 1], pairs[::2, :, 3]
        return Picture(y.copy(), u.copy(), v.copy(), full_range=False)
    if layout == "nv12":
        u, v = data[pixels:].reshape(height // 2, width // 2, 2).transpose(2, 0, 1).copy()
    elif layout in ("yuv420p", "yuvj420p"):
        u, v = data[pixels:].reshape(2, height // 2, width // 2)
    else:
        image = data.reshape(height, width, -1)
        return from_rgb(image if layout == "rgb24" else as_bytes(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)))
    return Picture(data[:pixels].reshape(height, width), u, v, full_range=layout == "yuvj420p")
