"""Group photos, misfiled photos and look-alikes: nobody is enrolled on a guess."""

import pytest
from PIL import Image

from edgeface import EdgefaceError, Recognizer


@pytest.fixture(params=["embedded", "opencv"])
def nets(request):
    if request.param == "opencv":
        request.getfixturevalue("opencv")
    return request.param


def test_a_larger_bystander_is_never_enrolled(album, london, nets):
    album.add("one/alone.jpg", london(0))
    album.group("one/with.jpg", london(1), london(0, "smiling_front"))
    album.group("one/without.jpg", london(1), london(2), london(3))
    album.group("one/twice.jpg", london(0), london(0))
    album.build(nets=nets)
    (view,) = album.results["one/with.jpg"].finding.used
    assert view.spot.box[0] > 560 > album.results["one/with.jpg"].finding.others[0].box[0]
    for name, cause in (("without", "3 faces, and none clearly agrees"), ("twice", "two of them agree")):
        finding = album.results[f"one/{name}.jpg"].finding
        assert not finding.used and cause in finding.remark
    assert Recognizer(album.bundle).identify(london(1))[0].person is None


def test_group_photos_alone_enrol_nobody_even_with_one_face_in_common(album, composites):
    album.group("one/1.jpg", composites[0], composites[1])
    album.group("one/2.jpg", composites[0], composites[2])
    with pytest.raises(EdgefaceError, match="no clear photo of this person alone"):
        album.build()


def test_a_misfiled_photo_is_flagged_and_vouches_for_nobody(album, london, opencv):
    for view in ("neutral_front", "smiling_front", "neutral_left_3quarter"):
        album.add(f"one/{view}.jpg", london(0, view))
    album.add("one/stranger.jpg", london(2))
    album.add("one/neighbour.jpg", london(1, "smiling_front"))
    album.group("one/group.jpg", london(2, "smiling_front"), london(3))
    album.add("two/1.jpg", london(1))
    album.build()
    assert {name: result.warnings for name, result in album.results.items() if result.warnings} == {
        "one/neighbour.jpg": ("looks misfiled: it looks like two",),
        "one/stranger.jpg": ("looks misfiled: it does not look like this person's other photos",),
    }
    assert not album.results["one/group.jpg"].finding.used


def test_two_photos_that_disagree_vouch_for_neither(album, london, opencv):
    album.add("one/1.jpg", london(0))
    album.add("one/2.jpg", london(1))
    album.group("one/group.jpg", london(1, "smiling_front"), london(3))
    album.build()
    assert not album.results["one/group.jpg"].finding.used
    assert album.results["one/1.jpg"].warnings and album.results["one/2.jpg"].warnings


def test_an_animal_is_not_enrolled_beside_a_person(album, london, data, nets):
    album.add("one/1.jpg", london(0))
    album.add("one/fox.avif", data / "photo_formats/avif/fox.profile0.10bpc.yuv420.avif")
    album.add("one/pug.heic", data / "photo_formats/heif/zPug_3.heic")
    assert "1 person with 1 face," in album.build(nets=nets).totals


def test_only_the_pair_who_look_alike_are_warned_of(album, london, cli, nets):
    for sitter in range(8):
        album.add(f"{sitter}/1.jpg", london(sitter))
    album.add("twin/1.jpg", london(4, "smiling_front"))
    (warning,) = cli("build", album.root, "-o", album.bundle, "--nets", nets).err.splitlines()
    assert warning.startswith("warning: 4 and twin could be confused")


def test_advice_follows_the_poses_covered(album, london):
    views = ["neutral_left_3quarter", "neutral_front", "neutral_right_3quarter"]
    for sitter in range(3):
        for view in views[: sitter + 1]:
            album.add(f"{sitter}/{view}.jpg", london(sitter, view))
    Image.open(london(2, "smiling_front")).save(album.place("2/more.png"))
    people = album.build().people
    assert [person.poses for person in people] == [["left"], ["left", "front"], ["left", "front", "right"]]
    assert "facing the camera" in people[0].advice and people[1].advice.endswith("picture's right")
    assert people[2].advice is None
