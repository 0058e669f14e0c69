"""`modelset build`."""

import re

import pytest

from edgeface import Recognizer
from edgeface.bundle.contents import read_modelset


@pytest.fixture
def sitters(album, london):
    for sitter in range(6):
        album.add(f"{sitter}/portrait.jpg", london(sitter))
        album.add(f"{sitter}/door/1.jpg", london(sitter, "neutral_left_3quarter"))
    return album


def test_a_set_reports_its_gaps_and_serves_a_bundle(sitters, cli, london, tmp_path):
    sitters.group("5/door/1.jpg", london(5), london(6))
    result = cli("modelset", "build", sitters.root, "-o", tmp_path / "own.efm", "--credit", "our volunteers")
    assert "5/door/1.jpg: it shows 2 faces" in result.err and "5 is missing door" in result.err
    shown = cli("inspect", tmp_path / "own.efm").out
    assert re.search(r"portrait: \d+ models, the gallery situation", shown) and "door: 5 models" in shown
    assert (
        "our volunteers"
        in cli("build", sitters.root, "-o", sitters.bundle, "--modelset", tmp_path / "own.efm").out
    )
    (face,) = Recognizer(sitters.bundle).identify(london(2, "smiling_left_3quarter"))
    assert (face.situation, face.candidates[0].person) == ("door", "2")


def test_a_merged_set_keeps_the_shipped_one_and_adds_the_new_situation(sitters, cli, tmp_path):
    assert not cli(
        "modelset", "build", sitters.root, "-o", tmp_path / "own.efm", "--merge", "shipped"
    ).failure
    merged, shipped = read_modelset(tmp_path / "own.efm"), read_modelset()
    assert [one.name for one in merged.situations] == [*(one.name for one in shipped.situations), "door"]
    assert merged.models >= shipped.models + 6 and merged.credit == shipped.credit


def test_unlabeled_crops(album, cli, data, tmp_path):
    for person in sorted(path for path in (data / "orl").iterdir() if path.is_dir())[:5]:
        for photo in sorted(person.iterdir())[:3]:
            album.add(f"{person.name}/{person.name}-{photo.name}", photo)
    words = ["modelset", "build", album.root, "-o", tmp_path / "own.efm", "--cropped"]
    assert "it needs 4 or more" in cli(*words).failure
    result = cli(*words, "--unlabeled")
    assert "in 1 situation\n" in result.out and not result.err
