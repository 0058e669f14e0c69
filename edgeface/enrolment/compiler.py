"""The model-set compiler: from crops of people in named situations to bunch graphs and models."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from edgeface.errors import EdgefaceError
from edgeface.features import lgbphs
from edgeface.features.gabor import JET
from edgeface.features.view import Crop, FaceView
from edgeface.matching import bunch, decoder
from edgeface.matching.modelset import ModelSet, Situation, pack_jets, unpack_jets
from edgeface.matching.ranklists import Landmarked, RankLister, RankSettings
from edgeface.matching.situation import look
from edgeface.picture import Floats, Ints
from edgeface.vision import alignment

MIN_PEOPLE = 4
UNLABELED = "any"
"""The one situation of a set that is labelled by person only."""

_WHITENING = 0.3
"""The share of the correlation between a jet's amplitudes that is taken out."""
_FRONTAL_YAW = 0.3
_USUAL_SPREAD = 3.0
_USUAL_SPREAD_PAIRS = 10


@dataclass(frozen=True)
class Sample:
    """One person's face in one situation."""

    person: str
    situation: str
    crop: Crop


def missing_views(samples: Sequence[Sample]) -> dict[str, list[str]]:
    """The situations that each person lacks, for those who lack any."""
    seen = {(sample.person, sample.situation) for sample in samples}
    people, names = sorted({person for person, _ in seen}), sorted({name for _, name in seen})
    gaps = {person: [name for name in names if (person, name) not in seen] for person in people}
    return {person: names for person, names in gaps.items() if names}


def compile_modelset(
    samples: Sequence[Sample],
    *,
    unlabeled: bool = False,
    base: ModelSet | None = None,
    mirror: bool = True,
    advance: Callable[[], object] = lambda: None,
) -> ModelSet:
    """Compile a set, or add the people to `base` (4.4.4); `advance` is called after each situation.

    A person's mirror image is a further model, in the situations that have a mirror image. In a merge,
    the situation most like the gallery situation of `base` joins it, and so does each whose name `base` has.
    """
    people = {person: index for index, person in enumerate(sorted({sample.person for sample in samples}))}
    first_model = base.models if base else 0
    members: dict[str, list[tuple[int, Crop]]] = defaultdict(list)
    for sample in sorted(samples, key=lambda one: (one.situation, people[one.person])):
        members[UNLABELED if unlabeled else sample.situation].append((people[sample.person], sample.crop))
    for name, crops in members.items():
        if (count := len({person for person, _ in crops})) < MIN_PEOPLE:
            raise EdgefaceError(
                f"situation {name!r} has {count} people with a face: it needs {MIN_PEOPLE} or more"
            )
    if not members:
        raise EdgefaceError(
            "there are no faces to make a model set from: lay them out as DIR/<person>/<situation>.jpg"
        )

    names = sorted(members, key=lambda name: _oddness([crop for _, crop in members[name]]))
    if base and not unlabeled:  # A site's camera may be as frontal and even as its portraits.
        names.sort(key=lambda name: _unlike(base, [crop for _, crop in members[name]]))
    twins = _mirror_situations(members) if mirror else {}
    known = {situation.name: situation for situation in base.situations} if base else {}
    situations = dict(known)
    scatter, count = 0.0, 0
    for name in names:
        crops = [(first_model + person, crop) for person, crop in members[name]]
        if name in twins:
            crops += [
                (first_model + len(people) + person, crop.mirrored()) for person, crop in members[twins[name]]
            ]
        views = [crop.view() for _, crop in crops]
        looks = np.stack([look(view) for view in views])
        scatter, count = (
            scatter + (looks - looks.mean(axis=0)).T @ (looks - looks.mean(axis=0)),
            count + len(looks),
        )
        old = base.situations[0] if base and name == names[0] else known.get(name)
        owners = [owner for owner, _ in crops]
        new = _situation(old.name if old else name, views, owners, looks.mean(axis=0), old, unlabeled)
        situations[new.name] = _join(situations[new.name], new) if old else new
        if base and name == names[0]:
            # An enrolment photo may fall in any frontal situation, and must share models with the new ones there.
            for other in base.situations[1:]:
                if abs(other.graph.yaw) < _FRONTAL_YAW and other.name not in members:
                    stand_ins = _situation(other.name, views, owners, other.look, other, unlabeled)
                    situations[other.name] = replace(_join(other, stand_ins), look=other.look)
        advance()
    look_scatter = np.asarray(scatter / count, np.float32)
    if base:
        look_scatter = np.asarray((base.look_scatter + look_scatter) / 2, np.float32)
    modelset = ModelSet(
        situations=list(situations.values()), look_scatter=look_scatter, credit=base.credit if base else ""
    )
    return calibrate(
        modelset, [[first_model + p, first_model + len(people) + p] for p in people.values()], keep=set(known)
    )


