"""Pictures and videos with what was recognised drawn on them."""

import io
import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
import platformdirs
from PIL import Image, ImageDraw, ImageFont

from edgeface.errors import EdgefaceError
from edgeface.files import write_private
from edgeface.picture import Bytes, Picture
from edgeface.records import Face, TrackView
from edgeface.tuning import Polygon
from edgeface.vision.pixels import to_rgb

COLOURS = {"known": "#3ddc97", "unknown": "#ff7a6b", "undecided": "#ffd166", "zone": "#6cb8ff"}
_INK = "#10151c"
_VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")
_TICK_S = Fraction(1, 1000)
Font = ImageFont.FreeTypeFont


def annotate(
    picture: Picture, faces: Sequence[Face | TrackView], zones: Mapping[str, Polygon] | None = None
) -> Bytes:
    """(height, width, 3) RGB with each face's box, name or reason and any graph nodes, and the zones."""
    image = Image.fromarray(to_rgb(picture))
    draw, size = ImageDraw.Draw(image), image.size
    text_px = max(round(math.sqrt(size[0] * size[1]) / 36), 11)
    line_px = max(text_px // 7, 1)
    for name, polygon in (zones or {}).items():
        corners = [(x * (size[0] - 1), y * (size[1] - 1)) for x, y in polygon]
        draw.line([*corners, corners[0]], COLOURS["zone"], line_px)
        _label(image, name, min(corners, key=sum), COLOURS["zone"], text_px)
    for face in faces:
        (x, y, width, height), colour = face.box, COLOURS[face.status]
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=line_px)
        for node in face.nodes if isinstance(face, TrackView) else ():
            draw.circle(node, max(width / 90, 1), colour)
        caption = face.person or (f"{face.status}: {face.reason}" if face.reason else face.status)
        _label(image, caption, (x, y), colour, text_px)
    return np.asarray(image)


def save_annotated(path: Path, picture: Picture, faces: Sequence[Face | TrackView]) -> None:
    """Write an annotated JPEG that only its owner can read."""
    jpeg = io.BytesIO()
    Image.fromarray(annotate(picture, faces)).save(jpeg, "JPEG", quality=90, subsampling=0)
    write_private(path, jpeg.getvalue())


def _label(image: Image.Image, text: str, corner: tuple[float, float], colour: str, size_px: int) -> None:
    """A tag that stands on `corner`, moved as needed to stay in the picture."""
    draw, runs = ImageDraw.Draw(image), _runs(text, size_px)
    margin, height = size_px / 3, size_px * 1.5
    width = sum(font.getlength(run) for run, font in runs) + 2 * margin
    x, y = max(min(corner[0], image.width - width), 0), max(min(corner[1], image.height) - height, 0)
    draw.rectangle((x, y, x + width, y + height), colour)
    for run, font in runs:
        draw.text((x + margin, y + 1.1 * size_px), run, _INK, font, anchor="ls")
        x += font.getlength(run)


@lru_cache(256)
def _runs(text: str, size_px: int) -> list[tuple[str, Font]]:
    """Split text into the longest pieces that one font can draw. What none can is spelt by its code."""
    text, runs = "".join(" " if unicodedata.category(c) == "Cc" else c for c in text), []
    while text:
        length, best = 0, next(_fonts(size_px))
        for font in _fonts(size_px):
            if (drawn := _drawable(font, text)) > length:
                length, best = drawn, font
            if length == len(text):
                break
        runs.append((text[:length] or f"[{ord(text[0]):X}]", best))
        text = text[length or 1 :]
    return runs


def _fonts(size_px: int) -> Iterator[Font]:
    """Pillow's own font, which is little more than ASCII, and then the system's, plain sans-serifs first."""
    default = ImageFont.load_default(size_px)
    assert isinstance(default, Font)
    yield default
    folders = [platformdirs.user_data_path("fonts"), Path("/usr/local/share/fonts"), Path("/usr/share/fonts")]
    paths = [path for folder in folders for path in folder.rglob("*.[ot]t[fc]")]
    for path in sorted(
        paths, key=lambda path: ("Sans" not in path.name, "Bold" in path.name, len(path.name))
    ):
        with suppress(OSError):  # A bitmap font has only its own sizes.
            yield ImageFont.truetype(path, size_px)


def _drawable(font: Font, text: str) -> int:
    """How many leading characters a font has. Pillow tells only by drawing its sign for a missing one."""
    font = font.font_variant(layout_engine=ImageFont.Layout.BASIC)

    def glyph(character: str) -> tuple[float, bytes]:
        return font.getlength(character), bytes(font.getmask(character))

    missing = glyph("\U0010ffff")
    return next((index for index, character in enumerate(text) if glyph(character) == missing), len(text))


class VideoWriter(ExitStack):
    """An H.264 video that only its owner can read. Use it in a `with`; the first frame sets its size."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        if path.suffix.lower() not in _VIDEO_SUFFIXES:
            raise EdgefaceError(f"{path}: not a video's name; end it with {' or '.join(_VIDEO_SUFFIXES)}")
        path.touch()
        path.chmod(0o600)
        self._container = self.enter_context(av.open(str(path.absolute()), "w"))
        self._stream: av.VideoStream | None = None
        self._tick = -1

    def write(self, frame_rgb: Bytes, time_s: float) -> None:
        """Add a (height, width, 3) frame, shown from `time_s`. Frames need not be evenly spaced."""
        if self._stream is None:
            self._stream = stream = self._container.add_stream(
                "h264", options={"preset": "veryfast", "bf": "0"}
            )
            codec = stream.codec_context
            codec.height, codec.width = (side + side % 2 for side in frame_rgb.shape[:2])
            stream.time_base = codec.time_base = _TICK_S
            self.callback(lambda: self._container.mux(stream.encode()))
        frame = av.VideoFrame.from_ndarray(frame_rgb, "rgb24")
        self._tick = max(round(time_s / _TICK_S), self._tick + 1)
        frame.pts, frame.time_base = self._tick, _TICK_S
        self._container.mux(self._stream.encode(frame))
