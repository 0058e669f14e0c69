"""The systemd drop-ins that make `edgeface.target` start what a settings file asks for."""

import re
from pathlib import Path

from edgeface.config import Config
from edgeface.errors import EdgefaceError
from edgeface.service.parts import Part, parts_of

TARGET = "edgeface.target"
_DROP_IN = "50-edgeface-apply.conf"
# NVIDIA's device nodes have no class to allow, and Argus listens in /tmp.
_NVIDIA = (
    "[Service]\nPrivateDevices=no\nProtectClock=no\nDevicePolicy=auto\nDeviceAllow=\nProtectProc=default\n"
)
_ARGUS = f"{_NVIDIA}PrivateTmp=no\n"


def unit_name(part: Part) -> str:
    if part.camera is None:
        return (
            "edgeface-worker.service"
            if part.command == "worker"
            else f"edgeface-bridge@{part.command}.service"
        )
    # As systemd-escape(1) does.
    instance = re.sub(rb"^\.|[^\w:./]", lambda byte: b"\\x%02x" % byte[0][0], part.camera.encode())
    name = f"edgeface-camera@{instance.decode().replace('/', '-')}.service"
    if len(name) > 250:
        raise EdgefaceError(f"cameras.{part.camera}: too long for a systemd unit; shorten the name")
    return name


def write_drop_ins(config: Config, folder: Path) -> list[str]:
    """Replace our drop-ins in a unit folder, and return the units that the target now wants."""
    units = {unit_name(part): part for part in parts_of(config)}
    texts = {TARGET: "[Unit]\n" + "".join(f"Wants={unit}\n" for unit in units)}
    for unit, part in units.items():
        if part.command == "worker" and config.recognition.provider != "cpu":
            texts[unit] = f"{_NVIDIA}SupplementaryGroups=video render\n"
        elif part.camera is not None and str(config.cameras[part.camera].source).lower().startswith(
            "jetson:"
        ):
            texts[unit] = _ARGUS
    for old in list(folder.glob(f"edgeface*.d/{_DROP_IN}")):
        old.unlink()
        if not any(old.parent.iterdir()):
            old.parent.rmdir()
    for unit, text in texts.items():
        (folder / f"{unit}.d").mkdir(exist_ok=True)
        (folder / f"{unit}.d" / _DROP_IN).write_text(f"# Written by `edgeface apply`.\n{text}")
    return list(units)
