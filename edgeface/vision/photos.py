"""Photos as people have them: any common format, any orientation, in nested folders."""

import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from edgeface.errors import PhotoError
from edgeface.picture import Picture
from edgeface.vision.pixels import from_rgb

MAX_PHOTO_PIXELS = 120_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "PPM")
_CLUTTER = {"thumbs.db", "desktop.ini", "@eadir", "__macosx"}
_SIDECARS = {".aae", ".xmp", ".json", ".txt", ".csv", ".md"}

pillow_heif.register_heif_opener()
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `read_photo` has its own limit.


def is_clutter(name: str) -> bool:
    """True for what file managers and photo programs leave beside photos."""
    return name.startswith(".") or name.lower() in _CLUTTER or Path(name).suffix.lower() in _SIDECARS


def list_photos(folder: Path) -> list[Path]:
    """All files under a folder but clutter, in order of name. Their contents say what they are."""
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name) or (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
            continue
        found += list_photos(path) if path.is_dir() else [path] if path.is_file() else []
    return found


def read_photo(path: Path) -> Picture:
    """Decode a photo and turn it upright. `PhotoError` names the file and the cause."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return _to_picture(image)
    except Image.DecompressionBombError:
        raise PhotoError(f"{path}: larger than {MAX_PHOTO_PIXELS // 10**6} megapixels; reduce it") from None
    except UnidentifiedImageError:
        raise PhotoError(f"{path}: not a photo in a known format; save it as JPEG or PNG") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise PhotoError(f"{path}: cannot be read ({cause}); check the file, or save it again") from None


def _to_picture(image: Image.Image) -> Picture:
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey where it should scale.
        return Picture((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return from_rgb(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")))
