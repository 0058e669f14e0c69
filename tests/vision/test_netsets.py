"""The download of YuNet and SFace, against a local server."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from edgeface.errors import EdgefaceError
from edgeface.vision.netsets import SFACE, YUNET, fetch, has_opencv, load_nets, read_download


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEFACE_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "models"


@pytest.fixture
def hub():
    """Serves `files`, by name, and lists the paths that were `asked` for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body = server.files.get(self.path.rpartition("/")[2])
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_good_files_are_fetched_once_and_a_damaged_one_again(hub, folder, opencv_models):
    hub.files = {net.name: (opencv_models / net.name).read_bytes() for net in (YUNET, SFACE)}
    assert not has_opencv()
    assert fetch(hub.url) == fetch(hub.url) == [folder / YUNET.name, folder / SFACE.name]
    assert hub.asked == [f"/{net.repository}/resolve/main/{net.name}" for net in (YUNET, SFACE)]
    assert load_nets(front=False).name == "opencv"
    (folder / YUNET.name).write_bytes(b"damaged")
    with pytest.raises(EdgefaceError, match="wrong checksum"):
        load_nets(front=False)
    fetch(hub.url)
    assert read_download(YUNET) == hub.files[YUNET.name]


@pytest.mark.parametrize(("body", "cause"), [(b"another net", "pinned checksum"), (None, "cannot download")])
def test_a_bad_answer_leaves_nothing(hub, folder, body, cause):
    hub.files = {YUNET.name: body}
    with pytest.raises(EdgefaceError, match=cause):
        fetch(hub.url)
    assert not list(folder.iterdir())


def test_with_no_server_the_remedy_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(EdgefaceError, match="EDGEFACE_MODELS"):
            fetch(f"http://127.0.0.1:{deaf.getsockname()[1]}")
