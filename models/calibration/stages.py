"""One stage for each set of sources and grade of view."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from fitting import SURPRISES, fit_tail, fit_weights
from pairs import Pairs

from edgeface.matching.evidence import TURNED_ENTRY, Stage, stage_name
from edgeface.picture import Bools, Floats
from edgeface.vision.quality import GRADES, Grade

_FEW = 10
_ROWS = 4000
_SPIKES_SHARE = 0.1
"""About what regression leaves to spikes beside the other channels, of their weight alone."""


@dataclass(frozen=True)
class Block:
    """One collection's (probes, entries, sources) scores, each less its probe's mean over other people."""

    collection: str
    scores: Floats
    mean: Floats
    genuine: Bools
    strangers: Bools
    turned_strangers: Bools
    turns: Floats


def _blocks(pairs: Pairs, columns: list[str], grade: Grade, left_out: int | None) -> list[Block]:
    """Strangers are paired within their collection only: cfp and UTKFace have people in common."""
    probes, entries, blocks = pairs.probes, pairs.entries, []
    partial = np.isin(columns, ["exemplars", "whole"])
    for collection in np.unique(probes.collections):
        rows = (probes.collections == collection) & (probes.grades == grade) & (probes.folds != left_out)
        own = (entries.collections == collection) & (entries.folds != left_out)
        if not rows.any():
            continue
        block, frontal = np.ix_(rows, own), entries.turns[own] < TURNED_ENTRY
        scores = np.stack([pairs.scores[name][block] for name in columns], axis=-1)
        same, sampled = pairs.same[block], pairs.sampled[block]
        # Exemplars have their mean from the sample, and it stands in for the pairs that were not compared.
        counted = (~same & frontal)[..., None] & (sampled[..., None] | ~partial)
        cohorts = np.where(counted, scores, 0).sum(axis=1) / counted.sum(axis=1)
        people = frontal.sum() - 1
        cohorts = (people * cohorts + _FEW * cohorts.mean(axis=0)) / (people + _FEW)
        strangers = ~same & sampled if partial[-1] else ~same
        turns = np.outer(probes.turns[rows], entries.turns[own])
        centred = np.nan_to_num(scores - cohorts[:, None]).astype(np.float32)
        parts = same & frontal, strangers & frontal, strangers & ~frontal
        blocks.append(Block(str(collection), centred, cohorts.mean(axis=0), *parts, turns))
    return blocks


def _weights(blocks: list[Block]) -> tuple[Floats, float]:
    """On all the hardest strangers and a sample of the rest. A collection counts by the root of its size."""
    kept, counts = [], []
    for others in (block.scores[block.strangers] for block in blocks):
        hard = others[:, -1] > np.quantile(others[:, -1], max(1 - _ROWS / len(others), 0))
        easy = others[~hard][:: max(len(others) // _ROWS, 1)]
        kept += [others[hard], easy]
        each = np.concatenate([np.ones(hard.sum()), np.full(len(easy), (~hard).sum() / max(len(easy), 1))])
        counts.append(each / len(others) ** 0.5)
    genuine = np.vstack([block.scores[block.genuine] for block in blocks])
    return fit_weights(genuine, np.vstack(kept), np.concatenate(counts))


def _pooled_weights(blocks: list[Block], sources: list[str]) -> tuple[Floats, float]:
    """Add the sources' own log-likelihood ratios, and fit only the scale of the sum.

    Cropped collections are mostly posed photos in hard light, where exemplars do best. We have none to fit on.
    """

    def along(direction: Floats) -> tuple[float, float]:
        weight, bias = _weights(
            [replace(block, scores=block.scores @ direction[:, None]) for block in blocks]
        )
        return float(weight[0]), bias

    alone = np.array([along(axis)[0] for axis in np.eye(len(sources), dtype=np.float32)], np.float32)
    alone[np.array(sources) == "spikes"] *= _SPIKES_SHARE
    scale, bias = along(alone)
    return scale * alone, bias


def _both_turned(blocks: list[Block], weights: Floats) -> float:
    """The least correction that brings the top of turned pairs down to that of the others, in each collection."""
    needed = 0.0
    for block in blocks:
        if block.turned_strangers.sum() > 1000:
            ratios, turned = block.scores @ weights, block.turned_strangers
            usual = np.quantile(ratios[block.strangers], 0.998)
            steps = np.arange(0, 20, 0.25)
            enough = (
                step
                for step in steps
                if np.quantile(ratios[turned] - step * block.turns[turned], 0.998) <= usual
            )
            needed = max(needed, float(next(enough, steps[-1])))
    return needed


def _grades(pairs: Pairs, sources: list[str], whole: bool, left_out: int | None) -> dict[Grade, Stage]:
    columns = ["whole" if whole and source == "exemplars" else source for source in sources]
    stages, both_turned = {}, 0.0
    for grade in sorted(GRADES, key=lambda one: one != "turned"):
        blocks = _blocks(pairs, columns, grade, left_out)
        weights, bias = _pooled_weights(blocks, sources) if whole and len(sources) > 1 else _weights(blocks)
        both_turned = _both_turned(blocks, weights) if grade == "turned" else both_turned
        offset = max(float(block.mean @ weights) for block in blocks if block.strangers.sum() > 100)
        tail = fit_tail([block.scores[block.strangers] @ weights + bias for block in blocks])
        named = dict(zip(sources, weights.tolist(), strict=True))
        stages[grade] = Stage(named, bias, offset, tail, SURPRISES.tolist(), both_turned)
    return stages


def fit_stages(pairs: Pairs, embedders: list[str], left_out: int | None) -> dict[str, dict[Grade, Stage]]:
    stages = {}
    for spikes, exemplars, embedder in itertools.product(
        [0, 1], [None, "aligned", "whole"], [None, *embedders]
    ):
        sources = ["spikes"] * spikes + ["exemplars"] * bool(exemplars) + [embedder] * bool(embedder)
        if sources:
            whole = exemplars == "whole"
            stages[stage_name(sources, whole)] = _grades(pairs, sources, whole, left_out)
    return stages
