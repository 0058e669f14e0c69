"""Options that several commands share. An option on the command line wins over the settings file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from edgeface.errors import EdgefaceError

if TYPE_CHECKING:
    from msgspec import Struct

Settings = TypeVar("Settings", bound="Struct")

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", envvar="EDGEFACE_CONFIG", help="A TOML settings file."),
]
FramesOption = Annotated[
    str | None,
    typer.Option("--frames", metavar="ENDPOINT", help="ipc:///PATH or tcp://HOST:PORT for frames."),
]
EventsOption = Annotated[
    str | None,
    typer.Option("--events", metavar="ENDPOINT", help="ipc:///PATH or tcp://HOST:PORT for events."),
]
ControlOption = Annotated[
    str | None,
    typer.Option(
        "--control", metavar="ENDPOINT", help="For questions to the worker; by default beside --events."
    ),
]
KeyOption = Annotated[
    Path | None,
    typer.Option("--key", metavar="FILE", help="A key from `edgeface keys add`, for a remote worker."),
]


def device_config(path: Path | None) -> Path | None:
    """The settings file that was named, or else the installed service's."""
    from edgeface.config import SYSTEM_CONFIG

    if path is not None or not SYSTEM_CONFIG.parent.is_dir():
        return path
    if not os.access(SYSTEM_CONFIG.parent, os.X_OK):
        raise EdgefaceError(
            f"{SYSTEM_CONFIG} belongs to the service; use sudo, or name your own with --config"
        )
    return SYSTEM_CONFIG


def overridden(settings: Settings, **options: Any) -> Settings:
    """A copy with the options that were given, each checked as it would be in the file."""
    import msgspec

    from edgeface.config import checked

    kinds = {field.name: field.type for field in msgspec.structs.fields(settings)}
    given = {name: value for name, value in options.items() if value is not None}
    changes = {
        name: checked(value, kinds[name], f"--{name.replace('_', '-')}") for name, value in given.items()
    }
    return msgspec.structs.replace(settings, **changes)
