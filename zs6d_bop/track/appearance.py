"""What an instance looks like, by its mesh and by the frames so far, and fitting that to a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..geometry.mesh import Mesh
from ..objects.model import ObjectModel
from ..refine.depth import DepthTerm
from ..refine.observation import Observation
from ..refine.outline import outline_seen
from ..refine.refiner import Refiner
from ..refine.shading import ShadingTerm, nearest_view
from ..refine.solver import RESIDUAL, Term, solve
from ..verify.depth_cues import surface_shares
from ..verify.surface_cues import shading_cues
from .colours import Colours
from .evidence import Evidence
from .motion import CentredPose, MotionTerm, step_between
from .patches import Levels, painted_patches, seen_patches
from .region import ROUNDS, RegionTerm, support_of
from .texture import TextureTerm, share_found

PAINT_WEIGHT, DEPTH_WEIGHT, SHADING_WEIGHT = 4.0, 0.5, 0.3
# Shading and highlights stay with the light as an object turns, and only print turns with it.
LOOK_WEIGHTS = (0.1, 2.0)  # on a plain object and on a printed one
LASTING = (0.4, 0.65)  # the shares of a look that are still found after a turn, likewise
WELL_PAINTED = 0.35  # the share of the paint that is found, from which it has its whole weight
PAINT_ROUNDS, PAINT_DOUBT = (0, 1, 2, 3), np.array([0.1, 0.1])
LAST_ROUND = len(ROUNDS) - 1
NEW_VIEW = np.cos(np.radians(8))  # a look is taken again once the object has turned so far,
OLD_LOOK = 15  # or after so many frames, if nothing has come in front of it
LEAST_TRUST = 0.15  # in the colours at a point of the outline that shows no edge
SHARP = 1.25  # the smear up to which edges count as sharp
RESTING, RESTING_EVERY = 1.1, 3  # below this smear, colours are learned only from one frame in so many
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


class _Measured(NamedTuple):
    """A term's rows, for a round at the pose that they were taken at."""

    name: str
    block: np.ndarray

    def rows(self, R: np.ndarray, centre: np.ndarray, round: int) -> np.ndarray:
        return self.block


