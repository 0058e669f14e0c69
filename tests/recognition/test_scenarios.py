"""What goes wrong for users of similar products, as clips of real faces in front of a noisy camera."""

import dataclasses
import shutil
from functools import cache
from itertools import count

import cv2
import numpy as np
import pytest

from edgeface import Recognizer
from edgeface.evaluation.clips import Clip, Portrait, Visit
from edgeface.picture import Picture
from edgeface.recognition.visits import Visits
from edgeface.service.replay import replay
from edgeface.sources import open_source
from edgeface.tuning import ViewSettings
from edgeface.vision.photos import read_photo

RESIDENTS = ("001", "002", "004", "005")
STRANGERS = ("003", "009", "008", "012")
LEFT_HALF, RIGHT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)], [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]


@pytest.fixture(scope="module", params=["opencv", "embedded"])
def enrol(request, data, bundle_of, tmp_path_factory):
    """A recognizer for {name: London sitter}, from one neutral photo each."""

    def build(people):
        photos = tmp_path_factory.mktemp("photos")
        for name, sitter in people.items():
            (photos / name).mkdir()
            shutil.copy(data / "london" / sitter / "neutral_front.jpg", photos / name)
        return Recognizer(bundle_of(photos, request.param))

    return build


@pytest.fixture(scope="module")
def recognizer(enrol):
    return enrol({sitter: sitter for sitter in RESIDENTS})


@pytest.fixture(scope="module")
def visit(data, recognizer):
    """A sitter's visit, smiling, so that no view is the enrolled photo."""

    @cache
    def portrait(sitter, view):
        picture = read_photo(data / "london" / sitter / f"smiling_{view}.jpg")
        return Portrait(picture, recognizer.describer.find(picture)[0].box)

    def make(sitter, start_s=0.0, duration_s=2.0, views=("front",), **motion):
        return Visit(sitter, [portrait(sitter, view) for view in views], start_s, duration_s, **motion)

    return make


def play(recognizer, *visits, view=None, **camera):
    clip = Clip(visits, max(one.end_s for one in visits), **camera)
    return list(replay(Visits(recognizer, "door", view), clip.frames()))


def story(events):
    return [(event.type, event.person or event.outcome) for event in events]


def names(events):
    return [event.person for event in events if event.type == "identified"]


@pytest.mark.parametrize("sitter", RESIDENTS)
def test_a_resident_in_clear_view_is_named_once_within_0_3_s(recognizer, visit, sitter):
    events = play(recognizer, visit(sitter, 1.0, 3.0))
    assert story(events) == [("identified", sitter), ("left", sitter)]
    assert events[0].frame / 15 - 1.0 <= 0.3
    assert events[1].duration_s == pytest.approx(3, abs=0.4)


@pytest.mark.parametrize("first", [0, 1, 2, 7])
def test_one_frame_in_twelve_that_resembles_a_resident_gives_no_name(recognizer, visit, first):
    stranger, resident = (Clip([visit(one, 0, 6)], 6).frames() for one in (STRANGERS[0], RESIDENTS[0]))
    frames = (pair[pair[0].index % 12 == first] for pair in zip(stranger, resident, strict=True))
    assert story(replay(Visits(recognizer, "door"), frames)) == [("unknown", None), ("left", "unknown")]


def test_two_enrolled_people_who_look_alike_get_no_name(enrol, visit):
    events = play(enrol({"twin one": "001", "twin two": "001", "other": "004"}), visit("001"))
    assert story(events) == [("left", "undecided")]
    assert events[0].reason == "resembles two people"


def test_things_that_are_not_faces_give_no_event(recognizer, data):
    pug = read_photo(data / "photo_formats" / "heif" / "pug.heic")
    middle = np.array([pug.width / 4, pug.height / 4, pug.width / 2, pug.height / 2], np.float32)
    assert not names(play(recognizer, Visit("pug", [Portrait(pug, middle)], size_px=(80, 200))))
    assert not list(replay(Visits(recognizer, "door"), open_source(data / "clips" / "bottle-detection.mp4")))


def test_a_flicker_gives_no_event(recognizer, visit):
    assert not play(recognizer, visit(STRANGERS[0], 0.5, 0.3), visit(STRANGERS[1], 3.0, 0.3))


