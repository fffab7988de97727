"""What is known to be in front of an object: other tracked objects, and whatever a depth camera measures nearer."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..geometry.camera import resized_intrinsics
from ..geometry.mesh import Mesh
from ..refine.observation import Observation
from ..render.surface import draw_depth
from .motion import CentredPose

SHRINK = 4  # of the window, for drawing the others
CLEARLY = 0.3  # diameters before the object's nearest point, beside how far it may have come

type Others = Sequence[tuple[Mesh, CentredPose]]


def with_occluders(seen: Observation, placement: CentredPose, doubt: float, others: Others) -> Observation:
    """`doubt` is how many diameters the placement may be off."""
    photo, mesh = seen.pyramid.photo, seen.mesh
    height, width = photo.rgb.shape[:2]
    hidden = None
    if photo.depth is not None:
        nearest = placement.centre[2] - mesh.radius - (CLEARLY + doubt) * mesh.diameter
        hidden = cv2.inRange(photo.depth, np.array(1e-3), np.array(nearest))
    for other, (R, centre) in others:
        if _before(other, centre, mesh, placement.centre):
            size = max(height // SHRINK, 1), max(width // SHRINK, 1)
            K = resized_intrinsics(photo.K, size[1] / width, size[0] / height)
            nearer = draw_depth(other, R, centre - R @ other.centre, K, *size) < placement.centre[2]
            covered = cv2.resize(nearer * np.uint8(255), (width, height))
            hidden = covered if hidden is None else cv2.max(hidden, covered)
    return seen if hidden is None else replace(seen, hidden=hidden[..., None])


def _before(first: Mesh, first_centre: np.ndarray, second: Mesh, second_centre: np.ndarray) -> bool:
    """Whether the first is nearer, and the spheres around the two overlap in the picture."""
    (x, y, z), (other_x, other_y, other_z) = first_centre.tolist(), second_centre.tolist()
    if not 0 < z < other_z:
        return False
    reach = first.radius / z + second.radius / other_z
    return (x / z - other_x / other_z) ** 2 + (y / z - other_y / other_z) ** 2 < reach**2
