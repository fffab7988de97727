"""Which terms the solver gets for a hypothesis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..objects.model import Models, ObjectModel
from ..records import Photo, Pose
from ..threads import thread_map
from .contour import ROUNDS, ContourTerm
from .depth import DepthTerm, measured, slid
from .matches import MatchesTerm
from .observation import UNITS, Observation, Pyramid, pyramid_of
from .shading import ShadingTerm
from .solver import Solution, Term, solve

FINE_UNITS, FINE_ROUNDS = 2 * UNITS, range(3, len(ROUNDS))


class Evidence(NamedTuple):
    """What one view has on an instance."""

    pyramid: Pyramid  # of a photo with its camera's R and t
    seen: Pose  # only its mask and its matches count
    hidden: np.ndarray | None = None  # (H, W) uint8, as for an `Observation`


@dataclass(frozen=True)
class Refiner:
    """Robust Gauss-Newton on the contour, the inner shading, the patch matches and any depth together."""

    shading: float = 0.1  # weight of texture, creases and depth edges against the contour's 1; 0 turns them off
    matches: float = 0.1  # weight of the patch matches; 0 turns them off
    depth: float = 1.0  # weight of the measured depth, where there is any; 0 turns it off
    inset: float = 0.006  # how much fatter a scanned mesh is than its object, as a share of its size; CAD gets none

    def __post_init__(self) -> None:
        for key in ("shading", "matches", "depth"):
            if not 0 <= getattr(self, key) <= 1000:
                raise InputError(f"refiner.{key} must be from 0 to 1000, not {getattr(self, key)}")
        if not abs(self.inset) <= 0.1:
            raise InputError(f"refiner.inset must be from -0.1 to 0.1, not {self.inset}")

    def __call__(self, photo: Photo, poses: Sequence[Pose], models: Models) -> list[Pose]:
        """Every pose needs a mask. With depth, each first slides along its line of sight to the measured surface."""
        if self.depth and photo.depth is not None:
            poses = [slid(photo, pose, models[pose.object]) for pose in poses]
        solutions = self._each_solved(photo, poses, [None] * len(poses), models, fine=False)
        return [solution.applied_to(pose) for pose, solution in zip(poses, solutions)]

    def polished(self, photo: Photo, poses: Sequence[Pose], hidden: Sequence[np.ndarray], models: Models) -> list[Pose]:
        """For refined poses, each with a mask of what is in front of it: the last rounds again, in finer units."""
        maps = [mask * np.uint8(255) for mask in hidden]
        # The matches are only as exact as a patch is wide.
        solutions = replace(self, matches=0)._each_solved(photo, poses, maps, models, fine=True)
        polished = []
        for pose, solution in zip(poses, solutions):
            # How far a point of the object is free to move, in diameters.
            variances, diameter = solution.covariance.diagonal(), models[pose.object].low_poly.diameter
            slack = math.log(variances[:3].sum() / 4 + variances[3:].sum() / diameter**2 + 1e-8) / 2
            polished.append(replace(pose, R=solution.R, t=solution.t, cues={**pose.cues, "slack": slack}))
        return polished

    def solved(self, pose: Pose, views: Sequence[Evidence], model: ObjectModel, fine: bool = False) -> Solution:
        """From `pose`, in the world, against all views at once. `fine` runs the last rounds alone, in finer units."""
        units, rounds = (FINE_UNITS, FINE_ROUNDS) if fine else (UNITS, range(len(ROUNDS)))
        terms: list[Term] = []
        for pyramid, seen, hidden in views:
            observation = Observation.of(pyramid, model.low_poly, pose.R, pose.t, seen.region, hidden, units)
            terms += self.terms(observation, replace(seen, R=pose.R, t=pose.t), model)
        return solve(model.low_poly, pose.R, pose.t, terms, rounds)

    def terms(self, observation: Observation, pose: Pose, model: ObjectModel) -> list[Term]:
        """Those of one frame, for the pose in the world."""
        inset = float(self.inset) if model.scanned else 0.0
        terms: list[Term] = [ContourTerm(observation, model.contours, pose.exact_mask, inset)]
        if self.shading:
            terms.append(ShadingTerm(observation, model.surfaces, float(self.shading)))
        if self.matches and pose.matches is not None:
            terms.append(MatchesTerm(observation, pose.matches, float(self.matches)))
        if self.depth and observation.pyramid.photo.depth is not None:
            term = DepthTerm(observation, model.surfaces, float(self.depth))
            R = np.ascontiguousarray(pose.R, np.float64)
            if len(measured(term.sensed(R, R @ model.low_poly.centre + pose.t))):
                terms.append(term)
        return terms

    def _each_solved(
        self, photo: Photo, poses: Sequence[Pose], hidden: Sequence[np.ndarray | None], models: Models, fine: bool
    ) -> list[Solution]:
        pyramid = pyramid_of(photo)
        sampled = {pose.object: models[pose.object].sampled() for pose in poses}
        views = [Evidence(pyramid, pose, in_front) for pose, in_front in zip(poses, hidden)]
        return thread_map(lambda view: self.solved(view.seen, [view], sampled[view.seen.object], fine), views)
