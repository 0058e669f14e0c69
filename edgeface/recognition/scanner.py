"""Where the detector looks in a camera's picture: at what moved, round known faces, and now and then everywhere."""

import math

from edgeface.picture import Picture
from edgeface.recognition.stopwatch import Stopwatch
from edgeface.recognition.tracker import Track
from edgeface.recognition.zones import Zones
from edgeface.vision import motion
from edgeface.vision.detection import SMALLEST_FACE_PX, Detection, Detector, Window, distinct

_QUICK_SCAN_PIXELS = 192 * 144
_FINE_PERIOD_S = 1.0
_WHOLE_PERIOD_S = 10.0
_ROUGH_SCORE = 0.5
_FOLLOWED_FACE_PX, _FOLLOWED_WINDOW_PX = 32, 64
_MARGIN = 0.08
"""Round a moving region, of the picture's height: a face may show only its edge's movement."""


class Scanner:
    """A quick scan covers what moved at a size that keeps its cost fixed. A fine one follows for small faces."""

    def __init__(self, zones: Zones, min_face_px: int, watch: Stopwatch) -> None:
        self._gate = motion.MotionGate(zones.watched(motion.COLUMNS, motion.ROWS))
        self._fine_scale, self._watch = SMALLEST_FACE_PX / min_face_px, watch
        self._unscanned: Window | None = None
        self._fine_s = self._whole_s = -math.inf

    def find(
        self, detector: Detector, picture: Picture, tracks: list[Track], now_s: float
    ) -> list[Detection]:
        """The faces in the picture, roughly placed. A track where nothing changed keeps its very detection."""
        with self._watch("gate"):
            moved = self._gate.changed(picture.y)
        still = [track.face for track in tracks if track.in_view and not _touches(moved, track.face)]
        with self._watch("detect"):
            found = distinct(still + self._scan(detector, picture, moved, now_s))
            for track in tracks:
                if moved and not any(track.distance(face, now_s) < 0.5 for face in found):
                    near = track.predicted(now_s)
                    found += detector.follow(
                        picture, near, _FOLLOWED_FACE_PX, _FOLLOWED_WINDOW_PX, _ROUGH_SCORE
                    )
            return distinct(found)

    def _scan(
        self, detector: Detector, picture: Picture, moved: Window | None, now_s: float
    ) -> list[Detection]:
        found: list[Detection] = []
        whole = (0, 0, picture.width, picture.height)
        if now_s - self._whole_s >= _WHOLE_PERIOD_S:
            moved, self._whole_s = whole, now_s
        if moved:
            margin = round(_MARGIN * picture.height)
            left, top = max(moved[0] - margin, 0), max(moved[1] - margin, 0)
            right, bottom = min(moved[2] + margin, picture.width), min(moved[3] + margin, picture.height)
            scale = math.sqrt(_QUICK_SCAN_PIXELS / ((right - left) * (bottom - top)))
            found += detector.scan(
                picture, (left, top, right, bottom), min(scale, self._fine_scale), _ROUGH_SCORE
            )
            if scale < self._fine_scale:
                old = self._unscanned or (left, top, right, bottom)
                self._unscanned = (
                    min(old[0], left),
                    min(old[1], top),
                    max(old[2], right),
                    max(old[3], bottom),
                )
        if self._unscanned and now_s - self._fine_s >= _FINE_PERIOD_S:
            found += detector.scan(picture, self._unscanned, self._fine_scale, _ROUGH_SCORE)
            self._unscanned, self._fine_s = None, now_s
        return found


def _touches(window: Window | None, face: Detection) -> bool:
    x, y, width, height = face.box.tolist()
    return (
        window is not None
        and window[0] < x + width
        and x < window[2]
        and window[1] < y + height
        and y < window[3]
    )
