"""Where the embedder's batches come from: (n, 1, 112, 112) clean luma, and SFace's (n, 128) unit answers."""

import numpy as np
import torch
from torch import Tensor

from edgeface.vision.alignment import EMBEDDING_PX

from .loop import DEVICE, PRECISION
from .morphs import Morphs
from .records import CROP_PX, Record
from .teacher import Teacher

_VIEWS_A_FACE = 8
_POOL_BATCHES = 6000


def luma_of(rgb: Tensor) -> Tensor:
    return 0.299 * rgb[:, :1] + 0.587 * rgb[:, 1:2] + 0.114 * rgb[:, 2:]


def colour_of(crops: list[Record]) -> Tensor:
    """(n, 3, 112, 112) RGB, without the crops' margins."""
    inside = slice((CROP_PX - EMBEDDING_PX) // 2, (CROP_PX + EMBEDDING_PX) // 2)
    faces = np.stack([crop.image[inside, inside, ::-1] for crop in crops])
    return torch.tensor(faces).permute(0, 3, 1, 2).float().contiguous()


class BlendedFaces:
    """A pool of the latest morphs. Asking SFace is costly, so each is used several times."""

    def __init__(self, crops: list[Record], published: bytes, batch: int) -> None:
        self._morphs, self._fresh = Morphs(crops), batch // _VIEWS_A_FACE
        self.teacher = Teacher(published).to(DEVICE, PRECISION, memory_format=torch.channels_last)
        size = self._fresh * _POOL_BATCHES
        self._luma = torch.zeros(size, 1, EMBEDDING_PX, EMBEDDING_PX, dtype=torch.uint8, device=DEVICE)
        self._targets, self._added = torch.zeros(size, 128, device=DEVICE), 0

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        rgb = self._morphs.draw(self._fresh if self._added > 50 * count else count)
        places = torch.arange(self._added, self._added + len(rgb), device=DEVICE) % len(self._luma)
        self._luma[places], self._targets[places] = luma_of(rgb).round().byte(), self.teacher(rgb)
        self._added += len(rgb)
        places = torch.randperm(min(self._added, len(self._luma)), device=DEVICE)[:count]
        return self._luma[places].float(), self._targets[places]
