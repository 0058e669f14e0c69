"""From a video or a live camera to each person's most varied good views."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from edgeface.enrolment.agreement import components
from edgeface.enrolment.findings import View
from edgeface.enrolment.likeness import LEANING, Likeness
from edgeface.sources import Frame, video
from edgeface.vision.detection import overlap
from edgeface.vision.quality import GRADES, Quality

LONGEST_S = 60.0
MAX_VIEWS = 6
MAX_FACES = 4
"""In a frame; the smallest beyond these are a crowd in the background."""

_STEP_S = 0.24
_LEAST_VIEWS = 2
"""A face in fewer frames than this is a flicker."""
_MIX_UP_RATE = 1e-4
_LONGEST_GAP = 4
_SAME_PLACE_IOU = 0.3
_GOOD_MERIT = 0.4
"""Of the best view's."""
_SAME_YAW = 0.3
_SCORE_DROP = 0.01
_LEAST_NOVELTY = 0.2
"""One less the cosine between embeddings; sensor noise alone gives less."""
_FILES_ONLY = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,mpegts"}
"""FFmpeg would otherwise follow playlists, and draw text files as video."""


def read_video(path: Path) -> Iterator[Frame]:
    return video.decode(f"file:{path}", "save it as JPEG, PNG or MP4", None, _FILES_ONLY)


def sampled(frames: Iterable[Frame], seconds: float = LONGEST_S) -> Iterator[Frame]:
    """About four frames a second, from the start."""
    due_s = 0.0
    for frame in frames:
        if frame.stream_s > seconds:
            return
        if frame.stream_s >= due_s:
            due_s = frame.stream_s + _STEP_S
            yield frame


def subjects_of(likeness: Likeness, frames: Sequence[Sequence[View]]) -> list[list[View]]:
    """From the faces of successive samples, each person's chosen views, the best first.

    Two views are one person's if they agree strongly, or agree and follow each other in one place.
    """
    seen = [(step, view) for step, views in enumerate(frames) for view in views if view.quality.usable]
    if not seen:
        return []
    steps, views = np.array([step for step, _ in seen]), [view for _, view in seen]
    faces = likeness.faces(views)
    ratios = likeness.ratios(faces, faces)
    linked = ratios > likeness.threshold(_MIX_UP_RATE, len(views))
    boxes = np.array([view.spot.box for view in views], np.float32)
    gaps = steps - steps[:, None]
    for a, b in np.argwhere((gaps > 0) & (gaps <= _LONGEST_GAP) & (ratios > LEANING)):
        linked[a, b] |= overlap(boxes[a], boxes[b]) > _SAME_PLACE_IOU
    labels = components(linked | linked.T)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    subjects = []
    for group in [one for one in groups if len(one) >= _LEAST_VIEWS] or groups:
        shared, counts = np.unique(steps[group], return_counts=True)
        if counts.max() == 1:
            subjects.append(_varied(likeness, [views[index] for index in group]))
        else:  # Faces in one frame are different people, however alike: let that frame stand for them.
            subjects += [[views[index]] for index in group if steps[index] == shared[counts.argmax()]]
    return subjects


def _flaws(view: View) -> tuple[int, float]:
    return GRADES.index(view.quality.grade), abs(view.quality.yaw) / 10 - view.quality.score


def _good(view: Quality, best: Quality) -> bool:
    """A hand before the face makes a view novel too. It shows as a lower score in the same pose."""
    covered = abs(view.yaw - best.yaw) < _SAME_YAW and view.score < best.score - _SCORE_DROP
    return view.grade != "poor" and view.merit >= _GOOD_MERIT * best.merit and not covered


def _varied(likeness: Likeness, views: list[View]) -> list[View]:
    """The best view, then again and again the good one that is least like those taken."""
    views = sorted(views, key=_flaws)
    views[1:] = [view for view in views[1:] if _good(view.quality, views[0].quality)]
    vectors = likeness.faces(views).vectors
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    taken = [0]
    while len(taken) < MAX_VIEWS:
        novelty = 1 - (vectors @ vectors[taken].T).max(axis=1)
        if novelty.max() < _LEAST_NOVELTY:
            break
        taken.append(int(novelty.argmax()))
    return [views[index] for index in taken]
