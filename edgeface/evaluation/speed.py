"""CPU time on this device, on one thread."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.features import texture
from edgeface.features.embedding import embed
from edgeface.features.view import crop_face
from edgeface.picture import Picture
from edgeface.recognition.recognizer import Recognizer
from edgeface.recognition.scorer import Scores
from edgeface.recognition.visits import Visits
from edgeface.service.replay import replay
from edgeface.sources import open_source


def cpu_ms(work: Callable[[], object], repeats: int = 20) -> float:
    """The median, after one run that warms up."""
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * sorted(times[1:])[repeats // 2]


def stage_times(recognizer: Recognizer, picture: Picture) -> dict[str, float]:
    """Milliseconds for each stage of the largest face in a picture, for the stages that the bundle has."""
    describer, scorer = recognizer.describer, recognizer.scorer
    face = describer.find(picture, cropped=True)[0]
    description = describer.deepen(picture, describer.describe(picture, face))
    times = {"place the five landmarks": cpu_ms(lambda: describer.detector.refine(picture, face))}
    if (lister := describer.lister) and (network := scorer.decoder) and (graph := description.landmarked):
        view = crop_face(picture, face.points).view()
        times["Gabor amplitudes"] = cpu_ms(lambda: crop_face(picture, face.points).view())
        times["situation, bunch graph, LGBPHS"] = cpu_ms(lambda: lister.landmark(view))
        times["rank lists and spikes"] = cpu_ms(lambda: network.score(graph))
    if description.exemplar is not None:
        settings = describer.recipe.exemplars
        times["exemplar features"] = cpu_ms(lambda: texture.describe_exemplar(picture, face.points, settings))
    for name, net in describer.embedders.items():
        times[f"embedding ({name})"] = cpu_ms(partial(embed, net, picture, face.points))
    times["score and weigh all channels"] = cpu_ms(lambda: scorer.weigh(Scores(description)))
    return times


def video_share(recognizer: Recognizer, video: Path) -> tuple[float, float]:
    """Milliseconds a frame of `replay`, decoding included, and the share of one core that such a camera needs."""
    source = open_source(video)
    seconds = [] if source.live else [frame.stream_s for frame in source]
    if not seconds or seconds[-1] < 1:
        raise EdgefaceError(f"{video} is not a recording of a second or more; name a video file")
    total_ms = cpu_ms(lambda: list(replay(Visits(recognizer, "benchmark"), source)), repeats=1)
    return total_ms / len(seconds), total_ms / 1000 / seconds[-1]
