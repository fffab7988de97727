"""The paper's pipeline: every mask gives poses, and the best of each object are the answer."""

from collections.abc import Sequence

from ..clock import stage
from ..objects.model import Models
from ..records import Counts, Detection, Findings, Photo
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
    hypotheses = coarse_poses(detections)
    if photo.box or photo.within:
        hypotheses = [pose for pose in hypotheses if in_limits(photo, pose, models[pose.object].low_poly)]
    poses = coarse = select(hypotheses, counts)
    if refiner:
        with stage("refine"):
            poses = refiner(photo, coarse, models)
    return Findings(poses, coarse, hypotheses)
