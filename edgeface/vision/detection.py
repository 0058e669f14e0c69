"""Face boxes and five landmarks, from any net with YuNet's output layout."""

from dataclasses import dataclass

import numpy as np

from edgeface.picture import Floats, Picture
from edgeface.records import Box
from edgeface.vision.nets import Net
from edgeface.vision.pixels import crop

Window = tuple[int, int, int, int]
"""(left, top, right, bottom) in pixels."""

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_SAME_FACE_IOU = 0.3
_SURE_SCORE = 0.9
_REFINED_FACE_PX = 64
_REFINED_WINDOW_PX = 128
SMALLEST_FACE_PX = 14
"""The least size, as the net sees it, at which a face is reliably found."""


@dataclass(frozen=True)
class Detection:
    """`box` is (4,) x, y, width, height. `points` is (5, 2): the eyes, nose and mouth corners, image-left first."""

    box: Floats
    points: Floats
    score: float

    @property
    def size_px(self) -> float:
        """The side of a square as large as the box."""
        return float(np.sqrt(self.box[2] * self.box[3]))

    @property
    def centre(self) -> Floats:
        return self.box[:2] + self.box[2:] * np.float32(0.5)

    @property
    def whole_box(self) -> Box:
        x, y, width, height = (round(value) for value in self.box.tolist())
        return x, y, width, height


def overlap(first: Floats, second: Floats) -> float:
    """Intersection over union of two boxes."""
    (ax, ay, aw, ah), (bx, by, bw, bh) = first.tolist(), second.tolist()
    shared = max(min(ax + aw, bx + bw) - max(ax, bx), 0) * max(min(ay + ah, by + bh) - max(ay, by), 0)
    return float(shared / (aw * ah + bw * bh - shared + 1e-9))


def distinct(detections: list[Detection]) -> list[Detection]:
    """Keep the first of those that overlap, or that lie on one another's centre."""
    kept: list[Detection] = []
    for one in detections:
        if not any(overlap(one.box, other.box) > _SAME_FACE_IOU or _nested(one, other) for other in kept):
            kept.append(one)
    return kept


def is_print(face: Detection, others: list[Detection]) -> bool:
    """A doubtful, oversized face on another face's chest is a print on a jumper."""

    def on_chest_of(wearer: Detection) -> bool:
        across, down = ((face.centre - wearer.centre) / wearer.size_px).tolist()
        return abs(across) < 1 and 1.2 < down < 4 and face.size_px > 1.5 * wearer.size_px

    return face.score < _SURE_SCORE and any(map(on_chest_of, others))


def _nested(first: Detection, second: Detection) -> bool:
    return bool(
        (np.abs(first.centre - second.centre) < 0.3 * np.maximum(first.box[2:], second.box[2:])).all()
    )


