"""The paper's pipeline: every mask gives poses, and the best of each object are the answer."""

from collections.abc import Sequence

from ..clock import stage
from ..objects.model import Models
from ..records import Counts, Detection, Findings, Photo, Pose
from ..refine.refiner import Refiner
from ..scene.limits import in_limits
from ..scene.selection import select
from .coarse import CoarsePoses


def single_pass(
    photo: Photo,
    counts: Counts,
    detections: Sequence[Detection],
    models: Models,
    coarse_poses: CoarsePoses,
    refiner: Refiner | None,
) -> Findings:
    hypotheses = _within_limits(photo, coarse_poses(detections), models)
    poses = coarse = select(hypotheses, counts)
    if refiner:
        with stage("refine"):
            poses = _within_limits(photo, refiner(photo, coarse, models), models)
    return Findings(poses, coarse, hypotheses)


def _within_limits(photo: Photo, poses: list[Pose], models: Models) -> list[Pose]:
    if not (photo.box or photo.within):  # which spares simplifying the meshes
        return poses
    return [pose for pose in poses if in_limits(photo, pose, models[pose.object].low_poly)]
