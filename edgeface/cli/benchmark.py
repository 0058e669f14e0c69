"""`benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.options import overridden
from edgeface.cli.output import print_text

app = typer.Typer()


@app.command()
def benchmark(
    bundle: Annotated[Path | None, typer.Argument(help="Yours; by default one built from the demo.")] = None,
    video: Annotated[
        Path | None, typer.Option(help="A recording from your camera; by default the demo's.")
    ] = None,
    provider: Annotated[str | None, typer.Option(help="Where the nets run: cpu, cuda or tensorrt.")] = None,
) -> None:
    """Measure this device: each stage of one face, and what one camera costs."""
    import os
    import platform
    import tempfile

    from edgeface.enrolment.build import build_bundle
    from edgeface.evaluation.speed import stage_times, video_share
    from edgeface.recognition.recognizer import Recognizer
    from edgeface.tuning import RecognitionSettings
    from edgeface.vision.netsets import SHIPPED
    from edgeface.vision.photos import list_photos, read_photo

    settings, photos = overridden(RecognitionSettings(), provider=provider), SHIPPED / "demo" / "photos"
    with tempfile.TemporaryDirectory() as folder:
        if bundle is None:
            build_bundle(photos, bundle := Path(folder) / "demo.efb")
        recognizer = Recognizer(bundle, settings)
    frame_ms, share = video_share(recognizer, video or SHIPPED / "demo" / "clip.mp4")
    print_text(
        f"{platform.machine()}, {os.cpu_count()} cores, {recognizer.provider}, {len(recognizer.people)} people"
    )
    for stage, ms in stage_times(recognizer, read_photo(list_photos(photos)[0])).items():
        print_text(f"{stage:<32}{ms:8.2f} ms")
    print_text(f"{'a frame of video, with decoding':<32}{frame_ms:8.2f} ms")
    print_text(f"Such a camera takes {share:.1%} of one core.")
