"""Subscribers against a publisher that the test drives message by message."""

import asyncio
import subprocess
import sys
import time

import msgspec
import pytest
import zmq
from processes import DEADLINE_S, until

from edgeface.records import Event
from edgeface.transport.messages import Stamp
from edgeface.transport.subscriber import AsyncSubscriber, Gap, Subscriber


class Worker:
    def __init__(self, site):
        self.socket = site.enter_context(zmq.Context.instance().socket(zmq.XPUB))
        self.socket.linger, self.socket.rcvtimeo = 0, 1000 * DEADLINE_S
        self.socket.bind(site.events)

    def accept(self):
        assert [self.socket.recv(), self.socket.recv()] == [b"\x01event", b"\x01state"]

    def send(self, start, seq, event=True, age_s=0):
        stamp = msgspec.json.encode(Stamp(start, seq, time.monotonic() - age_s))
        body = Event(type="unknown", camera="door", time="", id=f"{start}-{seq}", start=start, seq=seq)
        self.socket.send_multipart(
            [b"event", stamp, msgspec.json.encode(body)] if event else [b"state", stamp]
        )


@pytest.fixture
def attached(site):
    worker, gaps = Worker(site), []
    subscriber = site.enter_context(Subscriber(site.events, on_gap=gaps.append, max_age_s=1000))
    assert not subscriber.wait_attached(0.01)
    worker.accept()
    worker.send("a", 7, event=False)
    assert subscriber.wait_attached(DEADLINE_S)
    return worker, subscriber, gaps


def test_gaps_are_reported_even_at_the_tail_and_joining_late_is_not_one(attached):
    worker, subscriber, gaps = attached
    worker.send("a", 8)
    worker.send("a", 11)
    worker.send("a", 12, event=False)
    worker.send("b", 1)
    assert [subscriber.receive(DEADLINE_S).id for _ in range(3)] == ["a-8", "a-11", "b-1"]
    assert gaps == [Gap("a-8", "a-10", 2), Gap("a-11", "a-12", 1), Gap("a-12", "b-0", None)]
    assert subscriber.receive(0) is None and subscriber.start == "b"


def test_an_event_that_was_held_up_for_hours_is_a_gap(attached):
    worker, subscriber, gaps = attached
    worker.send("a", 8, age_s=7200)
    worker.send("a", 9)
    assert subscriber.receive(DEADLINE_S).id == "a-9"
    assert gaps == [Gap("a-7", "a-8", 1)]


def test_catching_up_is_tried_again_when_the_worker_dies_before_it_answers(site):
    worker, gaps = Worker(site), []
    subscriber = site.enter_context(Subscriber(site.events, after="a-1", on_gap=gaps.append))
    worker.accept()
    worker.send("a", 3)
    assert until(lambda: subscriber.receive(0.05) or gaps) == [Gap("a-1", "a-2", 1)]
    worker.send("b", 0, event=False)
    assert until(lambda: subscriber.receive(0.05) or gaps[1:]) == [Gap("a-1", "b-0", None)]


def test_junk_is_skipped(attached):
    worker, subscriber, _ = attached
    for parts in ([b"event"], [b"event", b"\xff", b"{}"], [b"state", b"[]"]):
        worker.socket.send_multipart(parts)
    worker.send("a", 8)
    assert subscriber.receive(DEADLINE_S).id == "a-8"


def test_asyncio_waits_without_blocking_and_survives_cancellation(site):
    worker = Worker(site)

    async def main():
        async with AsyncSubscriber(site.events, max_age_s=1000) as subscriber:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(subscriber.receive(), 0.05)
            worker.accept()
            asyncio.get_running_loop().call_later(0.05, worker.send, "a", 1)
            return (await anext(aiter(subscriber))).id

    assert asyncio.run(asyncio.wait_for(main(), DEADLINE_S)) == "a-1"


def test_watch_loads_nothing_heavy():
    code = (
        "import sys, edgeface.cli, edgeface.service.lifecycle; from edgeface import subscribe;"
        "print(*{'numpy', 'cv2', 'numba', 'onnxruntime', 'av', 'asyncio'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
