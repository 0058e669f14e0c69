"""The accuracy page's section on each channel alone and fused."""

from edgeface.bundle.contents import CHANNELS
from edgeface.evaluation.metrics import Summary, summarise
from edgeface.evaluation.protocols import PROTOCOLS, Photo, Protocol
from edgeface.evaluation.report import Cell, Plot, Section, Table, Target, percent
from edgeface.evaluation.rig import Rig
from edgeface.evaluation.run import FIGURES, curves
from edgeface.evaluation.study import Study
from edgeface.vision.netsets import NetsName

_SFACE, _FUSED, _EMBEDDED = "SFace alone", "fused", "fused, `embedded`"
_ABOVE_SFACE = ("yaleb-exemplars, other lights", "cfp-open, profile")


def channels(study: Study) -> Section:
    rows: dict[str, dict[str, Summary]] = {}
    for protocol in map(study.protocol, PROTOCOLS):
        ours, embedded = _rig(study, protocol, "opencv"), _rig(study, protocol, "embedded")
        for group, probes in protocol.probes.items():
            rows[f"{protocol.name}, {group}"] = _measure(ours, embedded, probes)
    plots: list[Plot] = curves("cfp-open-profiles", rows[_ABOVE_SFACE[1]])
    return Section(
        "Channels, alone and fused",
        [_no_worse(rows), *(_above_sface(name, rows[name]) for name in _ABOVE_SFACE)],
        [
            "These are the candidates that `identify` gives. `embedding` is our small net, then SFace for "
            "the faces that it does not settle, both with our normalisation. SFace alone is its plain "
            "cosine, on our detection and alignment. london-pose and yaleb-light compile their own model "
            "sets, and the others use the shipped one.",
            _table(rows, "rank1"),
            _table(rows, "found_at_1_percent"),
            "The fused scores in full:",
            Table(
                ["fused", *FIGURES.values()],
                [[name, *(getattr(row[_FUSED], figure) for figure in FIGURES)] for name, row in rows.items()],
            ),
            *plots,
        ],
    )


def _rig(study: Study, protocol: Protocol, nets: NetsName) -> Rig:
    return study.rig(nets) if protocol.name == "cfp-open" else Rig(study.bench(nets), protocol)


def _measure(ours: Rig, embedded: Rig, probes: list[Photo]) -> dict[str, Summary]:
    scores = {str(channel): ours.scores(probes, (channel,)) for channel in CHANNELS}
    scores |= {
        _SFACE: ours.cosines(probes, "sface"),
        _FUSED: ours.scores(probes),
        _EMBEDDED: embedded.scores(probes),
    }
    return {name: summarise(one) for name, one in scores.items()}


def _table(rows: dict[str, dict[str, Summary]], figure: str) -> Table:
    cells: list[list[Cell]] = [
        [name, *(percent(getattr(one, figure)) for one in row.values())] for name, row in rows.items()
    ]
    return Table([FIGURES[figure], *next(iter(rows.values()))], cells)


def _no_worse(rows: dict[str, dict[str, Summary]]) -> Target:
    gaps = {
        name: row[_FUSED].rank1.value - max(row[one].rank1.value for one in CHANNELS)
        for name, row in rows.items()
    }
    misses = [name for name, gap in gaps.items() if gap < -0.005 - 1e-9]
    worst = "; ".join(
        f"{100 * gaps[name]:+.1f} on {name}" for name in misses or [min(gaps, key=gaps.__getitem__)]
    )
    return Target("fused rank-1 less the best channel's, at worst", "-0.5 or more", worst, not misses)


def _above_sface(name: str, row: dict[str, Summary]) -> Target:
    fused, alone = row[_FUSED].rank1, row[_SFACE].rank1
    return Target(
        f"{name}, fused rank-1", f"above SFace's {percent(alone)}", fused.text(), fused.value > alone.value
    )
