"""`demo`."""

import sys
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from subprocess import Popen

    from edgeface.records import Event

app = typer.Typer()

EXPECTED = (
    ("identified", "composite-a"),
    ("identified", "composite-b"),
    ("identified", "composite-c"),
    ("unknown", None),
    ("left", "composite-a"),
    ("left", "composite-b"),
    ("left", "composite-c"),
    ("left", None),
)
"""The type and person of every event of the clip's visits. Visits overlap, so the order may differ."""

# Relative, as a temporary folder's path can be too long for a socket.
_FRAMES, _EVENTS = "ipc://frames", "ipc://events"
_POLL_S, _PATIENCE_S = 0.25, 600


@app.command()
def demo(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Enrol three composite faces, play a clip through a real camera and worker, and check the events."""
    import os
    import signal
    import tempfile
    from contextlib import ExitStack, closing

    import msgspec

    from edgeface.cli.streaming import describe

    _say(
        "Enrolling three composite faces. A first run compiles its kernels, which takes some tens of seconds."
    )
    from edgeface.enrolment.build import build_bundle
    from edgeface.vision.netsets import SHIPPED

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seen: Counter[tuple[str, str | None]] = Counter()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edgeface-demo-")))
        build_bundle(SHIPPED / "demo" / "photos", folder / "demo.efb", nets="embedded")
        stack.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        for event in stack.enter_context(closing(_play("demo.efb", SHIPPED / "demo" / "clip.mp4"))):
            typer.echo(msgspec.json.encode(event) if as_json else describe(event))
            if event.type != "camera":
                seen[event.type, event.person] += 1
    check(seen)
    _say("As expected: three were named once each, the stranger was unknown, and all four left.")


def check(seen: Counter[tuple[str, str | None]]) -> None:
    """Raise unless these (type, person) counts are the expected ones."""
    faults = [
        f"{fault} {kind} {person or '(no name)'}"
        for fault, events in (("missing", Counter(EXPECTED) - seen), ("extra", seen - Counter(EXPECTED)))
        for kind, person in events.elements()
    ]
    if faults:
        raise EdgefaceError(f"the demo went wrong ({', '.join(faults)}); try again when the machine is idle")


def _play(bundle: str, clip: Path) -> "Generator[Event, None, None]":
    """The events of one showing, from processes that run in the current folder."""
    import time

    from edgeface.transport.subscriber import Subscriber

    deadline_s = time.monotonic() + _PATIENCE_S

    def check_on(**processes: "Popen[bytes]") -> None:
        for name, process in processes.items():
            if process.poll() or (name == "worker" and process.returncode == 0):
                last_words = Path(f"{name}.log").read_text(errors="replace").strip().rpartition("\n")[2]
                raise EdgefaceError(f"the demo's {name} ended with status {process.returncode}: {last_words}")
        if time.monotonic() > deadline_s:
            raise EdgefaceError(
                f"the demo did not end in {_PATIENCE_S} s; try again when the machine is idle"
            )

    with (
        _running("worker", bundle, "--frames", _FRAMES, "--events", _EVENTS, "--no-journal") as worker,
        Subscriber(_EVENTS, max_age_s=_PATIENCE_S) as subscriber,
    ):
        while not subscriber.wait_attached(_POLL_S):
            check_on(worker=worker)
        _say("Playing a 12-second clip, in which they and one stranger come by.")
        with _running("camera", str(clip), "--name", "demo", "--frames", _FRAMES) as camera:
            while True:
                if event := subscriber.receive(_POLL_S):
                    yield event
                    if event.online is False:
                        return
                else:
                    check_on(worker=worker, camera=camera)


@contextmanager
def _running(command: str, *arguments: str) -> "Iterator[Popen[bytes]]":
    """A command that knows nothing of the user's settings."""
    import os
    import subprocess

    words = [sys.executable, "-m", "edgeface", command, *arguments, "--config", os.devnull]
    with (
        Path(f"{command}.log").open("wb") as log,
        subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()  # It holds nothing but what is in the folder.


def _say(text: str) -> None:
    typer.echo(text, err=True)
