"""Folders of real faces, and a way to run commands without starting a process."""

import shutil
import sys
from dataclasses import dataclass

import pytest
from PIL import Image

from edgeface.cli import main
from edgeface.enrolment.build import build_bundle
from edgeface.vision.netsets import SHIPPED


class Album:
    """A photos folder under construction, with a bundle and a cache beside it."""

    def __init__(self, folder):
        self.root, self.bundle, self.cache = folder / "photos", folder / "gallery.efb", folder / "cache"
        self.root.mkdir()

    def place(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name

    def add(self, name, source):
        return shutil.copyfile(source, self.place(name))

    def group(self, name, *sources):
        """Side by side, each smaller than the one before."""
        canvas, left = Image.new("RGB", (500 * len(sources), 560), "grey"), 0
        for source, side in zip(sources, (560, 360, 300), strict=False):
            image = Image.open(source)
            canvas.paste(image.resize((side * image.width // image.height, side)), (left, 0))
            left += side * image.width // image.height
        canvas.save(self.place(name))
        return self.root / name

    def build(self, **options):
        """Also keeps each file's result in `results`, by its name."""
        summary = build_bundle(self.root, self.bundle, **options)
        self.results = {summary.name(result): result for result in summary.results}
        return summary


@pytest.fixture
def album(tmp_path):
    return Album(tmp_path)


@pytest.fixture(scope="session")
def composites():
    """Three portraits of nobody real."""
    return sorted((SHIPPED / "demo" / "photos").glob("*/*.jpg"))


@pytest.fixture
def trio(album, composites):
    for name, portrait in zip(("one", "two", "three"), composites, strict=False):
        album.add(f"{name}/front.jpg", portrait)
    return album


@pytest.fixture(scope="session")
def london(data):
    """`london(0, "smiling_front")` is a view of the first sitter."""
    sitters = sorted(path for path in (data / "london").iterdir() if path.is_dir())
    return lambda sitter, view="neutral_front": sitters[sitter] / f"{view}.jpg"


@pytest.fixture
def opencv(opencv_models, monkeypatch):
    """Make `opencv` the default nets."""
    monkeypatch.setenv("EDGEFACE_MODELS", str(opencv_models))


@dataclass
class Outcome:
    failure: object
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run `edgeface` in this process, with a build cache of the test's own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    for name in ("SUDO_USER", "EDGEFACE_CONFIG"):
        monkeypatch.delenv(name, raising=False)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["edgeface", *map(str, words)])
        with pytest.raises(SystemExit) as end:
            main()
        assert "\n" not in str(end.value.code)
        return Outcome(end.value.code or None, *capsys.readouterr())

    return run
