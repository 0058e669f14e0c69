"""`edgeface evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from edgeface.evaluation.run import Result

app = typer.Typer()


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


@app.command()
def evaluate(
    gallery: Annotated[Path | None, typer.Argument(help="GALLERY/<person>/**", show_default=False)] = None,
    probes: Annotated[
        Path | None,
        typer.Argument(help="PROBES/<person>/**; those not enrolled are strangers.", show_default=False),
    ] = None,
    protocol: Annotated[
        str | None, _option("--protocol", "NAME", "A named protocol, such as london-pose.")
    ] = None,
    data: Annotated[
        Path | None, _option("--data", "DIR", "The data sets, for --protocol and --page.")
    ] = None,
    cropped: Annotated[
        bool, typer.Option("--cropped", help="Each image of the two folders is one face.")
    ] = False,
    partitions: Annotated[int, typer.Option(min=0, metavar="N", help="Repeat over N random partitions.")] = 0,
    channels: Annotated[str | None, _option("--channels", "LIST", "Of spikes,exemplars,embedding.")] = None,
    nets: Annotated[
        str | None, _option("--nets", "embedded|opencv", "By default opencv, if it is there.")
    ] = None,
    modelset: Annotated[Path | None, _option("--modelset", "FILE", "Instead of the protocol's own.")] = None,
    unlabeled: Annotated[
        bool, typer.Option("--unlabeled", help="Ignore the models' situations (Eq. 18).")
    ] = False,
    similarities: Annotated[str | None, _option("--similarities", "LIST", "Of abs,canb,manh,lgbphs.")] = None,
    decay: Annotated[float | None, _option("--lambda", "X", "The decay along a rank list.")] = None,
    spikes: Annotated[int | None, _option("--spikes", "K", "Spikes decoded from each rank list.")] = None,
    estimator: Annotated[str | None, _option("--estimator", "fast|reference", "Of the situation.")] = None,
    noise: Annotated[float, typer.Option(min=0, max=10, metavar="D", help="Timing noise (Eq. 25).")] = 0.0,
    uniform: Annotated[bool, typer.Option("--uniform", help="Uniform noise instead of Gaussian.")] = False,
    volleys: Annotated[bool, typer.Option("--volleys", help="Volleys of spikes (Eq. 26).")] = False,
    direct: Annotated[bool, typer.Option("--direct", help="Also compare graphs without rank lists.")] = False,
    exemplar: Annotated[
        list[str] | None,
        _option("--exemplars", "KEY=VALUE", "An exemplar setting, such as size=64; repeatable."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One object for each row of the table.")] = False,
    plots: Annotated[Path | None, _option("--plots", "DIR", "Draw the CMC and ROC curves there.")] = None,
    page: Annotated[
        Path | None, _option("--page", "FILE", "Write the accuracy page, at default settings.")
    ] = None,
    section: Annotated[
        list[str] | None, _option("--section", "NAME", "Only this part of it; repeatable.")
    ] = None,
    strangers: Annotated[Path | None, _option("--strangers", "PATH", "More strangers for the page.")] = None,
) -> None:
    """Measure each channel, and all together, on your own photos or on a named protocol."""
    if [bool(gallery and probes), bool(protocol), bool(page)].count(True) != 1 or bool(data) == bool(gallery):
        raise EdgefaceError(
            "give GALLERY and PROBES, or --protocol NAME --data DIR, or --page FILE --data DIR"
        )
    if page and data:
        from edgeface.evaluation.page import regenerate

        for target in regenerate(page, data, strangers, section or []):
            typer.echo(
                f"{'met' if target.met else 'NOT MET'}: {target.what}: {target.measured} ({target.goal})"
            )
        return

    from edgeface.bundle.contents import Recipe, read_modelset
    from edgeface.cli.options import overridden
    from edgeface.config import checked
    from edgeface.evaluation import protocols, report, run
    from edgeface.evaluation.bench import Bench
    from edgeface.features.texture import ExemplarSettings
    from edgeface.matching.ranklists import RankSettings
    from edgeface.matching.spikes import Timing
    from edgeface.vision.netsets import NetsName, load_nets

    def partition(seed: int | None) -> protocols.Protocol:
        if protocol and data:
            return protocols.named(protocol, data, seed)
        assert gallery and probes
        own = protocols.from_folders(gallery, probes, cropped)
        return own if seed is None else protocols.reshuffled(own, seed)

    decay = checked(decay, get_type_hints(RankSettings, include_extras=True)["decay"], "--lambda")
    recipe = Recipe(
        ranks=overridden(
            RankSettings(),
            similarities=_listed(similarities),
            decay=decay,
            spikes=spikes,
            estimator=estimator,
        ),
        exemplars=checked(dict(map(_setting, exemplar or [])), ExemplarSettings, "--exemplars"),
    )
    timing = Timing(noise=noise, distribution="uniform" if uniform else "gaussian", volleys=volleys)
    method = run.Method(
        overridden(recipe, channels=_listed(channels)),
        read_modelset(modelset) if modelset else None,
        timing if noise or volleys else None,
        unlabeled,
        direct,
    )
    if plots:
        report.require_plots()
    bench = Bench(load_nets(checked(nets, NetsName | None, "--nets")))
    results = run.evaluate(bench, partition, method, partitions)
    _show(results, as_json)
    if plots:
        for plot in run.curves(
            results[0].protocol, {f"{one.channel}, {one.probes}": one.figures for one in results}
        ):
            report.draw(plot, plots)


def _listed(text: str | None) -> list[str] | None:
    return None if text is None else list(dict.fromkeys(word.strip().lower() for word in text.split(",")))


def _setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is JSON or else a bare word."""
    import msgspec

    key, _, value = text.partition("=")
    try:
        return key, msgspec.json.decode(value)
    except msgspec.DecodeError:
        return key, value


def _show(results: list["Result"], as_json: bool) -> None:
    import msgspec

    from edgeface.evaluation import report, run

    if as_json:
        for result in results:
            typer.echo(msgspec.json.encode(result))
        return
    first = results[0]
    over = f"the range of 95% of {first.partitions} partitions" if first.partitions else "95% intervals"
    typer.echo(f"{first.protocol}: {first.people} people, {first.nets} nets; percent, with {over}")
    for one in {result.probes: result for result in results}.values():
        typer.echo(f"{one.probes}: {one.photos} photos, {one.no_face} with no face")
    typer.echo(f"\n{report.markdown(run.table(results), aligned=True)}")
