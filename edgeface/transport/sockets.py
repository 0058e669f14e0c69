"""Sockets that notice a dead peer, never hang on exit, and are encrypted beyond this machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

import zmq

from edgeface.errors import EdgefaceError
from edgeface.transport.endpoints import ipc_path, is_local, numeric
from edgeface.transport.keys import read_key

Socket = zmq.Socket[bytes]
RECONNECT_S = 10.0
_BATCH = 256
# Plain numbers: arithmetic on pyzmq's enums would be a good part of a frame's cost.
_EVENTS, _POLLIN = int(zmq.EVENTS), int(zmq.POLLIN)
_NOW, _NOW_AND_MORE = int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)


def new_socket(context: zmq.Context[Socket], kind: int, max_bytes: int, queue: int) -> Socket:
    """A socket that cuts off a peer whose message part passes `max_bytes`, and queues `queue` messages."""
    socket = context.socket(kind)
    socket.linger = 0
    socket.maxmsgsize = max_bytes
    socket.sndhwm = socket.rcvhwm = queue
    socket.heartbeat_ivl, socket.heartbeat_timeout = 2000, 6000
    socket.connect_timeout = socket.handshake_ivl = 5000
    return socket


def check_client(endpoint: str, key: Path | None) -> None:
    """Refuse an endpoint that this process could never reach."""
    if path := ipc_path(endpoint):
        # ZeroMQ would retry for ever in silence.
        needs = [(folder, os.X_OK) for folder in reversed(path.parents)] + [(path, os.W_OK)]
        for place, mode in needs:
            if not place.exists():
                break
            if not os.access(place, mode):
                raise EdgefaceError(
                    f"{endpoint}: permission denied; join the group {place.group()}, and log in again"
                )
    elif key is not None:
        read_key(key)
    elif not is_local(endpoint):
        raise EdgefaceError(
            f"{endpoint} is on another machine; pass a key from `edgeface keys add` with --key"
        )


def connect(kind: int, endpoint: str, key: Path | None, max_bytes: int, queue: int) -> Socket:
    """Connect, now or whenever the worker appears. Nothing is queued for a worker that is not there."""
    check_client(endpoint, key)
    socket = new_socket(zmq.Context.instance(), kind, max_bytes, queue)
    socket.immediate = kind != zmq.SUB  # A subscription may wait.
    socket.ipv6 = "[" in endpoint
    if key is not None and not ipc_path(endpoint):
        pair = read_key(key)
        socket.curve_publickey, socket.curve_secretkey = pair.public.encode(), pair.secret.encode()
        socket.curve_serverkey = pair.worker.encode()
    try:
        socket.connect(numeric(endpoint))
    except zmq.ZMQError as error:
        socket.close()
        raise EdgefaceError(
            f"{endpoint}: {zmq.strerror(error.errno or 0)}; name the worker's address"
        ) from None
    return socket


def reconnect(socket: Socket, endpoint: str) -> None:
    """For use after `RECONNECT_S` of silence: ZeroMQ itself gives up for good after a refused handshake."""
    with suppress(zmq.ZMQError):
        socket.disconnect(numeric(endpoint))
    socket.connect(numeric(endpoint))


def readable(socket: Socket) -> bool:
    return bool(cast(int, socket.get(_EVENTS)) & _POLLIN)


def send(socket: Socket, *parts: bytes | memoryview) -> bool:
    """Send one message now, or not at all."""
    try:
        for part in parts[:-1]:
            socket.send(part, _NOW_AND_MORE)
        socket.send(parts[-1], _NOW)
    except zmq.Again:
        return False
    return True


def waiting(socket: Socket, max_parts: int) -> Iterator[list[memoryview]]:
    """The messages that are waiting, but only so many that a flood cannot hold the caller.

    A message with too many parts is cut off after one more than `max_parts`.
    """
    for _ in range(_BATCH):
        if not readable(socket):
            return
        part = socket.recv(copy=False)
        parts = [part.buffer]
        while part.more:
            part = socket.recv(copy=False)
            if len(parts) <= max_parts:
                parts.append(part.buffer)
        yield parts
