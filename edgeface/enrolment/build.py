"""From a folder of photos for each person to a bundle."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from edgeface.bundle import container
from edgeface.bundle.contents import SHIPPED_MODELSET, Bundle, Recipe, read_modelset, shipped_calibration
from edgeface.errors import EdgefaceError
from edgeface.recognition.describer import Describer, Entry
from edgeface.recognition.scorer import assemble
from edgeface.vision.netsets import NetsName, load_nets
from edgeface.vision.photos import is_clutter, list_photos, read_photo


def build_bundle(
    photos: Path,
    output: Path,
    *,
    nets: NetsName | None = None,
    front: bool = True,
    modelset: Path = SHIPPED_MODELSET,
    recipe: Recipe | None = None,
    cropped: bool = False,
    skip_unusable: bool = False,
) -> None:
    """Enrol `photos/<person>/**` and write the bundle."""
    recipe, netset = recipe or Recipe(), load_nets(nets, front)
    models = read_modelset(modelset) if "spikes" in recipe.channels else None
    describer = Describer(netset, recipe, models)

    def enrol(path: Path) -> Entry | None:
        picture = read_photo(path)
        faces = describer.find(picture, cropped)
        if len(faces) != 1:
            return None
        return describer.entry(describer.deepen(picture, describer.describe(picture, faces[0], cropped)))

    enrolled = []
    with ThreadPoolExecutor() as pool:
        for folder in sorted(one for one in photos.iterdir() if one.is_dir() and not is_clutter(one.name)):
            person = unicodedata.normalize("NFC", folder.name)
            own = [(person, "", entry) for entry in pool.map(enrol, list_photos(folder)) if entry]
            if not own and not skip_unusable:
                raise EdgefaceError(f"{person} has no usable face: add a photo, or give --skip-unusable")
            enrolled += own
    bundle = Bundle(
        nets=netset,
        recipe=recipe,
        modelset=models,
        calibration=replace(shipped_calibration(netset.name), held_out=[]),
        gallery=assemble(enrolled, recipe, describer.lister),
    )
    container.write(output, bundle, "bundle")
