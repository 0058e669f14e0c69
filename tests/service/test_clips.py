"""Real video in, the right name out, through three real processes."""

import json
from pathlib import Path

import jsonschema
import pytest
from processes import EDGEFACE, Site, until

import edgeface.transport

SCHEMA = json.loads(Path(edgeface.transport.__file__).with_name("event.schema.json").read_text())


@pytest.fixture(scope="module")
def clips(data):
    """By camera name: all but the clips that `a` and `b` are enrolled from."""
    found = {"bottles": data / "clips/bottle-detection.mp4"}
    for person in "abc":
        paths = sorted((data / "clips" / person).iterdir())[person != "c" :]
        found |= {f"{person}/{path.stem}": path for path in paths}
    return found


def test_each_clip_gives_exactly_its_one_event(clips_bundle, clips):
    with Site() as site:
        frames, events = ["--frames", site.frames], ["--events", site.events]
        watch = site.spawn(*EDGEFACE, "watch", *events, "--json")
        worker = site.spawn(*EDGEFACE, "worker", clips_bundle, *frames, *events)
        watch.says("attached")
        # The bottle clip is long, and plays beside all the others.
        bottles = site.spawn(*EDGEFACE, "camera", clips["bottles"], "--name", "bottles", *frames)
        for name in list(clips)[1:]:
            camera = site.spawn(*EDGEFACE, "camera", clips[name], "--name", name, *frames)
            assert camera.finish() == 0, camera.log
        assert bottles.finish() == 0
        until(lambda: sum('"online":false' in line for line in watch.lines) == len(clips))
        assert worker.stop() == watch.stop() == 0

    events = [json.loads(line) for line in watch.lines]
    for event in events:
        jsonschema.validate(event, SCHEMA)
        assert list(event) == SCHEMA["required"] and not event["history"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    for name in clips:
        own = [event for event in events if event["camera"] == name]
        assert (own[0]["online"], own[0]["frame"], own[-1]["reason"]) == (True, 0, "the stream ended")
        told = [
            (e["type"], e["person"]) for e in own[1:-1] if name == "bottles" or e["outcome"] != "undecided"
        ]
        person = name.partition("/")[0]
        expected = {"bottles": [], "c": [("unknown", None), ("left", None)]}
        assert told == expected.get(person, [("identified", person), ("left", person)]), name
