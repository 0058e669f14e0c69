"""Make the demo's photos and clip from the Face Research Lab London Set.

    python models/make_demo.py LONDON_FOLDER

Every face is an equal blend of four sitters, in shape and in colour. models/demo.md gives the method.
"""

import sys
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from edgeface.vision.detection import Detector
from edgeface.vision.nets import Net
from edgeface.vision.netsets import load_nets
from edgeface.vision.pixels import from_rgb

OUTPUT = Path(__file__).parent / "shipped" / "demo"
STRANGER = "stranger"
SITTERS = {
    "composite-a": ("009", "027", "100", "122"),
    "composite-b": ("042", "043", "082", "137"),
    "composite-c": ("030", "034", "087", "127"),
    STRANGER: ("037", "070", "105", "172"),
}
"""Sitters who resemble each other: a blend of unlike faces is merely the average face."""
VISITS = (("composite-a", 0.2, -1), ("composite-b", 2.1, 1), ("composite-c", 5.9, -1), (STRANGER, 6.9, 1))
"""Who comes, at which second, and from which side."""
WALK_S, TURN_S, LOOK_S = 0.8, 0.25, 1.6
CLIP_S, FPS, WIDTH, HEIGHT = 12, 15, 640, 480
SIDE = 450
"""The sitters' photos are squares of this many pixels."""
GRID = np.mgrid[:SIDE, :SIDE][::-1].transpose(1, 2, 0).astype(np.float32)


