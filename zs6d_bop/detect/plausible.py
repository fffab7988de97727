"""Where an object can be, and which masks can be it, by the measured depth and by what the caller knows."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..geometry.mesh import Mesh
from ..geometry.sensing import enough_depth
from ..records import Photo
from .relief import Relief

LONGEST, TOO_LONG = 1.1, 0.25  # diameters: of a mask that may be the object, and by how much more it fades out
SHORTEST = 0.6  # of the object's width, below which a mask is a fragment at best
FLOOR = 0.25  # a sensor can be wrong, and parts in a row share one mask
WIDE_SUPPORT = 2.0  # diameters; a smaller plane may be the object's own face
LEAST_MEASURED = 0.2  # share of a mask


@dataclass(frozen=True)
class Extent:
    length: float  # of a mask, as a share of its distance
    nearest: float  # mm
    furthest: float
    on_support: float  # share of its pixels


@dataclass(eq=False)
class Plausibility:
    photo: Photo
    relief: Relief | None
    _extents: dict[int, tuple[np.ndarray, Extent]] = field(default_factory=dict)  # by the id of a mask that it keeps

    def of_patches(self, mesh: Mesh, grid: tuple[int, ...]) -> np.ndarray:
        """(rows, columns) up to 1."""
        photo = self.photo
        if not (self.relief or photo.box):
            return np.ones(grid, np.float32)
        odds = np.ones(photo.rgb.shape[:2], np.float32)
        if self.relief and self._stands_out(mesh):
            odds[self.relief.on_support] = FLOOR
        if photo.within and photo.depth is not None:
            # A depth is along z and of the surface, and the range is of the centre's distance.
            near, far = 0.7 * photo.within[0] - mesh.radius, photo.within[1] + mesh.radius
            odds[(photo.depth > 0) & ((photo.depth < near) | (photo.depth > far))] = 0
        if photo.box:
            (x0, y0, x1, y1), rows, columns = photo.box, np.arange(odds.shape[0])[:, None], np.arange(odds.shape[1])
            odds *= (x0 - 1 < columns) & (columns < x1 + 1) & (y0 - 1 < rows) & (rows < y1 + 1)
        return cv2.resize(odds, grid[::-1], interpolation=cv2.INTER_AREA)

    def of_mask(self, mesh: Mesh, mask: np.ndarray) -> float:
        """Up to 1."""
        if not (self.relief or self.photo.within):
            return 1.0
        if id(mask) not in self._extents:
            self._extents[id(mask)] = mask, self._extent(mask)
        extent = self._extents[id(mask)][1]
        excess = max(extent.length * extent.nearest / mesh.diameter - LONGEST, 0) / TOO_LONG
        odds = math.exp(-(excess**2)) * min(extent.length * extent.furthest / (SHORTEST * mesh.box[1][1] + 1e-9), 1)
        if self._stands_out(mesh):
            odds *= 1 - extent.on_support**2
        return FLOOR + (1 - FLOOR) * odds

    def _stands_out(self, mesh: Mesh) -> bool:
        relief = self.relief
        return bool(relief and relief.support_size > WIDE_SUPPORT * mesh.diameter and mesh.box[1][0] > relief.roughness)

    def _extent(self, mask: np.ndarray) -> Extent:
        photo = self.photo
        outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        length = (max(cv2.minAreaRect(np.vstack(outlines))[1]) + 1) / photo.K[0, 0]
        if self.relief and photo.depth is not None:
            depths = photo.depth[mask]
            measured = depths[depths > 0]
            if enough_depth(len(measured), len(depths), LEAST_MEASURED, fewest=1):
                distance = float(np.median(measured))
                return Extent(length, distance, distance, float(self.relief.on_support[mask].mean()))
        near, far = photo.within or (0.0, math.inf)
        return Extent(length, 0.8 * near, far, 0.0)
