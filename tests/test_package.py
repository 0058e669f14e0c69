"""The two ways to install, each used outside the checkout, and the README's own examples."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/**/*.md"))]


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory, program):
    """A repository with the working tree's files, so that nothing is built in the checkout."""
    git, copy = program("git"), tmp_path_factory.mktemp("source") / "edgeface"
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    )
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Copy"],
    ):
        run(git, *words, cwd=copy)
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_runs_the_demo(repository, tmp_path, way):
    source = f"git+{repository.as_uri()}"
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, repository)
        (source,) = tmp_path.glob("*.whl")
        sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(source).infolist()}
        assert sum(size for name, size in sizes.items() if name.endswith(".onnx")) <= 8_000_000
        assert sum(size for name, size in sizes.items() if "/demo/" in name) < 1_000_000
        assert {"edgeface/py.typed", "edgeface/transport/event.schema.json"} <= set(sizes)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    homes = run(
        sys.executable,
        "-c",
        "import edgeface as a, edgeface_models as b; print(a.__file__, b.__file__)",
        **outside,
    )
    assert homes.count(str(tmp_path)) == 2
    assert run(tmp_path / "site" / "bin" / "edgeface", "demo", **outside).count("identified") == 3


def test_the_readme_s_commands_and_python(tmp_path, demo_clip):
    readme = (ROOT / "README.md").read_text()
    shutil.copytree(demo_clip.parent / "photos", tmp_path / "photos")
    shutil.copy(min((tmp_path / "photos" / "composite-a").iterdir()), tmp_path / "visitor.jpg")
    shutil.copy(demo_clip, tmp_path / "door.mp4")
    commands = re.findall(r"^edgeface ((?:build|identify|replay) [^#\n]*)", readme, re.MULTILINE)
    printed = [run(sys.executable, "-m", "edgeface", *command.split(), cwd=tmp_path) for command in commands]
    assert len(printed) == 3 and all("composite-a" in text for text in printed[1:])
    (example,) = re.findall(r"```python\n(from edgeface import Recognizer.*?)```", readme, re.DOTALL)
    assert "known composite-a" in run(sys.executable, "-c", example, cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
