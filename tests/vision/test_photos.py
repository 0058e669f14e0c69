"""Photos as phones, scanners and editors write them."""

import random

import numpy as np
import pytest
from PIL import Image

from edgeface import Recognizer
from edgeface.errors import PhotoError
from edgeface.vision.netsets import SHIPPED
from edgeface.vision.photos import list_photos, read_photo
from edgeface.vision.pixels import to_rgb

PORTRAIT = SHIPPED / "demo/photos/composite-a/front.jpg"
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture(scope="module")
def portrait():
    """Taller than one strip of the decoder."""
    return Image.open(PORTRAIT).convert("RGB").resize((480, 600))


@pytest.fixture(scope="module")
def recognizer(demo_bundle):
    return Recognizer(demo_bundle)


def difference(path, image):
    return np.abs(to_rgb(read_photo(path)).astype(int) - np.asarray(image.convert("RGB"))).mean()


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "AVIF", "WEBP", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_upright_whatever_the_extension(portrait, tmp_path, kind, orientation):
    small, exif = portrait.resize((64, 80)), Image.Exif()
    exif[0x0112] = orientation
    stored = small.transpose(STORED_AS[orientation]) if orientation > 1 else small
    stored.save(
        tmp_path / "photo.JPG", kind, exif=exif.tobytes(), **{"quality": 95} if kind != "TIFF" else {}
    )
    assert difference(tmp_path / "photo.JPG", small) < 2.5


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("HEIF", "RGB"),
        ("MPO", "RGB"),
        ("JPEG", "CMYK"),
        ("PNG", "RGBA"),
        ("PNG", "I;16"),
        ("PPM", "I;16"),
        ("GIF", "P"),
    ],
)
def test_every_format_gives_the_same_person(portrait, recognizer, tmp_path, kind, mode):
    deep = mode == "I;16"
    image = (
        Image.fromarray(np.asarray(portrait.convert("L")) * np.uint16(257))
        if deep
        else portrait.convert(mode)
    )
    extra = {"save_all": True, "append_images": [portrait.rotate(180)]} if kind == "MPO" else {}
    image.save(tmp_path / "photo.jpg", kind, **extra)
    assert difference(tmp_path / "photo.jpg", portrait.convert("L") if deep else image) < 3
    assert [face.person for face in recognizer.identify(tmp_path / "photo.jpg")] == ["composite-a"]


def test_48_megapixels(recognizer, tmp_path):
    canvas = Image.new("RGB", (8000, 6000), "grey")
    canvas.paste(Image.open(PORTRAIT).resize((2000, 2000)), (5000, 3500))
    canvas.save(tmp_path / "large.jpg")
    assert [face.person for face in recognizer.identify(tmp_path / "large.jpg")] == ["composite-a"]


def test_public_test_images_decode(data):
    paths = [path for path in list_photos(data / "photo_formats") if "LICENSE" not in path.name]
    sizes = {path.name: read_photo(path).y.shape for path in paths}
    assert len(sizes) > 60 and sizes["kimono.avif"] == sizes["kimono.rotate90.avif"]
    assert len({sizes[f"Portrait_{orientation}.jpg"] for orientation in range(9)}) == 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP"])
def test_a_damaged_file_decodes_or_is_named_in_one_line(portrait, tmp_path, kind):
    path, chance, exif, refused = tmp_path / "photo", random.Random(0), Image.Exif(), 0
    exif[0x0112], exif[0x010F] = 6, "maker"
    portrait.resize((64, 80)).save(path, kind, exif=exif.tobytes())
    whole = path.read_bytes()
    for trial in range(40):
        data = bytearray(whole[: len(whole) // 2] if trial == 0 else whole)
        data[chance.randrange(120)] = chance.randrange(256)
        path.write_bytes(data)
        try:
            assert read_photo(path).y.size
        except PhotoError as error:
            assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
            refused += 1
    assert refused


def test_listing_passes_over_clutter_and_loops(tmp_path):
    for name in ("a/1.jpg", "b.txt/2", "a/.DS_Store", "a/._1.jpg", "a/THUMBS.DB", "a/1.AAE", "@eaDir/1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "a/across").symlink_to(tmp_path / "b.txt")
    (tmp_path / "b.txt/back").symlink_to(tmp_path / "a")
    assert [str(path.relative_to(tmp_path)) for path in list_photos(tmp_path / "a")] == [
        "a/1.jpg",
        "a/across/2",
    ]
