"""Poses for a mesh that is drawn over a real photo. Such pictures say how fast a method is, and not how accurate."""

import numpy as np
from scipy.spatial.transform import Rotation

from zs6d_bop.records import Pose

from .workbench import OBJECT

NAME = f"obj_{OBJECT:06d}"  # as the commands call it


def posed(degrees: float, t: np.ndarray) -> Pose:
    """Seen from above, and turned so far about the mesh's y axis."""
    return Pose(NAME, Rotation.from_euler("yx", [degrees, 150], degrees=True).as_matrix(), t, 1.0)
