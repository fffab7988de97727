"""A video's frame, of which only a window around each object is ever read."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..compiled import compiled
from ..geometry.lens import PinholeView
from ..geometry.mesh import Mesh
from ..geometry.vectors import row
from ..io.depths import in_millimetres
from ..records import Photo
from ..refine.observation import UNITS, UNKNOWN_OCCLUSION, Observation, Pyramid
from ..refine.pixels import camera_at, projected

LARGEST = 200  # pixels across an object; the window of a larger one is halved until it fits
FINEST_UNIT = 0.6  # pixels
LEVELS = 4
ALIGNED = 2 ** (LEVELS - 1)  # windows start at multiples of this, so that a still scene gives the same levels
_NO_TURN, _NO_SHIFT = np.eye(3), np.zeros(3)


@dataclass(frozen=True, eq=False)
class Frame:
    rgb: np.ndarray  # (H, W, 3) uint8, as the real camera took it
    depth: np.ndarray | None  # (H, W) mm, in any type and with any mark for unknown
    view: PinholeView  # of the same size, but for what undistorting adds
    time: float  # seconds

    def kept(self) -> Frame:
        """One that outlives the caller's buffers."""
        return replace(self, rgb=self.rgb.copy(), depth=None if self.depth is None else self.depth.copy())

    def box(self, mesh: Mesh, R: np.ndarray, centre: np.ndarray) -> tuple[float, float, float, float]:
        """x0, y0, x1, y1 around the mesh in the view, which it may reach beyond."""
        camera, _ = camera_at(self.view.K, _NO_TURN, _NO_SHIFT, R, centre, mesh.diameter)
        return _box(camera, mesh.extremes, mesh.centre, mesh.diameter)

    def observation(self, mesh: Mesh, R: np.ndarray, centre: np.ndarray, margin: float) -> Observation | None:
        """Of the mesh's box and `margin` times its size around that. None if it is out of sight.

        The pyramid is grey, and the mask holds everything.
        """
        x0, y0, x1, y1 = self.box(mesh, R, centre)
        size = min(max(x1 - x0, y1 - y0), 2 * max(self.view.size))
        shrink = 2 ** max(math.ceil(math.log2(size / LARGEST + 1e-9)), 0)
        columns = _span(x0 - margin * size, x1 + margin * size, self.view.size[0], shrink)
        rows = _span(y0 - margin * size, y1 + margin * size, self.view.size[1], shrink)
        if centre[2] <= 0 or min(columns.stop - columns.start, rows.stop - rows.start) < 2 * ALIGNED * shrink:
            return None
        photo = self.window(rows, columns, shrink)
        levels = [cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2GRAY)]
        for _ in range(LEVELS - 1):
            levels.append(cv2.pyrDown(levels[-1]))
        pyramid = Pyramid(photo, [level[..., None] for level in levels])
        middle = ((x0 + x1) / 2 - columns.start) / shrink, ((y0 + y1) / 2 - rows.start) / shrink
        mask, unit = np.ones((*photo.rgb.shape[:2], 1), np.uint8), max(size / shrink / UNITS, FINEST_UNIT)
        return Observation(pyramid, mesh, mask, UNKNOWN_OCCLUSION, middle, size / shrink, unit)

    def window(self, rows: slice, columns: slice, shrink: int) -> Photo:
        """That part of the view, whose sides are multiples of `shrink`, a power of two."""
        rgb = self.view.part(self.rgb, rows, columns, cv2.INTER_LINEAR)
        for _ in range(shrink.bit_length() - 1):
            rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        depth = None
        if self.depth is not None:
            depth = self.view.part(self.depth, rows, columns, cv2.INTER_NEAREST)
            depth = in_millimetres(depth[shrink // 2 :: shrink, shrink // 2 :: shrink], 1)
        K = self.view.K.copy()
        K[0, 2] -= columns.start + (shrink - 1) / 2
        K[1, 2] -= rows.start + (shrink - 1) / 2
        K[:2] /= shrink
        return Photo(rgb, K, _NO_TURN, _NO_SHIFT, depth)


def _span(low: float, high: float, length: int, shrink: int) -> slice:
    start = int(max(low, 0)) // (ALIGNED * shrink) * ALIGNED * shrink
    return slice(start, int(min(high + 1, length)) // shrink * shrink)


@compiled(fastmath=True, error_model="numpy")
def _box(
    camera: np.ndarray, vertices: np.ndarray, centre: np.ndarray, diameter: float
) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = 1e9, 1e9, -1e9, -1e9
    points = (vertices - centre) / diameter
    for i in range(len(points)):
        x, y, _ = projected(camera, row(points, i))
        x0, y0, x1, y1 = min(x0, x), min(y0, y), max(x1, x), max(y1, y)
    return x0, y0, x1, y1
