"""One instance in one frame, with no network: a quick fit, and ever wider ones while the evidence is poor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.camera import turn_towards
from ..objects.model import ObjectModel
from ..records import Pose
from ..refine.refiner import Refiner
from ..track.appearance import Appearance, Fit
from ..track.evidence import LEAST_EDGE
from ..track.frame import Frame
from ..track.instance import Instance
from ..track.motion import CentredPose, MotionTerm
from ..track.occluders import Others, with_occluders
from ..track.shifts import likely_shifts

CALM_TURN, CALM_SHIFT = 0.04, 0.05  # radians and diameters by which predictions have lately been off
CALM_ROUNDS, BRISK_ROUNDS, WIDE_ROUNDS = (3,), (1, 2, 3), (0, 1, 2, 3)
FIRST_ROUNDS, SHADED_ROUNDS = (2, 3, 4), (2, 3)
CALM_MARGIN, WIDE_MARGIN = 0.2, 0.45  # of the window, in the object's sizes
WIDE_DOUBT = np.array([0.3, 0.3])  # radians and diameters
NEAR, ANYWHERE = 2.5, 1000.0  # the object's sizes
SHIFTS = 2
IN_PLACE = 0.55  # the share of its look that is found, from which an instance can only have tilted
JUST_LOST = 5  # frames
WILD = 0.15  # radians from the prediction, beyond which a plain object's fit may have found the wrong side of a dip
DISTINCT = 0.1  # radians
FINALISTS = 2
LOOK, SHADING = 0.3, 0.5  # their weights beside the score
SURPRISE = 0.05  # about the score that it costs to be as far from the prediction as can be expected

# In a frame whose z is the line of sight.
TILTS = Rotation.from_rotvec(15 * np.vstack([np.eye(3)[:2], -np.eye(3)[:2]]), degrees=True).as_matrix()
TURNS = Rotation.from_rotvec(26 * np.vstack([np.eye(3), -np.eye(3)]), degrees=True).as_matrix()


def begun(pose: Pose, model: ObjectModel, refiner: Refiner, frame: Frame) -> Instance | None:
    """From a search's pose, if the frame bears that out."""
    mesh, appearance = model.low_poly, Appearance(model, refiner)
    start = CentredPose(np.array(pose.R, np.float64, order="C"), pose.R @ mesh.centre + pose.t)
    if (seen := frame.observation(mesh, *start, WIDE_MARGIN)) is None:
        return None
    appearance.assume(seen, start)
    fit = appearance.fitted(seen, start, MotionTerm(start, np.zeros(2), mesh.diameter), FIRST_ROUNDS, shaded=True)
    shows = fit.evidence.edge >= LEAST_EDGE or fit.evidence.inner >= 1
    return Instance(pose, appearance, fit, frame.time) if shows else None


@dataclass(eq=False)
class Follow:
    instance: Instance
    frame: Frame
    others: Others = ()

    def __call__(self) -> Fit | None:
        """The fit that holds the instance in this frame, if any does."""
        instance, expectation = self.instance, self.instance.expectation
        turn, shift = instance.motion.doubt.tolist()
        rounds, margin = (
            (CALM_ROUNDS, CALM_MARGIN) if turn < CALM_TURN and shift < CALM_SHIFT else (BRISK_ROUNDS, WIDE_MARGIN)
        )
        fits = self._fitted([self._expected], instance.motion.doubt, rounds, margin) if instance.held else []
        in_place = bool(fits) and fits[0].evidence.look >= IN_PLACE
        if not (in_place or (fits and expectation.is_met(fits[0].evidence))):
            fits += self._fitted(self._shifted_starts())
        if not fits:
            return None
        for turns in (TILTS,) if in_place else (TILTS, TURNS) if turn < WILD else (TURNS,):
            if self._may_be_turned(best := self._best(fits)):
                fits += self._turned(best, turns)

        if not expectation.painted:
            eventful = len(fits) > 1 or turn >= CALM_TURN or expectation.suspicion > 0
            if (eventful and instance.appearance.shades) or instance.appearance.has_turned(fits[0].placement):
                fits = self._shaded(fits)
        best = self._best(fits)
        holds = expectation.support(best.evidence) >= 1 if instance.held else expectation.recognises(best.evidence)
        return best if holds else None

    @cached_property
    def _expected(self) -> CentredPose:
        motion = self.instance.motion
        return motion.predicted(self.frame.time) if self.instance.held else motion.last

    def _fitted(
        self,
        starts: list[CentredPose],
        doubt: np.ndarray = WIDE_DOUBT,
        rounds: Sequence[int] = WIDE_ROUNDS,
        margin: float = WIDE_MARGIN,
    ) -> list[Fit]:
        mesh, fits = self.instance.mesh, []
        for start in starts:
            if seen := self.frame.observation(mesh, *start, margin):
                seen, prior = with_occluders(seen, start, margin, self.others), MotionTerm(start, doubt, mesh.diameter)
                fits.append(self.instance.appearance.fitted(seen, start, prior, rounds))
        return fits

    def _shifted_starts(self) -> list[CentredPose]:
        instance, last = self.instance, self.instance.last
        shares, reach = instance.appearance.colours.overall, NEAR if instance.held else ANYWHERE
        return [self._expected, *likely_shifts(last.seen, last.placement, shares, self.frame, reach, SHIFTS)]

    def _turned(self, fit: Fit, turns: np.ndarray) -> list[Fit]:
        (R, centre), appearance = fit.placement, self.instance.appearance
        facing = turn_towards(centre)
        rotations = facing.T @ turns @ facing @ R
        if not self.instance.expectation.painted:
            return self._fitted([CentredPose(turned, centre) for turned in rotations])
        starts = [appearance.turned_by_paint(fit.seen, fit.placement, turned) for turned in rotations]
        return self._fitted(starts, rounds=(3, 4))

    def _may_be_turned(self, fit: Fit) -> bool:
        expectation = self.instance.expectation
        if expectation.is_met(fit.evidence):
            return not expectation.painted and _angle(fit.placement, self._expected) > WILD
        return self.instance.missed < JUST_LOST or expectation.support(fit.evidence) >= 1

    def _shaded(self, fits: list[Fit]) -> list[Fit]:
        """The best few that differ, fitted again with the shading, which tells apart poses with one outline."""
        finalists: list[Fit] = []
        for fit in sorted(fits, key=self._merit, reverse=True):
            if all(_angle(fit.placement, other.placement) > DISTINCT for other in finalists):
                finalists.append(fit)
        fitted = self.instance.appearance.fitted
        return [fitted(fit.seen, fit.placement, fit.prior, SHADED_ROUNDS, shaded=True) for fit in finalists[:FINALISTS]]

    def _best(self, fits: list[Fit]) -> Fit:
        return fits[0] if len(fits) == 1 else max(fits, key=self._merit)

    def _merit(self, fit: Fit) -> float:
        evidence = fit.evidence
        surprise = _angle(fit.placement, self._expected) / (self.instance.motion.doubt[0] + DISTINCT)
        return evidence.score + LOOK * evidence.look + SHADING * evidence.shading - SURPRISE * math.log1p(surprise**2)


def _angle(first: CentredPose, second: CentredPose) -> float:
    return math.acos(min(max((float(np.vdot(first.R, second.R)) - 1) / 2, -1), 1))
