from dataclasses import replace

import numpy as np
import pytest

from edgeface.evaluation.clips import Clip, Portrait, Visit, walk_ins
from edgeface.picture import Picture
from edgeface.sources.video import decode

SIZE = (320, 240)


def square(level=255):
    """A bright square on black stands in for a face."""
    image = np.zeros((200, 200), np.uint8)
    image[70:130, 70:130] = level
    return Portrait(Picture(image), np.float32([69.5, 69.5, 60, 60]))


def luma(frames):
    return np.stack([frame.picture.y for frame in frames]).astype(int)


def test_a_seed_fixes_the_clip():
    first, again, other = (
        luma(walk_ins([("a", [square()])], seed=seed, size=SIZE).frames()) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first[0], other[0])


def test_the_truth_is_where_the_face_is_drawn():
    visit = Visit("a", [square()], 0.2, 1, path=[(0.2, 0.3), (0.7, 0.6)], size_px=[30, 80], sway=0)
    clip = Clip([visit], 1.4, SIZE)
    for frame in clip.frames():
        rows, columns = np.nonzero(frame.picture.y > 222)
        assert bool(clip.truth(frame.index)) == (3 <= frame.index < 18) == (len(rows) > 0)
        if len(rows):
            box = (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
            assert box == pytest.approx(clip.truth(frame.index)[0], abs=3.5)
            assert clip.visit_at(frame.index, box) == 0
            assert clip.visit_at(frame.index, (0, 200, 30, 30)) is None


def test_views_are_shown_in_turn_and_light_dims_them():
    visit = Visit("a", [square(255), square(128)], path=[(0.5, 0.5)], brightness=[0.5])
    centre = luma(Clip([visit], 2, SIZE, noise=0).frames())[:, 120, 160]
    assert centre[[0, 14, 15, 29]] == pytest.approx([125.5, 125.5, 71, 71], abs=1)


def test_people_at_once_keep_apart_and_gaps_are_empty():
    clip = walk_ins([(str(n), [square()]) for n in range(7)], at_once=5, size=(1920, 1080), gap_s=1)
    truths = [clip.truth(index) for index in range(len(clip))]
    assert max(map(len, truths)) == 5
    assert sum(not truth for truth in truths) >= 29
    for index, truth in enumerate(truths):
        assert all(clip.visit_at(index, box) == number for number, box in truth.items())


def test_an_empty_scene_has_fresh_noise_of_the_given_strength():
    first, second = luma(Clip([], 2 / 15, SIZE, noise=4).frames())
    assert (first - second).std() == pytest.approx(4 * 2**0.5, rel=0.05)


@pytest.mark.parametrize("grey", [False, True])
def test_h264_keeps_every_frame(tmp_path, grey):
    clip = replace(walk_ins([("a", [square()])], size=SIZE, gap_s=0.2), grey=grey)
    clip.write(tmp_path / "visit.mp4")
    original = luma(clip.frames())
    for frames in (list(decode(str(tmp_path / "visit.mp4"), "")), list(clip.decoded())):
        assert frames[-1].stream_s == pytest.approx((len(clip) - 1) / 15)
        assert 0 < np.abs(luma(frames) - original).mean() < 3


def test_a_face_may_leave_the_frame():
    clip = Clip([Visit("a", [square()], path=[(0.5, 0.5), (2, -1)])], 2, SIZE)
    brightest = luma(clip.frames()).max(axis=(1, 2))
    assert brightest[0] > 222 > brightest[-1]
