"""Each matching kernel against plain NumPy."""

import numpy as np
import pytest

from edgeface.features import lgbphs
from edgeface.features.view import FaceView
from edgeface.matching import bunch, head, ranks, similarities, spikes

SEEDS = range(6)


def jets_and_models(seed):
    random = np.random.default_rng(seed)
    return random.random((7, 40), np.float32), random.random((7, 40, random.integers(1, 70)), np.float32)


@pytest.mark.parametrize("seed", SEEDS)
def test_jet_similarities(seed):
    jets, models = jets_and_models(seed)
    out, column = np.empty(models.shape[::2], np.float32), jets[:, :, None]
    similarities.cosine(bunch.unit(jets), models / np.linalg.norm(models, axis=1, keepdims=True), 0.0, out)
    lengths = np.linalg.norm(column, axis=1) * np.linalg.norm(models, axis=1)
    np.testing.assert_allclose(out, (column * models).sum(1) / lengths, atol=1e-5)
    similarities.canberra(jets, models, out)
    np.testing.assert_allclose(out, 1 - (abs(column - models) / (column + models)).mean(1), atol=1e-4)
    jets, models = jets / jets.sum(1, keepdims=True), models / models.sum(1, keepdims=True)
    similarities.manhattan(jets, models, out)
    np.testing.assert_allclose(out, 1 - abs(jets[:, :, None] - models).sum(1) / 2, atol=1e-5)


def test_signed_and_empty_jets_stay_within_0_and_1():
    jets, out = bunch.unit(np.ones((1, 40), np.float32)), np.empty((1, 2), np.float32)
    similarities.cosine(jets, np.stack([jets, -jets], axis=2), 0.5, out)
    np.testing.assert_allclose(out, [[1, 0]], atol=1e-6)
    similarities.canberra(0 * jets, np.zeros((1, 40, 2), np.float32), out)
    np.testing.assert_allclose(out, 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_histogram_intersection(seed):
    counts = np.random.default_rng(seed).multinomial(25, np.ones(16) / 16, (5, 10, 40))
    counts = counts.reshape(5, 10, -1).astype(np.uint8)
    out = np.empty((5, 9), np.float32)
    similarities.intersection(counts[:, 0].copy(), counts[:, 1:].transpose(0, 2, 1).copy(), out)
    np.testing.assert_allclose(out, np.minimum(counts[:, :1], counts[:, 1:]).sum(2) / lgbphs.TOTAL, atol=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_the_first_ranks_are_those_of_a_stable_sort(seed):
    random = np.random.default_rng(seed)
    models, count = random.integers(1, 600), random.choice([1, 5, 20, 21, 64, 1000])
    values = (random.integers(0, random.choice([2, 30, 10**6]), (6, models)) / 10**6).astype(np.float32)
    order = np.argsort(-values, axis=1, kind="stable")
    np.testing.assert_array_equal(ranks.first(values, count), order[:, :count])
    np.testing.assert_array_equal(ranks.ranks(values), order.argsort(axis=1))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_decoder_reads_only_the_models_that_fired(seed):
    random = np.random.default_rng(seed)
    weights = random.integers(0, 256, (9, 30, random.integers(1, 80)), np.uint8)
    lists, count = np.array([7, 2, 3], np.int32), random.integers(1, 30)
    order = ranks.first(random.random((3, 30), np.float32), count)
    exact = (weights[lists[:, None], order] / 255 * 0.9 ** np.arange(count)[:, None]).sum((0, 1))
    np.testing.assert_allclose(spikes.decode(order, lists, weights, 0.9), exact, rtol=1e-5)


def test_volleys_follow_equation_26():
    values = np.array([[0.9, 0.55, 0.0, 1.0]], np.float32)
    volleys = spikes.Timing(volleys=True)
    order = spikes.fire(values[:, :3], 60, volleys, np.random.default_rng(0))[0]
    times = sorted((n * (1 - s), m) for m, s in enumerate(values[0, :3].tolist()) for n in range(1, 40))
    exact = [model for time, model in times if time <= 3]
    assert order.tolist() == exact + [-1] * (60 - len(exact))
    assert set(spikes.fire(values, 20, volleys, np.random.default_rng(0))[0]) == {3}


@pytest.mark.parametrize("distribution", ["uniform", "gaussian"])
def test_timing_noise_has_its_standard_deviation(distribution):
    values = np.tile(np.array([0.6, 0.5], np.float32), (20_000, 1))
    timing = spikes.Timing(noise=0.1, distribution=distribution)
    swapped = spikes.fire(values, 1, timing, np.random.default_rng(0)).mean()
    assert swapped == pytest.approx({"gaussian": 0.240, "uniform": 0.253}[distribution], abs=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_elastic_matching(seed):
    random = np.random.default_rng(seed)
    amplitudes, nodes = random.random((40, 48, 64), np.float32), head.visible(0.4)
    graph = bunch.BunchGraph(
        nodes, 0.4, 0.0, head.coupling(nodes), bunch.unit(random.random((len(nodes), 3, 40)))
    )
    view = FaceView(np.zeros((128, 96), np.float32), amplitudes, random.random((5, 2), np.float32))
    start = np.clip(np.rint(graph.start(view)), 2, [45, 61]).astype(int)
    steps = np.stack(np.mgrid[-2:3, -2:3], -1).reshape(-1, 2)
    places = start[:, None] + steps
    jets = bunch.unit(amplitudes.transpose(1, 2, 0)[places[..., 0], places[..., 1]])
    fits = graph.coupling @ (jets @ graph.bunch.transpose(0, 2, 1)).max(2) - 0.001 * (steps**2).sum(1)
    shares = np.exp((fits - fits.max(1, keepdims=True)) / 0.003)
    found = bunch.match(graph, view)
    np.testing.assert_allclose(
        found.positions, start + shares @ steps / shares.sum(1, keepdims=True), atol=2e-3
    )
    assert found.fit == pytest.approx(fits.max(1).mean(), abs=1e-4)


def test_jets_between_grid_points():
    x, y = np.mgrid[:48, :64].astype(np.float32)
    amplitudes = np.stack([j + 2 * x + 3 * y for j in range(40)])
    jets = bunch.jets_at(amplitudes, np.array([[3.25, 7.5], [-9, 900]], np.float32))
    np.testing.assert_allclose(jets, np.arange(40) + np.array([[29], [189]]), atol=1e-4)
