import math

import cv2
import numpy as np
import pytest

from edgeface.features.texture import ExemplarSettings, decode, describe_exemplar, describe_probe, perturb
from edgeface.matching import exemplars
from edgeface.matching.exemplars import average_model, rank_tags, score_exemplars
from edgeface.picture import Picture
from edgeface.vision.photos import read_photo

RIGID = {"shift": 0, "scales": (), "rotations": (), "regions": 1, "mirror": False}


def blobs(seed):
    coarse = np.random.default_rng(seed).integers(20, 250, (20, 20), np.uint8)
    return cv2.resize(coarse, (96, 96), interpolation=cv2.INTER_CUBIC)


def moved(image, shift=(0, 0), degrees=0, scale=1):
    matrix = cv2.getRotationMatrix2D((47.5, 47.5), degrees, scale)
    matrix[:, 2] += shift
    return cv2.warpAffine(image, matrix, (96, 96), borderMode=cv2.BORDER_REFLECT)


def score(probe, images, settings):
    gallery = np.stack([describe_exemplar(Picture(image), None, settings) for image in images])
    entries = np.arange(len(images), dtype=np.int32)
    return score_exemplars(describe_probe(Picture(probe), None, settings), gallery, entries, settings)


def oracle(probe, entry, settings):
    """The whole search on one entry, in NumPy."""
    size, reach, regions = settings.size, settings.shift, min(settings.regions, settings.size // 8)
    rows = np.arange(regions) * size // regions
    columns = np.searchsorted(np.arange(size // 8) * regions // (size // 8), np.arange(regions)) * 8

    def shares(trial):
        start = (reach + 1 + trial[2]) * size + trial[1]
        planes = probe[trial[0], :, :, start : start + size**2].reshape(entry.shape).astype(int)
        agree = np.minimum(np.abs(planes - entry), 42).mean(1) / 32 < math.log1p(settings.theta)
        return np.add.reduceat(np.add.reduceat(agree.mean(0), rows), columns, axis=1) / size**2

    def distance(a, b):
        return math.dist(a[1:], b[1:]) + (a[0] != b[0]) * exemplars.VIEW_DISTANCE_PX

    def best_of(trials):
        return max(trials, key=lambda trial: shares(trial).sum())

    trials = exemplars.coarse_shifts(reach).tolist()
    _, x, y = best_of(trials)
    for view in range(len(probe)):
        near = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if abs(dx) + abs(dy) != (2 if view else 0)]
        trials += [(view, x + dx, y + dy) for dx, dy in near if max(abs(x + dx), abs(y + dy)) <= reach]
    best = best_of(trials)
    free = [shares(one) - exemplars.REGION_COST * distance(one, best) / regions**2 for one in trials]
    return np.max(free, axis=0).sum()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        RIGID,
        {"size": 16, "shift": 15},
        {"size": 40, "shift": 3, "regions": 3, "colour": True},
        {"size": 120, "regions": 1},
    ],
)
def test_the_kernel_matches_numpy(changes):
    settings = ExemplarSettings(**changes)
    images = [blobs(0), moved(blobs(0), (5, -3), 4), blobs(1)]
    gallery = np.stack([describe_exemplar(Picture(image), None, settings) for image in images])
    probe = perturb(gallery[0], settings)
    entries = np.array([2, 0, 1], np.int32)
    expected = [
        max(
            oracle(side, gallery[entry], settings) - n * exemplars.MIRROR_COST for n, side in enumerate(probe)
        )
        for entry in entries
    ]
    assert score_exemplars(probe, gallery, entries, settings) == pytest.approx(expected, abs=1e-6)
    assert expected[1] == pytest.approx(1)


