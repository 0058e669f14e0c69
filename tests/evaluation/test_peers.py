import cv2
import pytest

from edgeface.evaluation.clips import Portrait, walk_ins
from edgeface.evaluation.peers import PeerGallery, PeerNets, PlainPeer, TunedPeer, to_bgr
from edgeface.vision.photos import read_photo

PEOPLE = ("001", "002")


@pytest.fixture(scope="module")
def nets(opencv_models):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGEFACE_MODELS", str(opencv_models))
        return PeerNets()


def look(nets, path):
    return nets.still(cv2.imread(str(path)))[0]


@pytest.fixture(scope="module")
def photos(nets, data):
    return [
        (person, look(nets, data / "london" / person / "neutral_front.jpg").embedding) for person in PEOPLE
    ]


def test_a_still_is_named_down_to_the_threshold(nets, photos, data):
    embedding = look(nets, data / "london/002/smiling_front.jpg").embedding
    assert PeerGallery(photos).name(embedding) == "002"
    assert PeerGallery(photos, 0.99).name(embedding) is None


def test_both_peers_name_two_visitors_and_the_tuned_one_rations_its_attempts(nets, photos, data):
    paths = [data / "london" / person / "smiling_front.jpg" for person in PEOPLE]
    guests = [(path.parent.name, [Portrait(read_photo(path), look(nets, path).box)]) for path in paths]
    clip, gallery = walk_ins(guests, at_once=2, stay_s=(2.5, 2.5), gap_s=0), PeerGallery(photos)
    tuned, tracks = TunedPeer(nets), []
    for frame in clip.frames():
        image = to_bgr(frame.picture)
        for sighting in tuned.step(image, frame.stream_s):
            assert gallery.name(sighting.embedding) == PEOPLE[clip.visit_at(frame.index, sighting.box)]
            tracks.append(sighting.track)
    assert sorted(tracks) == [1] * 6 + [2] * 6
    assert {gallery.name(sighting.embedding) for sighting in PlainPeer(nets).step(image, 0)} == set(PEOPLE)
