"""The shading term: the surface, lit to look as much like the photo as it can, against the photo.

Texture, creases and depth edges all show in the lit surface, so one comparison serves printed boxes and grey parts. The
photo is read at the points of the nearest precomputed view, and the two are compared on that view's grid.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..compiled import compiled
from ..geometry.cube_map import cell_of
from ..geometry.vectors import Vector, dot, row
from ..objects.surfaces import CELLS, DEPTH, LIGHTNESS, NORMAL_X, NORMAL_Y, RECESS, Surfaces, SurfaceView
from .observation import Observation
from .pixels import NEAREST, pixel_motion, projected, sample, set_jacobian, within
from .solver import COLUMNS, REACH_ABOVE, REACH_BELOW, RESIDUAL, VISIBILITY, WEIGHT, solve_symmetric

FIRST_ROUND = 2  # before it the pose is too far off for slopes to lead anywhere
MOST_POINTS = 768  # those with the steepest predicted slopes
PAD = 4  # empty cells at the end of each row, so that a filter over the flattened grid does not wrap around
BLUR = 0.5  # cells by which a predicted slope may be smeared in the photo
LIGHTS = 9

# The layers of a comparison. The first four are band-passed: lightness in Lab units, and the predicted slopes.
PREDICTED, OBSERVED, SLOPE_X, SLOPE_Y, SURE, ON_MASK, IN_PHOTO, X, Y = range(9)

_NO_ROWS = np.zeros((0, COLUMNS), np.float32)


@dataclass(frozen=True, eq=False)
class ShadingTerm:
    name: ClassVar[str] = "shading"

    observation: Observation
    surfaces: Surfaces
    weight: float = 1.0

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        if round < FIRST_ROUND:
            return _NO_ROWS
        camera, eye = self.observation.camera(R, centre)
        view, comparison = self.compared(camera, eye)
        return _rows(camera, *view, comparison, self.observation.hidden, self.weight)

    def compared(self, camera: np.ndarray, eye: Vector) -> tuple[SurfaceView, np.ndarray]:
        """The view, and (9, rows, columns + PAD) float32 on its grid."""
        seen = self.observation
        index, zoom = nearest_view(camera, eye)
        view = self.surfaces[index]
        picture = seen.pyramid.level(zoom * math.hypot(*view.placement[0]))
        return view, _compare(camera, eye, *view, *picture, seen.mask)


@compiled(error_model="numpy")
def nearest_view(camera: np.ndarray, eye: Vector) -> tuple[int, float]:
    """And the photo's pixels a diameter."""
    focal = math.sqrt(dot(_column(camera, 0), _column(camera, 0)) - dot(_column(camera, 0), _column(camera, 2)) ** 2)
    return cell_of((-eye[0], -eye[1], -eye[2]), CELLS), focal / max(camera[3, 2], NEAREST)


@compiled(inline="always")
def _column(matrix: np.ndarray, k: int) -> Vector:
    return matrix[0, k], matrix[1, k], matrix[2, k]


@compiled(fastmath=True, inline="always")
def _point(placement: np.ndarray, x: float, y: float, level: float) -> Vector:
    return (
        placement[0, 0] * x + placement[1, 0] * y + placement[2, 0] * level + placement[3, 0],
        placement[0, 1] * x + placement[1, 1] * y + placement[2, 1] * level + placement[3, 1],
        placement[0, 2] * x + placement[1, 2] * y + placement[2, 2] * level + placement[3, 2],
    )


