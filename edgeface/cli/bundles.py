"""`inspect`, `forget` and `models`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.options import ConfigOption, device_config, overridden
from edgeface.cli.output import print_json, print_text

if TYPE_CHECKING:
    from edgeface.enrolment.inspection import BundleFacts, ModelSetFacts

app = typer.Typer()
models = typer.Typer(help="Download and list the sets of nets.", no_args_is_help=True)
app.add_typer(models, name="models")


@app.command()
def inspect(
    bundle: Annotated[Path, typer.Argument(help="A bundle, or a model set.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    false_name_rate: Annotated[
        float | None, typer.Option(help="Show the thresholds for this rate (0.001).")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Verify a bundle, and show its people, nets, terms, settings and what it expects."""
    from edgeface.bundle import container
    from edgeface.bundle.contents import read_modelset
    from edgeface.config import load_config
    from edgeface.enrolment import inspection

    facts: BundleFacts | ModelSetFacts
    if bundle.is_file() and container.kind_of(bundle) == "model set":
        facts = inspection.modelset_facts(read_modelset(bundle))
        lines = modelset_lines(facts)
    else:
        settings = overridden(
            load_config(config).recognition, false_name_rate=false_name_rate, provider="cpu"
        )
        facts = inspection.bundle_facts(bundle, settings)
        lines = _bundle_lines(facts)
    if as_json:
        print_json(facts)
    else:
        for line in lines:
            print_text(line)


@app.command()
def forget(
    person: Annotated[str, typer.Argument(help="The name of their folder.")],
    bundle: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A bundle to take them out of, beside the installed one."),
    ] = None,
    journal: Annotated[Path | None, typer.Option(metavar="FILE", help="By default the worker's.")] = None,
    config: ConfigOption = None,
) -> None:
    """Erase a person from the bundle, the build cache, the journal and the MQTT broker."""
    from msgspec.structs import replace

    from edgeface.cli.forgetting import Forgetting
    from edgeface.config import load_config

    if journal is not None:
        journal.stat()  # A mistyped journal must not pass for an empty one.
    settings = load_config(device_config(config))
    settings = replace(settings, journal=overridden(settings.journal, path=journal))
    Forgetting(person, settings).run(bundle or [])


@models.command()
def fetch() -> None:
    """Download YuNet and SFace from Hugging Face, and check them against pinned checksums."""
    from edgeface.vision import netsets

    for path in netsets.fetch():
        print_text(str(path))


@models.command("list")
def list_models() -> None:
    """Show both sets of nets, their terms, and which one `build` takes."""
    from edgeface.errors import EdgefaceError
    from edgeface.vision import netsets

    try:
        for net in (netsets.YUNET, netsets.SFACE):
            netsets.read_download(net)
        state = f"in {netsets.models_folder()}"
    except EdgefaceError as error:
        state = str(error)
    taken = "opencv" if netsets.has_opencv() else "embedded"
    for name, place, parts in (
        ("embedded", "in the package", ("tiny", "small")),
        ("opencv", state, ("yunet", "sface")),
    ):
        print_text(f"{name}{' (the default)' * (name == taken)}: {place}")
        for part in parts:
            print_text(f"  {netsets.TERMS[part]}")


def modelset_lines(facts: "ModelSetFacts") -> Iterator[str]:
    from edgeface.enrolment.inspection import describe_modelset

    yield from describe_modelset(facts)
    for index, (name, count) in enumerate(facts.situations.items()):
        yield f"  {name}: {count} models{', the gallery situation' * (index == 0)}"


def _bundle_lines(facts: "BundleFacts") -> Iterator[str]:
    from msgspec.structs import asdict

    from edgeface.enrolment.inspection import describe_modelset, describe_nets
    from edgeface.enrolment.summary import counted

    recipe = facts.recipe
    yield f"bundle: {facts.size_bytes / 1e6:.1f} MB, checksum {facts.checksum[:12]}"
    yield from describe_nets(facts.nets, facts.terms)
    yield from describe_modelset(facts.modelset) if facts.modelset else ()
    yield f"channels: {', '.join(recipe.channels)}"
    for channel, option, settings in (
        ("spikes", "ranks", recipe.ranks),
        ("exemplars", "exemplars", recipe.exemplars),
    ):
        if channel in recipe.channels:
            pairs = [
                f"{key}={_setting(value)}" for key, value in asdict(settings).items() if value is not None
            ]
            yield f"  {option}: {' '.join(pairs)}"
    yield f"people: {len(facts.people):,}, with {counted(sum(one.faces for one in facts.people), 'face')}"
    for person in facts.people:
        conditions = f" ({', '.join(person.conditions)})" if person.conditions else ""
        yield f"  {person.name}: {counted(person.faces, 'face')}{conditions}"
    yield f"expects: a false name in at most 1 in {1 / facts.false_name_rate:,.0f} strangers' visits or photos"
    needs = ", ".join(f"{ratio:.1f} ({grade} view)" for grade, ratio in facts.thresholds.items())
    yield f"  a name needs a score of {needs} in a photo, and more in video"
    yield from (f"note: {caution}" for caution in facts.cautions)


def _setting(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()
