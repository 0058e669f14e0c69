"""Results as plain records, and their forms: Markdown and plots."""

import textwrap
from pathlib import Path

from msgspec import Struct

from edgeface.errors import EdgefaceError
from edgeface.evaluation.metrics import Estimate

Cell = str | Estimate


class Table(Struct, frozen=True, tag="table"):
    columns: list[str]
    rows: list[list[Cell]]
    digits: int = 1

    def texts(self) -> list[list[str]]:
        return [
            [cell if isinstance(cell, str) else cell.text(self.digits) for cell in row] for row in self.rows
        ]


class Plot(Struct, frozen=True, tag="plot"):
    """`name` is the file's. Each line is (x, share) points; an `Estimate` is drawn with its interval."""

    name: str
    title: str
    x_label: str
    y_label: str
    lines: dict[str, list[tuple[float, float | Estimate]]]
    log_x: bool = False


class Target(Struct, frozen=True):
    what: str
    goal: str
    measured: str
    met: bool


class Section(Struct, frozen=True):
    """`parts` are paragraphs of Markdown, tables and plots, in order."""

    title: str
    targets: list[Target]
    parts: list[str | Table | Plot]


def at_least(what: str, goal: float, measured: Estimate) -> Target:
    return Target(what, f"{100 * goal:g} or more", measured.text(), measured.value >= goal - 1e-9)


def at_most(what: str, goal: float, measured: Estimate) -> Target:
    text = f"{measured.text(2)}, {count(measured)}"
    return Target(what, f"{100 * goal:g} or less", text, measured.value <= goal + 1e-9)


def percent(estimate: Estimate) -> str:
    """Without the interval, for tables whose rows all share one."""
    return f"{100 * estimate.value:.1f}"


def count(estimate: Estimate) -> str:
    return f"{round(estimate.value * estimate.trials)} of {estimate.trials}"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 110, break_long_words=False, break_on_hyphens=False)


def markdown(table: Table, aligned: bool = False) -> str:
    """`aligned` pads the cells, for reading in a terminal."""
    lines = [table.columns, *table.texts()]
    widths = [max(map(len, column)) if aligned else 0 for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * max(width, 3) for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def require_plots() -> None:
    """Fail before the work rather than after it."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise EdgefaceError("plots need matplotlib: pip install 'edgeface[plots]'") from None


def draw(plot: Plot, folder: Path) -> Path:
    from matplotlib.figure import Figure

    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, points in plot.lines.items():
        heights = [100 * (y.value if isinstance(y, Estimate) else y) for _, y in points]
        marker = "o" if len(points) < 16 else ""
        (line,) = axes.plot([x for x, _ in points], heights, marker=marker, markersize=3, label=label)
        for x, y in points:
            if isinstance(y, Estimate):
                axes.vlines(x, 100 * y.low, 100 * y.high, color=line.get_color(), alpha=0.4)
    axes.set(
        title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label, xscale="log" if plot.log_x else "linear"
    )
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(path := folder / f"{plot.name}.png", dpi=90, metadata={"Software": None})
    return path
