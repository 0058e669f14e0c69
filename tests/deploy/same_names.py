"""Checks that another Python gives the same names from a bundle built by this one. `.ci/aarch64` runs it.

python same_names.py WORK_FOLDER OTHER_PYTHON...
"""

import json
import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "models/shipped/demo"


def told(python, bundle):
    """What `identify` says of the demo's photos, and `replay` of its clip."""

    def records(*words):
        lines = subprocess.check_output([*python, "-m", "edgeface", *map(str, words), "--json"]).splitlines()
        return [json.loads(line) for line in lines]

    faces = [face for file in records("identify", bundle, DEMO / "photos") for face in file["faces"]]
    events = records("replay", bundle, DEMO / "clip.mp4")
    return [face["person"] for face in faces], [
        (e["type"], e["person"]) for e in events if e["type"] != "left"
    ]


def main(folder, *other):
    bundle = Path(folder) / "gallery.efb"
    subprocess.run(
        [sys.executable, "-m", "edgeface", "build", DEMO / "photos", "-o", bundle, "--no-cache"], check=True
    )
    machine = subprocess.check_output([*other, "-c", "import platform; print(platform.machine())"], text=True)
    here, there = told([sys.executable], bundle), told(other, bundle)
    print(f"here: {here}\n{machine.strip()}: {there}")
    sys.exit(0 if here == there and all(here[0]) and here[1] else "the names differ")


if __name__ == "__main__":
    main(*sys.argv[1:])
