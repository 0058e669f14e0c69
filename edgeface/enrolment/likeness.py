"""Calibrated evidence that two enrolment faces are one person, from their embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from edgeface.enrolment.findings import View
from edgeface.matching.evidence import MARGIN, Calibration, Source
from edgeface.picture import Floats, Ints
from edgeface.vision.quality import GRADES

LEANING = 2.0
"""A ratio that says something either way, about 7 to 1. Weak nets often say less."""


@dataclass(frozen=True)
class Faces:
    """(n, 128) normalised embeddings, and (n,) indices into `GRADES`."""

    vectors: Floats
    grades: Ints

    def __getitem__(self, rows: slice | Ints) -> "Faces":
        return Faces(self.vectors[rows], self.grades[rows])


class Likeness:
    def __init__(self, calibration: Calibration, embedder: str) -> None:
        self.embedder, self._normaliser = embedder, calibration.normalisers[embedder]
        self._stages = [calibration.stage([embedder], grade) for grade in GRADES]

    def faces(self, views: Sequence[View]) -> Faces:
        return Faces(
            self._normaliser.apply(np.stack([view.entry.embeddings[self.embedder] for view in views])),
            np.array([GRADES.index(view.quality.grade) for view in views], np.int32),
        )

    def ratios(self, rows: Faces, columns: Faces) -> Floats:
        """Log-likelihood ratios. A pair is judged as the worse of its two views."""
        grades = np.maximum.outer(rows.grades, columns.grades)
        scores = {cast(Source, self.embedder): rows.vectors @ columns.vectors.T}
        ratios = np.choose(grades, [stage.ratio(scores) for stage in self._stages])
        turned = GRADES.index("turned")
        ratios[np.ix_(rows.grades == turned, columns.grades == turned)] -= self._stages[turned].both_turned
        return np.asarray(ratios)

    def threshold(self, rate: float, chances: int) -> float:
        """The ratio that a stranger reaches with probability `rate` in that many tries, at any grade."""
        return max(MARGIN, *(stage.threshold(rate, chances) for stage in self._stages))
