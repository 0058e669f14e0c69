"""CPU time on one thread, beside the OpenCV peers in the same run. Start-up is left out on both sides.

OPENBLAS_NUM_THREADS=1 python benchmarks/speed.py DATA_FOLDER [stages video empty stills paper scale start]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from msgspec.structs import replace

from edgeface.bundle.contents import Bundle, read_bundle, read_modelset
from edgeface.enrolment.build import build_bundle
from edgeface.evaluation.clips import Clip, Portrait, Visit, walk_ins
from edgeface.evaluation.peers import PeerGallery, PeerNets, PlainPeer, TunedPeer
from edgeface.evaluation.speed import cpu_ms, stage_times
from edgeface.features.view import crop_face
from edgeface.matching import decoder
from edgeface.matching.ranklists import RankLister, RankSettings
from edgeface.recognition.recognizer import Recognizer
from edgeface.recognition.scorer import assemble
from edgeface.recognition.visits import Visits
from edgeface.records import Event
from edgeface.service.replay import replay
from edgeface.sources import open_source
from edgeface.vision.photos import read_photo
from edgeface.vision.pixels import to_rgb

DATA, SCRATCH = Path(sys.argv[1]), tempfile.TemporaryDirectory()
WORK = Path(SCRATCH.name)
PEOPLE = sorted((DATA / "cfp").iterdir())
CLIPS = sorted(DATA.glob("clips/*/*.mkv"))


@cache
def peer_nets() -> PeerNets:
    return PeerNets()


@cache
def bundle() -> Path:
    """cfp-open's 125 residents, and `a` and `b` from one frame each."""
    for person in PEOPLE[::2]:
        (WORK / "photos" / person.name).mkdir(parents=True)
        shutil.copy(person / "frontal_01.jpg", WORK / "photos" / person.name)
    for person in "ab":
        (WORK / "photos" / person).mkdir()
        with av.open(str(min((DATA / "clips" / person).iterdir()))) as clip:
            next(clip.decode(video=0)).to_image().save(WORK / "photos" / person / "1.png")
    build_bundle(WORK / "photos", WORK / "gallery.efb", nets="opencv", skip_unusable=True)
    return WORK / "gallery.efb"


@cache
def ours() -> Recognizer:
    recognizer = Recognizer(bundle())
    recognizer.warm_up()
    return recognizer


def once_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def sface_ms() -> float:
    """One SFace pass in OpenCV."""
    image = cv2.imread(str(PEOPLE[0] / "frontal_01.jpg"))
    row = peer_nets().detect(image)[0]
    return cpu_ms(lambda: peer_nets().embed(image, row))


def stages() -> None:
    times = stage_times(ours(), read_photo(PEOPLE[0] / "frontal_02.jpg"))
    for stage, ms in (times | {"SFace in OpenCV": sface_ms()}).items():
        print(f"{stage:<34}{ms:7.2f} ms")


def peer_ms(peer: type[PlainPeer | TunedPeer], videos: list[Path]) -> float:
    def run() -> None:
        for path in videos:
            capture, own = (
                cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]),
                peer(peer_nets()),
            )
            while (read := capture.read())[0]:
                own.step(read[1], capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)

    return once_ms(run)


def generated(name: str, size: tuple[int, int], at_once: int, count: int) -> list[Path]:
    """Residents and strangers in turn, at 30 frames a second like the recorded clips."""
    pictures = [(person.name, read_photo(person / "frontal_02.jpg")) for person in PEOPLE[:count]]
    guests = [(person, [Portrait(one, ours().describer.find(one)[0].box)]) for person, one in pictures]
    clip = walk_ins(guests, size=size, at_once=at_once, gap_s=0)
    Clip(clip.visits, clip.duration_s, size, fps=30).write(WORK / f"{name}.mp4")
    return [WORK / f"{name}.mp4"]


