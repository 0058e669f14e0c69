"""Choose the images that no net trains on. As a script, print the UTKFace strangers, one path a line."""

import argparse
import zlib
from pathlib import Path

import cv2
import numpy as np

from edgeface.picture import Floats

STRANGERS = 6000
_SAME_PICTURE = 0.85
_TEST_ONE_IN = 6


def images_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png"))


def is_test_scene(path: Path) -> bool:
    """One scene in six, by its name. The four photos of a house stay together."""
    number, _, room = path.stem.partition("_")
    key = number if number.isdigit() and room.isalpha() else path.stem
    return zlib.crc32(key.encode()) % _TEST_ONE_IN == 0


def strangers(utkface: Path, seed: int = 0) -> list[Path]:
    """Random UTKFace images, among those that no other image of the set resembles pixel for pixel."""
    paths = images_in(utkface)
    thumbnails = np.stack([_thumbnail(path) for path in paths])
    thumbnails -= (thumbnails.mean(0) + thumbnails.mean(0)[:, ::-1]) / 2
    plain = thumbnails.reshape(len(paths), -1)
    plain = plain / np.linalg.norm(plain, axis=1, keepdims=True)
    mirrored = plain.reshape(thumbnails.shape)[:, :, ::-1].reshape(plain.shape)
    chosen: list[Path] = []
    for block in np.array_split(np.random.default_rng(seed).permutation(len(paths)), 50):
        likeness = np.maximum(plain[block] @ plain.T, mirrored[block] @ plain.T)
        likeness[np.arange(len(block)), block] = 0
        chosen += [paths[index] for index in block[likeness.max(1) < _SAME_PICTURE]]
        if len(chosen) >= STRANGERS:
            break
    return sorted(chosen[:STRANGERS])


def _thumbnail(path: Path) -> Floats:
    """Coarse structure without the lighting, which survives resizing, recompression and retouching."""
    grey = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_4)
    small = cv2.resize(np.asarray(grey, np.float32), (20, 20), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), 3)
    return np.asarray(detail / (detail.std() + 1e-3), np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("utkface", type=Path)
    print(*strangers(parser.parse_args().utkface), sep="\n")
