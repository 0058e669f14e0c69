"""CURVE keys. The worker's folder holds its own key, and the public key of each allowed client."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import zmq
from msgspec import Meta, Struct

from edgeface.errors import EdgefaceError
from edgeface.files import write_private

Role = Literal["camera", "subscriber"]
Z85 = Annotated[str, Meta(pattern=r"\A[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]


class Key(Struct, frozen=True):
    """One party's key pair, and the public key of the worker that it trusts."""

    public: Z85
    secret: Z85
    worker: Z85

    def __repr__(self) -> str:
        return f"Key(public={self.public!r})"


def read_key(path: Path) -> Key:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Key)
    except OSError as error:
        raise EdgefaceError(f"{path}: {error.strerror}; make a key with `edgeface keys add`") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise EdgefaceError(f"{path}: not an edgeface key; make one with `edgeface keys add`") from None


class KeyFolder:
    """The allow-list is read at every handshake, so a change needs no restart."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._worker = path / "worker.key"

    def worker_key(self) -> Key:
        return read_key(self._worker)

    def clients(self, role: Role) -> dict[str, bytes]:
        """Public keys, by client name."""
        return {file.stem: file.read_bytes().strip() for file in sorted(self.path.glob(f"*.{role}"))}

    def add(self, name: str, role: Role, output: Path) -> None:
        """Allow a new client, and write the one file that it needs to `output`."""
        entry = self._entry(name, role)
        if entry.exists():
            raise EdgefaceError(f"{name} has a key already; choose another name, or remove that key first")
        if output.exists():
            raise EdgefaceError(f"{output} exists; move it away, or choose another file with -o")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._worker.exists():
            write_private(self._worker, msgspec.json.encode(_new_key(None)))
        key = _new_key(self.worker_key().public)
        write_private(output, msgspec.json.encode(key))
        write_private(entry, key.public.encode())

    def remove(self, name: str) -> None:
        entries = [
            entry
            for entry in (self._entry(name, "camera"), self._entry(name, "subscriber"))
            if entry.exists()
        ]
        if not entries:
            raise EdgefaceError(f"{self.path} has no key named {name}; see `edgeface keys list`")
        for entry in entries:
            entry.unlink()

    def _entry(self, name: str, role: Role) -> Path:
        if not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise EdgefaceError(f"{name!r} cannot name a key; use up to 64 letters, digits, - and _")
        return self.path / f"{name}.{role}"


def _new_key(worker: str | None) -> Key:
    public, secret = (half.decode() for half in zmq.curve_keypair())
    return Key(public, secret, worker or public)
