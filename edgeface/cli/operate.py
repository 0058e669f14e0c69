"""Looking after a device: `run`, `apply`, `install`, `doctor`, `metrics` and `keys`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeface.cli.options import ConfigOption, device_config, overridden
from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from edgeface.transport.keys import KeyFolder

app = typer.Typer()
keys = typer.Typer(help="Allow cameras and subscribers on other machines.", no_args_is_help=True)
app.add_typer(keys, name="keys")

KeysOption = Annotated[
    Path | None, typer.Option("--keys", help="The worker's key folder; by default remote.keys.")
]


class Role(str, Enum):
    camera = "camera"
    subscriber = "subscriber"


@app.command()
def run(config: ConfigOption = None) -> None:
    """Run the worker, cameras and bridges of a settings file in the foreground."""
    import signal

    from edgeface.config import load_config
    from edgeface.service.lifecycle import on_signals, start_logging, stop_requested
    from edgeface.service.parts import parts_of
    from edgeface.service.supervisor import supervise

    if (path := device_config(config)) is None:
        raise EdgefaceError("there is no settings file; name one with --config (deploy/ has examples)")
    start_logging()
    supervise(parts_of(load_config(path)), path, stop_requested(), on_signals(signal.SIGHUP))


@app.command()
def apply() -> None:
    """Make the installed service follow /etc/edgeface/edgeface.toml, and restart it."""
    import subprocess

    from edgeface.config import SYSTEM_CONFIG, load_config
    from edgeface.service.units import TARGET, write_drop_ins

    if device_config(None) is None:
        raise EdgefaceError("the service is not installed; run deploy/install.sh, or use `edgeface run`")
    typer.echo("\n".join(write_drop_ins(load_config(SYSTEM_CONFIG), Path("/etc/systemd/system"))))
    if Path("/run/systemd/system").is_dir():  # Not while an image is being prepared.
        # Stopped and started, as a restart would bring back the parts that were taken out.
        for words in (
            ["daemon-reload"],
            ["stop", TARGET, "edgeface-*.service"],
            ["start", "--no-block", TARGET],
        ):
            if subprocess.run(["systemctl", *words]).returncode:
                raise EdgefaceError(f"systemctl {words[0]} failed; see its message above")


@app.command()
def install(
    bundle: Annotated[Path, typer.Argument(help="From `edgeface build`.")], config: ConfigOption = None
) -> None:
    """Verify a bundle and put it where the worker reads it. A running worker swaps to it."""
    from edgeface.bundle.container import verify
    from edgeface.config import load_config
    from edgeface.files import write_private
    from edgeface.service.ownership import hand_over

    place = load_config(device_config(config)).bundle
    verify(data := bundle.read_bytes(), str(bundle))
    place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(place, data)
    hand_over(place)
    typer.echo(f"installed {place}")


@app.command()
def doctor(config: ConfigOption = None) -> None:
    """Check the settings, bundle, provider, cameras and permissions, and say how to mend each."""
    from edgeface.config import load_config
    from edgeface.service.doctor import checks
    from edgeface.service.ownership import SERVICE_USER, become_service
    from edgeface.service.parts import require_extra

    path, failures = device_config(config), 0
    user = f", as the user {SERVICE_USER}" if path and path.exists() and become_service(path.parent) else ""
    settings = load_config(path)
    typer.echo(f"ok    settings: {path or 'the defaults'}{user}")

    def broker() -> str:
        require_extra("mqtt")
        from edgeface.bridges.broker import Broker

        assert settings.mqtt is not None
        with Broker(settings.mqtt):
            return f"{settings.mqtt.host} accepts us"

    for name, check in [*checks(settings, path), *([("broker", broker)] if settings.mqtt else [])]:
        try:
            typer.echo(f"ok    {name}: {check()}")
        except EdgefaceError as error:
            typer.echo(f"FAIL  {name}: {error}")
            failures += 1
    raise typer.Exit(1 if failures else 0)


@app.command()
def metrics(
    port: Annotated[int | None, typer.Option(help="The port to serve on (9750).")] = None,
    config: ConfigOption = None,
) -> None:
    """Serve the worker's counters to Prometheus."""
    from edgeface.config import MetricsSettings, load_config
    from edgeface.service.lifecycle import stop_requested
    from edgeface.service.parts import require_extra
    from edgeface.transport.control import Control

    require_extra("metrics")
    from edgeface.bridges.metrics import serve

    file = load_config(config)
    serve(
        overridden(file.metrics or MetricsSettings(), port=port), Control.at(file.endpoints), stop_requested()
    )


@keys.command("add")
def add_key(
    name: Annotated[str, typer.Argument(help="A name for the client, such as porch.")],
    role: Annotated[Role, typer.Option(help="A camera may only send frames.")] = Role.camera,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The client's file (NAME.key).")
    ] = None,
    folder: KeysOption = None,
    config: ConfigOption = None,
) -> None:
    """Make and allow a client's key. Move the file that this writes to the client."""
    from edgeface.service.ownership import hand_over

    store, output = _key_folder(folder, config), output or Path(f"{name}.key")
    is_new = not store.path.exists()
    store.add(name, role.value, output)
    for path in [*([store.path] if is_new else []), *store.path.iterdir(), output]:
        hand_over(path)
    typer.echo(
        f"{name} is allowed in {store.path}; move {output} to that {role.value}, and pass it with --key"
    )


@keys.command("list")
def list_keys(folder: KeysOption = None, config: ConfigOption = None) -> None:
    """List the allowed clients."""
    store = _key_folder(folder, config)
    for role in Role:
        for name in store.clients(role.value):
            typer.echo(f"{name}\t{role.value}")


@keys.command("remove")
def remove_key(name: str, folder: KeysOption = None, config: ConfigOption = None) -> None:
    """Refuse a client from its next connection on."""
    _key_folder(folder, config).remove(name)
    typer.echo(f"{name} can no longer connect; restart the worker to cut a connection that is open")


def _key_folder(folder: Path | None, config: Path | None) -> "KeyFolder":
    from edgeface.config import load_config
    from edgeface.transport.keys import KeyFolder

    return KeyFolder(folder or load_config(device_config(config)).remote.keys)
