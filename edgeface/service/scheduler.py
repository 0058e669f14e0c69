"""Gives the cameras' waiting work to a pool of threads, one job of a camera at a time."""

import os
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from edgeface.records import Event
from edgeface.service.fairness import FairShare
from edgeface.service.feed import Feed, Route
from edgeface.transport.messages import Preview


@dataclass
class Job:
    feed: Feed
    future: Future[list[Event] | Preview]
    route: Route | None
    """Who asked for a preview; None for a frame."""
    undecided: bool
    began_s: float = field(default_factory=time.monotonic)
    spent_s: float | None = None


class Scheduler:
    """Used from the worker's loop, which polls `wake`."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.jobs: dict[str, Job] = {}
        self.share = FairShare()
        self.wake, self._waker = os.pipe()
        self._pool = ThreadPoolExecutor(threads, "analyse")
        self._awaited = False

    def start(self, feeds: Iterable[Feed]) -> None:
        """Start what there is room for, among feeds that are settled or busy."""
        wanting = {feed.name: feed for feed in feeds if feed.waiting or feed.previews}
        turns = {name: feed.undecided for name, feed in wanting.items() if name not in self.jobs}
        self._awaited = False
        while turns and len(self.jobs) < self.threads:
            name = self.share.pick(turns)
            del turns[name]
            self._begin(feed := wanting[name])
            if not (feed.waiting or feed.previews):
                del wanting[name]
        if wanting:
            self.expect()

    def expect(self) -> None:
        """Be woken by the next job to end, even if it has nothing to tell."""
        self._awaited = True
        if any(job.spent_s is not None for job in self.jobs.values()):
            os.write(self._waker, b".")

    def finished(self) -> list[Job]:
        done = [(name, job.spent_s) for name, job in self.jobs.items() if job.spent_s is not None]
        for name, spent_s in done:
            self.share.charge(name, spent_s)
        return [self.jobs.pop(name) for name, _ in done]

    def drain(self) -> None:
        self._pool.shutdown()

    def close(self) -> None:
        self.drain()
        os.close(self.wake)
        os.close(self._waker)

    def _begin(self, feed: Feed) -> None:
        # Previews and frames take turns, so that neither can shut the other out.
        feed.previewed = bool(feed.previews) and not (feed.waiting and feed.previewed)
        undecided = feed.undecided
        if feed.previewed:
            job = Job(feed, self._pool.submit(feed.preview), feed.previews.popleft(), undecided)
        else:
            job = Job(feed, self._pool.submit(feed.analyse, feed.take()), None, undecided)
        self.jobs[feed.name] = job
        job.future.add_done_callback(partial(self._end, job))

    def _end(self, job: Job, future: Future[list[Event] | Preview]) -> None:
        job.spent_s = time.monotonic() - job.began_s
        # Most frames have nothing to tell, and waking the loop costs as much as receiving one.
        if self._awaited or future.exception() or future.result() or job.feed.undecided != job.undecided:
            os.write(self._waker, b".")
