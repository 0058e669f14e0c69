import numpy as np

from edgeface.recognition import tracker
from edgeface.vision.detection import Detection


def face(x, size=50):
    return Detection(np.array([x, 100, size, size], np.float32), np.zeros((5, 2), np.float32), 0.9)


def test_tracks_keep_their_direction_through_a_crossing():
    tracks = [tracker.Track(face(0), 0, 0), tracker.Track(face(200), 0, 0)]
    for step in range(1, 11):
        assert not tracker.update(tracks, [face(200 - 20 * step), face(20 * step)], step / 10)
    assert [track.face.box[0] for track in tracks] == [200, 0]
    assert all(track.shaken for track in tracks)


def test_a_far_or_differently_sized_face_is_another():
    tracks, others = [tracker.Track(face(0), 0, 0)], [face(300), face(0, size=120)]
    assert len(tracker.update(tracks, others, 0.1)) == 2
    assert not tracks[0].in_view


def test_a_track_that_is_found_again_must_be_checked():
    tracks = [tracker.Track(face(0), 0, 0)]
    tracker.update(tracks, [face(2)], 0.1)
    assert not tracks[0].shaken
    tracker.update(tracks, [], 0.2)
    tracker.update(tracks, [face(60)], 1.0)
    assert tracks[0].in_view and tracks[0].shaken
