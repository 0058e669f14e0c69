"""Checks of a set-up. Each returns what it found, or raises with the cause and the remedy."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from edgeface.config import CameraSettings, Config, read_secret
from edgeface.errors import EdgefaceError
from edgeface.service.journal import check_journal
from edgeface.service.parts import parts_of, require_extra
from edgeface.sources import open_source
from edgeface.transport.control import Control
from edgeface.transport.endpoints import ipc_path
from edgeface.transport.messages import WorkerStatus
from edgeface.transport.server import check_server
from edgeface.transport.sockets import check_client

Check = tuple[str, Callable[[], str]]
_LITTLE_SPACE_BYTES = 20 * 2**20


def checks(config: Config, path: Path | None) -> Iterator[Check]:
    try:
        status = Control.at(config.endpoints, timeout_s=1).status()
    except EdgefaceError:
        status = None
    yield "endpoints", partial(_endpoints, config)
    yield "secrets", partial(_secrets, config, path)
    for part in parts_of(config):
        if part.camera is not None:
            yield str(part), partial(_camera, part.camera, config.cameras[part.camera], status)
        elif part.command == "worker":
            yield "bundle", partial(_bundle, config)
            yield "journal", partial(_journal, config)
            yield "worker", partial(_worker, status)
        else:
            yield part.command, partial(_bridge, part.command)


def _endpoints(config: Config) -> str:
    endpoints = config.endpoints
    if endpoints.key is not None:
        check_client(endpoints.frames, endpoints.key)
        return f"the worker is at {endpoints.frames}"
    check_server(endpoints, config.remote)
    for endpoint in filter(None, (endpoints.frames, endpoints.events, endpoints.control)):
        if socket := ipc_path(endpoint):
            _writable_folder(socket.parent)
    return f"events at {endpoints.events}"


def _secrets(config: Config, path: Path | None) -> str:
    files = [config.endpoints.key, *(camera.password_file for camera in config.cameras.values())]
    files += [config.mqtt.password_file, config.mqtt.key_file] if config.mqtt else []
    if any(sign in (camera.source or "") for camera in config.cameras.values() for sign in "@?"):
        files.append(path)
    for file in filter(None, files):
        read_secret(file)
        _private(file)
    return "readable, and private"


def _bundle(config: Config) -> str:
    from edgeface.recognition.recognizer import Recognizer

    recognizer = Recognizer(config.bundle, config.recognition)
    recognizer.warm_up()
    _private(config.bundle)
    return f"{len(recognizer.people)} people, on {recognizer.provider}"


def _journal(config: Config) -> str:
    if not config.journal.enabled:
        return "off"
    path = config.journal.path
    if shutil.disk_usage(_writable_folder(path.parent)).free < _LITTLE_SPACE_BYTES:
        raise EdgefaceError(f"the disk of {path} is full, so events are not kept; free some space")
    if path.exists():
        if not os.access(path, os.R_OK | os.W_OK):
            raise EdgefaceError(f"{path} cannot be written; give it to the worker's user with chown")
        check_journal(path)
    return f"{path}, for {config.journal.keep_days:g} days"


def _worker(status: WorkerStatus | None) -> str:
    if status is None:
        return "not running"
    return f"running for {status.uptime_s:.0f} s with {len(status.people)} people, on {status.provider}"


def _camera(name: str, settings: CameraSettings, status: WorkerStatus | None) -> str:
    # A device that is in use cannot be opened twice.
    for camera in status.cameras if status else ():
        if camera.name == name and camera.online:
            return f"{camera.width}x{camera.height}, streaming to the worker"
    assert settings.source is not None
    with closing(iter(open_source(settings.source, settings))) as frames:
        picture = next(frames).picture
    return f"first frame is {picture.width}x{picture.height}"


def _bridge(name: str) -> str:
    require_extra(name)
    return "installed"


def _writable_folder(folder: Path) -> Path:
    """The folder, or the nearest one above it that exists."""
    nearest = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise EdgefaceError(
            f"cannot write in {folder}; choose another folder, or give it to the worker's user"
        )
    return nearest


def _private(file: Path) -> None:
    if file.stat().st_mode & 0o004 and all(
        folder.stat().st_mode & 0o001 for folder in file.resolve().parents
    ):
        raise EdgefaceError(f"any user can read {file}; run `chmod o-r` on it")
