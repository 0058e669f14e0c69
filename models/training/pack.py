"""Label and pack one source of training images, leaving out its test part."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from edgeface.picture import Floats, Picture
from edgeface.vision.alignment import for_embedding, invert, transform
from edgeface.vision.detection import Detector, overlap
from edgeface.vision.nets import Net
from edgeface.vision.pixels import crop, from_rgb, warp
from edgeface.vision.prepare import prepare_yunet

from . import labels, split
from .records import BOX, COLUMNS, CROP_PX, IGNORED, MARGIN_PX, POINTS, SCORE, Record, Writer

_PORTRAIT_BOX = {"utkface": (0.08, 0.0, 0.92, 1.0), "generated": (0.22, 0.18, 0.78, 0.9)}
"""Roughly where the face is, in shares of the picture."""
_SUSPECT_SCORE = {"houses": 0.85, "pets": 0.9, "objects": 0.7, "bsds": 0.6}
"""In a source without boxes, what YuNet scores above this may be a real face, and is ignored."""
_NEGATIVE_PX = 320
_SMALLEST_LABELLED_PX = 14
_SMALLEST_CROPPED_PX = 36


def load(path: Path) -> Picture:
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    return from_rgb(np.ascontiguousarray(np.asarray(image)[:, :, ::-1]))


def size_px(corners: Floats) -> Floats:
    return np.asarray(np.sqrt(np.abs((corners[..., 2:4] - corners[..., :2]).prod(-1))))


def face_crop(picture: Picture, face: Floats, weight: float) -> Record:
    matrix = for_embedding(face[POINTS].reshape(5, 2))
    matrix[:, 2] += MARGIN_PX
    moved = face.copy()
    centre = transform(matrix, (face[:2] + face[2:4]) / 2)
    half = (face[2:4] - face[:2]) / 2 * np.hypot(*matrix[0, :2])
    moved[BOX] = [*(centre - half), *(centre + half)]
    moved[POINTS] = transform(matrix, face[POINTS].reshape(5, 2)).ravel()
    extent = invert(matrix) * np.array([[2 / picture.width], [2 / picture.height]], np.float32)
    extent[:, 2] -= 1
    image = warp(picture, matrix, (CROP_PX, CROP_PX), colour=True)
    return Record(np.ascontiguousarray(image[:, :, ::-1]), moved[None], extent, weight)


def scene(picture: Picture, faces: list[Floats], scale: float) -> Record:
    size = round(picture.width * min(scale, 1)), round(picture.height * min(scale, 1))
    rows = np.array(faces, np.float32).reshape(-1, COLUMNS)
    rows[:, :SCORE] *= np.tile([size[0] / picture.width, size[1] / picture.height], 7)
    image = crop(picture, (0, 0, picture.width, picture.height), size, colour=False)
    return Record(image, rows, np.zeros((2, 3), np.float32))


def pack_portraits(source: str, paths: list[Path], yunet: Detector, crops: Writer) -> None:
    for path in paths:
        picture = load(path)
        guess = np.array(_PORTRAIT_BOX[source], np.float32) * picture.width
        face = labels.Labeller(yunet, picture).label(guess)
        infant = source == "utkface" and int(path.name.split("_")[0]) < 6
        if face[SCORE] > 0.7:
            crops.add(face_crop(picture, face, 0.3 if infant else 1))


def pack_labelled(
    path: Path, boxes: Floats, weight: float, yunet: Detector, scenes: Writer, crops: Writer
) -> None:
    picture = load(path)
    labeller = labels.Labeller(yunet, picture)
    faces = []
    for corners in boxes:
        size = float(size_px(corners))
        face = (
            labeller.label(corners) if size >= _SMALLEST_LABELLED_PX else labels.unconfirmed(corners, IGNORED)
        )
        if face[SCORE] > 0.8 and size >= _SMALLEST_CROPPED_PX:
            crops.add(face_crop(picture, face, weight * min(size / 70, 1.4) ** 2))
        if face[SCORE] > 0.8:
            face[BOX] = (face[BOX] + corners) / 2
        else:
            face[BOX] = corners
        faces.append(face)
    faces += [
        face
        for face in suspects(picture, yunet, 0.7, 0.5 if picture.width > 700 else 1)
        if all(overlap(labels.box_of(face), labels.box_of(corners)) < 0.3 for corners in boxes)
    ]
    typical = float(np.median(size_px(boxes))) if len(boxes) else 0
    scale = 64 / typical if typical >= _SMALLEST_LABELLED_PX else 0
    scenes.add(scene(picture, faces, float(np.clip(scale * picture.width, 384, 720)) / picture.width))


def suspects(picture: Picture, yunet: Detector, threshold: float, scale: float) -> list[Floats]:
    found = yunet.scan(picture, (0, 0, picture.width, picture.height), scale, threshold)
    return [labels.unconfirmed(labels.corners_of(face), IGNORED) for face in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=[*_PORTRAIT_BOX, "wider", "masks", *_SUSPECT_SCORE])
    parser.add_argument("images", type=Path)
    parser.add_argument("--boxes", type=Path, help="labelv2.txt for wider, the folder of VOC files for masks")
    parser.add_argument("--yunet", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    yunet = Detector(Net(prepare_yunet(args.yunet.read_bytes())), 0.5)
    scenes, crops = Writer(args.out, "scenes", args.source, 55), Writer(args.out, "crops", args.source, 80)
    paths = split.images_in(args.images)
    if args.source in _PORTRAIT_BOX:
        held_out = set(split.strangers(args.images)) if args.source == "utkface" else set()
        pack_portraits(args.source, [path for path in paths if path not in held_out], yunet, crops)
    else:
        wider = labels.wider_boxes(args.boxes) if args.source == "wider" else {}
        for path in (path for path in paths if not split.is_test_scene(path)):
            if args.source in _SUSPECT_SCORE:
                picture = load(path)
                scale = _NEGATIVE_PX / max(picture.width, picture.height)
                faces = suspects(picture, yunet, _SUSPECT_SCORE[args.source], 1.4 * scale)
                scenes.add(scene(picture, faces, scale))
            else:
                boxes = wider[path.name] if wider else labels.voc_boxes(args.boxes / f"{path.stem}.xml")
                pack_labelled(path, boxes, 1 if wider else 0.3, yunet, scenes, crops)
    scenes.flush()
    crops.flush()


if __name__ == "__main__":
    main()
