"""The evidence about one track: a few looks at its best and most different views.

Successive frames say nearly the same thing, so looks are averaged, never added. Each look is held to
a share of the false-name rate, and the shares of late looks shrink to a small sum, so a stranger gains
almost nothing by staying.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from edgeface.matching import evidence
from edgeface.matching.bunch import unit
from edgeface.picture import Floats, Picture
from edgeface.recognition.recognizer import Assessment, Recognizer
from edgeface.recognition.stopwatch import Stopwatch
from edgeface.vision import quality
from edgeface.vision.detection import Detection
from edgeface.vision.quality import Grade, Quality

_LOOKS = 4
_GRADE_SHARES: dict[Grade, float] = {"clear": 0.9, "turned": 0.05, "poor": 0.05}
_GRADE_WEIGHTS: dict[Grade, float] = {"clear": 1.0, "turned": 0.2, "poor": 0.1}
_FIRST_PART, _LATE_PARTS = 0.45, 0.05
_BETTER, _MUCH_BETTER = 1.3, 1.8
"""The gain in merit that earns another look, at a face in doubt and at one that is surely a stranger's."""
_AS_GOOD = 1 / 1.2
# Cosines between the cheapest embeddings of two views.
_NOVEL, _SAME, _OTHER = 0.75, 0.55, 0.33
_SAME_POSE = 0.3
_SUPPORT = 2.0
"""A log-likelihood ratio that says something either way."""
_LOOK_PERIOD_S, _CHECK_PERIOD_S = 0.25, 0.75
_STRANGER_WAIT_S = 0.7
"""How long a face is in clear view before it is called unknown."""
_SURELY_STRANGER_ODDS = 0.02
_UNSEEN = evidence.Verdict("undecided", 0, 0.0, "not seen for long enough")


def share_of_look(grade: Grade, earlier: int) -> float:
    """The share of the false-name rate that a look is held to, after `earlier` looks of its grade.

    In simulation, a running average of four looks gives a stranger at most about twice the chance that one
    does: looks that agree are one chance, and looks that differ cancel out. So the first four get under half.
    """
    late = earlier - _LOOKS + 1
    return _GRADE_SHARES[grade] * (_LATE_PARTS / (late * (late + 1)) if late > 0 else _FIRST_PART)


@dataclass(frozen=True, eq=False)
class Look:
    assessment: Assessment
    threshold: float
    signature: Floats
    quality: Quality

    @property
    def weight(self) -> float:
        return _GRADE_WEIGHTS[self.quality.grade] * self.quality.merit**4 + 1e-9


@dataclass(frozen=True)
class _View:
    picture: Picture
    face: Detection
    quality: Quality
    glance: Floats
    normalised: Floats
    signature: Floats
    likeness: float