def test_the_score_is_close_to_equations_4_to_7_as_printed():
    settings = ExemplarSettings(**RIGID)
    images = [moved(blobs(0), (1, 0), 2), blobs(1)]
    probe, *gallery = (decode(describe_exemplar(Picture(one), None, settings)) for one in [blobs(0), *images])
    deltas = np.array([(np.abs(one - probe) / np.minimum(one, probe)).mean(1).ravel() for one in gallery])
    ours = score(blobs(0), images, settings)
    # A geometric mean is never the larger, so it acts as a slightly higher threshold.
    assert ((deltas < settings.theta).mean(1) <= ours).all()
    assert (ours <= (deltas < 1.2 * settings.theta).mean(1)).all()


@pytest.mark.parametrize(
    ("motion", "perturbation"),
    [
        ({"shift": (6, -10)}, {"shift": 6}),
        ({"degrees": 8}, {"rotations": (-8.0, 8.0)}),
        ({"scale": 1.12}, {"scales": (0.89, 1.12)}),
    ],
)
def test_each_perturbation_undoes_its_kind_of_misalignment(motion, perturbation):
    probe, gallery = moved(blobs(0), **motion), [blobs(0), blobs(1)]
    rigid = score(probe, gallery, ExemplarSettings(**RIGID))
    perturbed = score(probe, gallery, ExemplarSettings(**RIGID | perturbation))
    assert perturbed[0] > max(rigid[0], perturbed[1]) + 0.2


def test_a_mirror_image_matches_but_for_its_price():
    mirrored = blobs(0)[:, ::-1].copy()
    assert score(mirrored, [blobs(0)], ExemplarSettings()) == pytest.approx([1 - exemplars.MIRROR_COST])
    assert score(mirrored, [blobs(0)], ExemplarSettings(mirror=False)) < 0.6


def test_regions_follow_a_part_that_moves_alone():
    probe = blobs(0)
    probe[64:] = moved(probe, (4, 0))[64:]
    whole, parts = (score(probe, [blobs(0)], ExemplarSettings(regions=regions))[0] for regions in (1, 3))
    assert parts > whole + 0.1


def test_no_entries_give_no_scores_and_wrong_ones_are_refused():
    settings = ExemplarSettings()
    gallery = describe_exemplar(Picture(blobs(0)), None, settings)[None]
    probe = perturb(gallery[0], settings)
    assert len(score_exemplars(probe, gallery, np.zeros(0, np.int32), settings)) == 0
    with pytest.raises(IndexError):
        score_exemplars(probe, gallery, np.ones(1, np.int32), settings)
    with pytest.raises(ValueError, match="belong together"):
        score_exemplars(probe, gallery, np.zeros(1, np.int32), ExemplarSettings(shift=9))


def test_the_average_model_is_the_mean_of_the_features():
    entries = np.stack(
        [describe_exemplar(Picture(blobs(seed)), None, ExemplarSettings()) for seed in range(3)]
    )
    assert decode(average_model(entries)) == pytest.approx(decode(entries).mean(0), rel=0.02)
    assert (average_model(entries[:1]) == entries[0]).all()


def test_tags_are_ranked_by_their_best_exemplar():
    scores = np.array([0.2, 0.9, 0.5, 0.6, 0.1], np.float32)
    assert rank_tags(scores, ["hat", "", "glasses", "hat", "glasses"]) == ("hat", "glasses")
    assert rank_tags(scores[:1], [""]) == ()


def test_orl_is_recognised_from_five_photos_a_person(data):
    settings = ExemplarSettings()
    photos = [
        [read_photo(person / f"{n}.pgm") for n in range(1, 11)] for person in sorted((data / "orl").iterdir())
    ]
    gallery = np.stack([describe_exemplar(photo, None, settings) for own in photos for photo in own[:5]])
    entries = np.arange(len(gallery), dtype=np.int32)
    right = [
        score_exemplars(describe_probe(photo, None, settings), gallery, entries, settings).argmax() // 5
        == person
        for person, own in enumerate(photos)
        for photo in own[5:]
    ]
    assert np.mean(right) >= 0.995
