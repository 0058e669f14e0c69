"""The mean landmarks of a collection of cropped faces."""

from collections.abc import Sequence

from msgspec.structs import replace

from edgeface.enrolment.cache import fingerprint
from edgeface.enrolment.folders import Photo
from edgeface.enrolment.parallel import Workers
from edgeface.errors import PhotoError, printable
from edgeface.picture import Floats
from edgeface.vision.cropped import CropLayout, measure_layout, relative_points
from edgeface.vision.detection import Detector
from edgeface.vision.photos import read_photo

_SAMPLE = 200


def collection_layout(photos: Sequence[Photo], detector: Detector, workers: Workers) -> CropLayout:
    """From a stable sample, and rounded, so that one more person seldom changes it and voids the cache."""

    def points(photo: Photo) -> Floats | None:
        try:
            picture = read_photo(photo.path)
        except PhotoError:
            return None
        return relative_points(picture, detector.detect(picture))

    sample = sorted(photos, key=lambda one: fingerprint(printable(f"{one.person}/{one.path.name}").encode()))
    layout = measure_layout(workers.map("Measuring the crops", points, sample[:_SAMPLE]))
    return replace(layout, points=tuple((round(x, 2), round(y, 2)) for x, y in layout.points))