def sample(image, positions):
    return cv2.remap(image, np.float32(positions), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def spline(targets, sources):
    """For each pixel, where to sample so that `sources` land on `targets`: a stiff thin-plate spline."""
    corners = np.array([[-0.3, -0.3], [1.3, -0.3], [-0.3, 1.3], [1.3, 1.3]])
    shifts = np.vstack([sources - targets, np.tile((sources - targets).mean(0), (4, 1))])
    knots = np.vstack([targets / SIDE, corners])

    def basis(points):
        squared = ((points[:, None] - knots) ** 2).sum(2)
        return np.column_stack([squared * np.log(squared + 1e-12), np.ones(len(points)), points])

    upper = basis(knots) + 2e-4 * np.eye(len(knots), len(knots) + 3)
    lower = np.column_stack([upper[:, -3:].T, np.zeros((3, 3))])
    weights = np.linalg.solve(np.vstack([upper, lower]), np.vstack([shifts, np.zeros((3, 2))]))
    coarse = basis(GRID[1::3, 1::3].reshape(-1, 2) / SIDE) @ weights
    return GRID + cv2.resize(np.float32(coarse).reshape(SIDE // 3, SIDE // 3, 2), (SIDE, SIDE))


def flow(first, second, blur_px):
    """The smoothed shift from each pixel of `first` to its match in `second`."""
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setFinestScale(0)
    greys = [cv2.cvtColor(to_bytes(image), cv2.COLOR_RGB2GRAY) for image in (first, second)]
    return cv2.GaussianBlur(solver.calc(*greys, None), (0, 0), blur_px)


def to_bytes(image):
    return np.clip(np.rint(image), 0, 255).astype(np.uint8)


def blend(images, landmarks, blurs_px=(8, 5, 3)):
    """Bring the faces to their mean shape by landmarks, then by dense flow, and average them."""
    maps = [spline(np.mean(landmarks, axis=0), points) for points in landmarks]
    for blur_px in blurs_px:
        warped = [sample(image, where) for image, where in zip(images, maps, strict=True)]
        shifts = np.array([flow(np.mean(warped, axis=0), one, blur_px) for one in warped])
        maps = [
            sample(where, GRID + shift) for where, shift in zip(maps, shifts - shifts.mean(0), strict=True)
        ]
    mean = np.mean([sample(image, where) for image, where in zip(images, maps, strict=True)], axis=0)
    return mean + 0.5 * (mean - cv2.GaussianBlur(mean, (0, 0), 1.2))  # Averaging softens.


def five_points(detector, image):
    return detector.detect(from_rgb(to_bytes(image)))[0].points


def composite(folders, detector):
    """The blend's enrolment photo, and its smiling views: turned left (-1), frontal (0) and right (1)."""

    def read(view):
        return [np.float32(cv2.imread(str(folder / f"{view}.jpg"))[..., ::-1]) for folder in folders]

    neutral, smiling = read("neutral_front"), read("smiling_front")
    marks = [
        np.loadtxt(folder / "neutral_front.points.csv", delimiter=",", comments="x") for folder in folders
    ]
    carried = [
        points + sample(flow(first, second, 2), points[None])[0]
        for points, first, second in zip(marks, neutral, smiling, strict=True)
    ]
    views = {0: blend(smiling, carried)}
    for side, name in ((-1, "left"), (1, "right")):
        turned = read(f"smiling_{name}_3quarter")
        views[side] = blend(turned, [five_points(detector, image) for image in turned], (16, 12, 9, 7))
    return blend(neutral, marks), views


def without_backdrop(portrait):
    """The portrait as a share of its backdrop's light, fading to 1 at the top and sides."""
    x, y = (GRID / SIDE).transpose(2, 0, 1)
    terms = np.stack([x**0, x, y, x * x, x * y, y * y], axis=-1)
    bare = (y < 0.06) | ((abs(x - 0.5) > 0.36) & (y < 0.7))
    backdrop = terms @ np.linalg.lstsq(terms[bare], portrait[bare], rcond=None)[0]
    fade = np.clip(np.minimum(np.minimum(x, 1 - x), y) / 0.1, 0, 1)[..., None]
    return np.float32(1 + fade * (portrait / backdrop - 1))


class Head:
    """A composite that can turn, by warping the nearest of its three views."""

    def __init__(self, views, detector):
        self.points = {side: five_points(detector, view) for side, view in views.items()}
        self.views = {side: without_backdrop(view) for side, view in views.items()}

    def turned(self, yaw):
        """`yaw` runs from -1 (three-quarter left) to 1."""
        near = round(yaw)
        if yaw == near:
            return self.views[near]
        # Views this far apart ghost when mixed, so the nearer one leans towards the other.
        far = 0 if near else int(np.sign(yaw))
        points = self.points[near] + 0.4 * abs(yaw - near) * (self.points[far] - self.points[near])
        return sample(self.views[near], spline(points, self.points[near]))


def visitor(head, time_s, side):
    """One visitor as a factor on the scene: walking in, looking at the camera and walking back out."""
    moments = np.cumsum([0, WALK_S, TURN_S, LOOK_S, TURN_S, WALK_S])
    if not 0 <= time_s <= moments[-1]:
        return 1
    yaw = side * np.interp(time_s, moments, [-1, -1, 0, 0, 1, 1])
    away = np.interp(time_s, moments, [1, 0.12, 0, 0, 0.12, 1])
    matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE - 30), 1.5 * np.sin(2.5 * time_s), 0.9 - 0.05 * away)
    matrix[0, 2] += (WIDTH - SIDE) / 2 + side * (155 + 320 * away) + 4 * np.sin(1.7 * time_s)
    matrix[1, 2] += HEIGHT - SIDE + 26 + 5 * away * np.sin(11 * time_s)
    return cv2.warpAffine(
        head.turned(yaw), matrix, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderValue=(1, 1, 1)
    )


def write_clip(heads):
    random = np.random.default_rng(0)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    light = 1 - 0.14 * ((x / WIDTH - 0.5) ** 2 * 2 + (y / HEIGHT - 0.7) ** 2 * 2)
    wall = light[..., None] * (203, 208, 209)
    with av.open(OUTPUT / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", FPS, options={"crf": "20", "preset": "slow", "threads": "1"})
        stream.width, stream.height = WIDTH, HEIGHT
        for number in range(CLIP_S * FPS):
            scene = wall
            for name, start_s, side in VISITS:
                scene = scene * visitor(heads[name], number / FPS - start_s, side)
            scene = to_bytes(scene + random.normal(0, 1, (HEIGHT, WIDTH, 1)))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene, "rgb24")))
        container.mux(stream.encode())


def main(london):
    everyone = sorted(sitter for sitters in SITTERS.values() for sitter in sitters)
    assert all(first != second for first, second in pairwise(everyone)), "a sitter is in two composites"
    nets = load_nets("opencv", front=False)
    detector = Detector(Net(nets.detector.tobytes()), nets.threshold)
    heads = {}
    for name, sitters in SITTERS.items():
        photo, views = composite([london / sitter for sitter in sitters], detector)
        heads[name] = Head(views, detector)
        if name != STRANGER:
            folder = OUTPUT / "photos" / name
            folder.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / "front.jpg"), to_bytes(photo)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])
    write_clip(heads)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
