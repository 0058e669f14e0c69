"""The faces that a calibration is fitted on, described by the product's own code."""

import pickle
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from edgeface.features.texture import describe_exemplar
from edgeface.picture import Bytes, Floats, Picture
from edgeface.recognition.describer import Describer, Description
from edgeface.vision.cropped import CropLayout
from edgeface.vision.detection import Detection
from edgeface.vision.photos import read_photo
from edgeface.vision.pixels import from_rgb, to_rgb

STRANGERS, SCENES = "utkface", "wider"
_SCENE_FACE_PX = 56


@dataclass(frozen=True)
class Item:
    """One image. It is `enrolled` or else a probe, and is first `degraded` to what a poor camera would give."""

    collection: str
    person: str
    path: Path
    enrolled: bool
    degraded: bool = False


@dataclass(frozen=True)
class Face:
    """`whole` is the exemplar that the face would have in a cropped collection."""

    item: Item
    description: Description
    whole: Bytes


def items(data: Path, strangers: list[Path], scenes: Path) -> Iterator[Item]:
    # UTKFace's crops are so tight that all have black borders, which a normaliser would take for the norm.
    for path in sorted(scenes.rglob("*.jpg")):
        yield Item(SCENES, path.name, path, enrolled=False)
    for index, path in enumerate(strangers):
        yield Item(STRANGERS, path.name, path, enrolled=index % 2 == 0)
        if index % 4 == 1 or index % 10 == 0:
            yield Item(STRANGERS, path.name, path, enrolled=index % 2 == 0, degraded=True)
    for path in sorted(data.glob("cfp/*/*.jpg")):
        if path.stem < "profile_04":
            yield Item("cfp", path.parent.name, path, enrolled=path.stem in ("frontal_01", "profile_03"))
        if path.stem in ("frontal_02", "frontal_03"):
            yield Item("cfp", path.parent.name, path, enrolled=False, degraded=True)
    for person in sorted(data.glob("london/*/")):
        for view in ("neutral_front", "smiling_front", "smiling_left_3quarter", "smiling_right_profile"):
            yield Item("london", person.name, person / f"{view}.jpg", enrolled=view == "neutral_front")
        for view in ("neutral_left_3quarter", "neutral_right_profile"):
            yield Item("london", person.name, person / f"{view}.jpg", enrolled=True)
        yield Item("london", person.name, person / "smiling_front.jpg", enrolled=False, degraded=True)
    for path in sorted(data.glob("pointing04/*/*.jpg")):
        sitting, pose = path.stem[8], int(path.stem[9:11])
        if (sitting, pose) == ("1", 46) or (sitting == "2" and 14 <= pose <= 78 and pose % 3 == 1):
            yield Item("pointing04", path.parent.name, path, enrolled=sitting == "1")


def degrade(picture: Picture, random: np.random.Generator) -> Picture:
    """Fewer pixels, blur, less light, noise, compression and sometimes no colour."""
    scale = random.uniform(45, 130) / min(picture.height, 260)
    image = cv2.resize(to_rgb(picture), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    image = cv2.GaussianBlur(image.astype(np.float32), (0, 0), random.uniform(0.3, 1.3))
    image = image * random.choice([1, 1, 0.5, 0.25]) + random.normal(0, random.uniform(0, 5), image.shape)
    options = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 90))]
    encoded = cv2.imencode(".jpg", np.clip(image, 0, 255).astype(np.uint8), options)[1]
    result = from_rgb(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8))
    return Picture(result.y) if random.random() < 0.3 else result


def _largest(describer: Describer, picture: Picture, item: Item) -> Detection | None:
    if item.collection != SCENES:
        return next(iter(describer.find(picture)), None)
    found = describer.detector.detect(picture, 80)
    return found[0] if found and found[0].size_px > _SCENE_FACE_PX and found[0].score > 0.8 else None


def describe(describer: Describer, wanted: list[Item], cache: Path) -> list[Face]:
    """The items with a face. `cache` keeps the costly parts, which hold only while the detector and SFace stay."""
    known: dict[Item, tuple[Detection | None, Floats | None]] = {}
    if cache.exists():
        known = pickle.loads(cache.read_bytes())
    described = []
    for item in track(wanted, "Describing faces"):
        if item in known and known[item][0] is None:
            continue
        picture = read_photo(item.path)
        if item.degraded:
            picture = degrade(
                picture, np.random.default_rng(zlib.crc32(f"{item.person}/{item.path.name}".encode()))
            )
        face, costly = known[item] if item in known else (_largest(describer, picture, item), None)
        known[item] = face, costly
        if face:
            description = describer.describe(picture, face)
            if costly is not None:
                description.embeddings["sface"] = costly
            known[item] = face, describer.deepen(picture, description).embeddings.get("sface")
            whole = describe_exemplar(
                CropLayout().cut(picture, face.points), None, describer.recipe.exemplars
            )
            described.append(Face(item, description, whole))
    cache.write_bytes(pickle.dumps(known))
    return described
