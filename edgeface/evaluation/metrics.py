"""Figures of merit from a table of scores, with their uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgeface.picture import Bools, Floats

_ALPHA = 0.05
_RESAMPLES = 200
_ROC_RATES = np.geomspace(1e-4, 1, 41)


class Estimate(Struct, frozen=True):
    """A share from 0 to 1 with its 95% interval, and the number of trials behind it."""

    value: float
    low: float
    high: float
    trials: int

    def text(self, digits: int = 1) -> str:
        value, low, high = (f"{100 * share:.{digits}f}" for share in (self.value, self.low, self.high))
        return f"{value} ({low}-{high})" if self.trials else "-"


def share(hits: Sequence[bool] | Bools) -> Estimate:
    """The share of true values, with Clopper and Pearson's exact interval."""
    count, trials = int(np.sum(hits)), len(hits)
    low, high = 1 - _upper_bound(trials - count, trials), _upper_bound(count, trials)
    return Estimate(count / max(trials, 1), low, high, trials)


def spread(values: Sequence[float]) -> Estimate:
    """The mean of a figure over random partitions, and the range that holds 95% of them."""
    low, high = np.quantile(values, [_ALPHA / 2, 1 - _ALPHA / 2]).tolist()
    return Estimate(float(np.mean(values)), low, high, len(values))


def _upper_bound(count: int, trials: int) -> float:
    """The rate at which `count` or fewer has a probability of 2.5%, by bisection."""
    if count == trials:
        return 1.0
    hits = np.arange(count + 1)
    ways = np.concatenate([[0], np.cumsum(np.log(trials - hits[:-1]) - np.log(hits[1:]))])
    low, high = 0.0, 1.0
    for _ in range(40):
        rate = (low + high) / 2
        chance = np.exp(ways + hits * math.log(rate) + (trials - hits) * math.log1p(-rate)).sum()
        low, high = (rate, high) if chance > _ALPHA / 2 else (low, rate)
    return high


def threshold_at(impostors: Floats, rate: float) -> float:
    """The lowest score that at most `rate` of the impostors exceed."""
    allowed = int(rate * len(impostors) + 1e-9)
    return float(np.sort(impostors)[-1 - allowed]) if allowed < len(impostors) else -math.inf


@dataclass(frozen=True)
class Scores:
    """`table` is (probes, people), with -inf throughout for a probe with no face, which counts as a miss.

    `truth` is each probe's column, or -1 for a stranger.
    """

    table: Floats
    truth: NDArray[np.intp]

    def no_face(self) -> int:
        return int(np.isneginf(self.table).all(axis=1).sum())

    def ranks(self) -> NDArray[np.intp]:
        """For each enrolled probe, how many other people score as high as its own. Ties count against it."""
        table, own = self.table[self.truth >= 0], self.genuine()
        ahead = (table >= own[:, None]).sum(axis=1) - 1
        return np.asarray(np.where(own > -np.inf, ahead, table.shape[1]), np.intp)

    def genuine(self) -> Floats:
        return self.table[self.truth >= 0, self.truth[self.truth >= 0]]

    def impostors(self) -> Floats:
        """Every score of a face that was found against somebody else."""
        others: Bools = np.arange(self.table.shape[1]) != self.truth[:, None]
        return self.table[others & np.isfinite(self.table)]

    def rank1(self) -> Estimate:
        return share(self.ranks() == 0)

    def cmc(self, depth: int = 20) -> list[float]:
        """The share of probes whose person is among the first 1, 2, ... candidates."""
        places = np.arange(min(depth, self.table.shape[1]))
        return list((self.ranks()[:, None] <= places).mean(axis=0).tolist())

    def roc(self) -> list[tuple[float, float]]:
        """(false acceptance, correct acceptance), from the lowest rate that the pairs can resolve."""
        impostors, genuine = np.sort(self.impostors()), self.genuine()
        rates = _ROC_RATES[len(impostors) * _ROC_RATES >= 1].tolist()
        return [(rate, float((genuine > threshold_at(impostors, rate)).mean())) for rate in rates]

    def accepted_at(self, rate: float = 1e-3) -> Estimate:
        """Verification: the share of genuine pairs above the score that `rate` of the other pairs pass."""
        impostors = self.impostors()
        return share(self.genuine() > threshold_at(impostors, rate) if len(impostors) else [])

    def eer(self) -> Estimate:
        """The equal error rate. Its interval comes from resampling the genuine pairs, which are far fewer."""
        genuine, impostors = np.sort(self.genuine()), np.sort(self.impostors())
        if not len(impostors):
            return share([])
        accepted = 1 - np.searchsorted(impostors, genuine) / len(impostors)
        accepted[genuine == -np.inf] = 1

        def crossing(counts: NDArray[np.int64]) -> float:
            rejected = (np.cumsum(counts) - counts) / len(genuine)
            return float(np.maximum(accepted, rejected)[counts > 0].min())

        draws = np.random.default_rng(0).multinomial(
            len(genuine), np.full(len(genuine), 1 / len(genuine)), _RESAMPLES
        )
        resampled = spread([crossing(counts) for counts in draws])
        return Estimate(
            crossing(np.ones(len(genuine), np.int64)), resampled.low, resampled.high, len(genuine)
        )

    def found_at(self, rate: float = 0.01) -> Estimate:
        """Open set: the share named rightly at the score that `rate` of strangers' probes pass.

        Where no probe is a stranger's, a random half of the people is enrolled, many times over.
        """
        if (self.truth < 0).any():
            return share(self._found(rate))
        random, people = np.random.default_rng(0), self.table.shape[1]
        halves = (self.enrol(random.permutation(people)[: people // 2]) for _ in range(_RESAMPLES // 4))
        found = [float(one._found(rate).mean()) for one in halves if 0 < (one.truth < 0).mean() < 1]
        return spread(found) if found else share([])

    def enrol(self, people: NDArray[np.intp]) -> "Scores":
        """Keep some columns. Everybody else becomes a stranger."""
        columns = np.full(self.table.shape[1] + 1, -1)
        columns[people] = np.arange(len(people))
        return Scores(self.table[:, people], columns[self.truth])

    def _found(self, rate: float) -> Bools:
        passing = threshold_at(self.table[self.truth < 0].max(axis=1), rate)
        return np.asarray((self.ranks() == 0) & (self.genuine() > passing))


class Summary(Struct, frozen=True):
    rank1: Estimate
    eer: Estimate
    accepted_at_0_1_percent: Estimate
    found_at_1_percent: Estimate
    cmc: list[float]
    roc: list[tuple[float, float]]


def summarise(scores: Scores) -> Summary:
    return Summary(
        scores.rank1(), scores.eer(), scores.accepted_at(), scores.found_at(), scores.cmc(), scores.roc()
    )


def reliability(
    confidences: Sequence[float], right: Sequence[bool], edges: Sequence[float] = (0.1, 0.5, 0.9, 0.99, 0.999)
) -> list[tuple[float, Estimate]]:
    """For each band of confidence that occurs, its mean and the share that was right."""
    stated, outcomes = np.array(confidences), np.array(right, bool)
    bands = np.searchsorted(edges, stated, side="right")
    return [
        (float(stated[bands == band].mean()), share(outcomes[bands == band])) for band in np.unique(bands)
    ]
