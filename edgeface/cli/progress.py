"""Progress bars on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

from edgeface.enrolment import parallel

_TENTHS_FROM = 20


@contextmanager
def progress_bars() -> Iterator[parallel.Progress]:
    """A bar for each step on a terminal. A log gets a line for each tenth of a long step instead."""
    console, tasks = Console(stderr=True), dict[str, TaskID]()
    tenths: dict[str, int] = {}
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bars = Progress(*columns, console=console, transient=True)

    def draw(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step)
        bars.update(tasks[step], completed=done, total=total)

    def log(step: str, done: int, total: int) -> None:
        if total >= _TENTHS_FROM and 10 * done // total > tenths.get(step, 0):
            tenths[step] = 10 * done // total
            console.out(f"{step}: {done} of {total}", highlight=False)

    if console.is_terminal:
        with bars:
            yield draw
    else:
        yield log
