"""Stands in for `rpicam-vid` or `gst-launch-1.0`: reads their arguments, and writes their byte layout.

Every frame is one colour, (Y, U, V) = (20 + its number, 100, 200), but for a bright first row.
"""

import os
import re
import sys

words = " ".join(sys.argv[1:])
if "nvarguscamerasrc" in words:
    assert "video/x-raw,format=I420" in words
    width, height, output = map(
        int, re.search(r"width=(\d+),height=(\d+).* fdsink .*fd=(\d+)", words).groups()
    )
    stride, count = width, 200
    print("GST_ARGUS: Creating output stream\n" * 5000, flush=True)
else:
    assert "--codec yuv420" in words and words.endswith("-o -")
    width, height = map(int, re.search(r"--width (\d+) --height (\d+)", words).groups())
    output, stride, count = 1, -(-width // 128) * 128, 200 if "-t 0" in words else 1
    print("[0:00:01] INFO Camera camera_manager.cpp\n" * 5000, file=sys.stderr, flush=True)

with os.fdopen(output, "wb") as pipe:
    for number in range(count):
        chroma = stride * height // 4
        pipe.write(b"\xfa" * stride + bytes([20 + number]) * stride * (height - 1))
        pipe.write(bytes([100]) * chroma + bytes([200]) * chroma)
