"""The processes that a settings file asks for. systemd and `edgeface run` start the same ones."""

from dataclasses import dataclass
from importlib.util import find_spec

from edgeface.config import Config
from edgeface.errors import EdgefaceError

BRIDGES = {"mqtt": ("paho",), "console": ("starlette", "uvicorn"), "metrics": ("prometheus_client",)}
"""Each bridge's table, command and extra have one name; these are the modules that it needs."""


@dataclass(frozen=True)
class Part:
    command: str
    camera: str | None = None

    def __str__(self) -> str:
        return self.command if self.camera is None else f"camera {self.camera}"


def parts_of(config: Config) -> list[Part]:
    """A device with a client key has no worker of its own."""
    worker = [Part("worker")] if config.endpoints.key is None else []
    cameras = [Part("camera", name) for name, camera in config.cameras.items() if camera.source is not None]
    return worker + cameras + [Part(name) for name in BRIDGES if getattr(config, name) is not None]


def require_extra(name: str) -> None:
    if not all(find_spec(module) for module in BRIDGES[name]):
        raise EdgefaceError(f"{name} is an extra; in the checkout, run `pip install '.[{name}]'`")
