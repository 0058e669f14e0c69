import pytest

from edgeface.service.fairness import HEAD_START_S, FairShare


def share_out(share, costs_s, undecided, seconds):
    spent_s = dict.fromkeys(costs_s, 0.0)
    while sum(spent_s.values()) < seconds:
        name = share.pick({name: name in undecided for name in costs_s})
        share.charge(name, costs_s[name])
        spent_s[name] += costs_s[name]
    return spent_s


def test_cheap_and_costly_cameras_get_equal_time():
    spent_s = share_out(FairShare(), {"4k": 0.05, "vga": 0.002, "hd": 0.01}, (), 30)
    assert list(spent_s.values()) == pytest.approx([10] * 3, abs=0.1)


def test_an_undecided_face_goes_first_but_cannot_starve_the_rest():
    share, costs_s = FairShare(), {"a": 0.005, "b": 0.005, "poster": 0.005}
    share_out(share, costs_s, (), 5)
    first_s = share_out(share, costs_s, {"poster"}, 0.8 * HEAD_START_S)
    assert first_s["a"] == first_s["b"] == 0
    assert list(share_out(share, costs_s, {"poster"}, 30).values()) == pytest.approx([10] * 3, abs=0.1)


def test_an_idle_camera_saves_nothing_up():
    share = FairShare()
    share_out(share, {"idle": 0.01}, (), 0.1)
    share_out(share, {"busy": 0.01}, (), 100)
    assert share_out(share, {"busy": 0.01, "idle": 0.01}, (), 1)["busy"] == pytest.approx(0.5, abs=0.03)
