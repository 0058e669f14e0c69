"""From folders of people in named situations to a model set."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from edgeface.bundle import container
from edgeface.bundle.contents import read_modelset
from edgeface.enrolment.compiler import Sample, compile_modelset, missing_views
from edgeface.enrolment.folders import Photo, name_of, read_collection
from edgeface.enrolment.layout import collection_layout
from edgeface.enrolment.outputs import prepare_output
from edgeface.enrolment.parallel import Workers
from edgeface.errors import PhotoError, printable
from edgeface.features.view import crop_face
from edgeface.matching.modelset import ModelSet
from edgeface.vision.detection import Detector
from edgeface.vision.nets import Net
from edgeface.vision.netsets import NetSet
from edgeface.vision.photos import read_photo


def build_modelset(
    folder: Path,
    output: Path,
    nets: NetSet,
    *,
    unlabeled: bool = False,
    cropped: bool = False,
    merge: Path | None = None,
    credit: str = "",
    workers: Workers | None = None,
    warn: Callable[[str], object] = lambda line: None,
) -> ModelSet:
    """Compile `folder/<person>/<situation>.jpg` or `<situation>/*`, alone or into the set `merge`.

    `warn` is given a line for each photo that is skipped and each person who lacks a view.
    """
    collection, workers = read_collection(folder), workers or Workers()
    output, base = prepare_output(output, (".efm",), "model set"), read_modelset(merge) if merge else None
    detector = Detector(Net(nets.detector.tobytes()), nets.threshold)
    layout = collection_layout(collection.photos, detector, workers) if cropped else None

    def sample(photo: Photo) -> Sample | str:
        try:
            picture = read_photo(photo.path)
        except PhotoError as error:
            return f"skipped {printable(error)}"
        found = detector.detect(picture)
        faces = [layout.face(picture, found)] if layout else found
        if len(faces) != 1:
            return f"skipped {printable(photo.path)}: it shows {len(faces)} faces, not one"
        situation = photo.condition or name_of(photo.path.stem)
        return Sample(photo.person, situation, crop_face(picture, faces[0].points))

    found = workers.map("Finding faces", sample, collection.photos)
    samples = [one for one in found if isinstance(one, Sample)]
    for line in [f"note: {note}" for note in collection.notes] + [
        one for one in found if isinstance(one, str)
    ]:
        warn(line)
    for person in sorted(set(collection.people) - {one.person for one in samples}):
        warn(f"warning: {person} has no usable face")
    for person, situations in ({} if unlabeled else missing_views(samples)).items():
        warn(f"warning: {person} is missing {', '.join(situations)}")
    done, total = count(1), 1 if unlabeled else len({one.situation for one in samples})
    modelset = compile_modelset(
        samples,
        unlabeled=unlabeled,
        base=base,
        advance=lambda: workers.progress("Compiling situations", next(done), total),
    )
    modelset = replace(modelset, credit="; ".join(filter(None, [modelset.credit, printable(credit)])))
    container.write(output, modelset, "model set")
    return modelset
