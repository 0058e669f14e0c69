"""The packed training set: WebP images with their faces, in files small enough to move around."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

CROP_PX = 144
MARGIN_PX = 16
"""A face crop is SFace's 112 px view with this margin on each side."""

BOX, POINTS, SCORE, COLUMNS = slice(0, 4), slice(4, 14), 14, 15
"""A face is a row: two corners, five landmarks, and YuNet's score or IGNORED."""
IGNORED = -1.0
CONFIRMED = 0.6
"""The landmarks of a face that scores less are not used."""
MIRRORED_POINTS = [1, 0, 2, 4, 3]

_RECORDS_A_FILE = {"crops": 3000, "scenes": 400}


@dataclass
class Record:
    """`image` is grey for a scene and BGR for a crop.

    A crop also has `extent`, which maps its pixels to the source photo's square from -1 to 1, and
    `weight`, which says how often to draw it.
    """

    image: NDArray[np.uint8]
    faces: NDArray[np.float32]
    extent: NDArray[np.float32]
    weight: float = 1.0


class Writer:
    """Writes `<kind>-<source>-<n>.npz`."""

    def __init__(self, folder: Path, kind: str, source: str, quality: int) -> None:
        self._stem = folder / f"{kind}-{source}"
        self._limit = _RECORDS_A_FILE[kind]
        self._quality = quality
        self._files = 0
        self._records: list[Record] = []

    def add(self, record: Record) -> None:
        coded = cv2.imencode(".webp", record.image, [cv2.IMWRITE_WEBP_QUALITY, self._quality])[1]
        self._records.append(Record(coded.ravel(), record.faces, record.extent, record.weight))
        if len(self._records) == self._limit:
            self.flush()

    def flush(self) -> None:
        records, self._records = self._records, []
        if records:
            np.savez(
                f"{self._stem}-{self._files:02}.npz",
                images=np.concatenate([one.image for one in records]),
                image_ends=np.cumsum([len(one.image) for one in records]),
                faces=np.concatenate([one.faces for one in records]),
                face_ends=np.cumsum([len(one.faces) for one in records]),
                extents=np.stack([one.extent for one in records]),
                weights=np.array([one.weight for one in records]),
            )
            self._files += 1


def read(files: Iterable[Path], colour: bool) -> list[Record]:
    mode = cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE

    def read_file(path: Path) -> list[Record]:
        with np.load(path) as data:
            images = np.split(data["images"], data["image_ends"][:-1])
            faces = np.split(data["faces"], data["face_ends"][:-1])
            rows = zip(images, faces, data["extents"], data["weights"], strict=True)
            return [Record(np.asarray(cv2.imdecode(coded, mode), np.uint8), *rest) for coded, *rest in rows]

    with ThreadPoolExecutor() as pool:
        return [record for part in pool.map(read_file, sorted(files)) for record in part]
