"""Exemplar features: normalised local contrast under six texture filters (James & Dimitrijev, Eq. 1-3).

A feature x is stored as one byte, 128 + 32 ln x, so that Eq. 4's ratio becomes a difference.
"""

from functools import lru_cache
from typing import Annotated, Literal

import cv2
import numpy as np
from msgspec import Meta, Struct

from edgeface.kernel import kernel
from edgeface.picture import Bytes, Floats, Ints, Picture
from edgeface.vision.alignment import for_embedding
from edgeface.vision.pixels import as_bytes, crop, warp

CODES_PER_NAT = 32
_MASKS = np.array(
    [
        [[1, 2, 1], [2, 4, 2], [1, 2, 1]],
        [[0, 1, 0], [1, -4, 1], [0, 1, 0]],
        [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]],
        [[-1, -2, -1], [0, 0, 0], [1, 2, 1]],
        [[0, 1, 2], [-1, 0, 1], [-2, -1, 0]],
        [[2, 1, 0], [1, 0, -1], [0, -1, -2]],
    ],
    np.float32,
)
FILTERS: Floats = _MASKS / np.abs(_MASKS).sum((1, 2), keepdims=True)
"""One smoothing mask, one Laplacian and four oriented gradients. The paper's own are not in its text."""

_MIRRORED_FILTERS = [0, 1, 2, 3, 5, 4]
_DARK_LEVEL = 0.5
_LEAST_DEVIATION = 0.0007
_SHARING = ((np.eye(len(FILTERS)) + 1 / len(FILTERS)) / 2).astype(np.float32)
"""Half of Eq. 3's divisor is the mean over all filters, which keeps the direction that dominates."""
_ZOOM = 1.3
"""Closer than the embedder's view, to leave out hair and background."""
_ZOOM_CENTRE = np.array([0.5, 0.62])


class ExemplarSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The exemplar channel. Lengths are in pixels of the feature image."""

    size: Annotated[int, Meta(ge=16, le=120, multiple_of=8)] = 48
    colour: bool = False
    """Describe red, green and blue apart, which triples an entry and its cost."""
    window: Annotated[int, Meta(ge=3, le=99)] = 11
    """The side of Eq. 3's normalising window."""
    theta: Annotated[float, Meta(gt=0, le=2)] = 0.36
    """Eq. 6: a pixel agrees if its features differ by less than this share, on average."""
    shift: Annotated[int, Meta(ge=0, le=15)] = 8
    """How far a whole picture is moved in search of agreement; 0 for not at all."""
    aligned_shift: Annotated[int, Meta(ge=0, le=15)] = 4
    """The same for a face that the detector's points have aligned."""
    scales: tuple[Annotated[float, Meta(ge=0.5, le=2)], ...] = ()
    """Sizes at which a probe is tried, beside its own."""
    rotations: tuple[Annotated[float, Meta(ge=-45, le=45)], ...] = (-6.0, 6.0)
    """Degrees by which a probe is turned, beside upright."""
    mirror: bool = True
    """Try a whole picture's mirror image too, which stands in for a head turned the other way."""
    regions: Annotated[int, Meta(ge=1, le=8)] = 2
    """Regions along each side. Each may move a little apart from the rest; 1 is the paper's method."""
    model: Literal["exemplar", "average"] = "exemplar"
    """Keep each photo of a person as an entry, or one average of them."""


def describe_exemplar(picture: Picture, points: Floats | None, settings: ExemplarSettings) -> Bytes:
    """A gallery entry, (colours, 6, size, size). Without the detector's points, of the whole picture."""
    face = np.atleast_3d(_face(picture, points, settings))
    return np.stack([texture(plane, settings.window) for plane in face.transpose(2, 0, 1)])


def describe_probe(picture: Picture, points: Floats | None, settings: ExemplarSettings) -> Bytes:
    """A face's features as they are, then perturbed: (sides, views, colours, 6, pixels)."""
    return perturb(describe_exemplar(picture, points, settings), settings, aligned=points is not None)


def perturb(exemplar: Bytes, settings: ExemplarSettings, aligned: bool = False) -> Bytes:
    """The probe that goes with an entry (2.3). An `aligned` face is searched less, at a quarter of the cost.

    The sides are the face and its mirror image; the views are plain, then each scale and rotation.
    Each plane is flat, and continues cyclically at both ends for a row more than the reach. A shift is
    then only an offset, and what leaves on one side comes back on the other, to agree by chance.
    """
    reach = settings.aligned_shift if aligned else settings.shift
    sources = _sources(settings.size, reach, settings.scales, settings.rotations)
    sides = [exemplar]
    if settings.mirror and not aligned:
        sides.append(np.ascontiguousarray(exemplar[:, _MIRRORED_FILTERS, :, ::-1]))
    probe = np.empty((len(sides), len(sources), len(exemplar) * len(FILTERS), sources.shape[1]), np.uint8)
    for side, views in zip(sides, probe, strict=True):
        _gather(side.reshape(-1, settings.size**2), sources, views)
    return probe.reshape(*probe.shape[:2], len(exemplar), len(FILTERS), -1)