class Appearance:
    def __init__(self, model: ObjectModel, refiner: Refiner) -> None:
        self.model, self.colours = model, Colours()
        self.smear = 1.0  # how much wider than at rest its edges may be
        self.paint_found = 0.0  # at best. Little is found of a texture that is blurred or lies askew on its mesh
        self._inset = float(refiner.inset) if model.scanned else 0.0
        self._painted = lru_cache(KEPT_VIEWS)(lambda view: painted_patches(model.surfaces[view]))
        self._look: Levels | None = None
        self._look_from, self._look_age, self._look_weight = np.zeros(3), 0, 0.0
        self._shading, self._lasting = SHADES, sum(LASTING) / 2  # running means

    @property
    def shades(self) -> bool:
        """Whether the lit mesh looks like the object, as it does not if that has a print that the mesh lacks."""
        return self._shading >= SHADES

    def has_turned(self, placement: CentredPose) -> bool:
        """Since its look was taken."""
        return bool(_sight(placement) @ self._look_from < NEW_VIEW)

    def fitted(
        self, seen: Observation, start: CentredPose, prior: MotionTerm, rounds: Sequence[int], shaded: bool = False
    ) -> Fit:
        """After the rounds comes the last, whose rows, less what its step gains on them, are the evidence.

        With `shaded`, the lit surface is compared as well, which takes longer than all else.
        """
        mesh, model = seen.mesh, self.model
        region = RegionTerm(seen, model.contours, self.colours.shares, self._inset)
        terms: list[Term] = [prior]
        depth = shading = None
        if self._look:
            terms.append(TextureTerm("look", seen, self._look, self._look_weight))
        if seen.pyramid.photo.depth is not None:
            terms.append(depth := DepthTerm(seen, model.surfaces, DEPTH_WEIGHT))
        if shaded:
            weight = SHADING_WEIGHT * min(max(self._shading, 0) / WELL_SHADED, 1) ** 2
            terms.append(shading := ShadingTerm(seen, model.surfaces, weight))
        near = _solved(mesh, start, [region, *terms, *self._paint(seen, start)], rounds)

        terms += self._paint(seen, near)  # of the view that it has come to, so that equal poses get equal scores
        outline, edges = region.measured(*near, LAST_ROUND)
        rows = {term.name: term.rows(*near, LAST_ROUND) for term in terms} | {region.name: edges}
        placement = _solved(mesh, near, [_Measured(*block) for block in rows.items()], [LAST_ROUND])
        step = step_between(*near, *placement, mesh.diameter).astype(np.float32)
        for block in rows.values():
            block[:, RESIDUAL] -= block[:, :RESIDUAL] @ step
        if self.smear > SHARP:
            outline, edges = region.measured(*placement, LAST_ROUND, self.smear)
        support = support_of(edges)
        found = {term.name: share_found(rows[term.name]) for term in terms if isinstance(term, TextureTerm)}
        if depth:
            fits, through, _ = surface_shares(depth.sensed(*placement), depth.depth, mesh.diameter, ROUGHNESS)
            found |= {"depth": fits, "seen_through": through}
        if shading:
            found["shading"] = shading_cues(shading.compared(*seen.camera(*placement))[1])["shading"]
        evidence = Evidence(float(support.sum()) / max(len(support), 1), **found)
        return Fit(placement, seen, prior, outline, support, evidence)

    def turned_by_paint(self, seen: Observation, placement: CentredPose, R: np.ndarray) -> CentredPose:
        """The pose turned to R about the middle of its paint, and fitted to that alone.

        What was learned in a wrong pose would only lead back to it.
        """
        mesh, patches = seen.mesh, self._paint(seen, placement)[0].patches[0].facts
        pivot = mesh.diameter * patches[:, :3].mean(0) if len(patches) else np.zeros(3)
        start = CentredPose(R, placement.centre + (placement.R - R) @ pivot)
        prior = MotionTerm(start, PAINT_DOUBT, mesh.diameter)
        return _solved(mesh, start, [*self._paint(seen, start), prior], PAINT_ROUNDS)

    def _paint(self, seen: Observation, near: CentredPose) -> list[TextureTerm]:
        if not seen.mesh.coloured:
            return []
        weight = PAINT_WEIGHT * min(max(self.paint_found / WELL_PAINTED, 0.3), 1) ** 2
        return [TextureTerm("paint", seen, self._painted(nearest_view(*seen.camera(*near))[0]), weight)]

    def assume(self, seen: Observation, placement: CentredPose) -> None:
        """Learns the first colours, from a pose that is taken on trust."""
        outline = outline_seen(*seen.camera(*placement), *self.model.contours)
        self.colours.learn(seen.pyramid.photo.rgb, outline, np.ones(len(outline), np.float32), seen.unit)

    def learn(self, fit: Fit, unhidden: bool) -> None:
        seen, evidence = fit.seen, fit.evidence
        if self.smear > RESTING or self._look_age % RESTING_EVERY == 0:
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
            self._look_weight = float(np.interp(self._lasting, LASTING, LOOK_WEIGHTS))


def _solved(mesh: Mesh, start: CentredPose, terms: Sequence[Term], rounds: Sequence[int]) -> CentredPose:
    solution = solve(mesh, start.R, start.centre - start.R @ mesh.centre, terms, rounds)
    return CentredPose(solution.R, solution.R @ mesh.centre + solution.t)


def _sight(placement: CentredPose) -> np.ndarray:
    """The line of sight, in the mesh's axes."""
    return placement.centre @ placement.R / np.sqrt(placement.centre @ placement.centre)
