"""Seeded clips of visits, made from photos: people approach, turn and leave in front of a noisy camera.

A face is a feathered cut-out that moves and grows over a still room. It turns only through the photos
that it is given, and neither blinks nor talks, so these clips test tracking and decisions, not liveness.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from edgeface.picture import Bytes, Floats, Picture
from edgeface.records import Box
from edgeface.sources.frame import Frame
from edgeface.sources.video import to_picture
from edgeface.vision.detection import overlap
from edgeface.vision.pixels import as_bytes, warp

_HEAD_SIDES = 1.9
"""A cut-out's side, in face sizes."""
_TO_LIMITED = np.array(
    [[0.2568, 0.5041, 0.0979, 16], [-0.1482, -0.291, 0.4392, 128], [0.4392, -0.3678, -0.0714, 128]]
)
"""RGB to BT.601 YCbCr."""


@dataclass(frozen=True)
class Portrait:
    """A photo, and its face's (x, y, width, height)."""

    picture: Picture
    box: Floats


@dataclass(frozen=True)
class Visit:
    """One stay in view. `views` are shown in turn; the other sequences are spread evenly over the stay.

    `path` is the face's centre in fractions of the frame, and `size_px` the side of a square as large as its
    box. `blur_px` is a Gaussian's sigma. `sway` is the head's wobble, in face sizes.
    """

    person: str
    views: Sequence[Portrait]
    start_s: float = 0.0
    duration_s: float = 2.0
    path: Sequence[tuple[float, float]] = ((0.5, 0.45),)
    size_px: Sequence[float] = (100.0,)
    brightness: Sequence[float] = (1.0,)
    blur_px: Sequence[float] = (0.0,)
    sway: float = 0.02

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    def shows(self, time_s: float) -> bool:
        return self.start_s <= time_s < self.end_s


