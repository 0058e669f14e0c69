"""The worker's three bound sockets."""

import fcntl
import logging
from contextlib import ExitStack
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from edgeface.config import Endpoints, RemoteSettings
from edgeface.errors import EdgefaceError
from edgeface.transport.endpoints import control_beside, ipc_path, is_local, numeric
from edgeface.transport.frames import MAX_PART_BYTES, WINDOW
from edgeface.transport.keys import KeyFolder, Role
from edgeface.transport.messages import MAX_REQUEST_BYTES
from edgeface.transport.sockets import Socket, new_socket

_REFUSED = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL


class _AllowList:
    """What pyzmq's authenticator asks about each client."""

    def __init__(self, keys: KeyFolder, role: Role) -> None:
        self._keys, self._role = keys, role

    def callback(self, domain: str, key: bytes) -> bool:
        try:
            return key in self._keys.clients(self._role).values()
        except OSError:  # A key was removed as we read. An exception would end the authenticator.
            return False


def check_server(endpoints: Endpoints, remote: RemoteSettings) -> None:
    """Refuse to listen beyond this machine without a key of our own and a client to allow."""
    keys = KeyFolder(remote.keys)
    for _, role, endpoint, encrypted in _plan(endpoints, remote):
        if encrypted and not keys.clients(role):
            raise EdgefaceError(
                f"{endpoint} is open to other machines, and {keys.path} allows no {role};"
                f" run `edgeface keys add NAME --role {role}`, or use a local endpoint"
            )
        if encrypted:
            keys.worker_key()


def _plan(endpoints: Endpoints, remote: RemoteSettings) -> list[tuple[str, Role, str, bool]]:
    """(socket, role of its clients, endpoint, encrypted), with each socket's plain endpoint first."""
    control = endpoints.control or control_beside(endpoints.events)
    sockets: list[tuple[str, Role, str, str | None]] = [
        ("frames", "camera", endpoints.frames, remote.frames),
        ("events", "subscriber", endpoints.events, remote.events),
        ("control", "subscriber", control, remote.control),
    ]
    plan = []
    for name, role, main, extra in sockets:
        plan.append((name, role, main, not is_local(main)))
        if extra is not None:
            if ipc_path(extra):
                raise EdgefaceError(f"remote.{name}: {extra} is local; write tcp://ADDRESS:PORT")
            plan.append((name, role, extra, True))
    return plan


class Server(ExitStack):
    """Binds `frames` (ROUTER), `events` (XPUB) and `control` (ROUTER). `monitors` report lost peers."""

    def __init__(self, endpoints: Endpoints, remote: RemoteSettings) -> None:
        super().__init__()
        check_server(endpoints, remote)
        with ExitStack() as stack:
            context: zmq.Context[Socket] = stack.enter_context(zmq.Context())
            plan, keys = _plan(endpoints, remote), KeyFolder(remote.keys)
            if any(encrypted for *_, encrypted in plan):
                authenticator = ThreadAuthenticator(context, log=logging.getLogger("zmq.auth"))
                authenticator.configure_curve_callback("camera", _AllowList(keys, "camera"))
                authenticator.configure_curve_callback("subscriber", _AllowList(keys, "subscriber"))
                authenticator.start()
                stack.callback(authenticator.stop)
            self.frames = stack.enter_context(new_socket(context, zmq.ROUTER, MAX_PART_BYTES, WINDOW))
            self.events = stack.enter_context(new_socket(context, zmq.XPUB, MAX_REQUEST_BYTES, 1000))
            self.control = stack.enter_context(new_socket(context, zmq.ROUTER, MAX_REQUEST_BYTES, 8))
            self.events.xpub_verbose = True
            self.events.linger = 500
            self.monitors: list[Socket] = []
            for socket in (self.frames, self.events, self.control):
                # Control clients come and go with every request.
                lost = zmq.EVENT_DISCONNECTED if socket is self.frames else 0
                self.monitors.append(stack.enter_context(socket.get_monitor_socket(_REFUSED | lost)))
                stack.callback(socket.disable_monitor)
            for name, role, endpoint, encrypted in plan:
                socket = getattr(self, name)
                if encrypted:  # Each bind keeps the options that were set before it.
                    socket.curve_server, socket.zap_domain = True, role.encode()
                    socket.curve_secretkey = keys.worker_key().secret.encode()
                _bind(socket, endpoint, stack)
            self.push(stack.pop_all())


def _bind(socket: Socket, endpoint: str, stack: ExitStack) -> None:
    if path := ipc_path(endpoint):
        _claim(path, stack)
    socket.ipv6 = "[" in endpoint
    try:
        socket.bind(numeric(endpoint))
    except zmq.ZMQError as error:
        cause = zmq.strerror(error.errno or 0)
        raise EdgefaceError(f"cannot bind {endpoint}: {cause}; choose another endpoint") from None
    if path:
        path.chmod(0o660)


def _claim(path: Path, stack: ExitStack) -> None:
    """ZeroMQ deletes whatever is at a path that it binds, be it a live socket or a document."""
    if path.exists() and not path.is_socket():
        raise EdgefaceError(f"{path} exists and is not a socket; choose another endpoint")
    path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
    lock = stack.enter_context(path.with_name(f"{path.name}.lock").open("a"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise EdgefaceError(
            f"ipc://{path} is in use; stop the other worker, or choose another endpoint"
        ) from None
