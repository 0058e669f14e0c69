"""One run of `edgeface evaluate`: a protocol's figures for each channel alone and for all together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from edgeface.bundle.contents import Recipe
from edgeface.enrolment.compiler import compile_modelset
from edgeface.errors import EdgefaceError
from edgeface.evaluation.bench import Bench
from edgeface.evaluation.metrics import Estimate, Scores, Summary, spread, summarise
from edgeface.evaluation.papers import RankTrial
from edgeface.evaluation.protocols import Protocol
from edgeface.evaluation.report import Plot, Table
from edgeface.evaluation.rig import Rig
from edgeface.matching.modelset import ModelSet
from edgeface.matching.spikes import Timing

FIGURES = {
    "rank1": "rank-1",
    "eer": "EER",
    "accepted_at_0_1_percent": "accepted at 0.1%",
    "found_at_1_percent": "found at 1%",
}


@dataclass(frozen=True)
class Method:
    """`modelset` replaces the protocol's own. `direct` adds Eq. 1 on the spikes' features."""

    recipe: Recipe = field(default_factory=Recipe)
    modelset: ModelSet | None = None
    timing: Timing | None = None
    unlabeled: bool = False
    direct: bool = False


class Result(Struct, frozen=True, kw_only=True):
    """With `partitions`, a figure is the mean and spread over that many; the curves are the first's."""

    protocol: str
    probes: str
    channel: str
    nets: str
    people: int
    photos: int
    no_face: int
    partitions: int
    figures: Summary


def evaluate(
    bench: Bench, partition: Callable[[int | None], Protocol], method: Method, partitions: int = 0
) -> list[Result]:
    """`partition` makes the protocol from a seed, or its standard form from None."""
    runs: dict[tuple[str, str], list[Result]] = {}
    for seed in range(partitions or 1):
        protocol = partition(seed if partitions else None)
        for probes, channel, scores in _score(bench, protocol, method):
            result = Result(
                protocol=protocol.name,
                probes=probes,
                channel=channel,
                nets=bench.nets.name,
                people=scores.table.shape[1],
                photos=len(scores.table),
                no_face=scores.no_face(),
                partitions=partitions,
                figures=summarise(scores),
            )
            runs.setdefault((probes, channel), []).append(result)
    return [_over(results) if partitions else results[0] for results in runs.values()]


def table(results: list[Result]) -> Table:
    rows: list[list[str | Estimate]] = [
        [one.probes, one.channel, *(getattr(one.figures, name) for name in FIGURES)] for one in results
    ]
    return Table(["probes", "channel", *FIGURES.values()], rows)


def curves(name: str, summaries: dict[str, Summary]) -> list[Plot]:
    """The CMC and ROC plots."""
    cmc = Plot(f"{name}-cmc", name, "rank", "probes matched, %", {})
    roc = Plot(f"{name}-roc", name, "false acceptance", "correct acceptance, %", {}, log_x=True)
    for label, summary in summaries.items():
        cmc.lines[label], roc.lines[label] = list(enumerate(summary.cmc, 1)), list(summary.roc)
    return [cmc, roc]


def _score(bench: Bench, protocol: Protocol, method: Method) -> Iterator[tuple[str, str, Scores]]:
    channels, modelset = method.recipe.channels, method.modelset
    if (method.direct or method.unlabeled or method.timing) and "spikes" not in channels:
        raise EdgefaceError("--direct, --unlabeled, --noise and --volleys need spikes among --channels")
    if method.unlabeled:
        if modelset or not protocol.models:
            raise EdgefaceError(
                "--unlabeled is for protocols that compile their own model set: "
                "use `edgeface modelset build --unlabeled`, and give only --modelset here"
            )
        modelset = compile_modelset(bench.samples(protocol.models, bench.layout(protocol)), unlabeled=True)
    rig = Rig(bench, protocol, method.recipe, modelset, method.timing)
    for name, probes in protocol.probes.items():
        for channel in channels:
            yield name, channel, rig.scores(probes, (channel,))
        if len(channels) > 1:
            yield name, "fused", rig.scores(probes)
        if method.direct and (lister := rig.describer.lister):
            yield (
                name,
                "direct",
                RankTrial(bench, protocol, probes, lister.modelset, lister.settings).direct(),
            )


def _over(results: list[Result]) -> Result:
    figures = {}
    for name in FIGURES:
        if values := [one.value for result in results if (one := getattr(result.figures, name)).trials]:
            figures[name] = spread(values)
    return replace(results[0], figures=replace(results[0].figures, **figures))
