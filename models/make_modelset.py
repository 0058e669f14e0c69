"""Make the shipped model set from the Face Research Lab London Set.

    python models/make_modelset.py LONDON_FOLDER

The folder holds <person>/neutral_<view>.jpg. No model is one sitter: each is a blend of several.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from edgeface.bundle import container
from edgeface.bundle.contents import SHIPPED_MODELSET
from edgeface.enrolment.compiler import Sample, calibrate, compile_modelset
from edgeface.features import lgbphs
from edgeface.features.view import EYES_PX, SIZE_PX, Crop, crop_face
from edgeface.matching.modelset import Situation, pack_jets, unpack_jets
from edgeface.picture import Bytes, Floats
from edgeface.vision.detection import Detector
from edgeface.vision.nets import Net
from edgeface.vision.netsets import load_nets
from edgeface.vision.photos import read_photo

CREDIT = (
    "Blends made from the Face Research Lab London Set, DeBruine & Jones (2017), "
    "doi:10.6084/m9.figshare.5047666, CC BY 4.0"
)
VIEWS = {
    "front": "front",
    "left_3quarter": "left",
    "right_3quarter": "right",
    "left_profile": "left-profile",
    "right_profile": "right-profile",
}
BLENDS = 48
"""Fewer than half the sitters, so that no sitter can be solved for."""
PEOPLE_A_BLEND = 3


def side_lit(crop: Crop, side: int, random: np.random.Generator) -> Crop:
    """Light a plain head with a nose from image-left (-1) or image-right (1)."""
    y, x = np.mgrid[: SIZE_PX[1], : SIZE_PX[0]].astype(np.float32)
    nose = crop.points[2]
    depth = 40 * np.sqrt(np.maximum(1 - ((x - EYES_PX[0]) / 52) ** 2 - ((y - 60) / 85) ** 2, 0.01))
    depth += 9 * np.exp(-(((x - nose[0]) / 7) ** 2) - ((y - nose[1] + 6) / 14) ** 2)
    down, across = np.gradient(depth)
    angle = side * random.uniform(0.7, 1.2)
    lit = (np.cos(angle) - np.sin(angle) * across) / np.sqrt(1 + across**2 + down**2)
    light = random.uniform(0.06, 0.2) + cv2.GaussianBlur(np.maximum(lit, 0), (0, 0), 1.5)
    return Crop(np.clip(crop.luma * light**0.6, 0, 255).astype(np.uint8), crop.points)


def low_resolution(crop: Crop, random: np.random.Generator) -> Crop:
    """A face of about 35 to 50 px, with sensor noise."""
    scale = random.uniform(0.28, 0.4)
    small = cv2.resize(crop.luma, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = np.clip(small + random.normal(0, 2, small.shape), 0, 255).astype(np.uint8)
    return Crop(np.asarray(cv2.resize(small, SIZE_PX), np.uint8), crop.points)


def read_samples(folder: Path, random: np.random.Generator) -> list[Sample]:
    nets = load_nets("opencv", front=False)
    detector = Detector(Net(nets.detector.tobytes()), nets.threshold)
    samples = []
    for person in sorted(path for path in folder.iterdir() if path.is_dir()):
        crops = {}
        for view, name in VIEWS.items():
            picture = read_photo(person / f"neutral_{view}.jpg")
            crops[name] = crop_face(picture, detector.detect(picture)[0].points)
        crops["front-lit-left"] = side_lit(crops["front"], -1, random)
        crops["front-lit-right"] = side_lit(crops["front"], 1, random)
        for name in ("front", "left", "right"):
            crops[f"{name}-low-resolution"] = low_resolution(crops[name], random)
        samples += [Sample(person.name, name, crop) for name, crop in crops.items()]
    return samples


def whole_counts(histograms: Floats) -> Bytes:
    """Round blended histograms so that each keeps its sum."""
    running = np.rint(np.cumsum(histograms.reshape(*histograms.shape[:2], -1, lgbphs.BINS), axis=-1))
    return np.asarray(np.diff(running, axis=-1, prepend=0).reshape(histograms.shape), np.uint8)


def blend(situation: Situation, shares: Floats) -> Situation:
    """Mix graphs node by node, where they are in register, and restore the variety that averaging loses."""
    if len(situation.owners) != shares.shape[1]:
        raise SystemExit(f"{situation.name} lacks a sitter or its mirror image")
    roots = np.sqrt(unpack_jets(situation.jets)) - situation.centre[:, None]
    roots = shares / np.linalg.norm(shares, axis=1, keepdims=True) @ roots + situation.centre[:, None]
    return replace(
        situation,
        owners=np.arange(len(shares), dtype=np.int32),
        jets=pack_jets(np.maximum(roots, 0) ** 2),
        histograms=whole_counts(shares @ situation.histograms),
    )


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    sitters = compile_modelset(read_samples(folder, random))
    people = sitters.models // 2
    rounds = -(-BLENDS * PEOPLE_A_BLEND // people)
    order = np.concatenate([random.permutation(people) for _ in range(rounds)])
    shares = np.zeros((BLENDS, people), np.float32)
    for row, members in zip(shares, order.reshape(-1, PEOPLE_A_BLEND), strict=False):
        row[members] = 1 / PEOPLE_A_BLEND
    assert (np.count_nonzero(shares, axis=1) == PEOPLE_A_BLEND).all()
    with_mirrors = np.kron(np.eye(2), shares).astype(np.float32)
    blends = replace(
        sitters, situations=[blend(one, with_mirrors) for one in sitters.situations], credit=CREDIT
    )
    blends = calibrate(blends, [[model, BLENDS + model] for model in range(BLENDS)], keep=set())
    container.write(SHIPPED_MODELSET, blends, "model set")
    SHIPPED_MODELSET.chmod(0o644)
    print(f"{SHIPPED_MODELSET.name}: {blends.models} models in", *(one.name for one in blends.situations))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
