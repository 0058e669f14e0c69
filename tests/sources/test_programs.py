import itertools
import os
import shlex
import sys
import time
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
from processes import until

from edgeface.config import CameraSettings
from edgeface.errors import EdgefaceError
from edgeface.sources import SourceError, open_source
from edgeface.vision.pixels import to_rgb


def command(*words, **settings):
    return open_source(
        f"command:{shlex.join(map(str, words))}", CameraSettings(width=64, height=48, **settings)
    )


@pytest.mark.parametrize(
    ("source", "program", "full_range"),
    [("picam:0", "rpicam-vid", True), ("jetson:1", "gst-launch-1.0", False)],
)
def test_csi_cameras(tmp_path, monkeypatch, source, program, full_range):
    (tmp_path / program).write_text(
        f"#!{sys.executable}\n{Path(__file__).with_name('stand_in.py').read_text()}"
    )
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)
    with closing(iter(open_source(source, CameraSettings(timeout_s=30)))) as frames:
        pictures = [frame.picture for frame in itertools.islice(frames, 5)]
    assert len(pictures) == 5
    for number, picture in enumerate(pictures):
        assert (picture.y.shape, picture.u.shape, picture.full_range) == ((480, 640), (240, 320), full_range)
        assert (picture.y[0] == 250).all() and (picture.y[1:] == 20 + number).all()
        assert (picture.u == 100).all() and (picture.v == 200).all()


def test_a_csi_width_with_padded_rows_is_refused():
    with pytest.raises(EdgefaceError, match="640, 1280 or 1920"):
        open_source("picam:0", CameraSettings(width=800, height=600))


@pytest.mark.parametrize(
    "layout", ["yuv420p", "yuvj420p", "nv12", "yuyv422", "gray", "rgb24", "bgr24", "bgr0"]
)
def test_each_raw_layout_matches_ffmpegs(tmp_path, layout):
    image = np.full((48, 64, 3), 90 if layout == "gray" else (40, 90, 200), np.uint8)
    image[:16, :32] = 230
    with av.open(str(tmp_path / "raw"), "w", "rawvideo") as file:
        stream = file.add_stream("rawvideo")
        stream.width, stream.height, stream.pix_fmt = 64, 48, layout
        file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
    frames = iter(command("cat", tmp_path / "raw", pixel_format=layout))
    assert np.abs(to_rgb(next(frames).picture).astype(int) - image).mean() < 4
    with pytest.raises(SourceError, match="cat ended"):
        next(frames)


def test_a_failure_quotes_the_programs_last_words_without_its_urls():
    with pytest.raises(SourceError, match=r"sh ended \(cannot open \.\.\. today\)"):
        list(command("sh", "-c", "echo cannot open rtsp://me:hunter2@host today >&2"))
    with pytest.raises(SourceError, match=r"no-such-program: No such file.*install it"):
        list(command("no-such-program"))


def test_a_silent_program_times_out_and_is_ended_with_its_children(tmp_path):
    script = f"trap '' TERM; sleep 600 & echo $! > {tmp_path}/child; head -c 4608 /dev/zero; wait"
    frames = iter(command("sh", "-c", script, timeout_s=2))
    assert next(frames).index == 0
    with pytest.raises(SourceError, match="wrote no frame for 2 s"):
        next(frames)
    command_line = Path(f"/proc/{(tmp_path / 'child').read_text().strip()}/cmdline")
    assert until(lambda: not (command_line.exists() and command_line.read_bytes()))


def test_frames_that_queued_during_a_stall_are_never_read():
    settings = CameraSettings(width=64, height=64, pixel_format="gray", timeout_s=0.5)
    frames = iter(open_source("command:cat /dev/zero", settings))
    next(frames)
    time.sleep(0.6)
    with pytest.raises(SourceError, match="too old"):
        next(frames)
