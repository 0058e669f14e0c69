"""Photos as people have them: any common format, any orientation, in nested folders."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from edgeface.errors import PhotoError
from edgeface.picture import Bytes, Picture
from edgeface.vision.pixels import from_rgb

MAX_PHOTO_PIXELS = 120_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "PPM")
_CLUTTER = {"thumbs.db", "desktop.ini", "@eadir", "__macosx"}
_SIDECARS = {".aae", ".xmp", ".json", ".txt", ".csv", ".md", ".html", ".efb", ".efm"}
_STRIP_ROWS = 512
_DAMAGE = (
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    TypeError,
    AttributeError,
    LookupError,
    struct.error,
)
"""What Pillow's decoders raise, beside OSError, for a damaged file."""

pillow_heif.register_heif_opener()
# `read_photo` has its own size limit, and damaged metadata does a face no harm.
warnings.filterwarnings("ignore", module=r"PIL\.")


class NotAPhotoError(PhotoError):
    """The file is in no known photo format. It may be a video."""


def is_clutter(name: str) -> bool:
    """True for the files and folders that file managers and archivers leave."""
    return name.startswith(".") or name.lower() in _CLUTTER


def list_folder(folder: Path) -> list[Path]:
    """A folder's files and folders in order of name, less clutter and the notes that lie beside photos."""
    return [
        path
        for path in sorted(folder.iterdir())
        if not is_clutter(path.name) and (path.suffix.lower() not in _SIDECARS or path.is_dir())
    ]


def list_photos(folder: Path) -> list[Path]:
    """All files under a folder but clutter, in order of name. Their contents say what they are.

    A broken link or a closed sub-folder is listed too, so that reading it names the cause.
    """
    return _walk(folder, [])


def _walk(folder: Path, above: list[Path]) -> list[Path]:
    found, above = list[Path](), [*above, folder.resolve()]
    for path in list_folder(folder):
        try:
            if not path.is_dir():
                found += [path] if path.is_file() or not path.exists() else []
            elif not any(one.is_relative_to(path.resolve()) for one in above):
                found += _walk(path, above)
        except OSError:
            found.append(path)
    return found


def read_photo(path: Path) -> Picture:
    """Decode a photo and turn it upright. `PhotoError` names the file and the cause."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            # Writing the other tags back fails on damaged ones, once the pixels have been turned.
            with suppress(*_DAMAGE):
                ImageOps.exif_transpose(image, in_place=True)
            return _in_strips(image)
    except Image.DecompressionBombError:
        raise PhotoError(f"{path}: larger than {MAX_PHOTO_PIXELS // 10**6} megapixels; reduce it") from None
    except UnidentifiedImageError:
        raise NotAPhotoError(f"{path}: not a photo in a known format; save it as JPEG or PNG") from None
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise PhotoError(f"{path}: cannot be read ({cause}); check the file, or save it again") from None


def _in_strips(image: Image.Image) -> Picture:
    """Converted whole, a 48 MP photo would need four copies of itself."""
    planes: list[Bytes] = []
    for top in range(0, image.height, _STRIP_ROWS):
        strip = _to_picture(image.crop((0, top, image.width, min(top + _STRIP_ROWS, image.height))))
        parts = [part for part in (strip.y, strip.u, strip.v) if part is not None]
        planes = planes or [np.empty((image.height, image.width), np.uint8) for _ in parts]
        for plane, part in zip(planes, parts, strict=True):
            plane[top : top + _STRIP_ROWS] = part
    return Picture(planes[0], planes[1], planes[2]) if planes[1:] else Picture(planes[0])


def _to_picture(image: Image.Image) -> Picture:
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey where it should scale.
        return Picture((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return from_rgb(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")))
