"""Drawing on pictures, and writing them as video."""

import re
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageColor
from processes import edgeface

from edgeface.errors import EdgefaceError
from edgeface.picture import Picture
from edgeface.records import Face, TrackView
from edgeface.vision.annotation import COLOURS, VideoWriter, annotate, save_annotated

GREY = Picture(np.full((240, 320), 90, np.uint8))
SHARED = {"confidence": None, "situation": None, "candidates": ()}


def face(person=None, status="known", box=(100, 80, 80, 100), reason=None):
    return Face(box=box, status=status, person=person, reason=reason, tags=(), spikes=0, **SHARED)


def painted(image, key):
    return (image == ImageColor.getrgb(COLOURS[key])).all(axis=2)


@pytest.mark.parametrize("status", ["known", "unknown", "undecided"])
def test_a_box_has_its_status_colour_and_leaves_the_face_bare(status):
    image = annotate(GREY, [face(status=status)])
    assert image.shape == (240, 320, 3)
    assert painted(image, status)[80:180, 100].all()
    assert (image[85:175, 105:175] == 90).all()


def test_nodes_and_zones_are_drawn_where_they_are():
    track = TrackView(
        camera="door", track=1, box=(100, 80, 80, 100), status="known", person="a", zones=(), reason=None,
        nodes=((130.0, 120.0),), **SHARED,
    )  # fmt: skip
    image = annotate(GREY, [track], {"step": [(0, 0.5), (0.25, 0.5), (0.25, 1), (0, 1)]})
    assert painted(image, "known")[120, 130]
    assert painted(image, "zone")[200, 78:82].any()


def test_different_captions_look_different_in_any_script():
    names = ["Zoë", "Zoé", "Жанна", "Диана", "李明", "王芳", "سارة", "مريم", "\ue123", "\ue124", "<b>\n+#"]
    faces = [face(name) for name in names] + [
        face(None, "undecided", reason=why) for why in ("dark", "small")
    ]
    assert len({annotate(GREY, [one]).tobytes() for one in faces}) == len(faces)


@pytest.mark.parametrize("box", [(-30, -40, 80, 100), (300, 220, 80, 100)])
def test_a_label_stays_in_the_picture(box):
    def ink(image):
        return (image.max(axis=2) < 80).sum()

    inside = ink(annotate(GREY, [face("composite-a")]))
    assert ink(annotate(GREY, [face("composite-a", box=box)])) > 0.7 * inside > 0


@pytest.mark.parametrize("name", ["out.mp4", "a:b.MKV"])
def test_a_video_keeps_uneven_times_through_odd_and_changing_sizes(tmp_path, name):
    with VideoWriter(tmp_path / name) as video:
        for level, (time_s, size) in enumerate(
            [(0, (75, 101)), (0.1, (75, 101)), (0.1, (48, 64)), (1.5, (48, 64))]
        ):
            video.write(np.full((*size, 3), 60 * level, np.uint8), time_s)
    with av.open(tmp_path / name) as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.1, 1.5], abs=0.002)
    assert [frame.to_ndarray(format="rgb24").mean() for frame in frames] == pytest.approx(
        [0, 60, 120, 180], abs=4
    )
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600


def test_a_wrong_suffix_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(EdgefaceError, match=r"\.mp4"):
        VideoWriter(tmp_path / "out.txt")
    assert not list(tmp_path.iterdir())


def test_a_saved_picture_is_private_and_annotated(tmp_path):
    save_annotated(tmp_path / "out.jpg", GREY, [face("composite-a")])
    with Image.open(tmp_path / "out.jpg") as image:
        assert image.getpixel((100, 130)) == pytest.approx(ImageColor.getrgb(COLOURS["known"]), abs=20)
    assert (tmp_path / "out.jpg").stat().st_mode & 0o777 == 0o600


def test_the_manual_s_commands_mark_photos_and_a_video(tmp_path, demo_bundle, demo_clip):
    page = (Path(__file__).parents[2] / "docs" / "console.md").read_text("utf-8")
    files = {"BUNDLE": demo_bundle, "PHOTOS": demo_clip.with_name("photos"), "VIDEO": demo_clip}
    for line in re.findall(r"^edgeface (.* --annotate .*)", page, re.MULTILINE):
        result = edgeface(*(files.get(word, word) for word in line.split()), cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    assert len(list((tmp_path / "marked").glob("*.jpg"))) == 3
    with av.open(tmp_path / "marked.mp4") as container:
        frame = next(one for one in container.decode(video=0) if one.time >= 2).to_ndarray(format="rgb24")
    assert (np.abs(frame - np.array(ImageColor.getrgb(COLOURS["known"]))).max(axis=2) < 30).sum() > 500