def calibrate(modelset: ModelSet, people: list[list[int]], keep: set[str]) -> ModelSet:
    """Measure how different people score when they are left out. `people` lists each one's models."""
    scores: dict[str, list[float]] = defaultdict(list)
    for fold in range(folds := min(len(people) // 2, 4)):
        left_out = people[fold::folds][:16]
        plain = [replace(one, stranger_mean=0.0, stranger_spread=1.0) for one in modelset.situations]
        rest = [_without(one, np.concatenate(left_out)) for one in plain]
        if min(len(one.owners) for one in rest) < 2:
            continue
        lister = RankLister(replace(modelset, situations=rest), RankSettings())
        enrolled = [(models[0], face) for models in left_out if (face := _face(modelset, 0, models[0]))]
        gallery = decoder.wire(lister, [decoder.encode(lister, face) for _, face in enrolled])
        network = decoder.Decoder(lister, gallery)
        for index, situation in enumerate(modelset.situations):
            for model, *_ in left_out:
                if situation.name not in keep and (face := _face(modelset, index, model)):
                    others = np.array([owner != model for owner, _ in enrolled], bool)
                    scores[situation.name] += network.score(face).standard[others].tolist()

    def calibrated(situation: Situation) -> Situation:
        own = np.array(scores[situation.name])
        pairs = len(own) + _USUAL_SPREAD_PAIRS
        mean = own.sum() / pairs
        spread = np.sqrt((((own - mean) ** 2).sum() + _USUAL_SPREAD_PAIRS * _USUAL_SPREAD**2) / pairs)
        return replace(situation, stranger_mean=float(mean), stranger_spread=float(spread))

    return replace(
        modelset, situations=[one if one.name in keep else calibrated(one) for one in modelset.situations]
    )


def _face(modelset: ModelSet, index: int, model: int) -> Landmarked | None:
    situation = modelset.situations[index]
    if model not in situation.owners:
        return None
    image = int(np.searchsorted(situation.owners, model))
    jets, histograms = unpack_jets(situation.jets[:, image]), situation.histograms[:, image].copy()
    return Landmarked(index, np.zeros((len(jets), 2), np.float32), jets, histograms)


def _without(situation: Situation, models: Ints) -> Situation:
    keep = ~np.isin(situation.owners, models)
    return replace(
        situation,
        owners=situation.owners[keep],
        jets=situation.jets[:, keep],
        histograms=situation.histograms[:, keep],
    )


def _situation(
    name: str,
    views: list[FaceView],
    owners: list[int],
    mean_look: Floats,
    old: Situation | None,
    all_nodes: bool,
) -> Situation:
    graph = old.graph if old else bunch.build(views, all_nodes)
    matches = [bunch.match(graph, view) for view in views]
    jets = np.stack([one.jets for one in matches], axis=1)
    histograms = [
        lgbphs.histograms(view.amplitudes, one.positions) for view, one in zip(views, matches, strict=True)
    ]
    roots = np.sqrt(jets)
    centre, spread = roots.mean(axis=1), roots.std(axis=1) + 0.005
    standard = (roots - centre[:, None]) / spread[:, None]
    strengths, axes = np.linalg.eigh(standard.transpose(0, 2, 1) @ standard / len(views))
    share = _WHITENING * min(len(views) / JET, 1)
    whitening = (
        axes / np.sqrt(share * strengths + 1 - share)[:, None] @ axes.transpose(0, 2, 1) / spread[:, :, None]
    )
    return Situation(
        name=name,
        graph=graph,
        owners=np.array(owners, np.int32),
        jets=pack_jets(jets),
        histograms=np.stack(histograms, axis=1),
        centre=centre.astype(np.float32),
        whitening=whitening.astype(np.float32),
        look=mean_look,
    )


def _join(old: Situation, new: Situation) -> Situation:
    owners = np.concatenate([old.owners, new.owners])
    order = np.argsort(owners, kind="stable")
    jets, histograms = np.hstack([old.jets, new.jets]), np.hstack([old.histograms, new.histograms])
    return replace(
        old,
        owners=owners[order],
        jets=jets[:, order],
        histograms=histograms[:, order],
        look=np.vstack([old.look, new.look]),
    )


def _inner_face(crop: Crop) -> Floats:
    return np.asarray(np.log(crop.luma[32:104, 20:76] + np.float32(8)), np.float32)


def _mean_face(crops: Sequence[Crop]) -> Floats:
    face = np.mean([_inner_face(crop) for crop in crops], axis=0)
    return np.asarray(face - face.mean(), np.float32)


def _detail(crops: Sequence[Crop]) -> float:
    """The mean strength of the finest contrast."""
    return float(np.mean([np.abs(np.diff(_inner_face(crop), 2, axis=0)).mean() for crop in crops])) + 1e-6


def _oddness(crops: Sequence[Crop]) -> float:
    """How far a situation is from frontal, evenly lit and sharp."""
    shading = _mean_face(crops).reshape(6, 12, 4, 14).mean(axis=(1, 3))
    turn = np.mean([abs(alignment.yaw(crop.points)) for crop in crops])
    uneven = shading.std() + np.abs(shading - shading[:, ::-1]).mean()
    return float(turn + uneven - 2 * min(_detail(crops), 0.04))


def _unlike(base: ModelSet, crops: Sequence[Crop]) -> float:
    """How far a situation looks from the gallery situation of `base`."""
    gaps = np.mean([look(crop.view()) for crop in crops[:16]], axis=0) - np.atleast_2d(
        base.situations[0].look
    )
    return float((gaps**2 / (np.diag(base.look_scatter) + 1e-3)).sum(axis=1).min())


def _mirror_situations(members: dict[str, list[tuple[int, Crop]]]) -> dict[str, str]:
    """Pair each situation with the one that it looks like in a mirror, where there is one. Names are opaque."""
    faces = {name: _mean_face([crop for _, crop in crops]) for name, crops in members.items()}
    details = {name: np.log(_detail([crop for _, crop in crops])) for name, crops in members.items()}

    def gap(a: str, b: str) -> float:
        unlike = (faces[a][:, ::-1] - faces[b]).std() / (faces[a].std() + 1e-6)
        return float(unlike + 0.3 * abs(details[a] - details[b]))

    nearest = {a: min(faces, key=partial(gap, a)) for a in faces}
    return {a: b for a, b in nearest.items() if nearest[b] == a and max(gap(a, b), gap(b, a)) < 0.6}
