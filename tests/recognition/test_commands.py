"""`identify`, `replay` and the Python API, as users call them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import edgeface
from edgeface.bundle.contents import Recipe
from edgeface.recognition.visits import Visits
from edgeface.service.replay import replay
from edgeface.sources import open_source
from edgeface.vision.netsets import SHIPPED

PHOTOS = sorted((SHIPPED / "demo" / "photos").glob("*/*.jpg"))


def run(*words):
    return subprocess.run(
        [sys.executable, "-m", "edgeface", *map(str, words)], capture_output=True, text=True
    )


def test_identify_goes_on_past_a_bad_file(demo_bundle, tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    shutil.copy(PHOTOS[0], tmp_path / "in" / "deep" / "é.JPG")
    (tmp_path / "in" / "broken.jpg").write_bytes(PHOTOS[0].read_bytes()[:600])
    Image.new("RGB", (3, 2)).save(tmp_path / "in" / "tiny.png")
    done = run(
        "identify", demo_bundle, tmp_path / "in", "--json", "--spikes", 7, "--annotate", tmp_path / "out"
    )
    broken, good, tiny = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1 and "broken.jpg" in done.stderr and "Traceback" not in done.stderr
    assert (broken["faces"], tiny["faces"]) == ([], []) and "error" in broken
    (face,) = good["faces"]
    assert (face["status"], face["person"], face["spikes"]) == ("known", PHOTOS[0].parent.name, 7)
    assert face["confidence"] > 0.99 and face["situation"].startswith("front") and len(face["box"]) == 4
    scores = [candidate["score"] for candidate in face["candidates"]]
    assert scores == sorted(scores, reverse=True) and len(scores) == len(PHOTOS)
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_replay_prints_events_and_writes_a_marked_video(demo_bundle, demo_clip, tmp_path):
    done = run("replay", demo_bundle, demo_clip, "--json", "--annotate", tmp_path / "marked.mp4")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    decided = [event for event in events if event["type"] != "left"]
    assert {event["person"] for event in decided} - {photo.parent.name for photo in PHOTOS} == {None}
    assert len({event["id"] for event in events}) == len(events) == 2 * len(decided)
    with av.open(str(tmp_path / "marked.mp4")) as marked:
        assert sum(1 for _ in marked.decode(video=0)) == sum(1 for _ in open_source(demo_clip))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["identify", PHOTOS[0], PHOTOS[0]], "not an edgeface bundle"),
        (["identify", "x.efb", PHOTOS[0], "--spikes", "0"], "--spikes"),
        (["replay", "x.efb", "no-such.mp4"], "no such file"),
    ],
)
def test_a_mistake_is_one_line(words, message):
    done = run(*words)
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1


def test_arrays_and_files_give_the_same_faces(demo_bundle):
    recognizer, rgb = edgeface.Recognizer(str(demo_bundle)), np.asarray(Image.open(PHOTOS[1]))
    assert recognizer.identify(rgb) == recognizer.identify(PHOTOS[1])
    assert recognizer.identify(rgb[:, ::-1, 1])[0].person == PHOTOS[1].parent.name
    assert recognizer.identify(np.zeros((1, 900), np.uint8)) == []
    assert recognizer.identify(np.zeros((1, 1), np.uint8), cropped=True)[0].status == "undecided"
    with pytest.raises(edgeface.EdgefaceError, match="uint8"):
        recognizer.identify(rgb / 255)


@pytest.mark.parametrize("channel", ["spikes", "exemplars", "embedding"])
def test_each_channel_runs_alone(bundle_of, demo_clip, channel):
    recognizer = edgeface.Recognizer(bundle_of(PHOTOS[0].parents[1], recipe=Recipe(channels=(channel,))))
    for photo in PHOTOS:
        (face,) = recognizer.identify(photo)
        assert face.candidates[0].person == photo.parent.name
        assert bool(face.spikes) == bool(face.situation) == (channel == "spikes")
    assert [event.type for event in replay(Visits(recognizer, "door"), open_source(demo_clip))].count(
        "left"
    ) >= 3


def test_tags_rank_the_conditions_of_the_person_s_photos(bundle_of, data, tmp_path):
    for condition in ("neutral", "smiling"):
        (tmp_path / "sitter" / condition).mkdir(parents=True)
        shutil.copy(data / "london" / "001" / f"{condition}_front.jpg", tmp_path / "sitter" / condition)
    recognizer = edgeface.Recognizer(bundle_of(tmp_path))
    for tags in (("smiling", "neutral"), ("neutral", "smiling")):
        tilted = Image.open(data / "london" / "001" / f"{tags[0]}_front.jpg").reduce(2).rotate(8)
        assert recognizer.identify(np.asarray(tilted))[0].tags == tags


def test_every_clip_gives_exactly_its_one_right_decision(clips_bundle, data):
    recognizer = edgeface.Recognizer(clips_bundle)
    for clip in sorted((data / "clips").glob("*/*.mkv")):
        events = [
            (event.type, event.person) for event in replay(Visits(recognizer, "door"), open_source(clip))
        ]
        person = None if clip.parent.name == "c" else clip.parent.name
        assert events == [("identified" if person else "unknown", person), ("left", person)], clip


def test_importing_edgeface_loads_nothing_heavy():
    code = "import sys, edgeface.cli; edgeface.subscribe; print({'numba', 'onnxruntime', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path.home(), text=True) == "set()\n"
