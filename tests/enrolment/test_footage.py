"""Videos and live cameras."""

import shlex

import numpy as np
import pytest
from PIL import Image
from processes import write_video

from edgeface import EdgefaceError, Recognizer
from edgeface.enrolment.footage import MAX_VIEWS


def frames(*photos, each=4):
    return [np.asarray(Image.open(photo).convert("RGB").resize((320, 320))) for photo in photos] * each


def test_a_head_turn_gives_varied_views_and_a_still_head_gives_one(album, data, composites):
    turn = sorted((data / "pointing04").glob("*/person011*"))[40:53]
    write_video(album.place("one/turn.MOV"), [np.asarray(Image.open(photo)) for photo in turn], fps=4)
    write_video(album.place("two/still.mp4"), frames(composites[0]), fps=4)
    one, two = album.build().people
    assert 3 <= len(one.views) <= MAX_VIEWS and {"left", "front", "right"} <= set(one.poses)
    assert len(two.views) == 1


def test_a_real_clip_enrols_its_person(album, data, opencv):
    for name in ("a/again", "b/bird"):
        album.add(f"{name}.mkv", data / f"clips/{name}.mkv")
    summary = album.build(report=album.root.parent / "report.html")
    assert not list(summary.remarks())
    faces = sum(len(person.views) for person in summary.people)
    assert (album.root.parent / "report.html").read_text().count("<img") == faces


def test_people_who_take_turns_in_a_video_need_a_photo_to_tell_them_apart(album, london):
    write_video(album.place("one/both.mp4"), frames(london(1), each=6) + frames(london(0), each=3), fps=4)
    with pytest.raises(EdgefaceError, match="shows 2 faces"):
        album.build()
    album.add("one/alone.jpg", london(0, "smiling_front"))
    album.build()
    assert [view.spot.frame >= 6 for view in album.results["one/both.mp4"].finding.used] == [True]
    assert Recognizer(album.bundle).identify(london(1))[0].person is None


@pytest.fixture
def camera_showing(tmp_path):
    """Options for a camera `door`, which is a program that shows this image."""

    def configure(image):
        (tmp_path / "raw").write_bytes(image.tobytes())
        source = "command:" + shlex.join(["sh", "-c", f"while cat {tmp_path}/raw; do sleep 0.05; done"])
        (tmp_path / "camera.toml").write_text(
            f'[cameras.door]\nsource = "{source}"\npixel_format = "rgb24"\n'
            f"width = {image.shape[1]}\nheight = {image.shape[0]}\n"
        )
        return ["--config", tmp_path / "camera.toml", "--camera", "door", "--seconds", 1]

    return configure


def test_a_live_camera_adds_private_photos_that_later_builds_keep(album, cli, composites, camera_showing):
    options = camera_showing(frames(composites[0])[0])
    assert "saved 1 photo" in cli("build", album.root, "-o", album.bundle, "--person", "one", *options).out
    (photo,) = (album.root / "one").iterdir()
    assert photo.stat().st_mode & 0o077 == 0
    album.build()
    assert Recognizer(album.bundle).identify(composites[0])[0].person == "one"


@pytest.mark.parametrize(("person", "cause"), [("one", "several people"), ("../one", "cannot name a folder")])
def test_a_live_camera_saves_nothing_in_doubt(album, cli, composites, camera_showing, person, cause):
    options = camera_showing(np.hstack(frames(*composites[:2], each=1)))
    assert cause in cli("build", album.root, "-o", album.bundle, "--person", person, *options).failure
    assert not list(album.root.parent.rglob("*.jpg"))
