"""Pairs of enrolled people who could be taken for each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgeface.enrolment.likeness import Faces, Likeness
from edgeface.picture import Ints

_WARNING_RATE = 1e-3
"""Roughly, the share of ordinary people who are warned of as someone's look-alike."""
_BLOCK = 256


@dataclass(frozen=True)
class Match:
    """The two most alike entries of two people, and their log-likelihood ratio."""

    first: int
    second: int
    ratio: float


def look_alikes(likeness: Likeness, faces: Faces, owners: Ints) -> list[Match]:
    """One match for each such pair of people, the most alike first. `owners` rises."""
    counts = np.bincount(owners)
    pairs: dict[tuple[int, int], Match] = {}
    for match in _above(likeness, faces, owners, likeness.threshold(_WARNING_RATE, len(counts))):
        a, b = int(owners[match.first]), int(owners[match.second])
        if (a, b) not in pairs or match.ratio > pairs[a, b].ratio:
            pairs[a, b] = match
    matches = [
        match
        for (a, b), match in pairs.items()
        if match.ratio >= likeness.threshold(_WARNING_RATE, len(counts) * counts[a] * counts[b])
    ]
    return sorted(matches, key=lambda match: -match.ratio)


def _above(likeness: Likeness, faces: Faces, owners: Ints, least: float) -> Iterator[Match]:
    for start in range(0, len(owners), _BLOCK):
        ratios = likeness.ratios(faces[start : start + _BLOCK], faces[start:])
        for row, column in np.argwhere(ratios >= least).tolist():
            if owners[start + row] < owners[start + column]:
                yield Match(start + row, start + column, float(ratios[row, column]))
