"""`edgeface demo`, as a new user runs it."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from processes import EDGEFACE, Process, until

from edgeface.cli.demo import EXPECTED, check
from edgeface.errors import EdgefaceError


@pytest.fixture
def start(tmp_path):
    """The demo in an empty home, with a broken settings file and a temporary folder too deep for sockets."""
    (temporary := tmp_path / ("t" * 110)).mkdir()
    environment = {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("CONFIG", "DATA", "STATE")}
    environment |= {"TMPDIR": str(temporary), "EDGEFACE_CONFIG": str(tmp_path / "missing.toml")}
    started = []

    def start(*options):
        started.append(Process([*EDGEFACE, "demo", *options], environment, cwd=tmp_path))
        return started[0]

    yield start
    started[0].stop()
    assert list(tmp_path.rglob("*")) == [temporary]


def children(process):
    return [
        Path("/proc", pid)
        for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    ]


def test_the_demo_names_three_and_not_the_stranger(start):
    demo = start("--json")
    assert demo.finish() == 0, demo.log
    events = [json.loads(line) for line in demo.lines]
    assert Counter((one["type"], one["person"]) for one in events[1:-1]) == Counter(EXPECTED)
    assert "first run compiles" in demo.log


def test_events_come_as_they_happen_and_a_stop_leaves_nothing(start):
    demo = start()
    until(lambda: "identified  composite-a" in "".join(demo.lines) or demo.poll() is not None)
    running = children(demo)
    demo.send_signal(signal.SIGTERM)
    assert demo.finish() != 0 and "Traceback" not in demo.log
    assert len(running) == 2 and not any(child.exists() for child in running)


def test_a_worker_that_dies_fails_the_demo(start):
    demo = start()
    os.kill(int(until(lambda: children(demo))[0].name), signal.SIGKILL)
    assert demo.finish() == 1
    assert "the demo's worker ended" in demo.log.splitlines()[-1]


def test_a_missing_or_extra_event_is_named():
    with pytest.raises(EdgefaceError, match="missing identified composite-a, extra identified composite-b"):
        check(Counter([*EXPECTED[1:], ("identified", "composite-b")]))
