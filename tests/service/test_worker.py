"""The worker under stalls, junk and questions."""

import io
import itertools
import random
import signal
import urllib.request

import numpy as np
import pytest
import zmq
from PIL import Image
from processes import DEADLINE_S, Showing, edgeface, events_until, free_port, listening, refusal, until
from prometheus_client.parser import text_string_to_metric_families

from edgeface.config import MAX_CAMERAS
from edgeface.errors import EdgefaceError
from edgeface.picture import Picture
from edgeface.transport.control import RefusedError
from edgeface.transport.frames import MAX_PART_BYTES, WINDOW

EMPTY = Picture(np.full((480, 640), 100, np.uint8))


def test_status_presence_preview_and_metrics(site, resident, systemd):
    port = free_port()
    site.configure(f"metrics.port = {port}\n[cameras.door]\nzones.all = [[0, 0], [1, 0], [1, 1], [0, 1]]")
    site.start("worker", env=systemd.environment)
    site.start("metrics")
    assert "CPUExecutionProvider" in systemd.hears("READY=1")
    subscriber = site.subscriber()
    with pytest.raises(RefusedError, match="has no picture"):
        site.control.preview("door")
    with Showing(site.sender("door"), resident.picture) as scene:
        identified = events_until(subscriber, "identified")[-1]
        (present,) = site.control.present().visits
        assert (present.id, present.history, present.zones) == (identified.id, True, ("all",))
        assert resident.name in edgeface("watch", "--config", site.path, "--present").stdout
        preview = site.control.preview("door")
        assert Image.open(io.BytesIO(preview.jpeg)).size == (preview.width, preview.height) == (640, 480)
        assert [track.person for track in preview.tracks] == [resident.name] and list(preview.zones) == [
            "all"
        ]
        scene.picture = EMPTY
        assert events_until(subscriber, "left")[-1].track == identified.track
    assert site.control.present().visits == () and resident.name in site.control.status().people

    until(lambda: listening(port))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = direct.open(f"http://127.0.0.1:{port}/metrics", timeout=DEADLINE_S).read().decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["edgeface_up",] == values["edgeface_events_total", "identified"] == 1
    assert values["edgeface_frames_total", "door"] > 10 and values["edgeface_lag_seconds", "door"] > 0
    assert values["edgeface_stage_seconds_total", "door", "detect"] > 0 and resident.name not in text
    assert not [
        path for path in site.folder.iterdir() if path.is_file() and path.read_bytes()[:2] == b"\xff\xd8"
    ]


def test_a_stalled_worker_drops_what_is_old(site, resident):
    worker, subscriber = site.worker(), site.subscriber()
    with Showing(site.sender("door"), EMPTY) as scene:
        events_until(subscriber, "camera", online=True)
        worker.send_signal(signal.SIGSTOP)
        scene.picture, first = resident.picture, scene.index
        until(lambda: scene.index > first + 20)
        scene.picture = EMPTY
        until(lambda: scene.index > first + 60)
        last = scene.index
        worker.send_signal(signal.SIGCONT)
        until(lambda: site.control.preview("door").frame >= last)
        assert site.camera_status("door").dropped >= last - first - WINDOW
    assert subscriber.receive(0.2) is None


def test_a_worker_that_cannot_keep_up_serves_every_camera_with_fresh_frames(site, resident):
    site.worker("--threads", "1")
    large = Picture(np.tile(resident.picture.y, (3, 3)), full_range=False)
    scenes = {
        name: site.enter_context(Showing(site.sender(name), large, fps=200, speed=200)) for name in "abc"
    }
    until(lambda: all(camera.frames > 5 and camera.dropped > 5 for camera in site.control.status().cameras))
    for name, scene in scenes.items():
        scene.picture = EMPTY
        assert until(lambda name=name: site.control.preview(name).width == EMPTY.width)


def test_junk_is_counted_and_dropped_while_a_visit_goes_on(site, resident):
    worker, subscriber, chance = site.worker(), site.subscriber(), random.Random(0)

    def connected(kind, endpoint):
        socket = site.enter_context(zmq.Context.instance().socket(kind))
        socket.linger, socket.sndtimeo, socket.rcvtimeo = 0, 1000 * DEADLINE_S, 1000 * DEADLINE_S
        socket.connect(endpoint)
        return socket

    with Showing(site.sender("door"), resident.picture):
        events_until(subscriber, "identified")
        frames, control = connected(zmq.DEALER, site.frames), connected(zmq.REQ, site.control.endpoint)
        for _ in range(300):
            frames.send_multipart(
                [chance.randbytes(chance.choice([0, 9, 5000])) for _ in range(chance.randint(1, 9))]
            )
        requests = [b"", b"\xff", b"[" * 4000, b'{"type":"erase"}', b'{"type":"history","last":0}']
        for request in [
            *requests,
            b'{"type":"history","after":"x"}',
            b'{"type":"preview","camera":"\\u0000"}',
        ]:
            control.send(request)
            assert control.recv_multipart()[0] == b"error"
        until(lambda: site.control.status().counts["junk"] == 300 + len(requests))
        frames.send(bytes(MAX_PART_BYTES + 1))
        until(lambda: site.control.status().counts["disconnects"] == 1)
        assert [visit.person for visit in site.control.present().visits] == [resident.name]
    assert worker.log.count("dropped a message") == 3


def test_cameras_are_limited_and_a_name_goes_to_its_newest_user(site):
    site.configure("".join(f"[cameras.c{number}]\n" for number in range(MAX_CAMERAS - 1)))
    site.worker()
    older = site.sender("door")
    with Showing(site.sender("door"), EMPTY):
        with pytest.raises(EdgefaceError, match="a newer camera took this name"):
            older.send_state("heartbeat", wait_s=DEADLINE_S)
        until(lambda: site.camera_status("door").online)  # An offline camera would give up its place.
        with pytest.raises(EdgefaceError, match=f"{MAX_CAMERAS} cameras already"):
            site.sender("one too many")


def test_any_size_of_picture_is_served(site):
    site.worker()
    sender, chance, numbers = site.sender("door"), np.random.default_rng(0), itertools.count()
    for index, (height, width) in enumerate([(32, 32), (33, 8192), (8192, 35), (3000, 4000), (481, 641)]):
        chroma = chance.integers(0, 256, (2, (height + 1) // 2, (width + 1) // 2), np.uint8)
        picture = Picture(chance.integers(0, 256, (height, width), np.uint8), *chroma)

        def served(picture=picture, index=index):
            sender.send_frame(picture, next(numbers), 0, index)
            sender.send_state("heartbeat", wait_s=1)
            return site.camera_status("door").width == picture.width

        until(served)
        assert site.control.preview("door").height == height


def test_mistakes_are_one_line(site):
    site.bundle.write_bytes(site.bundle.read_bytes()[:-9])
    assert "truncated" in refusal("worker", "--config", site.path)
    assert "--provider: invalid" in refusal("worker", "--config", site.path, "--provider", "gpu")
    assert "--rotate: invalid" in refusal("camera", "0", "--rotate", "45")
    assert "has no source" in refusal("camera", "--config", site.path, "--name", "door")
    assert "check that it is a video" in refusal("camera", site.path, "--frames", site.frames)
    assert "is not an endpoint" in refusal("watch", "--events", "5555")
    assert "no worker answers" in refusal("watch", "--events", site.events, "--present")
