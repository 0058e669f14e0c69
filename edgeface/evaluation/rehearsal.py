"""Plays a clip to the recogniser or to a peer, and notes what each says."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from edgeface.evaluation.clips import Clip
from edgeface.evaluation.outcomes import Outcome
from edgeface.evaluation.peers import PlainPeer, Sighting, TunedPeer, to_bgr
from edgeface.picture import Floats
from edgeface.recognition.describer import Describer
from edgeface.recognition.recognizer import Recognizer
from edgeface.recognition.visits import Visits
from edgeface.sources.frame import Frame
from edgeface.vision.nets import Net


def watch(recognizer: Recognizer, clip: Clip, frames: Sequence[Frame]) -> Outcome:
    """For a clip of one visit, to which every event is charged."""
    (visit,), visits = clip.visits, Visits(recognizer, "rehearsal")
    events = [
        event for one in frames for event in visits.update(one.picture, one.index, one.stream_s, one.stream_s)
    ]
    named, unknown = ([event for event in events if event.type == kind] for kind in ("identified", "unknown"))
    delays = [(own[0].frame or 0) / clip.fps - visit.start_s if own else math.inf for own in (named, unknown)]
    return Outcome(visit.person, tuple(str(event.person) for event in named), len(unknown), *delays)


def watch_peer(peer: PlainPeer | TunedPeer, frames: Sequence[Frame]) -> list[Sighting]:
    return [face for one in frames for face in peer.step(to_bgr(one.picture), one.stream_s)]


class _Recalling(Net):
    def __init__(self, net: Net) -> None:
        vars(self).update(vars(net))
        self.answers: dict[tuple[tuple[int, ...], bytes], list[Floats]] = {}

    def run(self, batch: Floats, outputs: list[str] | None = None) -> list[Floats]:
        if (key := (batch.shape, batch.tobytes())) not in self.answers:
            self.answers[key] = super().run(batch, outputs)
        return self.answers[key]


@contextmanager
def recalling(describer: Describer) -> Iterator[None]:
    """Meanwhile the nets run once for each distinct input, so a clip is cheap to play again."""
    detector, embedders = describer.detector.net, dict(describer.embedders)
    describer.detector.net = _Recalling(detector)
    describer.embedders.update({name: _Recalling(net) for name, net in embedders.items()})
    try:
        yield
    finally:
        describer.detector.net = detector
        describer.embedders.update(embedders)