def texture(plane: Floats, window: int) -> Bytes:
    """Eq. 1-3 on (size, size) grey levels in 0..255, as (6, size, size) codes."""
    # Light multiplies reflectance, so a shadowed cheek has the contrast of a lit one in the logarithm.
    levels = np.log(plane + np.float32(_DARK_LEVEL))
    padded = np.asarray(cv2.copyMakeBorder(levels, 2, 3, 2, 2, cv2.BORDER_REFLECT_101), np.float32)
    size, stride = len(plane), padded.shape[1]
    flat = np.empty((len(FILTERS), size * stride), np.float32)
    _deviations(padded.ravel(), stride, FILTERS, np.empty((size + 2) * stride, np.float32), flat)
    deviations = flat.reshape(-1, size, stride)[:, :, :size] + np.float32(_LEAST_DEVIATION)
    mixed = (_SHARING @ deviations.reshape(len(FILTERS), -1)).reshape(deviations.shape)
    mean = _box_mean(size, window)
    return encode(np.divide(deviations, mean @ mixed @ mean.T, dtype=np.float32))


def encode(features: Floats) -> Bytes:
    """Positive features as codes."""
    logs = np.log(features).reshape(-1, features.shape[-1])
    return as_bytes(cv2.addWeighted(logs, CODES_PER_NAT, logs, 0, 128, dtype=cv2.CV_8U)).reshape(
        features.shape
    )


def decode(codes: Bytes) -> Floats:
    return np.exp((codes.astype(np.float32) - 128) / CODES_PER_NAT, dtype=np.float32)


def _face(picture: Picture, points: Floats | None, settings: ExemplarSettings) -> Floats:
    """Sampled at twice the size and averaged down, which keeps fractions of a level in dark faces."""
    double = 2 * settings.size
    if points is None:
        face = crop(picture, (0, 0, picture.width, picture.height), (double, double), settings.colour)
    else:
        matrix = for_embedding(points, double) * np.float32(_ZOOM)
        matrix[:, 2] += (1 - _ZOOM) * double * _ZOOM_CENTRE
        face = warp(picture, matrix, (double, double), settings.colour)
    halved = cv2.resize(face.astype(np.float32), (settings.size,) * 2, interpolation=cv2.INTER_AREA)
    return np.asarray(halved, np.float32)


@lru_cache(maxsize=8)
def _box_mean(size: int, window: int) -> Floats:
    """The matrix that takes the running mean of a column."""
    return np.asarray(cv2.blur(np.eye(size, dtype=np.float32), (1, window)), np.float32)


@lru_cache(maxsize=8)
def _sources(size: int, reach: int, scales: tuple[float, ...], rotations: tuple[float, ...]) -> Ints:
    """For each view, the pixel that each place takes. Interpolating would flatten the features."""
    turns = np.array([1, *(1 / scale for scale in scales), *np.exp(1j * np.radians(rotations))])
    centre = (size - 1) / 2 * (1 + 1j)
    places = (np.arange(size) + 1j * np.arange(size)[:, None]).ravel()
    taken = (places - centre) * turns[:, None] + centre
    rows, columns = (np.clip(np.rint(part), 0, size - 1) for part in (taken.imag, taken.real))
    margin = (reach + 1) * size
    return np.pad(rows * size + columns, ((0, 0), (margin, margin)), "wrap").astype(np.int32)


@kernel
def _gather(planes: Bytes, sources: Ints, views: Bytes) -> None:
    for view in range(len(sources)):
        for index in range(len(planes)):
            plane, source, result = planes[index], sources[view], views[view, index]
            for place in range(len(source)):
                result[place] = plane[np.uint32(source[place])]


@kernel
def _deviations(image: Floats, stride: int, filters: Floats, filtered: Floats, result: Floats) -> None:
    """Eq. 1 and 2 with 3 x 3 windows, over a flat image; the last four columns of each row are waste."""
    for index in range(len(filters)):
        mask, deviation = filters[index], result[index]
        filtered[:] = 0
        for row in range(3):
            line, left, middle, right = image[row * stride :], mask[row, 0], mask[row, 1], mask[row, 2]
            for place in range(len(filtered)):
                filtered[place] += left * line[place] + middle * line[place + 1] + right * line[place + 2]
        above, level, below = filtered, filtered[stride:], filtered[2 * stride :]
        deviation[-2:] = 0
        for place in range(len(deviation) - 2):
            total = squares = np.float32(0)
            centre = level[place + 1]  # Measured from the centre, the variance does not cancel away.
            for column in range(3):
                a, b, c = (
                    above[place + column] - centre,
                    level[place + column] - centre,
                    below[place + column] - centre,
                )
                total += a + b + c
                squares += a * a + b * b + c * c
            mean = total / np.float32(9)
            deviation[place] = np.sqrt(max(squares / np.float32(9) - mean * mean, np.float32(0)))
