"""Decides which faces of a collection are enrolled, doing only the work that the cache lacks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from edgeface.enrolment import agreement
from edgeface.enrolment.cache import BuildCache, file_fingerprint, fingerprint
from edgeface.enrolment.examiner import Examiner
from edgeface.enrolment.findings import Finding, View
from edgeface.enrolment.folders import Photo
from edgeface.enrolment.parallel import Workers
from edgeface.errors import PhotoError, printable

_NO_FACE = "no face found"


@dataclass
class Result:
    """`fresh` is False if the finding came from the cache. `warnings` are added by the review."""

    photo: Photo
    finding: Finding
    fresh: bool
    warnings: tuple[str, ...] = ()


@dataclass
class _Job:
    photo: Photo
    contents: str | None
    finding: Finding | None = None
    subjects: list[list[View]] | None = None
    fresh: bool = False


def survey(
    photos: Sequence[Photo], examiner: Examiner, cache: BuildCache | None, workers: Workers
) -> list[Result]:
    """First the files with one sure face or none; then the rest, by what the first have shown."""

    def settle(job: _Job, finding: Finding) -> None:
        job.finding, job.subjects = finding, None
        if cache and job.contents:
            cache.put(job.photo.person, job.contents, finding)

    def examine(job: _Job) -> None:
        job.finding, job.fresh = None, True
        try:
            job.subjects = examiner.subjects(job.photo.path)
        except PhotoError as error:
            job.finding = Finding(remark=printable(str(error).removeprefix(f"{job.photo.path}: ")))
            return
        if not job.subjects:
            settle(job, Finding(remark=_NO_FACE))
        elif len(job.subjects) == 1 and (examiner.cropped or not job.subjects[0][0].doubtful):
            settle(job, Finding(used=job.subjects[0]))

    def look_up(job: _Job) -> None:
        job.finding = cache.get(job.photo.person, job.contents) if cache and job.contents else None
        if job.finding is None:
            examine(job)

    def choose(job: _Job) -> None:
        judged_by, known = vouchers[job.photo.person]
        if job.finding and job.finding.judged_by != judged_by:
            examine(job)
        if job.subjects:
            settle(
                job, replace(agreement.choose(examiner.likeness, job.subjects, known), judged_by=judged_by)
            )

    contents = workers.map("Reading files", file_fingerprint, [photo.path for photo in photos])
    jobs = [_Job(*pair) for pair in zip(photos, contents, strict=True)]
    if cache:
        cache.prune((job.photo.person, job.contents) for job in jobs if job.contents)
    workers.map("Finding faces", look_up, _distinct(jobs))

    groups = [job for job in jobs if job.subjects or (job.finding and job.finding.judged_by)]
    alone: dict[str, dict[str, list[View]]] = defaultdict(dict)
    for job in jobs:
        if job.finding and job.finding.used and not job.finding.judged_by:
            alone[job.photo.person][str(job.contents)] = job.finding.used
    vouchers = {
        person: (
            fingerprint("".join(sorted(alone[person])).encode()),
            agreement.references(examiner.likeness, list(alone[person].values())),
        )
        for person in {job.photo.person for job in groups}
    }
    workers.map("Choosing in groups", choose, groups)
    return [Result(job.photo, job.finding, job.fresh) for job in jobs if job.finding]


def _distinct(jobs: Sequence[_Job]) -> list[_Job]:
    """Settle the copies of a file, which would only count twice, and return the rest."""
    firsts: dict[tuple[str, str, object], _Job] = {}
    for job in jobs:
        first = firsts.setdefault(
            (job.photo.person, job.photo.condition, job.contents or job.photo.path), job
        )
        if first is not job:
            job.finding = Finding(remark=f"a copy of {printable(first.photo.path.name)}")
    return list(firsts.values())
