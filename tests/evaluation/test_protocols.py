from collections import Counter

import pytest

from edgeface.errors import EdgefaceError
from edgeface.evaluation.protocols import named, people_of, read_strangers


@pytest.mark.parametrize(
    ("name", "model_people", "people", "gallery", "probes"),
    [
        ("london-pose", 51, 51, 51, [102, 102, 102]),
        ("yaleb-light", 19, 19, 19, [1190]),
        ("yaleb-exemplars", 0, 38, 263, [2151]),
        ("orl-exemplars", 0, 40, 200, [200]),
        ("yale-exemplars", 0, 15, 75, [82]),
        ("cfp-open", 0, 125, 125, [750, 1000]),
        ("pointing-turn", 0, 6, 6, [30, 40, 60]),
    ],
)
@pytest.mark.parametrize("seed", [None, 1])
def test_gallery_probes_and_models_never_overlap(data, name, model_people, people, gallery, probes, seed):
    protocol = named(name, data, seed)
    assert (len(people_of(protocol.models)), len(people_of(protocol.gallery))) == (model_people, people)
    assert len(protocol.gallery) == gallery
    if seed is None:
        assert [len(group) for group in protocol.probes.values()] == probes
    assert not set(people_of(protocol.models)) & set(people_of(protocol.gallery + protocol.main_probes))
    assert not set(protocol.gallery) & set(protocol.main_probes)


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_yales_identical_files_are_never_split(data, seed):
    protocol = named("yale-exemplars", data, seed)
    enrolled = {photo.path.read_bytes() for photo in protocol.gallery}
    assert not any(photo.path.read_bytes() in enrolled for photo in protocol.main_probes)


def test_a_random_partition_differs_but_keeps_its_shape(data):
    standard, first, again = (named("orl-exemplars", data, seed) for seed in (None, 3, 3))
    assert first == again
    assert set(first.gallery) != set(standard.gallery)
    assert Counter(photo.person for photo in first.gallery) == Counter(one.person for one in standard.gallery)


def test_a_list_of_strangers_gives_only_the_lines_that_calibration_leaves(tmp_path):
    (tmp_path / "list.txt").write_text("fit1.jpg\ntest1.jpg\nfit2.jpg\ntest2.jpg\n")
    assert [photo.path for photo in read_strangers(tmp_path / "list.txt")] == [
        tmp_path / "test1.jpg",
        tmp_path / "test2.jpg",
    ]


@pytest.mark.parametrize(("name", "folder"), [("orl-exemplars", "orl"), ("yaleb-light", "extyaleb")])
def test_a_folder_with_other_files_is_explained(tmp_path, name, folder):
    for person in "ab":
        (tmp_path / folder / person).mkdir(parents=True)
        (tmp_path / folder / person / "holiday.jpg").touch()
    with pytest.raises(EdgefaceError, match="lacks the files"):
        named(name, tmp_path)
