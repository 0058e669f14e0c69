import numpy as np
import pytest

from edgeface.evaluation.metrics import Scores, reliability, share, summarise, threshold_at


def gaussian(separation, probes=4000, people=50):
    random = np.random.default_rng(0)
    table, truth = random.standard_normal((probes, people), np.float32), random.integers(people, size=probes)
    table[np.arange(probes), truth] += separation
    return Scores(table, truth)


@pytest.mark.parametrize(
    ("hits", "trials", "low", "high"),
    [(0, 3000, 0, 1 - 0.025 ** (1 / 3000)), (10, 10, 0.025**0.1, 1), (5, 10, 0.187086, 0.812914)],
)
def test_intervals_are_clopper_pearson(hits, trials, low, high):
    estimate = share(np.arange(trials) < hits)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(
        (hits / trials, low, high), abs=1e-6
    )


def test_ties_and_missing_faces_are_misses():
    table = np.float32([[3, 1, 2], [3, 1, 2], [2, 2, 0], [-np.inf] * 3, [9, 9, 9]])
    scores = Scores(table, np.array([0, 1, 0, 2, -1]))
    assert scores.ranks().tolist() == [0, 2, 1, 3]
    assert scores.cmc() == [0.25, 0.5, 0.75]


def test_verification_figures_match_the_normal_distribution():
    summary = summarise(gaussian(3))
    assert summary.eer.low < 0.0668 < summary.eer.high < 0.08  # Φ(-1.5)
    assert summary.accepted_at_0_1_percent.value == pytest.approx(0.464, abs=0.03)  # Φ(3 - 3.09)
    assert summary.roc[-1] == (1, 1)


def test_perfect_and_useless_scores():
    perfect, useless = summarise(gaussian(50)), summarise(gaussian(0))
    assert (perfect.rank1.value, perfect.eer.value, perfect.found_at_1_percent.value) == (1, 0, 1)
    assert useless.eer.value == pytest.approx(0.5, abs=0.02)
    assert useless.found_at_1_percent.value < 0.005


def test_a_threshold_lets_no_more_impostors_through_than_asked():
    impostors = np.arange(200, dtype=np.float32)
    assert [(impostors > threshold_at(impostors, rate)).sum() for rate in (0, 0.004, 0.01, 1)] == [
        0,
        0,
        2,
        200,
    ]


def test_found_needs_the_right_name_above_the_strangers():
    table = np.float32([[5, 0], [3, 0], [6, 7], [0, 4]])
    assert Scores(table, np.array([0, 0, 0, -1])).found_at().value == pytest.approx(1 / 3)


def test_one_person_has_no_impostors_to_measure():
    summary = summarise(Scores(np.float32([[1], [2]]), np.array([0, 0])))
    assert summary.rank1.value == 1
    assert (
        summary.eer.text()
        == summary.found_at_1_percent.text()
        == summary.accepted_at_0_1_percent.text()
        == "-"
    )


def test_true_probabilities_are_reliable():
    random = np.random.default_rng(0)
    stated = random.beta(0.3, 0.3, 20_000)
    bands = reliability(stated, random.random(len(stated)) < stated)
    assert len(bands) == 6
    assert all(observed.value == pytest.approx(mean, abs=0.02) for mean, observed in bands)
