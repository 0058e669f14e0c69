"""The steps of `forget`. One that fails does not stop the rest, and all can be run again."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from edgeface.bundle.contents import read_bundle
from edgeface.cli.output import print_text
from edgeface.config import Config
from edgeface.enrolment import cache
from edgeface.enrolment.folders import name_of
from edgeface.enrolment.removal import remove_person
from edgeface.enrolment.summary import counted
from edgeface.errors import EdgefaceError, printable
from edgeface.service import journal
from edgeface.service.parts import require_extra
from edgeface.transport.control import Control, NoAnswerError

_ANSWER_S = 1.0
_RELOAD_S = 30.0


class Forgetting:
    def __init__(self, person: str, settings: Config) -> None:
        self._person, self._settings = name_of(person), settings
        self._found = self._rewritten = False
        self._others: list[str] = []
        self._photos: list[Path] = []

    def run(self, bundles: Sequence[Path]) -> None:
        """The worker must let go of them first, or it would name them in the journal and broker again."""
        steps: list[Callable[[], None]] = [partial(self._bundle, path) for path in bundles]
        if not bundles or self._settings.bundle.exists():
            steps.append(self._installed)
        failures = []
        for step in [*steps, self._cache, self._worker, self._journal, self._broker]:
            try:
                step()
            except (EdgefaceError, OSError) as error:
                failures.append(printable(error))
        if self._found:
            where = " and ".join(str(folder / self._person) for folder in self._photos) or "their photos"
            print_text(f"delete {where} too, or the next build will enrol them again")
            print_text("other copies of the bundle, and any enrolment report, are as they were")
        if failures:
            raise EdgefaceError(f"{self._person} is not wholly forgotten: {'. Also, '.join(failures)}")
        if not self._found:
            close = get_close_matches(self._person, self._others, 1)
            remedy = f"did you mean {close[0]}?" if close else "`edgeface inspect BUNDLE` lists the names"
            raise EdgefaceError(f"nothing is kept of anyone named {self._person}; {remedy}")

    def _installed(self) -> None:
        if not self._settings.bundle.exists():
            raise EdgefaceError(f"there is no bundle at {self._settings.bundle}; name yours with --bundle")
        self._bundle(self._settings.bundle)

    def _bundle(self, path: Path) -> None:
        bundle = read_bundle(path)
        people = bundle.gallery.people
        self._others += people
        if self._person in people:
            remove_person(path, bundle, self._person)
            self._found = self._rewritten = True
            left = counted(len(people) - 1, "person", "people")
            print_text(f"{path}: removed, {left} left")

    def _cache(self) -> None:
        self._photos = [photos for folder in _caches() for photos in cache.erase_person(folder, self._person)]
        if self._photos:
            self._found = True
            print_text("build cache: erased")

    def _worker(self) -> None:
        if self._settings.endpoints.key is not None:
            return  # The worker is on another machine, with a bundle of its own.
        control = Control.at(self._settings.endpoints, _ANSWER_S)
        deadline_s = time.monotonic() + _RELOAD_S * self._rewritten
        try:
            while self._person in control.status().people:
                if time.monotonic() > deadline_s:
                    raise EdgefaceError(
                        "the running worker still knows them; stop it or give it a bundle without them, "
                        "then run this again"
                    )
                time.sleep(0.2)
        except NoAnswerError:
            return

    def _journal(self) -> None:
        if count := journal.erase_person(self._settings.journal.path, self._person):
            self._found = True
            print_text(f"{self._settings.journal.path}: {counted(count, 'event')} erased")

    def _broker(self) -> None:
        if (mqtt := self._settings.mqtt) is not None:
            require_extra("mqtt")
            from edgeface.bridges.mqtt import forget_person

            # A running bridge may have removed the entity already, when the worker reloaded.
            self._found |= forget_person(mqtt, self._person)
            print_text(f"broker {mqtt.host}: keeps nothing of them")


def _caches() -> Iterator[Path]:
    """Under sudo, the cache that matters is that of the user who built the bundle."""
    yield cache.cache_folder()
    if user := os.environ.get("SUDO_USER"):
        yield Path(os.path.expanduser(f"~{user}")) / ".cache/edgeface/build"  # noqa: PTH111 - never raises
