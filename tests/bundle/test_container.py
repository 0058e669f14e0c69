import hashlib
import json
import struct

import numpy as np
import pytest
import safetensors.numpy

from edgeface import Recognizer
from edgeface.bundle import container
from edgeface.bundle.contents import SHIPPED_MODELSET, read_bundle, read_modelset
from edgeface.errors import BundleError


@pytest.fixture(scope="module")
def whole(demo_bundle):
    return demo_bundle.read_bytes()


def sealed(payload):
    return struct.pack("<8sIQ32s", b"EFBUNDLE", 1, len(payload), hashlib.sha256(payload).digest()) + payload


def test_a_bundle_is_written_back_unchanged_and_private(demo_bundle, whole, tmp_path):
    container.write(tmp_path / "again.efb", read_bundle(demo_bundle), "bundle")
    assert (tmp_path / "again.efb").read_bytes() == whole
    assert (tmp_path / "again.efb").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:30], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\n", "corrupt"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "corrupt"),
        (lambda data: data[:8] + struct.pack("<I", 2) + data[12:], "newer format 2.*upgrade"),
        (lambda data: data[:12] + struct.pack("<Q", 2**60) + data[20:], "corrupt"),
        (lambda data: b"\xff\xd8\xff\xe0" + data, "not an edgeface bundle"),
        (lambda data: SHIPPED_MODELSET.read_bytes(), "not an edgeface bundle"),
        (lambda data: sealed(b"junk"), "not a valid bundle"),
    ],
)
def test_a_damaged_bundle_is_refused_with_its_cause(whole, tmp_path, damage, message):
    (tmp_path / "bad.efb").write_bytes(damage(whole))
    with pytest.raises(BundleError, match=message):
        Recognizer(tmp_path / "bad.efb")


def test_a_missing_bundle(tmp_path):
    with pytest.raises(BundleError, match="No such file"):
        Recognizer(tmp_path / "none.efb")


def test_fuzzed_headers_are_all_refused(whole):
    random, small = np.random.default_rng(0), sealed(whole[52:5000])
    for _ in range(500):
        data = bytearray(small[: random.integers(len(small) + 1) if random.random() < 0.3 else None])
        for place in random.integers(0, 80, random.integers(1, 4)):
            data[place : place + 1] = random.bytes(random.integers(0, 3))
        if data != small:
            with pytest.raises(BundleError):
                container.verify(bytes(data), "fuzzed")


@pytest.mark.parametrize("seed", range(25))
def test_a_fuzzed_payload_with_a_right_checksum_is_refused_or_works(whole, tmp_path, seed):
    random, tensors = np.random.default_rng(seed), safetensors.numpy.load(whole[52:])
    names = sorted(set(tensors) - {"record"}, key=int)
    name = random.choice(names if seed % 2 else names[:2] + names[-12:])
    tensors[name] = [tensors[name][:-1], tensors[name].astype(np.int64), tensors[name].ravel()[1:]][
        seed % 3
    ].copy()
    if seed % 5 == 0:
        record = json.loads(tensors["record"].tobytes())
        record["gallery"][random.choice(sorted(record["gallery"]))] = [None, 7, "x"][seed % 3]
        tensors["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
    (tmp_path / "fuzzed.efb").write_bytes(sealed(safetensors.numpy.save(tensors)))
    try:
        recognizer = Recognizer(tmp_path / "fuzzed.efb")
        recognizer.warm_up()
    except BundleError as error:
        assert "build it again" in str(error)
    else:
        assert len(recognizer.identify(np.zeros((60, 60), np.uint8), cropped=True)) == 1


def test_the_shipped_model_set():
    modelset = read_modelset()
    assert SHIPPED_MODELSET.stat().st_size <= 25_000_000 and "CC BY 4.0" in modelset.credit
    assert modelset.situations[0].name == "front"
    nodes = {situation.name: len(situation.graph.nodes) for situation in modelset.situations}
    assert nodes["front"] > nodes["left"] > nodes["left-profile"]
    assert {"front-lit-left", "right-low-resolution"} < set(nodes)
