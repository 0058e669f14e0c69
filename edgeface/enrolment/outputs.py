"""Checks on where a result will go, made before the work starts."""

import os
from pathlib import Path

from edgeface.bundle import container
from edgeface.errors import EdgefaceError, printable


def prepare_output(path: Path, suffixes: tuple[str, ...], kind: container.Kind | None = None) -> Path:
    """The real path, its folder made. Only a file with one of `suffixes`, or of `kind`, is replaced."""
    real, shown = path.resolve(), printable(path)
    if real.exists():
        if not real.is_file():
            raise EdgefaceError(f"{shown} is not a file: choose a name that ends in {suffixes[0]}")
        ours = path.suffix.lower() in suffixes or (kind is not None and container.kind_of(real) == kind)
        if not ours and real.stat().st_size:
            raise EdgefaceError(f"{shown} exists and would be lost: choose a name that ends in {suffixes[0]}")
    real.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(real.parent, os.W_OK):
        raise EdgefaceError(f"{shown}: its folder cannot be written; choose another")
    return real
