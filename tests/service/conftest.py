import select
import socket
from dataclasses import dataclass

import pytest
from processes import DEADLINE_S, Site, loop_video, write_video

from edgeface.picture import Picture
from edgeface.recognition.recognizer import Recognizer
from edgeface.sources import open_source
from edgeface.vision.pixels import to_rgb


@dataclass(frozen=True)
class Resident:
    name: str
    picture: Picture


@pytest.fixture(scope="session")
def resident(demo_bundle, demo_clip):
    """The frame of the demo clip that is most surely one enrolled person."""
    recognizer = Recognizer(demo_bundle)
    seen = [(recognizer.identify(f.picture), f.picture) for f in open_source(demo_clip) if f.index % 5 == 0]
    alone = [(faces[0], picture) for faces, picture in seen if len(faces) == 1 and faces[0].person]
    face, picture = max(alone, key=lambda pair: pair[0].candidates[0].score)
    return Resident(face.person, picture)


@pytest.fixture
def site(demo_bundle):
    with Site(demo_bundle) as site:
        yield site


@pytest.fixture(scope="session")
def long_clip(resident, tmp_path_factory):
    """The resident, standing still for longer than any test."""
    folder = tmp_path_factory.mktemp("clip")
    second = write_video(folder / "second.mp4", [to_rgb(resident.picture)] * 15)
    return loop_video(second, folder / "long.mp4", 300)


class Systemd:
    """The service manager's end of the notification socket."""

    def __init__(self, site):
        self._socket = site.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self._socket.bind(f"\0{site.folder}")
        self._socket.settimeout(DEADLINE_S)
        self.environment = {"NOTIFY_SOCKET": f"@{site.folder}", "WATCHDOG_USEC": "1000000"}

    def hears(self, state, afresh=False):
        while afresh and select.select([self._socket], [], [], 0)[0]:
            self._socket.recv(4096)
        while state not in (message := self._socket.recv(4096).decode()):
            pass
        return message


@pytest.fixture
def systemd(site):
    return Systemd(site)
