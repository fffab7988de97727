"""The depth term: each point of the surface should lie in the plane through what the sensor measures on its ray."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..compiled import compiled
from ..geometry.mesh import Mesh
from ..geometry.sensing import FAR_OFF, enough_depth
from ..geometry.vectors import Vector, cross, dot, minus, row
from ..objects import surfaces
from ..objects.model import ObjectModel
from ..objects.surfaces import Surfaces
from ..records import Photo, Pose
from .observation import UNITS, Observation, as_layer
from .pixels import NEAREST, camera_at, projected, sample, within
from .shading import nearest_view
from .solver import COLUMNS, REACH_ABOVE, REACH_BELOW, RESIDUAL, VISIBILITY, WEIGHT

# The columns of a sensed surface, after the point's three and its normal's three. Lengths are in diameters.
X, Y = 6, 7  # in the photo
DEPTH, MEASURED = 8, 9  # along z: the point's, and the sensor's or 0
SLOPE = 10  # how far a point on the ray leaves the surface's plane for each diameter of depth; about 1 head-on
ON_MASK = 11

STRIDE = 3  # cells of a view's grid, which leaves about 300 points
GRAZING = 0.2  # the slope below which a sensor measures nothing, or something else
NOISE = 0.002  # of a depth camera, as a share of the distance
REACHES = (0.08, 0.05, 0.03, 0.02, 0.015, 0.012)  # diameters, for each round
OFF_MASK = 0.3  # the visibility of a point that the mask does not hold
LEAST_MEASURED = 0.1  # share of the points on the mask


@dataclass(frozen=True, eq=False)
class DepthTerm:
    name: ClassVar[str] = "depth"

    observation: Observation  # of a photo with depth
    surfaces: Surfaces
    weight: float = 1.0

    @property
    def depth(self) -> np.ndarray:
        depth = self.observation.pyramid.photo.depth
        assert depth is not None
        return depth

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        """Residuals are in the contour's units, of which a diameter has UNITS."""
        return _rows(self.sensed(R, centre), self.observation.hidden, REACHES[round], self.weight)

    def sensed(self, R: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """(n, 12): the points of the surface that face the camera and lie in the photo."""
        seen = self.observation
        return _sensed_in(seen.pyramid.photo, seen.mask, seen.mesh, self.surfaces, R, centre)


def slid(photo: Photo, pose: Pose, model: ObjectModel) -> Pose:
    """Moved along its line of sight to the depth on its mask, if that has usable depth."""
    mesh, R, mask = model.low_poly, np.ascontiguousarray(pose.R, np.float64), as_layer(pose.region)
    eye, centre = -photo.t @ photo.R, R @ mesh.centre + pose.t
    for _ in range(2):  # the first slide changes which pixels the object covers
        if not len(points := measured(_sensed_in(photo, mask, mesh, model.surfaces, R, centre))):
            break
        gap = np.median(points[:, MEASURED] - points[:, DEPTH]) * mesh.diameter
        centre = eye + (centre - eye) * max(1 + gap / (photo.R[2] @ (centre - eye)), 1 / FAR_OFF)
        pose = replace(pose, t=centre - R @ mesh.centre)
    return pose


def measured(points: np.ndarray) -> np.ndarray:
    """The sensed points that are on the mask and have a measurement. None of them, if those are too few or too wild."""
    on_mask = points[points[:, ON_MASK] > 0]
    some = on_mask[on_mask[:, MEASURED] > 0]
    enough = enough_depth(len(some), len(on_mask), LEAST_MEASURED)
    return some if enough and 1 / FAR_OFF < some[:, MEASURED].sum() / some[:, DEPTH].sum() < FAR_OFF else some[:0]


def _sensed_in(
    photo: Photo, mask: np.ndarray, mesh: Mesh, views: Surfaces, R: np.ndarray, centre: np.ndarray
) -> np.ndarray:
    camera, eye = camera_at(photo.K, photo.R, photo.t, R, centre, mesh.diameter)
    return _sensed(camera, eye, *views[nearest_view(camera, eye)[0]], photo.depth, mask, mesh.diameter)


@compiled(fastmath=True, error_model="numpy")
def _sensed(
    camera: np.ndarray,
    eye: Vector,
    layers: np.ndarray,
    placement: np.ndarray,
    depth: np.ndarray,
    mask: np.ndarray,
    diameter: float,
) -> np.ndarray:
    height, width = layers.shape[1:]
    points, count = np.empty((height * (width // STRIDE + 1), 12)), 0
    for i in range(0, height, STRIDE):
        for j in range(i // STRIDE % STRIDE, width, STRIDE):
            if layers[surfaces.DEPTH, i, j] == 0:
                continue
            one = points[count]
            surfaces.oriented_point(layers, placement, i, j, one)
            x, y, z = projected(camera, row(points, count))
            if z <= NEAREST or not within(mask, x, y):
                continue
            one[SLOPE] = dot((one[3], one[4], one[5]), minus(eye, row(points, count))) / z
            if one[SLOPE] > GRAZING:
                top, left = np.uint32(y + 0.5), np.uint32(x + 0.5)
                one[X], one[Y], one[DEPTH] = x, y, z
                one[MEASURED], one[ON_MASK] = depth[top, left] / diameter, mask[top, left, 0]
                count += 1
    return points[:count]


@compiled(fastmath=True, error_model="numpy")
def _rows(points: np.ndarray, hidden: np.ndarray, reach: float, weight: float) -> np.ndarray:
    rows, count = np.zeros((len(points), COLUMNS), np.float32), 0
    for i in range(len(points)):
        point, one = points[i], rows[count]
        if point[MEASURED] <= 0:
            continue
        normal, noise = (UNITS * point[3], UNITS * point[4], UNITS * point[5]), UNITS * NOISE * point[DEPTH]
        one[0], one[1], one[2] = cross(row(points, i), normal)
        one[3], one[4], one[5] = normal
        one[RESIDUAL] = UNITS * (point[DEPTH] - point[MEASURED]) * point[SLOPE]
        one[WEIGHT] = weight / (1 + noise**2)
        one[REACH_BELOW] = one[REACH_ABOVE] = math.hypot(UNITS * reach, noise)
        one[VISIBILITY] = max(point[ON_MASK], OFF_MASK) * (1 - sample(hidden, point[X], point[Y], 0) / 255)
        count += 1
    return rows[:count]
