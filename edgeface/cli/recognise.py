"""`identify` and `replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.options import ConfigOption, overridden
from edgeface.cli.output import print_json, print_text
from edgeface.errors import EdgefaceError, PhotoError, printable

if TYPE_CHECKING:
    from collections.abc import Generator

    from edgeface.records import Face
    from edgeface.sources.frame import Frame

app = typer.Typer()

BundleArgument = Annotated[Path, typer.Argument(help="From `edgeface build`.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
SpikesOption = Annotated[
    int | None, typer.Option(metavar="K", help="Decode this many spikes of each rank list.")
]
RateOption = Annotated[float | None, typer.Option(help="The share of strangers who may get a name (0.001).")]


@app.command()
def identify(
    bundle: BundleArgument,
    images: Annotated[list[Path], typer.Argument(help="Photos, or folders to search.")],
    spikes: SpikesOption = None,
    false_name_rate: RateOption = None,
    cropped: Annotated[bool, typer.Option("--cropped", help="Each image is one face.")] = False,
    as_json: JsonOption = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each photo there, with its faces marked.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Name the faces in photos. A file that cannot be read is reported, and the rest go on."""
    from edgeface.config import load_config
    from edgeface.recognition.recognizer import Recognizer
    from edgeface.vision.photos import list_photos, read_photo

    settings = overridden(load_config(config).recognition, spikes=spikes, false_name_rate=false_name_rate)
    paths = [path for image in images for path in (list_photos(image) if image.is_dir() else [image])]
    if not paths:
        raise EdgefaceError(f"{images[0]} holds no photos; name a photo, or a folder of them")
    recognizer, failed = Recognizer(bundle, settings), False
    for number, path in enumerate(paths, 1):
        name = printable(path)
        record: dict[str, object] = {"file": name, "faces": []}
        try:
            picture = read_photo(path)
        except PhotoError as error:
            failed, record["error"] = True, printable(error)
            typer.echo(f"edgeface: {record['error']}", err=True)
        else:
            record["faces"] = faces = recognizer.identify(picture, cropped)
            if annotate:
                from edgeface.vision.annotation import save_annotated

                annotate.mkdir(parents=True, exist_ok=True)
                save_annotated(annotate / f"{number:04d}-{path.stem}.jpg", picture, faces)
            if not as_json:
                print_text(f"{name}: {'; '.join(map(_describe, faces)) or 'no face'}")
        if as_json:
            print_json(record)
    raise typer.Exit(int(failed))


@app.command()
def replay(
    bundle: BundleArgument,
    video: Annotated[Path, typer.Argument(help="A video file, or a folder of frames.")],
    name: Annotated[
        str, typer.Option(help="The camera in events, whose zones and masks --config gives.")
    ] = "replay",
    spikes: SpikesOption = None,
    false_name_rate: RateOption = None,
    as_json: JsonOption = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="VIDEO", help="Write the video there, with its visits marked.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Print the events that a worker would publish for a recording, as fast as it can be read."""
    import time
    from contextlib import closing

    import msgspec

    from edgeface.cli.streaming import describe
    from edgeface.config import CameraSettings, load_config
    from edgeface.recognition.recognizer import Recognizer
    from edgeface.recognition.visits import Visits
    from edgeface.service.replay import replay
    from edgeface.sources import open_source

    file = load_config(config)
    if file.cameras and name not in file.cameras:
        raise EdgefaceError(f"{config} has no camera {name!r}; give --name {' or '.join(file.cameras)}")
    camera = file.cameras.get(name, CameraSettings())
    source = open_source(video, camera)
    if source.live:
        raise EdgefaceError("replay needs a recording; for a live source use `edgeface camera` and `worker`")
    if annotate and annotate.exists() and annotate.samefile(video):
        raise EdgefaceError(f"--annotate would overwrite {video}; name another file")
    settings = overridden(file.recognition, spikes=spikes, false_name_rate=false_name_rate)
    visits = Visits(Recognizer(bundle, settings), name, camera)

    def frames() -> "Generator[Frame, None, None]":
        if annotate is None:
            yield from source
            return
        from edgeface.vision import annotation

        with annotation.VideoWriter(annotate) as writer:
            for frame in source:
                yield frame
                writer.write(annotation.annotate(frame.picture, visits.views(), camera.zones), frame.stream_s)

    number = 0
    with closing(frames()) as stream:
        for number, event in enumerate(replay(visits, stream, time.time()), 1):
            event = msgspec.structs.replace(event, id=f"replay-{number}", start="replay", seq=number)
            print_json(event) if as_json else print_text(describe(event))
    if not number:
        typer.echo(
            "no events: no face stayed in view for half a second; for photos, use `identify`", err=True
        )


def _describe(face: "Face") -> str:
    label = f"{face.person} ({face.confidence:.3f})" if face.person else face.status
    details = [f"at {face.box[0]},{face.box[1]}", face.reason, *face.tags[:1]]
    return f"{label} {', '.join(filter(None, details))}"
