"""Which detection continues which track. This knows boxes and seconds, and nothing of identity."""

from dataclasses import dataclass, field

import numpy as np

from edgeface.picture import Floats
from edgeface.vision.detection import Detection, overlap

_REACH = 0.6
"""How far a face may be from its predicted place, in face sizes; it grows with the time unseen."""
_REACH_PER_S = 1.5
_SIZE_RATIO = 1.7
_COAST_S = 0.4
_JUMP, _SIZE_JUMP = 0.35, 1.4
_GAP_S = 0.3
_STIR = 0.15


@dataclass(eq=False)
class Track:
    """`in_view` while the latest search found it. `shaken` after anything that might hide a change of person.

    `returned` when it was found after a miss, and `stirred_s` when it last moved from its `rest`.
    """

    face: Detection
    first_s: float
    seen_s: float
    velocity: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    sightings: int = 1
    in_view: bool = True
    shaken: bool = False
    returned: bool = False
    before_s: float = 0.0
    rest: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    stirred_s: float = 0.0

    def retract(self) -> None:
        """The latest sighting did not hold up."""
        self.in_view, self.seen_s, self.sightings = False, self.before_s, self.sightings - 1

    def predicted(self, now_s: float) -> Detection:
        shift = self.velocity * np.float32(min(now_s - self.seen_s, _COAST_S))
        box = np.concatenate([self.face.box[:2] + shift, self.face.box[2:]])
        return Detection(box, self.face.points + shift, self.face.score)

    def distance(self, face: Detection, now_s: float) -> float:
        """From the predicted place, in face sizes."""
        return float(np.hypot(*(face.centre - self.predicted(now_s).centre))) / self.face.size_px

    def reaches(self, face: Detection, now_s: float) -> bool:
        alike = 1 / _SIZE_RATIO < face.size_px / self.face.size_px < _SIZE_RATIO
        return alike and self.distance(face, now_s) < _REACH + _REACH_PER_S * min(now_s - self.seen_s, 1)

    def rescale(self, factors: Floats) -> None:
        """The picture changed size."""
        self.face = Detection(
            self.face.box * np.tile(factors, 2), self.face.points * factors, self.face.score
        )
        self.velocity, self.shaken = self.velocity * factors, True


def update(tracks: list[Track], faces: list[Detection], now_s: float) -> list[Detection]:
    """Continue each track with its nearest face, those in view first. Returns the faces that are left."""
    pairs = [
        (not track.in_view, track.distance(face, now_s), row, column)
        for row, track in enumerate(tracks)
        for column, face in enumerate(faces)
        if track.reaches(face, now_s)
    ]
    continued: dict[int, int] = {}
    for was_lost, distance, row, column in sorted(pairs):
        if row not in continued and column not in continued.values():
            continued[row] = column
            track, face = tracks[row], faces[column]
            step = (face.centre - track.face.centre) / np.float32(max(now_s - track.seen_s, 0.03))
            track.velocity = np.asarray((track.velocity + step) / 2, np.float32)
            track.shaken |= (was_lost and now_s - track.seen_s > _GAP_S) or distance > _JUMP
            track.shaken |= not 1 / _SIZE_JUMP < face.size_px / track.face.size_px < _SIZE_JUMP
            track.returned, track.before_s = was_lost, track.seen_s
            if np.hypot(*(face.centre - track.rest)) > _STIR * face.size_px:
                track.rest, track.stirred_s = face.centre, now_s
            track.face, track.seen_s, track.sightings = face, now_s, track.sightings + 1
    for row, track in enumerate(tracks):
        track.in_view = row in continued
        met = (other for other in tracks if other is not track and other.seen_s >= track.first_s)
        track.shaken |= any(overlap(track.face.box, other.face.box) > 0.05 for other in met)
    return [face for column, face in enumerate(faces) if column not in continued.values()]
