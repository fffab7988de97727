"""Coarse poses from the measured surface on a mask. They need no colour, no texture and no network."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ..compiled import compiled
from ..geometry.camera import rays
from ..geometry.directions import unit
from ..objects.model import ObjectModel
from ..objects.surfaces import DEPTH, oriented_point
from ..records import Detection, Photo, Pose
from .hypotheses import UNMATCHED
from .point_pairs import PairTable

MODEL_POINTS = 400  # about so many cover an object
VIEW_STEP = 5
SEEN_POINTS, FEWEST_POINTS = 200, 12
REFERENCES = 32
NORMAL_REACH = 3  # samples to each side of a point, for its plane


def shape_poses(photo: Photo, detection: Detection, model: ObjectModel) -> list[Pose]:
    """Many, each about 10 degrees off at best. Their confidences are their shares of the most votes."""
    assert photo.depth is not None
    mesh, table = model.low_poly, pair_table(model)
    seen = _seen_points(photo.depth, photo.K, detection.mask, table.spacing * mesh.diameter)
    if len(seen) < FEWEST_POINTS:
        return []
    seen[:, :3] /= mesh.diameter
    rotations, centres, votes = table.poses(seen, REFERENCES)
    cues, poses = UNMATCHED | {"detection": detection.score, "from_shape": 1.0}, []
    for R, centre, share in zip(rotations, centres * mesh.diameter, votes / max(votes.max(), 1)):
        if share and centre[2] > mesh.radius:
            poses.append(
                Pose(detection.object, R, centre - R @ mesh.centre, share, detection.mask, None, detection.exact, cues)
            )
    return poses


@lru_cache(128)
def pair_table(model: ObjectModel) -> PairTable:
    """Of the surface that can be seen, so the mesh's winding and inner parts do not matter."""
    views = model.surfaces[::VIEW_STEP]
    # A convex surface is four times its mean silhouette.
    area = 4 * np.mean([np.count_nonzero(layers[DEPTH]) * placement[0] @ placement[0] for layers, placement in views])
    spacing = max(math.sqrt(area / MODEL_POINTS), 0.01)
    points = np.random.default_rng(0).permutation(np.vstack([_facing_points(*view) for view in views]))
    cells = np.hstack([points[:, :3] / (1.3 * spacing), 0.9 * points[:, 3:]]).round().astype(int)
    firsts = np.sort(np.unique(cells, axis=0, return_index=True)[1])
    return PairTable.of(points[firsts[: 2 * MODEL_POINTS]], spacing)


@compiled()
def _facing_points(layers: np.ndarray, placement: np.ndarray) -> np.ndarray:
    points, count = np.empty((layers[DEPTH].size, 6)), 0
    for i in range(0, layers.shape[1], 3):
        for j in range(0, layers.shape[2], 3):
            if layers[DEPTH, i, j] and oriented_point(layers, placement, i, j, points[count]) > 0.7:
                count += 1
    return points[:count]


def _seen_points(depth: np.ndarray, K: np.ndarray, mask: np.ndarray, spacing: float) -> np.ndarray:
    """(n, 6) oriented points in mm, about `spacing` apart."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    part = np.where(mask[top : top + height, left : left + width], depth[top : top + height, left : left + width], 0)
    if not (measured := np.count_nonzero(part)):
        return np.zeros((0, 6))
    pixels = spacing * K[0, 0] / np.median(part[part > 0])
    stride = max(round(0.8 * pixels), math.ceil(math.sqrt(measured / SEEN_POINTS)))
    cells = np.argwhere(part[stride // 2 :: stride, stride // 2 :: stride]) * stride + stride // 2
    planes = _planes(part, cells, max(round(pixels / NORMAL_REACH), 1), K[0, 0])
    cells, planes = cells[planes[:, 2] > 0], planes[planes[:, 2] > 0]
    corners = cells[:, ::-1] + [left, top]
    # The plane's inverse depth is linear in the pixel, and its three factors, taken through K, are its normal.
    offsets = planes[:, 2] - (planes[:, :2] * corners).sum(1)
    normals = -unit(np.column_stack([planes[:, :2], offsets]) @ K)
    return np.hstack([rays(corners.astype(float), K) / planes[:, 2:], normals])


@compiled(fastmath=True, error_model="numpy")
def _planes(depth: np.ndarray, cells: np.ndarray, gap: int, focal: float) -> np.ndarray:
    """(n, 3) about each cell: the inverse depth's slopes along x and y, and its value. Zeros where it has no plane."""
    planes, samples = np.zeros((len(cells), 3)), np.empty(((2 * NORMAL_REACH + 1) ** 2, 3))
    for number, (row, column) in enumerate(cells):
        count, own = 0, depth[row, column]
        step = own * (0.004 + 2 * NORMAL_REACH * gap / focal)  # mm; beyond it lies another surface
        for y in range(max(row - NORMAL_REACH * gap, row % gap), min(row + NORMAL_REACH * gap + 1, len(depth)), gap):
            for x in range(max(column - NORMAL_REACH * gap, column % gap), column + NORMAL_REACH * gap + 1, gap):
                if x < depth.shape[1] and abs(depth[y, x] - own) < min(step, own):
                    samples[count] = float(x - column), float(y - row), 1 / np.float64(depth[y, x])
                    count += 1
        mx, my, mean = samples[:count, 0].mean(), samples[:count, 1].mean(), samples[:count, 2].mean()
        xx = xy = yy = xz = yz = 0.0
        for x, y, z in samples[:count]:
            x, y, z = x - mx, y - my, z - mean
            xx, xy, yy, xz, yz = xx + x * x, xy + x * y, yy + y * y, xz + x * z, yz + y * z
        determinant = xx * yy - xy * xy
        if count > len(samples) // 4 and determinant > 0.02 * (xx + yy) ** 2:
            dx, dy = (yy * xz - xy * yz) / determinant, (xx * yz - xy * xz) / determinant
            planes[number] = dx, dy, mean - dx * mx - dy * my
    return planes
