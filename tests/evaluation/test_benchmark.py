import re

from typer.testing import CliRunner

from edgeface.cli import app


def test_benchmark_needs_no_arguments_and_times_each_stage_and_a_camera():
    text = CliRunner().invoke(app, ["benchmark"], catch_exceptions=False).stdout
    times = {stage.strip(): float(ms) for stage, ms in re.findall(r"^(.+?) +([\d.]+) ms$", text, re.M)}
    assert {"Gabor amplitudes", "embedding (small)", "a frame of video, with decoding"} <= set(times)
    assert "CPUExecutionProvider, 3 people" in text
    assert re.search(r"takes [\d.]+% of one core", text)