@compiled(fastmath=True, error_model="numpy")
def _compare(
    camera: np.ndarray,
    eye: Vector,
    layers: np.ndarray,
    placement: np.ndarray,
    lab: np.ndarray,
    scale: float,
    mask: np.ndarray,
) -> np.ndarray:
    height, width = layers.shape[1:]
    maps = np.zeros((9, height, width + PAD), np.float32)
    lights = np.zeros((LIGHTS, height, width + PAD), np.float32)
    # The way to the camera, in the view's axes.
    right, down, forward = row(placement, 0), row(placement, 1), row(placement, 2)
    ex, ey = dot(eye, right) / math.sqrt(dot(right, right)), dot(eye, down) / math.sqrt(dot(down, down))
    ez = dot(eye, forward) / math.sqrt(dot(forward, forward))
    for i in range(height):
        for j in range(width):
            if layers[DEPTH, i, j] == 0:
                continue
            x, y, depth = projected(camera, _point(placement, j, i, layers[DEPTH, i, j]))
            nx, ny = layers[NORMAL_X, i, j] / 127.5 - 1, layers[NORMAL_Y, i, j] / 127.5 - 1
            nz = -math.sqrt(max(1 - nx * nx - ny * ny, 0.0))
            if depth <= NEAREST or not within(mask, x, y) or nx * ex + ny * ey + nz * ez < 0:
                continue
            maps[X, i, j], maps[Y, i, j], maps[IN_PHOTO, i, j] = x, y, 1
            maps[ON_MASK, i, j] = mask[np.uint32(y + 0.5), np.uint32(x + 0.5), 0]
            maps[OBSERVED, i, j] = sample(lab, x * scale, y * scale, 0) * (100 / 255)
            grey = layers[LIGHTNESS, i, j] / 255
            for k, light in enumerate((1.0, nx, ny, nz, nx * nx, ny * ny, nx * ny, layers[RECESS, i, j] / 255)):
                lights[k, i, j] = grey * light
            lights[LIGHTS - 1, i, j] = 1

    flat, stride = maps.reshape(9, -1), width + PAD
    # The outermost cells mix with the background.
    sure = _smoothed(flat[ON_MASK], stride, 1)
    for i in range(len(sure)):
        flat[SURE, i] = sure[i] = max(sure[i] * np.float32(5) - np.float32(4), np.float32(0))
    _light(lights.reshape(LIGHTS, -1), sure, flat[OBSERVED], flat[PREDICTED])

    # Slopes come first: the band-passed picture is steep at its edge, which does not move with the object.
    predicted, on_mask = flat[PREDICTED], flat[ON_MASK]
    for layer, shift in ((SLOPE_X, 1), (SLOPE_Y, stride)):
        for i in range(stride, len(sure) - stride):
            flat[layer, i] = (predicted[i + shift] - predicted[i - shift]) * (on_mask[i + shift] * on_mask[i - shift])

    # Finer detail is noise, and broader is the lighting.
    fine_weight = _smoothed(sure, stride, 1)
    broad_weight = _smoothed(_smoothed(fine_weight, stride, 2), stride, PAD)
    for layer in range(SURE):
        fine = _smoothed(flat[layer] * sure, stride, 1)
        broad = _smoothed(_smoothed(fine, stride, 2), stride, PAD)
        for i in range(len(sure)):
            tiny = np.float32(1e-3)
            flat[layer, i] = fine[i] / (fine_weight[i] + tiny) - broad[i] / (broad_weight[i] + tiny)
    return maps


@compiled(fastmath=True, error_model="numpy")
def _light(lights: np.ndarray, weights: np.ndarray, observed: np.ndarray, predicted: np.ndarray) -> None:
    """Fills `predicted` with the mixture of the (LIGHTS, n) pictures that is most like the observed."""
    products, moments = np.empty((LIGHTS, LIGHTS)), np.empty(LIGHTS)
    ridge = 1e-4 * weights.sum() + 1e-3
    for j in range(LIGHTS):
        weighted = lights[j] * weights
        moments[j] = _dot(weighted, observed)
        for k in range(j + 1):
            products[j, k] = products[k, j] = _dot(weighted, lights[k])
        products[j, j] += ridge
    strengths = solve_symmetric(products, moments).astype(np.float32)
    for j in range(LIGHTS):
        for i in range(len(weights)):
            predicted[i] += strengths[j] * lights[j, i]


