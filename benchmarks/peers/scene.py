"""What a careful user would put around either matcher: the table is removed, the rest is cut into clusters, and the
poses are ranked by how well they explain the depth. Lengths are in mm, and poses are 4x4."""

from typing import Any

import cv2
import numpy as np
import open3d

type Cloud = Any  # open3d.geometry.PointCloud

FURTHEST = 1500
VOXEL = 3.0
NORMAL_RADIUS = 10.0
PLANE_TOLERANCE = 7.0
CLUSTER_GAP = 10.0
LEAST_CLUSTER = 0.3  # diameters across
FIT_TOLERANCE = 6.0


def cloud_of(points: np.ndarray, normals: np.ndarray | None = None) -> Cloud:
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    if normals is not None:
        cloud.normals = open3d.utility.Vector3dVector(normals)
    return cloud


def thinned(cloud: Cloud, voxel: float) -> Cloud:
    """Each voxel keeps the point that is nearest to its mean. Mean normals would cancel on a thin wall."""
    tree = open3d.geometry.KDTreeFlann(cloud)
    means = np.asarray(cloud.voxel_down_sample(voxel).points)
    return cloud.select_by_index(sorted({tree.search_knn_vector_3d(mean, 1)[1][0] for mean in means}))


def as_rows(cloud: Cloud) -> np.ndarray:
    """(n, 6) float32 points with their normals, as OpenCV takes them."""
    return np.hstack([cloud.points, cloud.normals]).astype(np.float32)


class Model:
    def __init__(self, surface: np.ndarray, diameter: float) -> None:
        self.diameter, self.centre = diameter, surface[:, :3].mean(0)
        self.cloud = thinned(cloud_of(surface[:, :3], surface[:, 3:]), diameter / 60)


class Scene:
    def __init__(self, depth: np.ndarray, K: np.ndarray) -> None:
        self.depth, self.K = depth, K
        rows, columns = np.nonzero((depth > 0) & (depth < FURTHEST))
        points = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(K).T * depth[rows, columns, None]
        cloud = cloud_of(points).voxel_down_sample(VOXEL)
        plane, _ = cloud.segment_plane(PLANE_TOLERANCE, 3, 300)
        self.plane = plane * np.sign(plane[3])  # the camera is above it
        raised = np.zeros_like(depth)
        raised[rows, columns] = points[:, 2] * self._above_table(points)
        self._coarse = raised[::2, ::2]  # the depth of what stands on the table
        cloud = cloud.select_by_index(np.flatnonzero(self._above_table(np.asarray(cloud.points))))
        cloud.estimate_normals(open3d.geometry.KDTreeSearchParamHybrid(NORMAL_RADIUS, 40))
        cloud.orient_normals_towards_camera_location()
        labels = np.array(cloud.cluster_dbscan(CLUSTER_GAP, 8))
        self.clusters = [cloud.select_by_index(np.flatnonzero(labels == label)) for label in range(labels.max() + 1)]

    def clusters_for(self, model: Model) -> list[Cloud]:
        """Those that are large enough to be a fair part of it. Objects that touch make one large cluster."""
        least = LEAST_CLUSTER * model.diameter
        return [
            cluster
            for cluster in self.clusters
            if np.linalg.norm(np.ptp(cluster.points, axis=0)) > least and len(cluster.points) > (least / VOXEL) ** 2 / 4
        ]

    def best(self, model: Model, poses: list[np.ndarray], count: int) -> list[tuple[float, np.ndarray]]:
        """With their scores, and no two in one place."""
        scored = [(self._score(model, pose), pose) for pose in poses if np.isfinite(pose).all()]
        chosen, centres = [], list[np.ndarray]()
        for score, pose in sorted(scored, key=lambda entry: -entry[0]):
            centre = pose[:3, :3] @ model.centre + pose[:3, 3]
            if all(np.linalg.norm(centre - other) > 0.4 * model.diameter for other in centres):
                chosen.append((score, pose))
                centres.append(centre)
        return [(score, pose) for score, pose in chosen[:count] if np.isfinite(score)]

    def _above_table(self, points: np.ndarray, by: float = PLANE_TOLERANCE) -> np.ndarray:
        return points @ self.plane[:3] + self.plane[3] > by

    def _score(self, model: Model, pose: np.ndarray) -> float:
        """The share of the surface towards the camera that was measured, less twice the share that was seen through,
        less the share of the whole that lies under the table, and that of its outline with no edge in the depth."""
        points = np.asarray(model.cloud.points) @ pose[:3, :3].T + pose[:3, 3]
        sunk = 1 - self._above_table(points, -PLANE_TOLERANCE).mean()
        normals = np.asarray(model.cloud.normals) @ pose[:3, :3].T
        facing = (normals * points).sum(1) < -0.25 * np.linalg.norm(points, axis=1)
        points = points[facing & (points[:, 2] > 1)]
        x, y = (points @ self.K[:2].T / points[:, 2:]).round().astype(int).T
        inside = (x >= 0) & (y >= 0) & (x < self.depth.shape[1]) & (y < self.depth.shape[0])
        if not inside.any():
            return -np.inf
        points, x, y = points[inside], x[inside], y[inside]
        measured = self.depth[y, x]
        fits = (abs(measured - points[:, 2]) < FIT_TOLERANCE) & self._above_table(points)
        seen_through = measured > points[:, 2] + 2 * FIT_TOLERANCE
        return float((fits.sum() - 2 * seen_through.sum()) / facing.sum() - sunk - self._goes_on(x, y, points[:, 2]))

    def _goes_on(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> float:
        """The share of a ring around these pixels where the surface goes on at their depth. Without this, a small
        object fits as well inside any large one."""
        drawn = np.full(self._coarse.shape, np.inf, np.float32)
        np.minimum.at(drawn, (y // 2, x // 2), z.astype(np.float32))
        pixels = min(max(round(FIT_TOLERANCE * self.K[0, 0] / 2 / z.mean()), 1), 20)
        grown, further = (cv2.erode(drawn, np.ones((2 * n * pixels + 1,) * 2, np.uint8)) for n in (1, 2))
        ring = (grown > FURTHEST) & (further < FURTHEST)
        return float((abs(self._coarse - further)[ring] < 2.5 * FIT_TOLERANCE).sum() / max(ring.sum(), 1))
