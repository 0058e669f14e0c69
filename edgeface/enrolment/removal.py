"""Takes a person out of a bundle."""

import os
import stat
import tempfile
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edgeface.bundle import container
from edgeface.bundle.contents import Bundle, Gallery
from edgeface.matching.decoder import SpikeGallery
from edgeface.picture import Bools


def remove_person(path: Path, bundle: Bundle, person: str) -> None:
    """Rewrite the `bundle` at `path`, with the same owner and mode."""
    path = path.resolve()
    old = path.stat()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        new = Path(folder) / path.name
        container.write(new, replace(bundle, gallery=without(bundle.gallery, person)), "bundle")
        os.chown(new, old.st_uid, old.st_gid)
        new.chmod(stat.S_IMODE(old.st_mode))
        new.replace(path)


def without(gallery: Gallery, person: str) -> Gallery:
    index = gallery.people.index(person)
    keep = gallery.owners != index
    owners = gallery.owners[keep]
    return Gallery(
        people=[name for name in gallery.people if name != person],
        owners=np.asarray(owners - (owners > index), np.int32),
        turns=gallery.turns[keep],
        conditions=[condition for condition, kept in zip(gallery.conditions, keep, strict=True) if kept],
        spikes=gallery.spikes and _spikes(gallery.spikes, keep),
        exemplars=None if gallery.exemplars is None else gallery.exemplars[keep],
        embeddings={name: rows[keep] for name, rows in gallery.embeddings.items()},
    )


def _spikes(gallery: SpikeGallery, keep: Bools) -> SpikeGallery:
    numbers = (np.cumsum(keep) - 1).astype(np.int32)
    return SpikeGallery(
        gallery.situations[keep],
        [
            replace(block, entries=numbers[block.entries[own]], weights=block.weights[:, :, own])
            for block in gallery.synapses
            if (own := keep[block.entries]).any()
        ],
    )
