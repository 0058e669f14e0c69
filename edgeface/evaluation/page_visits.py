"""The accuracy page's section on visits in video."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from edgeface.evaluation.bench import progress
from edgeface.evaluation.clips import Clip, Portrait, walk_ins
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
from edgeface.evaluation.peers import DOCUMENTED_COSINE, PlainPeer, TunedPeer
from edgeface.evaluation.protocols import Photo, select
from edgeface.evaluation.rehearsal import recalling, watch, watch_peer
from edgeface.evaluation.report import Cell, Section, Table, Target, at_least, at_most, count, percent
from edgeface.evaluation.study import Study

_FRAME_PX, _FACE_PX, _STAY_S = (320, 256), (56.0, 112.0), 2.0
_MORE_STRANGERS = 625
_OTHERS_EVERY, _PLAIN_EVERY = 4, 25
_TURNS = (
    (-60, -45, -30, -15, 0, 0),
    (60, 45, 30, 15, 0, 0),
    (-30, -15, 0, 15, 30),
    (45, 30, 15, 0, -15, -30),
)
_CFP, _POINTING, _STRANGERS = "cfp-open", "pointing-turn", "strangers"
_TUNED_PEER, _PLAIN_PEER = "tracking peer", "plain peer"

_Key = tuple[str, int, str]
"""System, size of gallery, and kind of visitor."""


@dataclass
class _Log:
    outcomes: defaultdict[_Key, list[Outcome]] = field(default_factory=lambda: defaultdict(list))
    guesses: defaultdict[_Key, list[tuple[str, list[Guess]]]] = field(
        default_factory=lambda: defaultdict(list)
    )


def visits(study: Study) -> Section:
    cfp, pointing = study.protocol(_CFP), study.protocol(_POINTING)
    homes = {
        _CFP: {size: Homes(study, cfp.gallery, size) for size in SIZES},
        _POINTING: {size: Homes(study, pointing.gallery, size, cfp.gallery) for size in SIZES},
        _STRANGERS: {
            size: Homes(study, select(study.photos("london"), "neutral_front"), size) for size in SIZES
        },
    }
    extra = study.strangers[:: max(len(study.strangers) // _MORE_STRANGERS, 1)]
    turns = _turns([photo for own in pointing.probes.values() for photo in own])
    guests = [(_CFP, [photo]) for photo in cfp.main_probes] + [(_POINTING, views) for views in turns]
    log, with_peers = _Log(), len(guests)
    for seed, (source, views) in enumerate(
        progress(guests + [(_STRANGERS, [one]) for one in extra], "Visits")
    ):
        systems = list(SYSTEMS) if source == _POINTING or seed % _OTHERS_EVERY == 0 else [DEFAULT]
        if seed < with_peers:
            systems += [_TUNED_PEER] if seed % _PLAIN_EVERY else [_TUNED_PEER, _PLAIN_PEER]
        kind = source if homes[source][SIZES[0]].has(views[0].person) else _STRANGERS
        _play(study, log, _clip(study, views, seed), views[0], kind, homes[source], systems)
    rows, tuned = _rows(log)
    return Section(
        "Names on visits",
        _targets(log, tuned),
        [
            f"Each visit is a generated clip of {_STAY_S:g} s, at 15 frames a second, in which a face "
            f"approaches from {_FACE_PX[0]:g} to {_FACE_PX[1]:g} px, through sensor noise and H.264. A "
            "cfp-open visitor is one frontal photo that sways. A pointing-turn visitor turns their head "
            "through photos from another sitting, and that gallery is filled up with cfp-open's residents. "
            f"Strangers come from both sets and from {len(extra)} UTKFace photos, which meet London's "
            "sitters as above. All of them count as clearly seen, even where the photo is poor. Real visits "
            "vary more than these.",
            "The tracking peer embeds a track up to six times and names it when the mean passes its "
            "threshold. The plain peer names every face in every frame, and is charged only with distinct "
            "names. Neither reports strangers. Tuned thresholds are chosen in hindsight on these very "
            f"strangers. To save time, `embedded` and the single channels see one in {_OTHERS_EVERY} of the "
            f"frontal visits, and the plain peer one in {_PLAIN_EVERY}. The peers see only those two sets' "
            "strangers.",
            Table(
                [
                    "enrolled",
                    "system",
                    "strangers named",
                    "named once, cfp-open",
                    "pointing-turn",
                    "residents misnamed",
                    "strangers reported once",
                ],
                rows,
                digits=2,
            ),
            "Seconds from the first frame of a frontal face to the event, for the visits that have one:",
            _delays(log),
        ],
    )


def _turns(photos: Sequence[Photo]) -> list[list[Photo]]:
    """Each person's head turns, as the photos to show in order."""
    by_pan = {(photo.person, int(re.findall(r"[+-]\d+", photo.label)[-1])): photo for photo in photos}
    people = sorted({person for person, _ in by_pan})
    return [[by_pan[person, pan] for pan in turn] for person in people for turn in _TURNS]


def _clip(study: Study, views: Sequence[Photo], seed: int) -> Clip:
    """Where the detector finds no face in a photo, the face is taken to fill it."""
    portraits = []
    for photo in views:
        face = study.bench().face(photo, picture := study.bench().picture(photo))
        portraits.append(
            Portrait(
                picture, face.box if face else np.array([0, 0, picture.width, picture.height], np.float32)
            )
        )
    clip = walk_ins(
        [(views[0].person, portraits)], seed=seed, size=_FRAME_PX, stay_s=(_STAY_S, _STAY_S), gap_s=0
    )
    return replace(clip, visits=[replace(clip.visits[0], size_px=_FACE_PX)])


