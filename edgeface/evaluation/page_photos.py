"""The accuracy page's sections on decisions about photos."""

import csv
from collections.abc import Sequence

from edgeface.bundle.contents import CHANNELS
from edgeface.evaluation import metrics
from edgeface.evaluation.bench import progress
from edgeface.evaluation.outcomes import (
    DEFAULT,
    RATE,
    SIZES,
    SYSTEMS,
    Guess,
    Homes,
    Outcome,
    hindsight,
    misnamed,
    named_once,
    peer_outcome,
    reported_once,
)
from edgeface.evaluation.peers import DOCUMENTED_COSINE
from edgeface.evaluation.protocols import Photo, london_pose, people_of, select
from edgeface.evaluation.report import Cell, Plot, Section, Table, at_most, count, percent
from edgeface.evaluation.rig import Channels, Household, Rig
from edgeface.evaluation.study import Study
from edgeface.matching import evidence

_Group = tuple[Homes, Sequence[Photo]]
"""Some photos, and the galleries that they meet."""


def photos(study: Study) -> Section:
    protocol, london = study.protocol("cfp-open"), select(study.photos("london"), "neutral_front")
    frontal, profile = protocol.probes.values()
    residents = set(people_of(protocol.gallery))
    known, turned = (select(one, people=residents) for one in (frontal, profile))
    strangers = [photo for photo in frontal + profile if photo.person not in residents]
    rows: list[list[Cell]] = []
    targets, others, doubtful = [], list[metrics.Estimate](), list[metrics.Estimate]()
    for size in SIZES:
        homes = Homes(study, protocol.gallery, size)
        groups = [
            (homes, strangers),
            (Homes(study, london, size), study.strangers),
            (homes, known),
            (homes, turned),
        ]
        outcomes = {name: [_ours(study, name, group) for group in groups] for name in SYSTEMS}
        wrong = {name: misnamed(own[0] + own[1]) for name, own in outcomes.items()}
        targets.append(at_most(f"stranger photos named, {size} enrolled", RATE, wrong.pop(DEFAULT)))
        others += wrong.values()
        rows += [[str(size), name, *_cells(*own)] for name, own in (outcomes | _peer(study, groups)).items()]
        doubtful.append(misnamed(_ours(study, DEFAULT, (homes, study.strangers))))
    worst = max(others, key=lambda one: one.value)
    targets.append(at_most("the same at worst, `embedded` or one channel", RATE, worst))
    if study.strangers:
        targets.append(
            at_most(
                f"UTKFace photos named, {SIZES[-1]} celebrities enrolled (upper bound)", RATE, doubtful[-1]
            )
        )
    columns = [
        "strangers named",
        "of them cfp-open's",
        "residents named, frontal",
        "profile",
        "residents misnamed",
    ]
    return Section(
        "Names on photos",
        targets,
        [
            "Residents are enrolled from one photo, and each probe meets one gallery. cfp-open's "
            f"{len(strangers)} strangers' photos, frontal and profile, meet its residents. Another "
            f"{len(study.strangers)} photos of strangers, from UTKFace and unseen by the nets and the "
            "calibration, meet London's sitters. Both sets show some people more than once. Each photo "
            "counts as a trial, so the intervals are a little too narrow.",
            "The peer is OpenCV's YuNet and SFace with a threshold on the cosine. Its tuned threshold is "
            "chosen in hindsight on these very strangers, for each size of gallery, which no user can do.",
            Table(["enrolled", "system", *columns], rows, digits=2),
            "London's studio portraits are unlike UTKFace's photos, which makes those strangers easier to "
            "refuse. cfp-open's residents are the harder gallery for them, but both sets hold celebrities "
            "and UTKFace has no names, so there a name may well be right. That rate is therefore only an "
            "upper bound:",
            Table(["enrolled", *map(str, SIZES)], [["named as a cfp-open resident", *doubtful]], digits=2),
            _overlap(study, Homes(study, protocol.gallery, SIZES[-1]), strangers),
            "### Does `confidence` hold?",
            "For all of cfp-open's probes with 100 enrolled, of which half are strangers', the confidence "
            "in the leading candidate is set against how often that candidate is right.",
            *_reliability(study, frontal + profile, Homes(study, protocol.gallery, SIZES[-1])),
        ],
    )


def _cells(
    of_cfp: list[Outcome], of_others: list[Outcome], known: list[Outcome], turned: list[Outcome]
) -> list[Cell]:
    named = [named_once(known).text(), percent(named_once(turned))]
    return [misnamed(of_cfp + of_others), count(misnamed(of_cfp)), *named, count(misnamed(known + turned))]


def _overlap(study: Study, homes: Homes, certain: Sequence[Photo]) -> str:
    """Evidence, from the peer alone, of how many of the unnamed strangers are residents after all."""
    sure, unsure = (
        [guess.cosine for own in _guesses(study, (homes, one)) for guess in own]
        for one in (certain, study.strangers)
    )
    highest = max(sure)
    above = sum(cosine > highest for cosine in unsure)
    return (
        f"With {SIZES[-1]} enrolled, the highest SFace cosine of any cfp-open stranger is {highest:.2f}. Of the "
        f"UTKFace photos {above} are above that, where chance would give about {len(unsure) / len(sure):.0f}, and they "
        f"reach {max(unsure, default=0):.2f}."
    )


