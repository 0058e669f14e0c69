"""The enrolment report: one HTML file with its pictures inside, which runs and loads nothing."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from importlib.resources import files
from pathlib import Path

from edgeface.enrolment.findings import Spot, View
from edgeface.enrolment.folders import Photo
from edgeface.enrolment.parallel import Workers
from edgeface.enrolment.portraits import pictures_at, portrait
from edgeface.enrolment.review import POSES, Pair, Person, pose_of
from edgeface.enrolment.summary import LOOK_ALIKE_ADVICE, Summary, counted
from edgeface.enrolment.survey import Result
from edgeface.errors import EdgefaceError
from edgeface.files import write_private
from edgeface.vision.photos import read_photo

_Thumbnails = dict[Spot | None, bytes]
"""By face; None stands for a whole photo that has none."""

_THUMBNAIL = (1.5, 144, 75)
"""Margin, pixels and JPEG quality."""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(path: Path, summary: Summary, workers: Workers) -> None:
    """Reads the photos again, as nothing else keeps their pixels."""
    results = summary.results
    thumbnails = workers.map("Drawing the report", _thumbnails, results)
    page = _Page(summary, {result.photo: own for result, own in zip(results, thumbnails, strict=True)})
    write_private(path, "\n".join(page.lines()).encode())


def _thumbnails(result: Result) -> _Thumbnails:
    path, spots = result.photo.path, [view.spot for view in result.finding.used] + result.finding.others
    with suppress(EdgefaceError):
        if not spots:
            return {None: portrait(read_photo(path), None, *_THUMBNAIL)}
        return {spot: portrait(picture, spot.box, *_THUMBNAIL) for spot, picture in pictures_at(path, spots)}
    return {}


class _Page:
    def __init__(self, summary: Summary, thumbnails: dict[Photo, _Thumbnails]) -> None:
        self._summary, self._thumbnails = summary, thumbnails
        self._anchors = {person.name: f"person-{index}" for index, person in enumerate(summary.people)}

    def lines(self) -> Iterator[str]:
        summary = self._summary
        yield '<!doctype html><html lang="en"><meta charset="utf-8">'
        yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
        yield "<title>Enrolment report</title>"
        yield f"<style>{(files('edgeface.enrolment') / 'report.css').read_text()}</style>"
        yield f"<h1>Enrolment report</h1><p>{summary.totals}. This file shows faces: keep it private.</p>"
        checks = "".join(f"<li>{check}</li>" for check in self._checks())
        yield f"<h2>To check</h2><ul>{checks}</ul>" if checks else "<p>Nothing needs checking.</p>"
        if summary.pairs:
            yield f"<h2>Could be confused</h2><p>{LOOK_ALIKE_ADVICE.capitalize()}.</p><div class=files>"
            yield from map(self._pair, summary.pairs)
            yield "</div>"
        for person in summary.people:
            yield from self._person(person)
        sources = escape("\n".join(summary.sources))
        yield f"<footer>{sources}</footer></html>"

    def _checks(self) -> Iterator[str]:
        yield from map(escape, self._summary.notes)
        for person in self._summary.people:
            warned = sum(bool(result.warnings) for result in person.results)
            skipped = sum(not result.finding.used for result in person.results)
            parts = ["<strong>not enrolled</strong>"] * (not person.views)
            parts += [f"{counted(warned, 'file')} with a warning"] * bool(warned)
            parts += [f"{counted(skipped, 'file')} skipped"] * bool(skipped)
            if parts:
                yield f"{self._link(person.name)}: {', '.join(parts)}"

    def _pair(self, pair: Pair) -> str:
        faces = "".join(
            self._figure(result, view.spot, "used", self._summary.name(result))
            for result, view in zip(pair.results, pair.views, strict=True)
        )
        people = " and ".join(self._link(result.photo.person) for result in pair.results)
        return f'<article class="warned"><div class=faces>{faces}</div><h3>{people}</h3></article>'

    def _person(self, person: Person) -> Iterator[str]:
        covered = person.poses
        poses = "".join(
            f"<li class=covered>✓ {pose}</li>" if pose in covered else f"<li>{pose}</li>" for pose in POSES
        )
        count = counted(len(person.views), "face") if person.views else "not enrolled"
        yield f'<section id="{self._anchors[person.name]}">'
        yield f"<h2><bdi>{escape(person.name)}</bdi> <small>{count}</small></h2>"
        yield f'<ul class=poses aria-label="Poses covered">{poses}</ul>'
        if person.advice:
            yield f"<p class=advice>{escape(person.advice.capitalize())}.</p>"
        yield f"<div class=files>{''.join(map(self._file, person.results))}</div></section>"

    def _file(self, result: Result) -> str:
        finding = result.finding
        faces = [self._figure(result, view.spot, "used", _caption(view)) for view in finding.used]
        faces += [self._figure(result, spot, "unused", "not used") for spot in finding.others]
        state = "warned" if result.warnings else "fine" if finding.used else "skipped"
        remarks = [finding.remark if finding.used else f"skipped: {finding.remark}", *result.warnings]
        if degrees := next((view.spot.degrees for view in finding.used), 0):
            remarks.append(f"turned by {degrees}° to stand upright")
        return (
            f'<article class="{state}"><div class=faces>'
            f"{''.join(faces) or self._figure(result, None, 'unused', '')}</div>"
            f"<h3><bdi>{escape(self._summary.name(result).partition('/')[2])}</bdi></h3>"
            f"{''.join(f'<p>{escape(remark)}</p>' for remark in remarks if remark)}</article>"
        )

    def _figure(self, result: Result, spot: Spot | None, state: str, caption: str) -> str:
        if (jpeg := self._thumbnails[result.photo].get(spot)) is None:
            return ""
        image = f'<img alt="" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
        return f'<figure class="{state}">{image}<figcaption>{escape(caption)}</figcaption></figure>'

    def _link(self, person: str) -> str:
        return f'<a href="#{self._anchors[person]}"><bdi>{escape(person)}</bdi></a>'


def _caption(view: View) -> str:
    frame = "" if view.spot.frame is None else f", frame {view.spot.frame}"
    return f"{pose_of(view)}, {view.quality.size_px:.0f} px{frame}"
