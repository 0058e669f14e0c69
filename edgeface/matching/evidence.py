"""From the channels' raw scores to log-likelihood ratios, and from a false-name rate to a threshold."""

import math
import zlib
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edgeface.matching.bunch import unit
from edgeface.picture import Floats, Ints
from edgeface.records import Status
from edgeface.vision.quality import Grade

Source = Literal["spikes", "exemplars", "small", "sface"]
SOURCES: tuple[Source, ...] = ("spikes", "exemplars", "small", "sface")

MARGIN = 4.0
"""A name must be e^4, about 55, times as likely as the runner-up's."""
STRANGER_ODDS = 0.25
"""A clear face is unknown below these odds of being anyone enrolled, from even odds beforehand."""

TURNED_ENTRY = 0.3
"""Entries that `turn` further score low against most faces, so they are no measure of a cohort."""

_COHORT_PEOPLE = 10


class Normaliser(Struct, frozen=True):
    """Takes out of an embedding what many people share.

    `centre` and `whitening` even out the whole population. `clusters` are the mean faces of groups,
    such as infants, whose members a net finds alike; a face loses the part that is its group's.
    """

    centre: Floats
    whitening: Floats
    clusters: Floats
    sharpness: float

    def apply(self, embeddings: Floats) -> Floats:
        """(n, 128) vectors whose dot products are the scores. A face that is mostly its group's is short."""
        white = unit((unit(embeddings) - self.centre) @ self.whitening)
        nearness = white @ self.clusters.T - (self.clusters**2).sum(axis=1) / 2
        shares = np.exp(self.sharpness * (nearness - nearness.max(axis=1, keepdims=True)))
        return np.asarray(white - shares @ self.clusters / shares.sum(axis=1, keepdims=True), np.float32)


class Stage(Struct, frozen=True):
    """The evidence of one set of sources, for one grade of view.

    Its log-likelihood ratio is `bias` plus the weighted scores, measured from a stranger's mean. That mean
    is taken to be `offset`, the highest of any collection that was fitted, until a gallery shows otherwise.
    A stranger passes `ratios[i]` against one entry with probability exp(-`surprises[i]`).
    """

    weights: dict[Source, float]
    bias: float
    offset: float
    ratios: list[float]
    surprises: list[float]
    both_turned: float
    """Strangers look more alike when both are turned: by this, times the product of their `turn`s."""

    def ratio(self, scores: Mapping[Source, Floats]) -> Floats:
        weighted = sum(weight * scores[source] for source, weight in self.weights.items())
        return np.asarray(weighted + (self.bias - self.offset), np.float32)

    @property
    def slope(self) -> float:
        """Surprise for each unit of ratio, far out in the tail."""
        return (self.surprises[-1] - self.surprises[-2]) / (self.ratios[-1] - self.ratios[-2])

    def threshold(self, rate: float, people: int) -> float:
        """The ratio that a stranger reaches, for any of `people`, with probability `rate`."""
        surprise = math.log(max(people, 1) / rate)
        beyond = max(surprise - self.surprises[-1], 0) / self.slope
        return float(np.interp(surprise, self.surprises, self.ratios)) + beyond

    def against_cohort(self, ratios: Floats, owners: Ints, turns: Floats) -> Floats:
        """Correct the entries' ratios by how the face scores against everyone but its leader.

        One camera, or one family, raises all scores alike. The more people, the more their mean is believed.
        """
        people = int(owners[-1])
        if not people:
            return ratios
        others = owners != owners[ratios.argmax()]
        frontal = others & (turns < TURNED_ENTRY)
        cohort = float(ratios.mean(where=frontal if frontal.any() else others)) - self.bias
        return ratios - np.float32(cohort * people / (people + _COHORT_PEOPLE))

    def pool(self, ratios: Floats, starts: Ints) -> Floats:
        """Each person's ratio from their entries', which begin at `starts`.

        This is the harmonic mean of the entries' tail probabilities, so more photos give a stranger no more chances.
        """
        if len(starts) == len(ratios):
            return ratios
        counts, best = np.diff(starts, append=len(ratios)), np.maximum.reduceat(ratios, starts)
        sums = np.add.reduceat(np.exp(self.slope * (ratios - np.repeat(best, counts))), starts)
        return np.asarray(best + np.log(sums / counts) / self.slope, np.float32)


class Calibration(Struct, frozen=True):
    """The fitted constants of one set of nets.

    `held_out[i]` was fitted without the cfp, london and pointing04 people whose `fold_of` is i, for
    evaluation on them.
    """

    normalisers: dict[str, Normaliser]
    stages: dict[str, dict[Grade, Stage]]
    held_out: list[dict[str, dict[Grade, Stage]]] = []

    def stage(self, sources: Iterable[str], grade: Grade, whole: bool = False) -> Stage:
        return self.stages[stage_name(sources, whole)][grade]

    def without(self, fold: int) -> "Calibration":
        return replace(self, stages=self.held_out[fold], held_out=[])


def turn(yaw: float) -> float:
    """From 0 for a face within 17° of frontal, to 1 for one in profile."""
    return min(max((abs(yaw) - 0.3) / 0.7, 0.0), 1.0)


def fold_of(person: str) -> int:
    """0 or 1, from the name of a person's folder."""
    return zlib.crc32(person.encode()) >> 4 & 1


def stage_name(sources: Iterable[str], whole: bool = False) -> str:
    """SFace supersedes the small embedder that imitates it. Exemplars of `whole` images have stages of their own."""
    present = set(sources)
    name = "+".join(one for one in SOURCES if one in present and not (one == "small" and "sface" in present))
    return name.replace("exemplars", "whole") if whole else name


class Verdict(Struct, frozen=True):
    """`confidence` is the probability that the face is the `leader`'s, if half of all faces are strangers'."""

    status: Status
    leader: int
    confidence: float
    reason: str | None


def resident_odds(ratios: Floats) -> float:
    """The odds that a face is anyone enrolled, from each person's log-likelihood ratio."""
    return float(np.exp(np.clip(ratios, -60, 60), dtype=np.float64).mean())


def judge(ratios: Floats, threshold: float, flaw: str | None) -> Verdict:
    """Known past the threshold and the margin; unknown only for a view with no flaw; else undecided, and why."""
    leader = int(ratios.argmax())
    best, odds = float(ratios[leader]), resident_odds(ratios)
    confidence = math.exp(min(max(best, -60), 60)) / len(ratios) / (1 + odds)
    if best >= threshold and odds > 1:
        if np.count_nonzero(ratios > best - MARGIN) == 1:
            return Verdict("known", leader, confidence, None)
        return Verdict("undecided", leader, confidence, "resembles two people")
    if flaw is None and odds < STRANGER_ODDS:
        return Verdict("unknown", leader, confidence, None)
    return Verdict("undecided", leader, confidence, flaw or "not enough evidence")
