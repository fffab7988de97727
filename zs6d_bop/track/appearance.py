"""What an instance looks like, by its mesh and by the frames so far, and fitting that to a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..objects.model import ObjectModel
from ..refine.depth import DepthTerm
from ..refine.observation import Observation
from ..refine.outline import outline_seen
from ..refine.refiner import Refiner
from ..refine.shading import ShadingTerm, nearest_view
from ..refine.solver import Term, solve
from ..verify.depth_cues import surface_shares
from ..verify.surface_cues import shading_cues
from .colours import Colours
from .evidence import Evidence
from .motion import CentredPose, MotionTerm
from .patches import Levels, painted_patches, seen_patches
from .region import ROUNDS, RegionTerm, support_of
from .texture import TextureTerm, share_found

PAINT_WEIGHT, DEPTH_WEIGHT, SHADING_WEIGHT = 4.0, 0.5, 0.3
# Shading and highlights stay with the light as an object turns, and only print turns with it.
LOOK_WEIGHTS = (0.1, 1.5)  # on a plain object and on a printed one
LASTING = (0.4, 0.65)  # the shares of a look that are still found after a turn, likewise
LAST_ROUND = len(ROUNDS) - 1
NEW_VIEW = np.cos(np.radians(8))  # a look is taken again once the object has turned so far,
OLD_LOOK = 15  # or after so many frames, if nothing has come in front of it
LEAST_TRUST = 0.15  # in the colours at a point of the outline that shows no edge
KEPT_VIEWS = 16
ROUGHNESS = 1.5  # depth's tolerance against a photo's: in motion, the two sensors are not quite in step
SHADES, WELL_SHADED = 0.3, 0.8  # correlations with the lit surface


@dataclass(frozen=True, eq=False)
class Fit:
    placement: CentredPose
    seen: Observation
    prior: MotionTerm
    outline: np.ndarray
    support: np.ndarray  # (n,) for each point of the outline
    evidence: Evidence


class Appearance:
    def __init__(self, model: ObjectModel, refiner: Refiner) -> None:
        self.model, self.colours = model, Colours()
        self.smear = 1.0  # how much wider than at rest its edges may be
        self._inset = float(refiner.inset) if model.scanned else 0.0
        self._painted = lru_cache(KEPT_VIEWS)(lambda view: painted_patches(model.surfaces[view]))
        self._look: Levels | None = None
        self._look_from, self._look_age = np.zeros(3), 0
        self._shading, self._lasting = SHADES, sum(LASTING) / 2  # running means

    @property
    def shades(self) -> bool:
        """Whether the lit mesh has looked like the object, as it does not where that has a print that the mesh lacks."""
        return self._shading >= SHADES

    def has_turned(self, placement: CentredPose) -> bool:
        """Since its look was taken."""
        return bool(_sight(placement) @ self._look_from < NEW_VIEW)

    def fitted(
        self, seen: Observation, start: CentredPose, prior: MotionTerm, rounds: Sequence[int], shaded: bool = False
    ) -> Fit:
        """With `shaded`, the lit surface is compared as well, which takes longer than all else."""
        mesh, model = seen.mesh, self.model
        region = RegionTerm(seen, model.contours, self.colours.shares, self._inset)
        paint = look = depth = shading = None
        if mesh.coloured:
            paint = TextureTerm("paint", seen, self._painted(nearest_view(*seen.camera(*start))[0]), PAINT_WEIGHT)
        if self._look:
            look = TextureTerm("look", seen, self._look, float(np.interp(self._lasting, LASTING, LOOK_WEIGHTS)))
        if seen.pyramid.photo.depth is not None:
            depth = DepthTerm(seen, model.surfaces, DEPTH_WEIGHT)
        if shaded:
            shading = ShadingTerm(seen, model.surfaces, SHADING_WEIGHT * min(self._shading / WELL_SHADED, 1) ** 2)
        terms: list[Term] = [term for term in (region, prior, paint, look, depth, shading) if term]
        solution = solve(mesh, start.R, start.centre - start.R @ mesh.centre, terms, rounds)
        placement = CentredPose(solution.R, solution.R @ mesh.centre + solution.t)

        outline, rows = region.measured(*placement, LAST_ROUND, self.smear)
        support = support_of(rows)
        found = {term.name: share_found(term.rows(*placement, LAST_ROUND)) for term in (paint, look) if term}
        if depth:
            shares = surface_shares(depth.sensed(*placement), depth.depth, mesh.diameter, ROUGHNESS)
            found |= {"depth": shares[1], "seen_through": shares[2]}
        if shading:
            found["shading"] = shading_cues(shading.compared(*seen.camera(*placement))[1])["shading"]
        return Fit(
            placement, seen, prior, outline, support, Evidence(float(support.sum()) / max(len(support), 1), **found)
        )

    def assume(self, seen: Observation, placement: CentredPose) -> None:
        """Learns the first colours, from a pose that is taken on trust."""
        outline = outline_seen(*seen.camera(*placement), *self.model.contours)
        self.colours.learn(seen.pyramid.photo.rgb, outline, np.ones(len(outline), np.float32), seen.unit)

    def learn(self, fit: Fit, unhidden: bool) -> None:
        seen, evidence = fit.seen, fit.evidence
        self.colours.learn(seen.pyramid.photo.rgb, fit.outline, LEAST_TRUST + fit.support, self.smear * seen.unit)
        if evidence.shading:
            self._shading += (0.2 if self._look else 1) * (evidence.shading - self._shading)
        self._look_age += 1
        turned = self.has_turned(fit.placement)
        if turned and self._look:
            self._lasting += 0.3 * (evidence.look - self._lasting)
        if turned or (unhidden and self._look_age >= OLD_LOOK):
            self._look = seen_patches(seen, self.model.surfaces, *fit.placement, self.colours.overall)
            self._look_from, self._look_age = _sight(fit.placement), 0


def _sight(placement: CentredPose) -> np.ndarray:
    """The line of sight, in the mesh's axes."""
    return placement.centre @ placement.R / np.sqrt(placement.centre @ placement.centre)
