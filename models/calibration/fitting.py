"""The statistics of a calibration: normalisers, fusion weights and strangers' tails."""

import numpy as np
from numpy.typing import NDArray

from edgeface.matching.bunch import unit
from edgeface.matching.evidence import Normaliser
from edgeface.picture import Floats

SURPRISES = np.array([0.7, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14])
_WHITENING = 0.3
_CLUSTERS = 24
_TAIL_EVENTS = 40
_GENUINE_SHARE = 0.01
"""Weights are fitted where they are used: among a hundred strangers for each true pair."""


def fit_normaliser(embeddings: Floats) -> Normaliser:
    faces = unit(embeddings)
    strengths, axes = np.linalg.eigh(np.cov(faces.T))
    whitening = axes / np.sqrt(_WHITENING * strengths / strengths.mean() + 1 - _WHITENING)
    white = unit((faces - faces.mean(axis=0)) @ whitening)
    clusters = white[:: len(white) // _CLUSTERS][:_CLUSTERS] * 0.3
    for _ in range(30):
        nearest = (white @ clusters.T - (clusters**2).sum(axis=1) / 2).argmax(axis=1)
        # A cluster is a constant that ships, so each is the mean of many faces.
        clusters = np.stack(
            [white[nearest == k].mean(axis=0) for k in np.flatnonzero(np.bincount(nearest) >= 30)]
        )
    return Normaliser(faces.mean(axis=0), whitening.astype(np.float32), clusters, sharpness=50.0)


def fit_weights(genuine: Floats, strangers: Floats, counts: Floats) -> tuple[NDArray[np.float64], float]:
    """Logistic regression on (pairs, sources) scores, with no negative weight; each stranger row stands for `counts`.

    The weights and bias give a log-likelihood ratio.
    """
    scale = genuine.std(axis=0)
    rows = np.vstack([genuine, strangers]) / scale
    rows = np.column_stack([rows, np.ones(len(rows))])
    truth = np.arange(len(rows)) < len(genuine)
    mass = np.concatenate([np.full(len(genuine), _GENUINE_SHARE / len(genuine)), counts / counts.sum()])
    free = np.ones(rows.shape[1], bool)
    while True:
        own, solution = rows[:, free], np.zeros(int(free.sum()))
        ridge = np.diag([1e-6] * (len(solution) - 1) + [0])
        for _ in range(40):
            chance = 1 / (1 + np.exp(-np.clip(own @ solution + np.log(_GENUINE_SHARE), -40, 40)))
            curvature = own.T * (mass * chance * (1 - chance)) @ own + ridge
            step = np.linalg.solve(curvature, own.T @ (mass * (truth - chance)) - ridge @ solution)
            solution += step / max(np.abs(step[:-1]).max(initial=0), 1)
            if np.abs(step).max() < 1e-3:
                break
        weights = np.zeros(len(free))
        weights[free] = solution
        if weights[:-1].min() >= 0:
            return weights[:-1] / scale, float(weights[-1])
        free[weights[:-1].argmin()] = False


def fit_tail(collections: list[Floats]) -> list[float]:
    """The ratio that strangers pass with probability exp(-surprise), for each of `SURPRISES`.

    The largest collection gives the shape, and goes on exponentially where its pairs run out. The
    worst collection gives the height: people who share one camera and one light look more alike.
    """
    ordered = sorted(
        (ratios for ratios in collections if len(ratios) > 10 * _TAIL_EVENTS), key=len, reverse=True
    )
    reach = np.log(len(ordered[0]) / _TAIL_EVENTS)
    top = np.sort(ordered[0])[-5 * _TAIL_EVENTS :]
    excess = float((top - top[0]).mean())

    def shape(surprises: NDArray[np.float64]) -> NDArray[np.float64]:
        measured = np.quantile(ordered[0], 1 - np.exp(-np.minimum(surprises, reach)))
        return np.asarray(measured + excess * np.maximum(surprises - reach, 0))

    tail = main = shape(SURPRISES)
    for ratios in ordered[1:]:
        within = np.minimum(SURPRISES, np.log(len(ratios) / _TAIL_EVENTS))
        tail = np.maximum(tail, np.quantile(ratios, 1 - np.exp(-within)) + main - shape(within))
    return [round(float(value), 4) for value in np.maximum.accumulate(tail) + 1e-3 * np.arange(len(tail))]
