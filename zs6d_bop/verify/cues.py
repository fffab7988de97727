"""Measures of how well a posed mesh explains the photo, from the samples that the solver uses. Nothing is drawn."""

import math
from collections.abc import Sequence

import numpy as np

from ..objects.model import Models, ObjectModel
from ..records import Photo, Pose
from ..refine.depth import DepthTerm
from ..refine.matches import MatchesTerm
from ..refine.observation import Observation, Pyramid, pyramid_of
from ..refine.outline import outline_seen
from ..refine.shading import ShadingTerm
from ..threads import thread_map
from .depth_cues import depth_cues
from .outline_cues import outline_cues
from .spill import spill
from .surface_cues import colour_cues, shading_cues


def picture_cues(photo: Photo, poses: Sequence[Pose], models: Models) -> list[dict[str, float]]:
    pyramid = pyramid_of(photo)
    sampled = {pose.object: models[pose.object].sampled() for pose in poses}
    return thread_map(lambda pose: _cues(pyramid, pose, sampled[pose.object]), poses)


def _cues(pyramid: Pyramid, pose: Pose, model: ObjectModel) -> dict[str, float]:
    mesh = model.low_poly
    seen = Observation.of(pyramid, mesh, pose.R, pose.t, pose.region)
    R, centre = np.ascontiguousarray(pose.R, np.float64), pose.R @ mesh.centre + pose.t
    camera, eye = seen.camera(R, centre)

    outline = outline_seen(camera, eye, *model.contours)
    cues = outline_cues(outline, seen) | {"spill": math.log(0.02 + spill(outline, seen.mask))}
    cues["matched"] = MatchesTerm(seen, pose.matches, 1.0).agreement(R, centre) if pose.matches else 0.0
    if pyramid.photo.depth is not None:
        cues |= depth_cues(DepthTerm(seen, model.surfaces).sensed(R, centre), outline, seen)

    view, comparison = ShadingTerm(seen, model.surfaces).compared(camera, eye)
    return cues | shading_cues(comparison) | colour_cues(view, comparison, seen)
