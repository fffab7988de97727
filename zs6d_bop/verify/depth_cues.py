"""What a depth camera says of a pose: surface that fits, space that it sees through, and what truly lies in front."""

import math

import numpy as np

from ..compiled import compiled
from ..geometry.sensing import FEWEST_POINTS
from ..refine import outline as contour
from ..refine.depth import DEPTH, MEASURED, NOISE, ON_MASK, SLOPE, X, Y, measured
from ..refine.observation import Observation

SHAPE_ERROR = 0.015  # diameters between a right pose's surface and the object's
CLEARLY = 3.0  # tolerances, from which a measurement is surely of something else
SMEAR = 2  # pixels by which an edge in depth may be off the photo's
ENOUGH = 0.25  # share of the surface on the mask with a measurement, from which depth has its whole say
BEYOND = 3.0  # units outside the outline, where the backdrop is read
NOT_SENSED = dict.fromkeys(("sensed", "confirmed", "seen_through", "covered", "stands_out"), 0.0)


def depth_cues(points: np.ndarray, outline: np.ndarray, seen: Observation) -> dict[str, float]:
    """From a `DepthTerm`'s sensed points. `sensed` is 0 where the sensor says nothing of the object, and up to 1."""
    if not (count := len(measured(points))):
        return dict(NOT_SENSED)
    depth, diameter = seen.pyramid.photo.depth, seen.mesh.diameter
    confirmed, seen_through, covered = surface_shares(points, depth, diameter, 1.0)
    return {
        "sensed": min(count / points[:, ON_MASK].sum() / ENOUGH, 1.0),
        "confirmed": confirmed,
        "seen_through": seen_through,
        "covered": covered,
        "stands_out": _standing_out(outline, depth, diameter, BEYOND * seen.unit + SMEAR),
    }


@compiled(fastmath=True)
def _tolerance_at(depth: float) -> float:
    """Both in diameters."""
    return math.hypot(SHAPE_ERROR, 1.5 * NOISE * depth)


@compiled(fastmath=True, error_model="numpy")
def surface_shares(
    points: np.ndarray, depth: np.ndarray, diameter: float, roughness: float
) -> tuple[float, float, float]:
    """Of the measured points: those that fit, that are seen through, and that something off the mask covers."""
    fitting = through = covered = 0.0
    total = float(FEWEST_POINTS)  # so that a few points prove little
    for point in points:
        if point[MEASURED] <= 0:
            continue
        scale = point[SLOPE] / (roughness * _tolerance_at(point[DEPTH]))
        behind = (point[MEASURED] - point[DEPTH]) * scale
        fitting, total = fitting + math.exp(-(behind**2) / 2), total + 1
        if behind > 1:
            behind = (_nearest_around(depth, point[X], point[Y]) / diameter - point[DEPTH]) * scale
            through += _surely(behind)
        elif not point[ON_MASK]:
            covered += _surely(-behind)
    return fitting / total, through / total, covered / total


@compiled(fastmath=True)
def _surely(tolerances: float) -> float:
    """0..1: that a measurement so far off is of something else."""
    return min(max((tolerances - 1) / (CLEARLY - 1), 0.0), 1.0)


@compiled(fastmath=True)
def _nearest_around(depth: np.ndarray, x: float, y: float) -> float:
    nearest = 1e30
    for i in (-SMEAR, 0, SMEAR):
        for j in (-SMEAR, 0, SMEAR):
            there = _depth_at(depth, x + j, y + i)
            if there > 0:
                nearest = min(nearest, there)
    return nearest


@compiled(fastmath=True)
def _depth_at(depth: np.ndarray, x: float, y: float) -> float:
    inside = 0 <= x <= depth.shape[1] - 1 and 0 <= y <= depth.shape[0] - 1
    return depth[np.uint32(y + 0.5), np.uint32(x + 0.5)] if inside else 0.0


@compiled(fastmath=True, error_model="numpy")
def _standing_out(outline: np.ndarray, depth: np.ndarray, diameter: float, beyond: float) -> float:
    """The share of the outline with a step down beyond it. A face that is fitted to a table or a wall has none."""
    steps, total = 0.0, float(FEWEST_POINTS)
    for i in range(len(outline)):
        x = outline[i, contour.X] + beyond * outline[i, contour.NORMAL_X]
        y = outline[i, contour.Y] + beyond * outline[i, contour.NORMAL_Y]
        own, there = outline[i, contour.DEPTH], _depth_at(depth, x, y) / diameter
        if there > 0:
            steps += _surely((there - own) / _tolerance_at(own))
            total += 1
    return steps / total