@pytest.mark.parametrize("sitter", STRANGERS)
def test_a_stranger_in_clear_view_is_reported_once_within_1_5_s(recognizer, visit, sitter):
    events = play(recognizer, visit(sitter, 1.0, 4.0))
    assert story(events) == [("unknown", None), ("left", "unknown")]
    assert events[0].frame / 15 - 1.0 <= 1.5


def test_a_stranger_whom_the_weaker_nets_cannot_rule_out_gets_no_name(recognizer, visit):
    events = play(recognizer, visit("007", 0, 10), size=(320, 240))
    assert events and not names(events)


def test_a_stranger_who_stays_gets_no_more_chances(recognizer, visit, monkeypatch):
    shares, assess = [], recognizer.assess
    monkeypatch.setattr(recognizer, "assess", lambda *given: shares.append(given[2]) or assess(*given))
    events = play(recognizer, visit(STRANGERS[1], 0, 60), size=(320, 240), fps=8)
    assert story(events) == [("unknown", None), ("left", "unknown")]
    assert len(shares) <= 4 and sum(shares) <= 1


@pytest.mark.parametrize(
    "arrival",
    [
        {"size_px": (26,) * 11 + (100,) * 2},
        {"blur_px": (7,) * 11 + (0,) * 2},
        {"views": ("left_profile",) * 5 + ("front",)},
    ],
    ids=["small", "blurred", "turned away"],
)
def test_a_poor_arrival_is_not_called_unknown_first(recognizer, visit, arrival):
    events = play(recognizer, visit("004", 0, 12, **arrival), size=(320, 240))
    assert [one for one in story(events) if one != ("left", "undecided")] == [
        ("identified", "004"),
        ("left", "004"),
    ]


@pytest.mark.parametrize(
    ("flaw", "reason"), [({"size_px": (25.5,)}, "too small"), ({"brightness": (0.16,)}, "too dark")]
)
def test_a_face_that_cannot_be_judged_leaves_undecided_with_the_reason(recognizer, visit, flaw, reason):
    events = play(recognizer, visit(STRANGERS[0], 0, 4, **flaw), view=ViewSettings(min_face_px=20), noise=1)
    assert [(event.type, event.outcome, event.reason) for event in events] == [("left", "undecided", reason)]


def test_leaving_and_returning_is_two_visits(recognizer, visit):
    events = play(recognizer, visit("001"), visit("001", 4.0))
    assert story(events) == [("identified", "001"), ("left", "001")] * 2
    assert events[0].track == events[1].track != events[2].track
    assert events[1].frame / 15 == pytest.approx(3.5, abs=0.3)


@pytest.mark.parametrize("sitter", [RESIDENTS[0], STRANGERS[0]])
def test_a_short_occlusion_keeps_the_visit_wherever_the_face_comes_out(recognizer, visit, sitter):
    events = play(recognizer, visit(sitter, path=[(0.15, 0.4)]), visit(sitter, 2.3, path=[(0.85, 0.5)]))
    assert [event.type for event in events][1:] == ["left"]


def test_dropped_frames_keep_the_visit(recognizer, visit):
    frames = Clip([visit("002", 0, 5, path=[(0.3, 0.4), (0.7, 0.5)])], 5).frames()
    events = replay(Visits(recognizer, "door"), (frame for frame in frames if frame.index % 20 < 4))
    assert story(events) == [("identified", "002"), ("left", "002")]


@pytest.mark.parametrize("other", [RESIDENTS[1], STRANGERS[0]])
def test_no_name_moves_when_two_people_cross(recognizer, visit, other):
    path = [(0.2, 0.45), (0.8, 0.45)]
    clip = Clip([visit("001", 0, 5, path=path), visit(other, 0, 5, path=path[::-1])], 5)
    visits = Visits(recognizer, "door", ViewSettings(zones={"left": LEFT_HALF, "right": RIGHT_HALF}))
    events = []
    for frame in clip.frames():
        events += visits.update(frame.picture, frame.index, frame.stream_s, 0)
    assert set(names(events)) == {"001", other} & set(RESIDENTS)
    for event in events:
        if event.person and event.type != "left" and abs(event.frame - 37) > 5:
            assert clip.visits[clip.visit_at(event.frame, event.box)].person == event.person
    final = {clip.visits[clip.visit_at(74, view.box)].person: view.person for view in visits.views()}
    assert final == {"001": "001", other: other if other in RESIDENTS else None}


