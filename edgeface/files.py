"""Private, all-or-nothing file writes."""

import os
import tempfile
from pathlib import Path


def write_private(path: Path, *parts: bytes) -> None:
    """Replace `path` with a file that only its owner can read. An interruption leaves the old one whole."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
