import base64
import io
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from PIL import Image

from edgeface.config import CameraSettings
from edgeface.sources import SourceError, open_source

PASSWORD = "p@ss/w#rd %41"


@pytest.fixture
def address():
    """An MJPEG camera that wants a password, sends twenty frames and then falls silent."""
    done = threading.Event()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            if (
                self.headers["Authorization"]
                != "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
            ):
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.end_headers()
                return
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for number in range(20):
                Image.new("RGB", (320, 240), (10 * number,) * 3).save(file := io.BytesIO(), "JPEG")
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % file.tell()
                self.wfile.write(head + file.getvalue() + b"\r\n")
            done.wait(60)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"127.0.0.1:{server.server_port}/stream"
        done.set()
        server.shutdown()


def test_mjpeg_with_a_password_file_until_it_falls_silent(tmp_path, address):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    source = open_source(
        f"http://me@{address}", CameraSettings(password_file=tmp_path / "password", timeout_s=2)
    )
    levels = []
    with pytest.raises(SourceError, match="the HTTP stream: silent for 2 s"):
        for frame in source:
            levels.append(int(frame.picture.y[0, 0]))
    assert levels[:18] == pytest.approx(range(0, 180, 10), abs=1)


def test_a_live_stream_is_timed_by_our_clock(address, monkeypatch):
    monkeypatch.setattr(
        "edgeface.sources.source.time", SimpleNamespace(monotonic=itertools.count(1, 3).__next__)
    )
    frames = iter(open_source(f"http://me:{quote(PASSWORD, safe='')}@{address}"))
    assert [frame.stream_s for frame in itertools.islice(frames, 3)] == [0, 3, 6]


def test_a_wrong_password_is_reported_and_not_shown(address, capfd):
    with pytest.raises(SourceError, match="401") as raised:
        list(open_source(f"http://me:hunter2@{address}?token=hunter2"))
    assert "hunter2" not in str(raised.value) + capfd.readouterr().err
