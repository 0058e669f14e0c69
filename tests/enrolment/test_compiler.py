import dataclasses

import numpy as np
import pytest

from edgeface.bundle.contents import read_modelset
from edgeface.enrolment.compiler import Sample, compile_modelset, missing_views
from edgeface.errors import EdgefaceError
from edgeface.features.view import crop_face
from edgeface.matching import decoder
from edgeface.matching.ranklists import RankLister, RankSettings
from edgeface.vision.detection import Detector
from edgeface.vision.nets import Net
from edgeface.vision.netsets import YUNET
from edgeface.vision.photos import read_photo
from edgeface.vision.prepare import prepare_yunet

# Opaque labels, in an order that would mislead a compiler that read them.
LABELS = {
    "a": "left_3quarter",
    "b": "right_3quarter",
    "c": "left_profile",
    "d": "right_profile",
    "e": "front",
}


@pytest.fixture(scope="module")
def halves(data, opencv_models):
    """Samples of 24 model people, and of 16 others."""
    detector, samples = Detector(Net(prepare_yunet((opencv_models / YUNET.name).read_bytes())), 0.6), []
    for person in sorted(path for path in (data / "london").iterdir() if path.is_dir())[:40]:
        for label, view in LABELS.items():
            picture = read_photo(person / f"neutral_{view}.jpg")
            samples.append(Sample(person.name, label, crop_face(picture, detector.detect(picture)[0].points)))
    return samples[:120], samples[120:]


@pytest.fixture(scope="module")
def modelset(halves):
    return compile_modelset(halves[0])


def rank_1(modelset, samples, probes="ab", **settings):
    lister = RankLister(modelset, RankSettings(**settings))
    enrolled = [one for one in samples if one.situation == "e"]
    codes = [decoder.encode(lister, lister.landmark(one.crop.view())) for one in enrolled]
    network = decoder.Decoder(lister, decoder.wire(lister, codes))
    return np.mean([
        enrolled[network.score(lister.landmark(one.crop.view())).standard.argmax()].person == one.person
        for one in samples
        if one.situation in probes
    ])  # fmt: skip


def test_the_compiler_finds_the_gallery_situation_the_mirrors_and_the_hidden_nodes(modelset):
    nodes = {situation.name: set(situation.graph.nodes.tolist()) for situation in modelset.situations}
    assert modelset.situations[0].name == "e"
    assert nodes["c"] < nodes["a"] < nodes["e"] and nodes["a"] != nodes["b"]
    assert [len(situation.models) for situation in modelset.situations] == [48] * 5


def test_one_frontal_photo_is_recognised_across_pose(modelset, halves):
    assert rank_1(modelset, halves[1]) >= 0.8
    assert rank_1(modelset, halves[1], similarities=("abs", "canb", "manh", "lgbphs")) >= 0.8


def test_the_fast_estimator_agrees_with_equation_17(modelset, halves):
    views = [sample.crop.view() for sample in halves[1]]
    fast, reference = (
        np.array([lister.landmark(view).situation for view in views])
        for lister in (RankLister(modelset, RankSettings(estimator=name)) for name in ("fast", "reference"))
    )
    assert np.mean(fast == reference) >= 0.9
    assert (
        np.mean(
            [modelset.situations[i].name == one.situation for i, one in zip(fast, halves[1], strict=True)]
        )
        >= 0.95
    )


def test_a_set_labelled_by_person_only(halves):
    modelset = compile_modelset([one for one in halves[0] if one.situation in "abe"], unlabeled=True)
    (situation,) = modelset.situations
    assert len(situation.owners) == 3 * len(situation.models)
    assert rank_1(modelset, halves[1]) >= 0.5


def test_missing_views_are_reported_and_left_out(halves):
    gaps = [one for one in halves[0] if one.situation in "ae" and (one.person, one.situation) != ("001", "a")]
    assert missing_views(gaps) == {"001": ["a"]}
    modelset = compile_modelset(gaps)
    assert [len(situation.models) for situation in modelset.situations] == [48, 23]
    assert rank_1(modelset, halves[1], "a") >= 0.6


def test_a_site_s_camera_joins_the_shipped_set(halves):
    def negative(sample):
        crop = dataclasses.replace(sample.crop, luma=255 - sample.crop.luma)
        return Sample(sample.person, "thermal", crop)

    models, others = ([one for one in half if one.situation == "e"] for half in halves)
    base = read_modelset()
    merged = compile_modelset(models + [negative(one) for one in models], base=base)
    assert [one.name for one in merged.situations] == [*(one.name for one in base.situations), "thermal"]
    assert len(merged.situations[0].models) == base.models + 48
    lister = RankLister(merged, RankSettings())
    assert (
        np.mean(
            [lister.landmark(negative(one).crop.view()).situation == len(base.situations) for one in others]
        )
        > 0.9
    )
    assert rank_1(merged, others + [negative(one) for one in others], ["thermal"]) >= 0.9


def test_too_few_people_are_refused(halves):
    with pytest.raises(EdgefaceError, match="has 2 people"):
        compile_modelset(halves[0][:10])