@pytest.mark.parametrize(
    ("first", "second", "outcomes"),
    [("001", "003", ["001", "unknown"]), ("001", "002", ["001", "002"]), ("003", "002", ["unknown", "002"])],
)
def test_taking_another_s_place_between_frames_starts_a_new_visit(recognizer, visit, first, second, outcomes):
    events = play(recognizer, visit(first, 0, 2, sway=0), visit(second, 2, 3, sway=0))
    assert [outcome for kind, outcome in story(events) if kind == "left"] == outcomes
    assert len({event.track for event in events}) == 2


def test_one_person_is_not_two_faces(recognizer, visit):
    both = visit("001", 0, 2, path=[(0.25, 0.5)]), visit("001", 0, 5, path=[(0.75, 0.5)], size_px=(70,))
    events = play(recognizer, *both)
    assert names(events) == ["001"]
    assert "another face is this person" in [event.reason for event in events]
    faces = recognizer.identify(next(Clip(both, 1).frames()).picture)
    assert sorted(face.status for face in faces) == ["known", "undecided"]


def test_a_grey_noisy_night_gives_no_wrong_name(recognizer, visit):
    people = RESIDENTS + STRANGERS
    night = [visit(one, 3 * n, 1.4, brightness=(0.4,), size_px=(60, 90)) for n, one in enumerate(people)]
    named = [event for event in play(recognizer, *night, grey=True, noise=7) if event.type == "identified"]
    assert named and all(people[event.frame // 45] == event.person for event in named)


def test_zones_still_fit_when_the_picture_changes_size(recognizer, visit):
    walk = [visit("002", 0, 4, path=[(0.25, 0.5), (0.25, 0.5), (0.25, 0.5), (0.75, 0.5)])]
    frames = [
        frame
        if frame.index < 20
        else dataclasses.replace(frame, picture=Picture(cv2.resize(frame.picture.y, (1024, 768))))
        for frame in Clip(walk, 4).frames()
    ]
    events = list(
        replay(
            Visits(recognizer, "door", ViewSettings(zones={"path": LEFT_HALF, "porch": RIGHT_HALF})), frames
        )
    )
    assert [(event.type, event.zones) for event in events] == [
        ("identified", ("path",)),
        ("entered", ("porch",)),
        ("left", ("porch",)),
    ]
    assert events[1].box[0] > 400


def test_masked_faces_are_never_analysed(recognizer, visit, monkeypatch):
    analysed, glance = [], recognizer.describer.glance
    monkeypatch.setattr(
        recognizer.describer, "glance", lambda *given: analysed.append(given[1].centre[0]) or glance(*given)
    )
    pair = visit("001", path=[(0.25, 0.5)]), visit("002", path=[(0.75, 0.5)])
    events = play(recognizer, *pair, view=ViewSettings(masks=[LEFT_HALF]))
    assert story(events) == [("identified", "002"), ("left", "002")]
    assert min(analysed) > 320


def test_faces_below_the_minimum_size_are_ignored(recognizer, visit):
    assert not play(recognizer, visit("001", size_px=(70,)), view=ViewSettings(min_face_px=90))


def test_a_face_may_fill_the_frame_or_be_40_px_in_1080p(recognizer, visit):
    assert names(play(recognizer, visit("004", 0, 1, size_px=(400,)))) == ["004"]
    far = visit("004", 0.2, 2, size_px=(40,), path=[(0.8, 0.2)], sway=0.1)
    assert story(play(recognizer, far, size=(1920, 1080), fps=8))[-1] in [
        ("left", "004"),
        ("left", "undecided"),
    ]
    assert len(recognizer.identify(list(Clip([far], 0.4, size=(1920, 1080)).frames())[-1].picture)) == 1
    selfie = next(Clip([visit("004", size_px=(2200,))], 1, size=(3000, 4000)).frames()).picture
    assert [face.person for face in recognizer.identify(selfie)] == ["004"]


def test_an_empty_scene_hardly_wakes_the_detector(recognizer, monkeypatch):
    scans, scan = count(), recognizer.describer.detector.scan
    monkeypatch.setattr(recognizer.describer.detector, "scan", lambda *given: [next(scans), scan(*given)][1])
    assert not list(replay(Visits(recognizer, "door"), Clip([], 30, noise=5, drift=0.15).frames()))
    assert next(scans) <= 12


def test_a_new_bundle_ends_only_the_visits_of_those_removed(recognizer, enrol, visit):
    visits, events = Visits(recognizer, "door"), []
    for frame in Clip(
        [visit("001", 0, 5, path=[(0.25, 0.5)]), visit("002", 0, 5, path=[(0.75, 0.5)])], 5
    ).frames():
        if frame.index == 20:
            assert sorted(names(events)) == ["001", "002"]
            events = visits.swap(enrol({"000": "004", "002": "002"}), 0)
        events += visits.update(frame.picture, frame.index, frame.stream_s, 0)
    assert story(events) == [("left", "known"), ("unknown", None)]
    assert {view.person for view in visits.views()} == {"002", None}


def test_the_console_s_view_has_nodes_on_the_face_and_the_race(recognizer, visit):
    visits = Visits(recognizer, "door")
    for frame in Clip([visit("005", path=[(0.3, 0.4), (0.5, 0.5)])], 1).frames():
        visits.update(frame.picture, frame.index, frame.stream_s, 0)
    (view,) = visits.views(detail=True)
    x, y, width, height = view.box
    assert np.abs(np.mean(view.nodes, axis=0) - (x + width / 2, y + height / 2)).max() < 0.2 * width
    assert view.situation.startswith("front") and len(view.race["005"]) == 20


@pytest.mark.parametrize("hidden", [{"size_px": (38,)}, {"views": ("left_profile",), "size_px": (56,)}])
def test_a_stranger_who_is_never_clear_does_not_inherit_a_name(recognizer, visit, hidden):
    walk = [(0.3, 0.45), (0.3, 0.45), (0.7, 0.45)]
    resident = visit("001", 0, 1.5, size_px=(56,), path=walk[:1])
    events = play(
        recognizer,
        resident,
        visit("003", 2, 5, path=walk, **hidden),
        view=ViewSettings(zones={"in": RIGHT_HALF}),
    )
    named = [event for event in events if event.person]
    assert story(named) == [("identified", "001"), ("left", "001")] and named[1].frame / 15 < 4


def test_noise_does_not_make_a_blurred_resident_unknown(recognizer, visit):
    events = play(recognizer, visit("002", 0, 3, blur_px=(6,)), noise=5, size=(320, 240))
    assert "unknown" not in [event.type for event in events]


def test_a_stranger_hidden_for_a_second_is_reported_once(recognizer, visit):
    events = play(recognizer, visit("009", path=[(0.15, 0.4)]), visit("009", 3.0, path=[(0.85, 0.5)]))
    assert story(events) == [("unknown", None), ("left", "unknown")]


def test_a_portrait_on_the_wall_gives_way_to_its_person(recognizer, visit):
    wall = visit("001", 0, 14, path=[(0.2, 0.3)], size_px=(60,), sway=0)
    events = play(recognizer, wall, visit("001", 11, 2, path=[(0.7, 0.5)]), fps=8)
    assert [event.box[0] > 320 for event in events if event.type == "identified"] == [False, True]


def test_a_face_that_lost_a_name_to_its_double_does_not_bar_the_next_person(recognizer, visit):
    right = {"path": [(0.75, 0.5)], "size_px": (80,)}
    visits = visit("001", 0, 6, path=[(0.25, 0.5)]), visit("001", 0, 2, **right), visit("002", 2, 4, **right)
    assert names(play(recognizer, *visits)) == ["001", "002"]


@pytest.mark.parametrize(("gap_s", "blur_px"), [(1.3, (0,)), (0.4, (5, 5, 5, 0, 0, 0))])
def test_a_face_that_returns_in_time_may_be_recognised_later(recognizer, visit, gap_s, blur_px):
    second = visit("001", 2 + gap_s, 3, path=[(0.85, 0.5)], blur_px=blur_px)
    events = play(recognizer, visit("001", 0, 2, path=[(0.15, 0.4)]), second)
    assert story(events) == [("identified", "001"), ("left", "001")]


def test_a_new_bundle_while_a_stranger_is_hidden_does_not_report_them_again(recognizer, visit):
    clip = Clip([visit("009", 0, 2, path=[(0.15, 0.4)]), visit("009", 2.6, 2, path=[(0.85, 0.5)])], 4.6)
    visits, events = Visits(recognizer, "door"), []
    for frame in clip.frames():
        events += visits.swap(recognizer, 0) if frame.index == 33 else []
        events += visits.update(frame.picture, frame.index, frame.stream_s, 0)
    assert story(events) == [("unknown", None)]
