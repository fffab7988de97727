"""What depth alone says of a scene: its steps, the surface that they lie on, and what stands out from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..cache import once_per_photo
from ..geometry.camera import rays
from ..geometry.directions import unit
from ..records import Photo

STEP = 0.015  # of the distance, over three pixels of a camera with USUAL_FOCAL; a slope of 77 degrees has as much
USUAL_FOCAL = 600.0
SHADOW = 9  # pixels; a hole this narrow is the projector's shadow, and belongs to what is behind
FLATNESS = 0.005  # of the distance, within which a point lies on the support
LEAST_SUPPORT = 0.15  # share of the measured pixels
PLANE_TRIES, PLANE_POINTS = 120, 1500
LEAST_PIECE, MOST_PIECE = 0.15, 0.88  # shares of a mask
MOST_STANDING = 40


@dataclass(frozen=True, eq=False)
class Relief:
    steps: np.ndarray  # (H, W) bool: the depth jumps here
    on_support: np.ndarray  # (H, W) bool: the largest plane, such as a table or a bin's floor
    above: np.ndarray  # (H, W) bool: measured, and on the camera's side of it
    support_size: float  # mm across
    roughness: float  # mm: what is thinner than this lies within the support
    plane: np.ndarray  # (4,) a point's height above the support is this times (x, y, z, 1)

    @classmethod
    def of(cls, depth: np.ndarray, K: np.ndarray) -> Relief:
        measured = depth > 0
        filled = np.where(measured, depth, cv2.dilate(depth, np.ones((SHADOW, SHADOW))))
        jumps = cv2.morphologyEx(filled, cv2.MORPH_GRADIENT, np.ones((3, 3)))
        steps = (jumps > STEP * max(USUAL_FOCAL / K[0, 0], 0.7) * filled) & (jumps < filled)
        if (support := _largest_plane(depth, K)) is None:
            return cls(steps, np.zeros_like(measured), measured, 0.0, 0.0, np.zeros(4))
        normal, points = support
        plane = np.append(normal, -normal @ points.mean(0))
        a, b, c = (normal @ np.linalg.inv(K)).astype(np.float32)
        rows, columns = (
            np.arange(depth.shape[0], dtype=np.float32)[:, None],
            np.arange(depth.shape[1], dtype=np.float32),
        )
        heights = depth * (a * columns + b * rows + c) + np.float32(plane[3])
        on_support = measured & (abs(heights) < FLATNESS * depth)
        size, roughness = np.sqrt(12 * points.var(0).sum()), 2 * FLATNESS * np.median(points[:, 2])
        return cls(steps, on_support, measured & ~on_support & (heights > 0), float(size), float(roughness), plane)

    def depth_below(self, points: np.ndarray, mask: np.ndarray) -> float:
        """How far below the support the lowest of the (n, 3) points is, in mm. 0 unless that borders on their mask."""
        ring = cv2.dilate(mask.view(np.uint8), np.ones((2 * SHADOW, 2 * SHADOW))).view(bool) & ~mask
        if np.count_nonzero(ring & self.on_support) < LEAST_SUPPORT * np.count_nonzero(ring):
            return 0.0
        return max(-float((points @ self.plane[:3]).min() + self.plane[3]), 0.0)

    def standing(self, least_area: int) -> list[np.ndarray]:
        """(H, W) masks of the surfaces that stand out from the support, the largest first."""
        return _pieces(self.above, self.steps, least_area, self.above.size / 2)[:MOST_STANDING]

    def split(self, mask: np.ndarray) -> list[np.ndarray]:
        """The parts of a mask between the steps in it. None if it is one surface."""
        area = np.count_nonzero(mask)
        return _pieces(mask, self.steps, LEAST_PIECE * area, MOST_PIECE * area) if area else []


@once_per_photo
def relief_of(photo: Photo) -> Relief | None:
    return None if photo.depth is None else Relief.of(photo.depth, photo.K)


def _pieces(mask: np.ndarray, steps: np.ndarray, least: float, most: float) -> list[np.ndarray]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return []
    part, pieces = np.s_[top : top + height, left : left + width], []
    _, labels, stats, _ = cv2.connectedComponentsWithStats((mask[part] & ~steps[part]).view(np.uint8), connectivity=4)
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:MOST_STANDING]:
        if stats[label, cv2.CC_STAT_AREA] < least:
            break
        # A step is a few pixels wide, and its sides get those back.
        grown = cv2.dilate((labels == label).view(np.uint8), np.ones((5, 5))).view(bool) & mask[part]
        if np.count_nonzero(grown) < most:
            pieces.append(np.zeros_like(mask))
            pieces[-1][part] = grown
    return pieces


def _largest_plane(depth: np.ndarray, K: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """By RANSAC: its normal towards the camera, and some of its (n, 3) points."""
    random = np.random.default_rng(0)
    pixels = random.integers(0, depth.shape[::-1], (PLANE_POINTS, 2))
    points = rays(pixels.astype(float), K) * depth[pixels[:, 1], pixels[:, 0], None]
    points = points[points[:, 2] > 0]
    if len(points) < PLANE_POINTS / 10:
        return None
    first, second, third = points[random.integers(len(points), size=(3, PLANE_TRIES))]
    normals = unit(np.cross(second - first, third - first))
    inliers = abs(normals @ points.T - (normals * first).sum(1, keepdims=True)) < FLATNESS * points[:, 2]
    best = inliers[(inliers.sum(1) * normals.any(1)).argmax()]
    for _ in range(3):
        if best.mean() < LEAST_SUPPORT:
            return None
        middle, support = points[best].mean(0), points[best]
        normal = np.linalg.svd(support - middle, full_matrices=False)[2][2]
        best = abs((points - middle) @ normal) < FLATNESS * points[:, 2]
    return -np.sign(normal @ middle) * normal, support
