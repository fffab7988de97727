"""Small patches of an object's surface with how they look: from the mesh's own colours, or as a frame showed them.

They are cut from the grid of a surface view, at three sizes. Each is normalised by itself, so that the light may change
from face to face, and something in front spoils only those that it covers.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled import compiled
from ..geometry.vectors import Vector, dot, minus, row
from ..objects.surfaces import DEPTH, LIGHTNESS, SurfaceView, oriented_point
from ..refine.observation import Observation
from ..refine.pixels import NEAREST, projected, sample, within
from ..refine.shading import nearest_view
from .colours import bin_at

SIDE = 6  # samples
STRIDES = (1, 2, 4)  # cells of the grid for each sample, at each level
STEPS = (5, 4, 3)  # samples from one patch to the next
MOST = (56, 32, 16)  # patches at each level
FEWEST_SAMPLES = 16
FAINTEST_SEEN, FAINTEST_PAINTED = 2.5, 6.0  # grey levels of deviation
GRAZING = 0.2  # the cosine below which a surface is too foreshortened to compare
FOREIGN = 0.35  # the mean share of the object's colours, below which a patch shows something else

# The layers of a patch's samples, after the point's three. The last three are orthonormal over the used samples.
USED, VALUE, SLOPES = 3, 4, 5
# The columns of a patch, after its centre's three. A tangent is one sample long, along an axis of the patch's slopes.
NORMAL, TANGENTS, STEEPNESS, CONTRAST = 3, 6, 12, 14
# The layers of a grid, after the point's three and the normal's three.
GREY, SHARE, KNOWN = 6, 7, 8


class Patches(NamedTuple):
    samples: np.ndarray  # (n, 7, SIDE²) float32
    facts: np.ndarray  # (n, 15)
    pitch: float  # diameters from sample to sample


type Levels = list[Patches]  # the finest first


def painted_patches(view: SurfaceView) -> Levels:
    return _levels(_painted_grid(*view), view, FAINTEST_PAINTED)


def seen_patches(
    seen: Observation, views: list[SurfaceView], R: np.ndarray, centre: np.ndarray, shares: np.ndarray
) -> Levels:
    """Those that show the object's colours, by the `shares` of its `Colours`."""
    camera, eye = seen.camera(R, centre)
    index, zoom = nearest_view(camera, eye)
    view = views[index]
    grey, scale = seen.pyramid.level(zoom * math.hypot(*view.placement[0]))
    grid = _seen_grid(camera, eye, *view, grey, scale, seen.pyramid.photo.rgb, shares, seen.hidden)
    return _levels(grid, view, FAINTEST_SEEN)


def _levels(grid: np.ndarray, view: SurfaceView, faintest: float) -> Levels:
    levels = []
    for stride, step, most in zip(STRIDES, STEPS, MOST):
        grid = grid if stride == 1 else _halved(grid)
        samples, facts = _cut(grid, view.placement * stride, step, most, faintest)
        levels.append(Patches(samples, facts, stride * math.hypot(*view.placement[0])))
    return levels


@compiled(fastmath=True, error_model="numpy")
def _painted_grid(layers: np.ndarray, placement: np.ndarray) -> np.ndarray:
    """(rows, columns, 9), which is 0 where nothing is known."""
    grid = np.zeros((layers.shape[1], layers.shape[2], KNOWN + 1), np.float32)
    for i in range(len(grid)):
        for j in range(grid.shape[1]):
            if layers[DEPTH, i, j]:
                oriented_point(layers, placement, i, j, grid[i, j])
                grid[i, j, GREY], grid[i, j, SHARE], grid[i, j, KNOWN] = layers[LIGHTNESS, i, j], 1, 1
    return grid


@compiled(fastmath=True, error_model="numpy")
def _seen_grid(
    camera: np.ndarray,
    eye: Vector,
    layers: np.ndarray,
    placement: np.ndarray,
    grey: np.ndarray,
    scale: float,
    rgb: np.ndarray,
    shares: np.ndarray,
    hidden: np.ndarray,
) -> np.ndarray:
    grid = _painted_grid(layers, placement)
    for i in range(1, len(grid) - 1):
        for j in range(1, grid.shape[1] - 1):
            if not layers[DEPTH, i, j]:
                continue
            point = float(grid[i, j, 0]), float(grid[i, j, 1]), float(grid[i, j, 2])
            x, y, depth = projected(camera, point)
            # The outermost cells mix with the background, which does not move with the object.
            inner = min(
                layers[DEPTH, i - 1, j], layers[DEPTH, i + 1, j], layers[DEPTH, i, j - 1], layers[DEPTH, i, j + 1]
            )
            facing = dot((grid[i, j, 3], grid[i, j, 4], grid[i, j, 5]), minus(eye, point)) > GRAZING * depth
            if inner and facing and depth > NEAREST and within(rgb, x, y) and sample(hidden, x, y, 0) == 0:
                grid[i, j, GREY], grid[i, j, SHARE] = sample(grey, x * scale, y * scale, 0), shares[bin_at(rgb, x, y)]
            else:
                grid[i, j, KNOWN] = 0
    return grid


