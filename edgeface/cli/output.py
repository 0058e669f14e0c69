"""Results on stdout, one flushed line each."""

import sys

from edgeface.errors import printable


def print_json(record: object) -> None:
    import msgspec

    _print(msgspec.json.encode(record))


def print_text(line: str) -> None:
    """Control characters in names are shown as escapes, so that they cannot steer the terminal."""
    _print(printable(line).encode(sys.stdout.encoding, "replace"))


def _print(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()
