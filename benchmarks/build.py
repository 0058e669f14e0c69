"""Time `build`: on one core and on all, by the number of photos, and adding one person.

    python benchmarks/build.py FOLDER [PEOPLE]

Each photo under FOLDER stands for a person, so it needs more than PEOPLE (1,000) of them.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from edgeface.enrolment.build import build_bundle
from edgeface.enrolment.parallel import Workers
from edgeface.vision.netsets import load_nets
from edgeface.vision.photos import list_photos


def measure(
    label: str, work: Path, photos: list[Path], cache: bool = False, threads: int | None = None
) -> None:
    root = work / f"photos-{'kept' if cache else len(photos)}"
    for index, photo in enumerate(photos):
        if not (folder := root / f"{index:05}").exists():
            folder.mkdir(parents=True)
            (folder / photo.name).symlink_to(photo.resolve())
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    summary = build_bundle(
        root,
        work / "gallery.efb",
        skip_unusable=True,
        cache=work / "cache" if cache else None,
        workers=Workers(threads),
    )
    wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
    examined = sum(result.fresh for result in summary.results)
    print(f"| {label} | {len(photos):,} | {examined:,} | {wall_s:.1f} | {cpu_s:.1f} |", flush=True)


def main(folder: Path, people: int) -> None:
    photos = list_photos(folder)[: people + 1]
    if len(photos) <= people:
        sys.exit(f"{folder} holds only {len(photos)} photos: name fewer people")
    print(f"{load_nets().name} nets, {os.cpu_count()} cores\n")
    print("| build | people | photos examined | seconds | CPU seconds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        measure("warm-up", work, photos[:4])
        measure("one core", work, photos[: people // 4], threads=1)
        measure("all cores", work, photos[: people // 4])
        measure("all cores", work, photos[:people], cache=True)
        measure("one person added", work, photos, cache=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
