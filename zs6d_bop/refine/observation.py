"""One hypothesis's view of one photo: at the object's scale, with its mask and what may hide it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..cache import once_per_photo
from ..geometry.camera import project
from ..geometry.mesh import Mesh
from ..geometry.vectors import Vector
from ..records import Photo
from .pixels import NEAREST, camera_at

UNITS = 84  # across the object; the terms measure in these, so that their settings hold at any size
FINEST_UNIT = 0.8  # pixels; more units than the usual go no finer
SMALLEST_LEVEL = 16  # pixels
UNKNOWN_OCCLUSION = np.zeros((2, 2, 1), np.uint8)


@dataclass(frozen=True, eq=False)
class Pyramid:
    photo: Photo
    levels: list[np.ndarray]  # (H, W, 3) 8-bit Lab; pixel x of level l is the photo's pixel x 2^l

    def level(self, pixels: float) -> tuple[np.ndarray, float]:
        """The coarsest whose pixels are about so many of the photo's or fewer, and its scale."""
        level = min(max(int(1.3 * pixels).bit_length() - 1, 0), len(self.levels) - 1)
        return self.levels[level], 0.5**level


def as_layer(mask: np.ndarray) -> np.ndarray:
    """(H, W, 1) uint8 of (H, W) bool or uint8, as the compiled code takes it."""
    return np.ascontiguousarray(mask).view(np.uint8)[..., None]


def pyramid_of(photo: Photo) -> Pyramid:
    return Pyramid(photo, _lab_levels(photo))


@once_per_photo
def _lab_levels(photo: Photo) -> list[np.ndarray]:
    levels = [cv2.cvtColor(np.ascontiguousarray(photo.rgb), cv2.COLOR_RGB2Lab)]
    while min(levels[-1].shape[:2]) >= 2 * SMALLEST_LEVEL:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


@dataclass(frozen=True, eq=False)
class Observation:
    pyramid: Pyramid
    mesh: Mesh
    mask: np.ndarray  # (H, W, 1) uint8, 1 on the object
    hidden: np.ndarray  # (H, W, 1) uint8, up to 255 where something is in front of the object
    middle: tuple[float, float]  # of the part of the object's box that is in the photo
    size: float  # pixels along that part's longer side
    unit: float  # pixels

    @classmethod
    def of(
        cls,
        pyramid: Pyramid,
        mesh: Mesh,
        R: np.ndarray,
        t: np.ndarray,
        mask: np.ndarray,
        hidden: np.ndarray | None = None,
        units: int = UNITS,
    ) -> Observation:
        """For the mesh at about R, t in the world."""
        photo = pyramid.photo
        points = mesh.extremes @ (photo.R @ R).T + (photo.R @ t + photo.t)
        points[:, 2] = np.maximum(points[:, 2], NEAREST * mesh.diameter)
        corners = project(points, photo.K).T
        size = photo.rgb.shape[1::-1]
        low, high = np.maximum(corners.min(1), 0), np.minimum(corners.max(1), size)
        length = max(float((high - low).max()), 8.0)
        unit = min(max(length / units, FINEST_UNIT), length / UNITS)
        middle = float(low[0] + high[0]) / 2, float(low[1] + high[1]) / 2
        hidden = UNKNOWN_OCCLUSION if hidden is None else as_layer(hidden)
        return cls(pyramid, mesh, as_layer(mask), hidden, middle, length, unit)

    def camera(self, R: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, Vector]:
        photo = self.pyramid.photo
        return camera_at(photo.K, photo.R, photo.t, R, centre, self.mesh.diameter)
