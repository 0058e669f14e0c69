"""What subscribers get when things restart, stall, fill up or change their clock."""

import asyncio
import json
import re
import resource
import signal
import sys
import time
from pathlib import Path

import pytest
from processes import DEADLINE_S, Showing, edgeface, events_until, until, write_video

from edgeface.transport.subscriber import AsyncSubscriber, Gap
from edgeface.vision.pixels import to_rgb


def visit(site, subscriber, resident, name="door"):
    """The events of one whole visit, from online to offline."""
    sender = site.sender(name)
    with Showing(sender, resident.picture):
        events = events_until(subscriber, "identified")
    sender.send_state("end", "done", DEADLINE_S)
    return events + events_until(subscriber, "camera", online=False)


def test_no_restart_delivers_an_old_visit_as_new(site, resident):
    worker, gaps = site.worker(), []
    steady = site.subscriber(on_gap=gaps.append)
    old = visit(site, steady, resident)
    assert [event.type for event in old] == ["camera", "identified", "left", "camera"]
    worker.kill()
    worker.finish()
    site.worker()

    newcomer, catching_up = site.subscriber(), site.subscriber(after=old[0].id)
    assert site.control.present().visits == ()
    until(lambda: steady.receive(0.05) or gaps)
    new = visit(site, newcomer, resident)
    assert [event.seq for event in new] == [1, 2, 3, 4] and new[0].start != old[0].start
    assert [steady.receive(DEADLINE_S) for _ in new] == new
    assert gaps == [Gap(old[-1].id, f"{new[0].start}-0", None)]
    caught = [catching_up.receive(DEADLINE_S) for _ in range(7)]
    assert [(e.id, e.history) for e in caught] == [(e.id, e in old) for e in old[1:] + new]

    async def catch_up():
        async with AsyncSubscriber(site.events, after=old[2].id) as subscriber:
            return [await subscriber.receive(DEADLINE_S) for _ in range(5)]

    assert [(e.id, e.history) for e in asyncio.run(catch_up())] == [(e.id, True) for e in old[3:] + new]
    printed = edgeface("watch", "--config", site.path, "--history").stdout.splitlines()
    assert len(printed) == 8 and all(line.endswith("(history)") for line in printed)


def test_a_frozen_subscriber_does_not_act_on_what_waited_for_it(site, resident):
    site.worker()
    code = (
        "import sys; from edgeface import Subscriber\n"
        "s = Subscriber(sys.argv[1], max_age_s=1); s.wait_attached(); print('attached', file=sys.stderr)\n"
        "for event in s: print(event.type, flush=True)"
    )
    lock = site.spawn(sys.executable, "-c", code, site.events)
    lock.says("attached")
    lock.send_signal(signal.SIGSTOP)
    visit(site, witness := site.subscriber(), resident)
    assert witness.receive(2) is None
    lock.send_signal(signal.SIGCONT)
    lock.says("missed 1 event", times=4)
    assert lock.lines == []


@pytest.mark.parametrize("order", ["camera watch worker", "watch worker camera"])
def test_any_order_of_starting_loses_nothing_of_a_file(site, resident, order):
    clip = write_video(site.folder / "clip.mp4", [to_rgb(resident.picture)] * 25)
    steps = {"camera": ([clip], "is open"), "watch": (["--json"], "waiting"), "worker": ([], "ready: ")}
    started = {}
    for command in order.split():
        started[command] = site.start(command, *steps[command][0])
        started[command].says(steps[command][1])
    assert started["camera"].finish() == 0
    until(lambda: len(started["watch"].lines) == 4)
    events = [json.loads(line) for line in started["watch"].lines]
    assert [event["type"] for event in events] == ["camera", "identified", "left", "camera"]
    assert events[0]["frame"] == 0 and events[1]["person"] == resident.name


def test_each_process_outlives_the_others_and_none_hangs_on_exit(site, long_clip):
    worker, watch, camera = site.start("worker"), site.start("watch"), site.start("camera", long_clip)

    def is_identified_again():
        before = "".join(watch.lines).count("identified")
        return until(lambda: "".join(watch.lines).count("identified") > before)

    assert until(lambda: "identified" in "".join(watch.lines))
    worker.kill()
    worker.finish()
    worker = site.start("worker")
    assert is_identified_again()
    camera.kill()
    camera = site.start("camera", long_clip)
    assert is_identified_again()
    assert worker.stop() == 0
    until(lambda: watch.lines and "offline, the worker stopped" in watch.lines[-1])
    assert " left " in watch.lines[-2]
    camera.send_signal(signal.SIGINT)
    assert camera.finish() == watch.stop() == 0
    assert "Traceback" not in worker.log + camera.log + watch.log


def test_a_full_disk_never_stops_live_events(site, resident):
    worker, subscriber = site.worker(), site.subscriber()
    limits = resource.prlimit(worker.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    assert len(visit(site, subscriber, resident)) == site.control.status().counts["journal_errors"] == 4
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, limits)
    later = visit(site, subscriber, resident)
    assert [event.id for event in site.control.history()] == [event.id for event in later]
    assert worker.log.count("cannot write") == 1


def test_a_clock_that_jumps_disturbs_no_visit_and_no_watchdog(site, long_clip, systemd):
    offset = site.folder / "offset"
    offset.symlink_to("0")
    (site.folder / "sitecustomize.py").write_text(
        f"import os, time; real = time.time; time.time = lambda: real() + int(os.readlink({str(offset)!r}))"
    )
    jumping = {"PYTHONPATH": str(site.folder)}
    site.worker(env=jumping | systemd.environment)
    subscriber = site.subscriber()
    camera = site.start("camera", long_clip, env=jumping)
    events_until(subscriber, "identified")
    for days in (-4000, 4000):
        (site.folder / "next").symlink_to(str(86400 * days))
        (site.folder / "next").replace(offset)
        frames = site.camera_status("camera").frames
        until(lambda frames=frames: site.camera_status("camera").frames > frames + 3)
        systemd.hears("WATCHDOG=1", afresh=True)
    camera.stop()
    left, offline = events_until(subscriber, "camera")
    assert (left.type, left.outcome) == ("left", "known") and 0 < left.duration_s < DEADLINE_S
    assert int(offline.time[:4]) > time.gmtime().tm_year + 5


def test_the_manuals_examples(site, resident):
    page = (Path(__file__).parents[2] / "docs/events.md").read_text()
    site.worker()
    examples = [
        site.spawn(sys.executable, "-u", "-c", code.replace("ipc:///run/edgeface/events", site.events))
        for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    ]
    subscriber = site.subscriber()

    def all_have_said_the_name():
        visit(site, subscriber, resident)
        assert all(example.poll() is None for example in examples), [example.log for example in examples]
        return all(resident.name in "".join(example.lines) for example in examples)

    assert len(examples) >= 4 and until(all_have_said_the_name)
