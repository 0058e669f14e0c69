"""From the text that names a source to its frames."""

import logging
import math
import re
import shlex
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from edgeface.config import CameraSettings, read_secret
from edgeface.errors import EdgefaceError, PhotoError
from edgeface.sources import command, video
from edgeface.sources.frame import Frame, SourceError, rotated

_log = logging.getLogger(__name__)
_Reader = Callable[[], Generator[Frame, None, None]]


@dataclass(frozen=True)
class Source:
    """Each iteration opens the source anew and reads it as fast as it gives frames, with no pacing.

    A source that is not `live` ends by itself. Iterating raises `SourceError` when it cannot be read.
    """

    live: bool
    _read: _Reader
    _rotate: int
    _label: str
    _timeout_s: float = math.inf

    def __iter__(self) -> Generator[Frame, None, None]:
        first_s = last_s = None
        try:
            with closing(self._read()) as frames:
                for frame in frames:
                    if self.live:  # MJPEG and pipes carry no times, and a camera's own are often wrong.
                        now_s = time.monotonic()
                        if now_s - (last_s or now_s) > self._timeout_s:
                            # What queued meanwhile would pass for new. Opening the source again sheds it.
                            raise SourceError("reading stalled, so its waiting frames are too old")
                        first_s, last_s = first_s or now_s, now_s
                        frame = replace(frame, stream_s=now_s - first_s)
                    if self._rotate:
                        frame = replace(frame, picture=rotated(frame.picture, self._rotate))
                    yield frame
        except SourceError as error:
            raise SourceError(f"{self._label}: {error}") from None


def open_source(source: str | Path, settings: CameraSettings | None = None) -> Source:
    """A video, a folder of images, a USB device, a URL, `picam:N`, `jetson:N` or `command:PROGRAM ...`."""
    settings, text = settings or CameraSettings(), str(source)
    scheme, _, rest = text.partition(":")
    scheme = scheme.lower()
    if scheme in ("rtsp", "rtsps", "http", "https") and rest.startswith("//"):
        return Source(
            True,
            _network(scheme, rest, settings),
            settings.rotate,
            f"the {scheme.upper()} stream",
            settings.timeout_s,
        )
    if scheme in ("picam", "jetson", "command") and rest:
        return Source(True, _program(scheme, rest, settings), settings.rotate, scheme, settings.timeout_s)
    if "://" in text:
        raise EdgefaceError("that kind of URL is not a source; use rtsp://, rtsps://, http:// or https://")
    path = Path(text)
    if (
        re.match(r"/dev/(video|v4l/)", text)
        or (text.isdecimal() and not path.exists())
        or path.is_char_device()
    ):
        device = f"/dev/video{text}" if text.isdecimal() else text
        return Source(True, _usb(device, settings), settings.rotate, device, settings.timeout_s)
    if path.is_dir():
        return Source(False, partial(_folder, path, settings.fps), settings.rotate, text)
    if not path.exists():
        shown = "the source" if "@" in text or "?" in text else text
        raise EdgefaceError(f"{shown}: no such file; name a video, a folder of images, a device or a URL")
    # A playlist in a video's clothes must not reach the network.
    read = partial(
        video.decode, f"file:{path}", "check that it is a video", None, {"protocol_whitelist": "file"}
    )
    return Source(False, read, settings.rotate, text)


def _network(scheme: str, rest: str, settings: CameraSettings) -> _Reader:
    if settings.password_file is not None:
        if not (named := re.fullmatch(r"//([^/:@]+)@(.*)", rest)):
            raise EdgefaceError(
                f"password_file needs a user and no password in the URL; write {scheme}://USER@HOST/..."
            )
        rest = f"//{named[1]}:{quote(read_secret(settings.password_file), safe='')}@{named[2]}"
    # Frames that are read while probing come late, so probe briefly.
    options = {"analyzeduration": "500000", "fpsprobesize": "0"}
    remedy = "check the camera, its address and its password"
    if scheme.startswith("http"):
        return partial(video.decode, f"{scheme}:{rest}", remedy, None, options, settings.timeout_s)
    options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    return lambda: video.keeping_up(
        video.decode(f"{scheme}:{rest}", remedy, None, options, settings.timeout_s)
    )


def _usb(device: str, settings: CameraSettings) -> _Reader:
    options = {"video_size": f"{settings.width or 640}x{settings.height or 480}"}
    if settings.pixel_format is not None:
        options["input_format"] = settings.pixel_format
    remedy = "check the cable and the video group, and use picam:0 or jetson:0 for a CSI camera"
    return partial(video.decode, device, remedy, "v4l2", options, settings.timeout_s)


def _program(scheme: str, rest: str, settings: CameraSettings) -> _Reader:
    width, height = settings.width or 640, settings.height or 480
    if scheme == "command":
        layout = settings.pixel_format or "yuv420p"
        if not (settings.width and settings.height) or width % 2 or height % 2 or layout == "mjpeg":
            raise EdgefaceError(
                "a command's raw frames carry no size; set an even width and height, and a raw format"
            )
        try:
            program, *arguments = shlex.split(rest)
        except ValueError:
            raise EdgefaceError("the command is empty or has an unclosed quote; check the source") from None
        return partial(command.run, [program, *arguments], width, height, layout, settings.timeout_s)
    if not rest.isdecimal():
        raise EdgefaceError(f"{scheme}: needs the camera's number; write {scheme}:0")
    if width % 128 or height % 2:
        raise EdgefaceError(
            f"CSI rows are padded at {width}x{height}; set a width of 640, 1280 or 1920, and an even height"
        )
    if scheme == "picam":
        words = command.rpicam_command(int(rest), width, height, settings.fps)
        return partial(command.run, words, width, height, "yuvj420p", settings.timeout_s)
    words = command.argus_command(int(rest), width, height, settings.fps)
    return partial(command.run, words, width, height, "yuv420p", settings.timeout_s)


def _folder(folder: Path, fps: float) -> Generator[Frame, None, None]:
    from edgeface.vision.photos import list_photos, read_photo

    def natural(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]

    count = 0
    for path in sorted(list_photos(folder), key=natural):
        try:
            picture = read_photo(path)
        except PhotoError as error:
            _log.warning("skipped %s", error)
            continue
        yield Frame(picture, count, count / fps)
        count += 1
    if count == 0:
        raise SourceError("it holds no images; name a folder of frames, or a video")
