"""The two sets of nets: where their files are, their terms, and the only download in edgeface."""

import hashlib
import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import platformdirs
from msgspec import Meta, Struct

from edgeface.errors import EdgefaceError
from edgeface.picture import Bytes
from edgeface.tuning import Provider

NetsName = Literal["embedded", "opencv"]

SHIPPED = Path(str(files("edgeface_models")))
HUB = "https://huggingface.co"
_OUR_TERMS = "trained mostly on research-only images, so for non-commercial research only"
TERMS = {
    "yunet": "YuNet detector, from OpenCV Zoo: MIT",
    "sface": "SFace embedder, from OpenCV Zoo: Apache-2.0",
    "tiny": f"edgeface's detector: {_OUR_TERMS}",
    "small": f"edgeface's small embedder: {_OUR_TERMS}",
}


class NetSet(Struct, frozen=True, kw_only=True):
    """ONNX models, ready to run. `embedders` holds "small", "sface" or both, the cheaper first.

    "sface" works on bytes, which only CPUs run; a GPU's is prepared from `published_sface`.
    """

    name: NetsName
    detector: Bytes
    threshold: float
    embedders: Annotated[dict[str, Bytes], Meta(min_length=1)]
    terms: list[str]
    published_sface: Bytes | None = None

    def embedder(self, name: str, provider: Provider) -> bytes:
        if name == "sface" and provider != "cpu" and self.published_sface is not None:
            from edgeface.vision.prepare import prepare_sface

            return prepare_sface(self.published_sface.tobytes())
        return self.embedders[name].tobytes()


@dataclass(frozen=True)
class Download:
    repository: str
    name: str
    sha256: str


YUNET = Download(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = Download(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)


def models_folder() -> Path:
    return Path(os.environ.get("EDGEFACE_MODELS") or platformdirs.user_data_path("edgeface") / "models")


def has_opencv() -> bool:
    return all((models_folder() / net.name).is_file() for net in (YUNET, SFACE))


def load_nets(name: NetsName | None = None, front: bool = True) -> NetSet:
    """None takes `opencv` if it is there. `front` puts our small embedder before SFace, to settle easy faces."""
    name = name or ("opencv" if has_opencv() else "embedded")
    models = {"small": (SHIPPED / "embedder.onnx").read_bytes()} if front or name == "embedded" else {}
    published = None
    if name == "opencv":
        from edgeface.vision.prepare import prepare_sface, prepare_yunet

        detector, terms = prepare_yunet(read_download(YUNET)), TERMS["yunet"]
        published = np.frombuffer(read_download(SFACE), np.uint8)
        models["sface"] = prepare_sface(published.tobytes(), np.load(SHIPPED / "sface-ranges.npy"))
    else:
        detector, terms = (SHIPPED / "detector.onnx").read_bytes(), TERMS["tiny"]
    return NetSet(
        name=name,
        detector=np.frombuffer(detector, np.uint8),
        threshold=0.6,
        embedders={key: np.frombuffer(model, np.uint8) for key, model in models.items()},
        terms=[terms, *(TERMS[key] for key in models)],
        published_sface=published,
    )


def read_download(net: Download) -> bytes:
    """The file as published, checked against its pinned checksum."""
    path = models_folder() / net.name
    if not path.is_file():
        raise EdgefaceError(f"{path} is missing: run `edgeface models fetch`, or choose --nets embedded")
    model = path.read_bytes()
    if hashlib.sha256(model).hexdigest() != net.sha256:
        raise EdgefaceError(f"{path} has the wrong checksum: run `edgeface models fetch`")
    return model


def fetch(hub: str = HUB) -> list[Path]:
    """Download YuNet and SFace, unless they are already there and whole."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    paths = []
    for net in (YUNET, SFACE):
        url = f"{hub}/{net.repository}/resolve/main/{net.name}"
        try:
            paths.append(Path(pooch.retrieve(url, net.sha256, net.name, models_folder(), progressbar=True)))
        except ValueError:
            raise EdgefaceError(
                f"{url} did not match its pinned checksum, so it was discarded: try again"
            ) from None
        except OSError as error:
            raise EdgefaceError(
                f"cannot download {url} ({type(error).__name__}): check the network, "
                "or put the file in a folder and name that in EDGEFACE_MODELS"
            ) from None
    return paths
