"""`mqtt` and `console`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edgeface.cli.options import (
    ConfigOption,
    ControlOption,
    EventsOption,
    KeyOption,
    device_config,
    overridden,
)

app = typer.Typer()


@app.command()
def mqtt(
    host: Annotated[str | None, typer.Option(help="The broker (localhost).")] = None,
    port: Annotated[int | None, typer.Option(help="The broker's port (1883, or 8883 with TLS).")] = None,
    username: Annotated[str | None, typer.Option(help="The user at the broker.")] = None,
    password_file: Annotated[Path | None, typer.Option(help="Holds that user's password.")] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Encrypt, trusting the system's authorities.")] = False,
    ca_file: Annotated[Path | None, typer.Option(help="Encrypt, trusting this authority.")] = None,
    cert_file: Annotated[Path | None, typer.Option(help="A client certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(help="The client certificate's key.")] = None,
    device: Annotated[str | None, typer.Option(help="This device's name in topics (the host name).")] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take this device off the broker, and exit.")
    ] = False,
    events: EventsOption = None,
    control: ControlOption = None,
    key: KeyOption = None,
    config: ConfigOption = None,
) -> None:
    """Pass events and presence to an MQTT broker, where Home Assistant discovers them."""
    from edgeface.config import MqttSettings, load_config
    from edgeface.service.lifecycle import start_logging, stop_requested
    from edgeface.service.parts import require_extra

    stop = stop_requested()
    start_logging()
    require_extra("mqtt")
    from edgeface.bridges.mqtt import remove_device, serve

    file = load_config(device_config(config) if remove else config)
    settings = overridden(
        file.mqtt or MqttSettings(),
        host=host,
        port=port,
        username=username,
        password_file=password_file,
        tls=tls or None,
        ca_file=ca_file,
        cert_file=cert_file,
        key_file=key_file,
        device=device,
    )
    if remove:
        remove_device(settings)
        typer.echo("removed this device from the broker")
    else:
        serve(settings, overridden(file.endpoints, events=events, control=control, key=key), stop)


@app.command()
def console(
    host: Annotated[str | None, typer.Option(help="The address to serve on (127.0.0.1).")] = None,
    port: Annotated[int | None, typer.Option(help="The port to serve on (8750).")] = None,
    token_file: Annotated[Path | None, typer.Option(help="Holds the token; by default one is made.")] = None,
    link: Annotated[bool, typer.Option("--link", help="Print the address with its token, and exit.")] = False,
    events: EventsOption = None,
    control: ControlOption = None,
    key: KeyOption = None,
    config: ConfigOption = None,
) -> None:
    """Serve a read-only page that shows what the cameras see, and why a face is or is not named."""
    from edgeface.config import ConsoleSettings, load_config
    from edgeface.service.lifecycle import start_logging
    from edgeface.service.parts import require_extra
    from edgeface.transport.control import Control

    start_logging()
    require_extra("console")
    from edgeface.bridges.console import access, server

    file = load_config(device_config(config) if link else config)
    settings = overridden(file.console or ConsoleSettings(), host=host, port=port, token_file=token_file)
    token = access.load_token(settings)
    if link:
        typer.echo(access.link(settings, token))
        return
    worker = Control.at(overridden(file.endpoints, events=events, control=control, key=key))
    with server.listen(settings) as listener:
        if sys.stdout.isatty():  # Anywhere else it could end up in a log.
            typer.echo(access.link(settings, token))
        else:
            typer.echo(f"serving {access.link(settings)}; `edgeface console --link` adds the token", err=True)
        server.serve(listener, settings, token, worker)
