"""From detections to coarse poses, with any matcher and solver."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..onboard.catalogue import Catalogue
from ..protocols import Matcher, Solver
from ..records import Counts, Detection, ObjectId, Photo, Pose

INLIER_WEIGHT = 0.25
DETECTION_WEIGHT = 0.5


def coarse_poses(
    photo: Photo, detections: Sequence[Detection], catalogue: Catalogue, matcher: Matcher, solver: Solver, seed: int
) -> list[Pose]:
    """One pose for each retrieved view that PnP can solve, best first. Their confidences only rank them."""
    stopwatch = catalogue.store.stopwatch
    with stopwatch.stage("features"):
        packed = [np.packbits(detection.mask).tobytes() for detection in detections]
        masks = {key: detection.mask for key, detection in zip(packed, detections)}  # objects may share a mask
        queries = dict(zip(masks, matcher.queries(photo, list(masks.values()), catalogue)))
    poses = []
    for key, detection in zip(packed, detections):
        with stopwatch.stage("retrieve"):
            views = matcher.retrieve(queries[key], detection.object, catalogue)
        with stopwatch.stage("match"):
            matched = matcher.match(queries[key], detection.object, views, catalogue)
        with stopwatch.stage("pnp"):
            for matches in matched:
                if solution := solver(matches, photo.K, seed):
                    R, t, inliers = solution
                    score = matches.similarity + INLIER_WEIGHT * inliers + DETECTION_WEIGHT * detection.score
                    score /= 1 + INLIER_WEIGHT + DETECTION_WEIGHT
                    poses.append(Pose(detection.object, R, t, score, detection.mask, matches))
    return sorted(poses, key=lambda pose: -pose.confidence)


def best_distinct(poses: Iterable[Pose], counts: Counts) -> list[Pose]:
    """Each object's most confident poses on masks that do not overlap, up to its count."""
    kept: dict[ObjectId, list[Pose]] = defaultdict(list)
    for pose in sorted(poses, key=lambda pose: -pose.confidence):
        others, count = kept[pose.object], counts[pose.object]
        if (count is None or len(others) < count) and not any(_overlap(pose.mask, o.mask) > 0.5 for o in others):
            others.append(pose)
    return [pose for some in kept.values() for pose in some]


def _overlap(first: np.ndarray | None, second: np.ndarray | None) -> float:
    if first is None or second is None:
        return 0.0
    return np.count_nonzero(first & second) / min(np.count_nonzero(first), np.count_nonzero(second))
