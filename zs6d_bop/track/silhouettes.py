"""Poses from a mask's shape alone, for an object whose patches match nothing, as when its mesh lacks its print."""

from dataclasses import replace

import cv2
import numpy as np

from ..geometry.camera import rays, turn_towards
from ..geometry.directions import unit
from ..objects.contours import SCALE
from ..objects.model import Models, ObjectModel
from ..records import Photo, Pose
from ..refine.refiner import Refiner
from ..render.surface import draw_depth

ANGLES = 48  # around the line of sight
STARTS = 40
FILLS, GAIN = 0.9, 0.1  # the IoU with the mask that a pose needs, and how much more than the one that it replaces

_TURNS = 2 * np.pi * np.arange(ANGLES) / ANGLES
_AROUND = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


def filling_its_mask(photo: Photo, pose: Pose, models: Models, refiner: Refiner) -> Pose:
    """The pose or, if it leaves much of its mask unexplained, one that does not."""
    mesh = models[pose.object].low_poly

    def overlap(one: Pose) -> float:
        silhouette = np.isfinite(draw_depth(mesh, one.R, one.t, photo.K, *pose.region.shape))
        return np.count_nonzero(silhouette & pose.region) / np.count_nonzero(silhouette | pose.region)

    placed = _by_outline(pose.region, photo.K, models[pose.object])
    starts = [replace(pose, R=R, t=t, matches=None, exact_mask=True) for R, t in placed]
    best = max(replace(refiner, shading=0)(photo, starts, models), key=overlap)
    return best if overlap(best) >= max(FILLS, overlap(pose) + GAIN) else pose


def _by_outline(mask: np.ndarray, K: np.ndarray, model: ObjectModel) -> list[tuple[np.ndarray, np.ndarray]]:
    """R and t of the views whose convex hulls are most like the mask's."""
    sights = rays(cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))).reshape(-1, 2).astype(float), K)
    facing = turn_towards(sights.mean(0))
    turned = sights @ facing.T
    shape, middle, size = _hull(turned[:, :2] / turned[:, 2:])

    contours, mesh = model.contours, model.low_poly
    forward = np.vstack([contours.directions, -contours.directions])
    right = unit(np.cross(forward, np.eye(3)[abs(forward).argmin(1)]))
    axes = np.stack([right, np.cross(forward, right), forward], 1)
    points = np.tile(contours.points[:, :, 1] * (mesh.diameter / SCALE), (2, 1, 1))
    shapes, middles, sizes = _hull(points @ axes[:, :2].transpose(0, 2, 1))
    misfits = np.column_stack([((np.roll(shapes, roll, 1) - shape) ** 2).sum(1) for roll in range(ANGLES)])

    placed = []
    for view in np.argsort(misfits.min(1), kind="stable")[:STARTS]:
        cosine, sine = _AROUND[misfits[view].argmin()]
        roll, distance = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]), sizes[view] / size
        centre = facing.T @ [*(middle * distance - roll[:2, :2] @ middles[view]), distance]
        R = facing.T @ roll @ axes[view]
        placed.append((R, centre - R @ mesh.centre))
    return placed


def _hull(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of (..., n, 2): how far they reach each way from their middle, as a share of their size; the middle; the size."""
    reach = (points @ _AROUND.T).max(-2)
    middle, size = reach @ _AROUND * (2 / ANGLES), reach.mean(-1) + 1e-12
    return (reach - middle @ _AROUND.T) / np.expand_dims(size, -1), middle, size
