"""How a pose's surface agrees with the photo, in shading and in colour."""

import math

import numpy as np

from ..colour import steady_colours
from ..compiled import compiled
from ..objects.surfaces import LIGHTNESS, SurfaceView
from ..refine.observation import Observation
from ..refine.shading import IN_PHOTO, OBSERVED, ON_MASK, PREDICTED, SURE, X, Y

FLAT = 0.3  # squared Lab units over two cells, below which a slope has no direction
COLOUR_STRIDE = 3  # cells


def shading_cues(comparison: np.ndarray) -> dict[str, float]:
    correlation, slopes, visible = _agreement(comparison)
    return {"shading": correlation, "slopes": slopes, "visible": visible}


def colour_cues(view: SurfaceView, comparison: np.ndarray, seen: Observation) -> dict[str, float]:
    if not seen.mesh.coloured:
        return {"hue": 0.0, "pattern_gap": 0.0, "colourless": 1.0}
    colours = _colour_pairs(view.layers, comparison, *seen.pyramid.level(2 * seen.unit))
    painted, observed = steady_colours(colours)
    gaps, count = painted - observed, len(painted) + 4  # drawn towards 0 where there is little to go on
    offset = gaps.sum(0) / count
    pattern = np.hypot(gaps[:, 1] - offset[1], gaps[:, 2] - offset[2]).sum() / count
    # A colour that matches is evidence too, the more so the stronger it is. So a coloured mesh beats its plain twin.
    hue = (np.hypot(*observed[:, 1:].T) - np.hypot(*gaps[:, 1:].T)).sum() / count
    return {"hue": float(hue), "pattern_gap": float(pattern), "colourless": 0.0}


@compiled(fastmath=True, error_model="numpy")
def _agreement(maps: np.ndarray) -> tuple[float, float, float]:
    """The two maps' correlation, the mean cosine between their slopes, and the share of the surface on the mask."""
    predicted, observed = maps[PREDICTED], maps[OBSERVED]
    cross = first = second = cosines = count = 0.0
    for i in range(1, maps.shape[1] - 1):
        for j in range(1, maps.shape[2] - 1):
            weight = maps[SURE, i, j]
            cross += weight * predicted[i, j] * observed[i, j]
            first, second = first + weight * predicted[i, j] ** 2, second + weight * observed[i, j] ** 2
            if weight > 0.7:
                px, py = predicted[i, j + 1] - predicted[i, j - 1], predicted[i + 1, j] - predicted[i - 1, j]
                ox, oy = observed[i, j + 1] - observed[i, j - 1], observed[i + 1, j] - observed[i - 1, j]
                lengths = (px * px + py * py + FLAT) * (ox * ox + oy * oy + FLAT)
                cosines, count = cosines + weight * (px * ox + py * oy) / math.sqrt(lengths), count + weight
    visible = maps[ON_MASK].sum() / (maps[IN_PHOTO].sum() + 1)
    return cross / math.sqrt(first * second + 1e-6), cosines / (count + 40), visible


@compiled()
def _colour_pairs(layers: np.ndarray, maps: np.ndarray, lab: np.ndarray, scale: float) -> np.ndarray:
    """(2, n, 3) Lab of the mesh and of the photo, at some of the cells that surely show the object."""
    colours, count = np.empty((2, layers[0].size, 3), np.float32), 0
    for i in range(0, layers.shape[1], COLOUR_STRIDE):
        for j in range(i // COLOUR_STRIDE % COLOUR_STRIDE, layers.shape[2], COLOUR_STRIDE):
            if maps[SURE, i, j] > 0.5:
                top = min(int(maps[Y, i, j] * scale + 0.5), lab.shape[0] - 1)
                left = min(int(maps[X, i, j] * scale + 0.5), lab.shape[1] - 1)
                for k in range(3):
                    for side, value in enumerate((layers[LIGHTNESS + k, i, j], lab[top, left, k])):
                        colours[side, count, k] = value * (100 / 255) if k == 0 else value - 128.0
                count += 1
    return colours[:, :count]
