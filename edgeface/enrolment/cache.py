"""The build cache: what was found in each file, as <photos folder>/<person>/<contents>-<settings>.

It holds the templates of enrolled faces, so only its owner can read it. It never holds pixels, nor
anything of another face but its box.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from edgeface.bundle import container
from edgeface.enrolment.findings import Finding
from edgeface.errors import BundleError, EdgefaceError
from edgeface.files import write_private

_SOURCE = "source"
"""The file that names the photos folder."""


def cache_folder() -> Path:
    return platformdirs.user_cache_path("edgeface") / "build"


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_fingerprint(path: Path) -> str | None:
    """None for a file that cannot be read."""
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError:
        return None
    return digest.hexdigest()[:32]


class BuildCache:
    """The part of the cache in `folder` that belongs to one photos folder."""

    def __init__(self, folder: Path, photos: Path, settings: str) -> None:
        source = os.fsencode(photos.resolve())
        self._folder, self._own, self._settings = folder, folder / fingerprint(source), settings
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._own.mkdir(0o700, exist_ok=True)
            write_private(self._own / _SOURCE, source)
        except OSError as error:
            raise EdgefaceError(
                f"cannot write the build cache {folder} ({error.strerror}): mend that, or give --no-cache"
            ) from None

    def get(self, person: str, contents: str) -> Finding | None:
        try:
            return container.read(self._path(person, contents), Finding, "entry")[0]
        except BundleError:
            return None

    def put(self, person: str, contents: str, finding: Finding) -> None:
        path = self._path(person, contents)
        path.parent.mkdir(0o700, exist_ok=True)
        container.write(path, finding, "entry")

    def prune(self, present: Iterable[tuple[str, str]]) -> None:
        """Delete all but these (person, contents), and all that came from photos folders that are gone."""
        wanted = {(_hidden(person), contents) for person, contents in present}
        for folder in self._own.glob("*/"):
            for path in folder.glob("*"):
                if (folder.name, path.name.lstrip(".").partition("-")[0]) not in wanted:
                    path.unlink(missing_ok=True)
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
        for source in list(self._folder.glob(f"*/{_SOURCE}")):
            if not os.path.isdir(source.read_bytes()):  # noqa: PTH112 - False, too, if it is closed to us
                shutil.rmtree(source.parent)

    def _path(self, person: str, contents: str) -> Path:
        return self._own / _hidden(person) / f"{contents}-{self._settings}"


def erase_person(folder: Path, person: str) -> list[Path]:
    """Delete all that is kept of a person. Returns the photos folders that it came from."""
    sources = []
    for own in list(folder.glob(f"*/{_hidden(person)}")):
        shutil.rmtree(own)
        sources.append(Path(os.fsdecode((own.parent / _SOURCE).read_bytes())))
    return sources


def _hidden(person: str) -> str:
    """A name that is legal, short and distinct on any file system."""
    return fingerprint(person.encode())
