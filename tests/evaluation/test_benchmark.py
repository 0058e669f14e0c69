import re

import pytest
from typer.testing import CliRunner

from edgeface.cli import app
from edgeface.errors import EdgefaceError
from edgeface.vision.netsets import SHIPPED
from edgeface.vision.photos import list_photos


def test_benchmark_needs_no_arguments_and_times_each_stage_and_a_camera():
    text = CliRunner().invoke(app, ["benchmark"], catch_exceptions=False).stdout
    times = {stage.strip(): float(ms) for stage, ms in re.findall(r"^(.+?) +([\d.]+) ms$", text, re.M)}
    assert {"Gabor amplitudes", "embedding (small)", "a frame of video, with decoding"} <= set(times)
    assert "CPUExecutionProvider, 3 people" in text
    assert re.search(r"takes [\d.]+% of one core", text)


def test_a_photo_is_no_recording():
    photo = list_photos(SHIPPED / "demo" / "photos")[0]
    with pytest.raises(EdgefaceError, match="not a recording"):
        CliRunner().invoke(app, ["benchmark", "--video", str(photo)], catch_exceptions=False)
