"""Simulated cameras and occlusions, for conditions that the data sets lack."""

import cv2
import numpy as np

from edgeface.picture import Picture
from edgeface.vision.detection import Detection
from edgeface.vision.pixels import as_bytes, from_rgb, to_rgb

_CAMERA_FACE_PX = 60


def night_camera(picture: Picture, face: Detection, random: np.random.Generator) -> Picture:
    """An infrared camera over a door: foreshortened, pale-skinned, lit from the lens, soft and noisy."""
    red = to_rgb(picture)[..., 0].astype(np.float32) / 255
    y, x = np.mgrid[: picture.height, : picture.width].astype(np.float32)
    across, down = (x - face.centre[0]) / face.size_px, (y - face.centre[1]) / face.size_px
    # Seen from above, what stands out of the face moves down, and the chin recedes.
    depth = np.exp(-(across**2 + down**2) / 0.2) + 0.4 * np.exp(-(across**2 + (down - 0.1) ** 2) / 0.02)
    rows = y + face.size_px * (0.15 * down + 0.2 * down**2 - random.uniform(0.08, 0.11) * depth)
    columns = x + face.size_px * 0.3 * across * down
    seen = cv2.remap(
        red**0.6,
        columns.astype(np.float32),
        rows.astype(np.float32),
        cv2.INTER_LINEAR,
        None,
        cv2.BORDER_REPLICATE,
    )
    lit = 255 * seen * (0.25 + 0.8 * np.exp(-(across**2 + (down + 0.25) ** 2) / 0.35))
    scale = _CAMERA_FACE_PX / face.size_px
    small = cv2.GaussianBlur(
        cv2.resize(lit, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), (0, 0), 0.7
    )
    return Picture(as_bytes(np.clip(small + random.normal(0, 4, small.shape), 0, 255)))


def cover_eyes(picture: Picture, face: Detection, random: np.random.Generator) -> Picture:
    """Dark glasses, of a random size and shade."""
    image, shade = to_rgb(picture), [random.uniform(10, 60)] * 3
    eyes = [
        tuple(eye)
        for eye in (face.points[:2] + random.normal(0, 0.01 * face.size_px, 2)).astype(int).tolist()
    ]
    radii = (random.uniform((0.15, 0.1), (0.19, 0.14)) * face.size_px).astype(int).tolist()
    for eye in eyes:
        cv2.ellipse(image, eye, radii, 0, 0, 360, shade, cv2.FILLED)
    cv2.line(image, eyes[0], eyes[1], shade, max(round(0.03 * face.size_px), 1))
    return from_rgb(image)


def cover_mouth(picture: Picture, face: Detection, random: np.random.Generator) -> Picture:
    """A scarf up to the nose, of a random colour and weave."""
    image = to_rgb(picture)
    top = max(round(face.points[2, 1] + random.uniform(0.02, 0.08) * face.size_px), 0)
    left = max(round(face.box[0]), 0)
    scarf = image[top : top + round(0.6 * face.size_px), left : left + round(face.box[2])]
    folds = cv2.resize(random.uniform(0.6, 1, (8, 3)), scarf.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    scarf[:] = folds[..., None] * random.uniform(40, 200, 3)
    return from_rgb(image)
