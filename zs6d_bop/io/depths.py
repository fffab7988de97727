"""Depth maps from files and arrays, in mm along z with 0 where nothing was measured."""

import io
import math
import warnings
from numbers import Real
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageFile

from ..errors import InputError
from .files import blamed_on, read_bytes
from .images import MOST_PIXELS, opened, orientation_of, upright

DEPTH_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".pgm")
SATURATED = 65535  # sensors that do not write 0 for "unknown" write this
_MOST_MEGABYTES = 1300  # MOST_PIXELS of float64
_TIFF_MARKS = (b"II*\0", b"MM\0*")
_RAW = "give the sensor's own values, as a 16-bit PNG or TIFF, a float TIFF or .npy"


def read_depth(path: Path | str, scale: float | None = None) -> np.ndarray:
    """(H, W) float32 mm. `scale` is mm for each unit of the file; a file of floats needs it, and else it is 1."""
    with blamed_on(path):
        return in_millimetres(read_values(Path(path))[0], scale)


def read_values(path: Path) -> tuple[np.ndarray, bool]:
    """The file's own numbers, and whether they were turned upright by an EXIF tag."""
    data = read_bytes(path, _MOST_MEGABYTES)
    if data.startswith(b"\x93NUMPY"):
        return _from_npy(data), False
    if data.startswith(b"\x76\x2f\x31\x01"):
        raise InputError(f"OpenEXR is not read; {_RAW}")
    try:
        with opened(io.BytesIO(data)) as image:
            altered = _is_altered_by_pillow(image)
            values, turned = values_of(image)
    except InputError:
        if not data.startswith(_TIFF_MARKS) or (unusual := _by_opencv(data)) is None:
            raise
        return unusual, False  # Pillow knows no TIFF of float64
    if altered and (whole := _by_opencv(data)) is not None:
        return whole, False
    return values, turned


def _is_altered_by_pillow(image: ImageFile.ImageFile) -> bool:
    """It keeps only 8 bits of each of several channels, and stretches a PGM's stated maximum to 65535 in 32 bits."""
    if image.format == "PPM":
        return image.mode == "I"
    return len(image.getbands()) > 1 and any(";16" in str(tile.args) for tile in image.tile)


def values_of(image: Image.Image) -> tuple[np.ndarray, bool]:
    turned = orientation_of(image) != 1
    return np.asarray(upright(image)), turned


def in_millimetres(values: np.ndarray, scale: float | None = None) -> np.ndarray:
    """(H, W) float32, from a sensor's numbers and the mm for each unit of them. Floats need that, and else it is 1."""
    values = _one_channel(values)
    if scale is not None:
        scale = checked_scale(scale)
    elif values.dtype.kind == "f":
        raise InputError(
            "the depth is in floating point, which may be metres or mm; give --depth-scale 1000 for metres or 1 for mm "
            "(in Python, depth_scale=)"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        depth = np.multiply(values, np.float32(scale or 1), dtype=np.float32, order="C")
    if values.dtype.kind == "u":
        if values.itemsize == 2:
            depth[values == SATURATED] = 0
        return depth
    known = (depth > 0) & (depth < np.inf)
    if not known.any() and ((depth < 0) & (depth != depth.flat[0]) & (depth > -np.inf)).any():
        raise InputError("the depth is negative, as in OpenGL's axes; z must point away from the camera")
    return np.where(known, depth, np.float32(0))


def checked_scale(scale: Any) -> float:
    if isinstance(scale, bool) or not isinstance(scale, Real) or not 0 < float(scale) < math.inf:
        raise InputError(f"the depth's scale must be the mm for each of its units, a number above 0, not {scale!r}")
    return float(scale)


def _one_channel(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise InputError(f"the depth must hold numbers, not {values.dtype}")
    values = values if values.ndim == 2 else values.squeeze()  # networks add axes for the batch and the channel
    if values.ndim == 3 and values.shape[2] in (3, 4) and values.size:
        if not all(np.array_equal(values[..., 0], values[..., other], equal_nan=True) for other in (1, 2)):
            if values.dtype.kind == "f":
                raise InputError("the depth has several channels; of a point cloud, give z alone")
            raise InputError(f"this is a picture of depth in false colours, which holds no distances; {_RAW}")
        values = values[..., 0]
    if values.ndim != 2 or not 0 < values.size <= MOST_PIXELS:
        raise InputError(f"the depth must have the shape (height, width), not {values.shape}")
    if values.itemsize == 1 or _widened(values):
        raise InputError(f"this is an 8-bit picture of depth, which holds no distances; {_RAW}")
    return values


def _widened(values: np.ndarray) -> bool:
    """Whether 8 bits were saved as 16, which repeats each byte."""
    if values.dtype.kind != "u" or values.itemsize != 2 or (values[::16, ::16] % 257).any():
        return False
    return not (values % 257).any() and len(np.unique(values)) > 8


def _from_npy(data: bytes) -> np.ndarray:
    """From the header alone, since NumPy would set aside whatever memory that claims."""
    file, npy = io.BytesIO(data), np.lib.format
    try:
        with warnings.catch_warnings(action="ignore"):
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, by_columns, dtype = read_header(file)
        if not dtype.hasobject:
            values = np.frombuffer(data, dtype, math.prod(shape), file.tell())
            return values.reshape(shape, order="F" if by_columns else "C")
    except Exception:  # a damaged header raises a dozen kinds
        raise InputError("the NumPy array is cut off or damaged") from None
    raise InputError("this is a pickle, which is never loaded; save one array of numbers with numpy.save")


def _by_opencv(data: bytes) -> np.ndarray | None:
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # or a refusal would take several lines
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        return None
    finally:
        cv2.utils.logging.setLogLevel(level)