def video() -> None:
    for name, videos in {
        "recorded clips, 640x480": CLIPS,
        "1080p": generated("large", (1920, 1080), 1, 4),
        "five at once, 640x480": generated("five", (640, 480), 5, 15),
    }.items():
        compare_video(name, videos)


def compare_video(name: str, videos: list[Path]) -> None:
    frames = sum(1 for path in videos for _ in open_source(path))
    decoding = once_ms(lambda: [sum(1 for _ in open_source(path)) for path in videos])

    def events() -> list[Event]:
        return [event for path in videos for event in replay(Visits(ours(), "c"), open_source(path))]

    decided = sum(event.type in ("identified", "unknown") for event in events())
    turns = [(once_ms(events), peer_ms(TunedPeer, videos)) for _ in range(3)]
    (own, tuned), plain = np.median(turns, axis=0), peer_ms(PlainPeer, videos)
    print(
        f"{name}: {own / frames:.2f} ms a frame ({decoding / frames:.2f} decoding, {decided} visits decided); "
        f"plain {plain / frames:.1f} ms, {plain / own:.1f}x; tuned {tuned / frames:.1f} ms, {tuned / own:.1f}x"
    )


def empty() -> None:
    picture = read_photo(PEOPLE[0] / "frontal_02.jpg")
    face = [Portrait(picture, ours().describer.find(picture)[0].box)]
    visits, peer = Visits(ours(), "c"), PlainPeer(peer_nets())
    own, plain, found_s = [], [], []
    for frame in Clip([Visit("", face, 30.04)], 31, fps=30, noise=4, drift=0.1).frames():
        ms = once_ms(lambda frame=frame: visits.update(frame.picture, frame.index, frame.stream_s, 0))
        if frame.stream_s < 30:
            own.append(ms)
            if frame.index % 30 == 0:
                image = cv2.cvtColor(to_rgb(frame.picture), cv2.COLOR_RGB2BGR)
                plain.append(once_ms(lambda image=image: peer.step(image, 0)))
        elif visits.views():
            found_s.append(frame.stream_s - 30.04)
    print(
        f"empty scene: {np.mean(own):.3f} ms a frame; plain {np.median(plain):.1f} ms, "
        f"{np.median(plain) / np.mean(own):.0f}x; a new face found after {found_s[0]:.2f} s"
    )


def found_at_1(leaders: list[tuple[str, float]], truth: list[str], enrolled: set[str]) -> float:
    scores, residents = np.array([score for _, score in leaders]), np.isin(truth, list(enrolled))
    right = np.array([person for person, _ in leaders]) == truth
    return 100 * float((right & (scores > np.quantile(scores[~residents], 0.99)))[residents].mean())


def stills() -> None:
    recognizer, nets = ours(), peer_nets()
    photos = ((person.name, nets.still(cv2.imread(str(person / "frontal_01.jpg")))) for person in PEOPLE[::2])
    gallery = PeerGallery([(person, faces[0].embedding) for person, faces in photos if faces])

    def own(path: Path) -> tuple[str, float]:
        faces = recognizer.identify(path)
        return (faces[0].candidates[0].person, faces[0].candidates[0].score) if faces else ("", -99)

    def plain(path: Path) -> tuple[str, float]:
        faces = nets.still(cv2.imread(str(path)))
        return gallery.nearest(faces[0].embedding) if faces else ("", -99)

    wild = [person / f"frontal_0{n}.jpg" for person in PEOPLE for n in (2, 3, 4)]
    for name, paths in {
        "cfp-open": wild,
        "london, 450 px": sorted(DATA.glob("london/*/smiling_front.jpg")),
    }.items():
        leaders, spent = {own: [], plain: []}, {own: 0.0, plain: 0.0}
        for batch in range(0, len(paths), 25):
            for method in leaders:
                start = time.process_time()
                leaders[method] += [method(path) for path in paths[batch : batch + 25]]
                spent[method] += 1000 * (time.process_time() - start) / len(paths)
        line = f"stills, {name}: {spent[own]:.1f} ms; plain {spent[plain]:.1f} ms, {spent[plain] / spent[own]:.2f}x"
        if paths is wild:
            truth = [path.parent.name for path in paths]
            found = [found_at_1(leaders[method], truth, set(recognizer.people)) for method in (own, plain)]
            line += f"; found at 1%: {found[0]:.1f} against {found[1]:.1f}"
        print(line)


