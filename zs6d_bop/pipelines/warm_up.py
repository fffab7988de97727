"""Making an object's samples, and compiling the code that reads them, before any photo's time is counted."""

from weakref import WeakSet

import numpy as np

from ..clock import onboarding
from ..objects.model import ObjectModel
from ..records import Detection, Matches, Photo, Pose
from ..refine.refiner import Refiner
from ..scene.layout import Layout
from ..verify.cues import picture_cues
from .from_depth import from_shape

SIDE = 32  # pixels

_warm: dict[bool, WeakSet[ObjectModel]] = {False: WeakSet(), True: WeakSet()}  # it is asked again for every photo


@onboarding()
def warm_up(model: ObjectModel, refiner: Refiner | None, with_depth: bool = False) -> None:
    if model in _warm[with_depth]:
        return
    mesh, mask = model.low_poly, np.ones((SIDE, SIDE), bool)
    K = np.array([[SIDE, 0, SIDE / 2], [0, SIDE, SIDE / 2], [0, 0, 1]])
    photo = Photo(np.zeros((SIDE, SIDE, 3), np.uint8), K, depth=mask * 2 * mesh.diameter if with_depth else None)
    t, matches = [0, 0, 2 * mesh.diameter] - mesh.centre, Matches(0, np.full((1, 2), SIDE / 2), mesh.centre[None], 0)
    poses = [Pose(0, np.eye(3), t, 0, mask, matches)]
    if with_depth:
        poses += from_shape(photo, [Detection(0, mask, 1.0)], {0: model}, 1)
    poses = refiner(photo, poses, {0: model}) if refiner else poses
    picture_cues(photo, poses, {0: model})
    Layout(photo, {0: model}).add(poses)
    _warm[with_depth].add(model)
