"""What a bundle holds: all that a worker needs, and no photo."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from edgeface.bundle import container
from edgeface.features.texture import ExemplarSettings
from edgeface.matching.decoder import SpikeGallery
from edgeface.matching.evidence import Calibration
from edgeface.matching.modelset import ModelSet
from edgeface.matching.ranklists import RankSettings
from edgeface.picture import Bytes, Floats, Ints
from edgeface.vision.cropped import CropLayout
from edgeface.vision.netsets import SHIPPED, NetSet

Channel = Literal["spikes", "exemplars", "embedding"]
CHANNELS: tuple[Channel, ...] = ("spikes", "exemplars", "embedding")
SHIPPED_MODELSET = SHIPPED / "london.efm"


class Recipe(Struct, frozen=True, kw_only=True):
    """How faces are described."""

    channels: Annotated[tuple[Channel, ...], Meta(min_length=1)] = CHANNELS
    ranks: RankSettings = RankSettings()
    exemplars: ExemplarSettings = ExemplarSettings()
    layout: CropLayout = CropLayout()


class Gallery(Struct, frozen=True, kw_only=True):
    """One entry for each enrolled face. `owners` gives each entry's index in `people`, in rising order.

    `embeddings` has (entries, 128) for each embedder. A channel that is off has nothing.
    `turns` is how far each entry's head is turned, from 0 to 1.
    """

    people: list[str]
    owners: Ints
    conditions: list[str]
    spikes: SpikeGallery | None
    exemplars: Bytes | None
    embeddings: dict[str, Floats]
    turns: Floats

    def __post_init__(self) -> None:
        parts = [
            self.exemplars,
            self.spikes.situations if self.spikes else None,
            self.conditions,
            self.turns,
            *self.embeddings.values(),
        ]
        owners = self.owners.tolist()
        if any(part is not None and len(part) != len(owners) for part in parts):
            raise ValueError("the gallery's arrays disagree")
        if owners != sorted(owners) or set(owners) != set(range(len(self.people))):
            raise ValueError("the gallery's entries do not match its people")


class Bundle(Struct, frozen=True, kw_only=True):
    nets: NetSet
    recipe: Recipe
    modelset: ModelSet | None
    calibration: Calibration
    gallery: Gallery


def read_bundle(path: Path) -> Bundle:
    return container.read(path, Bundle, "bundle")[0]


def read_modelset(path: Path = SHIPPED_MODELSET) -> ModelSet:
    return container.read(path, ModelSet, "model set")[0]


def shipped_calibration(nets: str) -> Calibration:
    return container.read(SHIPPED / f"{nets}.efc", Calibration, "calibration")[0]