@compiled(fastmath=True)
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@compiled(fastmath=True)
def _smoothed(values: np.ndarray, stride: int, gap: int) -> np.ndarray:
    """A flattened grid under the filter (1 2 1) / 4 both ways, with its taps `gap` cells apart."""
    for shift in (gap, gap * stride):
        result = values * np.float32(0.5)
        count = max(len(values) - shift, 0)
        for target, source in ((result[shift:], values[:count]), (result[:count], values[shift:])):
            for i in range(count):
                target[i] += np.float32(0.25) * source[i]
        values = result
    return values


@compiled(fastmath=True, error_model="numpy")
def _rows(
    camera: np.ndarray, layers: np.ndarray, placement: np.ndarray, maps: np.ndarray, hidden: np.ndarray, weight: float
) -> np.ndarray:
    height, width = layers.shape[1:]
    predicted, observed, steepness = maps[PREDICTED], maps[OBSERVED], np.zeros((height, width), np.float32)
    for i in range(1, height - 1):
        for j in range(1, width - 1):
            dx, dy = maps[SLOPE_X, i, j], maps[SLOPE_Y, i, j]
            steepness[i, j] = (dx * dx + dy * dy) * maps[SURE, i, j] * (maps[SURE, i, j] > 0.5)
    least = _threshold(steepness.ravel(), MOST_POINTS)

    # From slopes on the grid to slopes in the photo, as at the object's centre.
    centre = projected(camera, (0.0, 0.0, 0.0))
    (a, c), (b, d) = pixel_motion(camera, centre, row(placement, 0)), pixel_motion(camera, centre, row(placement, 1))
    inverse = 1 / (2 * (a * d - b * c))
    rows, count, squares, total = np.zeros((MOST_POINTS, COLUMNS), np.float32), 0, 0.0, 1.0
    blur = np.empty(MOST_POINTS)
    for i in range(1, height - 1):
        for j in range(1, width - 1):
            if steepness[i, j] <= least or count == MOST_POINTS:
                continue
            dx, dy = maps[SLOPE_X, i, j], maps[SLOPE_Y, i, j]
            # A slope that the photo lacks would push for ever, since no step could close its residual.
            seen = dx * (observed[i, j + 1] - observed[i, j - 1]) + dy * (observed[i + 1, j] - observed[i - 1, j])
            share = min(max(seen / (dx * dx + dy * dy), 0.0), 1.0)
            point, one = _point(placement, j, i, layers[DEPTH, i, j]), rows[count]
            pixel = projected(camera, point)
            set_jacobian(one, camera, point, pixel, (d * dx - c * dy) * inverse, (a * dy - b * dx) * inverse)
            one[RESIDUAL] = predicted[i, j] - observed[i, j]
            # What lies just behind a nearer part may be hidden by it, as the camera is not quite where the view was.
            exposed = 1 - layers[RECESS, i, j] / 255
            one[WEIGHT] = 2 * share  # which is about a half on a real photo
            one[VISIBILITY] = exposed * maps[SURE, i, j] * (1 - sample(hidden, pixel[0], pixel[1], 0) / 255)
            # A photo is never as sharp as the prediction, and a clean one would else have that explained by a zoom.
            blur[count] = (BLUR / 2) ** 2 * (dx * dx + dy * dy)
            squares, total, count = squares + one[VISIBILITY] * one[RESIDUAL] ** 2, total + one[VISIBILITY], count + 1
    noise = squares / total + 0.1
    for i in range(count):
        rows[i, WEIGHT] *= weight / (noise + blur[i])
        rows[i, REACH_BELOW] = rows[i, REACH_ABOVE] = math.sqrt(2 * noise)
    return rows[:count]


@compiled()
def _threshold(values: np.ndarray, count: int) -> float:
    """One that at most `count` of the float32 values exceed, to within a tenth: their leading bits sort them."""
    bins = np.zeros(2048, np.int32)
    for bits in values.view(np.uint32):
        bins[(bits >> 20) & 2047] += 1
    above, level = 0, 2047
    while level > 0 and above + bins[level] <= count:
        above, level = above + bins[level], level - 1
    return np.array([(level + 1) << 20], np.uint32).view(np.float32)[0]
