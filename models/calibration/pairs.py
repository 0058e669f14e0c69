"""Every probe's scores against every entry, by the product's own kernels."""

from dataclasses import dataclass

import numpy as np
from faces import STRANGERS, Face
from numpy.typing import NDArray
from rich.progress import track

from edgeface.features import texture
from edgeface.matching import decoder, exemplars
from edgeface.matching.evidence import Normaliser, fold_of, turn
from edgeface.picture import Bools, Floats
from edgeface.recognition.describer import Describer

_SAMPLED = 80
_HARDEST = 12


@dataclass(frozen=True)
class Side:
    """One value for each probe, or each entry."""

    collections: NDArray[np.str_]
    people: NDArray[np.str_]
    folds: NDArray[np.int64]
    grades: NDArray[np.str_]
    turns: Floats


@dataclass(frozen=True)
class Pairs:
    """(probes, entries) scores. "exemplars" and "whole" are NaN but for the `sampled` pairs and the hardest."""

    probes: Side
    entries: Side
    scores: dict[str, Floats]
    same: Bools
    sampled: Bools


def _side(faces: list[Face]) -> Side:
    items, views = [face.item for face in faces], [face.description.quality for face in faces]
    return Side(
        np.array([item.collection for item in items]),
        np.array([item.collection + item.person for item in items]),
        np.array([-1 if item.collection == STRANGERS else fold_of(item.person) for item in items]),
        np.array([view.grade for view in views]),
        np.array([turn(view.yaw) for view in views], np.float32),
    )


def compare(describer: Describer, faces: list[Face], normalisers: dict[str, Normaliser]) -> Pairs:
    gallery = [face for face in faces if face.item.enrolled]
    probes = [face for face in faces if not face.item.enrolled and face.description.quality.usable]
    rows, columns, scores = _side(probes), _side(gallery), {}
    for name, normaliser in normalisers.items():
        own, theirs = (
            np.stack([face.description.embeddings[name] for face in side]) for side in (probes, gallery)
        )
        scores[name] = normaliser.apply(own) @ normaliser.apply(theirs).T
    lister, settings = describer.lister, describer.recipe.exemplars
    network = decoder.Decoder(
        lister, decoder.wire(lister, [describer.entry(one.description).code for one in gallery])
    )
    scores["spikes"] = np.stack([network.score(face.description.landmarked).standard for face in probes])
    same = rows.people[:, None] == columns.people
    sampled, random = np.zeros(same.shape, bool), np.random.default_rng(0)
    aligned, whole = (
        np.stack([one.description.exemplar for one in gallery]),
        np.stack([one.whole for one in gallery]),
    )
    scores |= {name: np.full(same.shape, np.nan, np.float32) for name in ("exemplars", "whole")}
    for row, face in enumerate(track(probes, "Comparing exemplars")):
        peers = np.flatnonzero(columns.collections == rows.collections[row])
        sampled[row, random.permutation(peers)[:_SAMPLED]] = True
        hardest = [peers[np.argsort(-scores[name][row, peers])[:_HARDEST]] for name in normalisers]
        entries = np.unique(np.concatenate([np.flatnonzero(sampled[row] | same[row]), *hardest])).astype(
            np.int32
        )
        for name, own, kept in (
            ("exemplars", face.description.exemplar, aligned),
            ("whole", face.whole, whole),
        ):
            probe = texture.perturb(own, settings, aligned=kept is aligned)
            scores[name][row, entries] = exemplars.score_exemplars(probe, kept, entries, settings)
    return Pairs(rows, columns, scores, same, sampled)
