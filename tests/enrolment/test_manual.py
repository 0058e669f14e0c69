"""The commands in the enrolment and privacy pages run as they are written."""

import re
import shlex
from pathlib import Path

from processes import Site

from edgeface.bundle.contents import read_bundle

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_run(trio, cli, london, monkeypatch, tmp_path):
    for sitter in range(4):
        trio.add(f"../volunteers/{sitter}/portrait.jpg", london(sitter))
        trio.add(f"../volunteers/{sitter}/door.jpg", london(sitter, "neutral_left_3quarter"))
    trio.add("../frames/1.jpg", london(9))
    text = (DOCS / "enrolment.md").read_text() + (DOCS / "privacy.md").read_text()
    commands = [
        line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for line in block.splitlines()
    ]
    monkeypatch.chdir(tmp_path)
    with Site() as site:
        monkeypatch.setenv("EDGEFACE_CONFIG", str(site.path))
        for command in commands:
            program, *words = shlex.split(command.replace("/dev/video0", "frames"), comments=True)
            assert program == "edgeface" and not cli(*words).failure, command
    assert (trio.root / "NAME").is_dir() and "NAME" not in read_bundle(trio.bundle).gallery.people
