"""One pose against several views at once: the solver gets the terms of each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..objects.model import ObjectModel
from ..records import Pose
from .contour import ROUNDS
from .observation import UNITS, Observation, Pyramid
from .refiner import FINE_ROUNDS, FINE_UNITS, Refiner
from .solver import Term, solve


class Evidence(NamedTuple):
    """What one view has on an instance."""

    pyramid: Pyramid  # of a photo with its camera's R and t
    seen: Pose  # only its mask and its matches count
    hidden: np.ndarray | None = None  # (H, W) uint8, as for an `Observation`


def solved_in_views(
    refiner: Refiner, pose: Pose, views: Sequence[Evidence], model: ObjectModel, fine: bool = False
) -> Pose:
    """From `pose`, in the world. `fine` runs the last rounds alone, in finer units."""
    terms: list[Term] = []
    for pyramid, seen, hidden in views:
        units = FINE_UNITS if fine else UNITS
        observation = Observation.of(pyramid, model.low_poly, pose.R, pose.t, seen.region, hidden, units)
        terms += refiner.terms(observation, replace(seen, R=pose.R, t=pose.t), model)
    solution = solve(model.low_poly, pose.R, pose.t, terms, FINE_ROUNDS if fine else range(len(ROUNDS)))
    return replace(pose, R=solution.R, t=solution.t)
