"""Pose from 3D-3D pairs: the matches, with their pixels lifted to the measured depth."""

from dataclasses import replace

import numpy as np

from ..geometry.camera import rays
from ..geometry.mesh import Mesh
from ..geometry.sensing import enough_depth
from ..records import Photo, Pose

TOLERANCE = 0.08  # diameters; a match is only as exact as a patch is wide
TRIES = 48
LEAST_SHARE = 0.5  # of PnP's inliers; with fewer, the depth is poor and PnP's pose stands


def lifted(photo: Photo, pose: Pose, mesh: Mesh) -> Pose:
    """A pose of PnP's, fitted again to its matches in space. That tells the tilt, which perspective hardly does."""
    if photo.depth is None or pose.matches is None:
        return pose
    columns, rows = pose.matches.pixels.round().astype(int).clip(0, np.array(photo.depth.shape[::-1]) - 1).T
    usable = (photo.depth[rows, columns] > 0) & pose.region[rows, columns]
    least_share = LEAST_SHARE * pose.cues["inliers"]
    if not enough_depth(usable.sum(), len(usable), least_share):
        return pose
    points = pose.matches.points[usable]
    seen = (rays(pose.matches.pixels, photo.K) * photo.depth[rows, columns, None])[usable]

    triples = np.random.default_rng(0).integers(len(points), size=(TRIES, 3))
    R, t = _aligned(points[triples], seen[triples])
    for _ in range(3):
        near = np.linalg.norm(points @ R.mT + t[:, None] - seen, axis=2) < TOLERANCE * mesh.diameter
        inliers = near[near.sum(1).argmax()]
        if inliers.sum() < 3:
            return pose
        R, t = _aligned(points[None, inliers], seen[None, inliers])
    return replace(pose, R=R[0], t=t[0]) if enough_depth(inliers.sum(), len(usable), least_share) else pose


def _aligned(points: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Kabsch's R (B, 3, 3) and t (B, 3) for B sets of (B, n, 3) pairs."""
    middles, target_middles = points.mean(1), targets.mean(1)
    left, _, right = np.linalg.svd((targets - target_middles[:, None]).mT @ (points - middles[:, None]))
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    R = left @ right
    return R, target_middles - np.matvec(R, middles)
