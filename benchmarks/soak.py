"""Run the real processes for a bounded time while killing and reloading them at random.

    python benchmarks/soak.py [--minutes 30] [--faults 200] [options for `edgeface build`]

It fails if a subscriber that catches up does not get every journalled event exactly once and in order,
or if the worker's memory, descriptors or threads grow. The worker is killed only in the first third,
so that one process lives long enough to show a leak.
"""

import argparse
import json
import random
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from processes import Site, edgeface, loop_video, until  # noqa: E402

DEMO = ROOT / "models/shipped/demo"


class Soak:
    def __init__(self, site, cameras, seconds, seed, build_options):
        self.site, self.chance, self.build_options = site, random.Random(seed), build_options
        self.bundles = [
            self._build(DEMO / "photos", "all.efb"),
            self._build(self._fewer_photos(), "fewer.efb"),
        ]
        shutil.copy(self.bundles[0], site.bundle)
        self.clip = loop_video(DEMO / "clip.mp4", site.folder / "clip.mp4", seconds + 60)
        self.worker = site.worker()
        self.received = []
        self.watch = self._watch(f"{site.control.status().start}-0")
        self.cameras = {f"camera{number}": None for number in range(cameras)}
        for name in self.cameras:
            self._start_camera(name)

    def kill_worker(self):
        self._kill(self.worker)
        self.worker = self.site.start("worker")

    def kill_camera(self):
        self._kill(self.cameras[name := self.chance.choice(list(self.cameras))])
        self._start_camera(name)

    def kill_subscriber(self):
        self._kill(self.watch)
        self.received += [json.loads(line) for line in self.watch.lines]
        self.watch = self._watch(self.received[-1]["id"] if self.received else self.after)

    def hang_up(self):
        self.worker.says("ready: ")
        self.worker.send_signal(signal.SIGHUP)

    def install(self):
        assert (
            edgeface("install", self.chance.choice(self.bundles), "--config", self.site.path).returncode == 0
        )

    def copy_in_place(self):
        self.worker.says("ready: ")
        data = self.chance.choice(self.bundles).read_bytes()
        with self.site.bundle.open("wb", buffering=0) as file:
            file.write(data[: (cut := self.chance.randrange(len(data)))])
            time.sleep(self.chance.random())
            file.write(data[cut:])

    def finish(self):
        """The journal, and what the subscriber received."""
        for camera in self.cameras.values():
            camera.stop()
        until(lambda: not any(camera.online for camera in self.site.control.status().cameras))
        journal = list(self.site.control.history())
        until(lambda: journal[-1].id in "".join(self.watch.lines[-1:]) or journal[-1].id == self.after)
        return journal, self.received + [json.loads(line) for line in self.watch.lines]

    def _kill(self, process):
        assert process.poll() is None, f"a process ended by itself:\n{process.log}"
        process.kill()
        process.finish()

    def _watch(self, after):
        self.after = after
        return self.site.start("watch", "--json", "--after", after)

    def _start_camera(self, name):
        self.cameras[name] = self.site.start("camera", self.clip, "--name", name)

    def _fewer_photos(self):
        folder = shutil.copytree(DEMO / "photos", self.site.folder / "photos")
        shutil.rmtree(min(folder.iterdir()))
        return folder

    def _build(self, photos, name):
        result = edgeface("build", photos, "-o", self.site.folder / name, *self.build_options)
        assert result.returncode == 0, result.stderr
        return self.site.folder / name


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options, build_options = parser.parse_known_args()
    seconds, faults, usage = 60 * options.minutes, Counter(), []
    with Site() as site:
        soak = Soak(site, options.cameras, seconds, options.seed, build_options)
        gentle = [soak.kill_camera, soak.kill_subscriber, soak.hang_up, soak.install, soak.copy_in_place]
        started_s = time.monotonic()
        for due_s in sorted(soak.chance.uniform(0, seconds) for _ in range(options.faults)):
            while time.monotonic() < started_s + due_s:
                time.sleep(0.5)
                if time.monotonic() > started_s + 0.4 * seconds:
                    usage.append(soak.worker.usage())
            fault = soak.chance.choice(gentle + [soak.kill_worker] * 4 * (due_s < seconds / 3))
            fault()
            faults[fault.__name__] += 1
        time.sleep(max(0, started_s + seconds - time.monotonic()))
        journal, received = soak.finish()
        reloads = site.control.status().counts["reloads"]

    runs = Counter(event.start for event in journal)
    numbered = [event.id for event in journal] == [
        f"{start}-{n + 1}" for start in runs for n in range(runs[start])
    ]
    kept, got = [event.id for event in journal], [event["id"] for event in received]
    fifth = max(1, len(usage) // 5)
    # The least of each, as a sample taken during a reload counts two bundles.
    early, late = (list(map(min, zip(*part, strict=True))) for part in (usage[:fifth], usage[-fifth:]))
    print(f"{options.minutes:g} minutes, {options.cameras} cameras, faults: {dict(faults)}")
    print(f"{sum(event.type == 'left' for event in journal)} visits, {len(kept)} events in {len(runs)} runs")
    print(f"lost {len(set(kept) - set(got))}, doubled {len(got) - len(set(got))}, ", end="")
    print(f"caught up on {sum(event['history'] for event in received)}")
    print(f"the last worker, over {reloads} reloads:")
    for name, before, after in zip(("MB resident", "descriptors", "threads"), early, late, strict=True):
        print(f"  {before:.1f} -> {after:.1f} {name} ({after / before - 1:+.1%})")
    flat = late[0] < 1.05 * early[0] and late[1] <= early[1] + 1 and late[2] <= early[2]
    sys.exit(0 if kept == got and numbered and flat else "FAILED")


if __name__ == "__main__":
    main()
