"""One tracked instance: where it is, how it moves and looks, and how well it is usually seen."""

from collections.abc import Sequence

import numpy as np

from ..geometry.mesh import Mesh
from ..objects.model import ObjectModel
from ..records import Pose
from ..refine.observation import Observation
from .appearance import Appearance, Fit
from .frame import Frame
from .motion import Motion, Placement, steadied
from .occluders import with_occluders
from .symmetry import unspun

USUAL_RATE = 0.2  # by which the usual score follows each frame's
RISING, FALLING = 0.3, 0.005  # likewise for the best edge
UNHIDDEN, DOUBTFUL = 0.8, 0.7  # of the best edge
BETTER = 0.05  # the score by which a search's pose must beat the track's

type Others = Sequence[tuple[Mesh, Placement]]


class Instance:
    def __init__(self, found: Pose, model: ObjectModel, appearance: Appearance, first: Fit, time: float) -> None:
        """`first` is the fit to the frame in which a search `found` it."""
        self.found, self.name, self.model, self.mesh = found, found.object, model, model.low_poly
        self.appearance, self.motion = appearance, Motion(first.placement, time, self.mesh.diameter)
        self.last = first  # that held it
        self.shown = first.placement
        self.held = True
        self.usual_score, self.best_edge = first.evidence.score, first.evidence.edge
        appearance.learn(first, unhidden=True)

    def observe(self, frame: Frame, at: Placement, margin: float, others: Others) -> Observation | None:
        seen = frame.observation(self.mesh, *at, margin)
        return seen and with_occluders(seen, at, margin, others)

    def hold(self, fit: Fit, time: float) -> None:
        """Takes the fit as the instance's pose in this frame, and learns from it."""
        evidence, diameter = fit.evidence, self.mesh.diameter
        shown = unspun(fit.placement, self.shown.R, self.model)
        if self.held:
            self.motion.record(fit.placement, time)
            self.shown = steadied(self.shown, shown, diameter)
        else:
            self.motion, self.shown = Motion(fit.placement, time, diameter), shown
        self.last, self.held = fit, True
        self.usual_score += USUAL_RATE * (evidence.score - self.usual_score)
        self.best_edge += (RISING if evidence.edge > self.best_edge else FALLING) * (evidence.edge - self.best_edge)
        if evidence.anchoring(self.best_edge) >= 1:
            self.appearance.learn(fit, evidence.edge > UNHIDDEN * self.best_edge)

    @property
    def in_doubt(self) -> bool:
        """Whether it is held on so little that it may have slipped into a wrong pose."""
        evidence = self.last.evidence
        return evidence.edge < DOUBTFUL * self.best_edge and evidence.support(np.inf) < 1

    def beats(self, other: Instance) -> bool:
        """On the frame that both are held in."""
        return self.last.evidence._replace(look=0).score > other.last.evidence._replace(look=0).score + BETTER

    def confirmed_by(self, other: Instance) -> None:
        """A search has found nothing better, so this is as much as can now be seen of it."""
        self.best_edge = min(self.best_edge, other.last.evidence.edge)

    def pose(self, id: int) -> Pose:
        (R, centre), odds = self.shown, self.last.evidence.support(self.best_edge) ** 4
        presence = odds / (1 + odds)
        t, confidence = centre - R @ self.mesh.centre, presence * self.found.confidence
        return Pose(self.name, R.copy(), t, confidence, presence=presence, id=id)