def _play(
    study: Study, log: _Log, clip: Clip, photo: Photo, kind: str, homes: dict[int, Homes], systems: list[str]
) -> None:
    frames = list(clip.decoded())
    with recalling(study.rig("opencv").describer), recalling(study.rig("embedded").describer):
        for name, size in product([name for name in systems if name in SYSTEMS], homes):
            nets, channels = SYSTEMS[name]
            outcome = Outcome(photo.person)
            if household := homes[size].household(study.rig(nets), photo):
                outcome = watch(study.rig(nets).recognizer(household, channels, photo.person), clip, frames)
            log.outcomes[name, size, kind].append(outcome)
    for name in [name for name in systems if name not in SYSTEMS]:
        sightings = watch_peer((PlainPeer if name == _PLAIN_PEER else TunedPeer)(study.peer_nets), frames)
        for size, own in homes.items():
            guesses = [Guess(*own.guess(photo, face.embedding), face.track) for face in sightings]
            log.guesses[name, size, kind].append((photo.person, guesses))


def _rows(log: _Log) -> tuple[list[list[Cell]], dict[int, dict[str, list[Outcome]]]]:
    """The table, and the tuned peer's outcomes by size and kind."""
    rows: list[list[Cell]] = []
    tuned, kinds = {}, (_STRANGERS, _CFP, _POINTING)
    for size in SIZES:
        systems = {name: {kind: log.outcomes[name, size, kind] for kind in kinds} for name in SYSTEMS}
        threshold = hindsight([own for _, own in log.guesses[_TUNED_PEER, size, _STRANGERS]])
        for peer, at in [
            (_PLAIN_PEER, DOCUMENTED_COSINE),
            (_TUNED_PEER, DOCUMENTED_COSINE),
            (_TUNED_PEER, threshold),
        ]:
            label = (
                f"{peer} at {at}, as documented" if at == DOCUMENTED_COSINE else f"{peer} tuned to {at:.3f}"
            )
            systems[label] = {
                kind: [peer_outcome(*one, at) for one in log.guesses[peer, size, kind]] for kind in kinds
            }
        tuned[size] = systems[label]
        for name, own in systems.items():
            named = [named_once(own[kind]).text() for kind in kinds[1:]]
            reported = reported_once(own[_STRANGERS]).text() if name in SYSTEMS else "-"
            rows.append(
                [
                    str(size),
                    name,
                    misnamed(own[_STRANGERS]),
                    *named,
                    count(misnamed(own[_CFP] + own[_POINTING])),
                    reported,
                ]
            )
    return rows, tuned


def _targets(log: _Log, tuned: dict[int, dict[str, list[Outcome]]]) -> list[Target]:
    targets = [
        at_most(
            f"stranger visits named, {size} enrolled", RATE, misnamed(log.outcomes[DEFAULT, size, _STRANGERS])
        )
        for size in SIZES
    ]
    others = [
        misnamed(log.outcomes[name, size, _STRANGERS])
        for name in SYSTEMS
        if name != DEFAULT
        for size in SIZES
    ]
    targets.append(
        at_most("the same at worst, `embedded` or one channel", RATE, max(others, key=lambda one: one.value))
    )
    for kind in (_CFP, _POINTING):
        for size in SIZES:
            ours, peers = named_once(log.outcomes[DEFAULT, size, kind]), named_once(tuned[size][kind])
            goal = f"97 or more, and the tuned peer's {percent(peers)}"
            targets.append(
                Target(
                    f"{kind} visits named once, {size} enrolled",
                    goal,
                    ours.text(),
                    ours.value >= max(0.97, peers.value),
                )
            )
    for size in SIZES:
        reported = reported_once(log.outcomes[DEFAULT, size, _STRANGERS])
        targets.append(at_least(f"stranger visits reported once, {size} enrolled", 0.95, reported))
    for what, goal_s, delays in zip(
        ("name a resident", "report a stranger"), (0.3, 1.5), _delays_s(log, DEFAULT, SIZES[-1]), strict=True
    ):
        median = float(np.median(delays)) if delays else np.inf
        measured = (
            f"{median:.2f} s; {100 * np.mean(np.array(delays) <= goal_s):.0f}% are within it"
            if delays
            else "-"
        )
        targets.append(
            Target(
                f"median time to {what}, {SIZES[-1]} enrolled",
                f"{goal_s} s or less",
                measured,
                median <= goal_s,
            )
        )
    return targets


def _delays_s(log: _Log, name: str, size: int) -> tuple[list[float], list[float]]:
    named = [one.named_s for one in log.outcomes[name, size, _CFP] if one.names]
    return named, [one.unknown_s for one in log.outcomes[name, size, _STRANGERS] if one.unknowns]


def _delays(log: _Log) -> Table:
    rows: list[list[Cell]] = []
    for name, size in [(name, size) for name in list(SYSTEMS)[:2] for size in SIZES]:
        cells = [
            f"{np.quantile(own, part):.2f}" if own else "-"
            for own in _delays_s(log, name, size)
            for part in (0.5, 0.95)
        ]
        rows.append([name, str(size), *cells])
    return Table(
        [
            "system",
            "enrolled",
            "`identified`, median",
            "95th percentile",
            "`unknown`, median",
            "95th percentile",
        ],
        rows,
    )
