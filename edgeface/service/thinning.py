"""Which of a source's frames are worth sending."""

from collections.abc import Callable

from edgeface.sources import Frame
from edgeface.tuning import STEP_S
from edgeface.vision.motion import MotionGate

_AFTER_CHANGE_S = 1.0
_LONGEST_PAUSE_S = 0.405


class Thinner:
    """Caps the frame rate, and lets few frames of a still scene through. It runs on stream time."""

    def __init__(self, fps: float, hurry: Callable[[], bool]) -> None:
        self._period_s, self._hurry = 1 / fps, hurry
        self._gate = MotionGate()
        self._due_s = self._seen_s = self._changed_s = self._passed_s = float("-inf")

    def wanted(self, frame: Frame) -> bool:
        now_s = frame.stream_s
        if now_s < self._due_s - self._period_s / 4:
            return False
        on_time = now_s < self._due_s + self._period_s
        self._due_s = (self._due_s if on_time else now_s) + self._period_s
        if now_s - self._seen_s < STEP_S and not self._hurry():
            return False
        next_s, self._seen_s = now_s + max(self._period_s, now_s - self._seen_s), now_s
        # While frames flow anyway, the gate is asked only as that is about to end.
        if now_s - self._changed_s >= _AFTER_CHANGE_S and self._gate.changed(frame.picture.y):
            self._changed_s = now_s
        if now_s - self._changed_s < _AFTER_CHANGE_S or next_s - self._passed_s > _LONGEST_PAUSE_S:
            self._passed_s = now_s
            return True
        return False
