"""The accuracy page's sections on exemplars and on condition tags."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from edgeface.evaluation.bench import by_person
from edgeface.evaluation.effects import cover_eyes, cover_mouth
from edgeface.evaluation.metrics import Estimate, share, spread
from edgeface.evaluation.papers import ExemplarTrial
from edgeface.evaluation.protocols import Photo, Protocol, distinct, people_of, select
from edgeface.evaluation.report import Cell, Plot, Section, Table, at_least, percent
from edgeface.evaluation.study import Study
from edgeface.features.texture import ExemplarSettings
from edgeface.matching.exemplars import rank_tags

_TARGETS = {"orl-exemplars": 0.995, "yale-exemplars": 1.0, "yaleb-exemplars": 0.99}
_PARTITIONS = 100
_SAMPLED_PROBES = 200
_VARIANTS = {
    "default": ExemplarSettings(),
    "no mirror image": ExemplarSettings(mirror=False),
    "no regions": ExemplarSettings(regions=1),
    "no perturbations": ExemplarSettings(shift=0, aligned_shift=0, rotations=(), mirror=False, regions=1),
    "with scales of ±7%": ExemplarSettings(scales=(0.93, 1.07)),
    "the paper's θ and window": ExemplarSettings(theta=0.25, window=29),
    "average model": ExemplarSettings(model="average"),
}
_YALE_GROUPS = {
    "neutral": "normal|noglasses",
    "expression": "happy|sad|sleepy|surprised|wink",
    "light": ".*light",
}

Deal = Callable[[np.random.Generator], int]


def exemplars(study: Study) -> Section:
    protocols = {name: study.protocol(name) for name in _TARGETS}
    orl, yale, _ = protocols.values()
    ours = {name: _rank1(study, one, ExemplarSettings(), one.main_probes) for name, one in protocols.items()}
    on_orl, on_yale = _partitions(study, orl), _partitions(study, yale)
    main: list[list[Cell]] = [
        ["standard partition", *ours.values()],
        [f"{_PARTITIONS} random partitions", on_orl(lambda _: 5), on_yale(lambda _: 5), "-"],
        ["the same, with 1 to 9 photos a person", *(one(_unequal) for one in (on_orl, on_yale)), "-"],
        ["the paper", "99.5", "100.0", "99.3"],
        ["the paper, no perturbations", "97.5", "100.0", "99.3"],
    ]
    sizes = Plot("feature-size", "Feature size", "pixels a side", "rank-1, %", {})
    for name, one in protocols.items():
        settings = [ExemplarSettings(size=size, shift=min(size // 6, 8)) for size in (16, 24, 32, 48, 64)]
        sizes.lines[name] = [(each.size, _rank1(study, one, each)) for each in settings]
    photos = Plot("photos-a-person", "Photos a person, on ORL", "photos enrolled", "rank-1, %", {})
    photos.lines["exemplars"] = [(count, on_orl(_always(count))) for count in range(1, 10)]
    photos.lines["average model, the first photos"] = _averages(study, orl)
    variants: list[list[Cell]] = [
        [label, *(percent(_rank1(study, one, settings)) for one in protocols.values())]
        for label, settings in _VARIANTS.items()
    ]
    grey, colour = (
        _rank1(study, study.protocol("london-pose"), ExemplarSettings(colour=on)) for on in (False, True)
    )
    return Section(
        "Exemplars",
        [at_least(f"{name}, exemplars, rank-1", goal, ours[name]) for name, goal in _TARGETS.items()],
        [
            "James and Dimitrijev used the same ORL and Yale photos, but 10 people of Extended Yale B where "
            "we use 38, and a feature size for each set where we have one for all. Their AR, FERET and "
            "Caltech sets are not here. Yale's faces are aligned by the detector; the other two are taken "
            "whole. A person's score is their best exemplar's (Eq. 8).",
            Table(["rank-1", *protocols], main),
            "The default settings were chosen on random partitions of ORL and on Extended Yale B's hardest lights, "
            "and then checked on all three protocols, so these figures are a little optimistic. Some Extended Yale B "
            "images are black or damaged, and count as misses.",
            "### What each part is worth",
            "Here and against feature size, Extended Yale B's probes are thinned evenly to about "
            f"{_SAMPLED_PROBES}.",
            Table(["rank-1", *protocols], variants),
            f"Those three sets are grey. On london-pose, grey exemplars reach {grey.text()} and colour ones "
            f"{colour.text()}.",
            sizes,
            photos,
        ],
    )


def _rank1(
    study: Study, protocol: Protocol, settings: ExemplarSettings, probes: Sequence[Photo] = ()
) -> Estimate:
    probes = probes or protocol.main_probes[:: max(len(protocol.main_probes) // _SAMPLED_PROBES, 1)]
    return ExemplarTrial(study.bench(), settings, protocol.cropped).scores(protocol.gallery, probes).rank1()


def _always(count: int) -> Deal:
    return lambda _: count


def _unequal(random: np.random.Generator) -> int:
    return int(random.integers(1, 10))


def _partitions(study: Study, protocol: Protocol) -> Callable[[Deal], Estimate]:
    """Compare all photos once. The result gives rank-1 over partitions with so many photos a person."""
    photos = distinct(protocol.gallery + protocol.main_probes)
    table = ExemplarTrial(study.bench(), ExemplarSettings(), protocol.cropped).table(photos, photos)
    owners, people = np.array([photo.person for photo in photos]), people_of(photos)

    def rank1(deal: Deal, random: np.random.Generator) -> float:
        own = (random.permutation(np.flatnonzero(owners == person)) for person in people)
        gallery = np.concatenate([one[: deal(random)] for one in own])
        probes = np.setdiff1d(np.arange(len(photos)), gallery)
        rows = list(table[np.ix_(probes, gallery)])
        return float(
            (
                by_person(rows, owners[gallery].tolist(), [photos[i] for i in probes], people).ranks() == 0
            ).mean()
        )

    return lambda deal: spread([rank1(deal, np.random.default_rng(seed)) for seed in range(_PARTITIONS)])


def _averages(study: Study, orl: Protocol) -> list[tuple[float, float | Estimate]]:
    trial = ExemplarTrial(study.bench(), ExemplarSettings(model="average"), orl.cropped)
    photos = orl.gallery + orl.main_probes
    splits = {count: (f"[1-{count}]", f"(?![1-{count}]$).*") for count in range(1, 10)}
    return [
        (count, trial.scores(*(select(photos, one) for one in labels)).rank1())
        for count, labels in splits.items()
    ]


def tags(study: Study) -> Section:
    trial = ExemplarTrial(study.bench(), ExemplarSettings(), cropped=False)
    yale, london = study.photos("yale"), study.photos("london")
    grouped = [
        replace(one, label=group)
        for group, labels in _YALE_GROUPS.items()
        for one in distinct(select(yale, labels))
    ]
    effects = {"neutral": None, "eye occlusion": cover_eyes, "mouth occlusion": cover_mouth}
    enrolled, seen = (
        [
            replace(one, label=label, effect=effect)
            for label, effect in effects.items()
            for one in select(london, view)
        ]
        for view in ("neutral_front", "smiling_front")
    )
    return Section(
        "Condition tags",
        [],
        [
            "A face's tags are the conditions of its person's exemplars, the most alike first. Each table "
            "gives how often the true condition is the first tag, or among the first two or three.",
            "London's neutral portraits are enrolled plain, with drawn dark glasses and with a drawn scarf. "
            "The probes are the smiling portraits, covered anew. On AR's real occlusions the paper has 83.0 "
            "for neutral, 99.0 for eyes and 73.0 for the mouth, at rank 1; drawn ones only stand in.",
            _tag_table(trial, enrolled, seen, lambda probe, entry: probe.person == entry.person),
            "Yale has one photo a person of each condition. So first, conditions are grouped, and each "
            "photo is tagged from its person's other photos, where one of them is in its group. The paper "
            "has 87.4 for expression and 96.0 for light, with the very condition enrolled; here a face lit "
            "from the left has only faces lit from elsewhere to go by.",
            _tag_table(
                trial, grouped, grouped, lambda probe, entry: probe.person == entry.person and probe != entry
            ),
            "Second, each photo is tagged with one of the eleven names from the other people's photos.",
            _tag_table(trial, yale, yale, lambda probe, entry: probe.person != entry.person),
        ],
    )


def _tag_table(
    trial: ExemplarTrial, gallery: list[Photo], probes: list[Photo], allowed: Callable[[Photo, Photo], bool]
) -> Table:
    places: dict[str, list[float]] = {}
    for probe in probes:
        entries = [entry for entry in gallery if allowed(probe, entry)]
        if probe.label in (conditions := [entry.label for entry in entries]):
            scores = trial.table(entries, [probe])[0]
            place = rank_tags(scores, conditions).index(probe.label) if scores.max() > -np.inf else np.inf
            places.setdefault(probe.label, []).append(place)
    rows: list[list[Cell]] = [
        [label, str(len(own)), *(percent(share(np.array(own) < rank)) for rank in (1, 2, 3))]
        for label, own in places.items()
    ]
    return Table(["condition", "probes", "rank 1", "rank 2", "rank 3"], rows)
