"""The texture term: each patch of the surface should lie where the frame looks like it."""

import math
from dataclasses import dataclass

import numpy as np

from ..compiled import compiled
from ..geometry.vectors import Vector, dot, minus, row
from ..refine.observation import Observation
from ..refine.pixels import NEAREST, pixel_motion, projected, sample, set_jacobian, within
from ..refine.solver import COLUMNS, REACH_ABOVE, REACH_BELOW, RESIDUAL, VISIBILITY, WEIGHT
from .patches import CONTRAST, GRAZING, NORMAL, SIDE, SLOPES, STEEPNESS, TANGENTS, USED, VALUE, Levels

LEVEL_IN_ROUND = (2, 2, 1, 1, 0, 0)
ALIKE = (0.45, 0.8)  # the shares of a patch's variance that are explained, between which it comes to count as found
NOISE = 0.05  # the share that is left over even so
REACH = 0.6  # samples
FADED = 0.2  # of a patch's contrast; less than that is noise on something plain
FEW = 8  # patches, which prove little


@dataclass(frozen=True, eq=False)
class TextureTerm:
    name: str
    observation: Observation
    patches: Levels
    weight: float

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        """Two for each patch. Their visibility is how alike it and the frame are."""
        seen, (samples, facts, pitch) = self.observation, self.patches[LEVEL_IN_ROUND[round]]
        camera, eye = seen.camera(R, centre)
        zoom = seen.pyramid.photo.K[0, 0] / max(camera[3, 2], NEAREST)
        return _rows(camera, eye, samples, facts, *seen.pyramid.level(zoom * pitch), seen.hidden, self.weight)


@compiled(fastmath=True, error_model="numpy")
def share_found(rows: np.ndarray) -> float:
    """Of the patches, those that the frame shows in their place."""
    found = 0.0
    for i in range(0, len(rows), 2):
        off = rows[i, RESIDUAL] ** 2
        if rows[i + 1, WEIGHT] > 0.2 * rows[i, WEIGHT]:  # else it is an edge, and may slide along itself
            off += rows[i + 1, RESIDUAL] ** 2
        found += rows[i, VISIBILITY] / (1 + (off / REACH**2) ** 2)
    return found / (len(rows) / 2 + FEW)


@compiled(fastmath=True, error_model="numpy")
def _rows(
    camera: np.ndarray,
    eye: Vector,
    samples: np.ndarray,
    facts: np.ndarray,
    grey: np.ndarray,
    scale: float,
    hidden: np.ndarray,
    weight: float,
) -> np.ndarray:
    rows, work = np.zeros((2 * len(facts), COLUMNS), np.float32), np.empty((3, SIDE * SIDE), np.float32)
    rows[:, REACH_BELOW] = rows[:, REACH_ABOVE] = REACH
    for i in range(len(facts)):
        point = row(facts, i)
        pixel = projected(camera, point)
        facing = dot(_vector(facts, i, NORMAL), minus(eye, point)) > GRAZING * pixel[2]
        if not (facing and pixel[2] > NEAREST and within(grey, pixel[0] * scale, pixel[1] * scale)):
            continue
        _read(camera, samples, i, grey, scale, work)
        used = total = squares = alike = first = second = np.float32(0)
        for k in range(SIDE * SIDE):
            value = (work[2, k] - work[2, 0]) * samples[i, USED, k]
            used, total, squares = used + samples[i, USED, k], total + value, squares + value * value
            alike += value * samples[i, VALUE, k]
            first, second = first + value * samples[i, SLOPES, k], second + value * samples[i, SLOPES + 1, k]
        variance = squares - total * total / used + used
        if alike < FADED * facts[i, CONTRAST]:
            continue
        explained = (alike * alike + first * first + second * second) / variance
        found = min(max((explained - ALIKE[0]) / (ALIKE[1] - ALIKE[0]), 0.0), 1.0)
        visibility = found * (1 - sample(hidden, pixel[0], pixel[1], 0) / 255)

        # From a shift along the tangents, in samples, to one in the frame.
        a, c = pixel_motion(camera, pixel, _vector(facts, i, TANGENTS))
        b, d = pixel_motion(camera, pixel, _vector(facts, i, TANGENTS + 3))
        if abs(a * d - b * c) < 1e-3:
            continue
        inverse, gain = 1 / (a * d - b * c), max(alike, 0.6 * math.sqrt(variance))
        set_jacobian(rows[2 * i], camera, point, pixel, d * inverse, -b * inverse)
        set_jacobian(rows[2 * i + 1], camera, point, pixel, -c * inverse, a * inverse)
        for axis in range(2):
            steepness = facts[i, STEEPNESS + axis]
            rows[2 * i + axis, RESIDUAL] = -(first if axis == 0 else second) / (gain * steepness)
            rows[2 * i + axis, WEIGHT] = weight * steepness**2 / (max(1 - float(explained), 0.0) + NOISE)
            rows[2 * i + axis, VISIBILITY] = visibility
    return rows


@compiled(inline="always")
def _vector(facts: np.ndarray, i: int, first: int) -> Vector:
    return facts[i, first], facts[i, first + 1], facts[i, first + 2]


@compiled(fastmath=True, error_model="numpy", inline="always")
def _read(camera: np.ndarray, samples: np.ndarray, i: int, grey: np.ndarray, scale: float, work: np.ndarray) -> None:
    """Fills (3, SIDE²) with the pixels of a patch's points, and the grey levels there."""
    for k in range(SIDE * SIDE):
        x, y, _ = projected(camera, (samples[i, 0, k], samples[i, 1, k], samples[i, 2, k]))
        work[0, k], work[1, k] = x * scale, y * scale
    for k in range(SIDE * SIDE):
        work[2, k] = sample(grey, work[0, k], work[1, k], 0)
