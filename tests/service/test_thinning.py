import numpy as np
import pytest

from edgeface.picture import Picture
from edgeface.service.thinning import Thinner
from edgeface.sources import Frame


def passed(source_fps, moving, hurry=True, seconds=6):
    """The times of the frames let through, of a noisy scene with a square that moves while `moving(t)`."""
    random, thinner, times, place = np.random.default_rng(0), Thinner(15, lambda: hurry), [], 0
    for index in range(round(seconds * source_fps)):
        now_s = round(index / source_fps, 3)
        place += 3 * moving(now_s)
        luma = random.integers(98, 103, (120, 640), np.uint8)
        luma[30:70, place % 600 : place % 600 + 40] = 220
        if thinner.wanted(Frame(Picture(luma), index, now_s)):
            times.append(now_s)
    return np.array(times)


@pytest.mark.parametrize("source_fps", [5, 15, 25, 29.97, 60])
def test_a_moving_scene_is_capped_and_no_more(source_fps):
    assert len(passed(source_fps, lambda _: True)) == pytest.approx(6 * min(source_fps, 15), abs=1)


@pytest.mark.parametrize("source_fps", [3, 5, 15, 25, 30])
@pytest.mark.parametrize("hurry", [False, True])
def test_a_still_scene_sends_few_frames_but_never_pauses_long(source_fps, hurry):
    times = passed(source_fps, lambda _: False, hurry)
    assert np.diff(times).max() <= 0.41
    assert np.count_nonzero(times > 2) <= 16


def test_half_the_frames_do_while_no_face_is_undecided():
    assert np.diff(passed(30, lambda _: True, hurry=False)) == pytest.approx(2 / 15, abs=0.002)


def test_a_change_is_sent_at_once_and_followed_for_a_second():
    times = passed(30, lambda now_s: 3 <= now_s < 4.5)
    assert np.count_nonzero((times >= 3) & (times < 5.5)) >= 2.5 * 15 - 1
