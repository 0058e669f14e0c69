import random
import struct

import msgspec
import numpy as np
import pytest

from edgeface.picture import Picture
from edgeface.transport.frames import Header, JunkError, pack, read_header, unpack
from edgeface.vision.pixels import to_rgb


def picture_of(seed):
    """Any size and chroma layout, with padded rows."""
    generator = np.random.default_rng(seed)
    height, width = map(int, generator.integers(32, 90, 2))
    chroma = [None, (height, width), ((height + 1) // 2, (width + 1) // 2)][seed % 3]
    shapes = [(height, width), *([chroma] * 2 if chroma else [])]
    planes = [
        generator.integers(0, 256, (rows, columns + 7), np.uint8)[:, :columns] for rows, columns in shapes
    ]
    return Picture(*planes, full_range=bool(seed % 2))


def message(picture, jpeg=False):
    layout, parts = pack(picture, jpeg, 3, 1.8e9, 0.2)
    header = Header(version=1, kind="frame", camera="entrée", start="a", seq=1, clock_s=5, frame=layout)
    return [msgspec.json.encode(header), *(part.tobytes() for part in parts)]


def read(parts):
    layout = read_header(parts).frame
    return layout and unpack(layout, parts[1:])


def test_raw_pictures_arrive_exactly():
    for seed in range(60):
        sent = picture_of(seed)
        got = read(message(sent))
        assert got.full_range == sent.full_range
        assert all(np.array_equal(getattr(got, plane), getattr(sent, plane)) for plane in "yuv")


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("colour", [False, True])
def test_jpeg_pictures_keep_their_levels_and_colours(full_range, colour):
    chroma = [np.full((24, 32), level, np.uint8) for level in (110, 150)] if colour else []
    sent = Picture(np.tile(np.arange(50, 178, 2, dtype=np.uint8), (48, 1)), *chroma, full_range=full_range)
    assert np.abs(to_rgb(read(message(sent, jpeg=True))).astype(int) - to_rgb(sent)).max() <= 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"version":1', b'"version":2'),
        (b'"kind":"frame"', b'"kind":"end"'),
        (b'"index":3', b'"index":-1'),
        (b'"time_s":1800000000.0', b'"time_s":1e300'),
        (b"entr", rb"\n"),
        (b"entr", b"\xff"),
        (b"entr", b"x" * 70),
        (b'"seq":1', b'"seq":1,"x":' + b"[" * 900 + b"]" * 900 + b"]"),
    ],
)
def test_a_header_out_of_bounds_is_junk(old, new):
    header, *pixels = message(picture_of(0))
    assert old in header
    with pytest.raises(JunkError):
        read([header.replace(old, new), *pixels])


def test_a_jpeg_larger_than_its_header_says_is_not_decoded():
    header, jpeg = message(picture_of(1), jpeg=True)
    size = jpeg.index(b"\xff\xc0") + 5
    with pytest.raises(JunkError):
        read([header, jpeg[:size] + struct.pack(">HH", 60000, 60000) + jpeg[size + 4 :]])


def test_fuzzed_messages_are_junk_or_fit_their_header():
    chance, outcomes = random.Random(0), set()
    seeds = [message(picture_of(seed), jpeg) for seed in range(3) for jpeg in (False, True)]
    for _ in range(4000):
        parts = [bytearray(part) for part in chance.choice(seeds)]
        for _ in range(chance.randint(1, 3)):
            part = chance.choice(parts)
            start = chance.randrange(min(len(part), 700) + 1)
            filling = chance.choice([chance.randbytes(1), chance.randbytes(4), b"", b"9", b"0"])
            part[start : start + chance.choice([0, 1, 1, 1, 5, 10**6])] = filling
        parts = chance.choice([parts] * 6 + [parts[:-1], parts[1:], parts + parts[-1:]])
        try:
            layout, picture = read_header(parts).frame, read(parts)
        except JunkError:
            outcomes.add("junk")
        else:
            outcomes.add("read")
            assert to_rgb(picture).shape == (layout.height, layout.width, 3)
    assert outcomes == {"junk", "read"}
