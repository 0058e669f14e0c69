"""Results on stdout, one flushed line each."""

import sys


def print_json(record: object) -> None:
    import msgspec

    _print(msgspec.json.encode(record))


def print_text(line: str) -> None:
    """Control characters in names are shown as escapes, so that they cannot steer the terminal."""
    line = "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else repr(c)[1:-1] for c in line)
    _print(line.encode(sys.stdout.encoding, "replace"))


def _print(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()
