"""The accuracy page. Each section's figures are kept as JSON beside the plots, so one can be redone alone."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from edgeface.errors import EdgefaceError
from edgeface.evaluation import page_channels, page_exemplars, page_photos, page_ranks, page_visits, report
from edgeface.evaluation.report import Plot, Section, Table, Target
from edgeface.evaluation.study import Study

SECTIONS: dict[str, Callable[[Study], Section]] = {
    "photos": page_photos.photos,
    "visits": page_visits.visits,
    "groups": page_photos.groups,
    "channels": page_channels.channels,
    "rank-lists": page_ranks.rank_lists,
    "model-sets": page_ranks.model_sets,
    "exemplars": page_exemplars.exemplars,
    "tags": page_exemplars.tags,
}
_FIGURES = "figures"
_OPENING = """\
# Accuracy

`edgeface evaluate --page` writes this page; [evaluation.md](evaluation.md) has the command, the data sets
and the meaning of each figure. Figures are percentages, at default settings and with the `opencv` nets
unless they say otherwise. Brackets hold a 95% confidence interval, or the range of 95% of random
partitions. A face that is not detected counts as a miss. No model set or calibration has seen the person
whose probe it is tested on."""


def regenerate(page: Path, data: Path, strangers: Path | None, names: Sequence[str]) -> list[Target]:
    """Measure the named sections, or all, and write the page and its plots. Returns their targets."""
    if unknown := [name for name in names if name not in SECTIONS]:
        raise EdgefaceError(f"there is no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    report.require_plots()
    study, folder, targets = Study(data, strangers), page.parent / _FIGURES, []
    for name in names or SECTIONS:
        section = SECTIONS[name](study)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.json").write_bytes(msgspec.json.encode(section) + b"\n")
        for part in section.parts:
            if isinstance(part, Plot):
                report.draw(part, folder)
        page.write_text(render(read_sections(folder)), "utf-8")
        targets += section.targets
    return targets


def render(sections: Sequence[Section]) -> str:
    blocks = [_OPENING, "## Targets"]
    rows: list[list[report.Cell]] = [
        [one.what, one.goal, one.measured, "yes" if one.met else "**no**"]
        for section in sections
        for one in section.targets
    ]
    blocks.append(report.markdown(Table(["figure", "target", "measured", "met"], rows)))
    for section in sections:
        blocks.append(f"## {section.title}")
        for part in section.parts:
            if isinstance(part, Plot):
                blocks.append(f"![{part.title}]({_FIGURES}/{part.name}.png)")
            else:
                blocks.append(report.markdown(part) if isinstance(part, Table) else report.paragraph(part))
    return "\n\n".join(blocks) + "\n"


def read_sections(folder: Path) -> list[Section]:
    """Those that have been measured, in the page's order."""
    return [_read(path) for name in SECTIONS if (path := folder / f"{name}.json").exists()]


def _read(path: Path) -> Section:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Section)
    except msgspec.DecodeError:
        raise EdgefaceError(
            f"{path} is damaged or of another version: delete it, and redo that section"
        ) from None
