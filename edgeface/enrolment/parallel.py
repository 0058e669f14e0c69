"""Work spread over all cores. Decoders, nets and kernels release the GIL, so threads will do."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], object]
"""Takes the name of a step, how many of its items are done, and how many there are."""


@dataclass(frozen=True)
class Workers:
    """`threads` of None takes one a core."""

    threads: int | None = None
    progress: Progress = lambda step, done, total: None

    def map(self, step: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The results in order. An error or an interruption drops the items that have not started."""
        pool, results = ThreadPoolExecutor(self.threads or os.cpu_count()), list[Result]()
        try:
            for result in pool.map(work, items):
                results.append(result)
                self.progress(step, len(results), len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return results
