"""Training windows for the detector: parts of scenes, with portraits pasted in and faces covered in part."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from edgeface.picture import Bytes, Floats

from . import loop, records
from .records import BOX, CONFIRMED, CROP_PX, MIRRORED_POINTS, POINTS, SCORE, Record

_SIZES = (128, 96, 128, 256)
_LARGEST_ENLARGEMENT = 3.0


def _sizes(faces: Floats) -> Floats:
    return np.asarray(np.sqrt(np.abs((faces[:, 2] - faces[:, 0]) * (faces[:, 3] - faces[:, 1]))))


def _moved(faces: Floats, matrix: Floats) -> Floats:
    """The labels after a similarity transform. Boxes stay upright."""
    moved = faces.copy()
    centres = (faces[:, :2] + faces[:, 2:4]) / 2 @ matrix[:, :2].T + matrix[:, 2]
    halves = np.sqrt(((faces[:, 2:4] - faces[:, :2]) / 2) ** 2 @ (matrix[:, :2] ** 2).T)
    moved[:, BOX] = np.hstack([centres - halves, centres + halves])
    points = faces[:, POINTS].reshape(-1, 5, 2) @ matrix[:, :2].T + matrix[:, 2]
    mirrored = matrix[0, 0] * matrix[1, 1] < matrix[0, 1] * matrix[1, 0]
    moved[:, POINTS] = (points[:, MIRRORED_POINTS] if mirrored else points).reshape(-1, 10)
    return moved


def _warp(image: Bytes, matrix: Floats, size: int, border: int) -> Bytes:
    """Resample by a map between coordinates that count from the corner of the first pixel."""
    matrix = matrix.copy()
    while np.hypot(*matrix[0, :2]) < 0.55 and min(image.shape) > 8:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
        matrix[:, :2] *= 2
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5
    return np.asarray(cv2.warpAffine(image, matrix, (size, size), borderMode=border), np.uint8)


class Windows(torch.utils.data.IterableDataset[tuple[Tensor, Tensor]]):
    """Endless batches of luma, and of which pixels are not padding."""

    def __init__(self, folders: list[Path], batch: int, seed: int) -> None:
        def read(kind: str, *sources: str) -> list[Record]:
            files = [path for source in sources for path in loop.packed(folders, f"{kind}-{source}")]
            return records.read(files, colour=False)

        self._batch, self._seed = batch, seed
        self._random = np.random.default_rng(seed)
        self._portraits = read("crops", "utkface", "generated")
        peopled = read("scenes", "wider", "masks")
        self._empty = read("scenes", "houses", "pets", "objects", "bsds")
        self._scenes = peopled + self._empty
        self._anchors = [(scene, face) for scene in peopled for face in scene.faces if face[SCORE] >= 0]
        weights = np.array([self._interest(*anchor) for anchor in self._anchors])
        self._shares = weights.cumsum() / weights.sum()
        ramp = np.clip(np.minimum(np.arange(CROP_PX), np.arange(CROP_PX)[::-1]) / 10, 0, 1)
        self._feather = (255 * np.outer(ramp, ramp)).astype(np.uint8)

    @staticmethod
    def _interest(scene: Record, face: Floats) -> float:
        """Sharp faces, turned faces and faces outside crowds are drawn more often."""
        size = float(_sizes(face[None])[0])
        eyes_apart = float(np.hypot(*(face[6:8] - face[4:6])))
        turned = 3 if face[SCORE] > CONFIRMED and eyes_apart < 0.25 * size else 1
        return float(min(size / 48, 1.3) ** 2 * (size > 14) * turned / len(scene.faces) ** 0.25)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        worker = torch.utils.data.get_worker_info()
        number = worker.id if worker else 0
        cv2.setNumThreads(0)
        self._random = np.random.default_rng([self._seed, number])
        for turn in count(number):
            size = _SIZES[turn % len(_SIZES)]
            windows = [self._window(size) for _ in range(self._batch // 4 if size > 128 else self._batch)]
            luma, inside = (torch.from_numpy(np.stack(part)) for part in zip(*windows, strict=True))
            yield luma[:, None], inside[:, None]

    def _window(self, size: int) -> tuple[Bytes, Bytes]:
        kind = self._random.random()
        if kind < 0.5:
            image, inside, faces = self._round_a_face(size)
        elif kind < 0.7:
            image, inside, faces = self._portrait(size)
        else:
            image, inside, faces = self._anywhere(self._empty if kind < 0.92 else self._scenes, size)
        centres = (faces[:, :2] + faces[:, 2:4]) / 2
        reach = _sizes(faces)[:, None] / 2
        faces = faces[((centres > -reach) & (centres < size + reach)).all(1)]
        faces = faces[np.argsort(-_sizes(faces))]
        if len(faces) and faces[0, SCORE] > CONFIRMED and self._random.random() < 0.15:
            self._cover(image, faces[0])
        if self._random.random() < 0.4:
            self._crop(inside, faces)
        return image, inside

    def _face_px(self, size: int) -> float:
        if size < 256 and self._random.random() < 0.45:
            return self._random.uniform(42, 76)
        return float(np.exp(self._random.uniform(np.log(17 if size < 256 else 24), np.log(1.1 * size))))

    def _placing(self, centre: Floats, scale: float, size: int, spread: float) -> Floats:
        random = self._random
        roll = np.radians(random.uniform(-36, 36) if random.random() < 0.3 else random.normal(0, 5))
        stretch = random.choice((-1, 1)) * np.exp(random.normal(0, 0.04))
        linear = (
            scale * np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]) * [stretch, 1]
        )
        target = size / 2 + random.uniform(-spread, spread, 2)
        return np.column_stack([linear, target - linear @ centre]).astype(np.float32)

    def _on_face(self, face: Floats, size: int) -> Floats:
        native = float(_sizes(face[None])[0])
        wanted = min(self._face_px(size), native * _LARGEST_ENLARGEMENT * (1 if native > 30 else 0.6))
        spread = max(size / 2 - 0.3 * wanted, 8) * self._random.random() ** 0.3
        return self._placing((face[:2] + face[2:4]) / 2, wanted / native, size, spread)

    def _cut(self, scene: Record, matrix: Floats, size: int) -> tuple[Bytes, Bytes, Floats]:
        image = _warp(scene.image, matrix, size, cv2.BORDER_REPLICATE)
        height, width = scene.image.shape
        outline = np.array([[0, 0, 1], [width, 0, 1], [width, height, 1], [0, height, 1]]) @ matrix.T
        inside = np.zeros((size, size), np.uint8)
        cv2.fillConvexPoly(inside, outline.astype(np.int32), (1,))
        return image, inside, _moved(scene.faces, matrix)

    def _round_a_face(self, size: int) -> tuple[Bytes, Bytes, Floats]:
        scene, face = self._anchors[int(self._shares.searchsorted(self._random.random() * 0.999999))]
        return self._cut(scene, self._on_face(face, size), size)

    def _anywhere(self, scenes: list[Record], size: int) -> tuple[Bytes, Bytes, Floats]:
        scene = scenes[self._random.integers(len(scenes))]
        centre = (self._random.uniform(0.2, 0.8, 2) * scene.image.shape[::-1]).astype(np.float32)
        whole = size / max(scene.image.shape)
        scale = whole * (1.8 / whole) ** self._random.random()
        return self._cut(scene, self._placing(centre, scale, size, 8), size)

    def _portrait(self, size: int) -> tuple[Bytes, Bytes, Floats]:
        portrait = self._portraits[self._random.integers(len(self._portraits))]
        matrix = self._on_face(portrait.faces[0], size)
        image, faces = (
            _warp(portrait.image, matrix, size, cv2.BORDER_REPLICATE),
            _moved(portrait.faces, matrix),
        )
        behind, _, others = self._anywhere(self._empty, size)
        if not len(others):
            share = _warp(self._feather, matrix, size, cv2.BORDER_CONSTANT) / np.float32(255)
            image = (behind + share * (image.astype(np.float32) - behind)).astype(np.uint8)
        return image, np.ones_like(image), faces

    def _cover(self, image: Bytes, face: Floats) -> None:
        """A mask over the nose and mouth, or something in front of the face."""
        random, size = self._random, float(_sizes(face[None])[0])
        points = face[POINTS].reshape(5, 2)
        down = points[3:].mean(0) - points[:2].mean(0)
        if random.random() < 0.5:
            centre, radii = points[3:].mean(0), (0.48 * (face[2] - face[0]), 0.75 * np.hypot(*down))
            angle = np.degrees(np.arctan2(-down[0], down[1]))
        else:
            centre = points[2] + random.uniform(-0.5, 0.5, 2) * size
            radii, angle = random.uniform(0.08, 0.3, 2) * size, random.uniform(0, 180)
        shape = (tuple(map(float, centre)), (2 * abs(float(radii[0])), 2 * float(radii[1])), float(angle))
        cv2.ellipse(image, shape, (int(random.integers(256)),), -1)

    def _crop(self, inside: Bytes, faces: Floats) -> None:
        """Padding as the detector adds it: round a tight crop, or at the right and bottom."""
        random = self._random
        if len(faces) and random.random() < 0.55:
            margins = random.uniform(-0.08, 0.3, 4) * _sizes(faces[:1]) * [-1, -1, 1, 1]
            left, top, right, bottom = np.maximum(faces[0, BOX] + margins, 0).astype(int)
        else:
            left, top, (right, bottom) = 0, 0, len(inside) - random.integers(0, 32, 2)
        inside[:top] = inside[bottom:] = inside[:, :left] = inside[:, right:] = 0
