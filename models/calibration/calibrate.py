"""Fit the calibration of one set of nets.

    python models/calibration/calibrate.py opencv|embedded DATA_FOLDER STRANGERS_LIST SCENES CACHE_FOLDER

DATA_FOLDER holds cfp, london and pointing04. STRANGERS_LIST names the UTKFace images that no net was
trained on, one a line: even lines are used here, and odd lines are left for validation. SCENES is
WIDER FACE's images, whose faces join UTKFace's in the normalisers. Fit opencv first: it finds the repeats.
"""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from faces import SCENES, STRANGERS, Item, describe, items
from fitting import SURPRISES, fit_normaliser, fit_tail, fit_weights
from numpy.typing import NDArray
from rich.progress import track

from edgeface.bundle import container
from edgeface.bundle.contents import Recipe, read_modelset
from edgeface.features import texture
from edgeface.matching import decoder, exemplars
from edgeface.matching.bunch import unit
from edgeface.matching.evidence import Calibration, Normaliser, Source, Stage, fold_of, stage_name
from edgeface.picture import Bools, Floats
from edgeface.recognition.describer import Describer, Description
from edgeface.vision.netsets import SHIPPED, NetsName, load_nets
from edgeface.vision.quality import GRADES, Grade

Faces = list[tuple[Item, Description]]

_REPEAT_COSINE = 0.55
_YOUNGEST_REPEAT = 6
_SAMPLED = 120
_HARDEST = 20
_FEW = 10


@dataclass(frozen=True)
class Pairs:
    """(probes, entries) matrices. Exemplars are compared for the `sampled` pairs and the hardest; others are NaN."""

    scores: dict[Source, Floats]
    same: Bools
    sampled: Bools
    collections: NDArray[np.str_]
    entry_collections: NDArray[np.str_]
    grades: NDArray[np.str_]
    folds: NDArray[np.int64]
    entry_folds: NDArray[np.int64]


def repeated_people(faces: Faces) -> set[str]:
    """UTKFace shows some well-known people many times. All photos of anyone that SFace sees twice are dropped.

    Small children stay: their high scores are between different people.
    """
    clean = [(item, one) for item, one in faces if item.collection == STRANGERS and not item.degraded]
    raw = np.stack([one.embeddings["sface"] for _, one in clean])
    normaliser = fit_normaliser(raw)
    white = unit((unit(raw) - normaliser.centre) @ normaliser.whitening)
    nearest = (white @ white.T - np.eye(len(white))).max(axis=1)
    names = (item.person for (item, _), cosine in zip(clean, nearest, strict=True) if cosine > _REPEAT_COSINE)
    return {name for name in names if int(name.split("_")[0]) >= _YOUNGEST_REPEAT}


def compare(describer: Describer, faces: Faces, normalisers: dict[str, Normaliser]) -> Pairs:
    gallery, probes = ([face for face in faces if face[0].enrolled == wanted] for wanted in (True, False))
    probes = [face for face in probes if face[1].quality.usable]
    scores: dict[Source, Floats] = {}
    for name, normaliser in normalisers.items():
        own, theirs = (
            normaliser.apply(np.stack([one.embeddings[name] for _, one in side]))
            for side in (probes, gallery)
        )
        scores[cast(Source, name)] = own @ theirs.T
    lister, settings = describer.lister, describer.recipe.exemplars
    assert lister
    network = decoder.Decoder(lister, decoder.wire(lister, [describer.entry(one).code for _, one in gallery]))
    scores["spikes"] = np.stack([network.score(one.landmarked).standard for _, one in probes])
    collections, entry_collections = (
        np.array([item.collection for item, _ in side]) for side in (probes, gallery)
    )
    people, entry_people = (
        np.array([item.collection + item.person for item, _ in side]) for side in (probes, gallery)
    )
    same, sampled = people[:, None] == entry_people, np.zeros(scores["spikes"].shape, bool)
    kept, shares = np.stack([one.exemplar for _, one in gallery]), np.full(same.shape, np.nan, np.float32)
    random = np.random.default_rng(0)
    for row, (_, probe) in enumerate(track(probes, "Comparing exemplars")):
        peers = np.flatnonzero(entry_collections == collections[row])
        sampled[row, random.permutation(peers)[:_SAMPLED]] = True
        hardest = [
            peers[np.argsort(-scores[cast(Source, name)][row, peers])[:_HARDEST]] for name in normalisers
        ]
        entries = np.unique(np.concatenate([np.flatnonzero(sampled[row] | same[row]), *hardest])).astype(
            np.int32
        )
        shares[row, entries] = exemplars.score_exemplars(
            texture.perturb(probe.exemplar, settings, aligned=True), kept, entries, settings
        )
    folds, entry_folds = (
        np.array([-1 if item.collection == STRANGERS else fold_of(item.person) for item, _ in side])
        for side in (probes, gallery)
    )
    grades = np.array([one.quality.grade for _, one in probes])
    return Pairs(
        scores | {"exemplars": shares},
        same,
        sampled,
        collections,
        entry_collections,
        grades,
        folds,
        entry_folds,
    )