@dataclass(frozen=True)
class Clip:
    """Later visits are drawn over earlier ones. The same clip always gives the same frames.

    `size` is (width, height), both even. `noise` is the sensor's standard deviation in levels, and `drift`
    is the share by which the room's light swells and fades over a minute.
    """

    visits: Sequence[Visit]
    duration_s: float
    size: tuple[int, int] = (640, 480)
    fps: int = 15
    noise: float = 2.0
    drift: float = 0.0
    grey: bool = False
    seed: int = 0

    def __len__(self) -> int:
        return round(self.duration_s * self.fps)

    def frames(self) -> Iterator[Frame]:
        """Limited-range YUV 4:2:0, straight from memory."""
        random = np.random.default_rng(self.seed)
        room, grain = _room(self.size, self.seed % 8), _grain(self.size, self.noise)
        sprites: dict[tuple[int, int], Bytes] = {}
        for index in range(len(self)):
            time_s = index / self.fps
            planes = [plane.copy() for plane in room]
            shown = {}
            for number, visit in enumerate(self.visits):
                if visit.shows(time_s):
                    key = number, _view_at(visit, time_s)
                    shown[key] = sprites[key] if key in sprites else _cut_out(visit, key[1])
                    self._draw(planes, shown[key], number, time_s)
            sprites = shown
            light = 1 + self.drift * math.sin(2 * math.pi * time_s / 60)
            noisy = []
            for plane, gain in zip(planes[: 1 if self.grey else 3], (light, 1, 1), strict=False):
                start = random.integers(len(grain) - plane.size)
                noise = grain[start : start + plane.size].reshape(plane.shape)
                noisy.append(as_bytes(cv2.addWeighted(plane, gain, noise, 1, -128)))
            u, v = noisy[1:] or (None, None)
            yield Frame(Picture(noisy[0], u, v, full_range=False), index, time_s)

    def decoded(self, crf: int = 23, preset: str = "ultrafast") -> Iterator[Frame]:
        """The frames after H.264, with no file in between."""
        encoder: Any = av.CodecContext.create("libx264", "w")
        decoder: Any = av.CodecContext.create("h264", "r")
        self._configure(encoder, crf, preset)
        decoder.thread_count = 1
        packets = (packet for frame in self._video() for packet in encoder.encode(frame))
        pictures = (frame for packet in _then_none(packets) for frame in decoder.decode(packet))
        for index, frame in enumerate(pictures):
            yield Frame(to_picture(frame), index, index / self.fps)

    def write(self, target: Path | IO[bytes], crf: int = 23, preset: str = "veryfast") -> None:
        """Save as H.264, in the container that the name implies, or Matroska."""
        named = isinstance(target, Path)
        with av.open(str(target) if named else target, "w", None if named else "matroska") as file:
            stream: Any = file.add_stream("libx264", self.fps)
            self._configure(stream.codec_context, crf, preset)
            for frame in self._video():
                file.mux(stream.encode(frame))
            file.mux(stream.encode(None))

    def truth(self, index: int) -> dict[int, Box]:
        """The face box of each visit in a frame, by its number in `visits`."""
        boxes = {}
        for number, visit in enumerate(self.visits):
            if visit.shows(time_s := index / self.fps):
                x, y, size_px, _ = self._place(number, time_s)
                shape = visit.views[_view_at(visit, time_s)].box[2:]
                width, height = (shape * size_px / np.sqrt(shape.prod())).tolist()
                boxes[number] = round(x - width / 2), round(y - height / 2), round(width), round(height)
        return boxes

    def visit_at(self, index: int, box: Sequence[float]) -> int | None:
        """The number of the visit whose face a box in a frame lies on, if any."""
        found = np.array(box, np.float32)
        shares = {
            number: overlap(found, np.array(own, np.float32)) for number, own in self.truth(index).items()
        }
        return max(
            (number for number in shares if shares[number] > 0.2), key=shares.__getitem__, default=None
        )

    def _place(self, number: int, time_s: float) -> tuple[float, float, float, float]:
        """The face's centre and size in pixels, and its roll in degrees."""
        visit = self.visits[number]
        phases = np.array([1.1, 2.3, 3.7]) * (self.seed % 1000 + 7 * number + 1)
        sway = visit.sway * np.sin(2 * np.pi * np.array([0.6, 1.3, 0.4]) * (time_s - visit.start_s) + phases)
        size_px = _along(visit, visit.size_px, time_s)
        x, y = (_along(visit, [point[axis] for point in visit.path], time_s) for axis in (0, 1))
        return (
            x * self.size[0] + sway[0] * size_px,
            y * self.size[1] + sway[1] * size_px,
            size_px,
            sway[2] * 150,
        )

    def _draw(self, planes: list[Bytes], sprite: Bytes, number: int, time_s: float) -> None:
        visit = self.visits[number]
        x, y, size_px, roll = self._place(number, time_s)
        reach = size_px * _HEAD_SIDES / 2
        left, top = (max(int(centre - reach) // 2 * 2, 0) for centre in (x, y))
        right, bottom = (
            min(int(c + reach) // 2 * 2 + 2, end) for c, end in zip((x, y), self.size, strict=True)
        )
        if right <= left or bottom <= top:
            return
        scale, middle = 2 * reach / len(sprite), (len(sprite) - 1) / 2
        matrix = np.asarray(cv2.getRotationMatrix2D((middle, middle), roll, scale), np.float64)
        matrix[:, 2] += np.array([x - left, y - top]) - middle
        # Shrinking needs the lens's own blur first, or the face would be sharper than any camera makes it.
        sigma = (
            math.hypot(_along(visit, visit.blur_px, time_s), 0.4 * math.sqrt(max(1 - scale**2, 0))) / scale
        )
        soft = cv2.GaussianBlur(sprite, (0, 0), sigma) if sigma > 0.3 else sprite
        patch = cv2.warpAffine(soft, matrix, (right - left, bottom - top), borderValue=(16, 128, 128, 0))
        half = cv2.resize(patch, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        gain = _along(visit, visit.brightness, time_s)
        for channel, (part, step, zero) in enumerate([(patch, 1, 16), (half, 2, 128), (half, 2, 128)]):
            behind = planes[channel][top // step : bottom // step, left // step : right // step]
            alpha = cv2.extractChannel(part, 3) * np.float32(1 / 255)
            lit = cv2.convertScaleAbs(cv2.extractChannel(part, channel), alpha=gain, beta=zero * (1 - gain))
            behind[:] = cv2.blendLinear(lit, behind, alpha, 1 - alpha)

    def _configure(self, encoder: Any, crf: int, preset: str) -> None:
        encoder.width, encoder.height = self.size
        encoder.pix_fmt, encoder.thread_count, encoder.gop_size = "yuv420p", 1, 2 * self.fps
        encoder.time_base, encoder.framerate = Fraction(1, self.fps), Fraction(self.fps)
        encoder.options = {"crf": str(crf), "preset": preset, "tune": "zerolatency"}

    def _video(self) -> Iterator[av.VideoFrame]:
        for frame in self.frames():
            picture = frame.picture
            neutral = np.full(picture.y.size // 4, 128, np.uint8)
            planes = [
                neutral if plane is None else plane.ravel() for plane in (picture.y, picture.u, picture.v)
            ]
            video = av.VideoFrame.from_ndarray(np.concatenate(planes).reshape(-1, picture.width), "yuv420p")
            video.pts = frame.index
            yield video


def walk_ins(
    guests: Sequence[tuple[str, Sequence[Portrait]]],
    *,
    seed: int = 0,
    size: tuple[int, int] = (640, 480),
    at_once: int = 1,
    stay_s: tuple[float, float] = (2.0, 3.0),
    gap_s: float = 2.0,
) -> Clip:
    """Each (person, views) approaches in turn, `at_once` side by side, with an empty gap after each group.

    A face starts at about an eighth of the frame's height and doubles, as far as its lane allows.
    """
    random = np.random.default_rng(seed)
    visits: list[Visit] = []
    start_s = 0.0
    for first in range(0, len(guests), at_once):
        for lane, (person, views) in enumerate(guests[first : first + at_once]):
            near_px = min(size[1] * random.uniform(0.21, 0.29), size[0] / at_once / 1.5)
            xs = (lane + 0.5 + random.uniform(-0.15, 0.15, 2)) / at_once
            ys = random.uniform(0.35, 0.45), random.uniform(0.45, 0.55)
            visit = Visit(
                person, views, start_s, random.uniform(*stay_s), tuple(zip(xs.tolist(), ys, strict=True))
            )
            visits.append(
                replace(visit, size_px=(near_px / 2, near_px), brightness=(random.uniform(0.75, 1),))
            )
        start_s = math.ceil(max(visit.end_s for visit in visits[first:]) * 15) / 15 + gap_s
    return Clip(visits, start_s, size, seed=seed)


def _then_none(items: Iterator[Any]) -> Iterator[Any]:
    yield from items
    yield None


def _progress(visit: Visit, time_s: float) -> float:
    return (time_s - visit.start_s) / visit.duration_s


def _along(visit: Visit, values: Sequence[float], time_s: float) -> float:
    return float(np.interp(_progress(visit, time_s) * (len(values) - 1), range(len(values)), values))


def _view_at(visit: Visit, time_s: float) -> int:
    return min(int(_progress(visit, time_s) * len(visit.views)), len(visit.views) - 1)


def _cut_out(visit: Visit, view: int) -> Bytes:
    """(side, side, 4): Y, U, V and opacity, at the largest size that the visit needs."""
    portrait, side = visit.views[view], round(max(visit.size_px) * _HEAD_SIDES)
    scale = side / _HEAD_SIDES / np.sqrt(portrait.box[2:].prod())
    shift = (side - 1) / 2 - scale * (portrait.box[:2] + portrait.box[2:] / 2)
    matrix = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]], np.float32)
    yuv = cv2.transform(warp(portrait.picture, matrix, (side, side), colour=True), _TO_LIMITED)
    axis = np.linspace(-1, 1, side, dtype=np.float32)
    opacity = np.clip((1 - np.hypot(axis / 0.8, axis[:, None] / 0.97)) / 0.15, 0, 1) * 255
    return np.dstack([yuv, opacity]).astype(np.uint8)


@lru_cache(maxsize=8)
def _room(size: tuple[int, int], seed: int) -> list[Bytes]:
    """Soft shading and a few pieces of furniture."""
    random = np.random.default_rng(seed)
    low, high = (60, 116, 116), (190, 140, 140)
    room = cv2.resize(
        random.uniform(low, high, (4, 5, 3)).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC
    )
    for _ in range(14):
        x, y = (random.uniform(-0.1, 1, 2) * size).astype(int).tolist()
        width, height = (random.uniform(0.02, 0.3, 2) * size).astype(int).tolist()
        cv2.rectangle(room, (x, y, width, height), random.uniform(low, high).tolist(), cv2.FILLED)
    room = cv2.GaussianBlur(room, (0, 0), 1)
    return [as_bytes(plane).copy() for plane in (room[..., 0], room[::2, ::2, 1], room[::2, ::2, 2])]


@lru_cache(maxsize=2)
def _grain(size: tuple[int, int], noise: float) -> NDArray[np.uint8]:
    """Noise about 128 for three frames. Each frame takes a stretch from a random place."""
    levels = np.random.default_rng(0).standard_normal(3 * size[0] * size[1], np.float32) * noise + 128.5
    return np.asarray(np.clip(levels, 0, 255), np.uint8)
