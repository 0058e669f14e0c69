"""The file format of bundles, model sets and calibrations.

A 52-byte header (kind, format version, payload length, SHA-256 of the payload) is followed by a
safetensors payload. Its tensor `record` is JSON, in which each array is the name of another tensor.
"""

import hashlib
import struct
import zlib
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
import safetensors.numpy

from edgeface.errors import BundleError
from edgeface.files import write_private

FORMAT_VERSION = 1
MAX_BYTES = 2**31

Kind = Literal["bundle", "model set", "calibration", "entry"]
Record = TypeVar("Record")

_HEADER = struct.Struct("<8sIQ32s")
_MAGIC: dict[Kind, bytes] = {
    "bundle": b"EFBUNDLE",
    "model set": b"EFMODELS",
    "calibration": b"EFCALIBR",
    "entry": b"EFCACHED",
}
_DEFLATED: Kind = "model set"


def pack(record: object, kind: Kind) -> bytes:
    """A Struct whose leaves are JSON values and arrays, as a file's bytes."""
    tensors: dict[str, Any] = {}

    def store(array: Any) -> str:
        tensors[name := str(len(tensors))] = np.ascontiguousarray(array)
        return name

    text = msgspec.json.encode(record, enc_hook=store)
    payload = safetensors.numpy.save(tensors | {"record": np.frombuffer(text, np.uint8)})
    payload = zlib.compress(payload) if kind == _DEFLATED else payload
    return (
        _HEADER.pack(_MAGIC[kind], FORMAT_VERSION, len(payload), hashlib.sha256(payload).digest()) + payload
    )


def write(path: Path, record: object, kind: Kind) -> None:
    data = pack(record, kind)
    if len(data) > MAX_BYTES:
        raise BundleError(
            f"{path} would be over {MAX_BYTES >> 30} GiB: enrol fewer photos, or fewer channels"
        )
    write_private(path, data)


def read(path: Path, shape: type[Record], kind: Kind) -> tuple[Record, str]:
    """The record, and the file's checksum. Everything is copied, so the file may change afterwards."""
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER.size)
            length = _check_header(header, str(path), kind)
            payload = file.read(min(length, path.stat().st_size) + 1)
    except OSError as error:
        raise BundleError(f"cannot read the {kind} {path}: {error.strerror}") from None
    checksum = _check_payload(header, payload, str(path), kind)
    try:
        tensors = safetensors.numpy.load(
            zlib.decompressobj().decompress(payload, MAX_BYTES) if kind == _DEFLATED else payload
        )
        text = tensors["record"].tobytes()
        return msgspec.json.decode(text, type=shape, dec_hook=lambda _, name: tensors[name]), checksum
    except (ValueError, LookupError, msgspec.MsgspecError, zlib.error, safetensors.SafetensorError) as error:
        raise BundleError(f"{path} is not a valid {kind} ({error}): build it again") from None


def verify(data: bytes, name: str) -> None:
    """Raise `BundleError` unless these are the bytes of a whole bundle that this version can read."""
    _check_header(data[: _HEADER.size], name, "bundle")
    _check_payload(data[: _HEADER.size], memoryview(data)[_HEADER.size :], name, "bundle")


def kind_of(path: Path) -> Kind | None:
    with path.open("rb") as file:
        magic = file.read(8)
    return next((kind for kind, own in _MAGIC.items() if own == magic), None)


def _check_header(header: bytes, name: str, kind: Kind) -> int:
    if not _MAGIC[kind].startswith(header[:8]):
        command = "edgeface modelset build" if kind == "model set" else "edgeface build"
        raise BundleError(f"{name} is not an edgeface {kind}: make one with `{command}`")
    if len(header) < _HEADER.size:
        raise BundleError(f"{name} is truncated: copy it again")
    _, version, length, _ = _HEADER.unpack(header)
    if version > FORMAT_VERSION:
        raise BundleError(
            f"{name} has the newer format {version}, and this edgeface reads {FORMAT_VERSION}: upgrade it"
        )
    if version < 1 or length > MAX_BYTES:
        raise BundleError(f"{name} is corrupt (its header is damaged): copy or build it again")
    return int(length)


def _check_payload(header: bytes, payload: bytes | memoryview, name: str, kind: Kind) -> str:
    _, _, length, digest = _HEADER.unpack(header)
    if len(payload) < length:
        raise BundleError(f"{name} is truncated ({len(payload):,} of {length:,} bytes): copy it again")
    if hashlib.sha256(payload).digest() != digest:
        raise BundleError(f"{name} is corrupt (its checksum does not match): copy or build the {kind} again")
    return str(digest.hex())
