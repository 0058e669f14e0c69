"""`build` and `modelset build`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeface.cli.options import ConfigOption
from edgeface.cli.output import print_text
from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from edgeface.bundle.contents import Recipe

app = typer.Typer()
modelset_app = typer.Typer(
    help="Make a model set for your own poses, lights or cameras.", no_args_is_help=True
)


class Nets(str, Enum):
    embedded = "embedded"
    opencv = "opencv"


OutputOption = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
NetsOption = Annotated[Nets | None, typer.Option(help="By default opencv, if it has been fetched.")]
CroppedOption = Annotated[bool, typer.Option("--cropped", help="Each image is one face, cut out already.")]
ThreadsOption = Annotated[int | None, typer.Option(min=1, metavar="N", help="Photos at once (one a core).")]


@app.command()
def build(
    photos: Annotated[
        Path, typer.Argument(help="A folder with a folder of photos or videos for each person.")
    ],
    output: OutputOption,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML page that shows every face.")
    ] = None,
    skip_unusable: Annotated[
        bool, typer.Option("--skip-unusable", help="Leave out people with no usable face, rather than fail.")
    ] = False,
    cropped: CroppedOption = False,
    nets: NetsOption = None,
    front_embedder: Annotated[
        bool, typer.Option(help="Put our small, research-only embedder before SFace, for speed.")
    ] = True,
    modelset: Annotated[Path | None, typer.Option(metavar="FILE", help="From `modelset build`.")] = None,
    channels: Annotated[
        str, typer.Option(metavar="LIST", help="The kinds of evidence to use.")
    ] = "spikes,exemplars,embedding",
    ranks: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="A rank-list setting, such as similarities=abs,lgbphs or spikes=30."
        ),
    ] = None,
    exemplars: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="An exemplar setting, such as size=64 or model=average."),
    ] = None,
    camera: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE", help="First photograph --person with this source, or camera of --config."
        ),
    ] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Who stands at --camera.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=60, help="How long --camera watches.")] = 10,
    config: ConfigOption = None,
    cache: Annotated[bool, typer.Option(help="Keep templates, so that only new photos cost time.")] = True,
    threads: ThreadsOption = None,
) -> None:
    """Enrol PHOTOS/<person>/** into a bundle."""
    from edgeface.bundle.contents import SHIPPED_MODELSET
    from edgeface.cli.progress import progress_bars
    from edgeface.config import CameraSettings, load_config
    from edgeface.enrolment.build import build_bundle
    from edgeface.enrolment.cache import cache_folder
    from edgeface.enrolment.capture import capture
    from edgeface.enrolment.parallel import Workers
    from edgeface.enrolment.summary import counted
    from edgeface.sources import open_source
    from edgeface.vision.netsets import NetsName, load_nets

    recipe = _recipe(channels, ranks or [], exemplars or [])
    name: NetsName | None = nets.value if nets else None
    if (camera is None) != (person is None):
        raise EdgefaceError("--camera and --person go together: give both")
    if camera is not None and person is not None:
        settings = load_config(config).cameras.get(camera, CameraSettings())
        source = open_source(settings.source or camera, settings)
        with progress_bars() as progress:
            saved = capture(source, photos, person, seconds, load_nets(name, front_embedder), progress)
        print_text(f"saved {counted(len(saved), 'photo')} in {saved[0].parent}")
    with progress_bars() as progress:
        summary = build_bundle(
            photos,
            output,
            nets=name,
            front=front_embedder,
            modelset=modelset or SHIPPED_MODELSET,
            recipe=recipe,
            cropped=cropped,
            skip_unusable=skip_unusable,
            cache=cache_folder() if cache else None,
            report=report,
            workers=Workers(threads, progress),
        )
    for line in summary.remarks():
        typer.echo(line, err=True)
    for line in summary.sources:
        print_text(line)
    fresh = sum(result.fresh for result in summary.results)
    print_text(f"enrolled {summary.totals} ({fresh:,} newly examined)")
    print_text(f"wrote {' and '.join(str(path) for path in (output, report) if path)}")


@modelset_app.command("build")
def build_modelset(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="DIR/<person>/<situation>.jpg, or <situation>/* there.")
    ],
    output: OutputOption,
    unlabeled: Annotated[
        bool, typer.Option("--unlabeled", help="The photos are sorted by person only.")
    ] = False,
    cropped: CroppedOption = False,
    merge: Annotated[
        str | None, typer.Option(metavar="FILE|shipped", help="Add these people to an existing set.")
    ] = None,
    credit: Annotated[str, typer.Option(help="Whose photos these are; `inspect` shows it.")] = "",
    nets: NetsOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Compile a model set from people who are each seen in several situations."""
    from edgeface.bundle.contents import SHIPPED_MODELSET
    from edgeface.cli.bundles import modelset_lines
    from edgeface.cli.progress import progress_bars
    from edgeface.enrolment import modelsets
    from edgeface.enrolment.inspection import modelset_facts
    from edgeface.enrolment.parallel import Workers
    from edgeface.vision.netsets import load_nets

    netset = load_nets(nets.value if nets else None, front=False)
    with progress_bars() as progress:
        modelset = modelsets.build_modelset(
            folder,
            output,
            netset,
            unlabeled=unlabeled,
            cropped=cropped,
            merge=SHIPPED_MODELSET if merge == "shipped" else Path(merge) if merge else None,
            credit=credit,
            workers=Workers(threads, progress),
            warn=lambda line: typer.echo(line, err=True),
        )
    for line in (f"nets: {netset.name}", *modelset_lines(modelset_facts(modelset)), f"wrote {output}"):
        print_text(line)


app.add_typer(modelset_app, name="modelset")


def _recipe(channels: str, ranks: list[str], exemplars: list[str]) -> "Recipe":
    from edgeface.bundle.contents import CHANNELS, Recipe

    chosen = _items(channels)
    if not chosen or set(chosen) - set(CHANNELS):
        raise EdgefaceError(f"--channels {channels!r}: choose one or more of {','.join(CHANNELS)}")
    usual = Recipe()
    return Recipe(
        channels=tuple(channel for channel in CHANNELS if channel in chosen),
        ranks=_changed(usual.ranks, ranks, "--ranks"),
        exemplars=_changed(usual.exemplars, exemplars, "--exemplars"),
    )


def _changed(settings: Any, changes: list[str], option: str) -> Any:
    import msgspec

    values = msgspec.structs.asdict(settings)
    for change in changes:
        key, equals, text = change.partition("=")
        if key not in values or not equals:
            raise EdgefaceError(f"{option} {change!r}: write KEY=VALUE, with one of {', '.join(values)}")
        values[key] = _items(text) if isinstance(getattr(settings, key), tuple) else text
        try:
            settings = msgspec.convert(values, type(settings), strict=False)
        except msgspec.ValidationError as error:
            cause = str(error).partition(" - at ")[0]
            raise EdgefaceError(f"{option} {change!r}: {cause}; see docs/enrolment.md") from None
    return settings


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
