"""The settings file. docs/settings.md explains each key."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import platformdirs
from msgspec import Meta, Struct, field

from edgeface.errors import EdgefaceError
from edgeface.tuning import Polygon, RecognitionSettings, ViewSettings

SYSTEM_CONFIG = Path("/etc/edgeface/edgeface.toml")
MAX_CAMERAS = 64
MAX_FRAME_PIXELS = 13_000_000
MIN_FRAME_SIDE, MAX_FRAME_SIDE = 32, 8192

CameraName = Annotated[str, Meta(min_length=1, max_length=64, pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z")]
Side = Annotated[int, Meta(ge=MIN_FRAME_SIDE, le=MAX_FRAME_SIDE)]
Port = Annotated[int, Meta(ge=1, le=65535)]
TopicPrefix = Annotated[str, Meta(pattern=r"\A[^+#/\x00]+(/[^+#/\x00]+)*\Z")]
RawFormat = Literal["yuv420p", "yuvj420p", "nv12", "yuyv422", "gray", "rgb24", "bgr24", "bgr0"]
T = TypeVar("T")


def state_folder() -> Path:
    """Where the bundle and journal live: the installed service's folder for those who may write it."""
    system = Path("/var/lib/edgeface")
    return system if os.access(system, os.W_OK) else platformdirs.user_state_path("edgeface")


def socket_folder() -> Path:
    """Where the default sockets live: the installed service's folder if there is one."""
    system = Path("/run/edgeface")
    return system if system.is_dir() else platformdirs.user_state_path("edgeface")


class Endpoints(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where the worker binds, and where the other processes find it."""

    frames: str = field(default_factory=lambda: f"ipc://{socket_folder()}/frames")
    events: str = field(default_factory=lambda: f"ipc://{socket_folder()}/events")
    control: str | None = None
    """None derives a local socket from `events`."""
    key: Path | None = None
    """A client key from `edgeface keys add`. With one, the worker is on another machine."""


class RemoteSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Further endpoints that the worker binds, always encrypted, for other machines."""

    frames: str | None = None
    events: str | None = None
    control: str | None = None
    keys: Path = Path("keys")


class WorkerSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    threads: Annotated[int, Meta(ge=1, le=MAX_CAMERAS)] | None = None
    """Cameras analysed at once; None takes one a core."""


class JournalSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    path: Path = field(default_factory=lambda: state_folder() / "journal.sqlite")
    keep_days: Annotated[float, Meta(gt=0, le=3650)] = 7


class CameraSettings(ViewSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One camera: its source, and the view settings that the worker applies to it."""

    source: Annotated[str, Meta(min_length=1)] | None = None
    """None for a camera that runs on another machine."""
    password_file: Path | None = None
    width: Side | None = None
    height: Side | None = None
    pixel_format: RawFormat | Literal["mjpeg"] | None = None
    rotate: Literal[0, 90, 180, 270] = 0
    fps: Annotated[float, Meta(ge=1, le=120)] = 15
    timeout_s: Annotated[float, Meta(ge=0.5, le=30)] = 10


class MqttSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str = "localhost"
    port: Port | None = None
    """None takes 8883 with TLS and 1883 without."""
    username: str | None = None
    password_file: Path | None = None
    tls: bool = False
    """Implied by any of the three files below; alone, it trusts the system's authorities."""
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    device: Annotated[str, Meta(min_length=1)] | None = None
    """None takes the host name."""
    discovery_prefix: TopicPrefix = "homeassistant"
    topic_prefix: TopicPrefix = "edgeface"
    event_expiry_s: Annotated[int, Meta(ge=1, le=3600)] = 10


class ConsoleSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str = "127.0.0.1"
    port: Port = 8750
    token_file: Path | None = None


class MetricsSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str = "127.0.0.1"
    port: Port = 9750


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A whole settings file. A bridge runs when its table is present."""

    bundle: Path = field(default_factory=lambda: state_folder() / "gallery.efb")
    endpoints: Endpoints = field(default_factory=Endpoints)
    remote: RemoteSettings = field(default_factory=RemoteSettings)
    worker: WorkerSettings = field(default_factory=WorkerSettings)
    recognition: RecognitionSettings = field(default_factory=RecognitionSettings)
    journal: JournalSettings = field(default_factory=JournalSettings)
    cameras: Annotated[dict[CameraName, CameraSettings], Meta(max_length=MAX_CAMERAS)] = {}
    mqtt: MqttSettings | None = None
    console: ConsoleSettings | None = None
    metrics: MetricsSettings | None = None


def load_config(path: Path | None) -> Config:
    """Read a settings file, or take the defaults. Relative paths start from the file's folder."""
    if path is None:
        return Config()
    try:
        tables = msgspec.toml.decode(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise EdgefaceError(
            f"{path}: {error.strerror}; name a readable settings file with --config"
        ) from None
    except UnicodeDecodeError:
        raise EdgefaceError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except msgspec.DecodeError as error:
        raise EdgefaceError(f"{path}: {error}; mend the TOML there") from None
    folder = path.absolute().parent
    try:
        if isinstance(remote := tables.setdefault("remote", {}), dict):
            remote.setdefault("keys", "keys")
        # msgspec leaves the keys of a mapping out of its messages, so these are checked by name first.
        for name, camera in _table(tables, "cameras").items():
            checked(name, CameraName, f"cameras.{name!r}")
            for zone, polygon in _table(camera, "zones").items():
                checked(polygon, Polygon, f"cameras.{name}.zones.{zone}")
            checked(camera, CameraSettings, f"cameras.{name}")
            if "source" in camera and not re.match(r"[A-Za-z]+:|\d+\Z", camera["source"]):
                camera["source"] = str(folder / os.path.expanduser(camera["source"]))  # noqa: PTH111 - never raises
        return checked(tables, Config, "", folder)
    except EdgefaceError as error:
        raise EdgefaceError(f"{path}: {error}") from None


def checked(value: Any, kind: type[T] | Any, key: str, folder: Path = Path()) -> T:
    """Convert a value from a file or an option, or name the key that is wrong."""

    def to_path(_: type, text: Any) -> Path:
        if not isinstance(text, str | Path):
            raise TypeError(f"Expected a path, got `{type(text).__name__}`")
        return folder / os.path.expanduser(text)  # noqa: PTH111 - never raises

    try:
        result: T = msgspec.convert(value, kind, dec_hook=to_path)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        key += place.strip("`").removeprefix("$")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause):
            key, cause = f"{key}.{unknown[1]}", "no such key"
        cause = re.sub(r"`str` matching regex .*", "text without control or reserved characters", cause)
        raise EdgefaceError(
            f"{key.lstrip('.')}: {cause[0].lower()}{cause[1:]}; see docs/settings.md"
        ) from None
    return result


def read_secret(path: Path) -> str:
    """The one line of a password or token file."""
    try:
        return path.read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise EdgefaceError(
            f"{path}: {error.strerror}; put the secret there, readable by the service"
        ) from None
    except UnicodeDecodeError:
        raise EdgefaceError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def _table(parent: Any, key: str) -> dict[str, Any]:
    child = parent.get(key) if isinstance(parent, dict) else None
    return child if isinstance(child, dict) else {}
