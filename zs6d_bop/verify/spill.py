"""How much of a mask its pose does not cover."""

import math

import cv2
import numpy as np

from ..compiled import compiled
from ..refine.outline import NORMAL_X, NORMAL_Y, X, Y

GRID = 28  # samples along the side of a square as large as the mask's box


def spill(outline: np.ndarray, mask: np.ndarray) -> float:
    """The share of the (H, W, 1) uint8 mask that lies beyond the outline."""
    return _spill(outline, mask, tuple(cv2.boundingRect(mask)))


@compiled(fastmath=True, error_model="numpy")
def _spill(outline: np.ndarray, mask: np.ndarray, box: tuple[int, int, int, int]) -> float:
    left, top, width, height = box
    if len(outline) == 0:
        return 1.0
    xs, ys = outline[:, X].astype(np.float32), outline[:, Y].astype(np.float32)
    stride = max(round(math.sqrt(width * height) / GRID), 1)
    inside, beyond = 0, 0.0
    for y in range(top + (height % stride) // 2, top + height, stride):
        for x in range(left + (width % stride) // 2, left + width, stride):
            if mask[y, x, 0]:
                inside += 1
                beyond += min(max(0.5 + _beyond(outline, xs, ys, x, y) / stride, 0.0), 1.0)
    return beyond / inside if inside else 1.0


@compiled(fastmath=True, error_model="numpy", inline="always")
def _beyond(outline: np.ndarray, xs: np.ndarray, ys: np.ndarray, x: float, y: float) -> float:
    """Pixels outside the outline, by its nearest point's tangent."""
    # The distance and the index in one integer, whose minimum runs in SIMD.
    best = np.int64(1) << 62
    for i in range(len(xs)):
        dx, dy = xs[i] - np.float32(x), ys[i] - np.float32(y)
        best = min(best, (np.int64(min(dx * dx + dy * dy, np.float32(1e12))) << 10) + i)
    nearest = best & 1023
    return (x - xs[nearest]) * outline[nearest, NORMAL_X] + (y - ys[nearest]) * outline[nearest, NORMAL_Y]
