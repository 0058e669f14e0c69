"""What a build did, and the lines that tell of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgeface.enrolment.review import Pair, Person
from edgeface.enrolment.survey import Result
from edgeface.errors import printable

LOOK_ALIKE_ADVICE = "a near tie gives no name, so check both folders and add clear photos of each"

_NAMED = 3


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


@dataclass(frozen=True)
class Summary:
    """`people` includes those left with no face. `sources` tell of the nets and the model set."""

    root: Path
    people: list[Person]
    pairs: list[Pair]
    notes: list[str]
    sources: list[str]

    @property
    def results(self) -> list[Result]:
        return [result for person in self.people for result in person.results]

    @property
    def unusable(self) -> list[Person]:
        return [person for person in self.people if not person.views]

    @property
    def totals(self) -> str:
        people = counted(len(self.people) - len(self.unusable), "person", "people")
        faces = counted(sum(len(person.views) for person in self.people), "face")
        used = sum(bool(result.finding.used) for result in self.results)
        return f"{people} with {faces}, from {used:,} of {counted(len(self.results), 'file')}"

    def name(self, result: Result) -> str:
        return printable(result.photo.path.relative_to(self.root))

    def remarks(self) -> Iterator[str]:
        """A line for each file that was not simply enrolled, and for each thing to check."""
        yield from (f"note: {note}" for note in self.notes)
        for result in self.results:
            if result.finding.remark:
                verb = "note:" if result.finding.used else "skipped"
                yield f"{verb} {self.name(result)}: {result.finding.remark}"
            yield from (f"warning: {self.name(result)}: {warning}" for warning in result.warnings)
        for person in self.unusable:
            yield f"warning: {person.name} is not enrolled: {person.advice}"
        for pair in self.pairs:
            people = " and ".join(result.photo.person for result in pair.results)
            files = ", ".join(map(self.name, pair.results))
            yield f"warning: {people} could be confused ({files}): {LOOK_ALIKE_ADVICE}"

    def failure(self) -> str:
        """One line on the people who have no face."""
        causes = [f"{person.name} ({self._cause(person)})" for person in self.unusable[:_NAMED]]
        more = f" and {len(self.unusable) - _NAMED} more" if len(self.unusable) > _NAMED else ""
        remedy = ", or give --skip-unusable" if len(self.unusable) < len(self.people) else ""
        return f"no usable face for {', '.join(causes)}{more}: add a clear photo of that person alone{remedy}"

    def _cause(self, person: Person) -> str:
        causes = [f"{self.name(result)}: {result.finding.remark}" for result in person.results]
        more = [f"and {len(causes) - _NAMED} more"] if len(causes) > _NAMED else []
        return "; ".join(causes[:_NAMED] + more) or "the folder holds no photos"