@compiled(fastmath=True)
def _halved(grid: np.ndarray) -> np.ndarray:
    half = np.zeros((len(grid) // 2, grid.shape[1] // 2, KNOWN + 1), np.float32)
    for i in range(len(half)):
        for j in range(half.shape[1]):
            for k in range(KNOWN + 1):
                upper = grid[2 * i, 2 * j, k] + grid[2 * i, 2 * j + 1, k]
                half[i, j, k] = (upper + grid[2 * i + 1, 2 * j, k] + grid[2 * i + 1, 2 * j + 1, k]) / 4
            half[i, j, KNOWN] = half[i, j, KNOWN] == 1
    return half


@compiled(fastmath=True, error_model="numpy")
def _cut(
    grid: np.ndarray, placement: np.ndarray, step: int, most: int, faintest: float
) -> tuple[np.ndarray, np.ndarray]:
    """So many patches at most, spread evenly over those with contrast."""
    corners, count = np.empty((len(grid) * grid.shape[1], 2), np.int64), 0
    for top in range(0, len(grid) - SIDE // 2, step):
        for left in range(0, grid.shape[1] - SIDE // 2, step):
            used = total = squares = share = 0.0
            for i in range(top, min(top + SIDE, len(grid))):
                for j in range(left, min(left + SIDE, grid.shape[1])):
                    known, grey = grid[i, j, KNOWN], grid[i, j, GREY]
                    used, total, squares = used + known, total + known * grey, squares + known * grey * grey
                    share += known * grid[i, j, SHARE]
            if used >= FEWEST_SAMPLES and squares - total**2 / used > used * faintest**2 and share > FOREIGN * used:
                corners[count, 0], corners[count, 1] = top, left
                count += 1
    kept = min(count, most)
    samples, facts = np.zeros((kept, SLOPES + 2, SIDE * SIDE), np.float32), np.zeros((kept, CONTRAST + 1))
    for patch in range(kept):
        chosen = (2 * patch + 1) * count // (2 * kept)
        _gather(grid, corners[chosen, 0], corners[chosen, 1], samples[patch], facts[patch])
        _describe(samples[patch], facts[patch], placement)
    return samples, facts


@compiled(fastmath=True, error_model="numpy")
def _gather(grid: np.ndarray, top: int, left: int, samples: np.ndarray, facts: np.ndarray) -> None:
    """Fills in the points, grey levels and slopes, and the mean point and normal."""
    used = 0
    for i in range(top, min(top + SIDE, len(grid))):
        for j in range(left, min(left + SIDE, grid.shape[1])):
            if not grid[i, j, KNOWN]:
                continue
            for k in range(3):
                samples[k, used] = grid[i, j, k]
            for k in range(6):
                facts[k] += grid[i, j, k]
            samples[USED, used], samples[VALUE, used] = 1, grid[i, j, GREY]
            before = j - 1 if j > 0 and grid[i, j - 1, KNOWN] else j
            after = j + 1 if j + 1 < grid.shape[1] and grid[i, j + 1, KNOWN] else j
            samples[SLOPES, used] = (grid[i, after, GREY] - grid[i, before, GREY]) / max(after - before, 1)
            before = i - 1 if i > 0 and grid[i - 1, j, KNOWN] else i
            after = i + 1 if i + 1 < len(grid) and grid[i + 1, j, KNOWN] else i
            samples[SLOPES + 1, used] = (grid[after, j, GREY] - grid[before, j, GREY]) / max(after - before, 1)
            used += 1
    for k in range(6):
        facts[k] /= used


@compiled(fastmath=True, error_model="numpy")
def _describe(samples: np.ndarray, facts: np.ndarray, placement: np.ndarray) -> None:
    """Takes out of the slopes what a change of light explains, and turns them to their principal axes."""
    used = _product(samples, USED, USED)
    for layer in range(VALUE, SLOPES + 2):
        _add(samples, layer, USED, -_product(samples, layer, USED) / used)
    length = math.sqrt(_product(samples, VALUE, VALUE))
    facts[CONTRAST] = length
    _add(samples, VALUE, VALUE, 1 / length - 1)
    for layer in range(SLOPES, SLOPES + 2):
        _add(samples, layer, VALUE, -_product(samples, layer, VALUE))

    spread = _product(samples, SLOPES, SLOPES) - _product(samples, SLOPES + 1, SLOPES + 1)
    angle = math.atan2(2 * _product(samples, SLOPES, SLOPES + 1), spread) / 2
    cosine, sine = math.cos(angle), math.sin(angle)
    for k in range(SIDE * SIDE):
        across, down = samples[SLOPES, k], samples[SLOPES + 1, k]
        samples[SLOPES, k], samples[SLOPES + 1, k] = cosine * across + sine * down, cosine * down - sine * across
    normal, forward = (facts[NORMAL], facts[NORMAL + 1], facts[NORMAL + 2]), row(placement, 2)
    for axis in range(2):
        steepness = math.sqrt(_product(samples, SLOPES + axis, SLOPES + axis)) + 1e-3
        facts[STEEPNESS + axis] = steepness / length
        _add(samples, SLOPES + axis, SLOPES + axis, 1 / steepness - 1)
        right, down = (cosine, sine) if axis == 0 else (-sine, cosine)
        sink = (right * dot(row(placement, 0), normal) + down * dot(row(placement, 1), normal)) / dot(forward, normal)
        for k in range(3):
            facts[TANGENTS + 3 * axis + k] = right * placement[0, k] + down * placement[1, k] - sink * forward[k]


@compiled(fastmath=True, inline="always")
def _product(samples: np.ndarray, first: int, second: int) -> float:
    total = np.float32(0)
    for k in range(SIDE * SIDE):
        total += samples[first, k] * samples[second, k]
    return float(total)


@compiled(fastmath=True, inline="always")
def _add(samples: np.ndarray, target: int, source: int, times: float) -> None:
    for k in range(SIDE * SIDE):
        samples[target, k] += np.float32(times) * samples[source, k]
