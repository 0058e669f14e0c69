"""Enrolment from a live camera: its most varied good views become photos in the person's folder."""

from datetime import datetime
from pathlib import Path

from edgeface.bundle.contents import Recipe, shipped_calibration
from edgeface.enrolment import footage
from edgeface.enrolment.examiner import Examiner
from edgeface.enrolment.findings import Spot
from edgeface.enrolment.folders import name_of
from edgeface.enrolment.likeness import Likeness
from edgeface.enrolment.parallel import Progress
from edgeface.enrolment.portraits import portrait
from edgeface.errors import EdgefaceError, printable
from edgeface.files import write_private
from edgeface.recognition.describer import Describer
from edgeface.sources import Source
from edgeface.vision.netsets import NetSet

_PORTRAIT = (2.2, 720, 95)
"""Margin, pixels and JPEG quality."""


def capture(
    source: Source, photos: Path, person: str, seconds: float, nets: NetSet, progress: Progress
) -> list[Path]:
    """Watch one person, and save only their head. With several people in view, nothing is saved."""
    if not person.strip() or person.startswith(".") or "/" in person or printable(person) != person:
        raise EdgefaceError(f"{printable(person)!r} cannot name a folder: give --person a plain name")
    likeness = Likeness(shipped_calibration(nets.name), list(nets.embedders)[-1])
    examiner = Examiner(Describer(nets, Recipe(channels=("embedding",)), None), likeness)
    frames, jpegs = [], dict[Spot, bytes]()
    for frame in footage.sampled(source, seconds):
        frames.append(views := examiner.in_frame(frame))
        jpegs |= {view.spot: portrait(frame.picture, view.spot.box, *_PORTRAIT) for view in views}
        progress("Turn your head slowly", round(frame.stream_s), round(seconds))
    subjects = footage.subjects_of(likeness, frames)
    if len(subjects) > 1:
        raise EdgefaceError(f"the camera saw several people, so nothing was saved: record {person} alone")
    if not subjects:
        raise EdgefaceError("the camera saw no clear face: come closer, face the light and try again")
    folder = photos / name_of(person)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    stem = f"camera-{datetime.now():%Y%m%d-%H%M%S}"
    paths = [folder / f"{stem}-{view.spot.frame}.jpg" for view in subjects[0]]
    for path, view in zip(paths, subjects[0], strict=True):
        write_private(path, jpegs[view.spot])
    return paths
