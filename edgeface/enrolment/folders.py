"""Who is in which file, by the names of folders."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from edgeface.errors import EdgefaceError, printable
from edgeface.vision.photos import list_folder, list_photos


@dataclass(frozen=True)
class Photo:
    """A photo or video of `person`. `condition` is the sub-folder of their folder that holds it, or ""."""

    person: str
    condition: str
    path: Path


@dataclass(frozen=True)
class Collection:
    """`people` includes those with an empty folder. `notes` say what was merged or passed over."""

    root: Path
    people: list[str]
    photos: list[Photo]
    notes: list[str]


def name_of(text: str) -> str:
    """One spelling of a name, whichever system wrote the folder."""
    return unicodedata.normalize("NFC", printable(text))


def read_collection(root: Path) -> Collection:
    """List `root/<person>/**`. Folders whose names differ only in Unicode form are one person."""
    if not root.is_dir():
        raise EdgefaceError(f"{printable(root)} is not a folder: name one with a folder for each person")
    folders: dict[str, list[Path]] = {}
    notes = []
    for path in list_folder(root):
        if not path.is_dir():
            notes.append(f"{printable(path.name)} is not in a person's folder, so it was passed over")
        elif printable(path.name) != path.name:
            raise EdgefaceError(
                f"{printable(path)}: the name is not UTF-8, or has a control character; rename the folder"
            )
        else:
            folders.setdefault(name_of(path.name), []).append(path)
    if not folders:
        raise EdgefaceError(
            f"{printable(root)} holds no folders: put each person's photos in a folder with their name"
        )
    photos = []
    for person, own in sorted(folders.items()):
        if len(own) > 1:
            notes.append(f"{len(own)} folders spell {person} in different Unicode forms; they are one person")
        for folder in own:
            for path in list_photos(folder):
                first, *deeper = path.relative_to(folder).parts
                photos.append(Photo(person, name_of(first) if deeper else "", path))
    return Collection(root, sorted(folders), photos, notes)
