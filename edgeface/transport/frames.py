"""What a camera sends: a JSON header, then the planes of a picture or one JPEG.

The worker answers with receipts, and a camera keeps at most `WINDOW` frames unanswered. So nothing
old piles up behind a slow link or a stalled worker, and a file's start and end are known to arrive.
"""

import io
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from edgeface.config import MAX_FRAME_PIXELS, CameraName, Side
from edgeface.picture import Bytes, Picture

WINDOW = 4
MAX_PART_BYTES = 16 * 2**20
MAX_HEADER_BYTES = 2048
MAX_PARTS = 4
MAX_REASON_CHARACTERS = 200

Count = Annotated[int, Meta(ge=0, le=2**53)]
Part = bytes | memoryview


class JunkError(ValueError):
    """A message that is not ours, or is past a limit."""


class Layout(Struct, frozen=True, kw_only=True):
    """Which frame this is, and how to read its pixels."""

    index: Count
    time_s: Annotated[float, Meta(ge=0, le=1e11)]
    """Unix time of capture."""
    stream_s: Annotated[float, Meta(ge=0, le=1e11)]
    """Steady time of capture, for durations."""
    width: Side
    height: Side
    format: Literal["grey", "yuv420", "yuv444", "jpeg"]
    full_range: bool


class Header(Struct, frozen=True, kw_only=True):
    version: Literal[1]
    kind: Literal["frame", "heartbeat", "down", "end"]
    camera: CameraName
    start: Annotated[str, Meta(max_length=32)]
    """Names one run of the camera's process; `seq` counts that run's messages."""
    seq: Count
    clock_s: Annotated[float, Meta(ge=0, le=1e11)]
    receipt: bool = False
    """Asks for one."""
    dropped: Count = 0
    """Frames that the camera gave up, since its last message, because its window was full."""
    reason: Annotated[str, Meta(max_length=MAX_REASON_CHARACTERS, pattern=r"\A[^\x00-\x1f\x7f]*\Z")] = ""
    frame: Layout | None = None


class Receipt(Struct, frozen=True):
    """All messages up to `seq` have been read. With a `refusal`, the camera is not being served."""

    seq: int
    hurry: bool = False
    """A face is undecided, so every frame is of use. The worker also sends a receipt when this changes."""
    refusal: str | None = None


_headers = msgspec.json.Decoder(Header)


def pack(
    picture: Picture, jpeg: bool, index: int, time_s: float, stream_s: float
) -> tuple[Layout, list[Bytes]]:
    """A picture's layout and parts. Raw planes are copied only to shed their padding."""
    kind: Literal["grey", "yuv420", "yuv444", "jpeg"]
    if jpeg:
        kind, parts = "jpeg", [np.frombuffer(to_jpeg(picture, max(picture.y.shape)), np.uint8)]
    elif picture.u is None or picture.v is None:
        kind, parts = "grey", [picture.y]
    else:
        kind = "yuv444" if picture.u.shape == picture.y.shape else "yuv420"
        parts = [picture.y, picture.u, picture.v]
    layout = Layout(
        index=index,
        time_s=time_s,
        stream_s=stream_s,
        width=picture.width,
        height=picture.height,
        format=kind,
        full_range=jpeg or picture.full_range,
    )
    return layout, [np.ascontiguousarray(part) for part in parts]


def read_header(parts: Sequence[Part]) -> Header:
    """Check a whole message, without touching its pixels."""
    if not parts or len(parts[0]) > MAX_HEADER_BYTES:
        raise JunkError("no header")
    try:
        header = _headers.decode(parts[0])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise JunkError("not a header of this version") from None
    layout, sizes = header.frame, [len(part) for part in parts[1:]]
    if (header.kind == "frame") != (layout is not None):
        raise JunkError("the kind and the layout disagree")
    if layout is None:
        expected = []
    elif layout.width * layout.height > MAX_FRAME_PIXELS:
        raise JunkError("too many pixels")
    elif layout.format == "jpeg":
        expected = sizes[:1] or [1]
    else:
        expected = [rows * columns for rows, columns in _shapes(layout)]
    if sizes != expected:
        raise JunkError("the pixels do not fit the header")
    return header


def unpack(layout: Layout, parts: Sequence[Part]) -> Picture:
    """The picture of a checked message. Raw planes are views of the message."""
    if layout.format == "jpeg":
        return _from_jpeg(parts[0], (layout.width, layout.height))
    y, *chroma = (np.frombuffer(p, np.uint8).reshape(s) for p, s in zip(parts, _shapes(layout), strict=True))
    u, v = chroma or (None, None)
    return Picture(y, u, v, layout.full_range)


def to_jpeg(picture: Picture, longest_px: int) -> bytes:
    from PIL import Image

    from edgeface.vision.pixels import crop

    scale = min(1.0, longest_px / max(picture.y.shape))
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    pixels = crop(picture, (0, 0, picture.width, picture.height), size, colour=picture.u is not None)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=88)
    return file.getvalue()


def _from_jpeg(data: Part, size: tuple[int, int]) -> Picture:
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        with JpegImageFile(io.BytesIO(data)) as image:
            # A progressive file can hold any number of scans, each costing a pass over the picture.
            if image.size != size or image.mode not in ("L", "RGB") or image.info.get("progressive"):
                raise JunkError("the JPEG does not fit the header")
            image.draft("YCbCr", size)
            y, *chroma = (np.asarray(band) for band in image.split())
    except Exception as error:  # Pillow's parsers raise many kinds.
        raise JunkError("a damaged JPEG") from error
    u, v = chroma or (None, None)
    return Picture(y, u, v)


def _shapes(layout: Layout) -> list[tuple[int, int]]:
    luma = layout.height, layout.width
    chroma = luma if layout.format == "yuv444" else ((layout.height + 1) // 2, (layout.width + 1) // 2)
    return [luma] if layout.format == "grey" else [luma, chroma, chroma]
