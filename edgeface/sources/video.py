"""Whatever FFmpeg decodes: files, RTSP, HTTP MJPEG and USB cameras."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from edgeface.picture import Bytes, Picture
from edgeface.sources.frame import Frame, SourceError, rotated

_PLANAR = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}
_LONGEST_STEP_S = 10.0
_MOST_BEHIND_S = 5.0
_SLOWEST_CLOCK = 0.9
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)
"""Before 19, which needs a newer Python than JetPack's, PyAV fails on a title that is not UTF-8."""


def decode(
    address: str,
    remedy: str,
    container_format: str | None = None,
    options: dict[str, str] | None = None,
    timeout_s: float | None = None,
) -> Generator[Frame, None, None]:
    """The upright frames of the first video stream. Damaged packets are skipped."""
    count = 0
    try:
        with av.open(address, "r", container_format, options, timeout=timeout_s, **_ANY_METADATA) as file:
            if not file.streams.video:
                raise SourceError(f"it holds no video; {remedy}")
            stream = file.streams.video[0]
            stream.codec_context.thread_count = 1
            usual_step_s = 1 / float(stream.guessed_rate or 25)
            stream_s, last_s, turn = 0.0, None, 0
            for packet in file.demux(stream):
                with suppress(av.InvalidDataError):
                    for frame in packet.decode():
                        if count == 0:
                            turn = -90 * round(frame.rotation / 90)
                        else:
                            step_s = -1 if frame.time is None or last_s is None else frame.time - last_s
                            stream_s += step_s if 0 < step_s <= _LONGEST_STEP_S else usual_step_s
                        last_s = frame.time
                        yield Frame(rotated(to_picture(frame), turn), count, stream_s)
                        count += 1
    except av.ExitError:
        raise SourceError(f"silent for {timeout_s:g} s; {remedy}") from None
    except av.FFmpegError as error:
        raise SourceError(f"{error.strerror}; {remedy}") from None
    if count == 0:
        raise SourceError(f"no frame could be decoded; {remedy}")


def keeping_up(frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
    """Fail when a live stream is read so late that its frames are no longer news. Reopening sheds them."""
    behind_s, last = 0.0, None
    with closing(frames):
        for frame in frames:
            now_s = time.monotonic()
            if last is not None:
                behind_s = max(
                    0.0, behind_s + _SLOWEST_CLOCK * (now_s - last[0]) - (frame.stream_s - last[1])
                )
            if behind_s > _MOST_BEHIND_S:
                raise SourceError(f"over {_MOST_BEHIND_S:g} s behind the camera; use its substream")
            last = now_s, frame.stream_s
            yield frame


def to_picture(frame: av.VideoFrame) -> Picture:
    """Views of the frame's planes. Only an unusual pixel format is converted."""
    name = frame.format.name
    full_range = name.startswith("yuvj") or frame.color_range == ColorRange.JPEG
    if name == "gray":
        return Picture(_plane(frame, 0), full_range=frame.color_range != ColorRange.MPEG)
    if name not in _PLANAR:
        target = ColorRange.JPEG if full_range else ColorRange.MPEG
        frame = frame.reformat(format="yuv420p", src_color_range=target, dst_color_range=target)
    rows = 2 if name in ("yuv422p", "yuvj422p") else 1
    return Picture(_plane(frame, 0), _plane(frame, 1)[::rows], _plane(frame, 2)[::rows], full_range)


def _plane(frame: av.VideoFrame, index: int) -> Bytes:
    plane = frame.planes[index]
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 0, (plane.line_size, 1))
