"""The worker's logic on a recording: on the video's own time, as fast as it can be read."""

from collections.abc import Iterable, Iterator

from edgeface.recognition.visits import Visits
from edgeface.records import Event
from edgeface.sources.frame import Frame


def replay(visits: Visits, frames: Iterable[Frame], start_s: float = 0.0) -> Iterator[Event]:
    """The events of a whole stream, whose first frame is at Unix time `start_s`."""
    end_s = start_s
    for frame in frames:
        end_s = start_s + frame.stream_s
        yield from visits.update(frame.picture, frame.index, frame.stream_s, end_s)
    yield from visits.close(end_s)
