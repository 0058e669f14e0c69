"""`camera`, `worker` and `watch`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.options import (
    ConfigOption,
    ControlOption,
    EventsOption,
    FramesOption,
    KeyOption,
    overridden,
)
from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from edgeface.records import Event

app = typer.Typer()


@app.command()
def camera(
    source: Annotated[
        str | None,
        typer.Argument(
            help="A video, a folder of images, /dev/video0, a URL, picam:0, jetson:0 or command:..."
        ),
    ] = None,
    name: Annotated[
        str, typer.Option(help="The camera's name in events and in the settings file.")
    ] = "camera",
    frames: FramesOption = None,
    key: KeyOption = None,
    fps: Annotated[float | None, typer.Option(help="Send at most this many frames a second (15).")] = None,
    rotate: Annotated[int | None, typer.Option(help="Turn clockwise by 90, 180 or 270 degrees.")] = None,
    width: Annotated[int | None, typer.Option(help="Of a USB, CSI or command source.")] = None,
    height: Annotated[int | None, typer.Option(help="Of a USB, CSI or command source.")] = None,
    pixel_format: Annotated[str | None, typer.Option(help="Of a USB or command source.")] = None,
    password_file: Annotated[Path | None, typer.Option(help="Holds the password of the URL's user.")] = None,
    config: ConfigOption = None,
) -> None:
    """Send a source's frames to a worker. A file waits for the worker, then plays once at its own speed."""
    import logging
    import re
    from contextlib import closing

    from edgeface.config import CameraName, CameraSettings, checked, load_config
    from edgeface.service.lifecycle import start_logging, stop_requested

    stop = stop_requested()
    start_logging()
    file = load_config(config)
    endpoints = overridden(file.endpoints, frames=frames, key=key)
    settings = overridden(
        file.cameras.get(checked(name, CameraName, "--name"), CameraSettings()),
        source=source,
        fps=fps,
        rotate=rotate,
        width=width,
        height=height,
        pixel_format=pixel_format,
        password_file=password_file,
    )
    if settings.source is None:
        raise EdgefaceError(
            f"camera {name} has no source; name one, or set cameras.{name}.source with --config"
        )
    if source and re.match(r"\w+://[^/]*:.*@", source):
        logging.getLogger(__name__).warning("other users can see this URL's password; use --password-file")

    from edgeface.service.camera import Camera
    from edgeface.sources import open_source
    from edgeface.transport.sender import FrameSender

    opened = open_source(settings.source, settings)
    with closing(FrameSender(endpoints.frames, name, endpoints.key)) as sender:
        Camera(name, opened, settings, sender).run(stop)


@app.command()
def worker(
    bundle: Annotated[
        Path | None, typer.Argument(help="From `edgeface build`. Replace it to reload.")
    ] = None,
    frames: FramesOption = None,
    events: EventsOption = None,
    control: ControlOption = None,
    keys: Annotated[
        Path | None, typer.Option(help="The folder of `edgeface keys`, for remote clients.")
    ] = None,
    journal: Annotated[Path | None, typer.Option(help="The SQLite file that keeps events.")] = None,
    no_journal: Annotated[bool, typer.Option("--no-journal", help="Keep no events.")] = False,
    threads: Annotated[int | None, typer.Option(help="Cameras analysed at once (one a core).")] = None,
    provider: Annotated[str | None, typer.Option(help="Where the nets run: cpu, cuda or tensorrt.")] = None,
    config: ConfigOption = None,
) -> None:
    """Recognise the faces in cameras' frames, and publish events. Binds all its endpoints."""
    import signal

    from msgspec.structs import replace

    from edgeface.config import load_config
    from edgeface.service.lifecycle import on_signals, start_logging
    from edgeface.transport.server import Server

    hang_up = on_signals(signal.SIGHUP)
    start_logging()
    file = load_config(config)
    settings = replace(
        overridden(file, bundle=bundle),
        endpoints=overridden(file.endpoints, frames=frames, events=events, control=control),
        remote=overridden(file.remote, keys=keys),
        journal=overridden(file.journal, path=journal, enabled=False if no_journal else None),
        worker=overridden(file.worker, threads=threads),
        recognition=overridden(file.recognition, provider=provider),
    )
    # Bound before the slow imports: a mistake shows at once, and waiting subscribers have time to attach.
    with Server(settings.endpoints, settings.remote) as server:
        from edgeface.service.worker import serve

        serve(settings, server, hang_up)


@app.command()
def watch(
    events: EventsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    present: Annotated[bool, typer.Option("--present", help="Print who is there now, and exit.")] = False,
    history: Annotated[bool, typer.Option("--history", help="Print the journal, and exit.")] = False,
    after: Annotated[
        str | None, typer.Option(metavar="ID", help="Catch up from this event, and on any gap, as history.")
    ] = None,
    control: ControlOption = None,
    key: KeyOption = None,
    config: ConfigOption = None,
) -> None:
    """Print a worker's events as they happen. Says "attached" on stderr once none can be missed."""
    import logging

    import msgspec

    from edgeface.config import load_config
    from edgeface.service.lifecycle import start_logging, stop_requested
    from edgeface.transport.control import Control
    from edgeface.transport.subscriber import Subscriber

    def show(event: "Event") -> None:
        line = (
            msgspec.json.encode(event) if as_json else describe(event).encode(sys.stdout.encoding, "replace")
        )
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()

    endpoints = overridden(load_config(config).endpoints, events=events, control=control, key=key)
    if present or history:
        client = Control.at(endpoints)
        for past in client.present().visits if present else client.history(after):
            show(past)
        return
    stop, log = stop_requested(), logging.getLogger(__name__)
    start_logging()
    with Subscriber(
        endpoints.events, control=endpoints.control, key=endpoints.key, after=after
    ) as subscriber:
        attached = subscriber.wait_attached(0.05)
        while not stop.is_set():
            log.info("attached to %s" if attached else "waiting for a worker at %s", endpoints.events)
            while attached == subscriber.attached and not stop.is_set():
                if not attached:
                    subscriber.wait_attached(0.25)
                elif event := subscriber.receive(0.25):
                    show(event)
            attached = not attached
        while event := subscriber.receive(0):
            show(event)


def describe(event: "Event") -> str:
    """One line for people to read."""
    if event.type == "camera":
        details = ["online" if event.online else "offline", event.reason]
    else:
        details = [event.person or (event.outcome if event.type == "left" else None), f"track {event.track}"]
        details += [
            f"confidence {event.confidence:.3f}" if event.confidence and event.type == "identified" else None,
            None if event.duration_s is None else f"{event.duration_s:.1f} s",
            f"in {' and '.join(event.zones)}" if event.zones else None,
            event.reason,
        ]
    line = f"{event.time}  {event.camera}  {event.type:<10}  {', '.join(filter(None, details))}"
    line = "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else repr(c)[1:-1] for c in line)
    return f"{line}  (history)" if event.history else line
