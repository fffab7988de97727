"""One pose against several views at once: the solver gets the terms of each."""

from collections.abc import Sequence
from dataclasses import replace

from ..objects.model import ObjectModel
from ..records import Pose
from .refiner import Evidence, Refiner


def solved_in_views(
    refiner: Refiner, pose: Pose, views: Sequence[Evidence], model: ObjectModel, fine: bool = False
) -> Pose:
    """From `pose`, in the world. `fine` runs the last rounds alone, in finer units."""
    solution = refiner.solved(pose, views, model, fine)
    return replace(pose, R=solution.R, t=solution.t)
