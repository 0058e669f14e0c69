"""Make the README's picture: two moments of the demo's clip, as the recogniser marks them.

Run `python docs/figures/demo.py`. Like `edgeface build`, it takes YuNet and SFace if they are fetched.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from edgeface.config import CameraSettings
from edgeface.enrolment.build import build_bundle
from edgeface.recognition.recognizer import Recognizer
from edgeface.recognition.visits import Visits
from edgeface.sources import open_source
from edgeface.vision.annotation import annotate
from edgeface.vision.netsets import SHIPPED

FRAMES = (46, 126)
BARE_WALL_PX, GAP_PX = 130, 8


def main():
    with tempfile.TemporaryDirectory() as folder:
        build_bundle(SHIPPED / "demo" / "photos", bundle := Path(folder, "demo.efb"), front=False)
        visits, panels = Visits(Recognizer(bundle), "demo"), []
    for frame in open_source(SHIPPED / "demo" / "clip.mp4", CameraSettings()):
        visits.update(frame.picture, frame.index, frame.stream_s, frame.stream_s)
        if frame.index in FRAMES:
            panels.append(annotate(frame.picture, visits.views())[BARE_WALL_PX:])
    gap = np.full_like(panels[0][:, :GAP_PX], 255)
    picture = Image.fromarray(np.hstack([panels[0], gap, panels[1]]))
    picture.save(Path(__file__).with_suffix(".jpg"), quality=90, subsampling=0)


if __name__ == "__main__":
    main()
