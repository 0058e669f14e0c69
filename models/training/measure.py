"""Measure the embedded nets beside YuNet and SFace, on images kept out of training."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeface.features.embedding import embed
from edgeface.picture import Floats, Picture
from edgeface.vision.detection import Detection, Detector, distinct, overlap
from edgeface.vision.nets import Net
from edgeface.vision.prepare import prepare_sface, prepare_yunet

from . import labels, split
from .pack import load, size_px

_SHIPPED = Path(__file__).parents[1] / "shipped"
_THRESHOLDS = (0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)
_SMALLEST_PX = 32

Nets = dict[str, Net]


def cost(nets: Nets, size: tuple[int, int] | None = None) -> None:
    """The nets take turns, so that the load on the machine touches them alike."""
    times: dict[str, list[float]] = {name: [] for name in nets}
    for _ in range(30):
        for name, net in nets.items():
            shape = (*net.input_shape[:2], *(size or net.input_shape[2:]))
            batch = np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)
            for _ in range(5):
                began = time.thread_time()
                net.run(batch)
                times[name].append(1000 * (time.thread_time() - began))
    medians = [np.median(values) for values in times.values()]
    figures = (f"{name} {ms:.2f} ms ({ms / medians[0]:.3f})" for name, ms in zip(nets, medians, strict=True))
    print(size or "a face", *figures, sep=", ")


def scan(net: Net, picture: Picture) -> list[Detection]:
    """One pass at full size, up to 1024 px wide, and one at a quarter of that for the largest faces."""
    detector, whole = Detector(net, _THRESHOLDS[0]), (0, 0, picture.width, picture.height)
    scale = min(1024 / picture.width, 1)
    found = detector.scan(picture, whole, scale) + detector.scan(picture, whole, scale / 4)
    return distinct(sorted(found, key=lambda face: -face.score))


def test_scenes(folder: Path) -> Iterator[Path]:
    return filter(split.is_test_scene, split.images_in(folder))


def recall(detectors: Nets, title: str, scenes: dict[Path, Floats]) -> None:
    scores: dict[str, list[float]] = {name: [] for name in detectors}
    for path, corners in scenes.items():
        boxes = [labels.box_of(one) for one in corners[size_px(corners) >= _SMALLEST_PX]]
        if boxes:
            picture = load(path)
            for name, net in detectors.items():
                found = scan(net, picture)
                for box in boxes:
                    scores[name].append(
                        max((f.score for f in found if overlap(f.box, box) >= 0.5), default=0)
                    )
    for name, values in scores.items():
        shares = " ".join(f"{np.mean(np.array(values) > least):6.1%}" for least in _THRESHOLDS)
        print(f"{shares}  {name}: recall of {len(values)} faces in {title}")


def false_faces(detectors: Nets, folder: Path) -> None:
    paths = list(test_scenes(folder))
    for name, net in detectors.items():
        scores = np.array([face.score for path in paths for face in scan(net, load(path))])
        counts = " ".join(f"{(scores > least).sum():6}" for least in _THRESHOLDS)
        print(f"{counts}  {name}: detections in {len(paths)} scenes of {folder.name}")


def embed_largest(net: Net, picture: Picture, faces: list[Detection]) -> Floats:
    return embed(net, picture, faces[0].points) if faces else np.zeros(128, np.float32)


def open_set(gallery: Floats, probes: Floats) -> str:
    """Rank-1 and found at 1%, for unit gallery (people, 128) and probes (people, n, 128)."""
    scores = probes @ gallery[::2].T
    best = scores.max(2)
    right = (scores[::2].argmax(2) == np.arange(scores.shape[2])[:, None]) & (best[::2] > 0)
    found = right & (best[::2] > np.quantile(best[1::2], 0.99))
    among_all = ((probes @ gallery.T).argmax(2) == np.arange(len(gallery))[:, None]).mean()
    return f"rank-1 {right.mean():.1%} ({among_all:.1%} among all), found at 1% {found.mean():.1%}"


def cfp_open(detectors: dict[str, Detector], embedders: Nets, folder: Path) -> None:
    pictures = [load(path) for path in split.images_in(folder)]
    for finder, detector in detectors.items():
        faces = [detector.detect(picture) for picture in pictures]
        missed = np.array([not found for found in faces]).reshape(-1, 2, 4).sum((0, 2))
        print(f"{finder} finds no face in {missed[0]} frontal and {missed[1]} profile photos")
        reference = None
        for name, net in embedders.items():
            vectors = np.stack([embed_largest(net, *pair) for pair in zip(pictures, faces, strict=True)])
            lengths = np.linalg.norm(vectors, axis=1).reshape(-1, 8)
            units = vectors.reshape(-1, 8, 128) / (lengths[..., None] + 1e-9)
            reference = units if reference is None else reference
            for pose, part in ("frontal", slice(1, 4)), ("profile", slice(4, 8)):
                seen = lengths[:, part] > 0
                cosine, length = (
                    (units * reference).sum(2)[:, part][seen].mean(),
                    lengths[:, part][seen].mean(),
                )
                figures = open_set(units[:, 0], units[:, part])
                print(
                    f"{finder} + {name}, {pose}: {figures}, cosine to SFace {cosine:.3f}, length {length:.2f}"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yunet", type=Path, required=True)
    parser.add_argument("--sface", type=Path, required=True)
    parser.add_argument("--nets", type=Path, default=_SHIPPED, help="holds detector.onnx and embedder.onnx")
    parser.add_argument("--wider", type=Path, nargs=2, metavar=("IMAGES", "LABELS"))
    parser.add_argument("--masks", type=Path, nargs=2, metavar=("IMAGES", "ANNOTATIONS"))
    parser.add_argument("--face-free", type=Path, nargs="+", default=[])
    parser.add_argument("--cfp", type=Path)
    parser.add_argument(
        "--thresholds", type=float, nargs=2, default=(0.6, 0.6), help="YuNet's and ours, on cfp"
    )
    args = parser.parse_args()
    detectors = {
        "YuNet": Net(prepare_yunet(args.yunet.read_bytes())),
        "detector": Net((args.nets / "detector.onnx").read_bytes()),
    }
    embedders = {
        "SFace": Net(prepare_sface(args.sface.read_bytes())),
        "SFace on bytes": Net(prepare_sface(args.sface.read_bytes(), np.load(_SHIPPED / "sface-ranges.npy"))),
        "embedder": Net((args.nets / "embedder.onnx").read_bytes()),
    }
    for size in (96, 96), (128, 128), (256, 320), (480, 640):
        cost(detectors, size)
    cost(embedders)
    print(*(f"{least:6.2f}" for least in _THRESHOLDS), " score threshold")
    if args.wider:
        boxes = labels.wider_boxes(args.wider[1])
        recall(detectors, "WIDER", {path: boxes[path.name] for path in test_scenes(args.wider[0])})
    if args.masks:
        images, annotations = args.masks
        scenes = {path: labels.voc_boxes(annotations / f"{path.stem}.xml") for path in test_scenes(images)}
        recall(detectors, "MaskON", scenes)
    for folder in args.face_free:
        false_faces(detectors, folder)
    if args.cfp:
        pairs = zip(detectors.items(), args.thresholds, strict=True)
        cfp_open({name: Detector(net, least) for (name, net), least in pairs}, embedders, args.cfp)


if __name__ == "__main__":
    main()
