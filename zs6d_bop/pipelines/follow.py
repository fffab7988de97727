"""One instance in one frame, with no network: a quick fit, and ever wider ones while the evidence is poor."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.camera import turn_towards
from ..refine.outline import outline_seen
from ..track.frame import Frame
from ..track.instance import Fit, Instance, Others
from ..track.motion import Placement
from ..track.shifts import likely_shifts

CALM = 0.03  # radians and diameters by which predictions have lately been off
CALM_ROUNDS, BRISK_ROUNDS, WIDE_ROUNDS = (3, 5), (1, 2, 3, 5), (0, 1, 2, 3, 4, 5)
CALM_MARGIN, WIDE_MARGIN = 0.2, 0.45  # of the window, in the object's sizes
WIDE_DOUBT = np.array([0.3, 0.3])
AS_USUAL = 0.85  # of the usual score, from which a fit needs no second opinion
CLEARLY_BETTER = 0.04  # the score that a wider fit must gain
NEAR, ANYWHERE = 2.5, 1000.0  # object's sizes
BACK = 1.3  # the support that a lost instance needs
TURN = 24  # degrees
TURNS = Rotation.from_rotvec(TURN * np.vstack([np.eye(3), -np.eye(3)]), degrees=True).as_matrix()


def begin(instance: Instance, frame: Frame) -> None:
    """From a search's pose in this frame. The instance is not held if the frame does not bear that out."""
    start = instance.shown
    if seen := instance.observe(frame, start, WIDE_MARGIN, []):
        outline = outline_seen(*seen.camera(*start), *instance.model.contours)
        instance.colours.learn(seen.pyramid.photo.rgb, outline, np.ones(len(outline), np.float32), seen.unit)
        fit = instance.fitted(seen, start, np.zeros(2), (2, 3, 4, 5))
        if fit.evidence.support(0) >= 1:
            instance.hold(fit, frame.time)


def follow(instance: Instance, frame: Frame, others: Others) -> Fit | None:
    """The fit that holds the instance in this frame, if any does."""
    best = _quick_fit(instance, frame, others) if instance.held else None
    if not _as_usual(instance, best):
        best = _best_of(instance, frame, others, _moved_starts(instance, frame), best)
    if best and not _as_usual(instance, best):
        best = _best_of(instance, frame, others, _turned_starts(best.placement), best)
    needed = 1 if instance.held else BACK
    return best if best and best.evidence.support(instance.best_edge) >= needed else None


def _quick_fit(instance: Instance, frame: Frame, others: Others) -> Fit | None:
    expected, doubt = instance.motion.predicted(frame.time), instance.motion.doubt
    rounds, margin = (CALM_ROUNDS, CALM_MARGIN) if max(doubt) < CALM else (BRISK_ROUNDS, WIDE_MARGIN)
    seen = instance.observe(frame, expected, margin, others)
    return seen and instance.fitted(seen, expected, doubt, rounds)


def _as_usual(instance: Instance, fit: Fit | None) -> bool:
    if fit is None or fit.evidence.score < AS_USUAL * instance.usual_score:
        return False
    return fit.evidence.support(instance.best_edge) >= BACK


def _moved_starts(instance: Instance, frame: Frame) -> list[Placement]:
    assert instance.last
    last, reach = instance.last.placement, NEAR if instance.held else ANYWHERE
    shifted = likely_shifts(instance.last.seen, last, instance.colours.shares, frame, reach, 2)
    return [instance.motion.predicted(frame.time) if instance.held else last, *shifted]


def _turned_starts(placement: Placement) -> list[Placement]:
    """About the line of sight, and the two axes across it."""
    facing = turn_towards(placement.centre)
    return [Placement(facing.T @ turn @ facing @ placement.R, placement.centre) for turn in TURNS]


def _best_of(instance: Instance, frame: Frame, others: Others, starts: list[Placement], best: Fit | None) -> Fit | None:
    bar = best.evidence.score + CLEARLY_BETTER if best else -np.inf
    for start in starts:
        if seen := instance.observe(frame, start, WIDE_MARGIN, others):
            fit = instance.fitted(seen, start, WIDE_DOUBT, WIDE_ROUNDS)
            if fit.evidence.score > bar:
                best, bar = fit, fit.evidence.score
    return best
