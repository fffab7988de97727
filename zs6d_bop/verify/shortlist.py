"""The few of many rough poses that are worth refining, by the measured depth."""

from collections.abc import Sequence
from dataclasses import replace

from ..objects.model import ObjectModel
from ..records import Pose, best_first
from ..refine.depth import DepthTerm
from ..refine.observation import Observation, Pyramid
from ..refine.outline import outline_seen
from .depth_cues import surface_shares
from .spill import spill

ROUGHNESS = 2.5  # times the tolerance of a refined pose
VOTES_WEIGHT = 0.3


def by_depth(pyramid: Pyramid, poses: Sequence[Pose], model: ObjectModel) -> list[Pose]:
    """Poses of one object on one mask, best first. The new confidences only rank them."""
    if not poses:
        return []
    mesh, scored = model.low_poly, []
    seen = Observation.of(pyramid, mesh, poses[0].R, poses[0].t, poses[0].region)
    term = DepthTerm(seen, model.surfaces)
    for pose in poses:
        centre = pose.R @ mesh.centre + pose.t
        confirmed, through, _ = surface_shares(term.sensed(pose.R, centre), term.depth, mesh.diameter, ROUGHNESS)
        uncovered = spill(outline_seen(*seen.camera(pose.R, centre), *model.contours), seen.mask)
        scored.append(replace(pose, confidence=confirmed - through - uncovered + VOTES_WEIGHT * pose.confidence))
    return best_first(scored)
