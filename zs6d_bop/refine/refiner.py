"""Which terms the solver gets for a hypothesis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..objects.model import Models, ObjectModel
from ..records import Photo, Pose
from ..threads import thread_map
from .contour import ROUNDS, ContourTerm
from .depth import DepthTerm, measured
from .matches import MatchesTerm
from .observation import UNITS, Observation, pyramid_of
from .shading import ShadingTerm
from .solver import Solution, Term, solve

FINE_UNITS, FINE_ROUNDS = 2 * UNITS, range(3, len(ROUNDS))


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
            poses = self._slid(photo, poses, models)
        solutions = self._solved(photo, poses, [None] * len(poses), models, UNITS, range(len(ROUNDS)))
        return [replace(pose, R=solution.R, t=solution.t) for pose, solution in zip(poses, solutions)]

    def polished(self, photo: Photo, poses: Sequence[Pose], hidden: Sequence[np.ndarray], models: Models) -> list[Pose]:
        """For refined poses, each with a mask of what is in front of it: the last rounds again, in finer units."""
        maps = [mask * np.uint8(255) for mask in hidden]
        # The matches are only as exact as a patch is wide.
        solutions, polished = replace(self, matches=0)._solved(photo, poses, maps, models, FINE_UNITS, FINE_ROUNDS), []
        for pose, solution in zip(poses, solutions):
            # How far a point of the object is free to move, in diameters.
            variances, diameter = solution.covariance.diagonal(), models[pose.object].low_poly.diameter
            slack = math.log(variances[:3].sum() / 4 + variances[3:].sum() / diameter**2 + 1e-8) / 2
            polished.append(replace(pose, R=solution.R, t=solution.t, cues={**pose.cues, "slack": slack}))
        return polished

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

    def _slid(self, photo: Photo, poses: Sequence[Pose], models: Models) -> list[Pose]:
        pyramid, slid = pyramid_of(photo), []
        for pose in poses:
            mesh, R = models[pose.object].low_poly, np.ascontiguousarray(pose.R, np.float64)
            term = DepthTerm(Observation.of(pyramid, mesh, R, pose.t, pose.region), models[pose.object].surfaces)
            centre = term.slid(R, R @ mesh.centre + pose.t)
            slid.append(pose if centre is None else replace(pose, t=centre - R @ mesh.centre))
        return slid

    def _solved(
        self,
        photo: Photo,
        poses: Sequence[Pose],
        hidden: Sequence[np.ndarray | None],
        models: Models,
        units: int,
        rounds: range,
    ) -> list[Solution]:
        pyramid = pyramid_of(photo)
        sampled = {pose.object: models[pose.object].sampled() for pose in poses}

        def solved(pose: Pose, in_front: np.ndarray | None) -> Solution:
            model = sampled[pose.object]
            observation = Observation.of(pyramid, model.low_poly, pose.R, pose.t, pose.region, in_front, units)
            return solve(model.low_poly, pose.R, pose.t, self.terms(observation, pose, model), rounds)

        return thread_map(lambda case: solved(*case), zip(poses, hidden))
