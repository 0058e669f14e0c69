"""Local binary decisions between a probe and exemplars (James & Dimitrijev, Eq. 4-8), and condition tags.

One plus Eq. 4 is the larger feature over the smaller, which for logarithmic codes is a difference of
bytes. Eq. 5 is therefore a geometric mean here, and one filter counts for at most `_MOST_DIFFERENCE`.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edgeface.features.texture import CODES_PER_NAT, FILTERS, ExemplarSettings, decode, encode
from edgeface.kernel import kernel
from edgeface.picture import Bytes, Floats, Ints

_MOST_DIFFERENCE = 42
"""In codes, a ratio of 3.7. Six of them fit in a byte."""

REGION_COST = 0.012
"""The share of its pixels that a region pays for each pixel that it moves away from the rest of the face.
Without a price, a stranger's regions find too many lucky shifts."""
MIRROR_COST = 0.03
"""The share that a mirror image pays: faces are not quite symmetrical, and that tells them apart."""
VIEW_DISTANCE_PX = 1.0
"""How far another scale or rotation counts as."""


def score_exemplars(probe: Bytes, gallery: Bytes, entries: Ints, settings: ExemplarSettings) -> Floats:
    """Eq. 7 as a share of the pixels, 0..1, for the chosen rows of (entries, colours, 6, size, size).

    The search tries every second shift, then each view at every shift next to the best of those.
    """
    size, pixels = settings.size, settings.size**2
    reach = (probe.shape[-1] - pixels) // (2 * size) - 1
    if gallery.shape[1:] != (*probe.shape[2:4], size, size) or reach not in (
        settings.shift,
        settings.aligned_shift,
    ):
        raise ValueError("the probe, the gallery and the settings do not belong together")
    if len(entries) and not 0 <= entries.min() <= entries.max() < len(gallery):
        raise IndexError("an entry is outside the gallery")
    coarse, regions = coarse_shifts(reach), min(settings.regions, size // 8)
    trials = np.empty((len(coarse) + 9 * probe.shape[1], 3), np.int32)
    trials[: len(coarse)] = coarse
    scores = np.empty((len(probe), len(entries)), np.float32)
    for side, own in zip(probe, scores, strict=True):
        _search(
            side,
            np.ascontiguousarray(gallery).reshape(*gallery.shape[:3], pixels),
            entries,
            size,
            reach,
            np.uint8(decision_limit(settings.theta)),
            (REGION_COST, VIEW_DISTANCE_PX),
            len(coarse),
            trials,
            np.empty((len(trials), regions, regions), np.int32),
            np.empty(pixels // 8, np.uint64),
            own,
        )
    scores[1:] -= MIRROR_COST
    return np.asarray(scores.max(axis=0), np.float32)


def average_model(exemplars: Bytes) -> Bytes:
    """One entry with the mean features of (photos, colours, 6, size, size)."""
    return encode(decode(np.asarray(exemplars)).mean(0))


def rank_tags(scores: Floats, conditions: Sequence[str]) -> tuple[str, ...]:
    """3.4: the conditions of a person's exemplars, by their best score. "" is no condition."""
    ranked = (conditions[index] for index in np.argsort(-np.asarray(scores), kind="stable"))
    return tuple(dict.fromkeys(filter(None, ranked)))


def decision_limit(theta: float) -> int:
    """Eq. 6's threshold, as a sum of the six differences of codes."""
    return math.ceil(math.log1p(theta) * CODES_PER_NAT * len(FILTERS))


@lru_cache(maxsize=8)
def coarse_shifts(reach: int) -> Ints:
    """(view, dx, dy) for the even shifts in a disc, nearest first."""
    steps = range(-(reach // 2) * 2, reach + 1, 2)
    disc = [(0, x, y) for y in steps for x in steps if x * x + y * y <= 1.3 * reach**2]
    return np.array(sorted(disc, key=lambda trial: math.hypot(*trial)), np.int32)


@kernel
def _search(
    probe: Bytes,
    gallery: Bytes,
    entries: Ints,
    size: int,
    reach: int,
    limit: np.uint8,
    costs: tuple[float, float],
    coarse: int,
    trials: Ints,
    counts: Ints,
    words: NDArray[np.uint64],
    scores: Floats,
) -> None:
    """`trials` starts with the coarse shifts; the rest of it, `counts` and `words` are work space."""
    region_cost, view_px = costs
    decisions, colours, regions = words.view(np.uint8), probe.shape[1], counts.shape[1]
    pixels = colours * size * size
    for index in range(len(entries)):
        exemplar = gallery[entries[index]]
        trial, planned, best, most_agreeing = 0, coarse, 0, -1
        while trial < planned:
            view, x, y = trials[trial, 0], trials[trial, 1], trials[trial, 2]
            counts[trial] = 0
            agreeing = 0
            for colour in range(colours):
                _decide(exemplar[colour], probe[view, colour], (reach + 1 + y) * size + x, limit, decisions)
                agreeing += _count(words, size, counts[trial])
            if agreeing > most_agreeing:
                best, most_agreeing = trial, agreeing
            trial += 1
            if trial == coarse:
                planned = _plan_fine(trials, coarse, best, len(probe), reach)
        agreement = 0.0
        for row in range(regions):
            for column in range(regions):
                most = 0.0
                for trial in range(planned):
                    cost = region_cost * _distance(trials, trial, best, view_px) * pixels / regions**2
                    most = max(most, counts[trial, row, column] - cost)
                agreement += most
        scores[index] = agreement / pixels


@kernel
def _plan_fine(trials: Ints, planned: int, best: int, views: int, reach: int) -> int:
    """Add the trials round the best one: all neighbours in the plain view, and a cross in the others."""
    for view in range(views):
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                x, y, steps = trials[best, 1] + dx, trials[best, 2] + dy, abs(dx) + abs(dy)
                if max(abs(x), abs(y)) <= reach and steps != (2 if view else 0):
                    trials[planned, 0], trials[planned, 1], trials[planned, 2] = view, x, y
                    planned += 1
    return planned


@kernel
def _distance(trials: Ints, first: int, second: int, view_px: float) -> float:
    dx, dy = trials[first, 1] - trials[second, 1], trials[first, 2] - trials[second, 2]
    return math.sqrt(dx * dx + dy * dy) + (view_px if trials[first, 0] != trials[second, 0] else 0.0)


@kernel
def _decide(exemplar: Bytes, probe: Bytes, offset: int, limit: np.uint8, decisions: Bytes) -> None:
    """Eq. 4-6 for every pixel of six flat planes. The casts keep the arithmetic in bytes."""
    start = np.uint64(offset)
    for pixel in range(len(decisions)):
        total = np.uint8(0)
        for plane in range(6):
            a, b = exemplar[plane, pixel], probe[plane, start + np.uint64(pixel)]
            total = np.uint8(total + min(np.uint8(max(a, b) - min(a, b)), np.uint8(_MOST_DIFFERENCE)))
        decisions[pixel] = total < limit


@kernel
def _count(words: NDArray[np.uint64], size: int, counts: Ints) -> int:
    """Add up each region's decisions, eight to a word, and return the sum of all."""
    regions, across, total = len(counts), size // 8, 0
    for row in range(regions):
        top, bottom = row * size // regions, (row + 1) * size // regions
        for word in range(across):
            lanes = np.uint64(0)
            for line in range(top, bottom):
                lanes += words[np.uint64(line * across + word)]
            pairs = (lanes & np.uint64(0x00FF00FF00FF00FF)) + (
                lanes >> np.uint64(8) & np.uint64(0x00FF00FF00FF00FF)
            )
            count = int(pairs * np.uint64(0x0001000100010001) >> np.uint64(48))
            counts[row, word * regions // across] += count
            total += count
    return total
