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


def photos(study: Study) -> Section:
    protocol = study.protocol("cfp-open")
    frontal, profile = protocol.probes.values()
    residents = set(people_of(protocol.gallery))
    known, turned = (select(one, people=residents) for one in (frontal, profile))
    strangers = [photo for photo in frontal + profile if photo.person not in residents] + list(
        study.strangers
    )
    rows: list[list[Cell]] = []
    wrong: dict[str, list[metrics.Estimate]] = {name: [] for name in SYSTEMS}
    for size in SIZES:
        homes = Homes(study, protocol.gallery, size)
        outcomes = {}
        for name, (nets, channels) in SYSTEMS.items():
            rig = study.rig(nets)
            outcomes[name] = [
                [
                    _identify(rig, homes.household(rig, photo), channels, photo)
                    for photo in progress(group, f"{name}, {size}")
                ]
                for group in (strangers, known, turned)
            ]
            wrong[name].append(misnamed(outcomes[name][0]))
        outcomes |= _peer(study, homes, [strangers, known, turned])
        for name, (of_strangers, of_known, of_turned) in outcomes.items():
            named = [
                named_once(of_known).text(),
                percent(named_once(of_turned)),
                count(misnamed(of_known + of_turned)),
            ]
            rows.append([str(size), name, misnamed(of_strangers), *named])
    others = [one for name, own in wrong.items() if name != DEFAULT for one in own]
    columns = [
        "enrolled",
        "system",
        "strangers named",
        "residents named, frontal",
        "profile",
        "residents misnamed",
    ]
    return Section(
        "Names on photos",
        [
            *(
                at_most(f"stranger photos named, {size} enrolled", RATE, one)
                for size, one in zip(SIZES, wrong[DEFAULT], strict=True)
            ),
            at_most(
                "the same at worst, `embedded` or one channel", RATE, max(others, key=lambda one: one.value)
            ),
        ],
        [
            f"Residents are cfp-open's, enrolled from one photo. The {len(strangers)} strangers' photos are "
            f"cfp-open's, frontal and profile, and {len(study.strangers)} more that neither the nets nor the "
            "calibration have seen. Each photo meets one gallery. Some strangers appear in several photos, "
            "and each photo counts as a trial, so the intervals are a little too narrow. UTKFace has no "
            "identities and holds some celebrities, so one of its strangers may really be a resident; that "
            "counts against us.",
            "The peer is OpenCV's YuNet and SFace with a threshold on the cosine. Its tuned threshold is "
            "chosen in hindsight on these very strangers, for each size of gallery, which no user can do.",
            Table(columns, rows, digits=2),
            "### Does `confidence` hold?",
            "For all of cfp-open's probes with 100 enrolled, of which half are strangers', the confidence "
            "in the leading candidate is set against how often that candidate is right.",
            *_reliability(study, frontal + profile, Homes(study, protocol.gallery, SIZES[-1])),
        ],
    )


def _identify(rig: Rig, household: Household | None, channels: Channels, photo: Photo) -> Outcome:
    if household is None or (description := rig.describe(photo)) is None:
        return Outcome(photo.person)
    recognizer = rig.recognizer(household, channels, photo.person)
    (face,) = recognizer.faces([recognizer.assess(None, description)])
    return Outcome(photo.person, (face.person,) if face.person else (), face.status == "unknown")


def _peer(study: Study, homes: Homes, groups: Sequence[Sequence[Photo]]) -> dict[str, list[list[Outcome]]]:
    """The first group is the strangers."""

    def guesses(photo: Photo) -> list[Guess]:
        embedding = study.peer_embedding(photo)
        return [] if embedding is None else [Guess(*homes.guess(photo, embedding))]

    guessed = [{photo: guesses(photo) for photo in progress(group, "The peer")} for group in groups]
    tuned = hindsight(list(guessed[0].values()))
    thresholds = {
        f"peer at {DOCUMENTED_COSINE}, as documented": DOCUMENTED_COSINE,
        f"peer tuned to {tuned:.3f}": tuned,
    }
    return {
        name: [
            [peer_outcome(photo.person, own, threshold) for photo, own in group.items()] for group in guessed
        ]
        for name, threshold in thresholds.items()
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
            "each are shown once to a gallery that has them and once to a gallery that lacks them.",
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
