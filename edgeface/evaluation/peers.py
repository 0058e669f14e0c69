"""What people build from OpenCV's YuNet and SFace alone, to measure edgeface against.

These share no recognition code with edgeface, on purpose. They take BGR images, as OpenCV's users do.
"""

import tempfile
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import onnx

from edgeface.picture import Bytes, Floats, Picture
from edgeface.vision.detection import overlap
from edgeface.vision.netsets import SFACE, YUNET, read_download
from edgeface.vision.pixels import as_bytes, to_rgb
from edgeface.vision.prepare import float_weights

DOCUMENTED_COSINE = 0.363
"""OpenCV Zoo's threshold for "the same person"."""

_STILL_SIDES_PX = (640, 200)
_LOG_ERRORS = 2
_ATTEMPTS = 6
_ATTEMPT_EVERY_S = 0.3
_TRACK_IOU = 0.3
_TRACK_LIFE_S = 1.0


@dataclass(frozen=True)
class Sighting:
    """A face's (x, y, width, height) and unit embedding; `track` is None where there is no tracking."""

    box: Floats
    embedding: Floats
    track: int | None = None


def _float_sface() -> onnx.ModelProto:
    """The published graph with its weights unpacked, as OpenCV 4.10 cannot unpack them, and `data` its only input."""
    model = onnx.load_from_string(read_download(SFACE))
    graph, weights = model.graph, float_weights(model.graph)
    nodes = [node for node in graph.node if node.output[0] not in weights]
    used = {name for node in nodes for name in node.input}
    constants = [onnx.numpy_helper.from_array(one, name) for name, one in weights.items() if name in used]
    inputs = [entry for entry in graph.input if entry.name == "data"]
    plain = onnx.helper.make_graph(nodes, graph.name, inputs, graph.output, constants)
    return onnx.helper.make_model(plain, opset_imports=model.opset_import, ir_version=model.ir_version)


class PeerNets:
    """The published nets in OpenCV's own classes, on one thread. The demo's `score`, 0.9, misses faces."""

    def __init__(self, score: float = 0.6) -> None:
        cv2.setNumThreads(0)
        yunet, none = np.frombuffer(read_download(YUNET), np.uint8), np.zeros(0, np.uint8)
        logging: Any = getattr(cv2.utils, "logging", cv2)  # OpenCV 4.10 has it at the top.
        level = logging.setLogLevel(_LOG_ERRORS)
        self._detector = cv2.FaceDetectorYN.create("onnx", yunet, none, (320, 320), score, 0.3)
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(_float_sface(), file.name)
            self._embedder = cv2.FaceRecognizerSF.create(file.name, "")
        logging.setLogLevel(level)

    def detect(self, image_bgr: Bytes, scale: float = 1.0) -> Floats:
        """YuNet's (faces, 15) rows in pixels of the full image, largest first."""
        if scale != 1:
            size = [max(round(side * scale), 1) for side in image_bgr.shape[1::-1]]
            image_bgr = as_bytes(cv2.resize(image_bgr, size, interpolation=cv2.INTER_AREA))
        if tuple(self._detector.getInputSize()) != image_bgr.shape[1::-1]:
            self._detector.setInputSize(image_bgr.shape[1::-1])
        found = self._detector.detect(image_bgr)[1]
        rows = np.zeros((0, 15), np.float32) if found is None else np.array(found, np.float32)
        rows[:, :14] /= scale
        return rows[np.argsort(-rows[:, 2] * rows[:, 3])]

    def embed(self, image_bgr: Bytes, row: Floats) -> Floats:
        return _unit(np.ravel(self._embedder.feature(self._embedder.alignCrop(image_bgr, row))))

    def still(self, image_bgr: Bytes) -> list[Sighting]:
        """Every face of a photo, largest first. It is reduced to 640 px, and further if none is found."""
        longer = max(image_bgr.shape[:2])
        for scale in dict.fromkeys(min(side / longer, 1.0) for side in _STILL_SIDES_PX):
            if len(rows := self.detect(image_bgr, scale)):
                return [Sighting(row[:4], self.embed(image_bgr, row)) for row in rows]
        return []


class PeerGallery:
    """Names an embedding after its nearest photo, if their cosine reaches `threshold`."""

    def __init__(self, photos: list[tuple[str, Floats]], threshold: float = DOCUMENTED_COSINE) -> None:
        self.people, self.threshold = [person for person, _ in photos], threshold
        self._embeddings = np.stack([embedding for _, embedding in photos])

    def nearest(self, embedding: Floats) -> tuple[str, float]:
        cosines = self._embeddings @ embedding
        return self.people[int(cosines.argmax())], float(cosines.max())

    def name(self, embedding: Floats) -> str | None:
        person, cosine = self.nearest(embedding)
        return person if cosine >= self.threshold else None


class PlainPeer:
    """Detects in every full frame, and embeds every face."""

    def __init__(self, nets: PeerNets) -> None:
        self._nets = nets

    def step(self, frame_bgr: Bytes, now_s: float) -> list[Sighting]:
        return [Sighting(row[:4], self._nets.embed(frame_bgr, row)) for row in self._nets.detect(frame_bgr)]


@dataclass
class _Track:
    number: int
    box: Floats
    seen_s: float
    tried_s: float = -np.inf
    embeddings: list[Floats] = field(default_factory=list)


class TunedPeer:
    """Detects at half size, tracks by overlap, and embeds a track at most six times, 0.3 s apart.

    `step` returns a sighting only for a new attempt, with the mean of the track's embeddings so far.
    """

    def __init__(self, nets: PeerNets) -> None:
        self._nets, self._count = nets, 0
        self._tracks: list[_Track] = []

    def step(self, frame_bgr: Bytes, now_s: float) -> list[Sighting]:
        free = [track for track in self._tracks if now_s - track.seen_s <= _TRACK_LIFE_S]
        self._tracks, sightings = list(free), []
        for row in self._nets.detect(frame_bgr, 0.5):
            overlaps = [overlap(track.box, row[:4]) for track in free]
            if max(overlaps, default=0) >= _TRACK_IOU:
                track = free.pop(int(np.argmax(overlaps)))
                track.box, track.seen_s = row[:4], now_s
            else:
                self._count += 1
                self._tracks.append(track := _Track(self._count, row[:4], now_s))
            if len(track.embeddings) < _ATTEMPTS and now_s - track.tried_s >= _ATTEMPT_EVERY_S:
                track.embeddings.append(self._nets.embed(frame_bgr, row))
                track.tried_s = now_s
                sightings.append(Sighting(row[:4], _unit(np.sum(track.embeddings, axis=0)), track.number))
        return sightings


def to_bgr(picture: Picture) -> Bytes:
    return as_bytes(cv2.cvtColor(to_rgb(picture), cv2.COLOR_RGB2BGR))


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector), np.float32)
