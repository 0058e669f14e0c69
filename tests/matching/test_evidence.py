import numpy as np
import pytest

from edgeface.bundle.contents import shipped_calibration
from edgeface.matching import evidence

EXPONENTIAL = evidence.Stage({"sface": 1.0}, 0.0, 0.0, [1.0, 5.0, 8.0], [1.0, 5.0, 8.0], 0.0)


@pytest.mark.parametrize(("people", "photos"), [(1, 1), (10, 1), (10, 8), (50, 3)])
@pytest.mark.parametrize("alike", [False, True])
def test_the_threshold_keeps_the_rate_for_any_gallery(people, photos, alike):
    draws = np.random.default_rng(0).exponential(size=(20_000, people, 1 if alike else photos))
    draws = np.broadcast_to(draws, (20_000, people, photos)).astype(np.float32).ravel()
    pooled = EXPONENTIAL.pool(draws, np.arange(0, len(draws), photos, dtype=np.int32)).reshape(-1, people)
    assert 0.007 < (pooled.max(axis=1) > EXPONENTIAL.threshold(0.01, people)).mean() < 0.013


@pytest.mark.parametrize(
    ("ratios", "flaw", "status", "reason"),
    [
        ([20, 3], None, "known", None),
        ([20, 3], "turned away", "known", None),
        ([20, 18], None, "undecided", "resembles two people"),
        ([6, -9], None, "undecided", "not enough evidence"),
        ([-5, -9], None, "unknown", None),
        ([-5, -9], "too dark", "undecided", "too dark"),
    ],
)
def test_verdicts(ratios, flaw, status, reason):
    verdict = evidence.judge(np.array(ratios, np.float32), 10, flaw)
    assert (verdict.status, verdict.reason, verdict.leader) == (status, reason, 0)
    odds = np.exp(np.array(ratios, float)) / 2
    assert verdict.confidence == pytest.approx(odds[0] / (1 + odds.sum()))


@pytest.mark.parametrize("nets", ["opencv", "embedded"])
def test_every_shipped_stage_asks_more_of_larger_galleries_and_lower_rates(nets):
    calibration = shipped_calibration(nets)
    assert len(calibration.stages) == 5 + 6 * len(calibration.normalisers) and len(calibration.held_out) == 2
    for grades in calibration.stages.values():
        for stage in grades.values():
            assert stage.threshold(1e-3, 1) < stage.threshold(1e-3, 100) < stage.threshold(1e-6, 10_000)
            assert min(stage.weights.values()) >= 0
