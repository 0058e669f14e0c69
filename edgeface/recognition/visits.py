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
from edgeface.tuning import MAX_FACES, STEP_S, ViewSettings
from edgeface.vision.detection import Detection, is_print

_HURRIED_STEP_S = 0.055
_PORTRAIT_S = 10.0
_REPLACED, _UNCONFIRMED = "another person took their place", "not recognised after a break"
_REAL_SIGHTINGS, _REAL_S = 4, 0.5
"""An undecided track that is seen less than this was a flicker, and ends with no event."""


@dataclass(eq=False)
class _Visit:
    """A track, its evidence, and what has been announced of it."""

    number: int
    track: tracker.Track
    dossier: Dossier
    checked: Detection | None = None
    suspect_s: float = math.inf
    """Since when a named face may have been another's, with no view to say that it is not."""
    barred: str | None = None
    """A name that went to another face that was in view at the same time."""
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
        if now_s - self._stepped_s < (_HURRIED_STEP_S if hurried else STEP_S):
            return []
        self._stepped_s = now_s
        events = self.expire(now_s, time_s)
        self._track(picture, now_s)
        for visit in [one for one in self._visits if one.track.in_view]:
            self._examine(visit, picture, now_s)
            if visit.dossier.replaced and visit.status == "undecided":
                visit.dossier.void()  # Nothing was said, so the visit can go on.
            if (replaced := visit.dossier.replaced) or now_s - visit.suspect_s > self._view.leave_after_s:
                events += self._end(visit, time_s, _REPLACED if replaced else _UNCONFIRMED)
                self._examine(self._begin(visit.track.face, now_s), picture, now_s)
        # Where two faces claim one person, the surer is heard first.
        for visit in sorted(self._visits, key=lambda one: -one.dossier.verdict.confidence):
            if visit.track.in_view and visit in self._visits:
                events += self._announce(self._rejoin(visit), now_s, time_s)
        return events

    def expire(self, now_s: float, time_s: float) -> list[Event]:
        """End the visits that have not been seen for long enough. Call this while no frames come."""
        latest = sorted(self._visits, key=lambda one: -one.track.seen_s)[: 2 * MAX_FACES]
        gone = [one for one in self._visits if one not in latest or self._has_left(one, now_s)]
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
            else:
                visit.dossier.carry_over(
                    recognizer, recognizer.people.index(visit.person) if visit.person else None
                )
            visit.checked = None
        return events

    def views(self, detail: bool = False) -> list[TrackView]:
        """The visits now. `detail` adds graph nodes and the race of the spikes, at some cost."""
        return [
            self._describe(visit, detail)
            for visit in self._visits
            if visit.track.in_view or visit.status != "undecided"
        ]

    def _has_left(self, visit: _Visit, now_s: float) -> bool:
        """A decided visit waits up to twice as long for a newer face, which may prove to be the same person."""
        seen_s, wait_s = visit.track.seen_s, self._view.leave_after_s
        awaited = visit.status != "undecided" and any(
            one.status == "undecided" and one.track.in_view and 0 <= one.track.first_s - seen_s <= wait_s
            for one in self._visits
        )
        return now_s - seen_s > wait_s * (2 if awaited else 1)

    def _track(self, picture: Picture, now_s: float) -> None:
        tracks, size = [one.track for one in self._visits], (picture.width, picture.height)
        if size != self._size:
            for track in tracks:
                track.rescale(np.divide(size, self._size).astype(np.float32))
            self._size = size
        detector = self._recognizer.describer.detector
        found = self._scanner.find(detector, picture, tracks, now_s)
        least_px = 0.8 * self._view.min_face_px  # These boxes are rough.
        found = [
            face for face in found if face.size_px >= least_px and not self._zones.masked(face.centre, size)
        ]
        new = sorted(tracker.update(tracks, found, now_s), key=lambda face: -face.size_px)
        with self._watch("detect"):
            refined = [
                detector.refine(picture, rough)
                for rough in new[: max(MAX_FACES - sum(one.in_view for one in tracks), 0)]
            ]
        faces = [face for face in refined if face]
        for face in faces:
            wanted = face.size_px >= self._view.min_face_px and not self._zones.masked(face.centre, size)
            if wanted and not is_print(face, faces + [one.face for one in tracks]):
                self._begin(face, now_s)

    def _begin(self, face: Detection, now_s: float) -> _Visit:
        self._visits.append(
            _Visit(
                next(self._numbers),
                tracker.Track(face, now_s, now_s, before_s=now_s, rest=face.centre, stirred_s=now_s),
                Dossier(self._recognizer, self._watch),
            )
        )
        return self._visits[-1]

    def _examine(self, visit: _Visit, picture: Picture, now_s: float) -> None:
        track, dossier = visit.track, visit.dossier
        if track.shaken and visit.status == "known":
            visit.suspect_s = min(visit.suspect_s, now_s)
        entering = visit.status != "undecided" and bool(self._new_zones(visit, now_s))
        insist, track.shaken = track.shaken or track.returned or entering or visit.suspect_s <= now_s, False
        unchanged = visit.status != "undecided" and visit.checked is track.face and not dossier.hurried
        if not insist and (unchanged or not dossier.wants_view(now_s)):
            return
        with self._watch("detect"):
            detector = self._recognizer.describer.detector
            face = track.face if track.first_s == now_s else detector.refine(picture, track.face)
        others = [other.track.face for other in self._visits if visit.status == "undecided"]
        if face is None or face.size_px < 0.9 * self._view.min_face_px or is_print(face, others):
            track.retract()
            return
        track.face = visit.checked = face
        dossier.consider(picture, face, now_s, insist)
        if dossier.plausible_s == now_s:
            visit.suspect_s = math.inf

    def _rejoin(self, visit: _Visit) -> _Visit:
        """A new track that shows the person of a lost visit continues that visit."""
        if visit.status != "undecided" or not visit.dossier.looks:
            return visit
        for lost in self._visits:
            if lost.track.in_view or lost.track.seen_s > visit.track.first_s:
                continue
            if lost.person is not None and lost.person == self._claim(visit):
                lost.dossier, lost.suspect_s = visit.dossier, math.inf
            elif lost.person is not None or self._claim(visit) or not lost.dossier.resembles(visit.dossier):
                continue
            # Without a name it keeps its own dossier, so that reappearing gives a stranger no fresh chances.
            visit.track.first_s = lost.track.first_s
            visit.track.sightings += lost.track.sightings
            lost.track = visit.track
            self._visits.remove(visit)
            return lost
        return visit

    def _claim(self, visit: _Visit) -> str | None:
        verdict = visit.dossier.verdict
        return self._recognizer.people[verdict.leader] if verdict.status == "known" else None

    def _announce(self, visit: _Visit, now_s: float, time_s: float) -> list[Event]:
        verdict, look, recognizer = visit.dossier.verdict, visit.dossier.best(), self._recognizer
        new_zones, visit.zones = (
            self._new_zones(visit, now_s),
            self._zones.at(visit.track.face.centre, self._size),
        )
        if look:
            visit.situation = recognizer.situation(look.assessment.scores.description)
        kind: EventType | None = None
        events: list[Event] = []
        # Nothing is said of a face that has not been checked in this very frame.
        if look and visit.dossier.verified_s == now_s:
            person = self._claim(visit) if visit.status != "known" else None
            if person is not None:
                events += self._contest(visit, person, now_s, time_s)
            if (
                person is not None
                and person != visit.barred
                and all(other.person != person for other in self._visits)
            ):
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
        return [*events, self._event(kind, visit, time_s)] if kind else events

    def _contest(self, visit: _Visit, person: str, now_s: float, time_s: float) -> list[Event]:
        """The face that has a name keeps it, unless it is as still as a portrait on the wall."""
        rival = next((other for other in self._visits if other.person == person), None)
        if rival is None or person == visit.barred:
            return []
        if (
            rival.track.in_view
            and now_s - rival.track.stirred_s > _PORTRAIT_S > now_s - visit.track.stirred_s
        ):
            events = self._end(rival, time_s, SEEN_TWICE)
            self._begin(rival.track.face, now_s).barred = person
            return events
        if rival.dossier.verified_s > visit.track.first_s:
            visit.barred = person
        return []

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