def fit_stage(pairs: Pairs, sources: list[Source], grade: Grade, left_out: int | None) -> Stage:
    """Strangers are paired within their collection only: cfp and UTKFace have people in common."""
    embedded = sources[-1] in ("small", "sface")
    genuine, strangers, means = [], [], []
    for collection in np.unique(pairs.collections):
        rows = (pairs.collections == collection) & (pairs.grades == grade) & (pairs.folds != left_out)
        block = np.ix_(rows, (pairs.entry_collections == collection) & (pairs.entry_folds != left_out))
        scores, same = (
            np.stack([pairs.scores[source][block] for source in sources], axis=-1),
            pairs.same[block],
        )
        if not len(scores):
            continue
        # Each probe's mean over the other people. Exemplars have it from the sample, and it stands in for the rest.
        counted = ~same[..., None] & (pairs.sampled[block][..., None] | (np.array(sources) != "exemplars"))
        cohorts = np.where(counted, scores, 0).sum(axis=1) / counted.sum(axis=1)
        people = same.shape[1] - 1
        cohorts = (people * cohorts + _FEW * cohorts.mean(axis=0)) / (people + _FEW)
        scores = np.nan_to_num(scores - cohorts[:, None]).astype(np.float32)
        genuine.append(scores[same])
        means.append(cohorts.mean(axis=0))
        others = scores[~same if embedded or "exemplars" not in sources else ~same & pairs.sampled[block]]
        strangers.append(others)
    # The regression sees all the hardest strangers and a sample of the rest. Collections count by their size's root.
    kept, counts = [], []
    for others in strangers:
        hard = others[:, -1] > np.quantile(others[:, -1], max(1 - 4000 / len(others), 0))
        easy = others[~hard][:: max(len(others) // 4000, 1)]
        kept += [others[hard], easy]
        counts += [
            np.ones(hard.sum()) / len(others) ** 0.5,
            np.full(len(easy), (~hard).sum() / max(len(easy), 1) / len(others) ** 0.5),
        ]
    weights, bias = fit_weights(np.vstack(genuine), np.vstack(kept), np.concatenate(counts))
    offset = max(
        float(mean @ weights) for mean, others in zip(means, strangers, strict=True) if len(others) > 100
    )
    tail = fit_tail([others @ weights + bias for others in strangers])
    return Stage(dict(zip(sources, weights.tolist(), strict=True)), bias, offset, tail, SURPRISES.tolist())


def fit_stages(pairs: Pairs, embedders: list[str], left_out: int | None) -> dict[str, dict[Grade, Stage]]:
    choices = itertools.product([None, "spikes"], [None, "exemplars"], [None, *embedders])
    sets = [cast(list[Source], [source for source in choice if source]) for choice in choices]
    return {
        stage_name(one): {grade: fit_stage(pairs, one, grade, left_out) for grade in GRADES}
        for one in sets
        if one
    }


def main(name: NetsName, data: Path, strangers_list: Path, scenes: Path, cache: Path) -> None:
    strangers = [Path(line) for line in strangers_list.read_text().splitlines()[::2]]
    describer = Describer(load_nets(name), Recipe(), read_modelset())
    faces = describe(describer, list(items(data, strangers, scenes)), cache / f"{name}.pickle")
    repeats = cache / "repeats.txt"
    if name == "opencv":
        repeats.write_text("\n".join(sorted(repeated_people(faces))))
    dropped = set(repeats.read_text().splitlines())
    faces = [(item, one) for item, one in faces if item.person not in dropped]
    population = [one for item, one in faces if item.collection in (STRANGERS, SCENES) and not item.degraded]
    normalisers = {
        key: fit_normaliser(np.stack([one.embeddings[key] for one in population]))
        for key in describer.embedders
    }
    pairs = compare(describer, [face for face in faces if face[0].collection != SCENES], normalisers)
    stages, *held_out = (fit_stages(pairs, list(normalisers), fold) for fold in (None, 0, 1))
    container.write(SHIPPED / f"{name}.efc", Calibration(normalisers, stages, held_out), "calibration")


if __name__ == "__main__":
    main(cast(NetsName, sys.argv[1]), *map(Path, sys.argv[2:6]))
