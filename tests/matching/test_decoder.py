"""The decoder against Eq. 14-18 written out, on random model sets."""

import numpy as np
import pytest

from edgeface.matching import decoder, head, spikes
from edgeface.matching.bunch import BunchGraph
from edgeface.matching.modelset import ModelSet, Situation, unpack_jets
from edgeface.matching.ranklists import Landmarked, RankLister, RankSettings

NAMES = ("abs", "canb", "manh", "lgbphs")


def histograms(random, *shape):
    return random.multinomial(25, np.ones(16) / 16, (*shape, 40)).reshape(*shape, -1).astype(np.uint8)


def situation(random, yaw, owners):
    nodes = head.visible(yaw)
    return Situation(
        name=str(yaw),
        graph=BunchGraph(nodes, yaw, 0.0, head.coupling(nodes), np.ones((len(nodes), 1, 40), np.float32)),
        owners=np.array(owners, np.int32),
        jets=random.integers(1, 256, (len(nodes), len(owners), 40), np.uint8),
        histograms=histograms(random, len(nodes), len(owners)),
        centre=np.zeros((len(nodes), 40), np.float32),
        whitening=np.tile(np.eye(40, dtype=np.float32), (len(nodes), 1, 1)),
        look=np.zeros(6, np.float32),
    )


def face(random, modelset, index):
    count = len(modelset.situations[index].graph.nodes)
    jets = random.random((count, 40), np.float32) * np.float32(0.3)
    return Landmarked(index, np.zeros((count, 2), np.float32), jets, histograms(random, count))


def rank_list(modelset, graph, name, node, models):
    own = modelset.situations[graph.situation]
    row = own.graph.nodes.tolist().index(node)
    a, b = graph.jets[row].astype(float), unpack_jets(own.jets[row]).astype(float)
    local = {
        "abs": lambda: b @ a / np.linalg.norm(b, axis=1),
        "canb": lambda: -(abs(a - b) / (a + b)).sum(1),
        "manh": lambda: -abs(a / a.sum() - b / b.sum(1, keepdims=True)).sum(1),
        "lgbphs": lambda: np.minimum(graph.histograms[row], own.histograms[row]).sum(1, dtype=int),
    }[name]()
    best = np.array([local[own.owners == model].max() for model in models])  # Eq. 18
    return np.argsort(-best, kind="stable").argsort()


def equation_16(modelset, probe, entry, names, decay):
    first, second = (modelset.situations[one.situation] for one in (probe, entry))
    models = np.intersect1d(first.owners, second.owners)
    total = (decay ** (2 * np.arange(len(models)))).sum()
    return np.mean([
        (decay ** sum(rank_list(modelset, one, name, node, models) for one in (probe, entry))).sum() / total
        for name in names
        for node in np.intersect1d(first.graph.nodes, second.graph.nodes).tolist()
    ])  # fmt: skip


def set_up(seed):
    random = np.random.default_rng(seed)
    owners = [range(14), range(14), [0, 0, 1, 3, 3, 3, 4, 7, 8, 9, 13]]
    situations = [situation(random, yaw, own) for yaw, own in zip((0.0, 0.8, -1.2), owners, strict=True)]
    modelset = ModelSet(situations=situations, look_scatter=np.eye(6, dtype=np.float32))
    names = tuple(random.permutation(NAMES)[: seed % 4 + 1].tolist())
    lister = RankLister(
        modelset, RankSettings(similarities=names, decay=random.uniform(0.9, 0.99), standardise=False)
    )
    entries = [face(random, modelset, index) for index in (0, 2, 1, 0)]
    gallery = decoder.wire(lister, [decoder.encode(lister, entry) for entry in entries])
    return lister, entries, gallery, [face(random, modelset, index) for index in range(3)]


@pytest.mark.parametrize("seed", range(8))
def test_all_spikes_give_equation_16(seed):
    lister, entries, gallery, probes = set_up(seed)
    for probe in probes:
        settings = lister.settings
        exact = [
            equation_16(lister.modelset, probe, entry, settings.similarities, settings.decay)
            for entry in entries
        ]
        np.testing.assert_allclose(decoder.Decoder(lister, gallery).score(probe, 14).score, exact, atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_an_entry_scores_1_against_itself_and_wins_after_three_spikes(seed):
    lister, entries, gallery, _ = set_up(seed)
    network = decoder.Decoder(lister, gallery)
    for index, entry in enumerate(entries):
        assert network.score(entry, 14).score[index] == pytest.approx(1, abs=2e-3)
        early = network.score(entry, 3)
        assert (early.standard.argmax(), early.spikes) == (index, 3)
        assert (np.diff(network.race(entry, np.array([index], np.int32), 5)) > 0).all()
    assert (lister.direct(entries, entries).argmax(axis=1) == np.arange(4)).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [4, 100])
def test_the_network_without_noise_is_exactly_the_rank_lists(seed, count):
    lister, _, gallery, probes = set_up(seed)
    for probe in probes:
        plain, timed = (
            decoder.Decoder(lister, gallery, one).score(probe, count) for one in (None, spikes.Timing())
        )
        np.testing.assert_array_equal(plain.score, timed.score)
