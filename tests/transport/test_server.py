import stat
from contextlib import closing

import pytest
import zmq
from processes import DEADLINE_S, edgeface, free_port, refusal, until
from zmq.utils.monitor import recv_monitor_message

from edgeface.config import Endpoints, RemoteSettings
from edgeface.errors import EdgefaceError
from edgeface.transport.endpoints import ipc_path, is_local
from edgeface.transport.keys import KeyFolder
from edgeface.transport.sender import FrameSender
from edgeface.transport.server import Server
from edgeface.transport.subscriber import Subscriber


def test_only_files_and_loopback_are_local():
    assert all(map(is_local, ["ipc://x", "tcp://127.0.0.2:1", "tcp://localhost:1", "tcp://[::1]:1"]))
    others = ["*", "0.0.0.0", "[::]", "eth0", "127.0.0.1.example", "localhost.example"]
    assert not any(is_local(f"tcp://{host}:1") for host in others)


@pytest.mark.parametrize(
    "endpoint",
    ["5555", "tcp://127.0.0.1", "tcp://h:99999", "ipc://@name", "inproc://a", "ipc:///" + "x" * 110],
)
def test_a_bad_endpoint_is_refused(endpoint):
    with pytest.raises(EdgefaceError, match="; "):
        ipc_path(endpoint)


def test_sockets_are_for_the_group_and_cannot_be_taken_over(site):
    with Server(site.config.endpoints, RemoteSettings()):
        sockets = [path for path in site.folder.iterdir() if path.is_socket()]
        assert [stat.S_IMODE(path.stat().st_mode) for path in sockets] == [0o660] * 3
        assert "is in use; stop the other worker" in refusal("worker", "--config", site.path)


def test_a_file_in_a_sockets_place_is_left_alone(site):
    with pytest.raises(EdgefaceError, match="not a socket"):
        Server(Endpoints(frames=f"ipc://{site.path}", events=site.events), RemoteSettings())
    assert site.path.is_file()


def test_nothing_goes_beyond_loopback_without_keys(site):
    message = refusal("worker", "--config", site.path, "--events", f"tcp://0.0.0.0:{free_port()}")
    assert "edgeface keys add NAME --role subscriber" in message
    with pytest.raises(EdgefaceError, match="pass a key"):
        Subscriber("tcp://worker.invalid:5555")


def arrives(server, sender, name):
    sender.send_state("heartbeat")
    return server.frames.poll(50) and name.encode() in server.frames.recv_multipart()[1]


def test_only_allowed_camera_keys_may_send_frames(site):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    site.configure(f"remote.frames = '{endpoint}'")

    def keys(*words):
        result = edgeface("keys", *words, "--config", site.path, cwd=site.folder)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def admitted(address, key):
        monitor = server.monitors[0]
        while monitor.poll(0):
            recv_monitor_message(monitor)
        with closing(
            FrameSender(address, name := f"{key} at {address[:3]}", key and site.folder / key)
        ) as sender:

            def verdict():
                if arrives(server, sender, name):
                    return "in"
                return monitor.poll(0) and recv_monitor_message(monitor)["event"] != zmq.EVENT_DISCONNECTED

            return until(verdict) == "in"

    keys("add", "porch")
    keys("add", "hub", "--role", "subscriber")
    assert keys("list") == "porch\tcamera\nhub\tsubscriber\n"
    assert all(path.stat().st_mode & 0o077 == 0 for path in site.folder.rglob("*.key"))
    with Server(site.config.endpoints, site.config.remote) as server:
        assert admitted(site.frames, None) and admitted(endpoint, "porch.key")
        keys("remove", "porch")
        assert not any(admitted(endpoint, key) for key in ("porch.key", "hub.key", None))


def test_refused_clients_get_in_once_their_keys_are_allowed(site, monkeypatch):
    for module in ("sender", "subscriber"):
        monkeypatch.setattr(f"edgeface.transport.{module}.RECONNECT_S", 0.5)
    frames, events = (f"tcp://127.0.0.1:{free_port()}" for _ in range(2))
    keys = KeyFolder(site.folder / "keys")
    for role in ("camera", "subscriber"):
        keys.add(role, role, site.folder / role)
    server = site.enter_context(
        Server(site.config.endpoints, RemoteSettings(frames=frames, events=events, keys=keys.path))
    )
    keys.path.rename(site.folder / "away")
    sender = site.enter_context(closing(FrameSender(frames, "door", site.folder / "camera")))
    subscriber = site.enter_context(Subscriber(events, key=site.folder / "subscriber"))
    assert all(monitor.poll(1000 * DEADLINE_S) for monitor in server.monitors[:2])
    (site.folder / "away").rename(keys.path)
    assert until(lambda: arrives(server, sender, "door"))
    until(lambda: subscriber.receive(0.05) or server.events.poll(0))
    assert server.events.recv() == b"\x01event"


def test_a_key_is_never_overwritten_or_written_elsewhere(tmp_path):
    keys = KeyFolder(tmp_path / "keys")
    keys.add("porch", "camera", tmp_path / "porch.key")
    for name, output in (("porch", "other.key"), ("yard", "porch.key"), ("../yard", "yard.key")):
        with pytest.raises(EdgefaceError):
            keys.add(name, "camera", tmp_path / output)
    assert list(keys.clients("camera")) == ["porch"]
