"""Choosing poses that can all be true at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..coarse.search import best_first
from ..geometry.regions import overlap
from ..onboard.catalogue import Catalogue
from ..records import Counts, Pose
from .equivalence import SAME_POSE, distances
from .masks import MOSTLY_TAKEN

UNLIKELY = 0.05  # with no count, a hypothesis below this is not worth following up
AGREEING = 0.12  # diameters


def choose(hypotheses: Sequence[Pose], counts: Counts, catalogue: Catalogue, compete: bool) -> list[Pose]:
    """Greedily, best first. Instances of an object always exclude each other, and with `compete` all objects do."""
    chosen: list[Pose] = []
    for pose in best_first(hypotheses):
        count = counts[pose.object]
        siblings = [other for other in chosen if other.object == pose.object]
        if len(siblings) == count or (count is None and pose.confidence < UNLIKELY):
            continue
        if any(max(overlap(pose.region, other.region)) > 0.5 for other in siblings):
            continue
        if siblings and distances(pose, siblings, catalogue)[0].min() < 1.5 * SAME_POSE:
            continue  # another fragment of the same instance
        if not (compete and any(overlap(pose.region, other.region)[0] > MOSTLY_TAKEN for other in chosen)):
            chosen.append(pose)
    return chosen


def odds(pose: Pose) -> float:
    return (pose.confidence + 1e-6) / (1 - pose.confidence + 1e-6)


def consensus(hypotheses: Sequence[Pose], catalogue: Catalogue) -> list[Pose]:
    """Each hypothesis averaged with those that came to nearly the same pose from other masks or views.

    Their odds add to its own, though not in full, since they saw the same pixels.
    """
    agreed = []
    for pose in hypotheses:
        if pose.confidence < UNLIKELY:
            agreed.append(pose)
            continue
        same = [other for other in hypotheses if other.object == pose.object]
        apart, symmetries = distances(pose, same, catalogue)
        near = np.flatnonzero(apart < AGREEING).tolist() or [same.index(pose)]
        weights, centre = np.array([odds(same[i]) for i in near]), catalogue.sketch(pose.object).centre
        R = Rotation.from_matrix([same[i].R @ symmetries[i, :3, :3].T for i in near]).mean(weights).as_matrix()
        t = np.average([same[i].R @ centre + same[i].t for i in near], 0, weights) - R @ centre
        pooled = odds(pose) ** 0.3 * weights.sum() ** 0.7
        agreed.append(replace(pose, R=R, t=t, confidence=float(pooled / (1 + pooled))))
    return agreed


def rivalry(pose: Pose, hypotheses: Sequence[Pose], catalogue: Catalogue) -> float:
    """0..1: the odds of the best other pose of the same object on the same pixels, as a share of this one's."""
    same = [other for other in hypotheses if other.object == pose.object]
    for other in best_first(other for other, apart in zip(same, distances(pose, same, catalogue)[0]) if apart > 0.3):
        if min(overlap(pose.region, other.region)) > 0.5:
            return min(odds(other) / odds(pose), 1)
    return 0.0
