"""From a file to the people in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from edgeface.enrolment import footage
from edgeface.enrolment.findings import Spot, View
from edgeface.enrolment.likeness import Likeness
from edgeface.errors import PhotoError
from edgeface.picture import Picture
from edgeface.recognition.describer import Describer
from edgeface.sources import Frame, SourceError
from edgeface.sources.frame import rotated
from edgeface.tuning import MAX_FACES
from edgeface.vision.detection import Detection
from edgeface.vision.photos import NotAPhotoError, read_photo

_UPRIGHT_SCORE = 0.9
"""The detector finds faces that are upside down too, but is less sure of them than this."""
_TURNING_GAIN = 0.03


@dataclass(frozen=True)
class Examiner:
    """It may be used from several threads."""

    describer: Describer
    likeness: Likeness
    cropped: bool = False

    def subjects(self, path: Path) -> list[list[View]]:
        """Each person's views: one from a photo, a few from a video. Raises `PhotoError`."""
        try:
            degrees, picture, faces = self._upright(read_photo(path))
        except NotAPhotoError:
            try:
                frames = [self.in_frame(frame) for frame in footage.sampled(footage.read_video(path))]
            except SourceError:
                raise PhotoError(
                    f"{path}: not a photo or video in a known format; save it as JPEG, PNG or MP4"
                ) from None
            return footage.subjects_of(self.likeness, frames)
        return [[view] for view in self._views(picture, faces[:MAX_FACES], degrees, None)]

    def in_frame(self, frame: Frame) -> list[View]:
        faces = self.describer.find(frame.picture, self.cropped)[: footage.MAX_FACES]
        return self._views(frame.picture, faces, 0, frame.index)

    def _upright(self, picture: Picture) -> tuple[int, Picture, list[Detection]]:
        """Scans, and photos that have lost their tags, may lie on their side."""
        faces = self.describer.find(picture, self.cropped)
        best, surest = (0, picture, faces), _surest(faces)
        if self.cropped or surest >= _UPRIGHT_SCORE:
            return best
        least = max(surest + _TURNING_GAIN, _UPRIGHT_SCORE)
        for degrees in (90, 270, 180):
            faces = self.describer.find(turned := rotated(picture, degrees))
            if _surest(faces) >= least and len(faces) >= len(best[2]):
                best, least = (degrees, turned, faces), _surest(faces)
        return best

    def _views(self, picture: Picture, faces: list[Detection], degrees: int, frame: int | None) -> list[View]:
        views = []
        for face in faces:
            description = self.describer.deepen(picture, self.describer.describe(picture, face, self.cropped))
            spot = Spot(face.whole_box, degrees, frame)
            views.append(View(spot, description.quality, self.describer.entry(description)))
        return views


def _surest(faces: Iterable[Detection]) -> float:
    return max((face.score for face in faces), default=0.0)
