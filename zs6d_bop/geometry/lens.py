"""A real camera, and the ideal pinhole picture that the stages work on."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .camera import project, rays, resized_intrinsics

FURTHEST_OFF_CENTRE = 0.09  # of the width or height. 640x480 against 800x600 is 0.1, and real lenses stay under 0.03
# Resizing by 10% moves both coordinates of the principal point by a tenth of their value; a lens moves each on its own.
_RESIZED_MEAN, _RESIZED_LEAST = 0.05, 0.03
_MOST_GROWTH = 0.25  # of the width or height, on each side, when undistorting pushes the corners outwards
_LEAST_CUT = 64  # pixels
_COARSE = 0.8  # pixels of depth for each of the view's, below which smooth surfaces are interpolated
_LEAST_STEP = 0.005  # of the depth: a larger jump is between two surfaces

type Box = tuple[float, float, float, float]  # x0, y0, x1, y1, as for a slice: x1 and y1 are the first pixels beyond


@dataclass(frozen=True, eq=False)
class Calibration:
    K: np.ndarray  # (3, 3)
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(0))  # in OpenCV's order
    size: tuple[int, int] | None = None  # width and height of the images that it is for
    fisheye: bool = False  # OpenCV's fisheye model, which ROS calls equidistant

    def __post_init__(self) -> None:
        K = _numbers(self.K, "K")
        if K.shape != (3, 3):
            raise InputError(f"K must be a 3x3 matrix, not of shape {K.shape}")
        if K[2, :2].any() and not K[:2, 2].any():
            raise InputError("K is transposed: cx and cy belong in its last column")
        if min(K[0, 0], K[1, 1]) <= 0 or K[2, 2] == 0:
            raise InputError(
                f"K is singular or mirrored: fx, fy and its last entry must be positive, not {K.diagonal()}"
            )
        if not np.allclose([K[1, 0], *K[2]], [0, 0, 0, 1]):
            raise InputError("K is singular or no camera matrix: it must read [[fx, s, cx], [0, fy, cy], [0, 0, 1]]")
        distortion = _numbers(self.distortion, "the distortion").ravel()
        if len(distortion) not in ((4,) if self.fisheye else (0, 4, 5, 8, 12, 14)):
            raise InputError(f"the distortion needs 4, 5, 8, 12 or 14 numbers (a fisheye 4), not {len(distortion)}")
        object.__setattr__(self, "K", K)
        object.__setattr__(self, "distortion", distortion)

    @property
    def distorted(self) -> bool:
        return self.fisheye or bool(self.distortion.any())

    def misfit(self, width: int, height: int, off_centre: bool = False) -> str | None:
        """Why this cannot be the calibration of such an image. `off_centre` vouches for the principal point."""
        (fx, _, cx), (_, fy, cy) = self.K[:2]
        if self.size is not None and tuple(self.size) != (width, height):
            return f"the image is {width}x{height}, but the calibration is for {self.size[0]}x{self.size[1]}"
        if min(fx, fy) < max(width, height) / 20:
            return f"a focal length of {min(fx, fy):g} is too short for {width}x{height}; give it in pixels, not in mm"
        if self.size is not None or off_centre:
            return None
        excess = np.array([2 * cx + 1, 2 * cy + 1]) / (width, height) - 1  # of the size that K suits over the image's
        one_scale = (excess * np.sign(excess[0])).min() > _RESIZED_LEAST and abs(excess.mean()) > _RESIZED_MEAN
        if one_scale or max(abs(cx / width - 0.5), abs(cy / height - 0.5)) > FURTHEST_OFF_CENTRE:
            return (
                f"the image is {width}x{height}, but K is for another size: its principal point ({cx:g}, {cy:g}) suits "
                f"about {2 * np.ceil(cx):g}x{2 * np.ceil(cy):g}; scale K to the image or, if it is right, "
                "confirm it with --off-centre (off_centre=True)"
            )
        return None

    def undistorted(self, pixels: np.ndarray) -> np.ndarray:
        """(n, 2) pixels to where a pinhole camera with the same K would show them."""
        if not self.distorted:
            return pixels
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        return undistort(pixels[:, None].astype(float), self.K, self.distortion, P=self.K).reshape(-1, 2)

    def undistorted_box(self, box: Box) -> Box:
        low, high = _undistorted_box(self, np.subtract(box[:2], 0.5), np.subtract(box[2:], 0.5))
        return low[0] + 0.5, low[1] + 0.5, high[0] + 0.5, high[1] + 0.5


@dataclass(frozen=True, eq=False)
class PinholeView:
    """A camera without distortion, in the real one's place and attitude, so poses are the same in both."""

    calibration: Calibration
    K: np.ndarray  # (3, 3)
    size: tuple[int, int]  # width, height
    scale: float  # its pixels per pixel of the real camera, 1 at most
    image_size: tuple[int, int]  # the real camera's width and height

    @classmethod
    def of(
        cls,
        calibration: Calibration,
        width: int,
        height: int,
        longest_side: int,
        focus: np.ndarray | None = None,
        cut: Box | None = None,
    ) -> PinholeView:
        """All of the image or, if that has to shrink, as much around the mask `focus` as keeps its detail.

        `cut` limits it to a part, in the pixels of a pinhole camera with the real one's K.
        """
        size = np.array([width, height])
        low, high = _undistorted_box(calibration, np.zeros(2), size)
        low, high = np.maximum(low, -_MOST_GROWTH * size).round(), np.minimum(high, (1 + _MOST_GROWTH) * size).round()
        if cut is not None:
            least = np.minimum(_LEAST_CUT, high - low)
            low = np.clip(np.floor(cut[:2]), low, high - least)
            high = np.clip(np.ceil(cut[2:]), low + least, high)
        if focus is not None:
            box = np.reshape(cv2.boundingRect(focus.astype(np.uint8)), (2, 2))
            near, far = _undistorted_box(calibration, box[0], box.sum(0))
            extent = np.minimum(high - low, max(longest_side, round(3 * (far - near).max())))
            low = np.clip(((near + far - extent) / 2).round(), low, high - extent)
            high = low + extent
        scale = min(1.0, longest_side / (high - low).max())
        K = resized_intrinsics(calibration.K - np.outer([*low, 0], [0, 0, 1]), scale, scale)
        view_width, view_height = np.maximum(((high - low) * scale).round(), 1).astype(int).tolist()
        return cls(calibration, K, (view_width, view_height), scale, (width, height))

    @cached_property
    def unchanged(self) -> bool:
        """Whether this is the real camera itself, as it is for most videos."""
        same_pixels = self.size == self.image_size and np.array_equal(self.K, self.calibration.K)
        return same_pixels and not self.calibration.distorted

    def picture(self, image: np.ndarray) -> np.ndarray:
        """What this camera sees of the real one's uint8 image: that very array, if nothing changes."""
        if self.unchanged:
            return image
        height, width = image.shape[:2]
        size = (max(round(width * self.scale), 1), max(round(height * self.scale), 1))
        if self.scale < 1:  # first, because a warp alone would alias
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return self._warped(image, cv2.INTER_CUBIC)

    def mask(self, mask: np.ndarray) -> np.ndarray:
        return self.picture(mask.astype(np.uint8) * 255) > 127

    def depth(self, depth: np.ndarray) -> np.ndarray:
        """Of float32 depth that covers the real camera's image, at any resolution. No value mixes two surfaces."""
        if self.unchanged and depth.shape[::-1] == self.size:
            return depth
        nearest = self._warped(depth, cv2.INTER_NEAREST)
        if depth.shape[1] > _COARSE * self.scale * self.image_size[0]:
            return nearest
        # Enlarged that way, a slope would become a staircase.
        smooth = self._warped(_smooth(depth).view(np.uint8), cv2.INTER_NEAREST).view(bool)
        return np.where(smooth, self._warped(depth, cv2.INTER_LINEAR), nearest)

    def box(self, box: Box) -> Box:
        """The least box that holds what the real camera sees in this one."""
        corners = np.reshape(self.calibration.undistorted_box(box), (2, 2)) - 0.5
        x0, y0, x1, y1 = (project(rays(corners, self.calibration.K), self.K) + 0.5).clip(0, self.size).ravel().tolist()
        return x0, y0, x1, y1

    def part(self, image: np.ndarray, rows: slice, columns: slice, interpolation: int) -> np.ndarray:
        """Some of this camera's pixels, from a picture that covers the real one's image at any resolution.

        Nothing is smoothed first, so a picture that is much finer than this view aliases.
        """
        lens, (height, width) = self.calibration, image.shape[:2]
        if self.unchanged and (width, height) == self.size:
            return image[rows, columns].copy()
        K = resized_intrinsics(lens.K, width / self.image_size[0], height / self.image_size[1])
        if not lens.distorted:
            (top, bottom, _), (left, right, _) = rows.indices(self.size[1]), columns.indices(self.size[0])
            shift = (self.K @ np.linalg.inv(K))[:2] - [[0, 0, left], [0, 0, top]]
            size = right - left, bottom - top
            return cv2.warpAffine(image, shift, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)
        if (width, height) not in self._maps:
            make_maps = cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
            across, down = make_maps(K, lens.distortion, np.eye(3), self.K, self.size, cv2.CV_32FC1)
            across += K[0, 1] * (down - K[1, 2]) / K[1, 1]  # OpenCV leaves the skew out
            self._maps[width, height] = across, down
        across, down = self._maps[width, height]
        return cv2.remap(image, across[rows, columns], down[rows, columns], interpolation)

    def _warped(self, image: np.ndarray, interpolation: int) -> np.ndarray:
        return self.part(image, slice(None), slice(None), interpolation)

    @cached_property
    def _maps(self) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]:
        """By the size of the picture that they read, so that a video's frames share them."""
        return {}


def _smooth(depth: np.ndarray) -> np.ndarray:
    """(H, W) bool: the pixel is known, and lies midway between each two opposite neighbours."""
    (height, width), padded = depth.shape, np.pad(depth, 1)
    smooth = depth > 0
    for row, column in ((0, 0), (0, 1), (0, 2), (1, 0)):
        one = padded[row : row + height, column : column + width]
        other = padded[2 - row : 2 - row + height, 2 - column : 2 - column + width]
        smooth &= abs(one + other - 2 * depth) < _LEAST_STEP * depth
    return smooth


def _undistorted_box(calibration: Calibration, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grid = np.stack(np.meshgrid(*np.linspace(low, high, 9).T), -1).reshape(-1, 2)
    moved = calibration.undistorted(grid)
    return moved.min(0), moved.max(0)


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        numbers = np.array(values, np.float64)
    except TypeError, ValueError, OverflowError, RuntimeError:  # the last from tensors
        raise InputError(f"{name} must be an array of numbers") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} has entries that are not finite")
    return numbers
