"""Photos, textures and mask pictures."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from ..errors import InputError
from .files import blamed_on, write_atomically

MOST_PIXELS = 150_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "TGA")


def read_image(path: Path | str) -> np.ndarray:
    """(H, W, 3) uint8 RGB, turned upright by its EXIF tag as a viewer shows it."""
    with blamed_on(path), opened(Path(path)) as image:
        deep_colour = image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile)
        ImageOps.exif_transpose(image, in_place=True)
        rgb = as_rgb(image)
        return _read_deep_colour(Path(path)) if deep_colour and rgb.max() < 64 else rgb


def _read_deep_colour(path: Path) -> np.ndarray:
    """Pillow keeps the upper 8 of 16 bits, which is nearly black when a camera fills only the lower ones."""
    import cv2

    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise InputError("the image is damaged")
    return to_eight_bits(bgr[..., ::-1])


def read_orientation(path: Path | str) -> int:
    """The EXIF orientation, 1 to 8, that `read_image` undoes. 1 is upright."""
    with blamed_on(path), opened(Path(path)) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        return orientation if orientation in range(1, 9) else 1


def write_image(path: Path, rgb: np.ndarray) -> None:
    encoded = io.BytesIO()
    Image.fromarray(rgb).save(encoded, Image.registered_extensions()[path.suffix.lower()], quality=92)
    write_atomically(path, encoded.getvalue())


@contextmanager
def opened(source: Path | BinaryIO) -> Iterator[ImageFile.ImageFile]:
    """The picture, not yet decoded, so that one past the limit costs nothing."""
    too_large = InputError(f"the image has more than {MOST_PIXELS // 10**6} megapixels, which is the limit; shrink it")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(source, formats=_FORMATS)
        with image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError("this is not a readable image; PNG, JPEG, TIFF, BMP, WebP and PPM are read") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        if isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        raise InputError(f"the image is cut off or damaged ({error})") from error


def as_rgb(image: Image.Image) -> np.ndarray:
    """(H, W, 3) uint8. Transparency is dropped."""
    if image.mode == "F":
        raise InputError("the image holds floating-point numbers; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        return np.repeat(to_eight_bits(np.asarray(image))[..., None], 3, axis=2)
    return np.array(image.convert("RGBA" if image.mode == "P" else image.mode).convert("RGB"))


def to_eight_bits(values: np.ndarray) -> np.ndarray:
    """Cameras store 10, 12 or 14 bits in 16 without scaling them up, so white is the least such depth that fits."""
    bits = max(8, 2 * ((int(values.max()).bit_length() + 1) // 2))
    return (values.clip(0) >> (bits - 8)).astype(np.uint8)
