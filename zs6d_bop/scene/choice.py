"""The likeliest set of hypotheses that can all be true at once."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from ..records import Counts, Pose
from .equivalence import UNLIKELY, odds
from .layout import Layout


def choose(
    hypotheses: Sequence[Pose], layout: Layout, counts: Counts, compete: bool, least: float = UNLIKELY
) -> list[int]:
    """Their numbers, best first. Instances of an object always exclude each other, and with `compete` all objects do.

    A scene is as likely as the product of its poses' odds. So a good pose gives way where it would block two others.
    An object with no count has no pose under the confidence `least`.
    """
    if not hypotheses:
        return []
    names = list(counts)
    objects = np.array([names.index(pose.object) for pose in hypotheses])
    same_object = objects[:, None] == objects
    rivals = same_object | compete
    conflicts = layout.conflicts & rivals

    # Of those that put one object on the same pixels, only the best can win.
    repeats = layout.alike() & same_object
    candidates: list[int] = []
    for number in sorted(range(len(hypotheses)), key=lambda number: -hypotheses[number].confidence):
        pose = hypotheses[number]
        if (counts[pose.object] or pose.confidence >= least) and not repeats[number, candidates].any():
            candidates.append(number)
    if not candidates:
        return []
    worth = np.log1p([odds(hypotheses[number]) for number in candidates])
    instances = LinearConstraint(
        np.arange(len(names))[:, None] == objects[candidates], ub=[counts[name] or np.inf for name in names]
    )

    # Volumes take long to compare, so only those of a choice are, until one is free of collisions.
    while True:
        chosen = np.array(candidates)[_best_set(worth, conflicts[np.ix_(candidates, candidates)], instances)].tolist()
        colliding = [pair for pair in combinations(chosen, 2) if rivals[pair] and layout.collide(*pair)]
        if not colliding:
            return chosen
        for first, second in colliding:
            conflicts[first, second] = conflicts[second, first] = True


def _best_set(worth: np.ndarray, conflicts: np.ndarray, instances: LinearConstraint) -> np.ndarray:
    """(n,) bool."""
    pairs = np.argwhere(np.triu(conflicts, 1))
    rows = coo_array((np.ones(pairs.size), (np.arange(pairs.size) // 2, pairs.ravel())), (len(pairs), len(worth)))
    constraints = [instances, LinearConstraint(rows, ub=1)]
    # Scaled, so that the solver's tolerances do not decide between unlikely poses.
    found = milp(-1e4 * worth, integrality=1, bounds=Bounds(0, 1), constraints=constraints, options={"mip_rel_gap": 0})
    assert found.x is not None  # choosing nothing is always allowed
    return found.x > 0.5
