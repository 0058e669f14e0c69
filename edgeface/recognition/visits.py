"""Frame in, events out, for one camera."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from msgspec.structs import replace

from edgeface.features.gabor import STEP_PX
from edgeface.features.view import in_picture
from edgeface.picture import Picture
from edgeface.recognition import tracker
from edgeface.recognition.dossier import Dossier
from edgeface.recognition.recognizer import SEEN_TWICE, Recognizer
from edgeface.recognition.scanner import Scanner
from edgeface.recognition.stopwatch import Stopwatch
from edgeface.recognition.zones import Zones
from edgeface.records import Event, EventType, Status, TrackView, rfc3339
from edgeface.tuning import MAX_FACES, ViewSettings
from edgeface.vision.detection import Detection

_STEP_S, _HURRIED_STEP_S = 0.12, 0.055
_REAL_SIGHTINGS, _REAL_S = 4, 0.5
"""An undecided track that is seen less than this was a flicker, and ends with no event."""


@dataclass(eq=False)
class _Visit:
    """A track, its evidence, and what has been announced of it."""

    number: int
    track: tracker.Track
    dossier: Dossier
    checked: Detection | None = None
    barred: bool = False
    """Its name went to another face that was in view at the same time."""
    status: Status = "undecided"
    person: str | None = None
    confidence: float | None = None
    situation: str | None = None
    tags: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    entered_s: dict[str, float] = field(default_factory=dict)
    """When the visit was last in each zone, so that wavering on a border is one entry."""

    @property
    def reason(self) -> str | None:
        if self.status != "undecided":
            return None
        return SEEN_TWICE if self.dossier.verdict.status == "known" else self.dossier.verdict.reason


class Visits:
    """Follows the faces at one camera and says when each is named, is unknown, or leaves.

    `now_s` is any clock that never goes back, and times all decisions. `time_s` is Unix time, and only
    labels events. One thread at a time may use an instance.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        camera: str,
        view: ViewSettings | None = None,
        track_ids: Iterator[int] | None = None,
    ) -> None:
        self._recognizer, self._camera, self._view = recognizer, camera, view or ViewSettings()
        self._numbers, self._watch = track_ids or count(1), Stopwatch()
        self._zones = Zones(self._view)
        self._scanner = Scanner(self._zones, self._view.min_face_px, self._watch)
        self._visits: list[_Visit] = []
        self._size, self._frame, self._stepped_s = (0, 0), 0, -math.inf

    @property
    def undecided(self) -> bool:
        return any(
            one.track.in_view and (one.status == "undecided" or one.dossier.hurried) for one in self._visits
        )

    @property
    def stage_s(self) -> dict[str, float]:
        """Seconds spent so far, by stage."""
        return self._watch.seconds

    def update(self, picture: Picture, frame: int, now_s: float, time_s: float) -> list[Event]:
        """Take one frame. Those that come sooner than they are needed cost nothing."""
        self._frame = frame
        hurried = any(one.track.in_view and one.dossier.hurried for one in self._visits)
        if now_s - self._stepped_s < (_HURRIED_STEP_S if hurried else _STEP_S):
            return []
        self._stepped_s = now_s
        events = self.expire(now_s, time_s)
        self._track(picture, now_s)
        for visit in [one for one in self._visits if one.track.in_view]:
            self._examine(visit, picture, now_s)
            if visit.dossier.replaced:
                events += self._end(visit, time_s, "another person took their place")
                self._examine(self._begin(visit.track.face, now_s), picture, now_s)
        # Where two faces claim one person, the surer is heard first.
        for visit in sorted(self._visits, key=lambda one: -one.dossier.verdict.confidence):
            if visit.track.in_view and visit in self._visits:
                events += self._announce(self._rejoin(visit), now_s, time_s)
        return events

    def expire(self, now_s: float, time_s: float) -> list[Event]:
        """End the visits that have not been seen for long enough. Call this while no frames come."""
        gone = [one for one in self._visits if now_s - one.track.seen_s > self._view.leave_after_s]
        return [event for visit in gone for event in self._end(visit, time_s)]

    def close(self, time_s: float) -> list[Event]:
        """The stream ended."""
        return [event for visit in list(self._visits) for event in self._end(visit, time_s)]

    def swap(self, recognizer: Recognizer, time_s: float) -> list[Event]:
        """Go on with a new bundle. The visit of someone who is not in it ends, and not even that event names them."""
        self._recognizer, events = recognizer, []
        for visit in list(self._visits):
            if visit.person is not None and visit.person not in recognizer.people:
                visit.person, visit.confidence, visit.tags = None, None, ()
                events += self._end(visit, time_s, "no longer enrolled")
            elif visit.person is not None:
                visit.dossier.carry_over(recognizer, recognizer.people.index(visit.person))
            else:
                visit.dossier = Dossier(recognizer, self._watch)
            visit.checked = None
        return events

    def views(self, detail: bool = False) -> list[TrackView]:
        """The visits now. `detail` adds graph nodes and the race of the spikes, at some cost."""
        return [
            self._describe(visit, detail)
            for visit in self._visits
            if visit.track.in_view or visit.status != "undecided"
        ]

    def _track(self, picture: Picture, now_s: float) -> None:
        tracks, size = [one.track for one in self._visits], (picture.width, picture.height)
        if size != self._size:
            for track in tracks:
                track.rescale(np.divide(size, self._size).astype(np.float32))
            self._size = size
        detector = self._recognizer.describer.detector
        found = self._scanner.find(detector, picture, tracks, now_s)
        found = [face for face in found if not self._zones.masked(face.centre, size)]
        for rough in sorted(tracker.update(tracks, found, now_s), key=lambda face: -face.size_px):
            if len(self._visits) < MAX_FACES and rough.size_px >= 0.8 * self._view.min_face_px:
                with self._watch("detect"):
                    face = detector.refine(picture, rough)
                if (
                    face
                    and face.size_px >= self._view.min_face_px
                    and not self._zones.masked(face.centre, size)
                ):
                    self._begin(face, now_s)

    def _begin(self, face: Detection, now_s: float) -> _Visit:
        self._visits.append(
            _Visit(
                next(self._numbers), tracker.Track(face, now_s, now_s), Dossier(self._recognizer, self._watch)
            )
        )
        return self._visits[-1]

    def _examine(self, visit: _Visit, picture: Picture, now_s: float) -> None:
        track, dossier = visit.track, visit.dossier
        insist = track.shaken or (visit.status != "undecided" and bool(self._new_zones(visit, now_s)))
        unchanged = visit.status != "undecided" and visit.checked is track.face and not dossier.hurried
        if unchanged or not (insist or dossier.wants_view(now_s)):
            return
        with self._watch("detect"):
            face = (
                track.face
                if track.sightings == 1
                else self._recognizer.describer.detector.refine(picture, track.face)
            )
        if face:
            track.face, track.shaken, visit.checked = face, False, face
            dossier.consider(picture, face, now_s, insist)

    def _rejoin(self, visit: _Visit) -> _Visit:
        """A new track that shows the person of a lost visit continues that visit."""
        verdict = visit.dossier.verdict
        if visit.status != "undecided" or verdict.status == "undecided":
            return visit
        person = self._recognizer.people[verdict.leader] if verdict.status == "known" else None
        for lost in self._visits:
            apart = not lost.track.in_view and lost.track.seen_s <= visit.track.first_s
            if (
                apart
                and lost.status == verdict.status
                and lost.person == person
                and (person or lost.dossier.resembles(visit.dossier))
            ):
                visit.track.first_s = lost.track.first_s
                lost.track, lost.dossier = visit.track, visit.dossier
                self._visits.remove(visit)
                return lost
        return visit

    def _announce(self, visit: _Visit, now_s: float, time_s: float) -> list[Event]:
        verdict, look, recognizer = visit.dossier.verdict, visit.dossier.best(), self._recognizer
        new_zones, visit.zones = (
            self._new_zones(visit, now_s),
            self._zones.at(visit.track.face.centre, self._size),
        )
        if look:
            visit.situation = recognizer.situation(look.assessment.scores.description)
        kind: EventType | None = None
        if visit.dossier.verified_s < now_s:
            pass  # Nothing is said of a face that has not been checked in this very frame.
        elif look and verdict.status == "known" and visit.status != "known":
            person = recognizer.people[verdict.leader]
            rivals = [other for other in self._visits if other.person == person]
            visit.barred |= any(other.dossier.verified_s > visit.track.first_s for other in rivals)
            if not rivals and not visit.barred:
                visit.status, visit.person, visit.confidence = "known", person, round(verdict.confidence, 6)
                visit.tags, kind = (
                    recognizer.scorer.tags(look.assessment.scores, verdict.leader),
                    "identified",
                )
        elif verdict.status == "unknown" and visit.status == "undecided":
            visit.status, kind = "unknown", "unknown"
        elif new_zones and visit.status != "undecided":
            kind = "entered"
        visit.entered_s |= {zone: now_s for zone in visit.zones if kind or zone not in new_zones}
        return [self._event(kind, visit, time_s)] if kind else []

    def _new_zones(self, visit: _Visit, now_s: float) -> list[str]:
        zones = self._zones.at(visit.track.face.centre, self._size)
        return [
            zone for zone in zones if now_s - visit.entered_s.get(zone, -math.inf) > self._view.leave_after_s
        ]

    def _end(self, visit: _Visit, time_s: float, cause: str | None = None) -> list[Event]:
        self._visits.remove(visit)
        duration_s = visit.track.seen_s - visit.track.first_s
        if visit.status == "undecided" and (visit.track.sightings < _REAL_SIGHTINGS or duration_s < _REAL_S):
            return []
        event = self._event("left", visit, time_s)
        return [
            replace(
                event, outcome=visit.status, duration_s=round(duration_s, 3), reason=visit.reason or cause
            )
        ]

    def _event(self, kind: EventType, visit: _Visit, time_s: float) -> Event:
        return Event(
            type=kind,
            camera=self._camera,
            track=visit.number,
            frame=self._frame,
            time=rfc3339(time_s),
            person=visit.person,
            confidence=visit.confidence,
            box=visit.track.face.whole_box,
            zones=visit.zones,
            situation=visit.situation,
            tags=visit.tags,
        )

    def _describe(self, visit: _Visit, detail: bool) -> TrackView:
        look, scorer = visit.dossier.best(), self._recognizer.scorer
        view = TrackView(
            camera=self._camera,
            track=visit.number,
            box=visit.track.face.whole_box,
            status=visit.status,
            person=visit.person,
            confidence=visit.confidence,
            zones=visit.zones,
            situation=visit.situation,
            reason=visit.reason,
            candidates=scorer.candidates(visit.dossier.ratios()) if look else (),
        )
        if not (detail and look and (graph := look.assessment.scores.description.landmarked)):
            return view
        # The graph was matched in an earlier frame, and moves with the box.
        then, now = look.assessment.scores.description.detection, visit.track.face
        nodes = (
            in_picture(graph.positions * STEP_PX, then.points) - then.centre
        ) * now.size_px / then.size_px + now.centre
        race = scorer.race(look.assessment.scores, [candidate.person for candidate in view.candidates])
        return replace(view, nodes=tuple((round(x, 1), round(y, 1)) for x, y in nodes.tolist()), race=race)
