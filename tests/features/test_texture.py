import msgspec
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from edgeface.features import texture
from edgeface.features.texture import ExemplarSettings, describe_exemplar, describe_probe
from edgeface.picture import Picture
from edgeface.vision.alignment import EMBEDDING_POINTS
from edgeface.vision.pixels import from_rgb

SETTINGS = ExemplarSettings()


def pattern(seed=0, side=96):
    return np.random.default_rng(seed).integers(40, 250, (side, side), np.uint8)


def windows(image, side):
    return sliding_window_view(image, (side, side))


def oracle(plane, window):
    """Eq. 1-3 in double precision."""
    levels = np.pad(np.log(plane.astype(float) + texture._DARK_LEVEL), 2, "reflect")
    filtered = [np.tensordot(windows(levels, 3), mask) for mask in texture.FILTERS]
    deviations = np.array([windows(one, 3).std((2, 3)) for one in filtered]) + texture._LEAST_DEVIATION
    norms = np.array(
        [windows(np.pad(one, window // 2, "reflect"), window).mean((2, 3)) for one in deviations]
    )
    return deviations / ((norms + norms.mean(0)) / 2)


@pytest.mark.parametrize(("size", "window"), [(16, 3), (16, 31), (48, 15)])
def test_features_follow_equations_1_to_3(size, window):
    plane = pattern(side=size).astype(np.float32)
    expected = 128 + texture.CODES_PER_NAT * np.log(oracle(plane, window))
    assert np.abs(texture.texture(plane, window) - expected).max() < 0.6


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_picture_has_features_of_one(level):
    entry = describe_exemplar(Picture(np.full((5, 7), level, np.uint8)), None, SETTINGS)
    assert (texture.decode(entry) == 1).all()


def test_dimming_the_light_hardly_changes_the_features():
    bright, dim = (describe_exemplar(Picture(pattern() // k), None, SETTINGS).astype(int) for k in (1, 4))
    other = describe_exemplar(Picture(pattern(1)), None, SETTINGS)
    assert np.abs(bright - dim).mean() < 1 < 5 < np.abs(bright - other).mean()


def test_the_points_say_where_the_face_is():
    face, scene = pattern(side=112), pattern(1, 300)
    scene[100:212, 50:162] = face
    alone = describe_exemplar(Picture(face), EMBEDDING_POINTS, SETTINGS).astype(int)
    placed = describe_exemplar(Picture(scene), EMBEDDING_POINTS + np.float32([50, 100]), SETTINGS)
    assert np.abs(alone - placed)[..., 4:-4, 4:-4].mean() < 0.5


def test_colour_describes_each_of_red_green_and_blue():
    planes = [pattern(seed) // 4 + 100 for seed in range(3)]
    entry = describe_exemplar(from_rgb(np.dstack(planes)), None, ExemplarSettings(colour=True)).astype(int)
    apart = np.concatenate([describe_exemplar(Picture(plane), None, SETTINGS) for plane in planes])
    assert np.abs(entry - apart).mean() < 1


def test_an_entry_is_small():
    assert describe_exemplar(Picture(pattern()), None, SETTINGS).nbytes < 25_000


def test_a_probe_has_a_view_for_each_perturbation_and_the_first_is_plain():
    settings = ExemplarSettings(scales=(0.9,), rotations=(5.0, 10.0), shift=2)
    probe = describe_probe(Picture(pattern()), None, settings)
    entry = describe_exemplar(Picture(pattern()), None, settings)
    assert probe.shape[:2] == (2, 4)
    assert (probe[0, 0, ..., 3 * 48 : -3 * 48].reshape(entry.shape) == entry).all()


@pytest.mark.parametrize("wrong", [{"size": 50}, {"size": 256}, {"theta": 0}, {"model": "median"}])
def test_stored_settings_are_checked(wrong):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(wrong, ExemplarSettings)