class Dossier:
    """`verdict` is what the track may be announced as. Once that is a name, only `replaced` can follow."""

    def __init__(self, recognizer: Recognizer, watch: Stopwatch) -> None:
        self._recognizer, self._watch = recognizer, watch
        self.looks: list[Look] = []
        self.verdict = _UNSEEN
        self.verified_s = -np.inf
        """When the track last showed, beyond doubt, the face that its looks are of."""
        self.plausible_s = -np.inf
        """When it last showed a face that is likely to be that one."""
        self.replaced = False
        """Two views in a row showed one other person."""
        self._attempts: Counter[Grade] = Counter()
        self._pending: int | None = None
        self._dismissed = False
        self._former: list[Floats] = []
        """The signatures of the looks that a new bundle voided."""
        self._doubt: Floats | None = None
        self._glanced_s = self._looked_s = -np.inf
        self._clear_s, self._was_clear_s = 0.0, -np.inf

    @property
    def hurried(self) -> bool:
        """A name or a doubt waits for the next frame."""
        return self._pending is not None or self._doubt is not None

    def wants_view(self, now_s: float) -> bool:
        searching = self.verdict.status == "undecided" and not any(
            look.quality.grade == "clear" for look in self.looks
        )
        return self.hurried or searching or self._due(now_s)

    def consider(self, picture: Picture, face: Detection, now_s: float, insist: bool = False) -> None:
        """Take in a view, spending on it only what it is worth. `insist` checks who it is in any case."""
        seen = quality.measure(picture, face)
        gain = _MUCH_BETTER if self._dismissed else _BETTER
        better = seen.merit > gain * max((look.quality.merit for look in self.looks), default=0)
        better |= seen.grade == "clear" and all(look.quality.grade != "clear" for look in self.looks)
        if seen.grade == "clear":
            self._clear_s += (
                min(now_s - self._was_clear_s, 2 * _LOOK_PERIOD_S) if self._was_clear_s > -np.inf else 0
            )
        self._was_clear_s = now_s if seen.grade == "clear" else -np.inf
        if not seen.usable:
            self._pending = self._doubt = None
            self._glanced_s = now_s
            if not self.looks and self.verdict.status == "undecided":
                self.verdict = evidence.Verdict("undecided", 0, 0.0, seen.flaw)
            return
        if not (insist or self.hurried or self._due(now_s) or (better and self.verdict.status != "known")):
            return
        view = self._glance(picture, face, seen, now_s)
        if self._recheck(view, insist, now_s) if self.verdict.status == "known" else self._unlike(view):
            self.replaced = self._doubt is not None and float(self._doubt @ view.signature) > _SAME
            self._doubt = view.signature
            self._strike()
            return
        self._doubt = None
        if self._pending is not None:
            self._confirm(view, self._pending, now_s)
        elif self.verdict.status != "known":
            self._gather(view, better, now_s)

    def resembles(self, other: "Dossier") -> bool:
        own = self._former + [look.signature for look in self.looks]
        return any(float(signature @ look.signature) > _SAME for signature in own for look in other.looks)

    def ratios(self) -> Floats:
        """Each person's log-likelihood ratio over all looks."""
        ratios = [look.assessment.evidence.ratios for look in self.looks]
        return np.asarray(
            np.average(ratios, axis=0, weights=[look.weight for look in self.looks]), np.float32
        )

    def best(self) -> Look | None:
        return max(self.looks, key=lambda look: look.weight, default=None)

    def void(self) -> None:
        """Drop the evidence. The shares that its looks used stay spent."""
        self.looks, self._former, self._pending, self._doubt = [], [], None, None
        self._glanced_s = self._looked_s = self._was_clear_s = -np.inf
        self.verdict, self._clear_s = _UNSEEN, 0.0
        self.replaced = self._dismissed = False

    def carry_over(self, recognizer: Recognizer, person: int | None) -> None:
        """Void the evidence, and go on with a gallery in which a known track's person has this index."""
        verdict, former = self.verdict, [look.signature for look in self.looks] or self._former
        self.void()
        self._recognizer, self._former = recognizer, former
        if person is not None:
            self.verdict = replace(verdict, leader=person)

    def _due(self, now_s: float) -> bool:
        return now_s - self._glanced_s >= (
            _LOOK_PERIOD_S if self.verdict.status == "undecided" else _CHECK_PERIOD_S
        )

    def _glance(self, picture: Picture, face: Detection, seen: Quality, now_s: float) -> _View:
        self._glanced_s, describer = now_s, self._recognizer.describer
        with self._watch("embed"):
            glance = describer.glance(picture, face)
        normalised = self._recognizer.scorer.normalise(describer.cheapest, glance)
        signature = unit(normalised)
        likeness = max((float(look.signature @ signature) for look in self.looks), default=0.0)
        return _View(picture, face, seen, glance, normalised, signature, likeness)

    def _supports(self, view: _View, person: int) -> bool:
        cheapest = self._recognizer.describer.cheapest
        return (
            self._recognizer.scorer.ratio_for(person, cheapest, view.normalised, view.quality.grade)
            > _SUPPORT
        )

    def _unlike(self, view: _View) -> bool:
        """Only a clear view can show that this is someone else, and a turn of the head must not pass for that."""
        poses = [look.quality.yaw for look in self.looks if look.quality.grade == "clear"]
        comparable = any(abs(yaw - view.quality.yaw) < _SAME_POSE for yaw in poses)
        return view.quality.grade == "clear" and comparable and view.likeness < _OTHER

    def _recheck(self, view: _View, insist: bool, now_s: float) -> bool:
        """Whether a view speaks against the name. If it speaks for it, the track is `plausible` or even `verified`."""
        person, clear = self.verdict.leader, view.quality.grade == "clear"
        if view.likeness > _SAME and (view.likeness > _NOVEL or self._supports(view, person)):
            self.verified_s = self.plausible_s = now_s
            return False
        if not (clear or insist) or (now_s - self._looked_s < 2 * _LOOK_PERIOD_S and self._doubt is None):
            return False
        look, self._looked_s = self._look(view, counted=False), now_s
        ratio = float(look.assessment.evidence.ratios[person])
        if ratio >= look.threshold:
            self.verified_s = now_s
            self._keep(look)
        if ratio > _SUPPORT:
            self.plausible_s = now_s
        return clear and ratio < (_SUPPORT if self._unlike(view) else -_SUPPORT)

    def _gather(self, view: _View, better: bool, now_s: float) -> None:
        clear = view.quality.grade == "clear"
        if view.likeness > _OTHER:
            self.verified_s = self.plausible_s = now_s
        ripe = clear and self._clear_s >= _STRANGER_WAIT_S and self.verdict.status == "undecided"
        rested = now_s - self._looked_s >= _LOOK_PERIOD_S * self._attempts[view.quality.grade]
        novel = view.likeness < _NOVEL and all(
            view.quality.merit > _AS_GOOD * look.quality.merit for look in self.looks
        )
        # One view may be a resident's worst, so a doubtful stranger gets a second.
        second = ripe and not self._dismissed and sum(one.quality.grade == "clear" for one in self.looks) < 2
        if better or second or (novel and rested):
            self._keep(self._look(view))
            self._looked_s = now_s
        pooled = self._pooled()
        self._dismissed = (
            pooled.status == "unknown" and evidence.resident_odds(self.ratios()) < _SURELY_STRANGER_ODDS
        )
        if pooled.status == "known":
            self._pending = pooled.leader
        elif pooled.status == "unknown" and ripe:
            self.verdict, self.verified_s, self.plausible_s = pooled, now_s, now_s
        elif self.verdict.status == "undecided":
            self.verdict = evidence.Verdict("undecided", pooled.leader, 0.0, pooled.reason or _UNSEEN.reason)

    def _confirm(self, view: _View, person: int, now_s: float) -> None:
        """A name needs two frames in a row that agree. The look that a frame disagrees with is struck out."""
        if not (view.likeness > _SAME and self._supports(view, person)):
            look = self._look(view)
            if look.assessment.evidence.ratios[person] <= 0:
                self._strike()
                self._keep(look)
                return
            self._keep(look)
        pooled, self._pending = self._pooled(), None
        if pooled.status == "known" and pooled.leader == person:
            self.verdict, self.verified_s, self.plausible_s = pooled, now_s, now_s

    def _strike(self) -> None:
        """Drop the name that waits, and the look that spoke most for it."""
        if (person := self._pending) is not None:
            self.looks.remove(max(self.looks, key=lambda one: one.assessment.evidence.ratios[person]))
            self._pending = None

    def _look(self, view: _View, counted: bool = True) -> Look:
        """A look that only checks a name that is already given is not `counted` against its grade's share."""
        grade, recognizer = view.quality.grade, self._recognizer
        share = share_of_look(grade, self._attempts[grade] if counted else 0)
        self._attempts[grade] += counted
        description = recognizer.describer.describe(
            view.picture, view.face, glance=view.glance, watch=self._watch
        )
        assessment = recognizer.assess(view.picture, description, share, self._watch)
        return Look(
            assessment, recognizer.threshold(assessment.evidence, share), view.signature, view.quality
        )

    def _keep(self, look: Look) -> None:
        """The worst earlier view gives way: choosing by score would favour a stranger's lucky frames."""
        self.looks = [*sorted(self.looks, key=lambda one: -one.weight)[: _LOOKS - 1], look]

    def _pooled(self) -> evidence.Verdict:
        threshold = np.average(
            [look.threshold for look in self.looks], weights=[look.weight for look in self.looks]
        )
        best = self.best()
        assert best
        return evidence.judge(self.ratios(), float(threshold), best.quality.flaw)
