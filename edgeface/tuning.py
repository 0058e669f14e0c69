"""The settings that change what is recognised. docs/settings.md explains each one."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Relative = Annotated[float, Meta(ge=0, le=1)]
Polygon = Annotated[list[tuple[Relative, Relative]], Meta(min_length=3, max_length=256)]
Provider = Literal["cpu", "cuda", "tensorrt"]

STEP_S = 0.12
"""The time between the frames that are analysed, while no decision waits."""
MAX_FACES = 32
"""Faces followed in one frame; beyond this, new ones are ignored, the smallest first."""


class RecognitionSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a bundle is used, for all cameras."""

    false_name_rate: Annotated[float, Meta(ge=1e-6, le=0.1)] = 1e-3
    spikes: Annotated[int, Meta(ge=1)] | None = None
    """Spikes decoded from each rank list; None takes the bundle's number."""
    provider: Provider = "cpu"


class ViewSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What matters in one camera's picture. Polygons are in fractions of its width and height."""

    zones: dict[str, Polygon] = {}
    masks: list[Polygon] = []
    min_face_px: Annotated[int, Meta(ge=20)] = 24
    leave_after_s: Annotated[float, Meta(ge=0.5, le=600)] = 1.5
