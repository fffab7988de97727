"""An image with its camera and masks, from files or arrays, checked against each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..errors import InputError
from ..geometry.lens import Box, Calibration
from .cameras import read_camera, read_depth_scale
from .depths import in_millimetres, read_values, values_of
from .files import blamed_on
from .images import MOST_PIXELS, as_rgb, decoding, orientation_of, read_image, read_orientation, to_eight_bits, upright
from .mask_pictures import border, mask_of
from .masks import read_mask

type Picture = ArrayLike | Image.Image | Path | str  # torch's tensors count as arrays
type Camera = ArrayLike | Calibration | Path | str

SHORTEST_SIDE = 32  # pixels
ASPECT_TOLERANCE = 0.01  # beside a pixel's rounding

# From the stored picture to the upright one, by EXIF orientation. Those from 5 swap width and height.
_UPRIGHT: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    1: lambda picture: picture,
    2: lambda picture: picture[:, ::-1],
    3: lambda picture: picture[::-1, ::-1],
    4: lambda picture: picture[::-1],
    5: lambda picture: picture.swapaxes(0, 1),
    6: lambda picture: np.rot90(picture, -1),
    7: lambda picture: picture.swapaxes(0, 1)[::-1, ::-1],
    8: lambda picture: np.rot90(picture),
}
_AS_STORED = {5: _UPRIGHT[5], 6: _UPRIGHT[8], 7: _UPRIGHT[7], 8: _UPRIGHT[6]}


@dataclass(frozen=True, eq=False)
class Shot:
    rgb: np.ndarray  # (H, W, 3) uint8, as the calibrated camera saw it
    calibration: Calibration
    masks: list[np.ndarray]  # (H, W) bool
    depth: np.ndarray | None = None  # (h, w) float32 mm, 0 where unknown; it covers the image, at its own resolution
    box: Box | None = None  # within the image
    depth_name: str = "depth"  # its file, for messages
    depth_scale: float = 1.0  # the mm for each of its units that it was read with
    depth_vouched: bool = False  # its scale and registration need no check, as on the later frames of a video


def load_shot(
    image: Picture,
    camera: Camera,
    distortion: ArrayLike | None = None,
    masks: Sequence[Picture] = (),
    off_centre: bool = False,
    *,
    depth: Picture | None = None,
    depth_scale: float | None = None,
    box: ArrayLike | None = None,
) -> Shot:
    """A photo with an EXIF turn is taken upright, unless the calibration fits only the way that it was stored.

    `depth_scale` is mm for each unit of `depth`. An array is otherwise in mm, and a file as the camera's file says.
    """
    calibration = load_calibration(camera, distortion)
    rgb, orientation = _photo(image)
    as_stored = _AS_STORED.get(orientation)
    with blamed_on(_called(image, "image")):
        rgb = _checked_rgb(rgb)
        height, width = rgb.shape[:2]
        misfit = calibration.misfit(width, height, off_centre)
        if misfit and (as_stored is None or calibration.misfit(height, width, off_centre)):
            raise InputError(misfit)
        in_box = None if box is None else _box_pixels(checked_box(box), width, height)

    def turned(picture: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(as_stored(picture) if misfit and as_stored else picture)

    checked = []
    for mask in masks:
        pixels = _mask_pixels(mask)
        with blamed_on(_called(mask, "mask")):
            checked.append(turned(_checked_mask(pixels, width, height)))
    shot = Shot(turned(rgb), calibration, checked)
    if in_box is not None:
        x, y, across, down = cv2.boundingRect(turned(in_box))
        shot = replace(shot, box=(x, y, x + across, y + down))
    if depth is None:
        return shot
    if depth_scale is None and isinstance(depth, Path | str) and isinstance(camera, Path | str):
        depth_scale = read_depth_scale(camera)
    millimetres = turned(load_depth(depth, width, height, depth_scale, orientation))
    return replace(shot, depth=millimetres, depth_name=str(_called(depth, "depth")), depth_scale=depth_scale or 1.0)


def load_depth(depth: Picture, width: int, height: int, scale: float | None = None, orientation: int = 1) -> np.ndarray:
    """(h, w) float32 mm, for an upright photo of that size, which was stored with that EXIF orientation."""
    is_upright = False
    if not isinstance(depth, Path | str | Image.Image):
        values, scale = _array(depth, "depth"), 1 if scale is None else scale
    with blamed_on(_called(depth, "depth")):
        if isinstance(depth, Path | str):
            values, is_upright = read_values(Path(depth))
        elif isinstance(depth, Image.Image):
            with decoding(depth):
                values, is_upright = values_of(depth)
        millimetres = in_millimetres(values, scale)
        # A sensor stores depth as it stores the photo, but seldom with the tag.
        ways = [millimetres] if is_upright else [_UPRIGHT[orientation](millimetres), millimetres]
        for way in ways:
            rows, columns = way.shape
            if abs(columns * height / (rows * width) - 1) <= ASPECT_TOLERANCE + 0.5 / rows + 0.5 / columns:
                return way
        raise InputError(
            f"the depth is {columns}x{rows}, but the image is {width}x{height}, which is another aspect ratio; "
            "give depth that is registered (aligned) to the colour image"
        )


def checked_box(box: ArrayLike) -> Box:
    corners = _array(box, "box").ravel()
    if len(corners) != 4 or corners.dtype.kind not in "iuf" or not np.isfinite(corners).all():
        raise InputError("the box must be four numbers: x0, y0, x1, y1 in pixels")
    x0, y0, x1, y1 = corners.astype(float).tolist()
    if min(x1 - x0, y1 - y0) <= 1:
        raise InputError(
            f"the box {x0:g},{y0:g},{x1:g},{y1:g} is empty; give its top left and bottom right corners in pixels, "
            "and not a width and a height, or shares of the image"
        )
    return x0, y0, x1, y1


def checked_range(within: ArrayLike) -> tuple[float, float]:
    ends = _array(within, "within").ravel()
    if len(ends) != 2 or ends.dtype.kind not in "iuf" or not 0 <= ends[0] < ends[1]:
        raise InputError("the range must be two distances in mm, the nearer one first")
    return float(ends[0]), float(ends[1])


def _box_pixels(box: Box, width: int, height: int) -> np.ndarray:
    """(H, W) uint8, to be turned with the photo."""
    x0, y0, x1, y1 = np.clip(box, 0, (width, height) * 2).round().astype(int)
    if x0 == x1 or y0 == y1:
        raise InputError(f"the box {','.join(f'{side:g}' for side in box)} lies outside the {width}x{height} image")
    pixels = np.zeros((height, width), np.uint8)
    pixels[y0:y1, x0:x1] = 1
    return pixels


def _called(picture: Picture, otherwise: str) -> Path | str:
    return picture if isinstance(picture, Path | str) else otherwise


def load_calibration(camera: Camera, distortion: ArrayLike | None = None) -> Calibration:
    if isinstance(camera, Path | str):
        camera = read_camera(camera)
    calibration = camera if isinstance(camera, Calibration) else Calibration(_array(camera, "K"))
    return calibration if distortion is None else replace(calibration, distortion=_array(distortion, "distortion"))


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")  # known by its ways, so that torch need not be imported


def _array(value: Any, name: str) -> np.ndarray:
    try:
        if _is_tensor(value):
            value = value.detach().cpu()
            if value.is_floating_point() and value.element_size() < 4:  # NumPy has no bfloat16
                value = value.float()
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{name}: this {type(value).__name__} cannot be used as an array ({cause})") from None


def _photo(image: Picture) -> tuple[np.ndarray, int]:
    """The upright pixels, and the EXIF orientation that was undone."""
    if isinstance(image, Path | str):
        return read_image(image), read_orientation(image)
    if isinstance(image, Image.Image):
        with blamed_on("image"), decoding(image):
            orientation = orientation_of(image)
            return as_rgb(upright(image)), orientation
    pixels = _array(image, "image")
    return _from_torch_layout(pixels) if _is_tensor(image) else pixels, 1


def _from_torch_layout(pixels: np.ndarray) -> np.ndarray:
    """Torchvision keeps channels first, in batches, and floats from 0 to 1."""
    if pixels.ndim == 4 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim == 3 and len(pixels) <= 4:  # too few to be rows
        pixels = pixels.transpose(1, 2, 0)
    if pixels.dtype.kind == "f":
        if not ((pixels > -0.001) & (pixels < 1.001)).all():
            raise InputError("image: a tensor of floats must run from 0 to 1; undo any normalisation, or give uint8")
        pixels = (pixels * 255).round().astype(np.uint8)
    return pixels


def _mask_pixels(mask: Picture) -> np.ndarray:
    if isinstance(mask, Path | str):
        return read_mask(mask)
    if isinstance(mask, Image.Image):
        with blamed_on("mask"), decoding(mask):
            return mask_of(mask)
    return _array(mask, "mask").squeeze()  # segmenters add axes for the batch and the channel


def _checked_rgb(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"it must be uint8 (0 to 255) or uint16, not {pixels.dtype}")
    if pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"its shape must be (height, width, 3) in RGB order, or grey or RGBA, not {pixels.shape}")
    height, width = pixels.shape[:2]
    if min(height, width) < SHORTEST_SIDE or height * width > MOST_PIXELS:
        limits = f"{SHORTEST_SIDE} pixels a side to {MOST_PIXELS // 10**6} megapixels"
        raise InputError(f"it is {width}x{height}, and the limits are {limits}")
    rgb = np.broadcast_to(np.atleast_3d(pixels)[..., :3], (height, width, 3))
    return to_eight_bits(rgb) if rgb.dtype == np.uint16 else np.array(rgb)


def _checked_mask(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    if pixels.shape != (height, width):
        size = f"{pixels.shape[1]}x{pixels.shape[0]}" if pixels.ndim == 2 else f"of shape {pixels.shape}"
        hint = "; give several masks as a list" if pixels.shape[1:] == (height, width) else ""
        raise InputError(f"the mask is {size}, but the image is {width}x{height}{hint}")
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"the mask must hold booleans or numbers, not {pixels.dtype}")
    mask = pixels > (0.5 if pixels.dtype.kind == "f" else 0)
    if not mask.any():
        raise InputError("the mask is empty; the object must be white on black")
    if border(mask).mean() > 0.6 and not mask.all():
        raise InputError("the mask covers most of the image's border, so it looks inverted; make the object white")
    return mask