def _ours(study: Study, system: str, group: _Group) -> list[Outcome]:
    (homes, probes), (nets, channels) = group, SYSTEMS[system]
    rig = study.rig(nets)
    return [_identify(rig, homes.household(rig, one), channels, one) for one in progress(probes, system)]


def _identify(rig: Rig, household: Household | None, channels: Channels, photo: Photo) -> Outcome:
    if household is None or (description := rig.describe(photo)) is None:
        return Outcome(photo.person)
    recognizer = rig.recognizer(household, channels, photo.person)
    (face,) = recognizer.faces([recognizer.assess(None, description)])
    return Outcome(photo.person, (face.person,) if face.person else (), face.status == "unknown")


def _guesses(study: Study, group: _Group) -> list[list[Guess]]:
    homes, probes = group
    embedded = ((photo, study.peer_embedding(photo)) for photo in progress(probes, "The peer"))
    return [[] if one is None else [Guess(*homes.guess(photo, one))] for photo, one in embedded]


def _peer(study: Study, groups: Sequence[_Group]) -> dict[str, list[list[Outcome]]]:
    """The first two groups are the strangers."""
    guessed = [_guesses(study, group) for group in groups]
    tuned = hindsight(guessed[0] + guessed[1])

    def outcomes(threshold: float) -> list[list[Outcome]]:
        return [
            [peer_outcome(photo.person, one, threshold) for photo, one in zip(probes, own, strict=True)]
            for (_, probes), own in zip(groups, guessed, strict=True)
        ]

    return {
        f"peer at {DOCUMENTED_COSINE}, as documented": outcomes(DOCUMENTED_COSINE),
        f"peer tuned to {tuned:.3f}": outcomes(tuned),
    }


def _reliability(study: Study, probes: Sequence[Photo], homes: Homes) -> list[Table | Plot]:
    plot = Plot(
        "reliability",
        "Reliability of confidence",
        "stated confidence, %",
        "right, %",
        {"ideal": [(0, 0.0), (100, 1.0)]},
    )
    rows: list[list[Cell]] = []
    for name, (nets, channels) in list(SYSTEMS.items())[:2]:
        rig, stated, right = study.rig(nets), [], []
        for photo in probes:
            if (description := rig.describe(photo)) and (household := homes.household(rig, photo)):
                recognizer = rig.recognizer(household, channels, photo.person)
                verdict = evidence.judge(recognizer.assess(None, description).evidence.ratios, 0, None)
                stated.append(verdict.confidence)
                right.append(recognizer.people[verdict.leader] == photo.person)
        bands = metrics.reliability(stated, right)
        plot.lines[name] = [(100 * mean, observed) for mean, observed in bands]
        rows += [[name, f"{100 * mean:.2f}", observed, str(observed.trials)] for mean, observed in bands]
    return [plot, Table(["system", "mean confidence", "right", "photos"], rows)]


def groups(study: Study) -> Section:
    london = study.photos("london")
    people = people_of(london)
    as_resident: list[Outcome] = []
    as_stranger: list[Outcome] = []
    for order in (people, people[1:] + people[:1]):
        protocol = london_pose("london-pose", london, order)
        rig = Rig(study.bench(), protocol)
        everyone = rig.enrol(protocol.gallery)
        for portrait in progress(protocol.gallery, "London's groups"):
            the_rest = rig.enrol([photo for photo in protocol.gallery if photo != portrait])
            for photo in select(london, "smiling_front|.*3quarter", [portrait.person]):
                as_resident.append(_identify(rig, everyone, CHANNELS, photo))
                as_stranger.append(_identify(rig, the_rest, CHANNELS, photo))
    members: dict[str, set[str]] = {"all": set(people)}
    with (london[0].path.parents[1] / "people.csv").open(encoding="utf-8") as file:
        sitters = list(csv.DictReader(file))
    for column in ("face_gender", "face_eth"):
        for sitter in sorted(sitters, key=lambda one: one[column]):
            members.setdefault(sitter[column].replace("_", " "), set()).add(sitter["face_id"])
    rows: list[list[Cell]] = []
    for group, own in members.items():
        home, away = (
            [one for one in outcomes if one.person in own] for outcomes in (as_resident, as_stranger)
        )
        rows.append(
            [
                group,
                str(len(own)),
                named_once(home),
                count(misnamed(home)),
                misnamed(away),
                reported_once(away),
            ]
        )
    return Section(
        "Errors by group",
        [],
        [
            "London's sitters reported their own gender and ethnicity. Half of them are enrolled from one "
            "portrait, with the other half as the model set, and then the halves swap. Five other photos of "
            "each are shown once to a gallery that has them and once to a gallery that lacks them. Four of "
            "the five are turned, and a turned stranger is undecided rather than `unknown`.",
            Table(
                [
                    "group",
                    "people",
                    "resident named",
                    "resident misnamed",
                    "stranger named",
                    "stranger `unknown`",
                ],
                rows,
            ),
            "Read this with caution. Most groups have a dozen people or fewer, all are adults in one studio, "
            "and five photos of one person are not five independent trials, so the true intervals are wider "
            "than these. The table could show a gross failure. It cannot show that the groups fare alike, "
            "least of all at one error in a thousand. Measure on the people whom your camera sees.",
        ],
    )
