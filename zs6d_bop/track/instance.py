"""One tracked instance: what has been learned of it, and fitting it to a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..geometry.mesh import Mesh
from ..objects.model import ObjectModel
from ..records import ObjectId, Pose
from ..refine.depth import DepthTerm
from ..refine.observation import Observation
from ..refine.refiner import Refiner
from ..refine.shading import ShadingTerm, nearest_view
from ..refine.solver import Term, solve
from ..verify.depth_cues import surface_shares
from .colours import Colours
from .evidence import Evidence
from .frame import Frame
from .motion import Motion, MotionTerm, Placement, steadied
from .occluders import with_occluders
from .patches import Levels, painted_patches, seen_patches
from .region import ROUNDS, RegionTerm, support_of
from .symmetry import unspun
from .texture import TextureTerm, share_found

PAINT_WEIGHT, LOOK_WEIGHT, DEPTH_WEIGHT = 1.0, 1.0, 0.5
SHADING_WEIGHT = 0.0
LAST_ROUND = len(ROUNDS) - 1
NEW_VIEW = np.cos(np.radians(8))  # a look is taken again once the object has turned so far,
OLD_LOOK = 15  # or after so many frames, if nothing has come in front of it
LEAST_TRUST = 0.15  # in the colours at a point of the outline that shows no edge
KEPT_VIEWS = 16
ROUGHNESS = 1.5  # depth's tolerance against a photo's: in motion, the two sensors are not quite in step
DOUBTFUL = 0.7  # of its best edge

type Others = Sequence[tuple[Mesh, Placement]]


@dataclass(frozen=True, eq=False)
class Fit:
    placement: Placement
    seen: Observation
    outline: np.ndarray
    support: np.ndarray  # (n,) for each point of the outline
    evidence: Evidence


class Instance:
    def __init__(self, pose: Pose, model: ObjectModel, refiner: Refiner, time: float) -> None:
        self.name: ObjectId = pose.object
        self.model, self.mesh, self.found = model, model.low_poly, pose
        self.shown = Placement(np.array(pose.R, np.float64, order="C"), pose.R @ self.mesh.centre + pose.t)
        self.motion = Motion(self.shown, time, self.mesh.diameter)
        self.colours = Colours()
        self.last: Fit | None = None  # the last that held it
        self.held = False
        self.usual_score = self.best_edge = self.support = 0.0
        self._inset = float(refiner.inset) if model.scanned else 0.0
        self._painted = lru_cache(KEPT_VIEWS)(lambda view: painted_patches(model.surfaces[view]))
        self._look: Levels | None = None
        self._look_from, self._look_age = np.zeros(3), 0

    def observe(self, frame: Frame, at: Placement, margin: float, others: Others) -> Observation | None:
        seen = frame.observation(self.mesh, *at, margin)
        return seen and with_occluders(seen, at, margin, others)

    def fitted(self, seen: Observation, start: Placement, doubt: np.ndarray, rounds: Sequence[int]) -> Fit:
        """`doubt` (2,) is how many radians and diameters the start may be off."""
        mesh, model = self.mesh, self.model
        region = RegionTerm(seen, model.contours, self.colours.shares, self._inset)
        paint = look = depth = None
        if mesh.coloured:
            paint = TextureTerm("paint", seen, self._painted(nearest_view(*seen.camera(*start))[0]), PAINT_WEIGHT)
        if self._look:
            look = TextureTerm("look", seen, self._look, LOOK_WEIGHT)
        if seen.pyramid.photo.depth is not None:
            depth = DepthTerm(seen, model.surfaces, DEPTH_WEIGHT)
        terms: list[Term] = [region, MotionTerm(start, doubt, mesh.diameter)]
        terms += [term for term in (paint, look, depth) if term]
        if SHADING_WEIGHT:
            terms.append(ShadingTerm(seen, model.surfaces, SHADING_WEIGHT))
        solution = solve(mesh, start.R, start.centre - start.R @ mesh.centre, terms, rounds)
        placement = Placement(solution.R, solution.R @ mesh.centre + solution.t)

        outline, rows = region.measured(*placement, LAST_ROUND)
        support = support_of(rows)
        shares = [share_found(term.rows(*placement, LAST_ROUND)) if term else 0.0 for term in (paint, look)]
        if depth:
            shares += surface_shares(depth.sensed(*placement), depth.depth, mesh.diameter, ROUGHNESS)[1:3]
        return Fit(placement, seen, outline, support, Evidence(float(support.sum()) / max(len(support), 1), *shares))

    def hold(self, fit: Fit, time: float) -> None:
        """Takes the fit as the instance's pose in this frame, and learns from it."""
        evidence, diameter = fit.evidence, self.mesh.diameter
        if self.held:
            self.motion.record(fit.placement, time)
        else:
            self.motion = Motion(fit.placement, time, diameter)
        shown = unspun(fit.placement, self.shown.R, self.model)
        self.shown = steadied(self.shown, shown, diameter) if self.held else shown
        self.usual_score += (0.2 if self.last else 1) * (evidence.score - self.usual_score)
        self.best_edge += (0.005 if evidence.edge < self.best_edge else 0.3 if self.last else 1) * (
            evidence.edge - self.best_edge
        )
        self.support, self.last, self.held = evidence.support(self.best_edge), fit, True
        self._look_age += 1
        if evidence.anchoring(self.best_edge) >= 1 or self._look is None:
            self._learn(fit)

    @property
    def in_doubt(self) -> bool:
        """Whether it is held on so little that it may have slipped into a wrong pose."""
        assert self.last
        evidence = self.last.evidence
        return evidence.edge < DOUBTFUL * self.best_edge and evidence.support(np.inf) < 1

    def beats(self, other: Instance, margin: float) -> bool:
        """On the frame that both are held in."""
        assert self.last and other.last
        return self.last.evidence._replace(look=0).score > other.last.evidence._replace(look=0).score + margin

    def confirmed_by(self, other: Instance) -> None:
        """A search has found nothing better, so this is as much as can now be seen of it."""
        assert other.last
        self.best_edge = min(self.best_edge, other.last.evidence.edge)

    def _learn(self, fit: Fit) -> None:
        seen, (R, centre) = fit.seen, fit.placement
        self.colours.learn(seen.pyramid.photo.rgb, fit.outline, LEAST_TRUST + fit.support, seen.unit)
        direction = centre @ R / np.linalg.norm(centre)
        stale = self._look_age >= OLD_LOOK and fit.evidence.edge > 0.8 * self.best_edge
        if stale or direction @ self._look_from < NEW_VIEW:
            self._look = seen_patches(seen, self.model.surfaces, R, centre, self.colours.shares)
            self._look_from, self._look_age = direction, 0

    def pose(self, id: int) -> Pose:
        R, centre = self.shown
        sure = self.support**4 / (1 + self.support**4)
        return Pose(
            self.name, R.copy(), centre - R @ self.mesh.centre, sure * self.found.confidence, presence=sure, id=id
        )
