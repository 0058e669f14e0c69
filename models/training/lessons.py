"""Where the embedder's batches come from: (n, 1, 112, 112) clean luma, and SFace's (n, 128) unit answers."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgeface.vision.alignment import EMBEDDING_PX
from edgeface.vision.nets import Net
from edgeface.vision.prepare import prepare_sface

from .loop import DEVICE
from .morphs import Morphs
from .records import CROP_PX, Record
from .teacher import Teacher

_VIEWS_A_FACE = 3
_POOL_BATCHES = 500


def luma_of(rgb: Tensor) -> Tensor:
    return 0.299 * rgb[:, :1] + 0.587 * rgb[:, 1:2] + 0.114 * rgb[:, 2:]


def colour_of(crops: list[Record]) -> Tensor:
    """(n, 3, 112, 112) RGB, without the crops' margins."""
    inside = slice((CROP_PX - EMBEDDING_PX) // 2, (CROP_PX + EMBEDDING_PX) // 2)
    faces = np.stack([crop.image[inside, inside, ::-1] for crop in crops])
    return torch.tensor(faces).permute(0, 3, 1, 2).float().contiguous()


class RealFaces:
    """SFace is asked once about each face, which a CPU can afford."""

    def __init__(self, crops: list[Record], published: bytes) -> None:
        self._crops, self._teacher = crops, Net(prepare_sface(published))
        self._answers: dict[int, Tensor] = {}

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        places = torch.randperm(len(self._crops))[:count].tolist()
        faces = colour_of([self._crops[place] for place in places])
        for place, face in zip(places, faces, strict=True):
            if place not in self._answers:
                self._answers[place] = functional.normalize(
                    torch.tensor(self._teacher.run(face[None].numpy())[0])
                )[0]
        return luma_of(faces).to(DEVICE), torch.stack([self._answers[place] for place in places]).to(DEVICE)


class BlendedFaces:
    """A pool of the latest morphs. Asking SFace is costly, so each is used several times."""

    def __init__(self, crops: list[Record], published: bytes, batch: int) -> None:
        self._morphs, self._fresh = Morphs(crops), batch // _VIEWS_A_FACE
        precision = torch.float16 if DEVICE.type == "cuda" else torch.float32
        self._teacher = Teacher(published).to(DEVICE, precision, memory_format=torch.channels_last)
        size = self._fresh * _POOL_BATCHES
        self._luma = torch.zeros(size, 1, EMBEDDING_PX, EMBEDDING_PX, dtype=torch.uint8, device=DEVICE)
        self._targets, self._added = torch.zeros(size, 128, device=DEVICE), 0

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        rgb = self._morphs.draw(self._fresh)
        places = torch.arange(self._added, self._added + len(rgb), device=DEVICE) % len(self._luma)
        self._luma[places], self._targets[places] = luma_of(rgb).round().byte(), self._teacher(rgb)
        self._added += len(rgb)
        places = torch.randint(min(self._added, len(self._luma)), (count,), device=DEVICE)
        return self._luma[places].float(), self._targets[places]
