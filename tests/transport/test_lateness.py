import pytest

from edgeface.transport.lateness import Lateness

AHEAD_S = 5000
"""The sender's clock, less the reader's."""


def test_a_backlog_is_aged_by_the_senders_clock_even_if_the_queue_looked_empty():
    lateness = Lateness()
    assert lateness.age_s("a", AHEAD_S + 10, 9.9, 10) == 0
    assert lateness.age_s("a", AHEAD_S + 11, 3610, 3610) == pytest.approx(3599, abs=4)
    assert lateness.age_s("a", AHEAD_S + 3610, 3610, 3610.1) < 0.2


def test_a_reader_that_was_away_from_the_start_assumes_the_worst_until_it_keeps_up():
    lateness = Lateness()
    assert lateness.age_s("a", AHEAD_S + 50, 0, 60) == pytest.approx(60)
    assert lateness.age_s("a", AHEAD_S + 59, 0, 60) == pytest.approx(51)
    assert lateness.age_s("a", AHEAD_S + 61, 60.9, 61) == 0


@pytest.mark.parametrize("rate", [0.9995, 1.0005])
def test_clocks_that_drift_make_nothing_late(rate):
    lateness = Lateness()
    assert max(lateness.age_s("a", now_s * rate, now_s, now_s) for now_s in range(0, 10**7, 1000)) < 0.01
