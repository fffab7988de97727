"""Among the poses that a symmetry makes equal, the one that keeps a track from flipping or spinning."""

import math

import cv2
import numpy as np

from ..geometry.directions import unit
from ..objects.model import ObjectModel
from .motion import CentredPose


def unflipped(placement: CentredPose, before: np.ndarray, model: ObjectModel) -> CentredPose:
    """The equal pose that is turned least from the rotation `before`."""
    transforms = model.symmetry_transforms
    agreement = (placement.R @ transforms[:, :3, :3] * before).sum((1, 2))
    best, middle = transforms[agreement.argmax()], model.low_poly.centre
    centre = placement.centre + placement.R @ (best[:3, :3] @ middle + best[:3, 3] - middle)
    return unspun(CentredPose(placement.R @ best[:3, :3], centre), before, model)


def unspun(placement: CentredPose, before: np.ndarray, model: ObjectModel) -> CentredPose:
    """The same, about the axes of continuous symmetry alone."""
    R, centre = placement
    for axis, offset in zip(model.symmetries.axes, model.symmetries.offsets):
        axis, left, arm = unit(axis), R.T @ before, model.low_poly.centre - offset
        sine = axis @ (left[2, 1] - left[1, 2], left[0, 2] - left[2, 0], left[1, 0] - left[0, 1])
        turn = cv2.Rodrigues(axis * math.atan2(sine, left.trace() - axis @ left @ axis))[0]
        R, centre = R @ turn, centre + R @ (turn @ arm - arm)
    return CentredPose(R, centre)
