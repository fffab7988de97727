"""Whether a pose lies where the caller said to look."""

import numpy as np

from ..geometry.camera import project
from ..geometry.mesh import Mesh
from ..records import Photo, Pose

COARSE_SLACK = 0.25  # of a coarse pose's distance and of its diameter, by which refining may still move it


def in_limits(photo: Photo, pose: Pose, mesh: Mesh, slack: float = 0.0) -> bool:
    """Its centre is in the photo's box and within its range, where those are given."""
    centre = pose.R @ mesh.centre + pose.t
    if photo.within and not photo.within[0] / (1 + slack) <= np.linalg.norm(centre) <= photo.within[1] * (1 + slack):
        return False
    if photo.box is None:
        return True
    pixel, margin = project(centre, photo.K), slack * mesh.diameter * photo.K[0, 0] / centre[2]
    return bool((pixel + margin >= photo.box[:2]).all() and (pixel - margin <= photo.box[2:]).all())
