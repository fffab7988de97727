"""Measures of how well a posed mesh explains the photo, from the samples that the solver uses. Nothing is drawn."""

import math
from collections.abc import Sequence

import numpy as np

from ..objects.model import Models, ObjectModel
from ..records import Photo, Pose
from ..refine.contour import ContourTerm, fineness_of
from ..refine.matches import MatchesTerm
from ..refine.observation import Observation, Pyramid, pyramid_of
from ..refine.outline import outline_seen
from ..refine.profiles import COLOUR_STEP
from ..refine.shading import ShadingTerm
from ..refine.solver import CANDIDATES
from ..threads import thread_map
from .mask_cues import mask_cues
from .outline_cues import outline_cues
from .surface_cues import colour_cues, shading_cues

SPACING = 0.7  # units
NEAR = slice(CANDIDATES // 2 - 2, CANDIDATES // 2 + 3)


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
    profiles, in_photo = ContourTerm(seen, model.contours).profiles(outline, SPACING)
    # The object's colours end where the mesh does.
    cues = {"outline": float(profiles[COLOUR_STEP, NEAR].max(0) @ in_photo / (in_photo.sum() + 8))}
    cues |= mask_cues(outline, seen) | outline_cues(outline, fineness_of(outline, seen.unit), seen)
    cues["matched"] = MatchesTerm(seen, pose.matches, 1.0).agreement(R, centre) if pose.matches else 0.0
    cues["range"] = math.log(max(math.hypot(*eye), 1.0))
    cues["pixels"] = math.log(1 + np.count_nonzero(pose.region)) / 2

    view, comparison = ShadingTerm(seen, model.surfaces).compared(camera, eye)
    return cues | shading_cues(comparison) | colour_cues(view, comparison, seen)
