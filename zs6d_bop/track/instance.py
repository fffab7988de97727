"""One tracked instance: where it is, how it moves and looks, and how well it is usually seen."""

from ..records import Pose
from .appearance import LAST_ROUND, Appearance, Fit
from .evidence import Expectation
from .motion import Motion, steadied
from .symmetry import unspun

UNHIDDEN = 0.8  # of its best edge
SMEAR, MOST_SMEAR = 4.0, 1.8  # of an edge's width: its growth for each diameter a frame, and the most
SUSPECT = 4  # frames
LEAST_PRESENCE = 0.5  # by a search, of an instance that is known to exist; it has its own threshold for the others
SURE = 0.7  # a search's confidence
BETTER = 0.05  # the score by which one fit clearly beats another


class Instance:
    def __init__(self, found: Pose, appearance: Appearance, first: Fit, time: float) -> None:
        """`first` is the fit to the frame in which a search `found` it."""
        self.found, self.name = found, found.object
        self.presence = found.confidence if found.presence is None else found.presence
        self.appearance, self.model, self.mesh = appearance, appearance.model, appearance.model.low_poly
        self.motion = Motion(first.placement, time, self.mesh.diameter)
        self.expectation = Expectation(first.evidence)
        self.last = first  # the last fit that held it
        self.shown = first.placement
        self.missed = 0  # frames since then
        appearance.learn(first, unhidden=True)

    @property
    def held(self) -> bool:
        return not self.missed

    @property
    def provisional(self) -> bool:
        """Whether it is held only because a count says that there is one. A surer find takes its place."""
        return self.presence < LEAST_PRESENCE

    @property
    def suspect(self) -> bool:
        """Whether it has been held on so little that it may have slipped into a wrong pose."""
        return self.expectation.suspicion >= SUSPECT

    def take(self, fit: Fit | None, time: float) -> None:
        """Its pose in the next frame, which it learns from, or None if it is lost there."""
        if fit is None:
            self.missed += 1
            return
        evidence, diameter = fit.evidence, self.mesh.diameter
        shown = unspun(fit.placement, self.shown.R, self.model)
        if self.held:
            self.motion.record(fit.placement, time)
            self.shown = steadied(self.shown, shown, diameter)
        else:
            self.motion, self.shown = Motion(fit.placement, time, diameter), shown
        self.last, self.missed = fit, 0
        self.appearance.smear = min(1 + SMEAR * self.motion.speed, MOST_SMEAR)
        self.expectation.update(evidence)
        self.appearance.paint_found = self.expectation.paint
        if self.expectation.anchoring(evidence) >= 1:
            self.appearance.learn(fit, unhidden=evidence.edge > UNHIDDEN * self.expectation.edge)

    def recognises(self, new: Instance) -> bool:
        """Whether what it has learned fits where a search has found the other."""
        fit = self.appearance.fitted(new.last.seen, new.last.placement, new.last.prior, [LAST_ROUND], shaded=True)
        return self.expectation.recognises(fit.evidence)

    def beats(self, tracked: Instance) -> bool:
        """For one that a search has just found, against a track in the same frame."""
        if tracked.provisional and not self.provisional:
            return True
        trusted = self.found.confidence >= SURE and (tracked.suspect or tracked.found.confidence < SURE)
        return self.last.evidence.score > tracked.last.evidence.score + (-BETTER if trusted else BETTER)

    def confirm(self) -> None:
        """A search has found nothing better, so this is as much as can now be seen of it."""
        self.expectation = Expectation(self.last.evidence)

    def pose(self, id: int) -> Pose:
        (R, centre), odds = self.shown, self.expectation.support(self.last.evidence) ** 4
        sure, t = odds / (1 + odds), centre - R @ self.mesh.centre
        return Pose(self.name, R.copy(), t, sure * self.found.confidence, presence=sure * self.presence, id=id)
