import contextlib
import itertools
import struct
import time

import av
import numpy as np
import pytest
from PIL import Image
from processes import write_video

from edgeface.config import CameraSettings
from edgeface.errors import EdgefaceError
from edgeface.sources import Frame, SourceError, open_source
from edgeface.sources.video import keeping_up, to_picture
from edgeface.vision.pixels import to_rgb

RED, BLUE = (200, 40, 40), (40, 40, 200)


def scene():
    """100 x 64, so that decoded rows are padded: blue, with a red top-left corner."""
    image = np.full((64, 100, 3), BLUE, np.uint8)
    image[:24, :24] = RED
    return image


def assert_shows(picture, image):
    assert np.median(np.abs(to_rgb(picture).astype(int) - image)) <= 4
    assert np.abs(to_rgb(picture).astype(int) - image).mean() < 6


def test_a_title_in_a_windows_code_page_is_no_obstacle(tmp_path):
    path = write_video(tmp_path / "a.avi", [scene()] * 3, 10, "mjpeg")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert b"Caf\xe9" in path.read_bytes()
    assert len(list(open_source(path))) == 3


@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_a_video_gives_its_own_planes_counts_and_times(tmp_path, codec):
    source = open_source(write_video(tmp_path / "a: é.mkv", [scene()] * 6, 10, codec))
    frames = list(source)
    assert not source.live
    assert [frame.index for frame in frames] == list(range(6))
    assert [frame.stream_s for frame in frames] == pytest.approx(np.arange(6) / 10)
    picture = frames[0].picture
    assert not picture.y.flags.owndata and picture.u.shape == (32, 50)
    assert picture.full_range == (codec == "mjpeg")
    assert_shows(picture, scene())


@pytest.mark.parametrize("layout", ["yuyv422", "nv12", "yuv420p10le", "yuv444p", "bgr24"])
def test_other_pixel_formats_keep_their_colours(layout):
    frame = av.VideoFrame.from_ndarray(scene(), "rgb24").reformat(format=layout)
    assert_shows(to_picture(frame), scene())


def test_a_phones_rotation_and_the_setting_add_up(tmp_path):
    path = write_video(tmp_path / "phone.mp4", [scene()] * 2)
    data = path.read_bytes()
    matrix = data.index(b"tkhd") + 44
    clockwise = struct.pack(">9i", 0, 0x10000, 0, -0x10000, 0, 0, 0, 0, 0x40000000)
    path.write_bytes(data[:matrix] + clockwise + data[matrix + 36 :])
    for rotate, turns in ((0, -1), (90, 2), (270, 0)):
        for frame in open_source(path, CameraSettings(rotate=rotate)):
            assert_shows(frame.picture, np.rot90(scene(), turns))


def test_a_folder_plays_in_numeric_order_and_skips_what_is_not_an_image(tmp_path, caplog):
    for number in (10, 2, 1):
        Image.new("L", (40, 40), number).save(tmp_path / f"frame{number}.png")
    (tmp_path / "frame3.png").write_text("no")
    frames = list(open_source(tmp_path, CameraSettings(fps=2)))
    assert [(f.index, f.stream_s, f.picture.y[0, 0]) for f in frames] == [(0, 0, 1), (1, 0.5, 2), (2, 1, 10)]
    assert "frame3.png" in caplog.text


def test_a_damaged_video_gives_what_it_can(tmp_path):
    random = np.random.default_rng(0)
    images = list(random.integers(0, 255, (20, 64, 64, 3), np.uint8))
    data = np.frombuffer(write_video(tmp_path / "a.mkv", images).read_bytes(), np.uint8).copy()
    data[random.integers(len(data) // 4, len(data), 50)] = 255
    (tmp_path / "a.mkv").write_bytes(data[:-2000].tobytes())
    times = [frame.stream_s for frame in open_source(tmp_path / "a.mkv")]
    assert len(times) > 3 and times == sorted(set(times))


@pytest.mark.parametrize(("step_s", "count"), [(1, 100), (1.05, 100), (2, 7)])
def test_a_live_stream_that_is_read_ever_later_is_given_up(monkeypatch, step_s, count):
    monkeypatch.setattr(time, "monotonic", itertools.count(0, step_s).__next__)
    read = []
    with contextlib.suppress(SourceError):
        read.extend(keeping_up(Frame(None, second, second) for second in range(100)))
    assert len(read) == count


def test_mistakes_have_a_cause_and_a_remedy(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.mp4").write_text("not a video")
    cases = {
        tmp_path / "missing.mp4": "no such file; name a video",
        tmp_path / "text.mp4": "check that it is a video",
        tmp_path / "empty": "holds no images",
        "ftp://me:hunter2@host/x": "use rtsp://",
        "me:hunter2@host/x": "no such file",
        "command:cat": "set an even width and height",
        "picam:front": "write picam:0",
    }
    for source, message in cases.items():
        with pytest.raises(EdgefaceError, match=message) as raised:
            list(open_source(source))
        assert "hunter2" not in str(raised.value)


def test_a_missing_usb_camera_is_a_live_source_that_is_down():
    source = open_source("63")
    assert source.live
    with pytest.raises(SourceError, match=r"/dev/video63: No such file.*check the cable"):
        list(source)
