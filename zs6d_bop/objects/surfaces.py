"""Grids of points on an object's visible surface, for the directions that it can be seen from."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..cache import cached
from ..compiled import compiled
from ..geometry.cube_map import cell_directions
from ..geometry.mesh import Mesh
from ..records import Arrays
from ..render.raster import recess_depth
from ..render.surface import draw_surface
from ..threads import thread_map
from .orthographic import DISTANCE, Orthographic

CELLS = 6  # along the edge of the cube of directions: 15 degrees each
AREA = 68**2  # pixels a view
DEPTH, NORMAL_X, NORMAL_Y, RECESS, LIGHTNESS, GREEN_RED, BLUE_YELLOW = range(7)  # the layers; colours are 8-bit Lab
DEPTH_LEVELS = 200  # a diameter; level 128 is the centre's, and 0 means no object


class SurfaceView(NamedTuple):
    layers: np.ndarray  # (7, rows, columns) uint8; normals are in the view's axes, from -1 at 0 to 1 at 255
    placement: np.ndarray  # (4, 3): the point at a cell is (column, row, depth level, 1) times this, in diameters


type Surfaces = list[SurfaceView]  # in the order of `cell_directions`


def surfaces_of(mesh: Mesh) -> Surfaces:
    stored = _surfaces(mesh)
    pieces = np.split(stored["layers"], np.cumsum(stored["shapes"].prod(1))[:-1], 1)
    layers = (np.ascontiguousarray(piece).reshape(-1, *shape) for piece, shape in zip(pieces, stored["shapes"]))
    return list(map(SurfaceView, layers, stored["placements"]))


@compiled(fastmath=True, error_model="numpy", inline="always")
def oriented_point(layers: np.ndarray, placement: np.ndarray, i: int, j: int, out: np.ndarray) -> float:
    """Fills `out` with a cell's point and its unit normal, in the mesh's axes. Returns how far that faces the view."""
    pitch = math.sqrt(placement[0, 0] ** 2 + placement[0, 1] ** 2 + placement[0, 2] ** 2)
    nx, ny = layers[NORMAL_X, i, j] / 127.5 - 1, layers[NORMAL_Y, i, j] / 127.5 - 1
    facing = math.sqrt(max(1 - nx * nx - ny * ny, 0.01))
    # A cell keeps the depth of its nearest quarter.
    level = layers[DEPTH, i, j] + (abs(nx) + abs(ny)) / facing * pitch / 4 * DEPTH_LEVELS
    for k in range(3):
        right, down, forward = placement[0, k], placement[1, k], placement[2, k]
        out[k] = right * j + down * i + forward * level + placement[3, k]
        out[3 + k] = (right * nx + down * ny) / pitch - forward * facing * DEPTH_LEVELS
    return facing


@cached("samples", compress=True)
def _surfaces(mesh: Mesh) -> Arrays:
    views = thread_map(lambda direction: _view(mesh, direction), cell_directions(CELLS))
    return {
        "layers": np.hstack([view.layers.reshape(len(view.layers), -1) for view in views]),
        "shapes": np.array([view.layers.shape[1:] for view in views]),
        "placements": np.array([view.placement for view in views]),
    }


def _view(mesh: Mesh, direction: np.ndarray) -> SurfaceView:
    """Each cell is the mean of four pixels, so that it knows where in it a crease or a printed edge lies."""
    picture = Orthographic.along(mesh, direction, AREA)
    surface = draw_surface(mesh, *picture.camera(mesh, zoom=2))

    def halved(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, (picture.width, picture.height), interpolation=cv2.INTER_AREA)

    depth = surface.depth / np.float32(mesh.diameter) - np.float32(DISTANCE)
    # An edge in depth moves with the nearer side.
    nearest = np.minimum(np.minimum(depth[::2, ::2], depth[1::2, ::2]), np.minimum(depth[::2, 1::2], depth[1::2, 1::2]))
    recess = halved(recess_depth(depth, 1.0, max(round(0.12 * AREA**0.5), 1)))
    colours = cv2.cvtColor(cv2.convertScaleAbs(halved(surface.albedo), alpha=255), cv2.COLOR_RGB2Lab)
    levels = (nearest * DEPTH_LEVELS + 128).clip(1, 255)
    layers = np.dstack([levels, (halved(surface.normals)[..., :2] + 1) * 127.5, recess * 255, colours])
    whole = halved(surface.mask.astype(np.float32)) == 1
    layers = (layers.transpose(2, 0, 1) * whole).round().astype(np.uint8, order="C")

    right, down, forward = picture.axes * [[picture.pitch], [picture.pitch], [1 / DEPTH_LEVELS]]
    return SurfaceView(layers, np.array([right, down, forward, picture.corner @ picture.axes[:2] - 128 * forward]))
