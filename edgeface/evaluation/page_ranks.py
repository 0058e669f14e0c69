"""The accuracy page's sections on rank lists and on model sets."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Literal

import numpy as np

from edgeface.enrolment.compiler import compile_modelset
from edgeface.evaluation.effects import night_camera
from edgeface.evaluation.metrics import Estimate, Scores, share, spread, summarise
from edgeface.evaluation.papers import ALL_SPIKES, RankTrial
from edgeface.evaluation.protocols import people_of, select
from edgeface.evaluation.report import Cell, Plot, Section, Table, Target, at_least, percent
from edgeface.evaluation.study import Study
from edgeface.matching.ranklists import RankSettings, Similarity
from edgeface.matching.spikes import Timing

_PARTITIONS = {"london-pose": 8, "yaleb-light": 2}
_NAMES: dict[Similarity, str] = {"abs": "Abs", "canb": "Canb", "manh": "Manh", "lgbphs": "LGBPHS"}
_PAPER_TABLE_1 = {
    "Abs": "97.4 / 82.7",
    "Canb": "95.0 / 76.5",
    "Manh": "97.5 / 81.7",
    "LGBPHS": "81.7 / 79.9",
    "Abs + Canb": "98.4 / 83.8",
    "Abs + Manh": "97.7 / 83.1",
    "Abs + LGBPHS": "98.2 / 88.2",
    "Canb + Manh": "97.9 / 80.9",
    "Canb + LGBPHS": "96.0 / 86.8",
    "Manh + LGBPHS": "98.2 / 88.0",
    "Abs + Canb + Manh": "98.2 / 84.2",
    "Abs + Canb + LGBPHS": "98.9 / 88.9",
    "Abs + Manh + LGBPHS": "98.3 / 87.8",
    "Canb + Manh + LGBPHS": "98.6 / 87.6",
    "Abs + Canb + Manh + LGBPHS": "98.7 / 88.0",
}
_BASE_PEOPLE, _VOLUNTEERS, _DRAWS = 19, (4, 8, 16, 24, 32), 3


def rank_lists(study: Study) -> Section:
    bench = study.bench()
    trials = {name: RankTrial(bench, study.protocol(name)) for name in _PARTITIONS}
    pose, light = trials.values()

    def both(label: str, score: Callable[[RankTrial], Scores]) -> list[Cell]:
        return [label, *(score(trial).rank1() for trial in trials.values())]

    def shuffled(name: str) -> Estimate:
        others = (RankTrial(bench, study.protocol(name, seed)) for seed in range(_PARTITIONS[name]))
        return spread([trial.spikes().rank1().value for trial in others])

    every, raw = RankSettings(spikes=ALL_SPIKES), RankSettings(standardise=False)
    main: list[list[Cell]] = [
        both("rank lists", RankTrial.spikes),
        ["the same, over random partitions", *map(shuffled, trials)],
        both("rank lists, all spikes", lambda trial: trial.spikes(every)),
        both("direct comparison", RankTrial.direct),
        both("rank lists, raw jets", lambda trial: trial.spikes(raw)),
        both("direct comparison, raw jets", lambda trial: trial.direct(raw)),
        ["the paper, on CAS-PEAL", "98.9", "88.9"],
    ]
    summaries = [summarise(trial.spikes()) for trial in trials.values()]
    verification: list[list[Cell]] = [
        ["EER", *(one.eer for one in summaries), "4.0 / 11.8"],
        ["accepted at 0.1%", *(one.accepted_at_0_1_percent for one in summaries), "60.8 / 37.9"],
    ]
    early, full = summaries[0].rank1, pose.spikes(every).rank1()
    return Section(
        "Rank lists",
        [
            at_least("london-pose, spikes, rank-1", 0.85, early),
            Target(
                "london-pose, 20 spikes against all",
                "within 2 points",
                f"{percent(early)} against {percent(full)}",
                early.value >= full.value - 0.02,
            ),
            at_least("yaleb-light, spikes, rank-1", 0.9, summaries[1].rank1),
        ],
        [
            "Müller, Tremer, Bodenstein and Würtz (2013) tested on CAS-PEAL, which needs a signed "
            "agreement. They had 500 models and 515 people for pose, 100 and 91 for light, and graphs "
            f"placed by hand to start from. We have {pose.people} people for pose and {light.people} for "
            "light, and about as many models, doubled by mirror images. Our galleries are smaller, which is "
            "easier, and so are our model sets, which is harder: the figures are not a like-for-like "
            "comparison.",
            Table(["rank-1", *trials], main),
            "Direct comparison uses the same graphs and jets with no rank lists. By default both take each "
            "situation's mean and spread out of the jets, which is learned from the model set too and does "
            "much of the rank lists' work. Raw jets are the paper's. There are "
            f"{' and '.join(map(str, _PARTITIONS.values()))} random partitions.",
            Table(["verification", *trials, "paper, pose / light"], verification),
            "### Local similarities",
            _similarities(trials),
            "### Early stopping, decay, noise and volleys",
            "The paper finds that 10 to 20 spikes are enough, that noise of 0.05 is tolerated, and that "
            "volleys do no harm. Noise is in units of similarity, so its effect depends on how widely those "
            "spread.",
            *_network(trials),
        ],
    )


def _similarities(trials: dict[str, RankTrial]) -> Table:
    rows: list[list[Cell]] = []
    for chosen in (one for count in range(1, 5) for one in combinations(_NAMES, count)):
        label = " + ".join(_NAMES[name] for name in chosen)
        ours = (percent(trial.spikes(RankSettings(similarities=chosen)).rank1()) for trial in trials.values())
        rows.append([label, *ours, _PAPER_TABLE_1[label]])
    return Table(["rank-1", *trials, "paper, pose / light"], rows)


def _network(trials: dict[str, RankTrial]) -> list[Table | Plot]:
    early = Plot("spikes", "Early stopping", "spikes of each list, k", "rank-1, %", {}, log_x=True)
    noisy = Plot("noise", "Timing noise", "standard deviation", "rank-1, %", {})
    kinds: tuple[Literal["uniform", "gaussian"], ...] = ("uniform", "gaussian")
    decays, volleys = (0.8, 0.9, 0.95, 0.99), (20, 100)
    rows: list[list[Cell]] = []
    for name, trial in trials.items():
        counts = [k for k in (1, 2, 5, 10, 20, 50) if k < trial.modelset.models] + [trial.modelset.models]
        early.lines[name] = [(k, trial.spikes(RankSettings(spikes=k)).rank1()) for k in counts]
        for kind in kinds:
            timings = [Timing(noise=noise, distribution=kind) for noise in (0, 0.025, 0.05, 0.1, 0.2, 0.4)]
            noisy.lines[f"{name}, {kind}"] = [
                (one.noise, trial.spikes(None, one).rank1().value) for one in timings
            ]
        scores = [trial.spikes(RankSettings(decay=decay)) for decay in decays]
        scores += [
            trial.spikes(RankSettings(spikes=k), Timing(volleys=on)) for k in volleys for on in (False, True)
        ]
        rows.append([name, *(percent(one.rank1()) for one in scores)])
    columns = [f"λ {decay}" for decay in decays] + [
        f"{kind}, k {k}" for k in volleys for kind in ("single", "volleys")
    ]
    return [early, noisy, Table(["rank-1", *columns], rows)]


def model_sets(study: Study) -> Section:
    fast, situations = _situations(study)
    return Section(
        "Model sets",
        [at_least("London's five poses, situation estimate", 0.97, fast)],
        [
            "### Situation estimate",
            "London's five poses, for people who are not in the model set, which has neutral faces only.",
            situations,
            "### Size",
            "In the paper, accuracy across pose levels off at about 300 models.",
            _sizes(study),
            "### Unlabeled and merged sets",
            "An unlabeled set knows who is in each photo but not the situation (Eq. 18). The merged set is "
            "the two protocols' models together (4.4.4).",
            _variants(study),
            "### Teaching a camera",
            "London's smiling faces are seen through a simulated infrared camera over a door, and matched "
            f"with their neutral portraits. The model set starts with {_BASE_PEOPLE} people in five poses. "
            "Each volunteer adds a portrait and one image from that camera. With SCface's real cameras and "
            "80 volunteers, the paper reaches 20.5%; a simulation is kinder than those, so read the shape "
            "of the curve rather than its height.",
            *_volunteers(study),
        ],
    )


def _situations(study: Study) -> tuple[Estimate, Table]:
    protocol = study.protocol("london-pose")
    photos = select(study.photos("london"), people=people_of(protocol.gallery))
    neutral = np.array([photo.label.startswith("neutral") for photo in photos])
    truth = np.array([photo.label.replace("smiling", "neutral") for photo in photos])
    estimates = []
    for settings in (RankSettings(), RankSettings(estimator="reference")):
        trial = RankTrial(study.bench(), protocol, photos, settings=settings)
        estimates.append(
            np.array([trial.modelset.situations[face.situation].name if face else "" for face in trial.faces])
        )
    fast, reference = estimates
    hits = {
        "fast estimator right": fast == truth,
        "Eq. 17 right": reference == truth,
        "the two agree": fast == reference,
    }
    rows: list[list[Cell]] = [[name, share(one[neutral]), share(one[~neutral])] for name, one in hits.items()]
    return share(fast == truth), Table(["", "neutral", "smiling"], rows)


def _sizes(study: Study) -> Plot:
    plot = Plot("model-set-size", "Size of the model set", "people in the model set", "rank-1, %", {})
    for name, counts in {"london-pose": (4, 8, 16, 32, 51), "yaleb-light": (5, 10, 19)}.items():
        protocol = study.protocol(name)
        fewer = (
            replace(protocol, models=select(protocol.models, people=people_of(protocol.models)[:n]))
            for n in counts
        )
        plot.lines[name] = [
            (len(people_of(one.models)), RankTrial(study.bench(), one).spikes().rank1()) for one in fewer
        ]
    return plot


def _variants(study: Study) -> Table:
    bench, pose, light = study.bench(), study.protocol("london-pose"), study.protocol("yaleb-light")
    merged = compile_modelset(bench.samples(pose.models), base=bench.modelset(light))
    rows: list[list[Cell]] = []
    for one in (pose, light):
        unlabeled = compile_modelset(bench.samples(one.models, bench.layout(one)), unlabeled=True)
        sets = (bench.modelset(one), unlabeled, merged)
        rows.append([one.name, *(RankTrial(bench, one, modelset=each).spikes().rank1() for each in sets)])
    return Table(["rank-1", "labelled", "unlabeled", "merged"], rows)


def _volunteers(study: Study) -> list[Table | Plot]:
    bench, protocol, photos = study.bench(), study.protocol("london-pose"), study.photos("london")
    seen = [replace(photo, label="night", effect=night_camera) for photo in select(photos, "smiling_front")]
    probes = select(seen, people=people_of(protocol.gallery))
    results: dict[int, list[float]] = {count: [] for count in (0, *_VOLUNTEERS)}
    for seed in range(_DRAWS):
        people = np.random.default_rng(seed).permutation(people_of(protocol.models)).tolist()
        base = compile_modelset(bench.samples(select(protocol.models, people=people[:_BASE_PEOPLE])))
        for count, values in results.items():
            volunteers = people[_BASE_PEOPLE:][:count]
            samples = bench.samples(
                select(photos, "neutral_front", volunteers) + select(seen, people=volunteers)
            )
            taught = compile_modelset(samples, base=base) if count else base
            values.append(RankTrial(bench, protocol, probes, taught).spikes().rank1().value)
    line: list[tuple[float, float | Estimate]] = [
        (count, spread(values)) for count, values in results.items()
    ]
    return [
        Table(
            ["volunteers", *map(str, results)],
            [["rank-1", *(percent(spread(one)) for one in results.values())]],
        ),
        Plot("volunteers", "Teaching a camera", "volunteers", "rank-1, %", {f"spikes, {_DRAWS} draws": line}),
    ]
