"""One instance in one frame, with no network: a quick fit, and ever wider ones while the evidence is poor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.camera import turn_towards
from ..objects.model import ObjectModel
from ..records import Pose
from ..refine.refiner import Refiner
from ..track.appearance import Appearance, Fit
from ..track.frame import Frame
from ..track.instance import Instance, Others
from ..track.motion import MotionTerm, Placement
from ..track.shifts import likely_shifts

CALM = 0.03  # radians and diameters by which predictions have lately been off
CALM_ROUNDS, BRISK_ROUNDS, WIDE_ROUNDS = (3, 5), (1, 2, 3, 5), (0, 1, 2, 3, 5)
FIRST_ROUNDS, SHADED_ROUNDS = (2, 3, 4, 5), (3, 5)
CALM_MARGIN, WIDE_MARGIN = 0.2, 0.45  # of the window, in the object's sizes
WIDE_DOUBT = np.array([0.3, 0.3])
AS_USUAL = 0.85  # of the usual score, from which a fit needs no second opinion
WILD = 0.15
CLEARLY_BETTER = 0.04  # the score that a wider fit must gain
SURPRISE = 0.05  # the score that it costs to be turned from the prediction by as much as is to be expected
SHADING = 0.5  # the weight of the shading's correlation beside the score
FINALISTS = 2
NEAR, ANYWHERE = 2.5, 1000.0  # object's sizes
BACK = 1.3  # the support that a lost instance needs
TURN = 24  # degrees
TURNS = Rotation.from_rotvec(TURN * np.vstack([np.eye(3), -np.eye(3)]), degrees=True).as_matrix()


def begun(pose: Pose, model: ObjectModel, refiner: Refiner, frame: Frame) -> Instance | None:
    """From a search's pose, if the frame bears that out."""
    mesh, appearance = model.low_poly, Appearance(model, refiner)
    start = Placement(np.array(pose.R, np.float64, order="C"), pose.R @ mesh.centre + pose.t)
    if (seen := frame.observation(mesh, *start, WIDE_MARGIN)) is None:
        return None
    appearance.assume(seen, start)
    fit = appearance.fitted(seen, start, MotionTerm(start, np.zeros(2), mesh.diameter), FIRST_ROUNDS, shaded=True)
    return Instance(pose, model, appearance, fit, frame.time) if fit.evidence.support(0) >= 1 else None


@dataclass(eq=False)
class Follow:
    instance: Instance
    frame: Frame
    others: Others

    def __post_init__(self) -> None:
        motion = self.instance.motion
        self.expected = motion.predicted(self.frame.time) if self.instance.held else motion.last

    def __call__(self) -> Fit | None:
        """The fit that holds the instance in this frame, if any does."""
        instance, appearance, doubt = self.instance, self.instance.appearance, self.instance.motion.doubt
        fits, calm = [], max(doubt) < CALM
        if instance.held:
            rounds, margin = (CALM_ROUNDS, CALM_MARGIN) if calm else (BRISK_ROUNDS, WIDE_MARGIN)
            fits = self._fitted([self.expected], doubt, rounds, margin)
        self.quick = fits[0] if fits else None
        if not any(map(self._as_usual, fits)):
            fits += self._fitted(self._moved_starts(), WIDE_DOUBT, WIDE_ROUNDS, WIDE_MARGIN)
        if not fits:
            return None
        best = max(fits, key=self._merit)
        if not self._as_usual(best) or (appearance.plain and self._turn_from_expected(best) > WILD):
            fits += self._fitted(_turned_starts(best.placement), WIDE_DOUBT, WIDE_ROUNDS, WIDE_MARGIN)
        if appearance.plain and (len(fits) > 1 or not calm or appearance.has_turned(best.placement)):
            fits = self._shaded(fits)
        best = max(fits, key=self._merit)
        return best if best.evidence.support(instance.best_edge) >= (1 if instance.held else BACK) else None

    def _fitted(self, starts: list[Placement], doubt: np.ndarray, rounds: Sequence[int], margin: float) -> list[Fit]:
        instance, fits = self.instance, []
        for start in starts:
            if seen := instance.observe(self.frame, start, margin, self.others):
                prior = MotionTerm(start, doubt, instance.mesh.diameter)
                fits.append(instance.appearance.fitted(seen, start, prior, rounds))
        return fits

    def _shaded(self, fits: list[Fit]) -> list[Fit]:
        """The best few that differ, fitted again with the shading, which tells apart poses with one outline."""
        finalists: list[Fit] = []
        for fit in sorted(fits, key=self._merit, reverse=True):
            if len(finalists) < FINALISTS and all(_turn(fit.placement, other.placement) > 0.1 for other in finalists):
                finalists.append(fit)
        shaded, diameter = [], self.instance.mesh.diameter
        for fit in finalists:
            prior = (
                MotionTerm(self.expected, self.instance.motion.doubt, diameter)
                if fit is self.quick
                else MotionTerm(fit.placement, WIDE_DOUBT, diameter)
            )
            shaded.append(self.instance.appearance.fitted(fit.seen, fit.placement, prior, SHADED_ROUNDS, shaded=True))
        return shaded

    def _as_usual(self, fit: Fit) -> bool:
        instance, evidence = self.instance, fit.evidence
        return evidence.score >= AS_USUAL * instance.usual_score and evidence.support(instance.best_edge) >= BACK

    def _merit(self, fit: Fit) -> float:
        surprise = self._turn_from_expected(fit) / (self.instance.motion.doubt[0] + 0.05)
        return fit.evidence.score + SHADING * fit.evidence.shading - SURPRISE * np.log1p(surprise**2)

    def _turn_from_expected(self, fit: Fit) -> float:
        return _turn(fit.placement, self.expected)

    def _moved_starts(self) -> list[Placement]:
        instance, last = self.instance, self.instance.last
        shares, reach = instance.appearance.colours.overall, NEAR if instance.held else ANYWHERE
        return [self.expected, *likely_shifts(last.seen, last.placement, shares, self.frame, reach, 2)]


def _turn(first: Placement, second: Placement) -> float:
    """Radians."""
    return math.acos(min(max((np.vdot(first.R, second.R) - 1) / 2, -1), 1))


def _turned_starts(placement: Placement) -> list[Placement]:
    """About the line of sight, and the two axes across it."""
    facing = turn_towards(placement.centre)
    return [Placement(facing.T @ turn @ facing @ placement.R, placement.centre) for turn in TURNS]
