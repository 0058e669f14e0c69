"""Pictures of single faces, cut from where enrolment found them."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path

from PIL import Image

from edgeface.enrolment.findings import Spot
from edgeface.enrolment.footage import read_video, sampled
from edgeface.picture import Picture
from edgeface.records import Box
from edgeface.sources.frame import rotated
from edgeface.vision.photos import read_photo
from edgeface.vision.pixels import crop


def portrait(picture: Picture, box: Box | None, margin: float, longest_px: int, quality: int) -> bytes:
    """A JPEG of a square `margin` times as large as the box, or of the whole picture; never enlarged."""
    left, top, right, bottom = 0, 0, picture.width, picture.height
    if box:
        x, y, reach = box[0] + box[2] // 2, box[1] + box[3] // 2, round(margin * max(box[2:]) / 2)
        x, y = min(max(x, 0), right - 1), min(max(y, 0), bottom - 1)
        left, top, right, bottom = (
            max(x - reach, 0),
            max(y - reach, 0),
            min(x + reach, right),
            min(y + reach, bottom),
        )
    scale = min(longest_px / max(right - left, bottom - top), 1)
    size = max(round((right - left) * scale), 1), max(round((bottom - top) * scale), 1)
    file = io.BytesIO()
    Image.fromarray(crop(picture, (left, top, right, bottom), size, colour=True)).save(
        file, "JPEG", quality=quality
    )
    return file.getvalue()


def pictures_at(path: Path, spots: Collection[Spot]) -> Iterator[tuple[Spot, Picture]]:
    """Each spot of one file, with the picture that its box refers to."""
    if (first := next(iter(spots))).frame is None:
        picture = rotated(read_photo(path), first.degrees)
        yield from ((spot, picture) for spot in spots)
    else:
        for frame in sampled(read_video(path)):
            yield from ((spot, frame.picture) for spot in spots if spot.frame == frame.index)