class Detector:
    """Runs a detection net on windows of a picture. `threshold` is the least score of a face."""

    def __init__(self, net: Net, threshold: float) -> None:
        self.net = net
        self.threshold = threshold

    def scan(
        self, picture: Picture, window: Window, scale: float, threshold: float | None = None
    ) -> list[Detection]:
        """The faces in a window seen at `scale`, surest first. The window may reach past the picture."""
        left, top = max(window[0], 0), max(window[1], 0)
        right, bottom = min(window[2], picture.width), min(window[3], picture.height)
        width, height = round((right - left) * scale), round((bottom - top) * scale)
        if width < 8 or height < 8:
            return []
        pixels = crop(picture, (left, top, right, bottom), (width, height), self.net.colour)
        x, y = round((left - window[0]) * scale), round((top - window[1]) * scale)
        rows = -(-max(round((window[3] - window[1]) * scale) - 1, y + height) // 32) * 32
        columns = -(-max(round((window[2] - window[0]) * scale) - 1, x + width) // 32) * 32
        batch = np.zeros((1, 3 if self.net.colour else 1, rows, columns), np.float32)
        batch[0, :, y : y + height, x : x + width] = (
            pixels.transpose(2, 0, 1)[::-1] if self.net.colour else pixels
        )
        scores, corners = decode(self.net.run(batch, _OUTPUTS), columns, threshold or self.threshold)
        step = np.array([(right - left) / width, (bottom - top) / height], np.float32)
        corners = (corners - np.array([x, y], np.float32)) * step + np.array([left, top], np.float32)
        return _merge(scores, corners)

    def follow(
        self, picture: Picture, near: Detection, face_px: int, window_px: int, threshold: float | None = None
    ) -> list[Detection]:
        """The faces in a square of `window_px` round an earlier one, which is seen at a size of `face_px`."""
        side = max(int(near.size_px * window_px / face_px), 8)
        left, top = (round(value - side / 2) for value in near.centre.tolist())
        return self.scan(picture, (left, top, left + side, top + side), window_px / side, threshold)

    def refine(self, picture: Picture, rough: Detection) -> Detection | None:
        """Find a face again at the size where landmarks are best; None if it does not hold up."""
        found = self.follow(picture, rough, _REFINED_FACE_PX, _REFINED_WINDOW_PX)
        return next((one for one in found if overlap(one.box, rough.box) > _SAME_FACE_IOU), None)

    def detect(self, picture: Picture, min_face_px: float = 0) -> list[Detection]:
        """All faces of a still picture, largest first, down to `min_face_px` or a 64th of its longer side."""
        longer = max(picture.width, picture.height)
        smallest = max(min_face_px, longer / 64, 24)
        scale, rough = SMALLEST_FACE_PX / smallest, list[Detection]()
        whole = (0, 0, picture.width, picture.height)
        # One pass finds faces of up to about 250 px; coarser ones find those that fill the picture.
        while True:
            rough = self.scan(picture, whole, scale, self.threshold * 0.7) + rough
            if longer * scale <= 256:
                break
            scale = max(scale / 5, 128 / longer)
            if any(one.size_px > 0.4 * longer and one.score > self.threshold for one in rough):
                break
        refined = (self.refine(picture, one) for one in distinct(sorted(rough, key=lambda one: -one.score)))
        faces = distinct([one for one in refined if one])
        return sorted((one for one in faces if not is_print(one, faces)), key=lambda one: -one.size_px)


def decode(outputs: list[Floats], width: int, threshold: float) -> tuple[Floats, Floats]:
    """Scores (n,) and corners (n, 7, 2) of the cells that pass: the box's two corners, then the landmarks."""
    scores, corners = [np.zeros(0, np.float32)], [np.zeros((0, 7, 2), np.float32)]
    for level, stride in enumerate(_STRIDES):
        classes, objects, boxes, points = outputs[4 * level : 4 * level + 4]
        squared = (classes * objects).ravel()
        cells = np.flatnonzero(squared > threshold**2)
        if len(cells):
            box = boxes[0, cells]
            half = np.exp(np.minimum(box[:, 2:], 8)) / 2
            offsets = np.concatenate([box[:, :2] - half, box[:, :2] + half, points[0, cells]], axis=1)
            origins = np.stack(np.divmod(cells, width // stride)[::-1], axis=1).astype(np.float32)
            corners.append((offsets.reshape(-1, 7, 2) + origins[:, None]) * stride)
            scores.append(np.sqrt(squared[cells]))
    return np.concatenate(scores), np.concatenate(corners)


def _merge(scores: Floats, corners: Floats) -> list[Detection]:
    """Average the cells that see one face, which steadies its landmarks."""
    found = []
    while len(scores):
        best = int(scores.argmax())
        shared = np.minimum(corners[:, 1], corners[best, 1]) - np.maximum(corners[:, 0], corners[best, 0])
        shared = np.maximum(shared, 0).prod(1)
        areas = (corners[:, 1] - corners[:, 0]).prod(1)
        overlaps = shared / (areas + areas[best] - shared + 1e-9)
        overlaps[best] = 1
        weights = (overlaps > 0.6) * scores**8
        mean = (weights @ corners.reshape(-1, 14) / weights.sum()).astype(np.float32).reshape(7, 2)
        found.append(Detection(np.concatenate([mean[0], mean[1] - mean[0]]), mean[2:], float(scores[best])))
        scores, corners = scores[overlaps <= _SAME_FACE_IOU], corners[overlaps <= _SAME_FACE_IOU]
    return found
