"""Measure real `camera`, `worker` and `watch` processes on this machine (Linux).

    python benchmarks/live.py BUNDLE VIDEO... [--cameras 8] [--seconds 60]

The videos are joined and encoded as a camera's substream: H.264, 640x480, 15 frames a second. Each
camera plays that from a different place. Bare decoding is PyAV on the same stream at the same pace, in
the same run. Transport is the worker's share of it: ZeroMQ's thread, and the loop that reads frames.
"""

import argparse
import os
import statistics
import sys
import time
from datetime import datetime
from pathlib import Path

import av
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from processes import EDGEFACE, Site, edgeface, loop_video, until

FPS = 15
BARE = """
import av, sys, time
with av.open(sys.argv[1]) as file:
    file.streams.video[0].thread_count = 1
    zero_s = time.monotonic()
    for frame in file.decode(video=0):
        time.sleep(max(0, zero_s + frame.time - time.monotonic()))
"""


def substream(videos, path):
    """Join the videos, with half a second of grey after each."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", FPS, {"g": str(FPS), "bf": "0", "preset": "veryfast"})
        stream.width, stream.height, stream.bit_rate = 640, 480, 1_000_000
        grey = np.full((720, 640), 128, np.uint8)
        for video in videos:
            with av.open(str(video)) as clip:
                by_tick = {int(frame.time * FPS + 0.1): frame for frame in clip.decode(video=0)}
            images = [frame.to_ndarray(width=640, height=480, format="yuv420p") for frame in by_tick.values()]
            for image in images + [grey] * (FPS // 2):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "yuv420p")))
        file.mux(stream.encode())
    return path


def cpu_s(process, transport_only=False):
    return sum(
        int((task / "schedstat").read_text().split()[0]) / 1e9
        for task in Path(f"/proc/{process.pid}/task").iterdir()
        if not transport_only or task.name == str(process.pid) or "ZMQ" in (task / "comm").read_text()
    )


def timed(action):
    """The median of five, in seconds."""
    times_s = []
    for _ in range(5):
        began_s = time.monotonic()
        process = action()
        times_s.append(time.monotonic() - began_s)
        process.stop()
    return statistics.median(times_s)


def attached_watch(site):
    process = site.spawn(*EDGEFACE, "watch", "--events", site.events)
    process.says("attached")
    return process


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bundle", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    videos, count, seconds = options.videos, options.cameras, options.seconds
    with Site(options.bundle) as site:
        clips = []
        for number in range(count):
            first = number * len(videos) // count
            joined = substream(videos[first:] + videos[:first], site.folder / "joined.mp4")
            clips.append(loop_video(joined, site.folder / f"{number}.mp4", seconds + 60))
        site.worker().stop()  # Fills numba's cache.
        ready_s, worker = timed(site.worker), site.worker()
        watch_s = timed(lambda: attached_watch(site))
        began_s = time.monotonic()
        edgeface("--help")
        help_s = time.monotonic() - began_s

        bare = [site.spawn(sys.executable, "-c", BARE, clip) for clip in clips[:2]]
        cameras = []
        for number, clip in enumerate(clips):
            cameras.append(site.start("camera", clip, "--name", f"camera{number}"))
            until(lambda name=f"camera{number}": getattr(site.camera_status(name), "online", False))

        def snapshot():
            health = site.control.status().cameras
            counts = sum(camera.frames for camera in health), sum(camera.dropped for camera in health)
            means_s = [statistics.mean(map(cpu_s, group)) for group in (bare, cameras[:2], cameras)]
            return np.array([*counts, *means_s, cpu_s(worker, transport_only=True), cpu_s(worker)])

        subscriber, before, end_s, delays_ms = site.subscriber(), snapshot(), time.monotonic() + seconds, []
        while event := subscriber.receive(end_s - time.monotonic()):
            if event.type in ("identified", "unknown", "entered"):
                captured = datetime.fromisoformat(event.time.replace("Z", "+00:00"))
                delays_ms.append(1000 * (time.time() - captured.timestamp()))
        frames, dropped, bare_s, same_s, camera_s, transport_s, worker_s = snapshot() - before
        status, resident_mb = site.control.status(), worker.usage()[0]

    bare_ms, camera_ms, transport_ms = (
        np.array([bare_s, same_s, transport_s / count]) * 1000 / (FPS * seconds)
    )
    ratio = (camera_ms + transport_ms) / bare_ms
    print(f"{count} cameras of 640x480 at {FPS} fps for {seconds:g} s, on {os.cpu_count()} cores")
    print(f"{len(status.people)} people, on {status.provider}")
    print(f"frames                 {frames:.0f} analysed, {dropped:.0f} dropped")
    print(f"cores in use           worker {worker_s / seconds:.2f}, cameras {count * camera_s / seconds:.2f}")
    if delays_ms:
        median_ms, p99_ms = np.percentile(delays_ms, [50, 99])
        print(f"capture to event       median {median_ms:.0f} ms, p99 {p99_ms:.0f} ms, of {len(delays_ms)}")
    print(f"CPU a frame            camera {camera_ms:.2f} ms + transport {transport_ms:.2f} ms")
    print(f"                       {ratio:.2f}x bare decoding, which takes {bare_ms:.2f} ms")
    print(f"worker                 {resident_mb:.0f} MB resident, ready in {ready_s:.2f} s")
    print(f"start                  watch {watch_s:.2f} s until attached, --help {help_s:.2f} s")


if __name__ == "__main__":
    main()
