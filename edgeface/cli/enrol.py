"""`build`."""

from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()


@app.command()
def build(
    photos: Path,
    output: Annotated[Path, typer.Option("--output", "-o")],
    modelset: Path | None = None,
    channels: str = "spikes,exemplars,embedding",
    nets: str | None = None,
    front_embedder: bool = True,
    cropped: Annotated[bool, typer.Option("--cropped")] = False,
    skip_unusable: Annotated[bool, typer.Option("--skip-unusable")] = False,
) -> None:
    """Enrol PHOTOS/<person>/** into a bundle."""
    from edgeface.bundle.contents import SHIPPED_MODELSET, Recipe
    from edgeface.config import checked
    from edgeface.enrolment.build import build_bundle
    from edgeface.vision.netsets import NetsName

    name: Any = checked(nets, NetsName | None, "--nets")
    build_bundle(
        photos,
        output,
        nets=name,
        front=front_embedder,
        modelset=modelset or SHIPPED_MODELSET,
        recipe=checked({"channels": channels.split(",")}, Recipe, "--channels"),
        cropped=cropped,
        skip_unusable=skip_unusable,
    )