def paper() -> None:
    """The shipped models, repeated up to 500: time does not depend on whose they are."""
    shipped, repeat = read_modelset(), np.arange(500) % read_modelset().models
    noise = np.random.default_rng(0).integers(0, 3, (500, 40), np.uint8)
    owners = np.arange(500, dtype=np.int32)
    situations = [
        replace(one, owners=owners, jets=one.jets[:, repeat] + noise, histograms=one.histograms[:, repeat])
        for one in shipped.situations
    ]
    pictures = [read_photo(person / "frontal_01.jpg") for person in PEOPLE[:20]]
    faces = [(picture, ours().describer.find(picture)[0].points) for picture in pictures]
    for names in (("abs",), ("abs", "canb", "lgbphs")):
        lister = RankLister(replace(shipped, situations=situations), RankSettings(similarities=names))
        codes = [decoder.encode(lister, lister.landmark(crop_face(*face).view())) for face in faces]
        network = decoder.Decoder(lister, decoder.wire(lister, (codes * 26)[:515]))
        own = (
            cpu_ms(
                lambda n=network, own=lister: [n.score(own.landmark(crop_face(*f).view())) for f in faces], 5
            )
            / 20
        )
        print(f"500 models, 515 people, {'+'.join(names)}: {own:.2f} ms, 1/{sface_ms() / own:.1f} of SFace")


def galleries() -> Iterator[Bundle]:
    """100 people, and 10,000: the same 100 and copies of them whose embeddings are random."""
    contents, describer, random = read_bundle(bundle()), ours().describer, np.random.default_rng(0)
    pictures = [read_photo(person / "frontal_01.jpg") for person in PEOPLE[:200:2]]
    real = [
        describer.entry(describer.deepen(p, describer.describe(p, describer.find(p, True)[0])))
        for p in pictures
    ]
    for size in (100, 10_000):
        noise = random.standard_normal((size, 128), np.float32)
        others = [
            replace(real[n % 100], embeddings=dict.fromkeys(describer.embedders, noise[n]))
            for n in range(100, size)
        ]
        enrolled = [(f"{n:05}", "", entry) for n, entry in enumerate(real + others)]
        yield replace(contents, gallery=assemble(enrolled, contents.recipe, describer.lister))


def scale() -> None:
    probes = [read_photo(person / "frontal_03.jpg") for person in PEOPLE[:60]]
    for contents in galleries():
        recognizer, gallery = Recognizer(contents), contents.gallery
        ms = cpu_ms(lambda own=recognizer: [own.identify(probe) for probe in probes], 1) / len(probes)
        arrays = [
            gallery.exemplars,
            *gallery.embeddings.values(),
            *(one.weights for one in gallery.spikes.synapses),
        ]
        size = sum(array.nbytes for array in arrays)
        print(
            f"{len(gallery.people):>6} people: {ms:.1f} ms a face, {size / 1e3 / len(gallery.people):.0f} kB a person"
        )


def start() -> None:
    def wall_s() -> float:
        begun = time.perf_counter()
        subprocess.run([sys.executable, "-m", "edgeface", "--help"], check=True, capture_output=True)
        return time.perf_counter() - begun

    print(f"--help: {np.median([wall_s() for _ in range(7)]):.2f} s")


if __name__ == "__main__":
    sections = {one.__name__: one for one in (stages, video, empty, stills, paper, scale, start)}
    for section in sys.argv[2:] or sections:
        sections[section]()
