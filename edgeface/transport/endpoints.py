"""Endpoint addresses: which are valid, which stay on this machine, and where control is."""

import ipaddress
import os
import re
from pathlib import Path

import zmq

from edgeface.config import socket_folder
from edgeface.errors import EdgefaceError

_TCP = re.compile(r"tcp://(?P<host>\[[0-9a-fA-F:.]+\]|[\w.*-]+):(?P<port>[0-9]{1,5})")


def ipc_path(endpoint: str) -> Path | None:
    """The socket file of an ipc endpoint, or None for a tcp one. Anything else is refused."""
    if (tcp := _TCP.fullmatch(endpoint)) and 0 < int(tcp["port"]) < 65536:
        return None
    path = endpoint.removeprefix("ipc://")
    if path in (endpoint, "", "*"):
        raise EdgefaceError(
            f"{endpoint!r} is not an endpoint; write ipc:///path/to/socket or tcp://HOST:PORT"
        )
    if path.startswith("@"):
        raise EdgefaceError(f"{endpoint}: an abstract socket has no permissions; name a file instead")
    if len(os.fsencode(path)) > zmq.IPC_PATH_MAX_LEN:
        raise EdgefaceError(f"{endpoint}: longer than {zmq.IPC_PATH_MAX_LEN} bytes; choose a shorter path")
    return Path(path)


def is_local(endpoint: str) -> bool:
    """True for a socket file or a loopback address."""
    if ipc_path(endpoint):
        return True
    host = numeric(endpoint).removeprefix("tcp://").rpartition(":")[0]
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def numeric(endpoint: str) -> str:
    """ZeroMQ binds addresses, not host names."""
    return endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:")


def control_beside(events: str) -> str:
    """The control socket that goes with an event endpoint when none is set. It is always local."""
    if ipc_path(events):
        return f"{events}.ctl"
    return f"ipc://{socket_folder()}/{events.rpartition(':')[2]}.ctl"
