"""The two peers. Each is prepared for a model, and then gives refined poses for a cluster. Lengths are in diameters."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import open3d

from .scene import Cloud, Model, as_rows, thinned

type Match = Callable[[Cloud, int], list[np.ndarray]]  # from a cluster and the number of instances to 4x4 poses

registration = open3d.pipelines.registration


def refined(model: Model, cluster: Cloud, pose: np.ndarray) -> np.ndarray:
    """Point-to-plane ICP from the scene to the model, so that the model's far side pulls on nothing.

    It is Open3D's for both peers, since that of OpenCV 5.1 fails an assertion in FLANN.
    """
    inverse = np.linalg.inv(pose)
    plane, limits = (
        registration.TransformationEstimationPointToPlane(),
        registration.ICPConvergenceCriteria(1e-4, 1e-3, 15),
    )
    centre = pose[:3, :3] @ model.centre + pose[:3, 3]
    near = np.flatnonzero(np.linalg.norm(np.asarray(cluster.points) - centre, axis=1) < 0.7 * model.diameter)
    if len(near) < 10:
        return pose
    points = cluster.select_by_index(near[:: max(len(near) // 500, 1)])
    for reach in (0.08, 0.03):
        result = registration.registration_icp(points, model.cloud, reach * model.diameter, inverse, plane, limits)
        inverse = result.transformation
    return np.linalg.inv(inverse)


@dataclass(frozen=True)
class PointPairs:
    step: float = 0.06  # between the points of the model, and of the scene
    angles: int = 30
    references: float = 0.2  # the share of the scene's points that vote
    refine: int = 10  # poses for each cluster and instance

    def prepared(self, model: Model) -> Match:
        # OpenCV's own sampling divides each side of a cloud's box alike, so both clouds are thinned beforehand.
        detector = cv2.ppf_match_3d.PPF3DDetector(self.step, self.step, self.angles)  # type: ignore[attr-defined]
        detector.trainModel(as_rows(thinned(model.cloud, self.step * model.diameter)))

        def match(cluster: Cloud, count: int) -> list[np.ndarray]:
            scene = as_rows(thinned(cluster, self.step * model.diameter))
            if len(scene) < 10:
                return []
            found = detector.match(scene, self.references, 0.02)[: self.refine * count]
            return [refined(model, cluster, np.array(pose.pose)) for pose in found]

        return match


@dataclass(frozen=True)
class Fpfh:
    step: float = 0.05
    radius: float = 8.0  # of a feature, in steps
    iterations: int = 100_000
    tries: int = 5  # of RANSAC, for each cluster and instance

    def prepared(self, model: Model) -> Match:
        voxel = self.step * model.diameter
        search = open3d.geometry.KDTreeSearchParamHybrid(self.radius * voxel, 100)
        target = thinned(model.cloud, voxel)
        target_features = registration.compute_fpfh_feature(target, search)
        checks = [
            registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            registration.CorrespondenceCheckerBasedOnDistance(1.5 * voxel),
            registration.CorrespondenceCheckerBasedOnNormal(np.radians(35)),
        ]
        estimation = registration.TransformationEstimationPointToPoint()
        limits = registration.RANSACConvergenceCriteria(self.iterations, 0.999)

        def match(cluster: Cloud, count: int) -> list[np.ndarray]:
            source = thinned(cluster, voxel)
            features = registration.compute_fpfh_feature(source, search)
            if len(source.points) < len(target.points):
                pairs = np.asarray(registration.correspondences_from_features(features, target_features))
            else:  # most of a pile is something else, so each point of the model looks for its match
                pairs = np.asarray(registration.correspondences_from_features(target_features, features))[:, ::-1]
            poses = []
            for _ in range(self.tries * count):
                result = registration.registration_ransac_based_on_correspondence(
                    source,
                    target,
                    open3d.utility.Vector2iVector(pairs.copy()),
                    1.5 * voxel,
                    estimation,
                    3,
                    checks,
                    limits,
                )
                if result.fitness > 0:
                    poses.append(refined(model, cluster, np.linalg.inv(result.transformation)))
                    # The next try looks elsewhere in the cluster, or it would find the same again.
                    left = ~np.isin(pairs[:, 0], np.asarray(result.correspondence_set)[:, 0])
                    if left.sum() > min(len(source.points), len(target.points)) / 5:
                        pairs = pairs[left]
            return poses

        return match
